//===- KernelBuilder.cpp - Names, scopes and slots of one kernel ----------===//

#include "Ptx/KernelBuilder.h"

#include <algorithm>
#include <charconv>
#include <numeric>

namespace tc::emulator {

constexpr uint32_t maxStaticSharedBytes = 48 << 10, maxLocalBytes = 512 << 10;
constexpr unsigned maxScopeDepth = 256;

KernelBuilder::KernelBuilder(Kernel &kernel, const SymbolTable &moduleSymbols)
    : kernel(kernel), carryFlag(newRegister(0)) {
  scopes.push_back({0, moduleSymbols});
  kernel.presets.push_back({Preset::Constant, truePredicate, 0, 1});
  openScope();
}

void KernelBuilder::openScope() {
  if (++depth > maxScopeDepth)
    fail(Status::InvalidPtx, "kernel '", kernel.name, "' nests more than ",
         maxScopeDepth, " scopes");
  scopes.push_back({current});
  current = scopes.size() - 1;
}

bool KernelBuilder::closeScope() {
  current = scopes[current].parent;
  return --depth != 0;
}

Reg KernelBuilder::newRegister(uint8_t bytes) {
  Reg reg{kernel.slots, bytes};
  kernel.slots += bytes == 8 ? 2 : 1;
  return reg;
}

void KernelBuilder::declareRegister(std::string_view name, uint8_t bytes,
                                    std::optional<uint32_t> count,
                                    uint32_t line) {
  Scope &scope = scopes[current];
  bool isNew = count ? scope.ranges.insert({name, {bytes, *count}}).second
                     : scope.registers.emplace(name, newRegister(bytes)).second;
  if (!isNew)
    failToLoad(line, "register '", name, "' is declared twice");
}

void KernelBuilder::declareSymbol(std::string_view name, const Symbol &symbol,
                                  uint32_t line) {
  if (!scopes[current].symbols.emplace(name, symbol).second)
    failToLoad(line, "'", name, "' is declared twice");
}

void KernelBuilder::declareLabel(std::string_view name, uint32_t line) {
  if (!scopes[current].labels.emplace(name, kernel.code.size()).second)
    failToLoad(line, "label '", name, "' is defined twice");
}

void KernelBuilder::declareTargetList(std::string_view name,
                                      std::vector<uint32_t> targets) {
  targetLists[name] = std::move(targets);
}

std::optional<Reg> KernelBuilder::findRegister(std::string_view name) {
  // A member of a range gets its slot on first use, which keeps the register
  // file small and in the order of the code.
  size_t split = name.find_last_not_of("0123456789") + 1;
  uint32_t number = UINT32_MAX;
  std::from_chars(name.data() + split, name.data() + name.size(), number);
  for (size_t at = current; at != 0; at = scopes[at].parent) {
    Scope &scope = scopes[at];
    if (auto found = scope.registers.find(name); found != scope.registers.end())
      return found->second;
    auto range = scope.ranges.find(name.substr(0, split));
    if (range != scope.ranges.end() && number < range->second.count)
      return scope.registers[name] = newRegister(range->second.bytes);
  }
  return std::nullopt;
}

Symbol *KernelBuilder::findSymbol(std::string_view name) {
  for (size_t at = current;; at = scopes[at].parent) {
    SymbolTable &symbols = scopes[at].symbols;
    if (auto found = symbols.find(name); found != symbols.end())
      return &found->second;
    if (at == 0)
      return nullptr;
  }
}

const std::vector<uint32_t> *
KernelBuilder::findTargetList(std::string_view name) const {
  auto found = targetLists.find(name);
  return found == targetLists.end() ? nullptr : &found->second;
}

uint32_t KernelBuilder::referToLabel(std::string_view name, uint32_t line) {
  labelUses.push_back({name, current, line});
  return labelUses.size() - 1;
}

Reg KernelBuilder::preset(Preset::Kind kind, uint8_t bytes, uint64_t value,
                          uint32_t index) {
  auto [entry, isNew] = presets.try_emplace({kind, bytes, value, index});
  if (isNew) {
    entry->second = newRegister(bytes);
    kernel.presets.push_back({kind, entry->second, index, value});
  }
  return entry->second;
}

Reg KernelBuilder::addressOf(Symbol &symbol, uint8_t bytes, uint64_t offset,
                             uint32_t line) {
  if (symbol.space == Space::Global)
    return preset(Preset::Global, bytes, offset, *symbol.place);
  if (symbol.isDynamic) {
    kernel.dynamicSharedAlignment =
        std::max(kernel.dynamicSharedAlignment, symbol.alignment);
    return preset(Preset::DynamicShared, bytes, offset);
  }
  bool isShared = symbol.space == Space::Shared;
  if (!symbol.place) {
    uint32_t &used = isShared ? kernel.staticSharedBytes : kernel.localBytes;
    uint32_t limit = isShared ? maxStaticSharedBytes : maxLocalBytes;
    symbol.place = alignUp(used, symbol.alignment);
    if (*symbol.place + symbol.size > limit)
      failToLoad(line, "kernel '", kernel.name, "' declares more than ", limit,
                 " bytes of ", isShared ? "static shared" : "local", " memory");
    used = *symbol.place + symbol.size;
  }
  return preset(isShared ? Preset::Shared : Preset::Constant, bytes,
                *symbol.place + offset);
}

/// Only instructions near wgmma need pay for the checks on its registers.
void KernelBuilder::markWgmmaRegisterUses() {
  std::vector<uint32_t> leader(kernel.slots);
  std::iota(leader.begin(), leader.end(), 0);
  auto find = [&](Reg reg) {
    uint32_t slot = reg.slot;
    while (leader[slot] != slot)
      slot = leader[slot] = leader[leader[slot]];
    return slot;
  };
  for (const Instruction &inst : kernel.code)
    if (inst.flow == Flow::Copy)
      leader[find(inst.outputs[0])] = find(inst.inputs[0]);

  std::vector<bool> used(kernel.slots);
  for (const Instruction &inst : kernel.code)
    if (inst.isWgmma)
      for (const auto *regs : {&inst.outputs, &inst.inputs})
        for (Reg reg : *regs)
          used[find(reg)] = true;

  for (Instruction &inst : kernel.code)
    for (const auto *regs : {&inst.outputs, &inst.inputs, &inst.controls})
      for (Reg reg : *regs)
        inst.touchesWgmmaRegisters |= !inst.isWgmma && used[find(reg)];
}

void KernelBuilder::finish() {
  for (const LabelUse &use : labelUses) {
    size_t at = use.scope;
    while (at != 0 && !scopes[at].labels.contains(use.name))
      at = scopes[at].parent;
    if (at == 0)
      failToLoad(use.line, "unknown label '", use.name, "'");
    kernel.targets.push_back(scopes[at].labels[use.name]);
  }
  markWgmmaRegisterUses();
}

} // namespace tc::emulator
