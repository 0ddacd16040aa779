//===- Kernels.cpp - The kernels of a GEMM --------------------------------===//
//
// Each piece of work is one tile of the accumulator: the loop along K, then the
// epilogue. With split-K it is one partial of a tile, and the epilogue follows
// the sum of the partials.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Strategies/Gemm/Concatenation.h"
#include "tc/Dialect/TC/Strategies/Gemm/Convolution.h"
#include "tc/Dialect/TC/Strategies/Gemm/LowParts.h"
#include "tc/Dialect/TC/Strategies/Gemm/Parts.h"
#include "tc/Dialect/TC/Strategies/Gemm/Strategy.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

static Value transpose(ImplicitLocOpBuilder &b, Value tile) {
  if (auto swapped = tile.getDefiningOp<SwapDimsOp>())
    return swapped.getSource();
  auto [rows, columns] = getTileShape(tile.getType());
  return SwapDimsOp::create(
      b, cast<RankedTensorType>(tile.getType()).clone({columns, rows}), tile);
}

namespace {
/// The tiles that a kernel covers: those before a tail, or all others.
enum class Span { Head, Rest };
/// Where the loop over the split-K partials stands among those of the work.
enum class PartLoop { None, First, Last };

struct Work {
  /// The tile's batches, row and column in the results, and counted from the
  /// start of the span.
  SmallVector<Value> indices, inSpan;
  Value part;
};

/// That of the launch that adds the split-K partials.
struct SumTiling {
  Coord shape;
  int64_t warps;
};

/// Tiles that cover the `length` along `side`. There are few such rows, or K
/// would not be split, so each gets a block and many threads.
SumTiling tileWholeRows(size_t side, int64_t length) {
  // The elements that a warp takes with one access, and the most that it holds.
  constexpr int64_t kRun = 256, kMostHeld = 1024, kUsualWarps = 8;
  auto round = static_cast<int64_t>(llvm::PowerOf2Ceil(length));
  int64_t warps = std::max(std::clamp<int64_t>(round / kRun, 1, kUsualWarps),
                           round / kMostHeld);
  int64_t unit = std::min(round, kRun * warps);
  Coord shape;
  shape[side] = llvm::divideCeilSigned(length, unit) * unit;
  shape[1 - side] = std::max<int64_t>(kRun / round, 1);
  return {shape, warps};
}

class GemmKernels {
public:
  GemmKernels(const Gemm &gemm, const GemmSpace &space, LaunchSite &site)
      : gemm(gemm), group(gemm.getGroup()), space(space), site(site),
        schedule(group.getScheduleAttr()),
        tileShape{schedule.getTile()[0], schedule.getTile()[1]},
        isPatched(Schedule::of(schedule).hasPatches()) {}

  void build() {
    if (hasLowParts(gemm))
      buildLowParts();
    if (schedule.getNumPartials() == 1 || schedule.hasTail())
      buildWhole();
    if (schedule.getNumPartials() > 1 && group.getScratch()) {
      buildParts();
      buildSum();
    } else if (schedule.getNumPartials() > 1) {
      buildClusterSplit();
    }
  }

private:
  void buildLowParts() {
    begin("_low", tileShape);
    storeLowParts(*frame, getFetched(*frame, gemm, 1));
    frame->launch();
  }

  void buildWhole() {
    SmallVector<unsigned> fetched = getFetchedInputs();
    begin("", tileShape, fetched);
    if (!schedule.getCluster().empty())
      frame->kernel.setCluster(schedule.getCluster());
    frame->kernel.setPingpong(schedule.isPingpong());
    int64_t band = schedule.getBand().value_or(1);
    Work work =
        isPatched
            ? forEachPatch(band)
            : forEachTile(schedule.hasTail() ? Span::Head : Span::Rest, band);
    finish(multiply(work), work.indices, space.hasColumnMajorResult(), fetched);
    end();
  }

  /// The inputs of the epilogue that pass through shared memory. Their copies
  /// follow the K loop, but the producer warp is some steps ahead of that.
  SmallVector<unsigned> getFetchedInputs() const {
    SmallVector<unsigned> inputs = getFetchableInputs(gemm, space);
    if (inputs.empty() || !site.isAligned())
      return {};
    MatmulProblem problem = getMatmulProblem(gemm);
    Chip chip = getDeviceChip(group);
    if (!KernelMemory(problem, chip, Schedule::of(schedule)).fetchesInputs())
      return {};
    return inputs;
  }

  /// The partials are the last loop, which the blocks of a cluster share out.
  void buildClusterSplit() {
    begin(schedule.hasTail() ? "_tail" : "", tileShape);
    frame->kernel.setCluster({1, schedule.getNumPartials()});
    Work work = forEachTile(Span::Rest, /*band=*/1, PartLoop::Last);
    // A piece has whole rows of a tile, which run along the result's.
    bool transposed = space.spanned.has_value();
    auto orient = [&](ValueRange tiles) {
      return llvm::map_to_vector(tiles, [&](Value tile) {
        return transposed ? transpose(frame->b, tile) : tile;
      });
    };
    addInCluster(frame->b, frame->kernel, work.part, orient(multiply(work)),
                 [&](Value piece, int64_t pieces, ValueRange totals) {
                   SmallVector<Value> sums = orient(totals);
                   shape = getTileShape(sums.front().getType());
                   Value &cut =
                       work.indices[space.getBatches().size() + transposed];
                   cut = Int(frame->b, cut) * pieces + piece;
                   finish(sums, work.indices, transposed);
                 });
    end();
  }

  void buildParts() {
    begin("_parts", tileShape);
    Work work = forEachTile(Span::Rest, *schedule.getBand(), PartLoop::First);
    SmallVector<Value> sums = multiply(work);
    storePart(frame->b, getScratch(), work.part, work.inSpan, sums);
    end();
  }

  /// Thin tiles spread the sums over the whole chip.
  void buildSum() {
    constexpr int64_t kWidest = 128, kWidestTransposed = 32, kElements = 1024;
    bool transposed = space.spanned.has_value();
    int64_t columns =
        std::gcd(tileShape[1], transposed ? kWidestTransposed : kWidest);
    SumTiling tiling{{std::gcd(tileShape[0], kElements / columns), columns},
                     tc::kWarpsPerWarpgroup};
    for (auto [side, dim] : llvm::enumerate(space.getAxes()))
      if (GemmDims(gemm, GroupDims(group)).swept.contains(dim))
        tiling = tileWholeRows(side, getStaticValue(space.sizes[dim]));
    begin("_sum", tiling.shape);
    frame->kernel.setWarps({tiling.warps, 1});
    Work work = forEachTile(Span::Rest, /*band=*/1);
    finish(addStoredParts(frame->b, getScratch(), schedule.getNumPartials(),
                          shape, work.inSpan),
           work.indices, transposed);
    end();
  }

  void begin(StringRef stage, Coord tile, ArrayRef<unsigned> fetched = {}) {
    shape = tile;
    // One copy brings a fetched input for all the images of a tile.
    frameSpace.emplace(space);
    if (space.spanned)
      for (unsigned input : fetched)
        frameSpace->joinImages(input);
    if (isPatched)
      splitPositions(site.b, gemm, *frameSpace);
    frame.emplace(site, group, *frameSpace,
                  !gemm.getWindow()    ? "_matmul"
                  : gemm.isDepthwise() ? "_depthwise"
                                       : "_conv",
                  stage);
    for (unsigned dim : frameSpace->order)
      frame->shared.insert(dim);
  }

  void end() {
    if (!schedule.getEvict().empty())
      frame->kernel.walk([&](ViewOp view) { setEviction(view); });
    // All tiles but the filter's lie over the pixels.
    if (isPatched)
      frame->kernel.walk([&](ViewOp view) {
        if (frame->findArray(view.getSource()) !=
            gemm.getElement(1).getArgNumber())
          setPatches(view);
      });
    frame->launch();
  }

  Value getScratch() { return frame->getArgument(group.getScratch()); }

  void setEviction(ViewOp view) {
    std::optional<unsigned> array = frame->findArray(view.getSource());
    if (!array)
      return;
    int64_t when = *array >= group.getIns().size() ? schedule.getEvict()[2] : 0;
    for (unsigned index : llvm::seq(gemm.getNumOperands()))
      if (BlockArgument element = gemm.getElement(index);
          element && element.getArgNumber() == array)
        when = schedule.getEvict()[index > 0];
    if (when != 0)
      view.setEvict(when < 0 ? Eviction::First : Eviction::Last);
  }

  /// Opens the nest over the tiles of `span`, and moves into it.
  Work forEachTile(Span span, int64_t band,
                   PartLoop partLoop = PartLoop::None) {
    ImplicitLocOpBuilder &b = frame->b;
    auto [m, n] = space.getAxes();
    auto extents = llvm::map_to_vector(space.order, [&](unsigned dim) -> Value {
      if (space.spanned && dim == space.getAxes()[0])
        return frame->getSize(b,
                              Int(site.b, space.sizes[dim]).ceilDiv(shape[0]));
      return frame->countTiles(dim, shape);
    });
    if (gemm.isConcatenated())
      extents.back() =
          Int::i32(b, getMatmulProblem(gemm).countColumnTiles(shape[1]));
    Tail tail = Tail::of(schedule, {getStaticValue(space.sizes[m]),
                                    getStaticValue(space.sizes[n])});
    size_t rank = extents.size(), cut = rank - 2 + tail.dim;
    int64_t first = tail.first * (tileShape[tail.dim] / shape[tail.dim]);
    extents[cut] =
        span == Span::Head ? Int::i32(b, first) : Int(b, extents[cut]) - first;
    if (partLoop != PartLoop::None)
      extents.insert(partLoop == PartLoop::First ? extents.begin()
                                                 : extents.end(),
                     Int::i32(b, schedule.getNumPartials()));

    ValueRange nest = frame->beginWork(extents, band);
    Work work;
    work.inSpan = nest.slice(partLoop == PartLoop::First, rank);
    if (partLoop != PartLoop::None)
      work.part = nest[partLoop == PartLoop::First ? 0 : rank];
    work.indices = work.inSpan;
    work.indices[cut] =
        Int(b, work.indices[cut]) + (span == Span::Rest ? first : 0);
    return work;
  }

  /// The same for patches. Those of all images are the rows of the work, so
  /// that any two can be a cluster.
  Work forEachPatch(int64_t band) {
    ImplicitLocOpBuilder &b = frame->b;
    auto [down, across] =
        getMatmulProblem(gemm).patches->countInImage(shape[0]);
    Int images(site.b, frameSpace->sizes[frameSpace->order.front()]);
    ValueRange nest =
        frame->beginWork({frame->getSize(b, images * (down * across)),
                          frame->countTiles(space.getAxes()[1], shape)},
                         band);
    Work work;
    llvm::append_range(
        work.indices,
        delinearize(Int(b, nest[0]), {Int::i32(b, down), Int::i32(b, across)}));
    work.indices.push_back(nest[1]);
    return work;
  }

  using ProductEmitter =
      function_ref<SmallVector<Value>(TileScope &, const Gemm &product)>;

  /// Branches to the one of the concatenated `products` that has the tile of
  /// `outer`. `column` counts from the start of the first. Returns what `emit`
  /// gives there, which has `types`.
  SmallVector<Value> selectProduct(TileScope &outer,
                                   ArrayRef<ContractOp> products, Value column,
                                   TypeRange types, ProductEmitter emit) {
    ImplicitLocOpBuilder &b = outer.b;
    Gemm first = gemm.getProduct(products.front());
    unsigned n = first.getColumnDim();
    if (products.size() == 1) {
      TileScope scope(outer, b, {outer.axes[0], n}, shape);
      scope.setIndex(n, column);
      return emit(scope, first);
    }

    int64_t tiles = llvm::divideCeilSigned(group.getStaticSizes()[n], shape[1]);
    auto branch = scf::IfOp::create(b, types, Int(b, column) < tiles,
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    for (bool isFirst : {true, false}) {
      b.setInsertionPointToStart(branch.getBody(!isFirst));
      SmallVector<Value> values = selectProduct(
          outer, isFirst ? products.take_front() : products.drop_front(),
          Int(b, column) - (isFirst ? 0 : tiles), types, emit);
      if (!types.empty())
        scf::YieldOp::create(b, values);
    }
    return SmallVector<Value>(branch.getResults());
  }

  /// The accumulator of each contraction that has the tile.
  SmallVector<Value> multiply(const Work &work) {
    TileScope scope(*frame, shape, work.indices);
    if (gemm.isConcatenated())
      return selectProduct(scope, gemm.getContractions(), work.indices.back(),
                           Type(scope.getTileType(gemm.front().getType())),
                           [&](TileScope &own, const Gemm &product) {
                             own.partial = work.part;
                             return SmallVector<Value>{
                                 own.get(product.front()).re};
                           });
    scope.partial = work.part;
    return llvm::map_to_vector(gemm.getContractions(), [&](ContractOp each) {
      return scope.get(each).re;
    });
  }

  /// Moves `scope`, whose columns are the positions of all images, into a loop
  /// over the images that its tile has.
  void enterImages(TileScope &scope) {
    ImplicitLocOpBuilder &b = scope.b;
    auto [images, positions] = *space.spanned;
    unsigned m = scope.axes[1];
    Int first = Int(b, scope.getIndex(m)) * shape[0];
    Int end = ((first + (shape[0] - 1)) / positions + 1)
                  .minSigned(frame->getSize(b, space.sizes[images]));
    auto loop = scf::ForOp::create(b, first / positions, end, Int::i32(b, 1));
    b.setInsertionPointToStart(loop.getBody());
    scope.setIndex(images, loop.getInductionVar());
    scope.setIndex(m, Int::i32(b, 0));
    scope.peel(Int(b, loop.getInductionVar()) * positions - first);
  }

  /// Computes the epilogue from the accumulators of a tile, and stores the
  /// results. With `transposed`, its tiles have N along their rows.
  void finish(ValueRange accumulators, ValueRange indices,
              bool transposed = false, ArrayRef<unsigned> fetched = {}) {
    TileScope work(*frame, shape, indices);
    SmallVector<Value> sums(accumulators);
    if (gemm.isConcatenated()) {
      selectProduct(work, gemm.getContractions(), indices.back(), TypeRange(),
                    [&](TileScope &own, const Gemm &product) {
                      own.bind(product.front(), {sums.front()});
                      own.emitResult(getResultOf(product));
                      return SmallVector<Value>();
                    });
      return;
    }
    if (!gemm.front().getDiagonalBlocks().empty())
      sums.front() = isolateDiagonalBlocks(
          work.b, gemm, getFetched(*frame, gemm, 0),
          getFetched(*frame, gemm, 1), ConvWork(work, gemm), sums.front());

    TileScope scope(work, work.b,
                    {work.axes[transposed], work.axes[!transposed]},
                    {shape[transposed], shape[!transposed]});
    for (unsigned input : fetched)
      scope.fetch(input);
    for (auto [contraction, sum] : llvm::zip(gemm.getContractions(), sums))
      scope.bind(contraction->getResult(0),
                 {transposed ? transpose(scope.b, sum) : sum});
    if (space.spanned)
      enterImages(scope);
    // Each tile along the swept dimension gives one partial result.
    if (auto partials = findPartials(group))
      scope.setIndex(partials->first,
                     scope.getIndex(partials->second.list().front()));
    scope.emitResults();
  }

  const Gemm &gemm;
  GroupOp group;
  const GemmSpace &space;
  LaunchSite &site;
  ScheduleAttr schedule;
  /// That of the schedule, and that of the tiles being built.
  Coord tileShape, shape{};
  bool isPatched;
  std::optional<GemmSpace> frameSpace;
  std::optional<GroupKernel> frame;
};
} // namespace

void tc::emitGemmKernels(const Gemm &gemm, const GemmSpace &space,
                         LaunchSite &site) {
  GemmKernels(gemm, space, site).build();
}
