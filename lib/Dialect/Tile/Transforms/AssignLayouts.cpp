//===- AssignLayouts.cpp - Layouts for all tiles --------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "llvm/ADT/EquivalenceClasses.h"

#include <numeric>

namespace mlir::tile {
#define GEN_PASS_DEF_TILEASSIGNLAYOUTS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// No thread could hold more, and code size grows with it.
static constexpr int64_t kMaxElementsPerThread = 1024;

static bool isRegisterTile(Value value) {
  return isa<RankedTensorType>(value.getType());
}

/// A constant can have any layout, so it should not tie its users together.
static void unshareConstants(KernelOp kernel) {
  kernel.walk([](arith::ConstantOp constant) {
    if (!isRegisterTile(constant))
      return;
    OpBuilder builder(constant);
    while (constant.getResult().hasNUsesOrMore(2))
      constant->use_begin()->set(builder.clone(*constant)->getResult(0));
  });
}

namespace {
/// The register tiles of a kernel, in classes that must share a layout.
class LayoutClasses {
public:
  explicit LayoutClasses(KernelOp kernel) {
    kernel.walk([&](Operation *op) { join(op); });
  }

  /// Gives the class of `tile` a layout unless it has one, and returns its own.
  LayoutAttr propose(Value tile, LayoutAttr layout) {
    return layouts.try_emplace(classes.getLeaderValue(tile.getImpl()), layout)
        .first->second;
  }

  /// The layout of the class of `tile`, or null.
  LayoutAttr find(Value tile) const {
    return layouts.lookup(classes.getLeaderValue(tile.getImpl()));
  }

  SmallVector<Value> getClass(Value tile) const {
    return llvm::to_vector_of<Value>(classes.members(tile.getImpl()));
  }

  /// All tiles, in program order.
  ArrayRef<Value> getTiles() const { return tiles.getArrayRef(); }

private:
  void join(ValueRange values) {
    Value first;
    for (Value value : llvm::make_filter_range(values, isRegisterTile)) {
      first = first ? first : value;
      tiles.insert(value);
      classes.unionSets(first.getImpl(), value.getImpl());
    }
  }

  void join(Operation *op) {
    for (Value result : op->getResults())
      join(result);
    if (auto mma = dyn_cast<MmaOp>(op)) {
      join({mma.getAcc(), mma.getResult()});
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      for (auto [init, argument] :
           llvm::zip(loop.getInits(), loop.getRegionIterArgs()))
        join({init, argument, loop.getTiedLoopResult(argument)});
    } else if (isa<scf::YieldOp>(op)) {
      for (auto [value, result] :
           llvm::zip(op->getOperands(), op->getParentOp()->getResults()))
        join({value, result});
    } else if (op->hasTrait<OpTrait::Elementwise>()) {
      join(llvm::to_vector(
          llvm::concat<Value>(op->getOperands(), op->getResults())));
    }
  }

  SetVector<Value> tiles;
  llvm::EquivalenceClasses<mlir::detail::ValueImpl *> classes;
  DenseMap<mlir::detail::ValueImpl *, LayoutAttr> layouts;
};
} // namespace

static bool isTransposed(Value buffer) {
  auto transpose = buffer.getDefiningOp<TransposeOp>();
  return transpose && !isTransposed(transpose.getSource());
}

/// An operand that `wgmma` cannot transpose is read into registers instead.
static void readTransposedOperands(MmaOp mma) {
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  for (OpOperand &operand : mma->getOpOperands().take_front(2))
    if (usesWgmma(mma) && !isRegisterTile(operand.get()) &&
        !isTransposable(operand.get().getType()) &&
        isTransposed(operand.get()) != (operand.getOperandNumber() == 1))
      operand.set(readWhole(b, operand.get()));
}

/// Replaces a register operand of a product by a buffer that holds it.
static void passThroughBuffer(OpOperand &operand, LayoutClasses &classes) {
  ImplicitLocOpBuilder b(operand.getOwner()->getLoc(), operand.getOwner());
  Value tile = operand.get(), buffer;
  Coord shape = getTileShape(tile.getType());
  Type element = getTileElementType(tile.getType());
  auto type = BufferType::get(b.getContext(), shape[0], shape[1], element, {});
  if (operand.getOperandNumber() == 0 || isTransposable(element)) {
    buffer = AllocOp::create(b, type);
  } else {
    // The buffer's rows, and so each thread's runs, go along K.
    buffer = TransposeOp::create(b, AllocOp::create(b, type.transpose()));
    classes.propose(
        tile,
        getTransposedCoalescedLayout(
            b.getContext(), shape, tc::kVectorBytes / getElementBytes(element),
            operand.getOwner()->getParentOfType<KernelOp>().getComputeWarps()));
  }
  WriteOp::create(b, tile, buffer);
  operand.set(buffer);
}

static LogicalResult anchorAccumulator(MmaOp mma, LayoutClasses &classes) {
  Coord shape = getTileShape(mma.getType());
  if (llvm::Error error =
          checkOperands(tc::getChip(mma), mma.getOperandElementType(0),
                        mma.getOperandElementType(1)))
    return emitError(mma.getLoc(), llvm::toString(std::move(error)));
  if (llvm::Error error = WarpTiling(mma).check(shape))
    return emitError(mma.getLoc(), llvm::toString(std::move(error)));
  LayoutAttr wanted =
      WarpTiling(mma).getAccumulatorLayout(mma.getContext(), shape);
  if (classes.propose(mma, wanted) != wanted)
    return mma.emitOpError("has an accumulator that meets one of another "
                           "layout; pass one through a buffer");
  return success();
}

static void anchorOperands(MmaOp mma, LayoutClasses &classes) {
  for (int index : {0, 1}) {
    OpOperand &operand = mma->getOpOperand(index);
    if (!isRegisterTile(operand.get()))
      continue;
    LayoutAttr wanted =
        WarpTiling(mma).getOperandLayout(index, operand.get().getType());
    if ((index == 1 && usesWgmma(mma)) ||
        classes.propose(operand.get(), wanted) != wanted)
      passThroughBuffer(operand, classes);
  }
}

/// The longest run of elements that every tile of a class can move at once.
/// With a longer one, neighbouring lanes would not access neighbouring bytes.
static int64_t chooseVector(ArrayRef<Value> tiles) {
  int64_t vector = tc::kVectorBytes;
  auto limitTo = [&](ViewOp view) {
    SmallVector<int64_t> strides = view.getStrides();
    if (strides.back() == 1 && strides.end()[-2] != 0)
      vector = std::min(vector, view.getWholeVectorBytes() /
                                    getElementBytes(view.getType()));
  };
  for (Value tile : tiles) {
    vector =
        std::min(vector, tc::kVectorBytes / getElementBytes(tile.getType()));
    if (auto load = tile.getDefiningOp<LoadOp>())
      limitTo(load.getViewOp());
    for (Operation *user : tile.getUsers())
      if (auto store = dyn_cast<StoreOp>(user))
        limitTo(store.getViewOp());
  }
  return std::max<int64_t>(vector, 1);
}

static LogicalResult refuseLargeTile(Value tile) {
  return emitError(tile.getLoc(), "a thread would hold more than the limit of ")
         << kMaxElementsPerThread << " elements of this tile";
}

static LogicalResult checkTile(Value tile, KernelOp kernel) {
  auto type = cast<RankedTensorType>(tile.getType());
  auto constant = tile.getDefiningOp<arith::ConstantOp>();
  if (type.getRank() != 2 || !type.getElementType().isIntOrFloat() ||
      (constant && !isa<SplatElementsAttr>(constant.getValue())) ||
      llvm::any_of(type.getShape(), [](int64_t size) {
        return size < 1 || size > kMaxTileSide;
      }))
    return emitError(
        tile.getLoc(),
        "this is no register tile; run tile-check-sequential first");
  if (type.getNumElements() >
      kMaxElementsPerThread * kernel.getComputeWarps() * tc::kLanesPerWarp)
    return refuseLargeTile(tile);
  return success();
}

static LogicalResult assignRegisterLayouts(KernelOp kernel) {
  unshareConstants(kernel);
  SmallVector<MmaOp> products;
  kernel.walk([&](MmaOp mma) { products.push_back(mma); });
  llvm::for_each(products, readTransposedOperands);
  LayoutClasses classes(kernel);
  for (MmaOp mma : products)
    if (failed(anchorAccumulator(mma, classes)))
      return failure();
  for (MmaOp mma : products)
    anchorOperands(mma, classes);

  for (Value tile : classes.getTiles()) {
    if (failed(checkTile(tile, kernel)))
      return failure();
    LayoutAttr layout = classes.find(tile);
    if (!layout)
      layout = classes.propose(
          tile,
          getCoalescedLayout(kernel.getContext(), getTileShape(tile.getType()),
                             chooseVector(classes.getClass(tile)),
                             kernel.getComputeWarps()));
    if (layout.getCount(Owner::Register) > kMaxElementsPerThread)
      return refuseLargeTile(tile);
    RankedTensorType type =
        getRegisterType(layout, getTileElementType(tile.getType()));
    tile.setType(type);
    if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
      constant.setValueAttr(
          cast<SplatElementsAttr>(constant.getValue()).resizeSplat(type));
  }
  return success();
}

static LogicalResult assignSharedLayout(AllocOp alloc) {
  // The panels must divide the rows, and the run of them that one `wgmma`
  // reads.
  int64_t run = alloc.getType().getColumns();
  Coord warps = alloc->getParentOfType<KernelOp>().getWarpGrid();
  bool readsElements = false, needsTmaSwizzle = false;
  for (OperandUse use : getOperandUses(alloc)) {
    int64_t bytes = getElementBytes(alloc.getType());
    if (usesWgmma(use.mma) && use.index == 1 && !use.isKMajor &&
        isTransposable(alloc.getType()))
      run = std::gcd(run, alloc.getType().getColumns() / warps[1]);
    needsTmaSwizzle |= usesWgmma(use.mma);
    // Where `ldmatrix` does not serve, lanes read 32 bytes from each of 4 rows.
    readsElements |= bytes == 8 || (bytes == 4 && !use.isKMajor);
  }
  for (Operation *access : getAccesses(alloc))
    llvm::TypeSwitch<Operation *>(access).Case<CopyInOp, CopyOutOp>(
        [&](auto copy) { needsTmaSwizzle |= copy.getEngine() == Engine::Tma; });

  BufferType type = getSwizzledType(
      alloc, alloc.getType(), run,
      readsElements && !needsTmaSwizzle ? 32 : tc::kVectorBytes);
  if (!type)
    return failure();
  setBufferType(alloc, type);
  return success();
}

namespace {
struct AssignLayouts : tile::impl::TileAssignLayoutsBase<AssignLayouts> {
  void runOnOperation() override {
    if (failed(assignRegisterLayouts(getOperation())) ||
        getOperation()
            .walk([](AllocOp alloc) -> WalkResult {
              return assignSharedLayout(alloc);
            })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
