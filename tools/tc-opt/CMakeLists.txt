tc_add_tool(tc-opt tcOptMain UpstreamPasses.cpp tc-opt.cpp LINK TCCompiler)
