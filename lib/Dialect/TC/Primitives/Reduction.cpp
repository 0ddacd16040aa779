//===- Reduction.cpp - tc.reduce and tc.scan ------------------------------===//

#include "OnlineSums.h"
#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;

/// The tile of `input`, which past the ends of `along` leaves any total as it
/// is, whatever the region makes of the zeros there.
static Value getTerms(TileScope &scope, Combiner combiner, Value input,
                      DimSet along) {
  Value terms = scope.get(input).re;
  for (unsigned dim : along.list())
    terms = scope.maskTail(terms, dim, [&] {
      return tile::getIdentity(scope.b, combiner, terms.getType());
    });
  return terms;
}

static Value carryIdentity(Sweep &sweep, Combiner combiner, Type type) {
  return sweep.carry([&](ImplicitLocOpBuilder &b) {
    return tile::getIdentity(b, combiner, type);
  });
}

/// Each thread combines its own elements of all steps. What is left is to
/// combine along the axes of the tile. `online`, if given, gets the later sums
/// that have joined the loop.
static SmallVector<Value>
combineSteps(TileScope &scope, Sweep &sweep, ArrayRef<ReduceOp> ops,
             DimSet along, SmallVectorImpl<OnlineSum> *online = nullptr) {
  TileScope &step = sweep.getStep();
  auto tiles = llvm::map_to_vector(ops, [&](ReduceOp op) {
    Value terms = getTerms(step, op.getCombiner(), op.getInput(), along);
    if (!sweep.isLoop())
      return terms;
    Value total = carryIdentity(sweep, op.getCombiner(), terms.getType());
    sweep.update(total, tile::combine(step.b, op.getCombiner(), total, terms));
    if (online)
      for (OnlineSum &sum : OnlineSum::find(scope, op, ops))
        online->emplace_back(sum).accumulate(sweep, along, terms, total);
    return total;
  });
  sweep.close();
  if (sweep.isLoop())
    for (Value &tile : tiles)
      tile = sweep.getFinal(tile);
  return tiles;
}

/// Emits `ops` and the online sums that follow them, and binds all in `scope`.
static void bindTotals(TileScope &scope, ArrayRef<ReduceOp> ops, DimSet along) {
  auto bind = [&](ReduceOp op, Value total) {
    for (unsigned dim : along.list())
      if (std::optional<int> axis = scope.getAxis(dim))
        total = tile::ReduceOp::create(scope.b, op.getLoc(), total.getType(),
                                       op.getCombiner(), total, *axis);
    scope.bind(op, {total});
  };
  Sweep sweep(scope, along);
  SmallVector<OnlineSum, 1> online;
  SmallVector<Value> tiles = combineSteps(scope, sweep, ops, along, &online);
  for (auto [op, tile] : llvm::zip_equal(ops, tiles))
    bind(op, tile);
  for (const OnlineSum &sum : online)
    bind(sum.getOp(), sum.finish(sweep, scope));
}

/// Reduces values that lack one axis of `scope`, such as the row sums of a
/// GEMM's A, in tiles that have the last of `along` in its place.
static SmallVector<Numbers>
reduceBeside(TileScope &scope, ArrayRef<ReduceOp> ops, DimSet along, int kept) {
  constexpr int64_t kElements = 4096, kLeastDepth = 16;
  const KernelSpace &space = scope.kernel.space;
  ReduceOp first = ops.front();
  unsigned side = scope.axes[kept], depth = first.getAlong().back();
  // The tile's columns follow memory.
  int axis = 1;
  for (BlockArgument element : scope.kernel.group.getBody()->getArguments())
    if (unsigned input = element.getArgNumber();
        space.has(input, depth) && space.has(input, side) &&
        space.getContiguousDim(input) == side)
      axis = 0;

  std::array<unsigned, 2> axes{side, side};
  tile::Coord shape{scope.shape[kept], scope.shape[kept]};
  axes[axis] = depth;
  shape[axis] = static_cast<int64_t>(
      std::min(llvm::bit_floor<uint64_t>(
                   std::max(kElements / scope.shape[kept], kLeastDepth)),
               llvm::PowerOf2Ceil(
                   std::max(guessSize(space.sizes[depth]), kLeastDepth))));
  TileScope beside(scope, scope.b, axes, shape);
  along.insert(depth);
  Sweep sweep(beside, along);
  SmallVector<Numbers> totals;
  for (auto [index, tile] :
       llvm::enumerate(combineSteps(beside, sweep, ops, along))) {
    ReduceOp op = ops[index];
    Value line = tile::ReduceOp::create(scope.b, op.getCombiner(), tile, axis);
    line = tile::RelayoutOp::create(scope.b, line, /*transposed=*/axis == kept);
    totals.push_back({tile::BroadcastOp::create(scope.b, line, scope.shape)});
  }
  return totals;
}

/// Whether `op` reduces what can be had only in tiles along certain axes.
static bool needsOwnAxes(Operation *op) {
  auto hasOwnScope = [](Operation *member) {
    auto primitive = dyn_cast<PrimitiveOpInterface>(member);
    return primitive && (primitive.getStrategy() || primitive.sweeps());
  };
  return llvm::any_of(
      getBackwardSlice(op->getOperands(), hasOwnScope), [](Value value) {
        auto primitive = value.getDefiningOp<PrimitiveOpInterface>();
        return primitive && primitive.getRequiredAxes();
      });
}

namespace {
struct ReduceModel
    : PrimitiveOpInterface::ExternalModel<ReduceModel, ReduceOp> {
  bool isDecomposable(Operation *) const { return true; }

  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *> siblings) const {
    auto ops = llvm::map_to_vector(siblings, llvm::CastTo<ReduceOp>);
    DimSet along = scope.kernel.dims.of(cast<ReduceOp>(op).getAlong()),
           axes{scope.axes[0], scope.axes[1]};
    // An axis of size 1 counts too, since its tile is wider than that.
    for (int64_t dim : cast<ReduceOp>(op).getAlong())
      if (axes.contains(dim))
        along.insert(dim);

    DimSet result = scope.kernel.dims.of(op->getResult(0));
    if (!scope.kernel.isTiledForSweeps && !along.meets(axes) &&
        !result.contains(axes) && (!along.empty() || needsOwnAxes(op)))
      return reduceBeside(scope, ops, along, result.contains(scope.axes[1]));

    // An online sum that is asked for first is emitted by its leader.
    for (ReduceOp reduce : ops)
      if (ReduceOp leader = OnlineSum::findLeader(scope.kernel.dims, reduce))
        scope.get(leader);
    auto rest = llvm::filter_to_vector(
        ops, [&](ReduceOp reduce) { return !scope.isBound(reduce); });
    if (!rest.empty())
      bindTotals(scope, rest, along);
    return llvm::map_to_vector(
        ops, [&](ReduceOp reduce) { return scope.get(reduce); });
  }
};

struct ScanModel : PrimitiveOpInterface::ExternalModel<ScanModel, ScanOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    auto scan = cast<ScanOp>(op);
    unsigned dim = scan.getAlong().front();
    if (scope.kernel.space.isUnit(dim))
      return {scope.get(scan.getInput())};

    // Only the last step has a tail, and nothing comes after that.
    ImplicitLocOpBuilder &b = scope.b;
    Combiner combiner = scan.getCombiner();
    int axis = *scope.getAxis(dim);
    Value terms = scope.get(scan.getInput()).re;
    Value sums = tile::ScanOp::create(b, combiner, terms, axis);
    Sweep *sweep = scope.getSweep();
    if (!sweep)
      return {{sums}};
    Value before = carryIdentity(*sweep, combiner, terms.getType());
    Value total = tile::ReduceOp::create(b, scan.getLoc(), terms.getType(),
                                         combiner, terms, axis);
    sweep->update(before, tile::combine(b, combiner, before, total));
    return {{tile::combine(b, combiner, before, sums)}};
  }
};
} // namespace

void tc::attachReductionModels(MLIRContext &context) {
  ReduceOp::attachInterface<ReduceModel>(context);
  ScanOp::attachInterface<ScanModel>(context);
}
