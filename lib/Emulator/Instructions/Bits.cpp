//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//

#include "Instructions/Lanewise.h"

namespace tc::emulator {

template <typename Function>
static Action decodeLogic(Decoder &d) {
  Type type = d.type("pred b16 b32 b64");
  bool isNot = d.opcode() == "not";
  auto [to, a, b, unused] = takeOperands(d, type, isNot ? 1 : 2);
  if (isNot)
    b = a;
  if (type.kind == Type::Predicate)
    return [=](Warp &warp, Mask lanes) {
      Registers &regs = warp.regs;
      regs.setPredicate(to, lanes,
                        Function()(regs.predicate(a), regs.predicate(b)));
    };
  return withStoredType(type, [&]<typename T>() {
    return lanewise<T, T, T>(Function(), to, a, b);
  });
}

constexpr auto invertFirst = [](auto x, auto) { return ~x; };

static Action decodeCnot(Decoder &d) {
  takeOperands(d, d.type("b16 b32 b64"), 1);
  return scalarwise(d, [](const Scalars &in) { return !in[0]; });
}

static Action decodeLop3(Decoder &d) {
  auto [to, a, b, c] = takeOperands(d, d.type("b32"), 3);
  unsigned table = d.immediate(-128, 255);
  return lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(
      [=](uint32_t x, uint32_t y, uint32_t z) {
        uint32_t result = 0;
        for (unsigned row = 0; row < 8; ++row)
          result |= (row & 4 ? x : ~x) & (row & 2 ? y : ~y) &
                    (row & 1 ? z : ~z) & -(table >> row & 1);
        return result;
      },
      to, a, b, c);
}

static Action decodeShift(Decoder &d) {
  bool isLeft = d.opcode() == "shl";
  Type type =
      d.type(isLeft ? "b16 b32 b64" : "b16 b32 b64 u16 u32 u64 s16 s32 s64");
  auto [to, a, unused, unused2] = takeOperands(d, type, 1);
  // One count for all lanes vectorises on any x86-64.
  bool isLiteral = d.peek().kind == Operand::Number;
  uint32_t literal = d.peek().literal.bits;
  Reg count = d.input(b32Type);

  auto make = [&]<typename T>(auto shift) {
    if (isLiteral)
      return lanewise<T, T>([=](T x) { return shift(x, literal); }, to, a);
    return lanewise<T, T, uint32_t>(shift, to, a, count);
  };
  if (isLeft)
    return withStoredType(type, [&]<typename T>() {
      return make.operator()<T>(
          [](T x, uint32_t n) { return n < 8 * sizeof(T) ? x << n : 0; });
    });
  return withIntegerType(type, [&]<typename T>() {
    return make.operator()<T>([](T x, uint32_t n) {
      constexpr uint32_t last = 8 * sizeof(T) - 1;
      return T(std::is_signed_v<T> || n <= last ? x >> std::min(n, last) : 0);
    });
  });
}

static Action decodeFunnelShift(Decoder &d) {
  bool isRight = d.expectOneOf({"l", "r"});
  bool clamps = d.expectOneOf({"wrap", "clamp"});
  auto [to, a, b, c] = takeOperands(d, d.type("b32"), 3);
  return lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(
      [=](uint32_t low, uint32_t high, uint32_t count) {
        unsigned n = clamps ? std::min(count, 32u) : count % 32;
        return (uint64_t(high) << 32 | low) >> (isRight ? n : 32 - n);
      },
      to, a, b, c);
}

static Action decodeBfe(Decoder &d) {
  Type type = d.type("u32 u64 s32 s64");
  takeOperands(d, type, 1);
  d.input(b32Type);
  d.input(b32Type);
  return scalarwise(d, [=](const Scalars &in) -> uint64_t {
    unsigned start = in[1] & 0xff, length = in[2] & 0xff;
    if (length == 0 || (start >= 64 && !type.isSigned()))
      return 0;
    uint64_t value = extend(in[0], type);
    if (!type.isSigned())
      return value >> start & lowBits(length);
    return signExtend(int64_t(value) >> std::min(start, 63u),
                      std::min(length, 64u));
  });
}

static Action decodeBfi(Decoder &d) {
  takeOperands(d, d.type("b32 b64"), 2);
  d.input(b32Type);
  d.input(b32Type);
  return scalarwise(d, [](const Scalars &in) {
    unsigned start = in[2] & 0xff, length = in[3] & 0xff;
    if (start >= 64)
      return in[1];
    uint64_t field = lowBits(length) << start;
    return (in[1] & ~field) | (in[0] << start & field);
  });
}

static Action decodeBmsk(Decoder &d) {
  bool clamps = d.expectOneOf({"wrap", "clamp"});
  takeOperands(d, d.type("b32"), 2);
  return scalarwise(d, [=](const Scalars &in) {
    auto limit = [&](uint64_t n) {
      return clamps && n > 32 ? 32 : clamps ? n : n % 32;
    };
    return lowBits(limit(in[1])) << limit(in[0]);
  });
}

static Action decodeSzext(Decoder &d) {
  bool clamps = d.expectOneOf({"wrap", "clamp"});
  Type type = d.type("u32 s32");
  takeOperands(d, type, 2);
  return scalarwise(d, [=](const Scalars &in) -> uint64_t {
    unsigned bits = clamps ? std::min<uint64_t>(in[1], 32) : in[1] % 32;
    return bits && type.isSigned() ? signExtend(in[0], bits)
                                   : in[0] & lowBits(bits);
  });
}

static Action decodeCount(Decoder &d) {
  Type type = d.type("b32 b64");
  d.inst.flow = Flow::Probe;
  d.output(b32Type);
  d.input(type);
  return scalarwise(d, [=, isPopc = d.opcode() == "popc"](const Scalars &in) {
    return isPopc ? std::popcount(in[0]) : type.bits() - std::bit_width(in[0]);
  });
}

static Action decodeBfind(Decoder &d) {
  bool asShift = d.accept("shiftamt");
  Type type = d.type("u32 u64 s32 s64");
  d.inst.flow = Flow::Probe;
  d.output(b32Type);
  d.input(type);
  return scalarwise(d, [=](const Scalars &in) -> uint32_t {
    uint64_t value = extend(in[0], type);
    if (type.isSigned() && int64_t(value) < 0)
      value = ~value;
    unsigned width = std::bit_width(value);
    return asShift && width ? type.bits() - width : width - 1;
  });
}

static Action decodeBrev(Decoder &d) {
  Type type = d.type("b32 b64");
  takeOperands(d, type, 1);
  return scalarwise(d, [=](const Scalars &in) {
    uint64_t result = 0;
    for (unsigned bit = 0; bit < type.bits(); ++bit)
      result = result << 1 | (in[0] >> bit & 1);
    return result;
  });
}

static Action decodePrmt(Decoder &d) {
  // A named mode picks one of four selectors by the operand's low two bits.
  constexpr std::array<uint16_t, 4> modes[] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  std::optional<unsigned> mode =
      d.acceptOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  auto [to, a, b, c] = takeOperands(d, d.type("b32"), 3);
  return lanewise<uint32_t, uint32_t, uint32_t, uint32_t>(
      [isNamed = mode.has_value(), selectors = modes[mode.value_or(0)]](
          uint32_t low, uint32_t high, uint32_t selector) {
        if (isNamed)
          selector = selectors[selector % 4];
        uint32_t result = 0;
        for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
          uint8_t byte = (selector & 4 ? high : low) >> selector % 4 * 8;
          result |= uint32_t(selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
        }
        return result;
      },
      to, a, b, c);
}

constexpr Opcode opcodes[] = {
    {"and", decodeLogic<std::bit_and<>>},
    {"or", decodeLogic<std::bit_or<>>},
    {"xor", decodeLogic<std::bit_xor<>>},
    {"not", decodeLogic<decltype(invertFirst)>},
    {"cnot", decodeCnot},
    {"lop3", decodeLop3},
    {"shl", decodeShift},
    {"shr", decodeShift},
    {"shf", decodeFunnelShift},
    {"bfe", decodeBfe},
    {"bfi", decodeBfi},
    {"bmsk", decodeBmsk},
    {"szext", decodeSzext},
    {"popc", decodeCount},
    {"clz", decodeCount},
    {"bfind", decodeBfind},
    {"brev", decodeBrev},
    {"prmt", decodePrmt},
};
constexpr OpcodeTable bitOpcodes = opcodes;

} // namespace tc::emulator
