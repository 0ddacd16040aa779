//===- CheckSequential.cpp - What the passes accept -----------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILECHECKSEQUENTIAL
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

static bool isScalarOrRegisters(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type.isSignlessIntOrIndexOrFloat();
  return tensor.getRank() == 2 && !tensor.getEncoding() &&
         tensor.getElementType().isSignlessIntOrFloat() &&
         llvm::all_of(tensor.getShape(), [](int64_t size) {
           return size >= 1 && size <= kMaxTileSide;
         });
}

/// Whether a pass has left its mark on a sequential op.
static bool isScheduled(Operation *op) {
  // Only the passes know the releases and the writes that a stage must respect.
  if (op->hasAttr(kStageAttrName) || op->hasAttr(kOrderAttrName))
    return true;
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([](KernelOp kernel) {
        return kernel.getPersistent() || kernel.getSharedBytes();
      })
      .Case([](ViewOp view) { return view.getMap() != nullptr; })
      .Case([](AllocOp alloc) {
        return alloc.getOffset() || alloc.getTeamStride() ||
               alloc.getType().getLayout();
      })
      .Case<CopyInOp, CopyOutOp>(
          [](auto copy) { return copy.getEngine() != Engine::Threads; })
      .Case([](MmaOp mma) { return mma.getAsync(); })
      .Default(false);
}

static LogicalResult checkSequential(Operation *op) {
  if (isScheduled(op))
    return op->emitOpError("is already scheduled, but the pipeline starts from "
                           "sequential tile IR");
  // The verifier of `tile.replace_nans` holds its region to scalar code.
  if (isa<KernelOp, ViewOp, AllocOp, TransposeOp>(op) ||
      op->getParentOfType<ReplaceNansOp>())
    return success();
  if (!isa<ForWorkOp, NumTilesOp, CopyInOp, CopyOutOp, LoadOp, StoreOp, ReadOp,
           WriteOp, RoundTf32Op, MmaOp, IotaOp, ConcatOp, SwapDimsOp,
           ReadPeerOp, LookupOp, AssertOp, GatherOp, ScatterOp, WhereOp,
           ReduceOp, ScanOp, BroadcastOp, RelayoutOp, LoadElementOp,
           ReplaceNansOp, scf::ForOp, scf::IfOp, scf::YieldOp, tensor::SplatOp>(
          op) &&
      !isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()))
    return op->emitOpError("is not part of sequential tile IR");
  for (Type type : op->getResultTypes())
    if (!isScalarOrRegisters(type))
      return op->emitOpError("gives a ") << type
                                         << ", which is neither a scalar nor a "
                                            "register tile without a layout";
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (isa<TensorType>(constant.getType()) &&
        !isa<SplatElementsAttr>(constant.getValue()))
      return op->emitOpError("must have one value in all of its tile");
  return success();
}

namespace {
struct CheckSequential : tile::impl::TileCheckSequentialBase<CheckSequential> {
  void runOnOperation() override {
    auto check = [](Operation *op) -> WalkResult {
      return checkSequential(op);
    };
    if (getOperation().walk<WalkOrder::PreOrder>(check).wasInterrupted())
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
