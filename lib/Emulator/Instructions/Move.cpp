//===- Move.cpp - Moves, selections and comparisons -----------------------===//

#include "Instructions/FloatMode.h"
#include "Instructions/Lanewise.h"

namespace tc::emulator {

constexpr std::string_view wordTypes =
    "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

/// The type of each part of a vector that fills `whole`.
static Type partType(Decoder &d, Type whole) {
  size_t count = d.peek().parts.size();
  if (!std::has_single_bit(count) || count > 4 || count > whole.bytes)
    d.refuse("cannot split a .", whole.name, " into ", count, " parts");
  return bitsType(whole.bytes / count);
}

static Action decodeUnpack(Decoder &d, Type type) {
  Type part = partType(d, type);
  std::vector<Reg> parts = d.outputs(part, type.bytes / part.bytes);
  Reg whole = d.input(type);
  return withStoredType(type, [&]<typename T>() -> Action {
    return [=](Warp &warp, Mask lanes) {
      Lanes<T> values = warp.regs.read<T>(whole);
      if (parts.size() == 1)
        return warp.regs.write(parts[0], lanes, values);
      for (size_t i = 0; i < parts.size(); ++i) {
        Lanes<uint32_t> result;
        for (unsigned lane = 0; lane < warpSize; ++lane)
          result[lane] = values[lane] >> i * part.bits();
        warp.regs.write(parts[i], lanes, result);
      }
    };
  });
}

static Action decodePack(Decoder &d, Type type, Reg whole) {
  Type part = partType(d, type);
  std::vector<Reg> parts = d.inputs(part, type.bytes / part.bytes);
  return withStoredType(type, [&]<typename T>() -> Action {
    if (parts.size() == 1)
      return lanewise<T, T>(std::identity(), whole, parts[0]);
    return [=, mask = uint32_t(lowBits(part.bits()))](Warp &warp, Mask lanes) {
      Lanes<T> result{};
      for (size_t i = 0; i < parts.size(); ++i) {
        Lanes<uint32_t> values = warp.regs.read<uint32_t>(parts[i]);
        for (unsigned lane = 0; lane < warpSize; ++lane)
          result[lane] |= T(values[lane] & mask) << i * part.bits();
      }
      warp.regs.write(whole, lanes, result);
    };
  });
}

static Action decodeMov(Decoder &d) {
  Type type = d.type(concat("pred ", wordTypes));
  d.inst.flow = Flow::Probe;
  if (d.peek().kind == Operand::List)
    return decodeUnpack(d, type);
  Reg to = d.output(type);
  if (d.peek().kind == Operand::List)
    return decodePack(d, type, to);
  // ptxas cannot coalesce a literal away, so that move is a write like any
  // other.
  d.inst.flow = d.peek().kind == Operand::Number ? Flow::None : Flow::Copy;
  return [to, from = d.input(type)](Warp &warp, Mask lanes) {
    warp.regs.copy(to, from, lanes);
  };
}

static Action decodeSelp(Decoder &d) {
  Type type = d.type(wordTypes);
  auto [to, a, b, unused] = takeOperands(d, type, 2);
  Reg condition = d.input(predType);
  return withStoredType(type, [&]<typename T>() -> Action {
    return [=](Warp &warp, Mask lanes) {
      Mask chosen = warp.regs.predicate(condition);
      Lanes<T> yes = warp.regs.read<T>(a), result = warp.regs.read<T>(b);
      for (unsigned lane = 0; lane < warpSize; ++lane)
        result[lane] = chosen & laneBits[lane] ? yes[lane] : result[lane];
      warp.regs.write(to, lanes, result);
    };
  });
}

namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : unsigned { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <typename T>
unsigned outcome(T x, T y) {
  return x < y ? Less : x == y ? Equal : x > y ? Greater : Unordered;
}

/// What set and setp share: `(a cmp b) op c`.
class Comparison {
public:
  /// The compared type must be the next one, and `a` the next operand.
  Comparison(Decoder &d, Type type);

  /// The lanes in which the comparison holds for one element of the operands.
  Mask compare(const Registers &regs, unsigned element) const;
  Mask combine(const Registers &regs, Mask holds) const {
    Mask other = regs.predicate(c);
    return logic == 0   ? holds & other
           : logic == 1 ? holds | other
                        : holds ^ other;
  }

private:
  template <typename T>
  Mask compareAs(const Registers &regs) const {
    Lanes<Stored<T>> x = regs.read<Stored<T>>(a), y = regs.read<Stored<T>>(b);
    // Without branches, this loop vectorises.
    Mask less = 0, equal = 0, greater = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      T left = fromStored<T>(x[lane]), right = fromStored<T>(y[lane]);
      less |= -Mask(left < right) & laneBits[lane];
      equal |= -Mask(left == right) & laneBits[lane];
      greater |= -Mask(left > right) & laneBits[lane];
    }
    return (outcomes & Less ? less : 0) | (outcomes & Equal ? equal : 0) |
           (outcomes & Greater ? greater : 0) |
           (outcomes & Unordered ? ~(less | equal | greater) : 0);
  }

  Type type;
  FloatMode mode;
  unsigned outcomes, logic;
  Reg a, b, c = truePredicate;
};

Comparison::Comparison(Decoder &d, Type type) : type(type), mode(d) {
  // In the order of their sets of outcomes.
  if (std::optional<unsigned> found = d.acceptOneOf({"lo", "ls", "hi", "hs"}))
    outcomes = std::array{1, 3, 4, 6}[*found];
  else
    outcomes =
        1 + d.expectOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan",
                           "ltu", "equ", "leu", "gtu", "neu", "geu"});
  std::optional<unsigned> named = d.acceptOneOf({"and", "or", "xor"});
  logic = named.value_or(0);
  a = d.input(type);
  b = d.input(type);
  if (named)
    c = d.input(predType);
  if (type.format == &bf16Format)
    d.require(90);
}

Mask Comparison::compare(const Registers &regs, unsigned element) const {
  if (type.isFloat()) {
    if (type.is("f32") && !mode.flushes)
      return compareAs<float>(regs);
    Mask holds = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      if (outcomes & outcome(mode.unpack(type, regs.get(a, lane), element),
                             mode.unpack(type, regs.get(b, lane), element)))
        holds |= laneBit(lane);
    return holds;
  }
  if (type.bytes == 4)
    return type.isSigned() ? compareAs<int32_t>(regs)
                           : compareAs<uint32_t>(regs);
  if (type.bytes == 8)
    return type.isSigned() ? compareAs<int64_t>(regs)
                           : compareAs<uint64_t>(regs);
  return type.isSigned() ? compareAs<int16_t>(regs) : compareAs<uint16_t>(regs);
}

} // namespace

static Type comparedType(Decoder &d) {
  d.inst.flow = Flow::Spread;
  return d.type(concat(wordTypes, " f16 f16x2 bf16 bf16x2"));
}

static Action decodeSetp(Decoder &d) {
  Type type = comparedType(d);
  auto [p, q] = d.outputPair(predType);
  return [=, comparison = Comparison(d, type)](Warp &warp, Mask lanes) {
    Registers &regs = warp.regs;
    Mask first = comparison.compare(regs, 0);
    Mask second = type.count == 2 ? comparison.compare(regs, 1) : ~first;
    first = comparison.combine(regs, first);
    regs.setPredicate(q, lanes, comparison.combine(regs, second));
    regs.setPredicate(p, lanes, first);
  };
}

static Action decodeSet(Decoder &d) {
  Type result = d.type("u16 s16 u32 s32 f32 f16 f16x2 bf16 bf16x2");
  Type type = comparedType(d);
  Reg to = d.output(result);
  unsigned width = result.bits() / type.count;
  uint64_t yes = result.isFloat() ? result.format->encode(1) : lowBits(width);
  return [=, comparison = Comparison(d, type)](Warp &warp, Mask lanes) {
    Lanes<uint32_t> values{};
    for (unsigned i = 0; i < type.count; ++i)
      for (unsigned lane : LanesOf{
               comparison.combine(warp.regs, comparison.compare(warp.regs, i))})
        values[lane] |= yes << i * width;
    warp.regs.write(to, lanes, values);
  };
}

constexpr Opcode opcodes[] = {{"mov", decodeMov},
                              {"selp", decodeSelp},
                              {"setp", decodeSetp},
                              {"set", decodeSet}};
constexpr OpcodeTable moveOpcodes = opcodes;

} // namespace tc::emulator
