//===- Loops.h - A kernel's loops, and the registers that they use --------===//

#ifndef TC_EMULATOR_PROFILE_LOOPS_H
#define TC_EMULATOR_PROFILE_LOOPS_H

#include "Ptx/Program.h"

namespace tc::emulator {

/// All the registers that `inst` reads.
std::vector<Reg> operandsOf(const Instruction &inst);

/// A natural loop, as indices of instructions.
struct Loop {
  /// Where lanes that have branched apart first are together again, or the
  /// header if they need not meet.
  uint32_t start;
  /// In ascending order, as are the instructions outside that can come next.
  std::vector<uint32_t> members, exits;
  /// The registers that it writes, and those of them that may be read after it.
  std::vector<Reg> written, outputs;
  /// Those whose values at `start` can affect what it does, or its outputs.
  std::vector<Reg> inputs;
};

/// Finds none in a kernel with an indirect branch.
std::vector<Loop> findLoops(const Kernel &kernel);

} // namespace tc::emulator

#endif // TC_EMULATOR_PROFILE_LOOPS_H
