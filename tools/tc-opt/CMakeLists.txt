tc_add_tool(tc-opt tcOptMain tc-opt.cpp LINK TCCompiler)
