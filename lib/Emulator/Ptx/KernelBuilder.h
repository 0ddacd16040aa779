//===- KernelBuilder.h - Names, scopes and slots of one kernel ------------===//

#ifndef TC_EMULATOR_PTX_KERNELBUILDER_H
#define TC_EMULATOR_PTX_KERNELBUILDER_H

#include "Ptx/Program.h"

#include <map>
#include <tuple>
#include <unordered_map>

namespace tc::emulator {

/// A variable or a parameter.
struct Symbol {
  Space space;
  uint64_t size = 0;
  uint32_t alignment = 1;
  /// An array of unknown size in shared memory, which the launch provides.
  bool isDynamic = false;
  /// Its offset in its space or, if global, its index in the module. Shared and
  /// local variables get one when they are first used.
  std::optional<uint32_t> place;
};

using SymbolTable = std::unordered_map<std::string_view, Symbol>;

class KernelBuilder {
public:
  KernelBuilder(Kernel &kernel, const SymbolTable &moduleSymbols);

  void openScope();
  /// Returns whether the kernel's body is still open.
  bool closeScope();

  /// Declares `name`, or with a count the registers `name<count>`.
  void declareRegister(std::string_view name, uint8_t bytes,
                       std::optional<uint32_t> count, uint32_t line);
  void declareSymbol(std::string_view name, const Symbol &symbol,
                     uint32_t line);
  void declareLabel(std::string_view name, uint32_t line);
  void declareTargetList(std::string_view name, std::vector<uint32_t> targets);

  std::optional<Reg> findRegister(std::string_view name);
  Symbol *findSymbol(std::string_view name);
  const std::vector<uint32_t> *findTargetList(std::string_view name) const;
  /// Returns an index into Kernel::targets. The label may come later.
  uint32_t referToLabel(std::string_view name, uint32_t line);

  Reg newRegister(uint8_t bytes);
  Reg preset(Preset::Kind kind, uint8_t bytes, uint64_t value,
             uint32_t index = 0);
  Reg addressOf(Symbol &symbol, uint8_t bytes, uint64_t offset, uint32_t line);

  /// Resolves labels and works out what depends on the whole body.
  void finish();

  Kernel &kernel;
  const Reg carryFlag;

private:
  struct RegisterRange {
    uint8_t bytes;
    uint32_t count;
  };
  struct Scope {
    size_t parent;
    SymbolTable symbols;
    std::unordered_map<std::string_view, Reg> registers;
    std::unordered_map<std::string_view, RegisterRange> ranges;
    std::unordered_map<std::string_view, uint32_t> labels;
  };
  struct LabelUse {
    std::string_view name;
    size_t scope;
    uint32_t line;
  };

  void markWgmmaRegisterUses();

  /// Scope 0 is the module's, and is its own parent.
  std::deque<Scope> scopes;
  size_t current = 0;
  unsigned depth = 0;
  std::vector<LabelUse> labelUses;
  std::unordered_map<std::string_view, std::vector<uint32_t>> targetLists;
  std::map<std::tuple<Preset::Kind, uint8_t, uint64_t, uint32_t>, Reg> presets;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_PTX_KERNELBUILDER_H
