//===- Kernel.cpp - Attention in sequential tile IR -----------------------===//
//
// The forward kernel is FlashAttention's loop, as if one processor ran it:
//
//     for each head and tile of queries, the longest first:
//       copy Q
//       for each tile of keys that the masks leave:
//         S  = Q·Kᵀ, then the score function, and masks at the edges
//         m' = max(m, row maxima of S)
//         P  = exp(S - m')
//         l  = l·exp(m - m') + row sums of P
//         O  = O·exp(m - m') + P·V
//       store O / l
//
// The tile passes make the rings, the producer, the overlap and the ping-pong.
//
//===----------------------------------------------------------------------===//

#include "Products.h"
#include "Walk.h"
#include "tc/Dialect/TC/Strategies/Attention/Strategy.h"
#include "tc/Dialect/Tile/IR/RegisterHints.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Real.h"
#include "tc/Dialect/Tile/Utils/Roles.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

static Real fill(ImplicitLocOpBuilder &b, Coord shape, double value) {
  return {b, createConstant(b, RankedTensorType::get(shape, b.getF32Type()),
                            b.getF32FloatAttr(static_cast<float>(value)))};
}

/// `value` where `condition` is true, and what `build` makes in its place where
/// it is false.
static Value unless(ImplicitLocOpBuilder &b, Value condition, Value value,
                    function_ref<Value()> build) {
  auto branch =
      scf::IfOp::create(b, value.getType(), condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, value);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, build());
  return branch.getResult(0);
}

namespace {
/// What the loop carries: the accumulators of each sum, and with a softmax the
/// maximum and the sum of each row, and perhaps the numerator of its mean.
/// Without a softmax there may be the sum alone.
struct Totals {
  SmallVector<SmallVector<Value>, 2> pieces;
  Value top, sum, mean;

  SmallVector<Value *> getAll() {
    SmallVector<Value *> all;
    for (SmallVector<Value> &own : pieces)
      llvm::append_range(all, llvm::make_pointer_range(own));
    for (Value *column : {&top, &sum, &mean})
      if (*column)
        all.push_back(column);
    return all;
  }
  SmallVector<Value> getValues() {
    return llvm::to_vector(llvm::make_pointee_range(getAll()));
  }
  void setValues(ValueRange values) {
    for (auto [place, value] : llvm::zip_equal(getAll(), values))
      *place = value;
  }
};

class KernelBuilder {
public:
  KernelBuilder(const Attention &attention, GroupKernel &kernel)
      : attention(attention), problem(AttentionProblem::of(attention)),
        kernel(kernel), height(kernel.schedule.getTile()[0]),
        width(kernel.schedule.getTile()[1]) {}

  void emit() {
    kernel.kernel.setStaggered(kernel.schedule.isPingpong());
    if (problem.isShortOfRegisters(kernel.schedule))
      kernel.kernel->setAttr(
          kProducerRegistersAttrName,
          kernel.b.getI64IntegerAttr(kLeastProducerRegisters));
    TileScope work(kernel, {height, 1}, beginWork(kernel.b));
    for (Attention::Operand operand : attention.getResident())
      resident.push_back(fetch(work, operand, /*step=*/nullptr));
    Totals totals = startTotals(work.b);
    if (!totals.getAll().empty())
      emitLoop(work, totals);
    emitResults(work, totals);
  }

private:
  /// Opens the loop over the work, and returns the place of its tile. The heads
  /// of a band take each tile of rows together, from the longest to the
  /// shortest, so their keys and values meet in the L2 cache.
  SmallVector<Value> beginWork(ImplicitLocOpBuilder &b) {
    const KernelSpace &space = kernel.space;
    SmallVector<Int> sizes;
    Int heads = Int::i32(b, 1);
    for (unsigned dim : space.getBatches()) {
      sizes.emplace_back(b, kernel.getSize(b, space.sizes[dim]));
      heads = heads * sizes.back();
    }
    Int tiles =
        Int(b, kernel.getSize(b, space.sizes[attention.rows])).ceilDiv(height);
    int64_t band = *kernel.schedule.getBand();
    ValueRange indices =
        kernel.beginWork({heads / band, tiles, Int::i32(b, band)});
    if (problem.isMasked)
      b.getInsertionBlock()->getParentOp()->setAttr(kPairedAttrName,
                                                    b.getUnitAttr());

    SmallVector<Value> place;
    if (!sizes.empty())
      llvm::append_range(place,
                         delinearize(Int(b, indices[0]) * band + indices[2],
                                     ArrayRef(sizes).drop_front()));
    place.push_back(Spans::growWithRows(attention) ? tiles - 1 - indices[1]
                                                   : indices[1]);
    place.push_back(Int::i32(b, 0));
    return place;
  }

  /// Copies the tile of a resident operand, or that of `step`, to a buffer.
  Value fetch(TileScope &scope, Attention::Operand operand,
              const Walk::Step *step) {
    ImplicitLocOpBuilder &b = scope.b;
    const KernelSpace &space = kernel.space;
    unsigned input = operand.getInput().getArgNumber();
    unsigned along = step ? attention.columns : attention.rows;
    bool isPaged = step && step->page;
    ArrayRef<int64_t> pool =
        isPaged ? operand.getCache().getAlong() : ArrayRef<int64_t>();
    std::array<unsigned, 2> axes{
        isPaged ? static_cast<unsigned>(pool[1]) : along, operand.depth};

    // With only its own dimensions, a view has few enough for a tensor map.
    // Even a pool of one page has its dimension, which bounds the page's
    // number.
    SmallVector<unsigned> dims;
    SmallVector<Value> indices;
    for (unsigned dim : llvm::seq<unsigned>(space.sizes.size())) {
      bool isPage = isPaged && dim == pool[0];
      if (llvm::is_contained(axes, dim) || !(isPage || space.has(input, dim)))
        continue;
      dims.push_back(dim);
      Int index(b, isPage ? step->page : scope.getIndex(dim));
      // A dynamic batch of 1 serves every index.
      if (space.broadcasts[input].contains(dim))
        index = index.minSigned(
            Int(b, kernel.getSize(b, space.arrays[input].sizes[dim])) - 1);
      indices.push_back(index);
    }
    Value zero = Int::i32(b, 0), origin = step ? step->origin : Value();
    llvm::append_range(dims, axes);
    indices.append({step ? step->tile : scope.getIndex(along), zero});

    Value buffer =
        kernel.getOperand(input, dims, GroupKernel::Access::Fetch)
            .fetch(b,
                   {step ? width : height, AttentionProblem::pad(getStaticValue(
                                               space.sizes[axes[1]]))},
                   indices);
    auto transpose = buffer.getDefiningOp<TransposeOp>();
    auto copy = cast<CopyInOp>(
        *llvm::find_if((transpose ? transpose.getSource() : buffer).getUsers(),
                       llvm::IsaPred<CopyInOp>));
    // With a warp of its own, the next tile's Q never holds up its first keys.
    if (!step && problem.canOverlap() &&
        kernel.kernel.getComputeWarps() > kWarpsPerWarpgroup &&
        getFastestReader(copy.getViewOp()) == Engine::Tma)
      setRoleNumber(copy, 2);
    if (!step)
      copy.setSlots(problem.countResidentSlots({height, width},
                                               kernel.kernel.getStages()));
    if (origin) {
      SmallVector<Value> from(dims.size(), zero);
      from[dims.size() - (transpose ? 1 : 2)] = origin;
      copy.getViewOp().getOriginMutable().assign(from);
    }
    return buffer;
  }

  Totals startTotals(ImplicitLocOpBuilder &b) const {
    Totals totals;
    for (int64_t all : problem.widths) {
      int64_t each = problem.getPieceWidth(all);
      totals.pieces.emplace_back(all / each, fill(b, {height, each}, 0));
    }
    if (attention.softmax)
      totals.top = fill(b, {height, 1}, -kInfinity);
    if (attention.softmax || attention.rowSum)
      totals.sum = fill(b, {height, 1}, 0);
    if (attention.softmaxMean)
      totals.mean = fill(b, {height, 1}, 0);
    return totals;
  }

  void emitLoop(TileScope &work, Totals &totals) {
    Spans spans = Spans::emit(attention, work, height);
    Walk walk(attention, work, width, spans.needed);
    // The numbers of each row, such as its log-sum-exp, are loaded only once.
    TileScope before(work, work.b, {attention.rows, attention.columns},
                     {height, width});
    SmallVector<std::pair<Value, Numbers>> ofRows;
    for (Value value : attention.getWeightsSlice())
      if (DimSet dims = attention.dims.of(value);
          isa<BlockArgument>(value) && dims.contains(attention.rows) &&
          !dims.meets(attention.dims.of(attention.walked)))
        ofRows.emplace_back(value, before.get(value));
    auto loop = scf::ForOp::create(work.b, walk.first, walk.end,
                                   Int::i32(work.b, 1), totals.getValues());
    TileScope scope(work, OpBuilder::atBlockBegin(loop.getBody()),
                    {attention.rows, attention.columns}, {height, width});
    for (auto [value, tile] : ofRows)
      scope.bind(value, tile);
    totals.setValues(loop.getRegionIterArgs());
    emitStep(scope, walk, loop.getInductionVar(), spans.guards, totals);
    scf::YieldOp::create(scope.b, totals.getValues());
    totals.setValues(loop.getResults());
  }

  void emitStep(TileScope &scope, const Walk &walk, Value counter,
                ArrayRef<Guard> guards, Totals &totals) {
    ImplicitLocOpBuilder &b = scope.b;
    Walk::Step step = walk.enter(scope, counter);
    SmallVector<Attention::Operand> streamed = attention.getStreamed();
    SmallVector<Value> buffers(streamed.size());
    auto getBuffer = [&](Attention::Operand operand) {
      Value &buffer = buffers[llvm::find(streamed, operand) - streamed.begin()];
      return buffer = buffer ? buffer : fetch(scope, operand, &step);
    };
    // Copies side by side share a ring, and with it a wait. V is better off
    // with a ring of its own only where its product runs a step late.
    for (Attention::Operand operand : ArrayRef(streamed).take_front(
             problem.canOverlap() ? resident.size() : streamed.size()))
      getBuffer(operand);

    SetVector<Value> needed = attention.getWeightsSlice();
    for (auto [product, lhs] : llvm::zip_equal(attention.products, resident))
      if (Value result = product->getResult(0); needed.contains(result))
        scope.bind(result,
                   {multiply(b, problem, lhs,
                             TransposeOp::create(
                                 b, getBuffer(Attention::getRhs(product))),
                             fill(b, scope.shape, 0))});
    for (const Guard &guard : guards)
      emitGuard(scope, walk, counter, step, guard);

    SmallVector<Value> weights;
    if (attention.softmax) {
      Real scores =
          getWeights(scope, step, attention.getTotals()[0], -kInfinity);
      SoftmaxMeanOp mean = attention.softmaxMean;
      Value powers = advanceSoftmax(
          scores, mean ? scope.get(mean.getValues()).re : Value(), totals);
      if (!attention.sums.empty())
        weights.assign(attention.sums.size(),
                       prepareWeights(b, problem, powers));
    } else {
      if (attention.rowSum) {
        Value terms = getWeights(scope, step, attention.rowSum, 0);
        totals.sum = Real(b, totals.sum) +
                     Value(tile::ReduceOp::create(b, Combiner::AddF, terms, 1));
      }
      for (AttendOp sum : attention.sums)
        weights.push_back(
            prepareWeights(b, problem, getWeights(scope, step, sum, 0)));
    }
    for (auto [sum, lhs, pieces] :
         llvm::zip_equal(attention.sums, weights, totals.pieces))
      for (auto [index, piece] : llvm::enumerate(pieces))
        piece = multiply(
            b, problem, lhs, getBuffer(Attention::getValues(sum)), piece,
            static_cast<int64_t>(index) * getTileShape(piece.getType())[1]);
  }

  /// Most tiles are full, and branch past the positions and their comparisons.
  void emitGuard(TileScope &scope, const Walk &walk, Value counter,
                 const Walk::Step &step, Guard guard) const {
    ImplicitLocOpBuilder &b = scope.b;
    Value kept = scope.get(guard.kept).re;
    Int start(b, step.start);
    Int isFull = (start.lessSigned(guard.full.begin) |
                  Int(b, guard.full.end).lessSigned(start + width))
                     .equals(0);
    scope.bind(guard.select, {unless(b, isFull, kept, [&] {
                 TileScope edge(scope, b, scope.axes, scope.shape);
                 walk.enter(edge, counter);
                 edge.bind(guard.kept, {kept});
                 return edge.get(guard.select).re;
               })});
  }

  /// The weights of `total`, with `nothing` in the columns that do not count.
  Real getWeights(TileScope &scope, const Walk::Step &step, Operation *total,
                  double nothing) const {
    ImplicitLocOpBuilder &b = scope.b;
    Real weights(b, scope.get(total->getOperand(0)).re);
    if (!step.valid.begin)
      return weights;
    Int count = Int(b, step.valid.end) - step.valid.begin;
    return weights.like(
        unless(b, Int::i32(b, width - 1).lessSigned(count), weights, [&] {
          Type type = scope.getTileType(b.getI32Type());
          auto splat = [&](Value scalar) -> Value {
            return tensor::SplatOp::create(b, scalar, type);
          };
          Int column(b, IotaOp::create(b, type, 1));
          Int isValid = attention.cache
                            ? Int(b, splat(Int(b, step.valid.begin) - 1))
                                  .lessSigned(column)
                            : column.lessSigned(splat(step.valid.end));
          return Value(weights.where(isValid, nothing));
        }));
  }

  static Real spread(Real column, Value like) {
    return column.like(BroadcastOp::create(column.getBuilder(), column,
                                           getTileShape(like.getType())));
  }

  /// One step of the online softmax. Returns the weights, which are relative to
  /// the new maximum, and brings the totals to that too. `averaged` is for the
  /// mean, if there is one.
  Value advanceSoftmax(Real scores, Value averaged, Totals &totals) const {
    ImplicitLocOpBuilder &b = scores.getBuilder();
    auto reduce = [&](Combiner combiner, Value tile) -> Value {
      return tile::ReduceOp::create(b, combiner, tile, 1);
    };
    Real top(b, arith::MaxNumFOp::create(b, totals.top,
                                         reduce(Combiner::MaxNumF, scores)));
    Real base = top.unless(top.equals(-kInfinity), 0);
    // One FMA would do for the difference and the product. But it would expose
    // the rounding of the scaled maximum, and overflow for huge scores.
    auto power = [&](Real distance) {
      double factor =
          attention.softmax.getValueAsDouble() * llvm::numbers::log2e;
      return Real(b, math::Exp2Op::create(b, distance * factor,
                                          arith::FastMathFlags::afn));
    };
    Real powers = power(scores - spread(base, scores));
    Real decay = power(Real(b, totals.top) - base);
    totals.top = top;
    totals.sum = decay.fma(totals.sum, reduce(Combiner::AddF, powers));
    if (averaged)
      totals.mean =
          decay.fma(totals.mean, reduce(Combiner::AddF, powers * averaged));
    for (SmallVector<Value> &pieces : totals.pieces)
      for (Value &piece : pieces)
        piece = spread(decay, piece) * piece;
    return powers;
  }

  void emitResults(TileScope &work, const Totals &totals) const {
    ImplicitLocOpBuilder &b = work.b;
    std::optional<Real> inverse;
    if (attention.softmax) {
      Real sum(b, totals.sum);
      inverse = sum.like(arith::DivFOp::create(b, sum.like(1), sum))
                    .unless(sum.equals(0), 0);
    }
    Value mean = inverse && totals.mean ? *inverse * totals.mean : Value();
    for (unsigned result : llvm::seq(kernel.group.getNumOutputs())) {
      std::optional<unsigned> dim = attention.getWidthDim(result);
      int64_t all =
          dim ? AttentionProblem::pad(getStaticValue(kernel.space.sizes[*dim]))
              : 1;
      int64_t each = problem.getPieceWidth(all);
      for (int64_t index : llvm::seq(all / each)) {
        TileScope scope(work, b, {attention.rows, dim.value_or(work.axes[1])},
                        {height, each});
        scope.setIndex(scope.axes[1], Int::i32(b, index));
        for (auto [sum, pieces] :
             llvm::zip_equal(attention.sums, totals.pieces)) {
          if (Attention::getValues(sum).depth != dim)
            continue;
          Real piece(b, pieces[index]);
          scope.bind(sum->getResult(0),
                     {inverse ? piece * spread(*inverse, piece) : piece});
        }
        for (auto [total, column] :
             {std::pair<Operation *, Value>(attention.softmaxMax, totals.top),
              {attention.softmaxSum, totals.sum},
              {attention.rowSum, totals.sum},
              {attention.softmaxMean, mean}})
          if (total)
            scope.bind(total->getResult(0),
                       {BroadcastOp::create(b, column, scope.shape)});
        scope.emitResult(result);
      }
    }
  }

  const Attention &attention;
  const AttentionProblem problem;
  GroupKernel &kernel;
  /// The rows and the columns of a tile of scores.
  const int64_t height, width;
  SmallVector<Value, 2> resident;
};
} // namespace

LogicalResult tc::emitAttentionKernel(GroupOp group, LaunchSite &site) {
  Attention attention(group);
  KernelSpace space(site.b, group);
  if (failed(checkSizes(group.getLoc(), space.sizes)))
    return failure();
  space.take(attention.getWorkDims(), attention.dims.getNamed());
  space.setAxes(attention.rows, std::nullopt);
  GroupKernel kernel(site, group, space, "_attention");
  KernelBuilder(attention, kernel).emit();
  kernel.launch();
  return success();
}
