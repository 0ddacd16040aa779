//===- Parts.cpp - Adding the parts of a split K --------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Parts.h"

#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

/// The rows of a piece that let the busiest block finish first.
static int64_t choosePiece(KernelOp kernel, Type sum, int64_t products) {
  // What a thread may hold of the totals, and what a round costs beside them.
  constexpr int64_t kMostBytes = 128, kOverheadBytes = 32;
  auto [rows, columns] = getTileShape(sum);
  int64_t element = getElementBytes(sum), best = 1;
  std::pair<int64_t, int64_t> least{INT64_MAX, 0};
  for (int64_t height = 1; height <= rows; ++height) {
    if (rows % height != 0)
      continue;
    int64_t bytes =
        getCoalescedLayout(kernel.getContext(), {height, columns},
                           tc::kVectorBytes / element, kernel.getComputeWarps())
            .getCount(Owner::Register) *
        element * products;
    int64_t time =
        llvm::divideCeilSigned(rows / height, kernel.getClusterSize()) *
        (bytes + kOverheadBytes);
    if (std::pair rank(std::max(bytes, kMostBytes), time); rank < least)
      std::tie(least, best) = std::pair(rank, height);
  }
  return best;
}

void tc::addInCluster(ImplicitLocOpBuilder &b, KernelOp kernel, Value part,
                      ValueRange sums, FinishPiece finish) {
  Type type = sums.front().getType(), element = getTileElementType(type);
  Coord shape = getTileShape(type);
  auto buffers = llvm::map_to_vector(sums, [&](Value sum) -> Value {
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), shape[0], shape[1], element, {}));
    WriteOp::create(b, sum, buffer);
    return buffer;
  });

  int64_t height = choosePiece(kernel, type, std::ssize(sums));
  int64_t pieces = shape[0] / height, parts = kernel.getClusterSize();
  auto loop =
      scf::ForOp::create(b, part, Int::i32(b, pieces), Int::i32(b, parts));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Int row = Int(b, loop.getInductionVar()) * height;
  auto totals = llvm::map_to_vector(buffers, [&](Value buffer) {
    Value total;
    for (int64_t block : llvm::seq(parts)) {
      Value piece = ReadPeerOp::create(
          b, RankedTensorType::get({height, shape[1]}, element), buffer, row,
          Int::i32(b, block));
      total = total ? createSum(b, total, piece) : piece;
    }
    return total;
  });
  finish(loop.getInductionVar(), pieces, totals);
}

static SmallVector<Value> prepend(Value first, ValueRange rest) {
  SmallVector<Value> all{first};
  llvm::append_range(all, rest);
  return all;
}

static int64_t countStored(Value scratch) {
  return cast<MemRefType>(scratch.getType()).getDimSize(0);
}

static Value viewScratch(ImplicitLocOpBuilder &b, Value scratch, Type tile) {
  return ViewOp::create(b, getViewType(tile), scratch, Value(),
                        tc::kVectorBytes, tc::kVectorBytes);
}

void tc::storePart(ImplicitLocOpBuilder &b, Value scratch, Value part,
                   ValueRange indices, ValueRange sums) {
  int64_t parts = countStored(scratch) / std::ssize(sums);
  for (auto [product, sum] : llvm::enumerate(sums))
    StoreOp::create(
        b, sum, viewScratch(b, scratch, sum.getType()),
        prepend(Int(b, part) + static_cast<int64_t>(product) * parts, indices));
}

SmallVector<Value> tc::addStoredParts(ImplicitLocOpBuilder &b, Value scratch,
                                      int64_t parts, Coord shape,
                                      ValueRange indices) {
  auto type =
      RankedTensorType::get(shape, getTileElementType(scratch.getType()));
  Value view = viewScratch(b, scratch, type);
  auto load = [&](Value index) -> Value {
    return LoadOp::create(b, type, view, prepend(index, indices));
  };

  // Adds the parts from `from` to `to` in order, with `step` loads in flight.
  auto add = [&](Value total, int64_t from, int64_t to, int64_t step) -> Value {
    if (from == to)
      return total;
    auto loop = scf::ForOp::create(b, Int::i32(b, from), Int::i32(b, to),
                                   Int::i32(b, step), total);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    total = loop.getRegionIterArg(0);
    for (Value part : llvm::map_to_vector(llvm::seq(step), [&](int64_t next) {
           return load(Int(b, loop.getInductionVar()) + next);
         }))
      total = createSum(b, total, part);
    scf::YieldOp::create(b, total);
    return loop.getResult(0);
  };

  // A small result has many parts and few blocks, which would wait for one load
  // after another. A tile of whole rows has no registers to spare.
  constexpr int64_t kInFlight = 8, kMostElements = 1024;
  int64_t batched = shape[0] * shape[1] <= kMostElements
                        ? (parts - 1) / kInFlight * kInFlight
                        : 0;
  SmallVector<Value> totals;
  for (int64_t first = 0; first < countStored(scratch); first += parts) {
    int64_t rest = first + 1 + batched;
    Value total = add(load(Int::i32(b, first)), first + 1, rest, kInFlight);
    totals.push_back(add(total, rest, first + parts, 1));
  }
  return totals;
}
