tc_add_library(TCPipeline Pipeline.cpp Registration.cpp LINK TCDialect)
