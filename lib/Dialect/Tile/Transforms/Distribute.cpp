//===- Distribute.cpp - Work to clusters and blocks -----------------------===//

#include "tc/Dialect/Tile/IR/TileHintOps.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Resident.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEDISTRIBUTE
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// The blocks of a cluster along each loop of `nest`.
static SmallVector<int64_t> getClusterShape(ForWorkOp nest) {
  ArrayRef<int64_t> cluster = nest->getParentOfType<KernelOp>().getCluster();
  size_t rank = nest.getExtents().size();
  SmallVector<int64_t> shape(rank - std::min<size_t>(rank, 2), 1);
  llvm::append_range(shape, cluster.take_front(rank));
  return shape;
}

//===----------------------------------------------------------------------===//
// Multicast
//===----------------------------------------------------------------------===//

/// Collects the ops whose scalar operands, views or control flow depend on
/// `value`.
static void collectDependents(Value value, DenseSet<Operation *> &dependents) {
  if (!value.getType().isIntOrIndexOrFloat() && !isa<ViewType>(value.getType()))
    return;
  for (Operation *user : value.getUsers()) {
    if (isa<scf::YieldOp>(user))
      user = user->getParentOp();
    if (!dependents.insert(user).second)
      continue;
    for (Value result : user->getResults())
      collectDependents(result, dependents);
    for (Region &region : user->getRegions())
      for (Value argument : region.getArguments())
        collectDependents(argument, dependents);
  }
}

static void markMulticasts(ForWorkOp nest) {
  ArrayRef<int64_t> cluster = nest->getParentOfType<KernelOp>().getCluster();
  std::array<DenseSet<Operation *>, 2> differs;
  for (auto [dim, index] :
       llvm::enumerate(nest.getBody()->getArguments().take_back(2)))
    if (cluster[dim] > 1)
      collectDependents(index, differs[dim]);

  nest.walk([&](CopyInOp copy) {
    if (copy.getEngine() != Engine::Tma || copy->hasAttr(kResidentAttrName))
      return;
    // All blocks must pass through the ring equally often.
    for (Operation *op = copy->getParentOp(); op != nest;
         op = op->getParentOp())
      if (differs[0].contains(op) || differs[1].contains(op))
        return;
    SmallVector<int64_t> dims;
    for (int dim : {0, 1})
      if (cluster[dim] > 1 && !differs[dim].contains(copy))
        dims.push_back(dim);
    if (!dims.empty())
      copy.setMulticast(dims);
  });
}

//===----------------------------------------------------------------------===//
// Resident tiles
//===----------------------------------------------------------------------===//

/// Adds to `ops` what computes the operands of `op` inside `nest`, and then
/// `op`. Fails unless the last index of the nest settles all of that.
static LogicalResult collectInvariants(Operation *op, ForWorkOp nest,
                                       SetVector<Operation *> &ops) {
  if (op->getParentOp() != nest || op->getNumRegions() > 0)
    return failure();
  for (Value operand : op->getOperands()) {
    if (operand.getParentBlock() != nest.getBody() ||
        operand == nest.getBody()->getArguments().back())
      continue;
    Operation *maker = operand.getDefiningOp();
    if (!maker || !(isa<AllocOp>(maker) || isMemoryEffectFree(maker)) ||
        (!ops.contains(maker) && failed(collectInvariants(maker, nest, ops))))
      return failure();
  }
  ops.insert(op);
  return success();
}

/// The resident accesses of `nest` and all that they need, in order.
static FailureOr<SetVector<Operation *>> findResidentOps(ForWorkOp nest) {
  SetVector<Operation *> ops;
  WalkResult walk = nest.walk([&](Operation *op) -> WalkResult {
    if (!op->hasAttr(kResidentAttrName))
      return success();
    if (!getConstantIntValue(nest.getExtents().back()) ||
        nest->hasAttr(kPairedAttrName))
      return op->emitOpError("is resident, which needs a tile.for_work that is "
                             "not paired, and whose last extent is constant");
    if (auto copy = dyn_cast<CopyInOp>(op); copy && !isStreamable(copy))
      return op->emitOpError("is resident, so it must be its buffer's only "
                             "writer, with all readers after it");
    if (failed(collectInvariants(op, nest, ops)))
      return op->emitOpError(
          "is resident, so it must stand directly in the "
          "tile.for_work, and depend only on its last index");
    return success();
  });
  if (walk.wasInterrupted())
    return failure();
  return ops;
}

//===----------------------------------------------------------------------===//
// The kernel's side
//===----------------------------------------------------------------------===//

/// Rasterizes: turns a cluster's number into its position in a grid of
/// `counts`. A rasterization group has `groupRows` rows, and odd groups run
/// backwards.
static SmallVector<Int> rasterize(Int number, ArrayRef<Int> counts,
                                  int64_t groupRows) {
  if (counts.size() == 1)
    return {number};
  if (counts.size() > 2) {
    Int inner = counts[1];
    for (Int count : counts.drop_front(2))
      inner = inner * count;
    SmallVector<Int> position{number / inner};
    position.append(rasterize(number % inner, counts.drop_front(), groupRows));
    return position;
  }
  Int rows = counts[0], columns = counts[1];
  // Dividing twice cannot overflow, as the size of a full group could.
  Int group = number / columns / groupRows;
  Int firstRow = group * groupRows;
  Int inGroup = number - firstRow * columns;
  std::optional<int64_t> knownRows = getConstantIntValue(Value(rows));
  bool allGroupsFull = knownRows && *knownRows % groupRows == 0;
  Int height = (allGroupsFull ? rows : rows - firstRow).minSigned(groupRows);
  Int column = inGroup / height;
  return {firstRow + inGroup % height,
          (group & 1).equals(0).select(column, columns - 1 - column)};
}

/// Renumbers the work of `clusters` persistent clusters, so that each follows a
/// tile from the front with its mirror image from the back. In plain order,
/// some could get a long tile in every wave. With 4 clusters and 14 tiles:
///
///     cluster    0   1   2   3
///     wave 0     0   1   2   3
///     wave 1    13  12  11  10
///     wave 2     4   5   6   7        the last tiles spread out, and only
///     wave 3     9   8                those that must share a cluster pair up
static Int pairUp(Int number, Int total, Int clusters) {
  Int done = number / (clusters * 2) * clusters;
  Int place = number - done * 2;
  Int left = (total - done * 2).minSigned(clusters * 2);
  Int fronts = left.ceilDiv(2);
  Int back = (place < clusters)
                 .select(place - fronts + (left - clusters).maxSigned(0),
                         place - clusters);
  return (place < fronts).select(done + place, total - 1 - done - back);
}

/// Makes the stores in `body` depend on `condition`.
static void guardStores(Block *body, Value condition) {
  if (matchPattern(condition, m_One()))
    return;
  SmallVector<Operation *> stores;
  body->walk([&](Operation *op) {
    auto scatter = dyn_cast<ScatterOp>(op);
    if (isa<StoreOp, CopyOutOp>(op) ||
        (scatter && isa<ViewType>(scatter.getMemory().getType())))
      stores.push_back(op);
  });
  for (Operation *store : stores) {
    OpBuilder builder(store);
    // A scatter may be inside a `tile.where`, which holds no branch.
    if (auto scatter = dyn_cast<ScatterOp>(store)) {
      ImplicitLocOpBuilder b(store->getLoc(), builder);
      Int mask(b, tensor::SplatOp::create(
                      b, condition,
                      getIntegerTileType(scatter.getOffsets().getType(), 1)));
      scatter.getMaskMutable().assign(
          scatter.getMask() ? mask & scatter.getMask() : mask);
      continue;
    }
    store->moveBefore(
        scf::IfOp::create(builder, store->getLoc(), condition).thenYield());
  }
}

namespace {
/// The work of a `tile.for_work`, as its clusters number it.
struct Work {
  Work(ImplicitLocOpBuilder &b, ForWorkOp nest)
      : nest(nest), shape(getClusterShape(nest)), total(Int::i32(b, 1)) {
    for (auto [extent, blocks] : llvm::zip(nest.getExtents(), shape)) {
      counts.push_back(Int(b, extent).ceilDiv(blocks));
      total = total * counts.back();
    }
  }

  /// The indices of the block with `rank`, and whether that work exists.
  std::pair<SmallVector<Value>, Int> locate(Int number, Int rank) {
    ImplicitLocOpBuilder &b = number.getBuilder();
    if (isMirrored)
      number = pairUp(number, total, Int(b, wave));
    size_t rowDim = shape.size() > 1 ? shape.size() - 2 : 0;
    int64_t groupRows =
        llvm::divideCeilSigned<int64_t>(nest.getBand(), shape[rowDim]);
    SmallVector<Value> indices;
    Int inside(b, arith::ConstantIntOp::create(b, 1, 1));
    SmallVector<Int> positions;
    if (!column)
      positions = rasterize(number, counts, groupRows);
    else if (counts.size() > 1)
      positions =
          delinearize(number, ArrayRef(counts).drop_front().drop_back());
    if (column)
      positions.emplace_back(b, column);
    for (auto [position, blocks, extent] :
         llvm::zip(positions, shape, nest.getExtents())) {
      Int index = position * blocks + rank % blocks;
      rank = rank / blocks;
      indices.push_back(index);
      if (!matchPattern(Value(Int(b, extent) % blocks), m_Zero()))
        inside = inside & (index < extent);
    }
    return {indices, inside};
  }

  ForWorkOp nest;
  SmallVector<int64_t> shape;
  SmallVector<Int> counts;
  Int total;
  /// The clusters of a persistent kernel, or else null.
  Value wave;
  /// If the cluster keeps its place along the last loop: that place. The
  /// numbers and `total` then count only the other loops.
  Value column;
  bool isMirrored = false;
};
} // namespace

/// Turns each prefetch to the work that starts a wave after `number`. All
/// multiprocessors share the L2 cache, so any of them may then take that work.
static void aimPrefetches(Work &work, Int number, Int rank) {
  ImplicitLocOpBuilder &b = number.getBuilder();
  auto kernel = work.nest->getParentOfType<KernelOp>();
  int64_t resident = tc::getChip(kernel).card.multiprocessors *
                     static_cast<int64_t>(kernel.getMinBlocks()) /
                     kernel.getClusterSize();
  SmallVector<PrefetchOp> prefetches;
  work.nest.walk([&](PrefetchOp prefetch) { prefetches.push_back(prefetch); });
  for (PrefetchOp prefetch : prefetches) {
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPoint(prefetch);
    Int next = work.wave ? number + work.wave : number + resident;
    b.setInsertionPointToStart(
        scf::IfOp::create(b, next < work.total).thenBlock());
    IRMapping mapping;
    mapping.map(work.nest.getBody()->getArguments(),
                work.locate(next, rank).first);
    b.clone(*prefetch, mapping);
    prefetch.erase();
  }
}

/// Keeps the cluster `number` at one place along the last loop, and moves
/// `resident` before the nest. Returns how many places there are.
static int64_t keepColumn(Work &work, ArrayRef<Operation *> resident,
                          Int number, Int rank) {
  ImplicitLocOpBuilder &b = number.getBuilder();
  auto kernel = work.nest->getParentOfType<KernelOp>();
  int64_t across = work.shape.back();
  int64_t columns = std::max<int64_t>(
      getConstantIntValue(Value(work.counts.back())).value_or(1), 1);
  kernel->setAttr(kGridMultipleAttrName, b.getI64IntegerAttr(columns));
  work.column = number % columns;
  work.total = work.total / columns;
  work.nest.getBody()->getArguments().back().replaceAllUsesWith(
      Int(b, work.column) * across + rank / (kernel.getClusterSize() / across));
  for (Operation *op : resident) {
    op->moveBefore(work.nest);
    op->removeAttr(kResidentAttrName);
  }
  return columns;
}

static void replaceNest(ForWorkOp nest, bool persistent,
                        ArrayRef<Operation *> resident) {
  ImplicitLocOpBuilder b(nest.getLoc(), nest);
  Work work(b, nest);
  int64_t clusterSize = llvm::product_of(work.shape);
  Int block = Int(b, gpu::BlockIdOp::create(b, gpu::Dimension::x)).toI32();
  Int number = block / clusterSize, rank = block % clusterSize;
  if (persistent) {
    Int blocks = Int(b, gpu::GridDimOp::create(b, gpu::Dimension::x)).toI32();
    work.wave = blocks / clusterSize;
    if (!resident.empty()) {
      int64_t columns = keepColumn(work, resident, number, rank);
      number = number / columns;
      work.wave = Int(b, work.wave) / columns;
    }
    work.isMirrored = nest->hasAttr(kPairedAttrName);
    auto loop = scf::ForOp::create(b, number, work.total, work.wave);
    b.setInsertionPointToStart(loop.getBody());
    number = Int(b, loop.getInductionVar());
  }
  auto [indices, inside] = work.locate(number, rank);
  guardStores(nest.getBody(), inside);
  aimPrefetches(work, number, rank);

  IRRewriter rewriter(b);
  rewriter.inlineBlockBefore(nest.getBody(), b.getInsertionBlock(),
                             b.getInsertionPoint(), indices);
  rewriter.eraseOp(nest);
}

//===----------------------------------------------------------------------===//
// The host's side
//===----------------------------------------------------------------------===//

/// Computes a scalar of the kernel on the host, from the launch's arguments.
static Value cloneOnHost(ImplicitLocOpBuilder &b, Value value,
                         IRMapping &mapping) {
  if (Value known = mapping.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (auto tiles = dyn_cast<NumTilesOp>(op)) {
    auto view = tiles.getView().getDefiningOp<ViewOp>();
    Int size(b, b.createOrFold<memref::DimOp>(mapping.lookup(view.getSource()),
                                              tiles.getDim()));
    return size.ceilDiv(view.getTileSize(tiles.getDim())).toI32();
  }
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (!op->isAncestor(operand.getParentBlock()->getParentOp()))
        mapping.map(operand, cloneOnHost(b, operand, mapping));
  });
  b.clone(*op, mapping);
  return mapping.lookup(value);
}

static LogicalResult setClusters(LaunchOp launch, ForWorkOp nest) {
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  Int clusters = Int::i64(b, 1);
  if (nest) {
    IRMapping mapping;
    mapping.map(nest->getBlock()->getArguments(), launch.getArguments());
    for (auto [extent, blocks] :
         llvm::zip(nest.getExtents(), getClusterShape(nest))) {
      Int count = Int(b, cloneOnHost(b, extent, mapping))
                      .maxSigned(0)
                      .toI64()
                      .ceilDiv(blocks);
      // Saturate, so that too much work cannot wrap around to look like little.
      clusters = clusters.minSigned(kMaxExtent + 1) * count;
    }
  }
  if (getConstantIntValue(Value(clusters)).value_or(0) > kMaxExtent)
    return emitError(launch.getLoc(), "the kernel has more than the limit of ")
           << kMaxExtent << " tiles";
  launch.getClustersMutable().assign(clusters);
  return success();
}

static LogicalResult distribute(KernelOp kernel, ArrayRef<LaunchOp> launches) {
  auto nests = kernel.getOps<ForWorkOp>();
  ForWorkOp nest = nests.empty() ? nullptr : *nests.begin();
  if (kernel.getClusterSize() !=
      (nest ? llvm::product_of(getClusterShape(nest)) : 1))
    return kernel.emitOpError(
        "needs a loop of tile.for_work for each dimension of its cluster");
  DenseSet<Operation *> loaded;
  kernel.walk([&](LoadElementOp load) { collectDependents(load, loaded); });
  if (loaded.contains(nest))
    return nest.emitOpError(
        "has an extent that depends on a tile.load_element, but the host "
        "computes the extents; use an upper bound, and an scf.if inside");
  for (LaunchOp launch : launches)
    if ((nest || !launch.getClusters()) && failed(setClusters(launch, nest)))
      return failure();
  if (!nest)
    return success();

  FailureOr<SetVector<Operation *>> resident = findResidentOps(nest);
  if (failed(resident))
    return failure();

  // The producer can then fetch the next tile's operands during this tile's
  // epilogue. Without one, the hardware overlaps whole blocks instead.
  // A block that has buffers to fill first should also use them many times.
  bool persistent = !kernel.getOps<CopyInOp>().empty() || !resident->empty();
  nest.walk(
      [&](CopyInOp copy) { persistent |= copy.getEngine() == Engine::Tma; });
  // But a producer must have exited for a cluster's barrier to complete.
  nest.walk([&](ReadPeerOp) { persistent = false; });
  kernel.setPersistent(persistent);
  markMulticasts(nest);
  replaceNest(nest, persistent, resident->getArrayRef());
  return success();
}

namespace {
struct Distribute : tile::impl::TileDistributeBase<Distribute> {
  void runOnOperation() override {
    for (auto &[kernel, launches] : getLaunches(getOperation()))
      if (failed(distribute(kernel, launches)))
        return signalPassFailure();
  }
};
} // namespace
