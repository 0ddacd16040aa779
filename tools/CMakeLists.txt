add_subdirectory(tc-compile)
add_subdirectory(tc-lsp-server)
add_subdirectory(tc-opt)
add_subdirectory(tc-run)
