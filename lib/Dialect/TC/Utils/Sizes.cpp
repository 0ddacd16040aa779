//===- Sizes.cpp - What is known of dynamic sizes -------------------------===//

#include "tc/Dialect/TC/Utils/Sizes.h"

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tc;

/// Guesses a product, such as the pixels of a batch of images, factor by
/// factor.
static int64_t guessProduct(Value size, int64_t unknown) {
  constexpr int64_t kUnknownFactor = 32;
  int64_t product = 1, least = 0;
  while (size) {
    auto outer = size.getDefiningOp<arith::MulIOp>();
    Value factor = outer ? outer.getRhs() : size;
    size = outer ? outer.getLhs() : Value();
    bool isKnown =
        getConstantIntValue(factor) || factor.getDefiningOp<arith::MinSIOp>();
    product =
        std::min(product * (isKnown ? std::clamp<int64_t>(guessSize(factor), 0,
                                                          tile::kMaxExtent)
                                    : kUnknownFactor),
                 tile::kMaxExtent);
    least = isKnown ? least : unknown;
  }
  return std::max(product, least);
}

int64_t tc::guessSize(OpFoldResult mixed) {
  constexpr int64_t kUnknownSize = 4096;
  if (std::optional<int64_t> known = getConstantIntValue(mixed))
    return *known;
  auto size = cast<Value>(mixed);
  if (auto bounded = size.getDefiningOp<arith::MinSIOp>())
    return std::min(guessSize(bounded.getLhs()), guessSize(bounded.getRhs()));
  if (size.getDefiningOp<arith::MulIOp>())
    return guessProduct(size, kUnknownSize);
  return kUnknownSize;
}

int64_t tc::getUpperBound(Value size) {
  if (auto bounded = size.getDefiningOp<arith::MinSIOp>())
    return std::min(getUpperBound(bounded.getLhs()),
                    getUpperBound(bounded.getRhs()));
  return getConstantIntValue(size).value_or(INT64_MAX);
}

/// Whether the host function fails unless the size `first` is `second`.
static bool isAssertedEqual(OpFoldResult first, OpFoldResult second) {
  if (isa<Attribute>(first))
    return isEqualConstantIntOrValue(first, second);
  SetVector<Value> equal;
  equal.insert(cast<Value>(first));
  for (size_t next = 0; next < equal.size(); ++next) {
    if (isEqualConstantIntOrValue(equal[next], second))
      return true;
    if (getConstantIntValue(equal[next]))
      continue;
    for (Operation *user : equal[next].getUsers())
      if (auto test = dyn_cast<arith::CmpIOp>(user);
          test && test.getPredicate() == arith::CmpIPredicate::eq &&
          llvm::any_of(test->getUsers(), llvm::IsaPred<cf::AssertOp>))
        equal.insert_range(test.getOperands());
  }
  return false;
}

namespace {
/// A size as a number times some values.
struct Product {
  uint64_t constant = 1;
  SmallVector<Value> factors;

  explicit Product(ArrayRef<OpFoldResult> sizes) {
    for (OpFoldResult size : sizes)
      multiply(size);
  }
  void multiply(OpFoldResult size) {
    constexpr size_t kMostFactors = 16;
    if (std::optional<int64_t> known = getConstantIntValue(size)) {
      constant *= *known;
    } else if (auto both = cast<Value>(size).getDefiningOp<arith::MulIOp>();
               both && factors.size() < kMostFactors) {
      multiply(both.getLhs());
      multiply(both.getRhs());
    } else {
      factors.push_back(cast<Value>(size));
    }
  }
};
} // namespace

bool tc::isKnownProduct(ArrayRef<OpFoldResult> sizes, OpFoldResult total) {
  auto isEqual = [](OpFoldResult first, OpFoldResult second) {
    return isAssertedEqual(first, second) || isAssertedEqual(second, first);
  };
  if (sizes.size() == 1 && isEqual(sizes.front(), total))
    return true;
  Product left(sizes), right(total);
  return left.constant == right.constant &&
         llvm::equal(left.factors, right.factors, isEqual);
}
