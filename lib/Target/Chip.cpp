//===- Chip.cpp - The table of GPU architectures --------------------------===//

#include "tc/Target/Chip.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tc;

static constexpr int64_t kKiB = 1024;

static constexpr Chip kChips[] = {
    {.name = "sm_80",
     .computeCapability = 80,
     .ptxFeature = "+ptx70",
     .sharedBytes = 163 * kKiB,
     .multiprocessors = 108,
     .productsPerByte = 77},
    {.name = "sm_86",
     .computeCapability = 86,
     .ptxFeature = "+ptx71",
     .sharedBytes = 99 * kKiB,
     .multiprocessors = 82,
     .productsPerByte = 38},
    {.name = "sm_89",
     .computeCapability = 89,
     .ptxFeature = "+ptx84",
     .sharedBytes = 99 * kKiB,
     .multiprocessors = 128,
     .productsPerByte = 82,
     .hasFp8 = true},
    {.name = "sm_90a",
     .computeCapability = 90,
     .ptxFeature = "+ptx80",
     .sharedBytes = 227 * kKiB,
     .multiprocessors = 132,
     .productsPerByte = 133,
     .maxClusterSize = 8,
     .hasTma = true,
     .hasWgmma = true,
     .hasStmatrix = true,
     .hasFp8 = true,
     .hasWideF64Mma = true,
     .hasEarlyLaunch = true},
};

ArrayRef<Chip> tc::getChips() { return kChips; }

llvm::Expected<const Chip *> tc::lookupChip(StringRef name) {
  for (const Chip &chip : kChips)
    if (name == chip.name || name == chip.name.rtrim('a'))
      return &chip;
  auto names = llvm::map_range(kChips, [](const Chip &c) { return c.name; });
  return llvm::createStringError("unknown chip '" + name +
                                 "'; the supported chips are " +
                                 llvm::join(names, ", "));
}

const Chip &tc::getChip(Operation *op) {
  // The tc dialect verifies the attribute, so the look-up cannot fail.
  for (; op; op = op->getParentOp())
    if (auto name = op->getAttrOfType<StringAttr>(kChipAttrName))
      return *llvm::cantFail(lookupChip(name));
  return *llvm::cantFail(lookupChip(kDefaultChip));
}
