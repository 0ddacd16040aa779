//===- Threadblock.cu - CUTLASS's mma.sync GEMMs --------------------------===//

#include "Launch.h"

#include "cutlass/gemm/device/gemm.h"

namespace {
using cutlass::arch::Sm70, cutlass::arch::Sm75, cutlass::arch::Sm80;
using cutlass::gemm::GemmShape;
using Row = cutlass::layout::RowMajor;
using Column = cutlass::layout::ColumnMajor;

template <typename T>
constexpr int kAlignment =
    sizeof(T) == 8 ? 1 : 128 / cutlass::sizeof_bits<T>::value;

/// Four warps on a 64x64 tile, with a row-major result of the accumulator's
/// type.
template <typename Arch, typename T, typename Acc, typename LayoutA,
          typename LayoutB, int TileK, int M, int N, int K>
using Gemm = cutlass::gemm::device::Gemm<
    T, LayoutA, T, LayoutB, Acc, Row, Acc, cutlass::arch::OpClassTensorOp, Arch,
    GemmShape<64, 64, TileK>, GemmShape<32, 32, TileK>, GemmShape<M, N, K>,
    cutlass::epilogue::thread::LinearCombination<Acc, sizeof(Acc) == 8 ? 1 : 4,
                                                 Acc, Acc>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>,
    Arch::kMinComputeCapability >= 80 ? 3 : 2, kAlignment<T>, kAlignment<T>,
    false,
    std::conditional_t<std::is_integral_v<Acc>,
                       cutlass::arch::OpMultiplyAddSaturate,
                       cutlass::arch::OpMultiplyAdd>>;

template <typename G>
bool describe(const Problem &p, Launch &launch) {
  using Kernel = typename G::GemmKernel;
  using T = typename G::ElementA;
  using Acc = typename G::ElementC;
  cutlass::gemm::GemmCoord size(p.m, p.n, p.k);
  typename G::ThreadblockSwizzle swizzle;
  auto tiles = swizzle.get_tiled_shape(size, G::ThreadblockShape::toCoord(), 1);
  launch.grid = swizzle.get_grid_shape(tiles);
  launch.block = dim3(Kernel::kThreadCount);
  launch.cluster = dim3(1);
  launch.sharedBytes = sizeof(typename Kernel::SharedStorage);
  launch.setParams(typename Kernel::Params(
      size, tiles, {static_cast<T *>(p.a), G::LayoutA::packed(size.mk())},
      {static_cast<T *>(p.b), G::LayoutB::packed(size.kn())},
      {static_cast<Acc *>(p.c), p.n}, {static_cast<Acc *>(p.d), p.n},
      {static_cast<Acc>(p.alpha), static_cast<Acc>(p.beta)}));
  return p.batch == 1;
}
} // namespace

#define DEFINE_KERNEL(name, ...)                                               \
  using name##Gemm = Gemm<__VA_ARGS__>;                                        \
  extern "C" __global__ void name(name##Gemm::GemmKernel::Params params) {     \
    using Kernel = name##Gemm::GemmKernel;                                     \
    extern __shared__ Kernel::SharedStorage name##Shared[];                    \
    Kernel()(params, *name##Shared);                                           \
  }                                                                            \
  extern "C" bool name##Launch(const Problem *problem, Launch *launch) {       \
    return describe<name##Gemm>(*problem, *launch);                            \
  }

#if KERNEL_ARCH == 75
DEFINE_KERNEL(voltaRowColumn, Sm70, cutlass::half_t, float, Row, Column, 32, 8,
              8, 4)
DEFINE_KERNEL(voltaColumnRow, Sm70, cutlass::half_t, float, Column, Row, 32, 8,
              8, 4)
DEFINE_KERNEL(voltaRowRow, Sm70, cutlass::half_t, float, Row, Row, 32, 8, 8, 4)
DEFINE_KERNEL(voltaColumnColumn, Sm70, cutlass::half_t, float, Column, Column,
              32, 8, 8, 4)
DEFINE_KERNEL(turingS8, Sm75, int8_t, int, Row, Column, 64, 8, 8, 16)
DEFINE_KERNEL(turingS4, Sm75, cutlass::int4b_t, int, Row, Column, 128, 8, 8, 32)
DEFINE_KERNEL(turing, Sm75, cutlass::half_t, float, Row, Row, 32, 16, 8, 8)
#elif KERNEL_ARCH == 90
DEFINE_KERNEL(hopperF64, cutlass::arch::Sm90, double, double, Row, Column, 16,
              16, 8, 4)
#else
DEFINE_KERNEL(ampereF16, Sm80, cutlass::half_t, float, Row, Row, 32, 16, 8, 16)
DEFINE_KERNEL(ampereS4, Sm80, cutlass::int4b_t, int, Row, Column, 128, 16, 8,
              64)
DEFINE_KERNEL(ampereF64, Sm80, double, double, Row, Column, 16, 8, 8, 4)
#endif
