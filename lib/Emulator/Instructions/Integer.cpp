//===- Integer.cpp - Integer arithmetic -----------------------------------===//

#include "Instructions/Lanewise.h"

#include <limits>

namespace tc::emulator {

/// The extended-precision forms, which pass a carry or a borrow along.
static Action decodeWithCarry(Decoder &d, bool subtracts, bool takesCarry) {
  Type type = d.type("u32 s32 u64 s64");
  auto [to, a, b, unused] = takeOperands(d, type, 2, Flow::Spread);
  bool givesCarry = d.accept("cc");
  Reg carry = d.carryFlag();
  if (takesCarry)
    d.inst.inputs.push_back(carry);
  if (givesCarry)
    d.inst.outputs.push_back(carry);
  return [=](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes}) {
      Uint128 left = warp.regs.get(a, lane), right = warp.regs.get(b, lane);
      right += takesCarry && warp.regs.get(carry, lane);
      Uint128 result = subtracts ? left - right : left + right;
      warp.regs.set(to, lane, result);
      if (givesCarry)
        warp.regs.set(carry, lane, result >> type.bits());
    }
  };
}

static bool hasPairType(const Decoder &d) {
  return d.has("u16x2") || d.has("s16x2");
}

/// add, min and max on two 16-bit integers in a register.
static Action decodeOnPairs(Decoder &d, int64_t (*function)(int64_t, int64_t),
                            bool relu = false) {
  d.require(90, 80);
  Type pair = d.type("u16x2 s16x2");
  takeOperands(d, pair, 2);
  Type half = *findType(pair.name.substr(0, 3));
  return scalarwise(d, [=](const Scalars &in) {
    uint64_t bits = 0;
    for (unsigned shift : {0, 16}) {
      int64_t value =
          function(extend(in[0] >> shift, half), extend(in[1] >> shift, half));
      bits |= (relu && value < 0 ? 0 : value & 0xffff) << shift;
    }
    return bits;
  });
}

static Action decodeAddSub(Decoder &d) {
  if (d.hasFloatType())
    return decodeFloatArithmetic(d);
  if (d.opcode() == "add" && hasPairType(d))
    return decodeOnPairs(d, [](int64_t x, int64_t y) { return x + y; });
  bool subtracts = d.opcode().starts_with("sub");
  bool takesCarry = d.opcode().ends_with('c');
  if (takesCarry || d.has("cc"))
    return decodeWithCarry(d, subtracts, takesCarry);
  bool saturates = d.accept("sat");
  Type type = d.type(saturates ? "s32" : integerTypes);
  auto [to, a, b, unused] = takeOperands(d, type, 2);
  if (saturates)
    return scalarwise(d, [=](const Scalars &in) {
      int64_t left = int32_t(in[0]), right = int32_t(in[1]);
      return std::clamp<int64_t>(subtracts ? left - right : left + right,
                                 INT32_MIN, INT32_MAX);
    });
  return withStoredType(type, [&]<typename T>() {
    return subtracts ? lanewise<T, T, T>(std::minus(), to, a, b)
                     : lanewise<T, T, T>(std::plus(), to, a, b);
  });
}

static Action decodeMulMad(Decoder &d) {
  if (d.hasFloatType())
    return decodeFloatArithmetic(d);
  enum { Low, High, Wide };
  unsigned part = d.expectOneOf({"lo", "hi", "wide"});
  Type type = d.type(part == Wide ? "u16 u32 s16 s32" : integerTypes);
  Type result = bitsType(type.bytes << (part == Wide));
  d.inst.flow = Flow::Probe;
  Reg to = d.output(result), a = d.input(type), b = d.input(type);
  Reg c = d.opcode() == "mad" ? d.input(result) : d.zero(result);

  if (part == Low)
    return withStoredType(type, [&]<typename T>() {
      return lanewise<T, T, T, T>([](T x, T y, T z) { return x * y + z; }, to,
                                  a, b, c);
    });
  return withIntegerType(type, [&]<typename T>() {
    // Wrapping products of the extended inputs are right for either sign.
    using Product = std::conditional_t<
        sizeof(T) == 8, Uint128,
        std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>>;
    if constexpr (sizeof(T) < 8)
      if (part == Wide)
        return lanewise<Product, T, T, Product>(
            [](T x, T y, Product z) { return Product(x) * Product(y) + z; }, to,
            a, b, c);
    return lanewise<T, T, T, T>(
        [](T x, T y, T z) {
          return T((Product(x) * Product(y) >> 8 * sizeof(T)) + z);
        },
        to, a, b, c);
  });
}

static Action decodeMul24(Decoder &d) {
  unsigned shift = 16 * d.expectOneOf({"lo", "hi"});
  Type type = d.type("u32 s32");
  takeOperands(d, type, d.opcode() == "mad24" ? 3 : 2);
  return scalarwise(d, [=](const Scalars &in) {
    auto field = [&](uint64_t value) -> int64_t {
      return type.isSigned() ? signExtend(value, 24) : value & lowBits(24);
    };
    return (field(in[0]) * field(in[1]) >> shift) + in[2];
  });
}

static Action decodeDivRem(Decoder &d) {
  if (d.hasFloatType())
    return decodeFloatArithmetic(d);
  bool isRemainder = d.opcode() == "rem";
  Type type = d.type(integerTypes);
  takeOperands(d, type, 2);
  return scalarwise(d, [=](const Scalars &in) -> uint64_t {
    uint64_t a = extend(in[0], type), b = extend(in[1], type);
    // The result is unspecified, and it does not trap.
    if (b == 0)
      return ~uint64_t(0);
    if (!type.isSigned())
      return isRemainder ? a % b : a / b;
    if (int64_t(b) == -1)
      return isRemainder ? 0 : -a;
    return isRemainder ? int64_t(a) % int64_t(b) : int64_t(a) / int64_t(b);
  });
}

static Action decodeMinMax(Decoder &d) {
  if (d.hasFloatType())
    return decodeFloatArithmetic(d);
  bool isMin = d.opcode() == "min", relu = d.accept("relu");
  if (hasPairType(d) && isMin)
    return decodeOnPairs(
        d, [](int64_t x, int64_t y) { return std::min(x, y); }, relu);
  if (hasPairType(d))
    return decodeOnPairs(
        d, [](int64_t x, int64_t y) { return std::max(x, y); }, relu);
  if (relu)
    d.require(90);
  Type type = d.type(relu ? "s32" : integerTypes);
  auto [to, a, b, unused] = takeOperands(d, type, 2);
  return withIntegerType(type, [&]<typename T>() {
    T floor = relu ? 0 : std::numeric_limits<T>::min();
    return lanewise<T, T, T>(
        [=](T x, T y) { return std::max((x < y) == isMin ? x : y, floor); }, to,
        a, b);
  });
}

static Action decodeNegAbs(Decoder &d) {
  if (d.hasFloatType())
    return decodeFloatArithmetic(d);
  bool always = d.opcode() == "neg";
  Type type = d.type("s16 s32 s64");
  auto [to, a, unused, unused2] = takeOperands(d, type, 1);
  unsigned sign = type.bits() - 1;
  return withStoredType(type, [&]<typename T>() {
    return lanewise<T, T>(
        [=](T x) { return always || (x >> sign & 1) ? -x : x; }, to, a);
  });
}

static Action decodeSad(Decoder &d) {
  Type type = d.type(integerTypes);
  takeOperands(d, type, 3);
  return scalarwise(d, [=](const Scalars &in) {
    uint64_t a = extend(in[0], type), b = extend(in[1], type);
    bool isLess = type.isSigned() ? int64_t(a) < int64_t(b) : a < b;
    return in[2] + (isLess ? b - a : a - b);
  });
}

static Action decodeDotProduct(Decoder &d) {
  unsigned count = d.opcode() == "dp4a" ? 4 : 2, width = 32 / count;
  unsigned skipped = count == 2 ? 16 * d.expectOneOf({"lo", "hi"}) : 0;
  bool aSigned = d.type("u32 s32").isSigned();
  bool bSigned = d.type("u32 s32").isSigned();
  takeOperands(d, b32Type, 3);
  return scalarwise(d, [=](const Scalars &in) {
    auto field = [](uint64_t value, unsigned bits, bool isSigned) -> uint64_t {
      return isSigned ? signExtend(value, bits) : value & lowBits(bits);
    };
    uint64_t sum = in[2];
    for (unsigned i = 0; i < count; ++i)
      sum += field(in[0] >> i * width, width, aSigned) *
             field(in[1] >> (skipped + 8 * i), 8, bSigned);
    return sum;
  });
}

constexpr Opcode opcodes[] = {
    {"add", decodeAddSub},      {"sub", decodeAddSub},
    {"addc", decodeAddSub},     {"subc", decodeAddSub},
    {"mul", decodeMulMad},      {"mad", decodeMulMad},
    {"mul24", decodeMul24},     {"mad24", decodeMul24},
    {"div", decodeDivRem},      {"rem", decodeDivRem},
    {"min", decodeMinMax},      {"max", decodeMinMax},
    {"neg", decodeNegAbs},      {"abs", decodeNegAbs},
    {"sad", decodeSad},         {"dp4a", decodeDotProduct},
    {"dp2a", decodeDotProduct},
};
constexpr OpcodeTable integerOpcodes = opcodes;

} // namespace tc::emulator
