tc_add_tool(tc-compile tcCompileMain Header.cpp tc-compile.cpp LINK TCRunner)
