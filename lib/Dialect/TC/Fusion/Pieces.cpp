//===- Pieces.cpp - Pads and concatenations as indexing -------------------===//

#include "tc/Dialect/TC/Fusion/Pieces.h"

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/Fusion/Pointwise.h"
#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// Whether the next update of the chain is all that uses `insert`.
static bool isContinued(tensor::InsertSliceOp insert) {
  auto next = insert->hasOneUse()
                  ? dyn_cast<tensor::InsertSliceOp>(*insert->user_begin())
                  : nullptr;
  return next && next.getDest() == insert.getResult() &&
         next->getBlock() == insert->getBlock();
}

/// Whether one group does better than a kernel for each piece of `chain`.
static bool isWorthIndexing(ArrayRef<tensor::InsertSliceOp> chain,
                            ArrayRef<OpFoldResult> sizes) {
  double launch = getLaunchClocks(getChip(chain.front())), gain = -launch;
  size_t arrays = 1, tables = 0;
  int64_t length = 0;
  auto absorb = [&](GroupOp producer) {
    gain += estimateGain(producer, guessCount(sizes));
    arrays += countArrays(producer) - producer.getNumOutputs();
    length += getLength(producer);
  };
  // Any other tensor is better updated in place.
  Value base = tensor::InsertSliceOp(chain.front()).getDest();
  if (base.getDefiningOp<tensor::EmptyOp>()) {
    if (chain.size() == 1)
      return false;
  } else if (GroupOp fill = getPointwiseProducer(base);
             fill && (isRematerializable(fill) ||
                      (fill == base.getDefiningOp() && fill->hasOneUse() &&
                       fill->getBlock() == chain.front()->getBlock()))) {
    absorb(fill);
  } else {
    return false;
  }

  auto fits = [](int64_t number) { return number <= tile::kMaxExtent; };
  for (tensor::InsertSliceOp insert : chain) {
    if (insert.getDroppedDims().any() || !insert.getStrides().empty() ||
        !llvm::all_of(insert.getStaticStrides(), fits) ||
        !llvm::all_of(insert.getType().getShape(), fits))
      return false;
    if (!getInPlaceProducer(insert)) {
      // Each thread tests each piece, for several elements at once.
      gain += launch - getIssueClocks(getChip(insert), guessCount(sizes));
      ++tables;
    } else if (GroupOp producer = getPointwiseProducer(insert.getSource())) {
      absorb(producer);
    } else {
      return false;
    }
  }
  return gain > 0 &&
         arrays + llvm::divideCeil(tables, kTablesPerArray) <= kMaxArrays &&
         length <= kMaxLength;
}

/// The element of the result of `insert` at `positions`, where `before` is that
/// of its destination, or null if that has no values.
static Value selectPiece(ImplicitLocOpBuilder &b, tensor::InsertSliceOp insert,
                         ArrayRef<OpFoldResult> sizes, ArrayRef<Int> positions,
                         Value before) {
  Int isInside(b, arith::ConstantIntOp::create(b, 1, 1));
  Indices indices;
  for (auto [position, all, offset, size, step] :
       llvm::zip(positions, sizes, insert.getMixedOffsets(),
                 insert.getMixedSizes(), insert.getStaticStrides())) {
    Int distance = position - createNumber(b, offset);
    indices.push_back(distance / step);
    if (!isKnownProduct(size, all))
      isInside = isInside & (distance % step).equals(0) &
                 (indices.back() < createNumber(b, size));
  }
  Value piece = getInPlaceProducer(insert)
                    ? computeElement(b, insert.getSource(), indices)
                    : readElement(b, insert.getSource(), indices);
  return before ? arith::SelectOp::create(b, isInside, piece, before) : piece;
}

bool tc::indexChain(tensor::InsertSliceOp last) {
  if (isContinued(last))
    return false;
  SmallVector<tensor::InsertSliceOp> chain;
  for (auto insert = last; insert && (insert == last || isContinued(insert));
       insert = insert.getDest().getDefiningOp<tensor::InsertSliceOp>())
    chain.push_back(insert);
  std::reverse(chain.begin(), chain.end());
  Value base = chain.front().getDest();
  if (!isa_and_present<tensor::EmptyOp, GroupOp>(base.getDefiningOp()))
    return false;
  SmallVector<OpFoldResult> sizes = resolveSizes(last, base);
  if (!isWorthIndexing(chain, sizes))
    return false;

  ImplicitLocOpBuilder b(last.getLoc(), last);
  GroupOp group = createGroup(b, last.getType(), sizes, {}, [&](ValueRange) {
    Indices positions = createPositions(b, sizes.size());
    Value element = base.getDefiningOp<GroupOp>()
                        ? computeElement(b, base, positions)
                        : Value();
    for (tensor::InsertSliceOp insert : chain)
      element = selectPiece(b, insert, sizes, positions, element);
    return element;
  });
  tidy(group);
  last.replaceAllUsesWith(group.getResult(0));
  eraseUnused(last.getResult());
  return true;
}
