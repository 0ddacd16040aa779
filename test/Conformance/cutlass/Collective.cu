//===- Collective.cu - CUTLASS's warp-specialised Hopper GEMMs ------------===//
//
// Persistent kernels with TMA multicast, wgmma and a TMA epilogue.
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

// Sends CUTLASS's one driver call to the library under test.
static decltype(Problem::encodeTiled) encodeTiled;
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL
#include "cutlass/cuda_host_adapter.hpp"
#undef CUTLASS_CUDA_DRIVER_WRAPPER_CALL
#define CUTLASS_CUDA_DRIVER_WRAPPER_CALL(name) driverCall
template <typename... Args>
static CUresult driverCall(Args... args) {
  if constexpr (std::is_invocable_v<decltype(encodeTiled), Args...>)
    return encodeTiled(args...);
  else
    return CUDA_ERROR_NOT_SUPPORTED;
}

#include "cute/tensor.hpp"

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

namespace {
using cute::_1, cute::_2, cute::_64, cute::_128, cute::Shape;
using Row = cutlass::layout::RowMajor;
using Column = cutlass::layout::ColumnMajor;

template <typename T, typename LayoutA, typename LayoutB, typename LayoutD,
          typename Tile, typename Cluster, typename MainloopSchedule,
          typename EpilogueSchedule>
struct Builder {
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, T, LayoutD,
      8, T, LayoutD, 8, EpilogueSchedule>::CollectiveOp;
  // Few stages, so that a small K already wraps the ring.
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, T, LayoutA, 8, T,
      LayoutB, 8, float, Tile, Cluster,
      cutlass::gemm::collective::StageCount<3>, MainloopSchedule>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>,
                                                      Mainloop, Epilogue>;
};

/// The strides of a dense (rows, columns, batch) tensor.
template <typename Stride>
Stride denseStride(int64_t rows, int64_t columns) {
  Stride stride;
  if constexpr (cute::is_static_v<decltype(cute::get<0>(stride))>)
    cute::get<1>(stride) = rows;
  else
    cute::get<0>(stride) = columns;
  cute::get<2>(stride) = rows * columns;
  return stride;
}

template <typename Kernel>
bool describe(const Problem &p, Launch &launch) {
  using T = typename Kernel::ElementA;
  encodeTiled = p.encodeTiled;
  auto strideD = denseStride<typename Kernel::StrideD>(p.m, p.n);
  typename Kernel::Arguments args{
      cutlass::gemm::GemmUniversalMode::kGemm,
      {p.m, p.n, p.k, p.batch},
      {static_cast<T *>(p.a), denseStride<typename Kernel::StrideA>(p.m, p.k),
       static_cast<T *>(p.b), denseStride<typename Kernel::StrideB>(p.n, p.k)},
      {{p.alpha, p.beta},
       static_cast<T *>(p.c),
       strideD,
       static_cast<T *>(p.d),
       strideD}};
  args.hw_info.sm_count = p.smCount;
  if (!Kernel::can_implement(args) || Kernel::get_workspace_size(args) != 0)
    return false;
  auto params = Kernel::to_underlying_arguments(args, nullptr);
  typename Kernel::ClusterShape cluster;
  launch.grid = Kernel::get_grid_shape(params);
  launch.block = Kernel::get_block_shape();
  launch.cluster = dim3(cute::size<0>(cluster), cute::size<1>(cluster), 1);
  launch.sharedBytes = Kernel::SharedStorageSize;
  launch.setParams(params);
  return true;
}
} // namespace

#define DEFINE_KERNEL(name, ...)                                               \
  using name##Kernel = Builder<__VA_ARGS__>::Kernel;                           \
  ENTRY_POINT(name)                                                            \
  extern "C" bool name##Launch(const Problem *problem, Launch *launch) {       \
    return describe<name##Kernel>(*problem, *launch);                          \
  }

DEFINE_KERNEL(cooperative, cutlass::half_t, Row, Column, Row,
              Shape<_128, _128, _64>, Shape<_2, _1, _1>,
              cutlass::gemm::KernelTmaWarpSpecializedCooperative,
              cutlass::epilogue::TmaWarpSpecializedCooperative)
DEFINE_KERNEL(pingpong, cutlass::bfloat16_t, Column, Row, Column,
              Shape<_64, _128, _64>, Shape<_2, _2, _1>,
              cutlass::gemm::KernelTmaWarpSpecializedPingpong,
              cutlass::epilogue::TmaWarpSpecialized)
