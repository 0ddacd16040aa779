//===- TensorCores.cpp - What Tensor Cores multiply -----------------------===//

#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tile;

llvm::Error tile::checkOperands(const tc::Chip &chip, Type a, Type b) {
  if (!getAccumulatorType(a, b))
    return tc::makeError(
        "no chip multiplies {0} by {1}; the operands may be f16, bf16, f32, "
        "f64, i8 or i4, both the same, or any two of f8E4M3FN and f8E5M2",
        a, b);
  if (chip.findMmaSync(a))
    return llvm::Error::success();
  SmallVector<StringRef> names;
  for (const tc::Chip &other : tc::getChips())
    if (other.findMmaSync(a))
      names.push_back(other.name);
  return tc::makeError("{0} has no Tensor Cores for {1}; the chips that have "
                       "are {2} and any from sm_100 on",
                       chip.name, a, llvm::join(names, ", "));
}

llvm::Error tile::checkOperands(MmaOp mma) {
  return checkOperands(tc::getChip(mma), mma.getMmaOperandType(0),
                       mma.getMmaOperandType(1));
}

bool tile::usesWgmma(const tc::Chip &chip, Type operand) {
  return chip.hasWgmma && !operand.isF64();
}

bool tile::usesWgmma(MmaOp mma) {
  return !mma.getPerWarp() &&
         usesWgmma(tc::getChip(mma), mma.getOperandElementType(0));
}

bool tile::isTransposable(Type operand) {
  return getElementBytes(operand) == 2;
}

SmallVector<OperandUse> tile::getOperandUses(Value buffer) {
  SmallVector<OperandUse> uses;
  // Each tile that is reached, and whether it is transposed.
  SetVector<std::pair<Value, unsigned>> tiles;
  tiles.insert({buffer, 0});
  for (size_t next = 0; next < tiles.size(); ++next) {
    auto [tile, transposed] = tiles[next];
    for (OpOperand &use : tile.getUses()) {
      Operation *user = use.getOwner();
      unsigned index = use.getOperandNumber();
      if (auto mma = dyn_cast<MmaOp>(user); mma && index < 2)
        uses.push_back({mma, index, index == transposed});
      else if (isa<TransposeOp>(user))
        tiles.insert({user->getResult(0), 1 - transposed});
      else if (isa<ReadOp>(user) || user->hasTrait<OpTrait::Elementwise>())
        tiles.insert({user->getResult(0), transposed});
    }
  }
  return uses;
}

bool tile::accumulatesIn(MmaOp mma, LoopLikeOpInterface loop) {
  auto acc = dyn_cast<BlockArgument>(mma.getAcc());
  return acc && acc.getOwner()->getParentOp() == loop && acc.hasOneUse() &&
         mma->hasOneUse() && loop.getTiedLoopYieldedValue(acc)->get() == mma;
}
