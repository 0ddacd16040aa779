//===- Decoder.cpp - From one statement to one instruction ----------------===//

#include "Ptx/Decoder.h"

#include "Instructions/Instructions.h"
#include "Machine/SpecialRegisters.h"

#include <algorithm>
#include <charconv>

namespace tc::emulator {

std::optional<uint64_t> literalBits(Literal literal, Type type) {
  if (literal.kind == Literal::Integer) {
    if (type.isFloat() && literal.bits != 0 && type.bytes >= 4 &&
        type.count == 1)
      return std::nullopt;
    return type.bytes ? literal.bits & lowBits(type.bits()) : literal.bits != 0;
  }
  bool isSingle = literal.kind == Literal::Single;
  if (type.bytes == (isSingle ? 4 : 8))
    return literal.bits;
  if (type.bytes == 4)
    return f32Format.encode(std::bit_cast<double>(literal.bits));
  if (type.bytes == 8)
    return std::bit_cast<uint64_t>(f32Format.decode(literal.bits));
  return std::nullopt;
}

Decoder::Decoder(Statement statement, const Module &module,
                 KernelBuilder &builder)
    : statement(std::move(statement)), module(module), builder(builder) {
  inst.line = this->statement.line;
  inst.name = opcode();
  for (std::string_view modifier : this->statement.modifiers)
    inst.name.append(".").append(modifier);
}

Instruction Decoder::decode() {
  DecodeFunction function = findInstruction(opcode());
  if (!function)
    failToLoad(inst.line, "unknown instruction '", inst.name, "'");
  if (statement.guard) {
    inst.guard = resolveInput(*statement.guard, predType, Fit::Exact);
  }
  inst.action = function(*this);
  if (!statement.modifiers.empty())
    refuse("has the unknown or misplaced modifier '.", statement.modifiers[0],
           "'");
  if (operandsLeft())
    refuse("has too many operands");
  if (inst.flow == Flow::None) {
    inst.controls.insert(inst.controls.end(), inst.inputs.begin(),
                         inst.inputs.end());
    inst.inputs.clear();
  }
  return std::move(inst);
}

void Decoder::refuseForm() const {
  failToLoad(inst.line, "unknown instruction '", inst.name,
             "': the emulator has no such form of '", opcode(), "'");
}

void Decoder::require(unsigned target, unsigned version) const {
  if (module.target < target)
    refuse("needs .target sm_", target, " or later, but the module is for sm_",
           module.target);
  if (module.version < version)
    refuse("needs PTX .version ", version / 10, ".", version % 10, " or later");
}

void Decoder::requireSm90a() const {
  if (module.target != 90 || !module.archSpecific)
    refuse("needs .target sm_90a, but the module is for sm_", module.target);
}

//===----------------------------------------------------------------------===//
// Modifiers
//===----------------------------------------------------------------------===//

bool Decoder::has(std::string_view word) const {
  return std::ranges::count(statement.modifiers, word);
}

bool Decoder::accept(std::string_view word) {
  auto found = std::ranges::find(statement.modifiers, word);
  if (found == statement.modifiers.end())
    return false;
  statement.modifiers.erase(found);
  return true;
}

void Decoder::expect(std::string_view word) {
  if (!accept(word))
    refuseForm();
}

std::optional<unsigned> Decoder::acceptOneOf(Words words) {
  for (std::string_view modifier : statement.modifiers)
    if (const auto *word = std::ranges::find(words, modifier);
        word != words.end()) {
      accept(modifier);
      return word - words.begin();
    }
  return std::nullopt;
}

unsigned Decoder::expectOneOf(Words words) {
  if (std::optional<unsigned> found = acceptOneOf(words))
    return *found;
  refuseForm();
}

Type Decoder::type(std::string_view allowed) {
  for (std::string_view modifier : statement.modifiers) {
    const Type *type = findType(modifier);
    if (!type)
      continue;
    if (!type->isAmong(allowed))
      break;
    if (type->format == &bf16Format || type->format == &tf32Format)
      require(80);
    if (type->format == &e4m3Format || type->format == &e5m2Format)
      require(89);
    accept(modifier);
    return *type;
  }
  refuseForm();
}

bool Decoder::hasFloatType() const {
  return std::ranges::any_of(statement.modifiers, [](std::string_view word) {
    const Type *type = findType(word);
    return type && type->isFloat();
  });
}

Space Decoder::space() {
  constexpr Space spaces[] = {
      Space::Global,        Space::Global, Space::Shared, Space::Shared,
      Space::SharedCluster, Space::Local,  Space::Param,  Space::Param};
  std::optional<unsigned> found =
      acceptOneOf({"global", "const", "shared", "shared::cta",
                   "shared::cluster", "local", "param", "param::entry"});
  if (found && spaces[*found] == Space::SharedCluster)
    require(90);
  return found ? spaces[*found] : Space::Generic;
}

Dim3 Decoder::shape() {
  for (std::string_view modifier : statement.modifiers) {
    Dim3 shape;
    const char *at = modifier.data(), *end = at + modifier.size();
    unsigned side = 0;
    for (; side < 3 && at != end && *at == "mnk"[side]; ++side)
      at = std::from_chars(at + 1, end, shape[side]).ptr;
    if (side == 3 && at == end) {
      accept(modifier);
      return shape;
    }
  }
  refuseForm();
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

const Operand &Decoder::peek() const {
  if (!operandsLeft())
    refuse("has too few operands");
  return statement.operands[position];
}

const Operand &Decoder::next() {
  const Operand &operand = peek();
  ++position;
  return operand;
}

void Decoder::checkFit(const Operand &operand, Reg reg, Type type,
                       Fit fit) const {
  if (reg.bytes != type.bytes && (fit == Fit::Exact || reg.bytes < type.bytes))
    refuse("needs a .", type.name, " operand, which '", operand.name,
           "' is not");
  if (!operand.component.empty() || operand.literal.bits)
    refuse("cannot take a part of, or add to, register '", operand.name, "'");
}

Reg Decoder::resolveOutput(const Operand &operand, Type type, Fit fit) {
  if (operand.kind != Operand::Name || operand.negated)
    refuse("needs a register for its result");
  std::optional<Reg> reg = operand.name == "_"
                               ? builder.newRegister(type.bytes)
                               : builder.findRegister(operand.name);
  if (!reg)
    refuse("writes the undeclared register '", operand.name, "'");
  checkFit(operand, *reg, type, fit);
  return inst.outputs.emplace_back(*reg);
}

Reg Decoder::resolveInput(const Operand &operand, Type type, Fit fit) {
  if (operand.kind == Operand::Number) {
    std::optional<uint64_t> bits = literalBits(operand.literal, type);
    if (!bits)
      refuse("has a literal that is no .", type.name);
    return builder.preset(Preset::Constant, type.bytes, *bits);
  }
  if (operand.kind != Operand::Name || (operand.negated && type.bytes))
    refuse("needs a register or a literal of type .", type.name);
  if (std::optional<Reg> reg = builder.findRegister(operand.name)) {
    checkFit(operand, *reg, type, fit);
    reg->negated = operand.negated;
    return *reg;
  }
  if (Symbol *symbol = builder.findSymbol(operand.name)) {
    if (type.bytes < 4)
      refuse("cannot hold the address of '", operand.name, "'");
    return builder.addressOf(*symbol, type.bytes, operand.literal.bits,
                             inst.line);
  }
  if (operand.name == "WARP_SZ")
    return builder.preset(Preset::Constant, type.bytes, warpSize);
  std::optional<SpecialRegister> special =
      findSpecialRegister(operand.name, operand.component);
  if (!special)
    refuse("reads the undeclared or unsupported name '", operand.name,
           operand.component, "'");
  require(special->target);
  return builder.preset(Preset::Special, type.bytes, special->axis,
                        special->index);
}

Reg Decoder::output(Type type, Fit fit) {
  return resolveOutput(next(), type, fit);
}

Reg Decoder::input(Type type, Fit fit) {
  return inst.inputs.emplace_back(resolveInput(next(), type, fit));
}

Reg Decoder::control(Type type) {
  return inst.controls.emplace_back(resolveInput(next(), type, Fit::Exact));
}

std::vector<Reg> Decoder::controls(Type type, size_t count) {
  std::vector<Reg> regs;
  for (const Operand *part : list(count))
    regs.push_back(
        inst.controls.emplace_back(resolveInput(*part, type, Fit::Exact)));
  return regs;
}

std::pair<Reg, Reg> Decoder::outputPair(Type type) {
  const Operand &operand = next();
  if (operand.kind != Operand::Pair)
    return {resolveOutput(operand, type, Fit::Exact), builder.newRegister(0)};
  return {resolveOutput(operand.parts[0], type, Fit::Exact),
          resolveOutput(operand.parts[1], predType, Fit::Exact)};
}

std::vector<const Operand *> Decoder::list(size_t count) {
  const Operand &operand = next();
  std::vector<const Operand *> parts;
  if (operand.kind != Operand::List)
    parts.push_back(&operand);
  else
    for (const Operand &part : operand.parts)
      parts.push_back(&part);
  if (parts.size() != count)
    refuse("needs a vector of ", count, " elements, but has one of ",
           parts.size());
  return parts;
}

std::vector<Reg> Decoder::outputs(Type type, size_t count, Fit fit) {
  std::vector<Reg> regs;
  for (const Operand *part : list(count))
    regs.push_back(resolveOutput(*part, type, fit));
  return regs;
}

std::vector<Reg> Decoder::inputs(Type type, size_t count, Fit fit) {
  std::vector<Reg> regs;
  for (const Operand *part : list(count))
    regs.push_back(inst.inputs.emplace_back(resolveInput(*part, type, fit)));
  return regs;
}

Address Decoder::resolveAddress(const Operand &operand) {
  std::optional<Reg> base = builder.findRegister(operand.name);
  if (!base)
    return {resolveInput(operand, b64Type, Fit::Exact)};
  if (base->bytes < 4)
    refuse("needs an address of 32 or 64 bits, which '", operand.name,
           "' is not");
  return {inst.controls.emplace_back(*base), operand.literal.bits};
}

Address Decoder::address() {
  const Operand &operand = next();
  if (operand.kind != Operand::Memory || operand.parts.size() != 1)
    refuse("needs an address in brackets");
  return resolveAddress(operand.parts[0]);
}

std::pair<Address, std::vector<Reg>> Decoder::tensorAddress(size_t rank,
                                                            Space &space) {
  space = symbolSpace().value_or(space);
  const Operand &operand = next();
  if (operand.kind != Operand::Memory || operand.parts.size() != 2 ||
      operand.parts[1].parts.size() != rank)
    refuse("needs a tensor map and ", rank, " coordinates in brackets");
  std::vector<Reg> coordinates;
  for (const Operand &part : operand.parts[1].parts)
    coordinates.push_back(
        inst.controls.emplace_back(resolveInput(part, b32Type, Fit::Exact)));
  return {resolveAddress(operand.parts[0]), coordinates};
}

bool Decoder::nextIsPredicate() {
  std::optional<Reg> reg = builder.findRegister(peek().name);
  return reg && reg->bytes == 0;
}

std::optional<Space> Decoder::symbolSpace() {
  const Operand *operand = &peek();
  if (operand->kind == Operand::Memory && !operand->parts.empty())
    operand = &operand->parts[0];
  if (builder.findRegister(operand->name))
    return std::nullopt;
  const Symbol *symbol = builder.findSymbol(operand->name);
  return symbol ? std::optional(symbol->space) : std::nullopt;
}

int64_t Decoder::immediate(int64_t least, int64_t most) {
  const Operand &operand = next();
  auto value = int64_t(operand.literal.bits);
  if (operand.kind != Operand::Number ||
      operand.literal.kind != Literal::Integer || value < least || value > most)
    refuse("needs a literal from ", least, " to ", most, " as operand ",
           position);
  return value;
}

uint32_t Decoder::label() {
  return builder.referToLabel(next().name, inst.line);
}

std::vector<uint32_t> Decoder::labelList() {
  const std::vector<uint32_t> *targets = builder.findTargetList(next().name);
  if (!targets)
    refuse("needs the label of an earlier .branchtargets");
  return *targets;
}

Reg Decoder::members() {
  inst.convergence = Convergence::Members;
  return inst.members = control(b32Type);
}

} // namespace tc::emulator
