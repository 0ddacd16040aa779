//===- Operand.cpp - A tensor that a kernel reads or writes ---------------===//

#include "Operand.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// Whether each pair of elements along `dim` is one aligned vector.
static bool hasAlignedPairs(const Strided &tensor, unsigned dim) {
  int64_t bytes = tensor.getElementBytes();
  return getStaticValue(tensor.strides[dim]) == 1 &&
         getStaticValue(tensor.sizes[dim]) % 2 == 0 &&
         Alignment::of(tensor.getRowStarts(dim), bytes).proven >= 2 * bytes;
}

Operand::Operand(Frame &kernel, const Strided &tensor,
                 std::optional<unsigned> packedDim)
    : kernel(&kernel), memory(kernel.getView(tensor)),
      start(Int::i64(kernel.b, 0)),
      hasPairs(packedDim && hasAlignedPairs(tensor, *packedDim)) {
  for (Value stride : tensor.strides) {
    std::optional<int64_t> known = getConstantIntValue(stride);
    strides.push_back(
        known ? Int::i64(kernel.b, *known)
              : kernel.getArgument(Int(kernel.host, stride).toI64()));
  }
}

Operand Operand::fetch(Frame &kernel, const Strided &tensor,
                       const BlockPlan &plan, ArrayRef<Value> work) {
  ImplicitLocOpBuilder &b = kernel.b;
  Coord shape = *plan.getInputTile();
  unsigned along = plan.problem.transforms.front().dim,
           columns = plan.problem.inputMinor,
           rows = columns == along ? plan.stripDim : along;

  Strided ordered{tensor.base, tensor.offset};
  SmallVector<Value> indices;
  auto take = [&](unsigned dim) {
    ordered.sizes.push_back(tensor.sizes[dim]);
    ordered.strides.push_back(tensor.strides[dim]);
    indices.push_back(work[dim]);
  };
  for (unsigned dim : llvm::seq<unsigned>(tensor.getRank()))
    if (dim != rows && dim != columns)
      take(dim);
  take(rows);
  take(columns);

  Operand fetched(kernel);
  fetched.memory = tile::AllocOp::create(
      b, tile::BufferType::get(b.getContext(), shape[0], shape[1],
                               tensor.getElementType(), {}));
  tile::CopyInOp::create(b, kernel.getView(ordered, shape), indices,
                         fetched.memory, tile::Engine::Threads,
                         ArrayRef<int64_t>(), /*tf32=*/false,
                         /*slots=*/IntegerAttr());
  fetched.strides.assign(tensor.getRank(), Int::i32(b, 0));
  fetched.strides[rows] = Int::i32(b, shape[1]);
  fetched.strides[columns] = Int::i32(b, 1);
  fetched.start = Int(b, work[plan.stripDim]) * -plan.strip *
                  fetched.strides[plan.stripDim];
  fetched.hasPairs = columns == along;
  return fetched;
}

Int Operand::getOffsets(const Chunk &chunk) const {
  ImplicitLocOpBuilder &b = kernel->b;
  auto widen = [&](Int part) {
    return start.getType().isInteger(64) ? extendSigned(part) : part;
  };
  Int base = splat(b, chunk.shape, start), shift = base * 0;
  for (auto [position, scalar] : llvm::zip_equal(chunk.positions, strides)) {
    Int stride = splat(b, chunk.shape, scalar);
    base = base + widen(position.base) * stride;
    shift = shift + widen(position.shift) * stride;
  }
  return movesPairs(chunk) ? (base >> 1) + (shift >> 1) : base + shift;
}

Numbers Operand::load(const Chunk &chunk, Type element) const {
  // Both halves of a pair make the same gather, and CSE keeps one.
  bool inPairs = movesPairs(chunk);
  ValueRange stored =
      gather(memory, getOffsets(chunk), inPairs ? 2 : 1, chunk.mask);
  return RegionTiles(*kernel, kernel->b, chunk.shape)
      .fromStorage(stored[inPairs ? chunk.half.value_or(0) : 0], element);
}

void Operand::store(Numbers points, const Chunk &chunk) const {
  SmallVector<Value> stored{
      RegionTiles(*kernel, kernel->b, chunk.shape).toStorage(points)};
  if (movesPairs(chunk)) {
    if (chunk.half == 0) {
      *chunk.firstHalf = stored.front();
      return;
    }
    stored.insert(stored.begin(), *chunk.firstHalf);
  }
  tile::ScatterOp::create(kernel->b, stored, memory, getOffsets(chunk),
                          chunk.mask);
}
