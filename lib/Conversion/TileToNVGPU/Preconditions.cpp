//===- Preconditions.cpp - What can be lowered ----------------------------===//

#include "Preconditions.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

using namespace mlir;
using namespace mlir::tile;

static LogicalResult runFirst(Operation *op, StringRef pass) {
  return op->emitOpError("cannot be lowered yet; run ") << pass << " first";
}

static LogicalResult checkMma(MmaOp mma) {
  const tc::Chip &chip = tc::getChip(mma);
  if (llvm::Error error = checkOperands(mma))
    return mma.emitError(llvm::toString(std::move(error)));
  WarpTiling tiling(mma);
  Coord shape = getTileShape(mma.getType());
  if (llvm::Error error = tiling.check(shape))
    return mma.emitError(llvm::toString(std::move(error)));
  bool fits = getLayout(mma.getType()) ==
              tiling.getAccumulatorLayout(mma.getContext(), shape);
  for (int index : {0, 1}) {
    Type type = mma->getOperand(index).getType();
    if ((isa<BufferType>(type) || mma.getPromote()) && !usesWgmma(mma))
      return runFirst(mma, "tile-split-mma");
    if (auto buffer = dyn_cast<BufferType>(type))
      fits &= buffer.getLayout().getChunk() == tc::kVectorBytes &&
              buffer.getShape()[buffer.getLayout().getMajor()] % kSwizzleRows ==
                  0 &&
              (isTransposable(type) || buffer.getLayout().getMinor() != index);
    else
      fits &= (getLayout(type) == tiling.getOperandLayout(index, type) ||
               getLayout(type) ==
                   tiling.getOperandLayout(index, type, /*isKMajor=*/false)) &&
              !(index == 1 && usesWgmma(mma));
  }
  if (getFirstColumn(mma))
    fits &= cast<BufferType>(mma.getB().getType()).getLayout().getMinor() == 0;
  if (!fits || (mma.getAsync() && !usesWgmma(mma)))
    return mma.emitOpError("has layouts or a form that no instruction of ")
           << chip.name << " takes";
  return success();
}

template <typename CopyOpT>
static LogicalResult checkCopy(CopyOpT copy, Engine fastest) {
  if (copy.getEngine() == Engine::Threads)
    return success();
  SharedAttr layout = copy.getBuffer().getType().getLayout();
  if (copy.getEngine() > fastest || layout.getMinor() != 1 ||
      (copy.getEngine() == Engine::Tma &&
       !(layout.suitsTma() && hasTmaShape(copy.getBuffer().getType()))))
    return copy.emitOpError(
        "has an engine that its chip, view or buffer does not allow");
  if (isa<CopyInOp>(*copy) && !isa<ProduceOp>(copy->getParentOp()))
    return runFirst(copy, "tile-pipeline");
  if (copy.getEngine() != Engine::Tma)
    return success();
  if (isa<CopyInOp>(*copy) && !copy->template getParentOfType<ElectOp>())
    return runFirst(copy, "tile-expand-stages");
  return copy.getViewOp().getMap() ? success()
                                   : runFirst(copy, "tile-bind-tensor-maps");
}

static LogicalResult requireTf32(Operation *op) {
  Type f32 = Float32Type::get(op->getContext());
  if (llvm::Error error = checkOperands(tc::getChip(op), f32, f32))
    return op->emitOpError("cannot round to tf32: ")
           << llvm::toString(std::move(error));
  return success();
}

static LogicalResult checkWhere(WhereOp where) {
  LayoutAttr rows = getLayout(where.getMask().getType());
  auto keepsRows = [&](Type type) {
    return !isa<TensorType>(type) || getLayout(type) == rows;
  };
  if (rows.getCount(Owner::Register) != 1 ||
      !llvm::all_of(*where.getBody(), [&](Operation &op) {
        return llvm::all_of(op.getOperandTypes(), keepsRows);
      }))
    return where.emitOpError("needs one layout for its mask and all its tiles, "
                             "in which each thread holds one row");
  return success();
}

static LogicalResult checkOp(Operation *op) {
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](KernelOp kernel) {
        return kernel.getPingpong() && kernel.getOps<RolesOp>().empty()
                   ? runFirst(kernel, "tile-expand-stages")
                   : success();
      })
      .Case([](ForWorkOp nest) { return runFirst(nest, "tile-distribute"); })
      .Case([](MmaOp mma) { return checkMma(mma); })
      .Case([](ReduceOp reduce) {
        return reduce.getPerWarp() ||
                       reduce.getReducedDigits(Owner::Warp).empty()
                   ? success()
                   : runFirst(reduce, "tile-split-reductions");
      })
      .Case([](ScanOp scan) {
        return scan.crossesWarps() ? runFirst(scan, "tile-split-reductions")
                                   : success();
      })
      .Case([](RelayoutOp relayout) {
        return relayout.isLocal() ? success()
                                  : runFirst(relayout, "tile-expand-relayouts");
      })
      .Case([](WhereOp where) { return checkWhere(where); })
      .Case([](RoundTf32Op round) { return requireTf32(round); })
      .Case([](ReadOp read) -> LogicalResult {
        if (read.getRows() &&
            read.getBuffer().getType().getLayout().getMinor() != 1)
          return read.emitOpError("can only pick rows that are contiguous");
        return success();
      })
      .Case([](CopyInOp copy) {
        if (copy.getTf32() && failed(requireTf32(copy)))
          return failure();
        return checkCopy(copy, getFastestReader(copy.getViewOp()));
      })
      .Case([](CopyOutOp copy) {
        return checkCopy(copy, getFastestWriter(copy.getViewOp()));
      })
      .Case([](arith::ConstantOp constant) -> LogicalResult {
        if (isa<TensorType>(constant.getType()) &&
            !isa<SplatElementsAttr>(constant.getValue()))
          return constant.emitOpError("must have one value in all of its tile");
        return success();
      })
      .Default(success());
}

LogicalResult tile::checkReadyToLower(KernelOp kernel) {
  return success(
      succeeded(requireLayouts(kernel)) && succeeded(requireOffsets(kernel)) &&
      !kernel.walk([](Operation *op) -> WalkResult { return checkOp(op); })
           .wasInterrupted());
}
