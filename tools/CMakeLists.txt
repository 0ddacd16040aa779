add_subdirectory(tc-opt)
