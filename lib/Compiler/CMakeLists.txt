tc_add_library(TCPipeline Pipeline.cpp Registration.cpp
  LINK TCHostToLLVM TCKernelsToLLVM TCLinalgToTC TCToTile
       TCTransforms TileToNVGPU TileTransforms)

tc_add_library(TCCompiler
  Compile.cpp
  Executable.cpp
  LoweredModule.cpp
  Placement.cpp
  Source.cpp
  LINK TCPipeline TCTarget)
