# Tensors on the host, and what calls a compiled function with them.
tc_add_library(TCRunner
  Compare.cpp
  Execution.cpp
  LookUps.cpp
  Npy.cpp
  NumberFormat.cpp
  ReferenceTensor.cpp
  Slices.cpp
  Tensor.cpp
  TensorIO.cpp
  Tool.cpp
  LINK TCCompiler)
set_source_files_properties(Tool.cpp PROPERTIES
  COMPILE_DEFINITIONS TC_VERSION="${PROJECT_VERSION}")
# This touches every element, so it is optimised in any kind of build.
set_source_files_properties(NumberFormat.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
