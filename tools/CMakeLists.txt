add_subdirectory(tc-compile)
add_subdirectory(tc-opt)
add_subdirectory(tc-run)
