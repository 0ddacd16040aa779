//===- Kernels.cpp - The kernels of a Fourier transform -------------------===//
//
// The transforms cut the region of a `tc.group` into segments. The first is
// computed as the points come in, the last as they go out, and the others in
// between. With several passes, the positions along all factors together make
// the index into the op's operands.
//
//===----------------------------------------------------------------------===//

#include "Transforms.h"
#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Strategies/Fft.h"
#include "tc/Dialect/Tile/IR/TileHintOps.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// A transform of more instructions than this would take LLVM's whole pipeline
/// longer than all other steps together.
static constexpr int64_t kLongCode = 2000;

namespace {
/// The part of a pass that one block takes.
struct Strip {
  const MemoryPass &pass;
  /// Its number along each dimension.
  SmallVector<Value> work;
};

/// Builds one kernel of an op.
class FftKernelBuilder {
public:
  FftKernelBuilder(LaunchSite &site, GroupOp op, const Nest &nest,
                   const Plan &plan, ArrayRef<MemoryPass> passes)
      : host(site.b), op(op), transforms(op.getOps<DftOp>()), nest(nest),
        plan(plan), passes(passes), whole(nest.problem.transforms.front()),
        kernel(site, op.getScheduleAttr(), passes, plan.cluster), b(kernel.b) {}

  /// Builds the kernel, and launches it.
  void build();

private:
  Chunk toProblem(Chunk chunk, const Strip &strip);
  Index joinFactors(const Chunk &chunk, bool ofFrequency,
                    unsigned firstFactor = 0) const;
  Chunk toOperands(const Chunk &chunk, const Strip &strip, bool ofFrequency);

  Strided resize(Strided operand, size_t segment) const;
  std::optional<unsigned> getPackedDim() const;
  void addOperands(const Strip &strip);
  const Operand &getInput(size_t number, size_t segment,
                          const Chunk &chunk) const;
  Numbers computeSegment(Chunk chunk, size_t segment, Numbers points);
  Factor getChirpAt(const Index &index) const;
  Numbers readInput(const Chunk &chunk, const Strip &strip);
  void writeOutput(const Chunk &chunk, const Strip &strip, Numbers points);

  Numbers readCluster(const Chunk &chunk, const Points &previous);
  Factor shareRoot(Int power, int64_t most, int64_t order, bool hasTwoTerms);
  Complex twiddle(Numbers points, const Chunk &chunk, const MemoryPass &pass);

  Value getSize(const BlockPlan &block, unsigned dim) const;
  Strip beginWork();
  Value countRemaining(const Strip &strip);
  void prefetch(const Strip &strip);
  void transform(Points &block, const Strip &strip);

  ImplicitLocOpBuilder &host;
  GroupOp op;
  SmallVector<DftOp> transforms;
  const Nest &nest;
  const Plan &plan;
  ArrayRef<MemoryPass> passes;
  /// The op's first transform: its only one, if there are several passes.
  Transform whole;

  Frame kernel;
  ImplicitLocOpBuilder &b;
  /// By their number and the segment that reads them.
  std::map<std::pair<size_t, size_t>, Operand> inputs;
  /// The part of the transformed input that TMA has brought to shared memory.
  std::optional<Operand> fetched;
  /// What the kernel reads in place of the inputs, and what it writes.
  std::optional<Operand> scratch, output;
  /// The twiddle factors of the pass before, each after its power.
  std::vector<std::pair<Value, Factor>> roots;
};
} // namespace

//===----------------------------------------------------------------------===//
// Positions
//===----------------------------------------------------------------------===//

/// From positions in the block to those in the problem of its pass.
Chunk FftKernelBuilder::toProblem(Chunk chunk, const Strip &strip) {
  const BlockPlan &block = strip.pass.block;
  for (auto [dim, position] : llvm::enumerate(chunk.positions)) {
    if (block.problem.find(dim))
      continue;
    position.base = position.base + splat(b, chunk.shape,
                                          Int(b, strip.work[dim]) *
                                              block.axes[dim].getPoints());
    // That of a dynamic size is a guess, but only those of the factors are
    // used.
    position.most = block.problem.sizes[dim] - 1;
  }
  return chunk;
}

/// The last factor counts fastest in time, and the first in frequency.
Index FftKernelBuilder::joinFactors(const Chunk &chunk, bool ofFrequency,
                                    unsigned firstFactor) const {
  ArrayRef<int64_t> factors = plan.factors;
  Index index = chunk.positions.front() * 0;
  for (unsigned factor : llvm::seq<unsigned>(firstFactor, factors.size()))
    index = index + chunk.positions[whole.dim + factor] *
                        llvm::product_of(ofFrequency
                                             ? factors.take_front(factor)
                                             : factors.drop_front(factor + 1));
  return index;
}

/// From positions in the block to those in the op's operands.
Chunk FftKernelBuilder::toOperands(const Chunk &chunk, const Strip &strip,
                                   bool ofFrequency) {
  Chunk placed = toProblem(chunk, strip);
  if (plan.factors.empty())
    return placed;
  auto *first = placed.positions.begin() + whole.dim;
  *first = joinFactors(placed, ofFrequency);
  placed.positions.erase(first + 1, first + plan.factors.size());
  return placed;
}

//===----------------------------------------------------------------------===//
// The op's operands
//===----------------------------------------------------------------------===//

/// The size along each transformed dimension, before transform `segment`.
static std::map<unsigned, int64_t> getSizes(ArrayRef<Transform> transforms,
                                            size_t segment) {
  std::map<unsigned, int64_t> sizes;
  for (const Transform &done : transforms.take_front(segment))
    sizes[done.dim] = done.getOutputSize();
  for (const Transform &next : llvm::reverse(transforms.drop_front(segment)))
    sizes[next.dim] = next.getInputSize();
  return sizes;
}

Strided FftKernelBuilder::resize(Strided operand, size_t segment) const {
  operand.sizes = nest.output.sizes;
  for (auto [dim, size] : getSizes(nest.problem.transforms, segment))
    operand.sizes[dim] = arith::ConstantIndexOp::create(host, size);
  return operand;
}

std::optional<unsigned> FftKernelBuilder::getPackedDim() const {
  if (plan.factors.empty() && nest.problem.isPacked(whole.dim))
    return whole.dim;
  return std::nullopt;
}

void FftKernelBuilder::addOperands(const Strip &strip) {
  bool isFirst = passes.begin() == plan.passes.begin(),
       isLast = passes.end() == plan.passes.end();
  auto getScratch = [&] {
    return nest.getScratch(host, plan, op.getScratch()).first;
  };
  if (!isFirst)
    scratch.emplace(kernel, getScratch());
  output.emplace(kernel,
                 isLast ? resize(nest.output, transforms.size()) : getScratch(),
                 getPackedDim());

  for (auto [number, input] : llvm::enumerate(nest.inputs)) {
    for (Operation *end : getSegmentEnds(op.getBody()->getArgument(number))) {
      size_t segment = llvm::find(transforms, end) - transforms.begin();
      if ((segment == 0 && !isFirst) || (segment > 0 && !isLast))
        continue;
      const BlockPlan &block = strip.pass.block;
      Strided sized = resize(input, segment);
      bool isFetched =
          segment == 0 && number == nest.prefetched && block.stages > 1;
      if (isFetched)
        fetched = Operand::fetch(kernel, sized, block, strip.work);
      if (!isFetched || block.fetchedPoints)
        inputs.emplace(std::pair(number, segment),
                       Operand(kernel, sized, getPackedDim()));
    }
  }
}

const Operand &FftKernelBuilder::getInput(size_t number, size_t segment,
                                          const Chunk &chunk) const {
  std::optional<int64_t> limit = passes.front().block.fetchedPoints;
  if (fetched && segment == 0 && number == nest.prefetched &&
      (!limit || chunk.positions[whole.dim].most < *limit))
    return *fetched;
  return inputs.at({number, segment});
}

/// What the region makes of `points`, the result of the transform before
/// `segment`, and of the inputs at `chunk`.
Numbers FftKernelBuilder::computeSegment(Chunk chunk, size_t segment,
                                         Numbers points) {
  for (auto [dim, size] : getSizes(nest.problem.transforms, segment))
    chunk = chunk.within(dim, size);
  RegionTiles region(kernel, b, chunk.shape);
  if (segment > 0)
    region.bind(transforms[segment - 1], points);
  region.provide = [&](Value value) -> std::optional<Numbers> {
    auto element = dyn_cast<BlockArgument>(value);
    if (!element)
      return std::nullopt;
    return getInput(element.getArgNumber(), segment, chunk)
        .load(chunk, element.getType());
  };
  return region.get(segment < transforms.size() ? transforms[segment].getInput()
                                                : op.getYielded().front());
}

Factor FftKernelBuilder::getChirpAt(const Index &index) const {
  return getChirp(index.get(), whole.length, kernel.part,
                  passes.front().block.hasTwoTerms())
      .conjugate(whole.inverse);
}

Numbers FftKernelBuilder::readInput(const Chunk &chunk, const Strip &strip) {
  Chunk at = toOperands(chunk, strip, /*ofFrequency=*/strip.pass.isBackward);
  Numbers given = computeSegment(at, 0, {});
  if (plan.factors.empty() || !(plan.isPadded || whole.realOutput))
    return given;

  const Index &index = at.positions[whole.dim];
  Complex points = Complex::of(b, given);
  if (whole.realOutput) {
    Chunk mirrored = at.movedTo(whole.dim, index.mirror(whole.length));
    points = completeSpectrum(index, whole.length, points,
                              Complex::of(b, computeSegment(mirrored, 0, {})));
  }
  if (!plan.isPadded)
    return points;
  return keepWhere(points * getChirpAt(index), index.isBelow(whole.length));
}

void FftKernelBuilder::writeOutput(const Chunk &chunk, const Strip &strip,
                                   Numbers points) {
  auto write = [&](Numbers values, const Chunk &to) {
    if (!to.isEmpty())
      output->store(computeSegment(to, transforms.size(), values), to);
  };
  Chunk at = toOperands(chunk, strip, /*ofFrequency=*/!strip.pass.isBackward);
  if (plan.factors.empty() || !(plan.isPadded || whole.realInput))
    return write(points, at);

  const Index &index = at.positions[whole.dim];
  int64_t size = whole.getOutputSize();
  if (plan.isPadded) {
    Complex result = Complex::of(b, points) * getChirpAt(index);
    return write(whole.realOutput ? Numbers{result.re} : result,
                 at.within(whole.dim, size));
  }
  // Only half of the first factor was transformed. Its frequencies beyond the
  // result are the images of those that the other half would give.
  write(points, at.within(whole.dim, size));
  Chunk image =
      at.movedTo(whole.dim, index.mirror(whole.length)).within(whole.dim, size);
  Int first = toProblem(chunk, strip).positions[whole.dim].get();
  image.mask = combineMasks(
      b, image.mask, (first * 2 % plan.factors.front()).equals(0).equals(0));
  write(Complex::of(b, points).conjugate(), image);
}

//===----------------------------------------------------------------------===//
// Between passes
//===----------------------------------------------------------------------===//

/// The points of `chunk`, at positions of the problem, as the pass before has
/// left them in the blocks of the cluster. This block's strip is whole there,
/// and its transforms are cut into strips.
Numbers FftKernelBuilder::readCluster(const Chunk &chunk,
                                      const Points &previous) {
  unsigned along = previous.plan.stripDim;
  int64_t width = previous.plan.strip;
  Int position = chunk.positions[along].get();
  Chunk remote = chunk.movedTo(along, Index::of(position % width, width - 1));
  remote.block = position / width;
  return previous.get(remote);
}

/// Whether two tiles of indices are computed alike.
static bool areEqual(Value lhs, Value rhs) {
  Operation *first = lhs.getDefiningOp(), *second = rhs.getDefiningOp();
  return lhs == rhs ||
         (first && second && first->getNumResults() == 1 && isPure(first) &&
          OperationEquivalence::isEquivalentTo(
              first, second,
              [](Value x, Value y) { return success(areEqual(x, y)); }, nullptr,
              OperationEquivalence::IgnoreLocations));
}

/// The points of a butterfly share their coarse roots and their fine ones. Left
/// to CSE, the copies would be half of a kernel's ops.
Factor FftKernelBuilder::shareRoot(Int power, int64_t most, int64_t order,
                                   bool hasTwoTerms) {
  for (auto &[known, root] : roots)
    if (Value(root.high.re).getParentBlock() == b.getInsertionBlock() &&
        areEqual(known, power))
      return root;
  return roots
      .emplace_back(power,
                    getRoot(power, most, order, kernel.part, hasTwoTerms))
      .second;
}

/// `points` times their twiddle factors from the pass before.
Complex FftKernelBuilder::twiddle(Numbers points, const Chunk &chunk,
                                  const MemoryPass &pass) {
  // The power is the frequency of the earlier factor times the time of all
  // later ones.
  unsigned earlier = pass.factor - !pass.isBackward;
  Index k = chunk.positions[whole.dim + earlier],
        j = joinFactors(chunk, /*ofFrequency=*/false, earlier + 1);
  if (k.fine != 0)
    std::swap(k, j);
  int64_t order = llvm::product_of(ArrayRef(plan.factors).drop_front(earlier));

  bool inverse = pass.block.problem.transforms.front().inverse;
  Complex turned =
      Complex::of(b, points) *
      shareRoot(k.get() * (j.base + (j.shift - j.fine)),
                k.most * (j.most - j.fine), order, pass.block.hasTwoTerms())
          .conjugate(inverse);
  if (j.fine == 0)
    return turned;
  return turned * shareRoot(k.get() * std::abs(j.fine),
                            k.most * std::abs(j.fine), order,
                            pass.block.hasTwoTerms())
                      .conjugate(inverse != (j.fine < 0));
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// The size of a batch dimension of `block`, on the host.
Value FftKernelBuilder::getSize(const BlockPlan &block, unsigned dim) const {
  if (plan.factors.empty() || dim < whole.dim)
    return nest.output.sizes[dim];
  if (dim < whole.dim + plan.factors.size())
    return arith::ConstantIndexOp::create(host, block.problem.sizes[dim]);
  return nest.output.sizes[dim + 1 - plan.factors.size()];
}

/// Opens the loop over all blocks' work. The strips come last, so that
/// neighbours run together.
Strip FftKernelBuilder::beginWork() {
  const BlockPlan &block = passes.front().block;
  SmallVector<unsigned> dims;
  for (unsigned dim : llvm::seq<unsigned>(block.axes.size()))
    if (dim != block.stripDim && !block.problem.find(dim))
      dims.push_back(dim);
  dims.push_back(block.stripDim);

  auto extents = llvm::map_to_vector(dims, [&](unsigned dim) -> Value {
    return Int(host, getSize(block, dim)).ceilDiv(block.axes[dim].getPoints());
  });
  if (plan.cluster > 1)
    extents.back() = arith::ConstantIndexOp::create(host, plan.cluster);
  ValueRange indices = kernel.beginWork(extents);
  Strip strip{passes.front(),
              SmallVector<Value>(block.axes.size(), Int::i32(b, 0))};
  for (auto [dim, index] : llvm::zip(dims, indices))
    strip.work[dim] = index;
  return strip;
}

/// The transforms from the start of `strip` on, or null if every strip is full.
Value FftKernelBuilder::countRemaining(const Strip &strip) {
  const BlockPlan &block = strip.pass.block;
  Value size = getSize(block, block.stripDim);
  std::optional<int64_t> known = getConstantIntValue(size);
  if (plan.cluster > 1 ? known == plan.cluster * block.strip
                       : known.value_or(1) % block.strip == 0)
    return {};
  return Int(b, kernel.getSize(b, size)) -
         Int(b, strip.work[block.stripDim]) * block.strip;
}

/// Asks the L2 cache for the end of a later row, of which each block of a
/// cluster takes a piece.
void FftKernelBuilder::prefetch(const Strip &strip) {
  if (plan.cachedPoints == 0 || !nest.prefetched)
    return;
  Strided rows = nest.inputs[*nest.prefetched];
  rows.sizes = nest.output.sizes;
  rows.eraseDim(whole.dim);
  int64_t points = plan.cachedPoints * plan.cluster;
  rows.offset = Int(host, rows.offset) + (whole.getInputSize() - points);
  rows.insertDim(rows.getRank(), arith::ConstantIndexOp::create(host, points),
                 arith::ConstantIndexOp::create(host, 1));

  // A cluster's ranks count along the second factor.
  SmallVector<Value> indices = strip.work;
  auto *first = indices.begin() + whole.dim, *last = first + (plan.cluster > 1);
  Value piece = *last;
  indices.erase(first, last + 1);
  indices.push_back(piece);
  tile::PrefetchOp::create(b, kernel.getView(rows, {1, plan.cachedPoints}),
                           indices);
}

void FftKernelBuilder::transform(Points &block, const Strip &strip) {
  for (auto [index, next] : llvm::enumerate(block.plan.problem.transforms)) {
    if (index > 0 && plan.isPadded) {
      ChirpSpectrum spectrum(kernel, whole.length, plan.factors, whole.dim,
                             block.plan.axes.size());
      block.map([this, &strip, spectrum](const Chunk &chunk, Numbers points) {
        return spectrum.multiply(points, toProblem(chunk, strip),
                                 whole.inverse);
      });
    } else if (index > 0 &&
               transforms[index].getInput() != transforms[index - 1]) {
      block.map(
          [this, &strip, segment = index](const Chunk &chunk, Numbers points) {
            return computeSegment(toProblem(chunk, strip), segment, points);
          });
    }
    emitTransform(block, next);
  }
}

/// About the instructions in all kernels of `plan`: each stage's codelet, and
/// for each of its points a load, a twiddle factor and a store.
static int64_t estimateCode(const Plan &plan) {
  constexpr int64_t kPointInstructions = 12;
  int64_t count = 0;
  for (const MemoryPass &pass : plan.passes)
    for (const auto &run : pass.block.runs)
      for (const Stage &stage : run)
        count += std::ssize(Codelet::get(stage.radix.size).steps) +
                 kPointInstructions * stage.radix.size;
  return count;
}

void FftKernelBuilder::build() {
  if (estimateCode(plan) > kLongCode)
    kernel.kernel->setAttr(kStraightLineAttrName, b.getUnitAttr());
  Strip first = beginWork(), last{passes.back(), first.work};
  addOperands(first);
  Points head(kernel, first.pass.block, countRemaining(first),
              [&](const Chunk &chunk) -> Numbers {
                if (!scratch)
                  return readInput(chunk, first);
                Chunk at = toProblem(chunk, first);
                return twiddle(scratch->load(at, ComplexType::get(kernel.part)),
                               at, first.pass);
              });
  transform(head, first);

  // In a cluster, the rank of a block numbers its strip in both passes.
  std::optional<Points> tail;
  if (passes.size() > 1) {
    head.settle();
    std::swap(last.work[first.pass.block.stripDim],
              last.work[last.pass.block.stripDim]);
    transform(tail.emplace(kernel, last.pass.block, countRemaining(last),
                           [&](const Chunk &chunk) {
                             Chunk at = toProblem(chunk, last);
                             return twiddle(readCluster(at, head), at,
                                            last.pass);
                           }),
              last);
  }

  // The later it comes, the less can push its lines out again.
  prefetch(first);
  (tail ? *tail : head).drain([&](const Chunk &chunk, Numbers points) {
    if (passes.end() == plan.passes.end())
      return writeOutput(chunk, last, points);
    output->store(points, toProblem(chunk, last));
  });
  kernel.finish();
}

void fft::emitKernels(GroupOp op, const Nest &nest, const Plan &plan,
                      LaunchSite &site) {
  size_t together = plan.cluster > 1 ? plan.passes.size() : 1;
  for (ArrayRef<MemoryPass> rest = plan.passes; !rest.empty();
       rest = rest.drop_front(together))
    FftKernelBuilder(site, op, nest, plan, rest.take_front(together)).build();
}
