//===- Device.cpp - The chip being emulated, and the settings -------------===//

#include "Machine/Device.h"

#include "Support/Error.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>
#include <thread>

namespace tc::emulator {

constexpr Adder voltaHalf{4, 23}, ampereHalf{8, 24}, ampereTf32{4, 24},
    adaFp8{16, 13, 13}, hopperHalf{16, 25}, hopperTf32{8, 25},
    hopperFp8{32, 13, 13};

constexpr Chip chips[] = {
    {"sm_70", "V100", 70, 80, 2048, 32, 96, 96, 6, 32, voltaHalf},
    {"sm_75", "T4", 75, 40, 1024, 16, 64, 64, 4, 16, ampereHalf},
    {"sm_80", "A100", 80, 108, 2048, 32, 163, 164, 40, 80, ampereHalf,
     ampereTf32},
    {"sm_86", "A40", 86, 84, 1536, 16, 99, 100, 6, 48, ampereHalf, ampereTf32},
    {"sm_89", "L40S", 89, 142, 1536, 24, 99, 100, 96, 48, ampereHalf,
     ampereTf32, adaFp8},
    {"sm_90a", "H100", 90, 132, 2048, 32, 227, 228, 50, 80, hopperHalf,
     hopperTf32, hopperFp8},
    // These two run only older targets. No recording backs their adders.
    {"sm_100", "B200", 100, 148, 2048, 32, 227, 228, 126, 180, hopperHalf,
     hopperTf32, hopperFp8},
    {"sm_120", "RTX 5090", 120, 170, 1536, 24, 99, 100, 96, 32, hopperHalf,
     hopperTf32, hopperFp8},
};

static std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

static uint64_t numberVariable(const char *name, uint64_t fallback,
                               uint64_t least, uint64_t most) {
  std::string_view text = variable(name);
  if (text.empty())
    return fallback;
  uint64_t value = 0;
  const char *last = &text.back() + 1;
  auto [end, error] = std::from_chars(&text.front(), last, value);
  if (error != std::errc() || end != last || value < least || value > most)
    fail(Status::InvalidValue, name, " is '", text,
         "', but must be an integer from ", least, " to ", most);
  return value;
}

/// A chip from sm_100 on is the nearest row below it, but for its capability.
static Chip findChip(std::string_view name) {
  if (name.empty() || name == "sm_90")
    name = "sm_90a";
  for (unsigned capability = 100; capability < 200; ++capability) {
    if (name != "sm_" + std::to_string(capability))
      continue;
    Chip chip = *std::prev(
        std::ranges::upper_bound(chips, capability, {}, &Chip::capability));
    chip.capability = capability;
    return chip;
  }
  const Chip *chip = std::ranges::find(chips, name, &Chip::name);
  if (chip == std::end(chips))
    fail(Status::InvalidValue, "TC_EMULATOR_CHIP is '", name,
         "', but must be sm_70, sm_75, sm_80, sm_86, sm_89, sm_90a or from "
         "sm_100 to sm_199");
  return *chip;
}

Profiling currentProfiling() {
  return Profiling(numberVariable("TC_EMULATOR_PROFILE", 0, 0, 2));
}

Device Device::fromEnvironment() {
  Device device{findChip(variable("TC_EMULATOR_CHIP"))};
  device.chip.sms = numberVariable("TC_EMULATOR_SMS", device.chip.sms, 1, 1024);
  device.seed = numberVariable("TC_EMULATOR_SEED", 0, 0, UINT64_MAX);
  device.exact = numberVariable("TC_EMULATOR_EXACT", 0, 0, 1);
  device.hostThreads = numberVariable(
      "TC_EMULATOR_THREADS", std::max(1u, std::thread::hardware_concurrency()),
      1, 1024);
  return device;
}

} // namespace tc::emulator
