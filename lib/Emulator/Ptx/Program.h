//===- Program.h - A PTX module, decoded for execution --------------------===//
//
// Each instruction is decoded once into a closure that acts on a whole warp.
// Every operand, even a literal or %tid.x, is a slot of the warp's register
// file, so a closure never asks what kind of operand it has.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_PTX_PROGRAM_H
#define TC_EMULATOR_PTX_PROGRAM_H

#include "Support/Basics.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tc::emulator {

class Warp;

enum class Space : uint8_t {
  Generic,
  Global,
  Shared,
  SharedCluster,
  Local,
  Param
};

/// A slot holds 32 bits for each lane. A 64-bit register takes two slots, and a
/// predicate is a lane mask in its slot's first word.
struct Reg {
  uint32_t slot = 0;
  /// The declared size; 0 for a predicate.
  uint8_t bytes = 0;
  bool negated = false;
};

/// The first slot is the predicate that is always true.
constexpr Reg truePredicate{};

struct Address {
  Reg base;
  uint64_t offset = 0;
};

/// How undefined bits travel from an instruction's inputs to its outputs.
enum class Flow : uint8_t {
  /// Every input must be defined, so every output is.
  None,
  /// Any undefined input bit spoils all of its lane's outputs.
  Spread,
  /// Found by executing with several values for the undefined bits.
  Probe,
  /// A move from one register to another.
  Copy,
  /// The closure sees to it.
  Manual,
};

/// Which lanes must reach an instruction before any of them executes it.
enum class Convergence : uint8_t { None, Members, Warp };

/// Executes an instruction for the lanes of the mask, which is never empty.
using Action = std::function<void(Warp &, Mask)>;

struct Instruction {
  bool isAmong(std::initializer_list<std::string_view> opcodes) const {
    std::string_view opcode = std::string_view(name).substr(0, name.find('.'));
    return std::ranges::find(opcodes, opcode) != opcodes.end();
  }
  bool endsBasicBlock() const { return isAmong({"bra", "brx", "ret", "exit"}); }

  Action action;
  /// For an access that can reach global memory: adds it to the launch's
  /// footprint, and moves nothing. It reads only the `touchInputs`.
  Action touch;
  std::vector<Reg> touchInputs;
  /// The label operand of a bra.
  std::optional<uint32_t> label;
  Reg guard = truePredicate;
  Reg members;
  Flow flow = Flow::None;
  Convergence convergence = Convergence::None;
  /// Whether lanes may meet from different copies of the instruction.
  bool meetsElsewhere = false;
  bool isWgmma = false;
  /// Whether an operand is, or may be a copy of, a register that wgmma uses.
  bool touchesWgmmaRegisters = false;
  uint32_t line = 0;
  /// `controls` are the inputs that must be defined: addresses, counts, masks.
  std::vector<Reg> outputs, inputs, controls;
  std::string name;
};

/// A slot that is filled before the kernel starts and never written.
struct Preset {
  enum Kind : uint8_t { Constant, Special, Shared, DynamicShared, Global };
  Kind kind;
  Reg reg;
  /// The special register or the module's variable.
  uint32_t index;
  /// The constant, or an offset in bytes.
  uint64_t value;
};

struct Parameter {
  uint32_t offset, size;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  /// The instruction that each label operand stands for.
  std::vector<uint32_t> targets;
  std::vector<Preset> presets;
  std::vector<Parameter> parameters;
  uint32_t slots = 1;
  uint32_t parameterBytes = 0, localBytes = 0, staticSharedBytes = 0;
  uint32_t dynamicSharedAlignment = 16;

  std::optional<Dim3> maxThreads, requiredThreads, requiredCluster;
  uint32_t minBlocksPerSm = 0, maxRegisters = 0, maxClusterRank = 0;
  bool explicitCluster = false;
};

/// A variable in the global or the constant state space.
struct Variable {
  std::string name;
  uint64_t size;
  /// Bytes beyond these are zero.
  std::vector<uint8_t> initial;
};

struct Module {
  /// 87 for PTX 8.7.
  unsigned version = 0;
  /// 90 for sm_90 and sm_90a.
  unsigned target = 0;
  /// Whether the target ends in "a", and so runs on that chip alone.
  bool archSpecific = false;
  std::deque<Kernel> kernels;
  std::vector<Variable> variables;
};

/// Parses and decodes PTX text. Throws an Error that names the line at fault.
Module parseModule(std::string_view text);

} // namespace tc::emulator

#endif // TC_EMULATOR_PTX_PROGRAM_H
