tc_add_tool(tc-lsp-server tcLspServerMain tc-lsp-server.cpp LINK TCCompiler)
