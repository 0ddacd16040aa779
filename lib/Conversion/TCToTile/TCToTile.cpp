//===- TCToTile.cpp - Fused ops to launches -------------------------------===//

#include "Fft/FftToTile.h"
#include "Host.h"
#include "Kernel.h"
#include "Positions.h"
#include "Region.h"
#include "Rows.h"
#include "Variant.h"
#include "tc/Conversion/Passes.h"
#include "tc/Dialect/TC/Scheduling/PlainSchedule.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/TC/Utils/Split.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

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
using tile::Int;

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
static SmallVector<Value> getScalars(FusedOp op) {
  for (Operation &nested : llvm::make_early_inc_range(*op.getBody()))
    if (!isa<ReduceOp>(nested) &&
        llvm::any_of(nested.getOperandTypes(), llvm::IsaPred<IndexType>))
      nested.moveBefore(op);
  while (true) {
    SetVector<Value> used;
    getUsedValuesDefinedAbove(op.getRegion(), used);
    const auto *next = llvm::find_if(used, [](Value value) {
      return belongsInKernel(value.getDefiningOp());
    });
    if (next == used.end()) {
      // The length of a row is not for its arithmetic.
      used.remove_if([](Value value) { return value.getType().isIndex(); });
      return used.takeVector();
    }
    Operation *copy =
        OpBuilder::atBlockBegin(op.getBody()).clone(*next->getDefiningOp());
    replaceAllUsesInRegionWith(
        *next, copy->getResult(cast<OpResult>(*next).getResultNumber()),
        op.getRegion());
  }
}

static StringRef getKernelKind(FusedOp op) {
  if (op.getFirstReduction())
    return "_reduce";
  if (!op.getNumProducts())
    return op.getWindow() ? "_pad" : "_elementwise";
  if (!op.getWindow())
    return "_matmul";
  return op.isDepthwise() ? "_depthwise" : "_conv";
}

static void convertTable(TableOp op, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.replaceAllUsesWith(createTable(b, symbols, "table", op.getValue()));
  op.erase();
}

/// What the passes before this one see to, unless the op was written by hand.
static LogicalResult checkProduct(FusedOp op) {
  ScheduleAttr schedule = op.getScheduleAttr();
  if (!schedule || !schedule.isComplete())
    return op.emitOpError(
        "cannot be lowered yet; run tc-select-schedule first");
  if (failed(rankSchedules(op)))
    return failure();
  if (!op.getScratch() ==
          addsInScratch(getChip(op), schedule.getNumPartials()) ||
      (op.getScratch() && op.getScratch().getType() != getPartsType(op)))
    return op.emitOpError(
        "needs the scratch memory that tc-allocate-parts gives it");
  return success();
}

/// Builds the kernels of one variant of `op`, and launches them at `b`.
static void launch(ImplicitLocOpBuilder &b, FusedOp op, const Variant &variant,
                   ArrayRef<Value> scalars, StringRef suffix,
                   SymbolTable &symbols) {
  auto function = op->getParentOfType<func::FuncOp>();
  std::string name = (function.getName() + getKernelKind(op) + suffix).str();
  KernelArguments arguments{variant.getOperands(), scalars, op.getScratch()};
  ReduceOp reduce = op.getFirstReduction();
  if (reduce)
    arguments.extra = getConstantIntValue(reduce.getLength())
                          ? Value()
                          : Int(b, reduce.getLength()).toI32();
  for (tile::KernelOp kernel :
       reduce ? SmallVector{buildRowKernel(op, name, arguments)}
              : buildKernels(op, name, arguments))
    tile::LaunchOp::create(b, symbols.insert(kernel, function->getIterator()),
                           arguments.getValues(), Value());
}

static LogicalResult convertFused(FusedOp op, SymbolTable &symbols) {
  if (!op.getInto())
    return op.emitOpError("cannot be lowered yet; run tc-bufferize first");
  if (op.getNumProducts() && failed(checkProduct(op)))
    return failure();
  if (llvm::is_contained(op.getOutputType().getShape(), 0))
    return success();

  if (failed(prepareTables(op)))
    return failure();
  SmallVector<Value> scalars = getScalars(op);
  for (Value scalar : scalars)
    if (isa<ComplexType>(scalar.getType()))
      return emitError(
          scalar.getLoc(),
          "a scalar argument cannot be complex; pass its parts as two of f32");
  if (!op.getTransforms().empty())
    return convertTransforms(op, scalars, symbols);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  LoopNest nest = LoopNest::of(b, op);
  SmallVector<Value> sizes = nest.sizes;
  for (const Strided &factor : nest.factors)
    sizes.append(factor.sizes);
  if (failed(checkSizes(op.getLoc(), sizes)))
    return failure();
  if (isPlain(op)) {
    FailureOr<ScheduleAttr> schedule = completePlainSchedule(op, nest);
    if (failed(schedule))
      return failure();
    op.setScheduleAttr(*schedule);
  }
  renumberDims(op, nest);

  Variant aligned(b, op, nest, /*aligned=*/true);
  if (matchPattern(aligned.getCondition(), m_One())) {
    launch(b, op, aligned, scalars, "", symbols);
    return success();
  }
  auto branch =
      scf::IfOp::create(b, aligned.getCondition(), /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  launch(b, op, aligned, scalars, "", symbols);
  b.setInsertionPointToStart(branch.elseBlock());
  launch(b, op, Variant(b, op, nest, /*aligned=*/false), scalars, "_general",
         symbols);
  return success();
}

namespace {
struct ConvertTCToTile : tc::impl::ConvertTCToTileBase<ConvertTCToTile> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<FusedOp> ops;
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](FusedOp op) { ops.push_back(op); });
    getOperation().walk([&](TableOp op) {
      if (isa<MemRefType>(op.getType()))
        convertTable(op, symbols);
    });
    for (FusedOp op : ops) {
      if (failed(convertFused(op, symbols)))
        return signalPassFailure();
      op.erase();
    }
  }
};
} // namespace
