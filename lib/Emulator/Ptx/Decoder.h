//===- Decoder.h - From one statement to one instruction ------------------===//
//
// An instruction's decode function takes modifiers and operands from a Decoder
// and returns the closure that executes it. Whatever it leaves untaken refuses
// the module, so a modifier that the emulator does not know is never ignored.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_PTX_DECODER_H
#define TC_EMULATOR_PTX_DECODER_H

#include "Ptx/KernelBuilder.h"
#include "Ptx/Lexer.h"
#include "Ptx/Type.h"

#include <initializer_list>

namespace tc::emulator {

/// An operand as it is written.
struct Operand {
  /// A List is `{a, b}` or `(a, b)`, a Memory `[a+4]` or `[map, {x, y}]`, and a
  /// Pair `a|p`.
  enum Kind : uint8_t { Name, Number, List, Memory, Pair };
  Kind kind = Name;
  std::string_view name, component;
  /// The number, or the offset after a name.
  Literal literal;
  bool negated = false;
  std::vector<Operand> parts;
};

struct Statement {
  uint32_t line = 0;
  std::optional<Operand> guard;
  std::string_view opcode;
  /// Without their dots.
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
};

/// Whether a register may be wider than the type, as in ld, st and cvt.
enum class Fit : uint8_t { Exact, OrWider };

class Decoder {
public:
  using Words = std::initializer_list<std::string_view>;

  Decoder(Statement statement, const Module &module, KernelBuilder &builder);
  Instruction decode();

  std::string_view opcode() const { return statement.opcode; }
  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    failToLoad(inst.line, "'", inst.name, "' ", parts...);
  }
  [[noreturn]] void refuseForm() const;
  /// Refuses a module whose target or PTX version is older than these.
  void require(unsigned target, unsigned version = 0) const;
  void requireSm90a() const;

  // Modifiers.
  bool has(std::string_view word) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  /// Takes one of the words and returns its position among them.
  std::optional<unsigned> acceptOneOf(Words words);
  unsigned expectOneOf(Words words);
  /// Takes the first modifier that is a type, which must be in the list of
  /// space-separated names.
  Type type(std::string_view allowed);
  bool hasFloatType() const;
  /// Takes a state space. Constant memory is global memory here.
  Space space();
  /// Takes a shape such as m16n8k16, as (m, n, k).
  Dim3 shape();

  // Operands, from left to right.
  size_t operandsLeft() const { return statement.operands.size() - position; }
  const Operand &peek() const;
  const Operand &next();
  Reg output(Type type, Fit fit = Fit::Exact);
  Reg input(Type type, Fit fit = Fit::Exact);
  /// An input that must be defined.
  Reg control(Type type);
  std::vector<Reg> controls(Type type, size_t count);
  /// `a` or `a|p`. A missing p is a register that nothing reads.
  std::pair<Reg, Reg> outputPair(Type type);
  std::vector<Reg> outputs(Type type, size_t count, Fit fit = Fit::Exact);
  std::vector<Reg> inputs(Type type, size_t count, Fit fit = Fit::Exact);
  Address address();
  /// `[map, {coordinates}]`. If the map is a variable, sets its `space`.
  std::pair<Address, std::vector<Reg>> tensorAddress(size_t rank, Space &space);
  bool nextIsPredicate();
  /// The state space of the variable that the next operand names, if it does.
  std::optional<Space> symbolSpace();
  int64_t immediate(int64_t least, int64_t most);
  uint32_t label();
  std::vector<uint32_t> labelList();
  /// Takes the member mask; those lanes converge before the instruction.
  Reg members();

  // Operands that are not written.
  Reg zero(Type type) {
    return builder.preset(Preset::Constant, type.bytes, 0);
  }
  Reg carryFlag() { return builder.carryFlag; }

  Instruction inst;

private:
  Reg resolveOutput(const Operand &operand, Type type, Fit fit);
  Reg resolveInput(const Operand &operand, Type type, Fit fit);
  Address resolveAddress(const Operand &operand);
  void checkFit(const Operand &operand, Reg reg, Type type, Fit fit) const;
  std::vector<const Operand *> list(size_t count);

  Statement statement;
  const Module &module;
  KernelBuilder &builder;
  size_t position = 0;
};

/// The bits of a literal as a value of `type`, if it can be one.
std::optional<uint64_t> literalBits(Literal literal, Type type);

} // namespace tc::emulator

#endif // TC_EMULATOR_PTX_DECODER_H
