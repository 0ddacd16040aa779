//===- Formats.cpp - Number formats of products ---------------------------===//

#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

using namespace mlir;
using namespace mlir::tc;

Type tc::getAccumulatorType(Type operand) {
  if (isa<IntegerType>(operand))
    return IntegerType::get(operand.getContext(), 32);
  return operand.isF64() ? operand : Float32Type::get(operand.getContext());
}

bool tc::needsKMajor(const Chip &chip, Type operand) {
  return tile::usesWgmma(chip, operand) && !tile::isTransposable(operand);
}

bool tc::prefersKMajor(const Chip &chip, Type operand) {
  // Otherwise `mma.sync` must gather its operands byte by byte.
  return needsKMajor(chip, operand) || tile::getElementBytes(operand) == 1;
}

bool tc::needsPartialSums(Type operand, bool splitF32) {
  return operand.isFloat(8) || (operand.isF32() && splitF32);
}
