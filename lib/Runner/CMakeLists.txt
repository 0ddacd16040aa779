# What tc-run and tc-compile are made of.
tc_add_library(TCRunner
  Check.cpp
  Compare.cpp
  Execution.cpp
  LookUps.cpp
  Npy.cpp
  NumberFormat.cpp
  Reference/AffineOps.cpp
  Reference/ComplexOps.cpp
  Reference/Conv.cpp
  Reference/Conversions.cpp
  Reference/Dft.cpp
  Reference/Fft.cpp
  Reference/FloatOps.cpp
  Reference/IntegerOps.cpp
  Reference/Interpreter.cpp
  Reference/Matmul.cpp
  Reference/Multiply.cpp
  Reference/Reductions.cpp
  Reference/Strassen.cpp
  Reference/Structured.cpp
  Reference/Sums.cpp
  Reference/TensorOps.cpp
  Reference/Tensors.cpp
  Reference/Trials.cpp
  Slices.cpp
  Tensor.cpp
  TensorIO.cpp
  Tool.cpp
  Tuner.cpp
  LINK TCCompiler)
set_source_files_properties(Tool.cpp PROPERTIES
  COMPILE_DEFINITIONS TC_VERSION="${PROJECT_VERSION}")
# These touch every element, so they are optimised in any kind of build.
set_source_files_properties(
  NumberFormat.cpp Reference/Dft.cpp Reference/Multiply.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
