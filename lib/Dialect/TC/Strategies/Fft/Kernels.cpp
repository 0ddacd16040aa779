//===- Kernels.cpp - The kernels of a Fourier transform -------------------===//
//
// The transforms cut the region of a `tc.group` into segments. The first is
// computed as the points come in, the last as they go out, and the others in
// between. With several passes, the first and the last read and write the op's
// operands through windows that give each factor its stride.
//
//===----------------------------------------------------------------------===//

#include "Transforms.h"
#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Strategies/Fft.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

namespace {
/// How the factors' positions make an index along the transformed dimension.
struct Window {
  /// Empty if there is one pass.
  Factors weights;
  int64_t start = 0;

  /// The last factor counts fastest in time, and the first in frequency.
  static Window of(ArrayRef<int64_t> factors, bool ofFrequency) {
    Window window;
    for (size_t factor : llvm::seq(factors.size()))
      window.weights.push_back(
          llvm::product_of(ofFrequency ? factors.take_front(factor)
                                       : factors.drop_front(factor + 1)));
    return window;
  }

  /// Counts back from `length`.
  Window mirror(int64_t length) const {
    return {llvm::map_to_vector<4>(weights, std::negate()), length};
  }
};

/// Builds the kernels of one op.
class FftKernelBuilder {
public:
  FftKernelBuilder(LaunchSite &site, GroupOp op, const Nest &nest,
                   const Plan &plan)
      : site(site), host(site.b), op(op), transforms(op.getOps<DftOp>()),
        nest(nest), plan(plan), whole(nest.problem.transforms.front()) {}

  /// Builds and launches one kernel for `passes`.
  void build(ArrayRef<MemoryPass> passes);

private:
  SmallVector<Value> getSizes(const MemoryPass &pass, size_t segment) const;
  Strided place(Strided operand, const Window &window,
                ArrayRef<Value> sizes) const;
  Int getIndex(const Chunk &chunk, const Window &window,
               unsigned firstFactor = 0) const;
  Numbers computeSegment(const Chunk &chunk, const MemoryPass &pass,
                         size_t segment, Numbers points, const Window &window,
                         Value mask);

  Numbers readInput(const Chunk &chunk, const MemoryPass &pass);
  void writeOutput(const Chunk &chunk, const MemoryPass &pass, Numbers points);
  Complex readPrevious(const Chunk &chunk, const MemoryPass &pass,
                       const Points *previous);
  void transform(Points &block, const MemoryPass &pass);
  SmallVector<Value> beginWork(const BlockPlan &block);

  LaunchSite &site;
  ImplicitLocOpBuilder &host;
  GroupOp op;
  SmallVector<DftOp> transforms;

  const Nest &nest;
  const Plan &plan;
  /// The op's first transform: its only one, if there are several passes.
  Transform whole;
  Frame *kernel = nullptr;
};
} // namespace

//===----------------------------------------------------------------------===//
// The op's operands
//===----------------------------------------------------------------------===//

/// The sizes along the dimensions of `pass`, before the op's transform
/// `segment`.
SmallVector<Value> FftKernelBuilder::getSizes(const MemoryPass &pass,
                                              size_t segment) const {
  const Problem &problem = pass.block.problem;
  SmallVector<Value> sizes = nest.output.sizes;
  auto set = [&](unsigned dim, int64_t size) {
    sizes[dim] = arith::ConstantIndexOp::create(host, size);
  };
  if (!plan.factors.empty())
    sizes.insert(sizes.begin() + whole.dim, plan.factors.size() - 1, Value());
  for (unsigned factor : llvm::seq<unsigned>(plan.factors.size()))
    set(whole.dim + factor, problem.sizes[whole.dim + factor]);

  ArrayRef<Transform> own = problem.transforms;
  for (const Transform &done : own.take_front(segment))
    set(done.dim, done.getOutputSize());
  for (const Transform &next : llvm::reverse(own.drop_front(segment)))
    set(next.dim, next.getInputSize());
  return sizes;
}

Strided FftKernelBuilder::place(Strided operand, const Window &window,
                                ArrayRef<Value> sizes) const {
  if (!window.weights.empty())
    operand = nest.cut(host, operand, window.weights, window.start);
  operand.sizes.assign(sizes);
  return operand;
}

Int FftKernelBuilder::getIndex(const Chunk &chunk, const Window &window,
                               unsigned firstFactor) const {
  Int index =
      splat(kernel->b, chunk.getShape(), Int::i32(kernel->b, window.start));
  for (unsigned factor :
       llvm::seq<unsigned>(firstFactor, window.weights.size()))
    index = index + chunk.getIndex(whole.dim + factor) * window.weights[factor];
  return index;
}

/// What the region makes of `points`, the result of the transform before
/// `segment`, and of the inputs where `mask` holds.
Numbers FftKernelBuilder::computeSegment(const Chunk &chunk,
                                         const MemoryPass &pass, size_t segment,
                                         Numbers points, const Window &window,
                                         Value mask) {
  RegionTiles region(*kernel, kernel->b, chunk.getShape());

  if (segment > 0)
    region.bind(transforms[segment - 1], points);
  region.provide = [&](Value value) -> std::optional<Numbers> {
    auto element = dyn_cast<BlockArgument>(value);
    if (!element)
      return std::nullopt;
    Strided input = place(nest.inputs[element.getArgNumber()], window,
                          getSizes(pass, segment));
    bool isAhead =
        segment == 0 && !mask && element.getArgNumber() == nest.prefetched;
    return region.fromStorage(isAhead ? chunk.fetch(input)
                                      : chunk.load(input, mask),
                              element.getType());
  };
  return region.get(segment < transforms.size() ? transforms[segment].getInput()
                                                : op.getYielded().front());
}

Numbers FftKernelBuilder::readInput(const Chunk &chunk,
                                    const MemoryPass &pass) {
  Window window = Window::of(plan.factors, /*ofFrequency=*/pass.isBackward);
  auto read = [&](const Window &from, Value mask) {
    return computeSegment(chunk, pass, 0, {}, from, mask);
  };
  if (plan.factors.empty() || !(plan.isPadded || whole.realOutput))
    return read(window, Value());

  ImplicitLocOpBuilder &b = kernel->b;
  Int index = getIndex(chunk, window), isGiven = index < whole.getInputSize(),
      exists = index < whole.length;
  Complex points = Complex::of(b, read(window, isGiven));
  if (whole.realOutput) {
    // The upper half mirrors the lower, and a frequency that is its own image
    // is real.
    Complex mirrored = Complex::of(
        b, read(window.mirror(whole.length), exists & isGiven.equals(0)));
    points = points.where(isGiven, mirrored.conjugate());
    points.im =
        points.im.where((index * 2 % whole.length).equals(0).equals(0), 0.0);
  }
  if (plan.isPadded)
    points =
        (points * getChirp(b, index, whole.length).conjugate(whole.inverse))
            .where(exists);
  return points;
}

void FftKernelBuilder::writeOutput(const Chunk &chunk, const MemoryPass &pass,
                                   Numbers points) {
  ImplicitLocOpBuilder &b = kernel->b;
  Window window = Window::of(plan.factors, /*ofFrequency=*/!pass.isBackward);
  auto write = [&](Numbers values, const Window &to, Value mask) {
    values = computeSegment(chunk, pass, transforms.size(), values, to, mask);
    chunk.store(RegionTiles(*kernel, b, chunk.getShape()).toStorage(values),
                place(nest.output, to, getSizes(pass, transforms.size())),
                mask);
  };
  if (plan.factors.empty() || !(plan.isPadded || whole.realInput))
    return write(points, window, Value());

  Int index = getIndex(chunk, window), isKept = index < whole.getOutputSize();
  if (plan.isPadded) {
    Complex result = Complex::of(b, points) *
                     getChirp(b, index, whole.length).conjugate(whole.inverse);
    return write(whole.realOutput ? Numbers{result.re} : result, window,
                 isKept);
  }
  // Only half of the first factor was transformed. Its frequencies beyond the
  // result are the images of those that the other half would give.
  write(points, window, isKept);
  Int hasImage = (chunk.getIndex(whole.dim) * 2 % plan.factors.front())
                     .equals(0)
                     .equals(0);
  write(Complex::of(b, points).conjugate(), window.mirror(whole.length),
        hasImage & isKept.equals(0));
}

//===----------------------------------------------------------------------===//
// Between passes
//===----------------------------------------------------------------------===//

/// The points that the pass before has left, in scratch memory or in the blocks
/// of `previous`, times their twiddle factors.
Complex FftKernelBuilder::readPrevious(const Chunk &chunk,
                                       const MemoryPass &pass,
                                       const Points *previous) {
  ImplicitLocOpBuilder &b = kernel->b;
  auto read = [&]() -> Numbers {
    if (!previous)
      return RegionTiles(*kernel, b, chunk.getShape())
          .fromStorage(
              chunk.fetch(nest.getScratch(host, plan, op.getScratch()).first),
              ComplexType::get(b.getF32Type()));
    // This block's strip is whole there, and its transforms are cut into
    // strips.
    SmallVector<Int> positions = previous->getPositions(chunk);
    unsigned along = previous->plan.stripDim, across = pass.block.stripDim;
    Int owner = positions[along] / previous->plan.strip;
    positions[along] = positions[along] % previous->plan.strip;
    positions[across] = chunk.getIndex(across);
    Value mask = combineMasks(b, chunk.getMask(pass.block.getInputExtents()),
                              positions[across] < previous->extents[across]);
    return previous->read(positions, mask, owner);
  };
  Complex points = Complex::of(b, read());

  // The frequency of the earlier factor times the time of all later ones.
  unsigned earlier = pass.factor - !pass.isBackward;
  Int power = chunk.getIndex(whole.dim + earlier) *
              getIndex(chunk, Window::of(plan.factors, /*ofFrequency=*/false),
                       earlier + 1);
  int64_t order = llvm::product_of(ArrayRef(plan.factors).drop_front(earlier));
  return points * getRoot(b, power, order)
                      .conjugate(pass.block.problem.transforms.front().inverse);
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

void FftKernelBuilder::transform(Points &block, const MemoryPass &pass) {
  for (auto [index, next] : llvm::enumerate(pass.block.problem.transforms)) {
    if (index > 0 && plan.isPadded)
      multiplyBySpectrum(block,
                         getChirpSpectrum(host, whole.length, plan.factors,
                                          whole.dim, block.extents.size()),
                         whole.inverse);
    else if (index > 0 && transforms[index].getInput() != transforms[index - 1])
      block.map(
          [this, &pass, segment = index](const Chunk &chunk, Numbers points) {
            return computeSegment(chunk, pass, segment, points, {}, Value());
          });
    emitTransform(block, next);
  }
}

/// Opens the loop over all blocks' work, and gives its index along each
/// dimension. The strips come last, so that neighbours run together.
SmallVector<Value> FftKernelBuilder::beginWork(const BlockPlan &block) {
  SmallVector<unsigned> dims;
  for (unsigned dim : llvm::seq<unsigned>(block.axes.size()))
    if (dim != block.stripDim && !block.problem.find(dim))
      dims.push_back(dim);
  dims.push_back(block.stripDim);

  SmallVector<Value> sizes = getSizes({block}, 0);
  auto extents = llvm::map_to_vector(dims, [&](unsigned dim) -> Value {
    return Int(host, sizes[dim]).ceilDiv(block.axes[dim].getPoints());
  });
  if (plan.cluster > 1)
    extents.back() = arith::ConstantIndexOp::create(host, plan.cluster);
  ValueRange indices = kernel->beginWork(extents);
  SmallVector<Value> work(sizes.size(), Int::i32(kernel->b, 0));
  for (auto [dim, index] : llvm::zip(dims, indices))
    work[dim] = index;
  return work;
}

void FftKernelBuilder::build(ArrayRef<MemoryPass> passes) {
  const MemoryPass &first = passes.front(), &last = passes.back();
  Frame built(site, op.getScheduleAttr(), first.block.warps, first.block.stages,
              plan.cluster);
  kernel = &built;
  SmallVector<Value> work = beginWork(first.block);

  Points head(built, first.block, work, [&](const Chunk &chunk) -> Numbers {
    return &first == plan.passes.begin() ? readInput(chunk, first)
                                         : readPrevious(chunk, first, nullptr);
  });
  transform(head, first);

  // In a cluster, the rank of a block numbers its strip in both passes.
  std::optional<Points> tail;
  if (passes.size() > 1) {
    head.flush();
    std::swap(work[first.block.stripDim], work[last.block.stripDim]);
    transform(tail.emplace(built, last.block, work,
                           [&](const Chunk &chunk) {
                             return readPrevious(chunk, last, &head);
                           }),
              last);
  }

  (tail ? *tail : head).drain([&](const Chunk &chunk, Numbers points) {
    if (&last == &plan.passes.back())
      return writeOutput(chunk, last, points);
    chunk.store(RegionTiles(built, built.b, chunk.getShape()).toStorage(points),
                nest.getScratch(host, plan, op.getScratch()).first);
  });
  built.launch();
  kernel = nullptr;
}

void fft::emitKernels(GroupOp op, const Nest &nest, const Plan &plan,
                      LaunchSite &site) {
  FftKernelBuilder builder(site, op, nest, plan);
  size_t together = plan.cluster > 1 ? plan.passes.size() : 1;
  for (ArrayRef<MemoryPass> rest = plan.passes; !rest.empty();
       rest = rest.drop_front(together))
    builder.build(rest.take_front(together));
}
