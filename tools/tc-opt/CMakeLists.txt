tc_add_executable(tc-opt tc-opt.cpp LINK TCPipeline)
