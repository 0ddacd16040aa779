//===- Formats.cpp - Number formats of products ---------------------------===//

#include "tc/Dialect/TC/Transforms/Formats.h"
#include "tc/Support/Error.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace mlir::tc;

Type tc::getAccumulatorType(Type operand) {
  if (isa<IntegerType>(operand))
    return IntegerType::get(operand.getContext(), 32);
  return operand.isF64() ? operand : Float32Type::get(operand.getContext());
}

llvm::Error tc::checkFormat(const Chip &, Type a, Type b) {
  if (a != b || !isa<Float16Type, BFloat16Type>(a))
    return makeError("no chip multiplies {0} by {1}; use f16 or bf16", a, b);
  return llvm::Error::success();
}

bool tc::needsKMajor(const Chip &chip, Type operand) {
  return chip.hasWgmma && !operand.isF64() &&
         operand.getIntOrFloatBitWidth() != 16;
}

bool tc::prefersKMajor(const Chip &chip, Type operand) {
  return needsKMajor(chip, operand) || operand.getIntOrFloatBitWidth() == 8;
}
