//===- AssignLayouts.cpp - Layouts for all tiles --------------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/LayoutClasses.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Peeling.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/IR/Iterators.h"

#include <map>
#include <numeric>

namespace mlir::tile {
#define GEN_PASS_DEF_TILEASSIGNLAYOUTS
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// No thread could hold more, and code size grows with it.
static constexpr int64_t kMaxElementsPerThread = 1024;

/// A constant or a broadcast costs nothing in any layout, so it should not tie
/// its users together.
static void unshareFreeTiles(KernelOp kernel) {
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (!isa<arith::ConstantOp, BroadcastOp>(op) ||
        !isRegisterTile(op->getResult(0)))
      return;
    OpBuilder builder(op);
    while (op->getResult(0).hasNUsesOrMore(2))
      op->use_begin()->set(builder.clone(*op)->getResult(0));
  });
}

/// Nor should a tile that is computed from positions alone, so each op that
/// needs one gets its own. CSE merges again those that end up with one layout.
static void unsharePositions(KernelOp kernel) {
  SetVector<Operation *> positional;
  SmallVector<Operation *> users;
  auto isPositional = [&](Value value) {
    return positional.contains(value.getDefiningOp());
  };
  auto isUniform = [](Value value) {
    return !isRegisterTile(value) || value.getDefiningOp<arith::ConstantOp>();
  };
  auto followsFromPositions = [&](Operation *op) {
    return isa<IotaOp, tensor::SplatOp>(op) ||
           (op->hasTrait<OpTrait::Elementwise>() &&
            isRegisterTile(op->getResult(0)) &&
            llvm::all_of(op->getOperands(), [&](Value operand) {
              return isPositional(operand) || isUniform(operand);
            }));
  };
  kernel.walk([&](Operation *op) {
    // All tiles in a `tile.where` have one layout anyway, and an op with a
    // stage must stay in its loop.
    if (followsFromPositions(op) && !isa<WhereOp>(op->getParentOp()) &&
        !getPresetStage(op))
      positional.insert(op);
    else if (llvm::any_of(op->getOperands(), isPositional))
      users.push_back(op);
  });
  if (llvm::none_of(positional, llvm::IsaPred<IotaOp>))
    return;

  for (Operation *user : users) {
    OpBuilder builder(user);
    IRMapping copies;
    auto copy = [&](Value value, auto &self) -> Value {
      if (isPositional(value) && !copies.contains(value)) {
        for (Value operand : value.getDefiningOp()->getOperands())
          self(operand, self);
        Operation *clone = builder.clone(*value.getDefiningOp(), copies);
        // What was ready before the loop must be ready for an early user.
        if (getStage(user) < 0 && value.getParentBlock() != user->getBlock())
          setStage(clone, getStage(user));
      }
      return copies.lookupOrDefault(value);
    };
    for (OpOperand &operand : user->getOpOperands())
      operand.set(copy(operand.get(), copy));
  }
  for (Operation *op : llvm::reverse(positional))
    op->erase();
}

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
  if (llvm::Error error = checkOperands(mma))
    return emitError(mma.getLoc(), llvm::toString(std::move(error)));
  if (llvm::Error error = WarpTiling(mma).check(shape))
    return emitError(mma.getLoc(), llvm::toString(std::move(error)));
  classes.propose(
      mma, WarpTiling(mma).getAccumulatorLayout(mma.getContext(), shape));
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

static bool selectsElements(OpOperand &use) {
  return llvm::TypeSwitch<Operation *, bool>(use.getOwner())
      .Case<GatherOp, ScatterOp>([](auto) { return true; })
      .Case<LoadOp, StoreOp>([&](auto op) { return op.getMask() == use.get(); })
      .Default(false);
}

static bool isInBuffer(Value tile) {
  if (auto relayout = tile.getDefiningOp<RelayoutOp>();
      relayout && relayout.getSource().getDefiningOp<ReadOp>())
    return true;
  return isa_and_present<ReadOp, ReadPeerOp>(tile.getDefiningOp()) ||
         llvm::any_of(tile.getUsers(), llvm::IsaPred<WriteOp>);
}

/// The longest run of elements that every access of a class can move at once.
/// With a longer one, neighbouring lanes would not access neighbouring bytes.
static int64_t chooseVector(ArrayRef<Value> tiles) {
  int64_t vector = tc::kVectorBytes;
  auto limitTo = [&](ViewOp view, int64_t bytes) {
    // What is broadcast, or has one column, takes any run.
    SmallVector<int64_t> strides = view.getStrides();
    if (isPeeled(view))
      bytes = tc::kVectorBytes;
    if (strides.back() != 0 &&
        (strides.end()[-2] != 0 || view.getType().getRows() == 1) &&
        view.getSourceType().getShape().back() != 1)
      vector =
          std::min(vector, (strides.back() == 1 ? bytes : tc::kVectorBytes) /
                               getElementBytes(view.getType()));
  };
  // Beside a buffer, the widest tile sets the run: a kernel's schedule counts
  // on that for its registers.
  bool usesBuffers = llvm::any_of(tiles, isInBuffer);
  for (Value tile : tiles) {
    if (usesBuffers)
      vector =
          std::min(vector, tc::kVectorBytes / getElementBytes(tile.getType()));
    // Offsets and masks move single elements.
    if (llvm::any_of(tile.getUses(), selectsElements))
      return 1;
    if (auto load = tile.getDefiningOp<LoadOp>())
      limitTo(load.getViewOp(), load.getViewOp().getWholeVectorBytes());
    if (auto lookup = tile.getDefiningOp<LookupOp>())
      limitTo(lookup.getViewOp(), lookup.getVectorBytes());
    for (Operation *user : tile.getUsers())
      if (auto store = dyn_cast<StoreOp>(user))
        limitTo(store.getViewOp(), store.getViewOp().getWholeVectorBytes());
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

/// Anchors a transposed read that is free to take any layout. Each lane reads
/// 16 bytes of a column, and neighbouring lanes take neighbouring columns.
/// Those are neighbouring rows of the buffer, which its swizzle keeps in
/// different banks. The relayout then writes runs of a row, so neither has a
/// conflict.
static void anchorTransposedRead(ReadOp read, LayoutClasses &classes) {
  if (!isTransposed(read.getBuffer()) ||
      !llvm::all_of(read->getUsers(), llvm::IsaPred<RelayoutOp>))
    return;
  auto [rows, columns] = getTileShape(read.getType());
  int64_t run =
      std::gcd(rows, tc::kVectorBytes / getElementBytes(read.getType()));
  LayoutAttr runs =
      getCoalescedLayout(read.getContext(), {rows / run, columns}, /*vector=*/1,
                         read->getParentOfType<KernelOp>().getComputeWarps());
  std::array digits{llvm::to_vector(runs.getRows()),
                    llvm::to_vector(runs.getColumns())};
  for (Digit &digit : llvm::concat<Digit>(digits[0], digits[1]))
    if (digit.owner == Owner::Register)
      digit.stride *= run;
  digits[0].push_back({run, Owner::Register, 1});
  classes.propose(
      read, LayoutAttr::getNormalized(read.getContext(), digits[0], digits[1]));
}

/// Accumulators that are put side by side stay where they are.
static void anchorConcatenation(ConcatOp concat, LayoutClasses &classes) {
  LayoutAttr part = classes.find(concat.getFirst());
  if (concat.getInterleaved() || !part ||
      part != classes.find(concat.getSecond()))
    return;
  std::array digits{llvm::to_vector(part.getRows()),
                    llvm::to_vector(part.getColumns())};
  auto &doubled = digits[concat.getDim()];
  doubled.insert(doubled.begin(),
                 {2, Owner::Register, part.getCount(Owner::Register)});
  classes.propose(concat, LayoutAttr::getNormalized(concat.getContext(),
                                                    digits[0], digits[1]));
  classes.propagate();
}

/// Gives the classes that no anchor reaches the layout that coalesces global
/// accesses. Large tiles go first, since the layouts of small ones follow from
/// theirs.
static void coalesceTheRest(KernelOp kernel, LayoutClasses &classes) {
  std::multimap<int64_t, Value, std::greater<>> bySize;
  for (Value tile : classes.getTiles())
    bySize.emplace(cast<ShapedType>(tile.getType()).getNumElements(), tile);
  for (Value tile : llvm::make_second_range(bySize)) {
    if (classes.find(tile))
      continue;
    classes.propose(tile, getCoalescedLayout(
                              kernel.getContext(), getTileShape(tile.getType()),
                              chooseVector(classes.getClass(tile)),
                              kernel.getComputeWarps()));
    classes.propagate();
  }
}

static LogicalResult assignRegisterLayouts(KernelOp kernel) {
  unsharePositions(kernel);
  unshareFreeTiles(kernel);
  SmallVector<MmaOp> products;
  kernel.walk([&](MmaOp mma) { products.push_back(mma); });
  llvm::for_each(products, readTransposedOperands);

  LayoutClasses classes(kernel);
  for (MmaOp mma : products)
    if (failed(anchorAccumulator(mma, classes)))
      return failure();
  for (Value tile : classes.getTiles())
    if (failed(checkTile(tile, kernel)))
      return failure();
  classes.joinUses();
  classes.propagate();
  for (MmaOp mma : products)
    anchorOperands(mma, classes);
  classes.propagate();
  kernel.walk([&](ConcatOp concat) { anchorConcatenation(concat, classes); });
  kernel.walk([&](ReadOp read) { anchorTransposedRead(read, classes); });
  coalesceTheRest(kernel, classes);

  for (Value tile : classes.getTiles())
    if (classes.find(tile).getCount(Owner::Register) > kMaxElementsPerThread)
      return refuseLargeTile(tile);
  return classes.apply();
}

/// Whether a swizzle would only be in the way: the buffer is addressed by
/// offsets, or a warp reads neighbouring bytes of it anyway.
static bool wantsUnswizzledLayout(AllocOp alloc) {
  int64_t warps = alloc->getParentOfType<KernelOp>().getComputeWarps();
  if (llvm::any_of(getAccesses(alloc), llvm::IsaPred<GatherOp, ScatterOp>))
    return true;
  int64_t columns = alloc.getType().getColumns();
  return !alloc->use_empty() &&
         (llvm::isPowerOf2_64(columns) ||
          getUnswizzledPanelWidth(alloc.getType()) == columns) &&
         llvm::all_of(alloc->getUsers(), [&](Operation *user) {
           auto read = dyn_cast<ReadOp>(user);
           LayoutAttr layout = read ? getLayout(read.getType()) : nullptr;
           return isa<CopyInOp>(user) ||
                  (read &&
                   layout == getCoalescedLayout(
                                 alloc.getContext(),
                                 read.getRows() ? layout.getShape()
                                                : alloc.getType().getShape(),
                                 layout.getVectorWidth(1), warps));
         });
}

/// The columns after which TMA moves on to the next tap, or 0 if it never does.
static int64_t getTapWidth(AllocOp alloc) {
  int64_t width = 0;
  for (Operation *access : getAccesses(alloc))
    if (auto copy = dyn_cast<CopyInOp>(access);
        copy && copy.getEngine() == Engine::Tma &&
        copy.getViewOp().getAllTaps())
      width =
          std::gcd(width, copy.getViewOp().getSourceType().getShape().back());
  return width;
}

static LogicalResult assignSharedLayout(AllocOp alloc) {
  int64_t tapWidth = getTapWidth(alloc);
  if (int64_t bytes = getUnswizzledPanelWidth(alloc.getType()) *
                      getElementBytes(alloc.getType());
      bytes % tc::kVectorBytes == 0 && tapWidth == 0 &&
      wantsUnswizzledLayout(alloc)) {
    setBufferType(alloc, alloc.getType().withLayout(SharedAttr::get(
                             alloc.getContext(), 1, bytes, bytes)));
    return success();
  }

  // The panels must divide the rows, a tap, and the run that one `wgmma`
  // reads.
  int64_t run = std::gcd(alloc.getType().getColumns(), tapWidth);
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
