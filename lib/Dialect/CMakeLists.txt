tc_add_library(TCDialect
  TC/IR/FftOps.cpp
  TC/IR/ConvOp.cpp
  TC/IR/FusedOp.cpp
  TC/IR/PositionOps.cpp
  TC/IR/Segments.cpp
  TC/IR/TCDialect.cpp
  TC/IR/TCOps.cpp
  LINK TileDialect)

tc_add_library(TileDialect
  Tile/IR/DataOps.cpp
  Tile/IR/IndexedOps.cpp
  Tile/IR/KernelOps.cpp
  Tile/IR/Layout.cpp
  Tile/IR/ReductionOps.cpp
  Tile/IR/TileAttrs.cpp
  Tile/IR/TileDialect.cpp
  Tile/IR/TileTypes.cpp
  Tile/IR/Window.cpp
  LINK TCChip)

tc_add_library(TileUtils
  Tile/Utils/Arithmetic.cpp
  Tile/Utils/Buffers.cpp
  Tile/Utils/Copies.cpp
  Tile/Utils/Layouts.cpp
  Tile/Utils/Pieces.cpp
  Tile/Utils/Roles.cpp
  Tile/Utils/TensorCores.cpp
  Tile/Utils/Windows.cpp
  LINK TileDialect)

tc_add_library(TileTransforms
  Tile/Transforms/AllocateShared.cpp
  Tile/Transforms/AssignLayouts.cpp
  Tile/Transforms/BindTensorMaps.cpp
  Tile/Transforms/CheckSequential.cpp
  Tile/Transforms/Distribute.cpp
  Tile/Transforms/LaunchEarly.cpp
  Tile/Transforms/MergeKernels.cpp
  Tile/Transforms/OverlapMma.cpp
  Tile/Transforms/Pipeline.cpp
  Tile/Transforms/PrefetchReads.cpp
  Tile/Transforms/RunAhead.cpp
  Tile/Transforms/SelectEngines.cpp
  Tile/Transforms/SpecializeWarps.cpp
  Tile/Transforms/SplitMma.cpp
  Tile/Transforms/SplitReductions.cpp
  Tile/Transforms/StageStores.cpp
  Tile/Transforms/Synchronize.cpp
  Tile/Transforms/TakeTurns.cpp
  LINK TileUtils)

tc_add_library(TCTransforms
  TC/Conv/Algorithms.cpp
  TC/Conv/Fourier.cpp
  TC/Conv/Fusion.cpp
  TC/Conv/Rewrites.cpp
  TC/Conv/Winograd.cpp
  TC/Fft/Banks.cpp
  TC/Fft/BlockCost.cpp
  TC/Fft/BlockPlan.cpp
  TC/Fft/Candidates.cpp
  TC/Fft/Fusion.cpp
  TC/Fft/Nest.cpp
  TC/Fft/Plan.cpp
  TC/Fft/Radices.cpp
  TC/Rows/Fusion.cpp
  TC/Transforms/AllocateParts.cpp
  TC/Transforms/Bufferize.cpp
  TC/Transforms/CheckShapes.cpp
  TC/Transforms/Decompose.cpp
  TC/Transforms/DecomposeConv.cpp
  TC/Transforms/DecomposeFft.cpp
  TC/Transforms/DepthwiseSchedule.cpp
  TC/Transforms/Formats.cpp
  TC/Transforms/Fuse.cpp
  TC/Transforms/OrientProducts.cpp
  TC/Transforms/PackWindows.cpp
  TC/Transforms/Pad.cpp
  TC/Transforms/PlanFft.cpp
  TC/Transforms/PlanWorkspace.cpp
  TC/Transforms/Problem.cpp
  TC/Transforms/Schedule.cpp
  TC/Transforms/ScheduleCost.cpp
  TC/Transforms/ScheduleFit.cpp
  TC/Transforms/ScheduleProblem.cpp
  TC/Transforms/SelectSchedule.cpp
  TC/Transforms/SetChip.cpp
  TC/Transforms/SinkTransposes.cpp
  TC/Utils/Fused.cpp
  TC/Utils/Halo.cpp
  TC/Utils/LoopNest.cpp
  TC/Utils/Reshape.cpp
  TC/Utils/Split.cpp
  TC/Utils/Strided.cpp
  LINK TCDialect TileUtils)
