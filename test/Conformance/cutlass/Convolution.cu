//===- Convolution.cu - CUTLASS's forward convolution on Hopper -----------===//
//
// An implicit GEMM that loads the image by TMA in im2col mode, with multicast.
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

// Sends CUTLASS's driver calls to the library under test.
static const ConvProblem *current;
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL
#include "cutlass/cuda_host_adapter.hpp"
#undef CUTLASS_CUDA_DRIVER_WRAPPER_CALL
#define CUTLASS_CUDA_DRIVER_WRAPPER_CALL(name) driverCall
template <typename... Args>
static CUresult driverCall(Args... args) {
  if constexpr (std::is_invocable_v<decltype(current->encodeTiled), Args...>)
    return current->encodeTiled(args...);
  else
    return current->encodeIm2col(args...);
}

#include "cute/tensor.hpp"
#include "cutlass/kernel_hardware_info.h"

#include "cutlass/conv/collective/collective_builder.hpp"
#include "cutlass/conv/convnd_problem_shape.hpp"
#include "cutlass/conv/kernel/conv_universal.hpp"
#include "cutlass/epilogue/collective/collective_builder.hpp"

namespace {
using cute::_1, cute::_2, cute::_64, cute::Shape;
using Half = cutlass::half_t;
constexpr auto forward = cutlass::conv::Operator::kFprop;

template <int Rank, typename Layout>
struct Builder {
  using Tile = Shape<_64, _64, Shape<_64>>;
  using Cluster = Shape<_1, _2, _1>;
  // Ordinary stores, so that no error of a TMA store can cancel a load's.
  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, float,
      Layout, 4, float, Layout, 4,
      cutlass::epilogue::NoSmemWarpSpecialized>::CollectiveOp;
  using Mainloop = typename cutlass::conv::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, forward, Half,
      Layout, 8, Half, Layout, 8, float, Tile, Cluster,
      cutlass::conv::collective::StageCount<3>,
      cutlass::conv::collective::KernelScheduleAuto>::CollectiveOp;
  using Kernel = cutlass::conv::kernel::ConvUniversal<
      cutlass::conv::ConvProblemShape<forward, Rank>, Mainloop, Epilogue>;
};

template <int Count>
cute::array<int, Count> take(const int *values) {
  cute::array<int, Count> result;
  std::copy_n(values, Count, result.begin());
  return result;
}

template <int Rank, typename Kernel>
bool describe(const ConvProblem &p, Launch &launch) {
  current = &p;
  typename Kernel::ProblemShape shape(
      cutlass::conv::Mode::kCrossCorrelation, take<Rank + 2>(p.image),
      take<Rank + 2>(p.filter), take<Rank>(p.before), take<Rank>(p.after),
      take<Rank>(p.strides), take<Rank>(p.dilations), /*groups=*/1);
  typename Kernel::StrideD strideD;
  cute::for_each(cute::make_seq<Rank + 1>(), [&](auto i) {
    cute::get<0, i>(strideD) = shape.stride_C[Rank - i];
  });
  typename Kernel::Arguments args{
      shape,
      {static_cast<Half *>(p.a), static_cast<Half *>(p.b)},
      {{1, 0}, nullptr, strideD, static_cast<float *>(p.d), strideD}};
  if (!Kernel::can_implement(args))
    return false;
  auto params = Kernel::to_underlying_arguments(args, nullptr);
  launch.grid = Kernel::get_grid_shape(params);
  launch.block = Kernel::get_block_shape();
  launch.cluster = dim3(1, 2, 1);
  launch.sharedBytes = Kernel::SharedStorageSize;
  launch.setParams(params);
  return true;
}
} // namespace

#define DEFINE_KERNEL(name, rank, layout)                                      \
  using name##Kernel = Builder<rank, layout>::Kernel;                          \
  ENTRY_POINT(name)                                                            \
  extern "C" bool name##Launch(const ConvProblem *problem, Launch *launch) {   \
    return describe<rank, name##Kernel>(*problem, *launch);                    \
  }

DEFINE_KERNEL(conv1d, 1, cutlass::layout::TensorNWC)
DEFINE_KERNEL(conv2d, 2, cutlass::layout::TensorNHWC)
DEFINE_KERNEL(conv3d, 3, cutlass::layout::TensorNDHWC)
