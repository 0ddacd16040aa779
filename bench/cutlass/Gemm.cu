//===- Gemm.cu - CUTLASS's kernel for one of our schedules ----------------===//
//
// D = A * B^T in bf16 with f32 accumulators, a TMA store, and neither C nor
// alpha. The macros in capitals give the schedule. Only the machine code is
// used, by sass_comparison.py, so there is no host side.
//
//===----------------------------------------------------------------------===//

#include "cute/tensor.hpp"

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

namespace {
namespace epilogue = cutlass::epilogue;
namespace fusion = epilogue::fusion;
namespace gemm = cutlass::gemm;
using cute::Int, cute::Shape;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

using Element = cutlass::bfloat16_t;
using Tile = Shape<Int<TILE_M>, Int<TILE_N>, Int<TILE_K>>;
using Cluster = Shape<Int<CLUSTER_M>, Int<CLUSTER_N>, Int<1>>;
using MainloopSchedule =
    std::conditional_t<PINGPONG, gemm::KernelTmaWarpSpecializedPingpong,
                       gemm::KernelTmaWarpSpecializedCooperative>;
using EpilogueSchedule =
    std::conditional_t<PINGPONG, epilogue::TmaWarpSpecialized,
                       epilogue::TmaWarpSpecializedCooperative>;

// The default would multiply each accumulator by alpha, which ours does not.
using Round = fusion::Sm90EVT<
    fusion::Sm90Compute<epilogue::thread::Identity, Element, float,
                        cutlass::FloatRoundStyle::round_to_nearest>,
    fusion::Sm90AccFetch>;

using Epilogue = epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, Cluster,
    epilogue::collective::EpilogueTileAuto, float, float, void, RowMajor, 8,
    Element, RowMajor, 8, EpilogueSchedule, Round>::CollectiveOp;
using Mainloop = gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Element, RowMajor, 8, Element, ColumnMajor, 8, float,
    Tile, Cluster, gemm::collective::StageCount<STAGES>,
    MainloopSchedule>::CollectiveOp;
using Kernel =
    gemm::kernel::GemmUniversal<Shape<int, int, int>, Mainloop, Epilogue>;
} // namespace

extern "C" __global__
__launch_bounds__(Kernel::MaxThreadsPerBlock,
                  1) void gemm(const __grid_constant__ Kernel::Params params) {
  extern __shared__ char shared[];
  Kernel()(params, shared);
}
