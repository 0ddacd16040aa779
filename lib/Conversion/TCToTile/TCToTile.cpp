//===- TCToTile.cpp - Groups as tile kernels and their launches -----------===//

#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Scheduling/SharedLaunch.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/Tile/Utils/Join.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_CONVERTTCTOTILE
#include "tc/Conversion/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// Whether the kernel should compute `op` for itself. It has all of `math` and
/// every format, but no `index`. A test of an argument stays with the host,
/// which can then spare the kernel an input.
static bool belongsInKernel(Operation *op) {
  auto isGiven = [](Value value) {
    return !value.getDefiningOp() || matchPattern(value, m_Constant());
  };
  return op && isScalarComputation(op) &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<IndexType>) &&
         !(isa<arith::CmpFOp>(op) && llvm::all_of(op->getOperands(), isGiven));
}

/// Moves scalar arithmetic to the side where it belongs, and returns what the
/// region of `op` then takes from the host.
static SetVector<Value> placeScalars(GroupOp op) {
  for (Operation &member : llvm::make_early_inc_range(*op.getBody()))
    if (llvm::any_of(member.getOperandTypes(), llvm::IsaPred<IndexType>))
      member.moveBefore(op);
  while (true) {
    SetVector<Value> used;
    getUsedValuesDefinedAbove(op.getRegion(), used);
    const auto *next = llvm::find_if(used, [](Value value) {
      return belongsInKernel(value.getDefiningOp());
    });
    if (next == used.end())
      return used;
    Operation *copy =
        OpBuilder::atBlockBegin(op.getBody()).clone(*next->getDefiningOp());
    replaceAllUsesInRegionWith(
        *next, copy->getResult(cast<OpResult>(*next).getResultNumber()),
        op.getRegion());
  }
}

static LogicalResult checkArgument(GroupOp op, Value value) {
  if (isa<ComplexType>(value.getType()))
    return emitError(
        value.getLoc(),
        "a scalar argument cannot be complex; pass its parts as two of f32");
  auto table = dyn_cast<MemRefType>(value.getType());
  return table ? checkSizes(op.getLoc(), table.getShape()) : success();
}

static void convertTable(TableOp op, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.replaceAllUsesWith(LaunchSite(b, symbols, /*isAligned=*/true)
                            .createTable("table", op.getValue()));
  op.erase();
}

/// Adds to `joinable` the launches that need no test of the alignment.
static LogicalResult convertGroup(GroupOp op, SymbolTable &symbols,
                                  SmallVectorImpl<tile::LaunchOp> &joinable) {
  if (failed(verifyLowerable(op)))
    return failure();
  if (llvm::all_of(op.getInto().getTypes(), [](Type type) {
        return llvm::is_contained(cast<ShapedType>(type).getShape(), 0);
      }))
    return success();
  for (Value value : placeScalars(op))
    if (failed(checkArgument(op, value)))
      return failure();

  const KernelStrategy &strategy = getStrategy(op);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  LaunchSite aligned(b, symbols, /*isAligned=*/true);
  if (failed(strategy.emit(op, aligned)))
    return failure();
  if (matchPattern(aligned.getCondition(), m_One())) {
    joinable.append(aligned.launches);
    return success();
  }

  auto branch =
      scf::IfOp::create(b, aligned.getCondition(), /*withElseRegion=*/true);
  for (tile::LaunchOp launch : aligned.launches)
    launch->moveBefore(branch.thenYield());
  b.setInsertionPointToStart(branch.elseBlock());
  LaunchSite general(b, symbols, /*isAligned=*/false);
  return strategy.emit(op, general);
}

namespace {
struct ConvertTCToTile : tc::impl::ConvertTCToTileBase<ConvertTCToTile> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<GroupOp> ops;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](GroupOp op) { ops.push_back(op); });
    getOperation().walk([&](TableOp op) {
      if (isa<MemRefType>(op.getType()))
        convertTable(op, symbols);
    });
    SmallVector<tile::LaunchOp> launches;
    for (GroupOp op : ops) {
      GroupOp next = getNextInLaunch(op);
      if (next && !(canShareLaunch(op) && canShareLaunch(next) &&
                    haveSameBlocks(op, next))) {
        op.emitOpError("cannot share a launch with the next group");
        return signalPassFailure();
      }
      bool isShared = next || !launches.empty();
      if (failed(convertGroup(op, symbols, launches)))
        return signalPassFailure();
      op.erase();
      if (next)
        continue;
      if (isShared)
        tile::joinLaunches(launches, symbols);
      launches.clear();
    }
  }
};
} // namespace
