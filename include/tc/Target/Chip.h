//===- Chip.h - The table of GPU architectures ------------------*- C++ -*-===//
//
// Everything that the compiler knows about a chip is a field of this table.
// Passes ask for a feature or a limit, and never compare names.
//
//===----------------------------------------------------------------------===//

#ifndef TC_TARGET_CHIP_H
#define TC_TARGET_CHIP_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace mlir {
class Operation;
class Type;
} // namespace mlir

namespace mlir::tc {

// Limits that all chips share.
inline constexpr int64_t kLanesPerWarp = 32;
inline constexpr int64_t kWarpsPerWarpgroup = 4;
inline constexpr int64_t kMaxWarpsPerBlock = 32;
inline constexpr int64_t kRegistersPerMultiprocessor = 65536;
inline constexpr int64_t kMaxRegistersPerThread = 255;
/// The widest access of one thread, and the alignment that TMA asks for.
inline constexpr int64_t kVectorBytes = 16;

/// The most registers that each thread of a block of `warps` can start with.
/// They are handed out by eights, from one file for each warp of a warpgroup.
constexpr int64_t getLaunchRegisters(int64_t warps) {
  int64_t warpgroups = (warps + kWarpsPerWarpgroup - 1) / kWarpsPerWarpgroup;
  int64_t threads = warpgroups * kWarpsPerWarpgroup * kLanesPerWarp;
  return std::min(kRegistersPerMultiprocessor / threads / 8 * 8,
                  kMaxRegistersPerThread);
}

/// The best-known card of a chip. It guides estimates, and nothing else.
struct Card {
  int64_t multiprocessors;
  /// The clock that it holds under load.
  double gigahertz;
  /// Its clock while the Tensor Cores are not the busiest unit. That is higher
  /// if power limits the card.
  double boostGigahertz = gigahertz;
  /// The multiply-adds of one multiprocessor's Tensor Cores in a clock, on f16
  /// with f32 sums and on f64. Other formats go by their width.
  int64_t productsPerClock, f64ProductsPerClock;
  /// Of device memory.
  double gigabytesPerSecond;
  int64_t l2Bytes;
  /// What the L2 cache gives all multiprocessors together.
  int64_t l2BytesPerClock;
  /// The multiprocessors that can count on sharing a cluster.
  int64_t neighbours = 1;

  double getMemoryBytesPerClock() const {
    return gigabytesPerSecond / gigahertz;
  }
  /// The f16 products that it makes while its memory moves a byte.
  double getProductsPerByte() const {
    return static_cast<double>(multiprocessors * productsPerClock) /
           getMemoryBytesPerClock();
  }
};

enum class MmaFormat { F16, BF16, TF32, F64, FP8, I8, I4 };

/// The `mma.sync` that a chip has for one format. It has 8 columns.
struct MmaSync {
  MmaFormat format;
  /// Its M and K.
  int64_t rows, depth;
  /// Whether a warp makes four such products at once, with the fragments of
  /// `QuadPairs.h`.
  bool hasQuadPairs = false;
};

struct Chip {
  StringRef name;
  /// Ten times the major version plus the minor one.
  int computeCapability;
  /// The lowest PTX version that has all we emit, as an LLVM feature.
  StringRef ptxFeature;
  /// The target of its PTX. For a chip that is newer than the table, it names
  /// the row that stands in.
  StringRef ptxTarget = name;
  /// A chip has the formats of these, also where it prefers `wgmma`.
  ArrayRef<MmaSync> mmaSync;
  /// The most shared memory that one block can opt in to.
  int64_t sharedBytes;
  Card card;
  /// The largest portable cluster; 1 without clusters.
  int64_t maxClusterSize = 1;
  /// `cp.async`.
  bool hasAsyncCopy = true;
  /// Bulk tensor copies that complete on an mbarrier.
  bool hasTma = false;
  /// Asynchronous warpgroup products, and `setmaxnreg`.
  bool hasWgmma = false;
  bool hasLdmatrix = true;
  bool hasStmatrix = false;
  /// Rounding two f32 to 16 bits with one `cvt`.
  bool hasPairedCvt = true;
  /// Conversions of f8E4M3FN and f8E5M2.
  bool hasFp8 = false;
  /// A kernel can start before the one before it has ended: NVIDIA's
  /// programmatic dependent launch.
  bool hasEarlyLaunch = false;

  /// The instruction that multiplies elements of `operand`, or null.
  const MmaSync *findMmaSync(Type operand) const;
};

inline constexpr llvm::StringLiteral kDefaultChip = "sm_90a";

/// The module attribute that names the chip to compile for.
inline constexpr llvm::StringLiteral kChipAttrName = "tc.chip";

/// The whole table, oldest first.
ArrayRef<Chip> getChips();

/// The chip called `name`, or an error that lists the known ones. One from
/// sm_100 on gets a copy of the newest row whose PTX it can run.
llvm::Expected<const Chip *> lookupChip(StringRef name);

/// The chip that the closest `tc.chip` around `op` names, or the default one.
const Chip &getChip(Operation *op);

} // namespace mlir::tc

#endif // TC_TARGET_CHIP_H
