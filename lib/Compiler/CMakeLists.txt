tc_add_library(TCPipeline
  Pipeline.cpp
  Registration.cpp
  Report/AttentionWork.cpp
  Report/Call.cpp
  Report/Coverage.cpp
  Report/KernelWork.cpp
  Report/Measure.cpp
  Report/Print.cpp
  Report/Report.cpp
  LINK TCExpandMath TCHostToLLVM TCKernelsToLLVM TCLinalgToTC TCToTile
       TCTransforms TileToNVGPU TileTransforms)

tc_add_library(TCCompiler
  Cache.cpp
  Compile.cpp
  Diagnostics.cpp
  Executable.cpp
  Link.cpp
  LoweredModule.cpp
  Nesting.cpp
  Object.cpp
  Placement.cpp
  Progress.cpp
  Source.cpp
  TuningRecords.cpp
  UserFiles.cpp
  Weights.cpp
  LINK TCPipeline TCTarget)
