//===- Rows.cpp - The kernels of a tc.fused that reduces ------------------===//
//
// Each piece of work is a few whole rows. If they fit the registers they are
// read once, and the region runs on that one tile. If not, the tile steps along
// them once for each reduction that needs the one before, and once to store.
//
//===----------------------------------------------------------------------===//

#include "Rows.h"
#include "Positions.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// The reductions of `op` in rounds, of which each needs only those before it.
static SmallVector<SmallVector<ReduceOp>> getRounds(FusedOp op) {
  SmallVector<SmallVector<ReduceOp>> rounds;
  DenseMap<Operation *, size_t> needs;
  for (Operation &nested : *op.getBody()) {
    size_t round = 0;
    for (Value operand : nested.getOperands())
      round = std::max(round, needs.lookup(operand.getDefiningOp()));
    if (auto reduce = dyn_cast<ReduceOp>(nested)) {
      rounds.resize(std::max(rounds.size(), round + 1));
      rounds[round++].push_back(reduce);
    }
    needs[&nested] = round;
  }
  return rounds;
}

namespace {
class RowKernelBuilder {
public:
  RowKernelBuilder(FusedOp op, const KernelArguments &arguments)
      : op(op), arguments(arguments), b(op.getLoc(), op.getContext()),
        shape{op.getSchedule()->getTile()[0], op.getSchedule()->getTile()[1]},
        dim(op.getFirstReduction().getDim()),
        knownLength(getConstantIntValue(op.getFirstReduction().getLength())) {}

  tile::KernelOp build(StringRef name) {
    begin(name);
    if (getUpperBound(op.getFirstReduction().getLength()) > getWidth())
      emitLoops();
    else
      emitOneTile();
    return kernel;
  }

private:
  /// The dimension of a tile that rows run along, and its side there.
  int getAxis() {
    return dim + 1 == static_cast<size_t>(views.back().getRank());
  }
  int64_t getWidth() { return shape[getAxis()]; }

  /// Makes the kernel, and leaves the builder in its loop over the work.
  void begin(StringRef name) {
    kernel = arguments.beginKernel(b, name, op.getScheduleAttr());
    for (size_t index : llvm::seq(arguments.operands.size()))
      views.push_back(arguments.view(b, kernel, index, shape));
    length = knownLength ? Int::i32(b, *knownLength)
                         : KernelArguments::getExtra(kernel);

    SmallVector<Value> extents;
    for (size_t other : llvm::seq<size_t>(views.back().getRank()))
      if (other != dim)
        extents.push_back(
            b.createOrFold<tile::NumTilesOp>(views.back(), other));
    work = tile::ForWorkOp::create(b, extents, /*band=*/1);
    b.setInsertionPointToStart(work.getBody());
  }

  RankedTensorType getTileType(Type element) const {
    return RankedTensorType::get(shape, element);
  }

  /// Runs `emit` on the region of the tile that lies `step` tiles along the
  /// rows. It knows the reductions that are done.
  void withTile(Value step, function_ref<void(RegionTiles &)> emit) {
    place.assign(work.getBody()->args_begin(), work.getBody()->args_end());
    place.insert(place.begin() + dim, step);
    RegionTiles region(b, shape, place);
    region.fetch = [&](BlockArgument element) {
      tile::ViewOp view = views[element.getArgNumber()];
      return region.fromStorage(
          tile::LoadOp::create(b, getTileType(view.getType().getElementType()),
                               view, place),
          element.getType());
    };
    arguments.bindScalars(region, kernel);
    for (auto [reduction, total] : totals)
      region.bind(reduction, {total});
    emit(region);
  }

  /// What `reduce` combines of this tile. Past the end of a row, that is
  /// nothing, whatever the region makes of the zeros there.
  Value getTerms(RegionTiles &region, ReduceOp reduce) {
    Value terms = region.get(reduce.getInput()).re;
    if (knownLength && *knownLength > 0 && *knownLength % getWidth() == 0)
      return terms;
    Int positions(b, emitPositions(b, shape, place, dim));
    Value end = tensor::SplatOp::create(b, length, getTileType(b.getI32Type()));
    return (positions < end)
        .select(Int(b, terms),
                tile::getIdentity(b, reduce.getCombiner(), terms.getType()));
  }

  Value finish(ReduceOp reduce, Value terms) {
    Value total =
        tile::ReduceOp::create(b, reduce.getLoc(), terms.getType(),
                               reduce.getCombiner(), terms, getAxis());
    totals.emplace_back(reduce, total);
    return total;
  }

  void store(RegionTiles &region) {
    tile::StoreOp::create(b, region.toStorage(region.get(op.getYielded())),
                          views.back(), place);
  }

  void emitOneTile() {
    withTile(Int::i32(b, 0), [&](RegionTiles &region) {
      for (ReduceOp reduce : op.getOps<ReduceOp>())
        region.bind(reduce, {finish(reduce, getTerms(region, reduce))});
      region.makeUnusedAssertions(op);
      store(region);
    });
  }

  /// A loop along the rows, in which `emit` updates the tiles `carried`.
  ValueRange
  emitSteps(SmallVector<Value> carried,
            function_ref<void(RegionTiles &, MutableArrayRef<Value>)> emit) {
    auto loop = scf::ForOp::create(
        b, Int::i32(b, 0), Int(b, length).ceilDiv(getWidth()), Int::i32(b, 1),
        carried, [](OpBuilder &, Location, Value, ValueRange) {});
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    llvm::copy(loop.getRegionIterArgs(), carried.begin());
    withTile(loop.getInductionVar(),
             [&](RegionTiles &region) { emit(region, carried); });
    scf::YieldOp::create(b, carried);
    return loop.getResults();
  }

  void emitLoops() {
    // Threads combine on their own in a loop, and with each other after it.
    for (ArrayRef<ReduceOp> round : getRounds(op)) {
      auto identities = llvm::map_to_vector(round, [&](ReduceOp reduce) {
        return tile::getIdentity(b, reduce.getCombiner(),
                                 getTileType(reduce.getType()));
      });
      ValueRange partials = emitSteps(
          identities, [&](RegionTiles &region, MutableArrayRef<Value> carried) {
            for (auto [index, partial] : llvm::enumerate(carried)) {
              ReduceOp reduce = round[index];
              partial = tile::combine(b, reduce.getCombiner(), partial,
                                      getTerms(region, reduce));
            }
          });
      for (auto [reduce, partial] : llvm::zip(round, partials))
        finish(reduce, partial);
    }
    if (llvm::any_of(op.getOps<AssertOp>(),
                     [](AssertOp check) { return check.use_empty(); }))
      emitSteps({}, [&](RegionTiles &region, auto) {
        region.makeUnusedAssertions(op);
      });
    if (views.back().getSourceType().getDimSize(dim) == 1)
      withTile(Int::i32(b, 0), [&](RegionTiles &region) { store(region); });
    else
      emitSteps({}, [&](RegionTiles &region, auto) { store(region); });
  }

  FusedOp op;
  const KernelArguments &arguments;
  ImplicitLocOpBuilder b;
  tile::Coord shape;
  size_t dim;
  std::optional<int64_t> knownLength;

  tile::KernelOp kernel;
  tile::ForWorkOp work;
  SmallVector<tile::ViewOp> views;
  Value length;
  /// The indices of the tile that is being built.
  SmallVector<Value> place;
  /// Each reduction that is done, with its tile.
  SmallVector<std::pair<Value, Value>> totals;
};
} // namespace

tile::KernelOp tc::buildRowKernel(FusedOp op, StringRef name,
                                  const KernelArguments &arguments) {
  return RowKernelBuilder(op, arguments).build(name);
}
