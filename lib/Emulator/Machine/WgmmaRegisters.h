//===- WgmmaRegisters.h - The rules for registers that wgmma uses ---------===//
//
// A register of a pending wgmma must be left alone, and one that was touched
// needs a wgmma.fence before the next wgmma.
//
// PTX registers are virtual. Compilers copy accumulators at loop boundaries and
// leave ptxas to coalesce the copies, so a mov does not count as touching one:
// its result inherits the state of its source.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_WGMMAREGISTERS_H
#define TC_EMULATOR_MACHINE_WGMMAREGISTERS_H

#include "Ptx/Program.h"

namespace tc::emulator {

class WgmmaRegisters {
public:
  void reset(uint32_t slots);

  void fence() { ++fences; }
  /// Notes that the wgmmas up to number `last` are over.
  void retire(uint32_t last) { retired = last; }

  /// Checks and records the current instruction, which is a wgmma.
  void issue(Warp &warp, uint32_t number, uint32_t shape);
  /// Checks and records the current instruction, which is anything else.
  void touch(Warp &warp, Mask lanes);

private:
  struct State {
    /// The last wgmma that used the register.
    uint32_t number = 0, line = 0;
    /// That wgmma's shape if the register was its accumulator, else 0.
    uint32_t shape = 0;
    /// The value of `fences` at the last wgmma, and at the last other access.
    uint32_t usedAt = 0, touchedAt = 0, touchedLine = 0;
    bool isCopy = false;
  };

  std::vector<State> states;
  uint32_t fences = 0, retired = 0;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_WGMMAREGISTERS_H
