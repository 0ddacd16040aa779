tc_add_tool(tc-run tcRunMain Profiler.cpp tc-run.cpp
  LINK TCCpuReference TCProfile TCTuning)
