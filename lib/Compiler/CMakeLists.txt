tc_add_library(TCPipeline Pipeline.cpp Registration.cpp LINK TCDialect)

tc_add_library(TCCompiler
  Compile.cpp
  Executable.cpp
  LoweredModule.cpp
  Placement.cpp
  Source.cpp
  LINK TCPipeline TCTarget)
