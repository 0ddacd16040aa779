tc_add_library(TCLinalgToTC
  LinalgToTC/Argmax.cpp
  LinalgToTC/Body.cpp
  LinalgToTC/Contractions.cpp
  LinalgToTC/Convolutions.cpp
  LinalgToTC/Gather.cpp
  LinalgToTC/LinalgToTC.cpp
  LinalgToTC/Narrow.cpp
  LinalgToTC/Operands.cpp
  LinalgToTC/Packs.cpp
  LinalgToTC/Pooling.cpp
  LinalgToTC/Reductions.cpp
  LinalgToTC/Scatter.cpp
  LinalgToTC/Slices.cpp
  LinalgToTC/ZeroPoints.cpp
  LINK TCTransforms)

tc_add_library(TCToTile TCToTile/TCToTile.cpp LINK TCTransforms)

tc_add_library(TCHostToLLVM HostToLLVM/HostToLLVM.cpp HostToLLVM/Loops.cpp
  HostToLLVM/RuntimeCalls.cpp
  LINK TCDialect TileUtils)

tc_add_library(TileToNVGPU
  TileToNVGPU/BasicBlocks.cpp
  TileToNVGPU/GlobalAccess.cpp
  TileToNVGPU/IndexedOps.cpp
  TileToNVGPU/InlinePtx.cpp
  TileToNVGPU/Lowering.cpp
  TileToNVGPU/MemoryOps.cpp
  TileToNVGPU/MmaSync.cpp
  TileToNVGPU/Preconditions.cpp
  TileToNVGPU/ReductionOps.cpp
  TileToNVGPU/Registers.cpp
  TileToNVGPU/ReplaceNans.cpp
  TileToNVGPU/RingOps.cpp
  TileToNVGPU/SharedAccess.cpp
  TileToNVGPU/StagedSlot.cpp
  TileToNVGPU/SyncOps.cpp
  TileToNVGPU/TileToNVGPU.cpp
  TileToNVGPU/Tma.cpp
  TileToNVGPU/Wgmma.cpp
  TileToNVGPU/WindowAccess.cpp
  LINK TileUtils)

tc_add_library(TCExpandMath
  ExpandMath/Algebraic.cpp
  ExpandMath/Casts.cpp
  ExpandMath/ExpandMath.cpp
  ExpandMath/Exponential.cpp
  ExpandMath/Integers.cpp
  ExpandMath/Primitives.cpp
  ExpandMath/Trigonometric.cpp
  LINK TileToNVGPU)

tc_add_library(TCKernelsToLLVM KernelsToLLVM/KernelsToLLVM.cpp LINK TileToNVGPU)
