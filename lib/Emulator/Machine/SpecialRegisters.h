//===- SpecialRegisters.h - %tid and its kin ------------------------------===//

#ifndef TC_EMULATOR_MACHINE_SPECIALREGISTERS_H
#define TC_EMULATOR_MACHINE_SPECIALREGISTERS_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace tc::emulator {

class Warp;

struct SpecialRegister {
  unsigned index, axis;
  /// The oldest target that has it.
  unsigned target;
};

/// `component` is ".x", ".y", ".z" or empty.
std::optional<SpecialRegister> findSpecialRegister(std::string_view name,
                                                   std::string_view component);

uint64_t readSpecialRegister(unsigned index, unsigned axis, const Warp &warp,
                             unsigned lane);

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_SPECIALREGISTERS_H
