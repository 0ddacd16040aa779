tc_add_tool(tc-run tcRunMain tc-run.cpp LINK TCCpuReference TCTuning)
