//===- CheckSequential.cpp - What the passes accept -----------------------===//

#include "tc/Dialect/Tile/IR/TileHintOps.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Stages.h"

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
  // An order counts ops that only the passes add.
  if (op->hasAttr(kOrderAttrName))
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

/// A preset stage must not change a result. So it can move only ops that write
/// no memory, and copies, whose ring keeps their iterations apart.
static LogicalResult checkStage(Operation *op, int64_t stage) {
  if (auto copy = dyn_cast<CopyInOp>(op)) {
    if (stage > 0 || stage == kFirstStage)
      return op->emitOpError("needs a tile.stage from ")
             << kFirstStage + 1 << " to 0, one less for each further slot";
    if (copy.getSlots() && static_cast<int64_t>(*copy.getSlots()) != 1 - stage)
      return op->emitOpError("has ")
             << *copy.getSlots() << " slots, but its tile.stage of " << stage
             << " takes " << 1 - stage << "; drop one of the two";
    return success();
  }
  if (isa<MmaOp>(op))
    return stage >= 0 ? success()
                      : op->emitOpError("cannot run early; its tile.stage must "
                                        "be 0 or 1");
  if (!(isa<LoadOp, BroadcastOp, tensor::SplatOp>(op) ||
        op->hasTrait<OpTrait::Elementwise>()) ||
      !llvm::all_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError(
        "cannot have a tile.stage; only copies in, MMAs, loads, and "
        "broadcasts, splats and elementwise ops on tiles can");
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  if (stage < 0 && !(loop && (isa<LoadOp>(op) || isPure(op)) &&
                     canRunEarly(op, loop, loop, isPure)))
    return op->emitOpError(
        "cannot run early, and so past the loop's end: it may be undefined "
        "there, or it needs a scalar that may be or that the loop carries");
  return success();
}

static LogicalResult checkSequential(Operation *op) {
  if (isScheduled(op))
    return op->emitOpError("is already scheduled, but the pipeline starts from "
                           "sequential tile IR");
  if (std::optional<int64_t> stage = getPresetStage(op);
      stage && failed(checkStage(op, *stage)))
    return failure();
  // The verifier of `tile.replace_nans` holds its region to scalar code.
  if (isa<KernelOp, ViewOp, AllocOp, TransposeOp>(op) ||
      op->getParentOfType<ReplaceNansOp>())
    return success();
  if (!isa<ForWorkOp, NumTilesOp, CopyInOp, CopyOutOp, LoadOp, StoreOp, ReadOp,
           WriteOp, RoundTf32Op, MmaOp, IotaOp, ConcatOp, SwapDimsOp,
           ReadPeerOp, LookupOp, AssertOp, GatherOp, ScatterOp, WhereOp,
           ReduceOp, ScanOp, BroadcastOp, RelayoutOp, LoadElementOp,
           ReplaceNansOp, PrefetchOp, scf::ForOp, scf::IfOp, scf::YieldOp,
           tensor::SplatOp>(op) &&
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
