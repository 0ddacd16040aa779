tc_add_library(TCDialect
  TC/IR/FftOps.cpp
  TC/IR/ConvOp.cpp
  TC/IR/FusedOp.cpp
  TC/IR/PositionOps.cpp
  TC/IR/Refusal.cpp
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

tc_add_library(TileAnalysis
  Tile/Analysis/BufferUses.cpp
  Tile/Analysis/SharedMemory.cpp
  LINK TileDialect)

tc_add_library(TileUtils
  Tile/Utils/Arithmetic.cpp
  Tile/Utils/Buffers.cpp
  Tile/Utils/Copies.cpp
  Tile/Utils/Layouts.cpp
  Tile/Utils/Pieces.cpp
  Tile/Utils/QuadPairs.cpp
  Tile/Utils/Real.cpp
  Tile/Utils/Roles.cpp
  Tile/Utils/TensorCores.cpp
  Tile/Utils/Windows.cpp
  LINK TileAnalysis)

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
  TC/Algorithms/Conv/Algorithms.cpp
  TC/Algorithms/Conv/Fourier.cpp
  TC/Algorithms/Conv/Rewrites.cpp
  TC/Algorithms/Conv/Winograd.cpp
  TC/Algorithms/Fft/Banks.cpp
  TC/Algorithms/Fft/BlockCost.cpp
  TC/Algorithms/Fft/BlockPlan.cpp
  TC/Algorithms/Fft/Plan.cpp
  TC/Algorithms/Fft/Radices.cpp
  TC/Fusion/Collapse.cpp
  TC/Fusion/Conv.cpp
  TC/Fusion/Fft.cpp
  TC/Fusion/Rows.cpp
  TC/Scheduling/DepthwiseSchedule.cpp
  TC/Scheduling/FftCandidates.cpp
  TC/Scheduling/FftNest.cpp
  TC/Scheduling/PlainSchedule.cpp
  TC/Scheduling/Problem.cpp
  TC/Scheduling/Schedule.cpp
  TC/Scheduling/ScheduleCost.cpp
  TC/Scheduling/ScheduleFit.cpp
  TC/Scheduling/ScheduleProblem.cpp
  TC/Transforms/AllocateParts.cpp
  TC/Transforms/Bufferize.cpp
  TC/Transforms/Canonicalize.cpp
  TC/Transforms/CheckShapes.cpp
  TC/Transforms/Decompose.cpp
  TC/Transforms/DecomposeConv.cpp
  TC/Transforms/DecomposeFft.cpp
  TC/Transforms/Fuse.cpp
  TC/Transforms/Inline.cpp
  TC/Transforms/Normalize.cpp
  TC/Transforms/OrientProducts.cpp
  TC/Transforms/PackNibbles.cpp
  TC/Transforms/PackWindows.cpp
  TC/Transforms/Pad.cpp
  TC/Transforms/PlanFft.cpp
  TC/Transforms/PlanWorkspace.cpp
  TC/Transforms/ResolveSizes.cpp
  TC/Transforms/SelectSchedule.cpp
  TC/Transforms/SetChip.cpp
  TC/Transforms/SinkScalars.cpp
  TC/Transforms/SinkTransposes.cpp
  TC/Transforms/Strassen.cpp
  TC/Utils/Constants.cpp
  TC/Utils/Folding.cpp
  TC/Utils/Formats.cpp
  TC/Utils/Fused.cpp
  TC/Utils/Halo.cpp
  TC/Utils/LoopNest.cpp
  TC/Utils/Matmul.cpp
  TC/Utils/Reshape.cpp
  TC/Utils/Split.cpp
  TC/Utils/Strided.cpp
  LINK TCDialect TileUtils)
