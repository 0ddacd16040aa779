tc_add_tool(tc-compile tcCompileMain tc-compile.cpp LINK TCRunner)
