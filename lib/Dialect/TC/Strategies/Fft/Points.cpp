//===- Points.cpp - The points that a block holds -------------------------===//

#include "Points.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// The points that a thread has in flight in one step of a sweep. With real
/// data each may bring its mirror image and a root.
static int64_t countSweepPoints(const Problem &problem) {
  constexpr int64_t kBytes = 64;
  bool isReal =
      llvm::any_of(problem.transforms, std::mem_fn(&Transform::isReal));
  return kBytes / problem.pointBytes / (isReal ? 2 : 1);
}

Points::Points(Frame &kernel, const BlockPlan &plan, Value remaining,
               Source source)
    : kernel(kernel), plan(plan), remaining(remaining),
      buffer(kernel.allocate(2 * plan.workPoints, plan.isHalf
                                                      ? kernel.b.getF16Type()
                                                      : kernel.part)),
      source(std::move(source)) {
  for (const Axis &axis : plan.axes)
    digits.push_back(axis.digits);
}

//===----------------------------------------------------------------------===//
// The buffer
//===----------------------------------------------------------------------===//

Int Points::getOffset(const Chunk &chunk) const {
  if (chunk.offset)
    return chunk.offset->get();
  Int offset = chunk.positions.front().base * 0;
  for (auto [position, own] : llvm::zip(chunk.positions, digits))
    offset = offset + applyDigits(position.get(), own);
  return offset;
}

Complex Points::read(const Chunk &chunk) const {
  if (chunk.held)
    return *chunk.held;
  ValueRange parts =
      gather(buffer, getOffset(chunk), 2, chunk.mask, chunk.block);
  return {Real(kernel.b, parts[0]).to(kernel.part),
          Real(kernel.b, parts[1]).to(kernel.part)};
}

void Points::write(Complex points, const Chunk &chunk) const {
  Type stored = tile::getTileElementType(buffer.getType());
  SmallVector<Value, 2> parts{points.re.to(stored), points.im.to(stored)};
  tile::ScatterOp::create(kernel.b, parts, buffer, getOffset(chunk),
                          chunk.mask);
}

void Points::readFromBuffer() {
  source = [this](const Chunk &chunk) { return read(chunk); };
}

//===----------------------------------------------------------------------===//
// Steps between the stages
//===----------------------------------------------------------------------===//

/// The first or the second real points of the pairs along `dim`.
static Chunk getHalf(const Chunk &pairs, unsigned dim, int half) {
  Chunk chunk = pairs.movedTo(dim, pairs.positions[dim] * 2 + half);
  chunk.half = half;
  return chunk;
}

void Points::map(const std::function<Numbers(const Chunk &, Numbers)> &change) {
  source = [change, before = source, dim = pairedDim](const Chunk &chunk) {
    Numbers points = before(chunk);
    if (!dim)
      return change(chunk, points);
    return Numbers{change(getHalf(chunk, *dim, 0), {points.re}).re,
                   change(getHalf(chunk, *dim, 1), {points.im}).re};
  };
}

void Points::pack(unsigned dim) {
  if (std::exchange(pairedDim, std::nullopt))
    return;
  source = [dim, before = source](const Chunk &chunk) {
    return Numbers{before(getHalf(chunk, dim, 0)).re,
                   before(getHalf(chunk, dim, 1)).re};
  };
}

void Points::wrapAround(unsigned dim, int64_t period) {
  source = [dim, period, before = source](const Chunk &chunk) {
    const Index &position = chunk.positions[dim];
    Int wrapped = position.get();
    if (Value isInside = position.differsFrom(period))
      wrapped = Int(wrapped.getBuilder(), isInside).select(wrapped, 0);
    return before(chunk.movedTo(dim, Index::of(wrapped, period - 1)));
  };
}

void Points::mixPairs(unsigned dim, int64_t length, int64_t extent,
                      bool feedsStages, const Mixer &mix) {
  settle();
  auto getImage = [=](const Chunk &chunk) {
    return chunk.movedTo(dim, chunk.positions[dim].mirror(length));
  };
  auto get = [=, &b = kernel.b, before = source](const Chunk &chunk) {
    return Complex::of(b, before(chunk.within(dim, extent)));
  };
  if (nextRun == 0 || !feedsStages) {
    source = [=](const Chunk &chunk) {
      Complex own = get(chunk);
      return mix(chunk, own, get(getImage(chunk)));
    };
    return;
  }

  // A stage works in place, so it would overwrite the images of other points.
  SmallVector<int64_t> extents = getExtents();
  extents[dim] = length / 2 + 1;
  sweep(extents, plan.problem.outputMinor, [&](const Chunk &chunk) {
    Chunk mirrored = getImage(chunk).within(dim, length);
    if (length % 2 == 0)
      mirrored.mask =
          combineMasks(kernel.b, mirrored.mask,
                       chunk.positions[dim].differsFrom(length / 2));
    Complex own = get(chunk), image = get(getImage(chunk));
    Complex first = mix(chunk, own, image), second = mix(mirrored, image, own);
    write(first, chunk);
    write(second, mirrored);
  });
  readFromBuffer();
}

//===----------------------------------------------------------------------===//
// Sweeps
//===----------------------------------------------------------------------===//

SmallVector<int64_t> Points::getExtents() const {
  return llvm::map_to_vector(plan.axes, std::mem_fn(&Axis::getPoints));
}

/// Which points of `chunk` belong to a transform that exists.
Value Points::findTransforms(const Chunk &chunk) const {
  if (!remaining)
    return {};
  return chunk.positions[plan.stripDim].get().lessSigned(
      splat(kernel.b, chunk.shape, remaining));
}

void Points::sweep(ArrayRef<int64_t> extents, unsigned minor, Visitor visit) {
  ImplicitLocOpBuilder &b = kernel.b;
  int64_t count = llvm::product_of(extents),
          threads = plan.warps * kLanesPerWarp,
          steps = llvm::divideCeilSigned(
              count, threads * countSweepPoints(plan.problem));
  Coord shape{threads * llvm::divideCeilSigned(count, threads * steps), 1};
  forEachStep(b, steps, [&](Int step) {
    Int number = iota(b, shape, 0) + splat(b, shape, step * shape[0]);
    Chunk chunk{shape};
    if (steps * shape[0] > count)
      chunk.mask = number < count;
    chunk.positions.assign(extents.size(), Index::of(number * 0, 0));
    int64_t rest = count;
    for (unsigned dim : plan.problem.orderDims(minor)) {
      if (extents[dim] == 1)
        continue;
      rest /= extents[dim];
      chunk.positions[dim] = Index::of(
          rest == 1 ? number : number % extents[dim], extents[dim] - 1);
      number = number / extents[dim];
    }
    chunk.mask = combineMasks(b, chunk.mask, findTransforms(chunk));
    visit(chunk);
    sinkStores(b);
  });
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

/// The first points of `butterflies`, which go on past the last one if
/// `isRagged`. If the plan pairs rows, both have the same number, and the
/// second counts back from the last butterfly.
Chunk Points::locate(const Stage &stage, Int butterflies, bool isRagged) const {
  Chunk chunk{tile::getTileShape(Value(butterflies).getType())};
  int64_t count = stage.countButterflies();
  auto choose = [&](Int leading, Int trailing) {
    return Int(kernel.b, leadsPair(iota(kernel.b, chunk.shape, 0)))
        .select(leading, trailing);
  };
  // Counting back mirrors each digit, so the two rows share their divisions.
  auto apply = [&](ArrayRef<Digit> places) {
    Int sum = applyDigits(butterflies, places);
    int64_t last = applyDigits(count - 1, places);
    return Index::of(plan.pairsRows() && last > 0 ? choose(sum, sum * -1 + last)
                                                  : sum,
                     last);
  };
  for (unsigned dim : llvm::seq<unsigned>(plan.axes.size()))
    chunk.positions.push_back(apply(stage.getPositions(dim)));
  chunk.offset = apply(stage.getOffsets());
  chunk.mask = findTransforms(chunk);
  if (!isRagged)
    return chunk;
  // The middle one of an odd number belongs to the leading row.
  if (plan.pairsRows() && count % 2 != 0)
    butterflies = choose(butterflies, butterflies + 1);
  chunk.mask =
      combineMasks(kernel.b, chunk.mask,
                   butterflies < (plan.pairsRows() ? (count + 1) / 2 : count));
  return chunk;
}

void Points::emitStage(const Step &step, Visitor take) {
  ImplicitLocOpBuilder &b = kernel.b;
  const Stage &stage = *step.stage;
  auto make = [&](const Step &of) {
    return plan.tensorCores
               ? makeMatrixButterflies(kernel, plan, *of.stage, of.inverse)
               : makeRegisterButterflies(kernel, plan, *of.stage, of.inverse,
                                         of.twin);
  };
  // A stage that still waits has the same butterflies, and runs just before.
  std::optional<Step> fed = std::exchange(waiting, std::nullopt);
  std::unique_ptr<Butterflies> earlier = fed ? make(*fed) : nullptr,
                               own = make(step);
  int64_t count = stage.countButterflies(),
          height = plan.warps * plan.getRowsPerWarp();

  auto emitStep = [&](Int number, bool isRagged) {
    auto getButterflies = [&](Coord shape) {
      Int row = iota(b, shape, 0);
      if (!plan.pairsRows())
        return stage.getButterfly(row) + splat(b, shape, number * height);
      return getPair(row) + splat(b, shape, number * (height / 2));
    };
    // An MMA needs its whole warp, so there only the accesses are masked.
    std::map<Coord, Chunk> firsts;
    if (Coord shape{height, 1}; !plan.tensorCores) {
      Value exists = locate(stage, getButterflies(shape), isRagged).mask;
      auto where = tile::WhereOp::create(
          b, exists ? exists
                    : splat(b, shape, arith::ConstantIntOp::create(b, 1, 1)));
      b.createBlock(&where.getRegion());
      firsts.emplace(shape, locate(stage, getButterflies(shape), isRagged))
          .first->second.mask = nullptr;
    }
    auto getChunk = [&](const Butterflies::Slot &slot, int64_t weight) {
      Coord shape = tile::getTileShape(Value(slot.point.base).getType());
      if (!firsts.contains(shape))
        firsts.emplace(shape, locate(stage, getButterflies(shape), isRagged));
      Chunk chunk = firsts.at(shape);
      chunk.positions[stage.dim] =
          chunk.positions[stage.dim] + slot.point * weight;
      chunk.offset = *chunk.offset + slot.point * stage.radix.stride;
      chunk.mask = combineMasks(b, chunk.mask, slot.mask);
      return chunk;
    };
    auto getTwiddleIndex = [&](Coord shape) {
      Int butterflies = getButterflies(shape);
      if (plan.tensorCores && isRagged)
        butterflies = butterflies.minSigned(count - 1);
      Int own = applyDigits(butterflies, stage.getTwiddleIndices());
      if (!step.twin)
        return own;
      return Int(b, step.isFirst)
          .select(own,
                  applyDigits(butterflies, step.twin->getTwiddleIndices()) +
                      getPaddedSpan(stage));
    };

    SmallVector<Chunk, 0> chunks;
    for (const Butterflies::Slot &slot : own->getInputs())
      chunks.push_back(getChunk(slot, stage.span));
    auto run = [&](const Butterflies &butterflies, const Source &from) {
      return butterflies.transform(
          llvm::map_to_vector(
              chunks,
              [&](const Chunk &chunk) { return Complex::of(b, from(chunk)); }),
          getTwiddleIndex);
    };
    if (fed)
      for (auto [chunk, points] : llvm::zip(chunks, run(*earlier, fed->source)))
        chunk.held = points;
    SmallVector<Complex> outputs = run(*own, step.source);

    int64_t done =
        plan.axes[stage.dim].getPoints() / stage.span / stage.radix.size;
    for (auto [slot, points] : llvm::zip(own->getOutputs(), outputs)) {
      Chunk chunk = getChunk(slot, done);
      chunk.held = points;
      take(chunk);
    }
    sinkStores(b);
  };

  // A branch costs next to nothing, but masks do. So only the last MMAs get
  // them.
  bool isRagged = count % height != 0, peels = isRagged && plan.tensorCores;
  int64_t steps = llvm::divideCeilSigned(count, height) - peels;
  if (steps > 0)
    forEachStep(b, steps,
                [&](Int number) { emitStep(number, isRagged && !peels); });
  if (peels)
    forEachStep(b, 1,
                [&](Int) { emitStep(Int::i32(b, steps), /*isRagged=*/true); });
}

void Points::emitInPlace(const Step &step) {
  emitStage(step, [&](const Chunk &chunk) { write(read(chunk), chunk); });
}

/// Whether the last stage but one of `run` should share its code with the
/// second of the next run. They transform the same digit, from buffer to
/// buffer, and differ only in their direction and their twiddle factors.
bool Points::hasTwin(size_t run) const {
  // For a shorter codelet, the second twiddle index would cost over 1%.
  constexpr int64_t kLeastRadix = 20;
  ArrayRef<Stage> stages = plan.runs[run];
  if (!kernel.isStraightLine() || stages.size() < 3 || !stages.back().feedsNext)
    return false;
  const Stage &stage = stages.drop_back().back(), &twin = plan.runs[run + 1][1];
  return stage.radix.size >= kLeastRadix &&
         plan.hasWholeTable(stage) == plan.hasWholeTable(twin) &&
         llvm::equal(stage.places, twin.places, [](Digit x, Digit y) {
           return x.size == y.size && x.stride == y.stride;
         });
}

/// Builds the stages from the postponed one to the second of `run`:
///
///     for trip in 0, 1
///       the postponed stage, or in trip 1 its twin
///       in trip 0: the waiting stage, and the first of `run`
///
/// To run in the other direction, the twin takes and gives its points with
/// their parts swapped.
void Points::emitTwins(ArrayRef<Stage> run, bool inverse) {
  ImplicitLocOpBuilder &b = kernel.b;
  Step shared = *std::exchange(postponed, std::nullopt);
  std::optional<Step> between = std::exchange(waiting, std::nullopt);
  auto orient = [swaps = inverse != shared.inverse](Complex points) {
    return swaps ? Complex{points.im, points.re} : points;
  };
  auto loop =
      scf::ForOp::create(b, Int::i32(b, 0), Int::i32(b, 2), Int::i32(b, 1));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  shared.twin = &run[1];
  shared.isFirst = Int(b, loop.getInductionVar()).equals(0);
  emitInPlace(shared);

  b.setInsertionPointToStart(scf::IfOp::create(b, shared.isFirst).thenBlock());
  waiting = between;
  emitStage({&run.front(), inverse, source},
            [&](const Chunk &chunk) { write(orient(read(chunk)), chunk); });
  source = [this, orient](const Chunk &chunk) { return orient(read(chunk)); };
}

void Points::settle() {
  std::array steps{std::exchange(postponed, std::nullopt),
                   std::exchange(waiting, std::nullopt)};
  for (const std::optional<Step> &step : steps)
    if (step)
      emitInPlace(*step);
}

void Points::runStages(bool inverse) {
  if (nextRun == 0 && plan.sweepsIn()) {
    sweep(getExtents(), plan.problem.inputMinor, [&](const Chunk &chunk) {
      write(Complex::of(kernel.b, source(chunk)), chunk);
    });
    readFromBuffer();
  }
  if (waiting && !waiting->stage->feedsNext)
    settle();
  // After twins, the points may be swapped.
  bool postpones = !postponed && hasTwin(nextRun);
  ArrayRef<Stage> run = plan.runs[nextRun++], rest = run.drop_back();
  if (postponed) {
    emitTwins(run, inverse);
    rest = rest.drop_front(2);
  }
  for (const Stage &stage : rest) {
    if (postpones && &stage == &rest.back())
      postponed = {&stage, inverse, source};
    else
      emitInPlace({&stage, inverse, source});
    readFromBuffer();
  }
  waiting = {&run.back(), inverse, source};
  readFromBuffer();
  Digits &own = digits[run.back().dim];
  std::reverse(own.begin(), own.end());
}

void Points::drain(Sink sink) {
  SmallVector<int64_t> sizes = getExtents();
  for (const Transform &transform : plan.problem.transforms)
    sizes[transform.dim] = transform.getOutputSize();
  SmallVector<int64_t> extents = sizes;
  if (pairedDim)
    extents[*pairedDim] = llvm::divideCeilSigned(sizes[*pairedDim], 2);

  auto give = [&](Chunk chunk) {
    for (auto [dim, extent] : llvm::enumerate(extents))
      chunk = chunk.within(dim, extent);
    if (chunk.isEmpty())
      return;
    Numbers points = source(chunk);
    if (!pairedDim)
      return sink(chunk, points);
    Value first;
    chunk.firstHalf = &first;
    sink(getHalf(chunk, *pairedDim, 0), {points.re});
    Chunk second = getHalf(chunk, *pairedDim, 1);
    int64_t size = sizes[*pairedDim];
    sink(size % 2 == 0 ? second : second.within(*pairedDim, size), {points.im});
  };
  if (!plan.sweepsOut())
    return emitStage(*std::exchange(waiting, std::nullopt), give);
  settle();
  sweep(extents, plan.problem.outputMinor, give);
}
