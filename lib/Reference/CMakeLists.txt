# The CPU reference behind tc-run --check.
tc_add_library(TCCpuReference
  AffineOps.cpp
  Attention.cpp
  Check.cpp
  ComplexOps.cpp
  ControlFlow.cpp
  Conv.cpp
  Conversions.cpp
  Dft.cpp
  Fft.cpp
  FloatOps.cpp
  IntegerOps.cpp
  Interpreter.cpp
  Matmul.cpp
  Multiply.cpp
  Pack.cpp
  Reductions.cpp
  Scores.cpp
  Slopes.cpp
  Strassen.cpp
  Structured.cpp
  Sums.cpp
  TensorOps.cpp
  Tensors.cpp
  Trials.cpp
  UnfusedAttention.cpp
  LINK TCRunner)
# These touch every element, so they are optimised in any kind of build.
set_source_files_properties(Dft.cpp Multiply.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
