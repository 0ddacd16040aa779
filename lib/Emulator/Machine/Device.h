//===- Device.h - The chip being emulated, and the settings ---------------===//

#ifndef TC_EMULATOR_MACHINE_DEVICE_H
#define TC_EMULATOR_MACHINE_DEVICE_H

#include <cstdint>
#include <string_view>

namespace tc::emulator {

/// How a tensor core adds products: `products` at a time, each cut to
/// `fractionBits` below the largest exponent, the sum cut to `resultBits`.
struct Adder {
  unsigned products, fractionBits, resultBits = 23;
};

struct Chip {
  std::string_view name, model;
  /// 90 for sm_90a.
  unsigned capability;
  unsigned sms, threadsPerSm, blocksPerSm;
  unsigned sharedKibPerBlock, sharedKibPerSm, l2Mib, memoryGib;
  /// For 16-bit, tf32 and 8-bit inputs.
  Adder halfAdder, tf32Adder, fp8Adder;

  /// The bytes at the start of a block's shared memory that the system keeps.
  unsigned reservedSharedBytes() const { return capability >= 80 ? 1024 : 0; }
};

constexpr unsigned registersPerSm = 65536, maxThreadsPerBlock = 1024;

enum class Profiling : uint8_t { Off, AllBlocks, Sample };

/// Reads TC_EMULATOR_PROFILE, which may change between calls.
Profiling currentProfiling();

struct Device {
  /// Reads the TC_EMULATOR_* variables, and throws if one is malformed.
  static Device fromEnvironment();

  Chip chip;
  uint64_t seed = 0;
  unsigned hostThreads = 1;
  bool exact = false;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_DEVICE_H
