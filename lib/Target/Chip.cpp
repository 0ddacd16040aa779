//===- Chip.cpp - The table of GPU architectures --------------------------===//

#include "tc/Target/Chip.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <mutex>

using namespace mlir;
using namespace mlir::tc;

static constexpr int64_t kKiB = 1024, kMiB = 1024 * kKiB;

static constexpr Card kV100{.multiprocessors = 80,
                            .gigahertz = 1.53,
                            .productsPerClock = 512,
                            .f64ProductsPerClock = 32,
                            .gigabytesPerSecond = 900,
                            .l2Bytes = 6 * kMiB,
                            .l2BytesPerClock = 1400};
/// Its power limits its clock.
static constexpr Card kT4{.multiprocessors = 40,
                          .gigahertz = 1.1,
                          .boostGigahertz = 1.59,
                          .productsPerClock = 512,
                          .f64ProductsPerClock = 2,
                          .gigabytesPerSecond = 320,
                          .l2Bytes = 4 * kMiB,
                          .l2BytesPerClock = 800};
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
                            .boostGigahertz = 1.755,
                            .productsPerClock = 2048,
                            .f64ProductsPerClock = 128,
                            .gigabytesPerSecond = 3000,
                            .l2Bytes = 50 * kMiB,
                            .l2BytesPerClock = 6150,
                            .neighbours = 16};

using enum MmaFormat;

static constexpr MmaSync kVoltaMma[] = {{F16, 8, 4, /*hasQuadPairs=*/true}};
static constexpr MmaSync kTuringMma[] = {
    {F16, 16, 8}, {I8, 8, 16}, {I4, 8, 32}};
static constexpr MmaSync kAmpereMma[] = {{F16, 16, 16}, {BF16, 16, 16},
                                         {TF32, 16, 8}, {F64, 8, 4},
                                         {I8, 16, 32},  {I4, 16, 64}};
static constexpr MmaSync kAdaMma[] = {
    {F16, 16, 16}, {BF16, 16, 16}, {TF32, 16, 8}, {F64, 8, 4},
    {I8, 16, 32},  {I4, 16, 64},   {FP8, 16, 32}};
/// The f64 product of 8 rows has half the speed here. One of i4 would assemble,
/// but only to code that widens its operands.
static constexpr MmaSync kHopperMma[] = {{F16, 16, 16}, {BF16, 16, 16},
                                         {TF32, 16, 8}, {F64, 16, 4},
                                         {I8, 16, 32},  {FP8, 16, 32}};

static constexpr Chip kChips[] = {
    {.name = "sm_70",
     .computeCapability = 70,
     .ptxFeature = "+ptx64",
     .mmaSync = kVoltaMma,
     .sharedBytes = 96 * kKiB,
     .card = kV100,
     .hasAsyncCopy = false,
     .hasLdmatrix = false,
     .hasPairedCvt = false},
    {.name = "sm_75",
     .computeCapability = 75,
     .ptxFeature = "+ptx65",
     .mmaSync = kTuringMma,
     .sharedBytes = 64 * kKiB,
     .card = kT4,
     .hasAsyncCopy = false,
     .hasPairedCvt = false},
    {.name = "sm_80",
     .computeCapability = 80,
     .ptxFeature = "+ptx70",
     .mmaSync = kAmpereMma,
     .sharedBytes = 163 * kKiB,
     .card = kA100},
    {.name = "sm_86",
     .computeCapability = 86,
     .ptxFeature = "+ptx71",
     .mmaSync = kAmpereMma,
     .sharedBytes = 99 * kKiB,
     .card = kRtx3090},
    {.name = "sm_89",
     .computeCapability = 89,
     .ptxFeature = "+ptx84",
     .mmaSync = kAdaMma,
     .sharedBytes = 99 * kKiB,
     .card = kRtx4090,
     .hasFp8 = true},
    {.name = "sm_90a",
     .computeCapability = 90,
     .ptxFeature = "+ptx80",
     .mmaSync = kHopperMma,
     .sharedBytes = 227 * kKiB,
     .card = kH100,
     .maxClusterSize = 8,
     .hasTma = true,
     .hasWgmma = true,
     .hasStmatrix = true,
     .hasFp8 = true,
     .hasEarlyLaunch = true},
};

ArrayRef<Chip> tc::getChips() { return kChips; }

static std::optional<MmaFormat> getFormat(Type operand) {
  if (isa<Float8E4M3FNType, Float8E5M2Type>(operand))
    return FP8;
  for (auto [matches, format] : {std::pair(operand.isF16(), F16),
                                 {operand.isBF16(), BF16},
                                 {operand.isF32(), TF32},
                                 {operand.isF64(), F64},
                                 {operand.isSignlessInteger(8), I8},
                                 {operand.isSignlessInteger(4), I4}})
    if (matches)
      return format;
  return std::nullopt;
}

const MmaSync *Chip::findMmaSync(Type operand) const {
  for (const MmaSync &instruction : mmaSync)
    if (instruction.format == getFormat(operand))
      return &instruction;
  return nullptr;
}

/// PTX runs on later chips too, unless an "a" ties it to one architecture.
static const Chip *lookupNewerChip(StringRef name) {
  constexpr int kOldest = 100, kNewest = 199;
  StringRef digits = name;
  int capability = 0;
  if (!digits.consume_front("sm_") || digits.starts_with("0") ||
      digits.getAsInteger(10, capability) || capability < kOldest ||
      capability > kNewest)
    return nullptr;

  static std::mutex mutex;
  static llvm::StringMap<Chip> chips;
  std::lock_guard lock(mutex);
  auto newestFirst = llvm::reverse(kChips);
  auto [entry, isNew] =
      chips.try_emplace(name, *llvm::find_if(newestFirst, [](const Chip &chip) {
                          return !chip.name.ends_with("a");
                        }));
  if (isNew) {
    entry->second.name = entry->getKey();
    entry->second.computeCapability = capability;
  }
  return &entry->second;
}

llvm::Expected<const Chip *> tc::lookupChip(StringRef name) {
  for (const Chip &chip : kChips)
    if (name == chip.name || name == chip.name.rtrim('a'))
      return &chip;
  if (const Chip *chip = lookupNewerChip(name))
    return chip;
  auto names = llvm::map_range(kChips, [](const Chip &c) { return c.name; });
  return llvm::createStringError(
      "unknown chip '" + name + "'; the supported chips are " +
      llvm::join(names, ", ") + ", and any from sm_100 on");
}

const Chip &tc::getChip(Operation *op) {
  // The tc dialect verifies the attribute, so the look-up cannot fail.
  for (; op; op = op->getParentOp())
    if (auto name = op->getAttrOfType<StringAttr>(kChipAttrName))
      return *llvm::cantFail(lookupChip(name));
  return *llvm::cantFail(lookupChip(kDefaultChip));
}
