//===- Variant.cpp - What a kernel may assume -----------------------------===//

#include "Variant.h"
#include "tc/Target/Chip.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// A scalar of the host without which `element` has no effect, or null.
static Value getUseCondition(Value element) {
  for (; element.hasOneUse() && element.user_begin()->getNumResults() == 1;
       element = element.user_begin()->getResult(0)) {
    if (isa<AssertOp>(*element.user_begin()))
      return {};
    auto select = dyn_cast<arith::SelectOp>(*element.user_begin());
    if (select && select.getTrueValue() == element &&
        select.getCondition().getParentBlock() != select->getBlock())
      return select.getCondition();
  }
  return {};
}

Variant::Variant(ImplicitLocOpBuilder &b, FusedOp op, const LoopNest &nest,
                 bool aligned)
    : b(b), aligned(aligned),
      condition(b, arith::ConstantIntOp::create(b, 1, 1)) {
  size_t rows = nest.getRank() - 2;
  for (auto [index, factor] : llvm::enumerate(nest.factors)) {
    // The rows of a window cannot be its columns.
    bool isImage = op.getWindow() && (index == 0 || op.isDepthwise());
    add(factor, !isImage && factor.getContiguousDim() == factor.getRank() - 2,
        /*needsWholeRows=*/false);
  }
  for (auto [index, input, element] : llvm::enumerate(
           nest.inputs,
           op.getBody()->getArguments().drop_front(op.getNumProducts()))) {
    if (operands.size() < op.getNumWindowed()) {
      add(input, /*transposed=*/false, /*needsWholeRows=*/true);
      continue;
    }
    bool transposed = llvm::is_contained(nest.transposed, index);
    Strided view = broadcast(input, nest.sizes, rows + !transposed);
    if (Value isUsed = getUseCondition(element))
      emptyUnless(isUsed, view);
    add(view, transposed,
        /*needsWholeRows=*/true);
  }
  add(nest.output, /*transposed=*/false, /*needsWholeRows=*/true);
}

Strided Variant::broadcast(Strided input, ArrayRef<Value> sizes, size_t minor) {
  for (auto [dim, size, full] : llvm::enumerate(input.sizes, sizes)) {
    if (getConstantIntValue(size) || isSameSize(size, full))
      continue;
    Int isFull = Int(b, std::exchange(size, full)).equals(full);
    if (aligned && dim == minor && getStaticValue(input.strides[dim]) == 1)
      condition = condition & isFull;
    else
      input.strides[dim] = Int(b, input.strides[dim]) * isFull.toIndex();
  }
  return input;
}

void Variant::emptyUnless(Value isUsed, Strided &input) {
  for (auto [size, stride] : llvm::zip(input.sizes, input.strides)) {
    if (getStaticValue(stride) != 0) {
      size = Int(b, size) * Int(b, isUsed).toIndex();
      return;
    }
  }
}

int64_t Variant::promise(ValueRange counts, int64_t elementBytes,
                         int64_t most) {
  Alignment alignment = Alignment::of(counts, elementBytes);
  int64_t bytes =
      std::gcd(aligned ? alignment.possible : alignment.proven, most);
  condition = condition & areMultiples(b, counts, bytes / elementBytes);
  return bytes;
}

void Variant::add(Strided view, bool transposed, bool needsWholeRows) {
  size_t minor = view.getRank() - 1;
  if (transposed) {
    std::swap(view.sizes[minor], view.sizes[minor - 1]);
    std::swap(view.strides[minor], view.strides[minor - 1]);
  }
  int64_t element = view.getElementBytes();
  int64_t alignment = promise(
      view.getRowStarts(minor), element,
      getStaticValue(view.strides[minor]) == 1 ? kVectorBytes : element);
  bool isRowDynamic = needsWholeRows && !getConstantIntValue(view.sizes[minor]);
  operands.push_back(
      {view.build(b), transposed, alignment,
       isRowDynamic ? promise(view.sizes[minor], element, alignment) : 1});
}
