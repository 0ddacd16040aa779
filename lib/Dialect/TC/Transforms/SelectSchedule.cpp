//===- SelectSchedule.cpp - A schedule for each op ------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Transforms/Schedule.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSELECTSCHEDULE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static LogicalResult checkSupported(MatmulOp op) {
  auto refuse = [&] {
    return emitError(op.getLoc(), "tc.matmul does not yet support ");
  };
  if (op->getNumOperands() > 2 || !op.getAlpha().isExactlyValue(1))
    return refuse() << "C, alpha or beta";
  if (op.getAlgorithm() != "auto")
    return refuse() << "the algorithm \"" << op.getAlgorithm() << "\"";
  Type operand = op.getA().getType().getElementType(),
       result = op.getType().getElementType();
  if (!isa<Float16Type, BFloat16Type>(operand))
    return refuse() << "operands of " << operand << "; use f16 or bf16";
  if (!isa<Float16Type, BFloat16Type, Float32Type>(result))
    return refuse() << "a result of " << result << "; use f32, f16 or bf16";
  for (RankedTensorType type :
       {op.getA().getType(), op.getB().getType(), op.getType()}) {
    if (type.getRank() != 2 || !type.hasStaticShape() ||
        llvm::is_contained(type.getShape(), 0))
      return refuse() << "batches, dynamic sizes or empty matrices, as in "
                      << type;
    if (int64_t size = *llvm::max_element(type.getShape());
        size > tile::kMaxExtent)
      return emitError(op.getLoc(), "tc.matmul has a size of ")
             << size << ", but the limit is " << tile::kMaxExtent;
    if (int64_t bytes = type.getDimSize(1) * tile::getElementBytes(type);
        bytes % kVectorBytes != 0)
      return refuse() << "rows of " << bytes << " bytes, as in " << type
                      << "; pad them to a multiple of " << kVectorBytes;
  }
  return success();
}

template <size_t Size>
static std::optional<std::array<int64_t, Size>>
toArray(ArrayRef<int64_t> values) {
  if (values.empty())
    return std::nullopt;
  std::array<int64_t, Size> array{};
  llvm::copy(values, array.begin());
  return array;
}

static LogicalResult selectSchedule(MatmulOp op) {
  if (failed(checkSupported(op)))
    return failure();
  Schedule given;
  if (ScheduleAttr attr = op.getScheduleAttr())
    given = {toArray<3>(attr.getTile()), attr.getStages(),
             toArray<2>(attr.getWarps()), toArray<2>(attr.getCluster()),
             attr.getBand()};
  MatmulProblem problem{1,
                        op.getM(),
                        op.getN(),
                        op.getK(),
                        op.getA().getType().getElementType(),
                        op.getPrecision() == "f32",
                        1};
  llvm::Expected<Schedule> chosen =
      completeSchedule(problem, getChip(op), given);
  if (!chosen)
    return emitError(op.getLoc(), "impossible schedule: ")
           << llvm::toString(chosen.takeError());
  op.setScheduleAttr(ScheduleAttr::get(op.getContext(), *chosen->tile,
                                       chosen->stages, *chosen->warps,
                                       *chosen->cluster, chosen->band));
  return success();
}

namespace {
struct SelectSchedule : tc::impl::TCSelectScheduleBase<SelectSchedule> {
  void runOnOperation() override {
    getOperation().walk([&](MatmulOp op) {
      if (failed(selectSchedule(op)))
        signalPassFailure();
    });
  }
};
} // namespace
