//===- Points.cpp - The points that a block holds -------------------------===//

#include "Points.h"
#include "Butterflies.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static SmallVector<int64_t> countChunks(ArrayRef<int64_t> extents,
                                        const ChunkShape &shape) {
  SmallVector<int64_t> counts;
  for (auto [dim, extent] : llvm::enumerate(extents))
    counts.push_back(llvm::divideCeilSigned(extent, shape.getSide(dim)));
  return counts;
}

//===----------------------------------------------------------------------===//
// Chunk
//===----------------------------------------------------------------------===//

Chunk::Chunk(Frame &kernel, const BlockPlan &plan, ArrayRef<Value> work,
             ArrayRef<int64_t> extents, const ChunkShape &shape, Int step)
    : kernel(kernel), plan(plan), work(work), shape(shape),
      counts(countChunks(extents, shape)), steps(counts.size()) {
  int64_t rest = llvm::product_of(counts);
  for (size_t dim = counts.size(); dim-- > 0; step = step / counts[dim]) {
    rest /= counts[dim];
    steps[dim] = rest == 1 && counts[dim] > 1 ? step : step % counts[dim];
  }
}

Int Chunk::getPosition(unsigned dim) const {
  ImplicitLocOpBuilder &b = kernel.b;
  Int first = splat(b, shape.sides, Int(b, steps[dim]) * shape.getSide(dim));
  return shape.getSide(dim) == 1
             ? first
             : first + iota(b, shape.sides, dim == shape.dims[1]);
}

Int Chunk::getIndex(unsigned dim) const {
  return getPosition(dim) +
         splat(kernel.b, shape.sides,
               Int(kernel.b, work[dim]) * plan.axes[dim].getPoints());
}

Value Chunk::getMask(ArrayRef<int64_t> extents) const {
  Value mask;
  for (auto [dim, extent] : llvm::enumerate(extents))
    if (counts[dim] * shape.getSide(dim) > extent)
      mask = combineMasks(kernel.b, mask, getPosition(dim) < extent);
  return mask;
}

SmallVector<Value> Chunk::getTileIndices() const {
  SmallVector<Value> indices;
  auto take = [&](unsigned dim) {
    indices.push_back(Int(kernel.b, work[dim]) * counts[dim] + steps[dim]);
  };
  for (unsigned dim : llvm::seq<unsigned>(counts.size()))
    if (!llvm::is_contained(shape.dims, dim))
      take(dim);
  llvm::for_each(shape.dims, take);
  return indices;
}

Value Chunk::load(const Strided &operand, Value mask) const {
  return tile::LoadOp::create(
      kernel.b, RankedTensorType::get(shape.sides, operand.getElementType()),
      kernel.getView(operand, shape), getTileIndices(), mask);
}

Value Chunk::fetch(const Strided &operand) const {
  if (plan.stages == 1)
    return load(operand);
  ImplicitLocOpBuilder &b = kernel.b;
  Value buffer = tile::AllocOp::create(
      b, tile::BufferType::get(b.getContext(), shape.sides[0], shape.sides[1],
                               operand.getElementType(), {}));
  tile::CopyInOp::create(b, kernel.getView(operand, shape), getTileIndices(),
                         buffer, tile::Engine::Threads, ArrayRef<int64_t>());
  return tile::readWhole(b, buffer);
}

void Chunk::store(Value tile, const Strided &operand, Value mask) const {
  tile::StoreOp::create(kernel.b, tile, kernel.getView(operand, shape),
                        getTileIndices(), mask);
}

//===----------------------------------------------------------------------===//
// Points
//===----------------------------------------------------------------------===//

Points::Points(Frame &kernel, const BlockPlan &plan, ArrayRef<Value> work,
               Source source)
    : kernel(kernel), plan(plan), extents(plan.getInputExtents()), work(work),
      buffer(kernel.allocate(plan.workPoints)),
      tables(kernel.loadTable(computeTables(plan))), source(std::move(source)) {
  for (const Axis &axis : plan.axes)
    digits.push_back(axis.digits);
  if (const Transform &first = plan.problem.transforms.front();
      first.realOutput && plan.axes[first.dim].isPacked)
    form = Form::HalfSpectrum;
}

SmallVector<Int> Points::getPositions(const Chunk &chunk) const {
  return llvm::map_to_vector(
      llvm::seq<unsigned>(extents.size()),
      [&](unsigned dim) { return chunk.getPosition(dim); });
}

Int Points::getOffset(ArrayRef<Int> positions) const {
  Int offset = positions.front() * 0;
  for (auto [position, axis, own] : llvm::zip(positions, plan.axes, digits)) {
    Int part = applyDigits(position, own);
    if (axis.isPacked && form == Form::HalfSpectrum)
      part = position.equals(plan.problem.transforms.front().length / 2)
                 .equals(0)
                 .select(part, axis.spare);
    offset = offset + part;
  }
  return offset;
}

/// Two neighbouring real points are the parts of a complex one.
Int Points::getRealOffset(SmallVector<Int> positions) const {
  Int &along = positions[plan.problem.transforms.front().dim];
  Int part = along % 2;
  along = along / 2;
  return getOffset(positions) * 2 + part;
}

Complex Points::read(ArrayRef<Int> positions, Value mask, Value block) const {
  return gather(kernel.b, buffer, getOffset(positions), mask, block);
}

void Points::write(Complex points, ArrayRef<Int> positions, Value mask) const {
  scatter(kernel.b, points, buffer, getOffset(positions), mask);
}

void Points::sweep(ArrayRef<int64_t> extents, const ChunkShape &shape,
                   function_ref<void(const Chunk &)> visit) {
  forEachStep(kernel.b, llvm::product_of(countChunks(extents, shape)),
              [&](Int step) {
                visit(Chunk(kernel, plan, work, extents, shape, step));
              });
}

void Points::sweep(ArrayRef<int64_t> extents,
                   function_ref<void(const Chunk &)> visit) {
  sweep(extents, plan.chooseChunk(extents, plan.problem.outputMinor), visit);
}

void Points::map(const std::function<Numbers(const Chunk &, Numbers)> &change) {
  source = [change, before = source](const Chunk &chunk) {
    return change(chunk, before(chunk));
  };
  isInBuffer = false;
}

void Points::reinterpret(unsigned dim, int64_t extent, Form newForm) {
  extents[dim] = extent;
  form = newForm;
  isInBuffer = true;
  source = [this, held = extents](const Chunk &chunk) -> Numbers {
    if (form != Form::Real)
      return read(getPositions(chunk), chunk.getMask(held));
    Type type = RankedTensorType::get(chunk.getShape(), kernel.b.getF32Type());
    return {tile::GatherOp::create(kernel.b, type, buffer,
                                   getRealOffset(getPositions(chunk)),
                                   chunk.getMask(held), Value())
                .getResult(0)};
  };
}

void Points::flush() {
  if (isInBuffer)
    return;
  auto put = [&](const Chunk &chunk) {
    Numbers points = source(chunk);
    if (points.im) {
      write(Complex::of(kernel.b, points), getPositions(chunk),
            chunk.getMask(extents));
      return;
    }
    form = Form::Real;
    tile::ScatterOp::create(kernel.b, points.re, buffer,
                            getRealOffset(getPositions(chunk)),
                            chunk.getMask(extents));
  };
  if (std::exchange(isFirstSweep, false))
    sweep(extents, plan.inputChunk, put);
  else
    sweep(extents, put);
  reinterpret(0, extents[0], form);
}

void Points::runStages(unsigned dim, bool inverse) {
  flush();
  for (const Stage &stage : plan.runs[nextRun++])
    emitStage(kernel.b, plan, stage, inverse, buffer, tables);
  std::reverse(digits[dim].begin(), digits[dim].end());
}

void Points::drain(function_ref<void(const Chunk &, Numbers)> sink) {
  sweep(extents, [&](const Chunk &chunk) { sink(chunk, source(chunk)); });
}
