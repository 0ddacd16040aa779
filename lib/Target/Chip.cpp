//===- Chip.cpp - The table of GPU architectures --------------------------===//

#include "tc/Target/Chip.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tc;

static constexpr int64_t kKiB = 1024, kMiB = 1024 * kKiB;

static constexpr Card kA100{.multiprocessors = 108,
                            .gigahertz = 1.41,
                            .productsPerClock = 1024,
                            .f64ProductsPerClock = 64,
                            .gigabytesPerSecond = 2039,
                            .l2Bytes = 40 * kMiB,
                            .l2BytesPerClock = 3500};
static constexpr Card kRtx3090{.multiprocessors = 82,
                               .gigahertz = 1.695,
                               .productsPerClock = 256,
                               .f64ProductsPerClock = 2,
                               .gigabytesPerSecond = 936,
                               .l2Bytes = 6 * kMiB,
                               .l2BytesPerClock = 1400};
static constexpr Card kRtx4090{.multiprocessors = 128,
                               .gigahertz = 2.52,
                               .productsPerClock = 256,
                               .f64ProductsPerClock = 2,
                               .gigabytesPerSecond = 1008,
                               .l2Bytes = 72 * kMiB,
                               .l2BytesPerClock = 2000};
/// The SXM form, whose power limits its clock.
static constexpr Card kH100{.multiprocessors = 132,
                            .gigahertz = 1.475,
                            .productsPerClock = 2048,
                            .f64ProductsPerClock = 128,
                            .gigabytesPerSecond = 3000,
                            .l2Bytes = 50 * kMiB,
                            .l2BytesPerClock = 6150,
                            .neighbours = 16};

static constexpr Chip kChips[] = {
    {.name = "sm_80",
     .computeCapability = 80,
     .ptxFeature = "+ptx70",
     .sharedBytes = 163 * kKiB,
     .card = kA100},
    {.name = "sm_86",
     .computeCapability = 86,
     .ptxFeature = "+ptx71",
     .sharedBytes = 99 * kKiB,
     .card = kRtx3090},
    {.name = "sm_89",
     .computeCapability = 89,
     .ptxFeature = "+ptx84",
     .sharedBytes = 99 * kKiB,
     .card = kRtx4090,
     .hasFp8 = true},
    {.name = "sm_90a",
     .computeCapability = 90,
     .ptxFeature = "+ptx80",
     .sharedBytes = 227 * kKiB,
     .card = kH100,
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
