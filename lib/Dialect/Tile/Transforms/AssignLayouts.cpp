//===- AssignLayouts.cpp - Layouts for all tiles --------------------------===//

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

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

/// Replaces a register operand of a product by a buffer that holds it.
static void passThroughBuffer(OpOperand &operand) {
  ImplicitLocOpBuilder b(operand.getOwner()->getLoc(), operand.getOwner());
  Type type = operand.get().getType();
  auto [rows, columns] = getTileShape(type);
  Value buffer =
      AllocOp::create(b, BufferType::get(b.getContext(), rows, columns,
                                         getTileElementType(type), {}));
  WriteOp::create(b, operand.get(), buffer);
  operand.set(buffer);
}

static LogicalResult anchorAtProducts(KernelOp kernel, LayoutClasses &classes) {
  WarpTiling tiling(kernel);
  SmallVector<MmaOp> products;
  kernel.walk([&](MmaOp mma) { products.push_back(mma); });
  for (MmaOp mma : products) {
    Coord shape = getTileShape(mma.getType());
    if (llvm::Error error = tiling.check(shape, getElementBytes(mma.getType())))
      return emitError(mma.getLoc(), llvm::toString(std::move(error)));
    classes.propose(mma, tiling.getAccumulatorLayout(mma.getContext(), shape));
  }
  for (MmaOp mma : products) {
    for (int index : {0, 1}) {
      OpOperand &operand = mma->getOpOperand(index);
      if (!isRegisterTile(operand.get()))
        continue;
      LayoutAttr wanted =
          tiling.getOperandLayout(index, operand.get().getType());
      bool needsBuffer = index == 1 && tc::getChip(kernel).hasWgmma;
      if (needsBuffer || classes.propose(operand.get(), wanted) != wanted)
        passThroughBuffer(operand);
    }
  }
  return success();
}

static LogicalResult assignRegisterLayouts(KernelOp kernel) {
  unshareConstants(kernel);
  LayoutClasses classes(kernel);
  if (failed(anchorAtProducts(kernel, classes)))
    return failure();

  for (Value tile : classes.getTiles()) {
    // The widest elements fill a vector, so that all accesses are coalesced.
    int64_t widest = 1;
    for (Value member : classes.getClass(tile))
      widest = std::max(widest, getElementBytes(member.getType()));
    Coord shape = getTileShape(tile.getType());
    int64_t warps = kernel.getComputeWarps();
    if (shape[0] * shape[1] > kMaxElementsPerThread * warps * tc::kLanesPerWarp)
      return emitError(tile.getLoc(),
                       "a thread would hold more than the limit of ")
             << kMaxElementsPerThread << " elements of this tile";
    LayoutAttr layout = classes.propose(
        tile, getCoalescedLayout(
                  kernel.getContext(), shape,
                  std::max<int64_t>(tc::kVectorBytes / widest, 1), warps));
    RankedTensorType type =
        getRegisterType(layout, getTileElementType(tile.getType()));
    tile.setType(type);
    if (auto constant = tile.getDefiningOp<arith::ConstantOp>())
      constant.setValueAttr(
          cast<SplatElementsAttr>(constant.getValue()).resizeSplat(type));
  }
  return success();
}

/// What the panels of a buffer must divide: its rows, and the run of them that
/// one `wgmma` reads, which cannot start inside a panel.
static int64_t getPanelRun(Value buffer, Coord warps, bool transposed = false) {
  Coord shape = getTileShape(buffer.getType());
  int64_t run = shape[transposed ? 0 : 1];
  for (Operation *user : buffer.getUsers()) {
    if (auto transpose = dyn_cast<TransposeOp>(user))
      run = std::gcd(run, getPanelRun(transpose, warps, !transposed));
    auto mma = dyn_cast<MmaOp>(user);
    if (mma && tc::getChip(mma).hasWgmma && mma.getB() == buffer && !transposed)
      run = std::gcd(run, shape[1] / warps[1]);
  }
  return run;
}

static LogicalResult assignSharedLayouts(KernelOp kernel) {
  return failure(kernel
                     .walk([&](AllocOp alloc) -> WalkResult {
                       BufferType type = getSwizzledType(
                           alloc, alloc.getType(),
                           getPanelRun(alloc, kernel.getWarpGrid()));
                       if (!type)
                         return failure();
                       setBufferType(alloc, type);
                       return success();
                     })
                     .wasInterrupted());
}

namespace {
struct AssignLayouts : tile::impl::TileAssignLayoutsBase<AssignLayouts> {
  void runOnOperation() override {
    if (failed(assignRegisterLayouts(getOperation())) ||
        failed(assignSharedLayouts(getOperation())))
      signalPassFailure();
  }
};
} // namespace
