//===- Convert.cpp - cvt --------------------------------------------------===//

#include "Instructions/FloatMode.h"
#include "Instructions/Lanewise.h"

#include <cmath>

namespace tc::emulator {

static Int128 exactValue(uint64_t bits, Type type) {
  uint64_t value = extend(bits, type);
  return type.isSigned() ? Int128(int64_t(value)) : Int128(value);
}

static uint64_t saturate(Int128 value, Type type) {
  Int128 most = lowBits(type.bits() - type.isSigned());
  return std::clamp<Int128>(value, type.isSigned() ? -most - 1 : 0, most);
}

static Action integerToInteger(Decoder &d, Type to, Type from) {
  bool saturates = d.accept("sat");
  Reg result = d.output(to, Fit::OrWider), source = d.input(from, Fit::OrWider);
  if (saturates)
    return scalarwise(d, [=](const Scalars &in) {
      return saturate(exactValue(in[0], from), to);
    });
  // (x & mask ^ sign) - sign extends a field with or without its sign.
  auto signOf = [](Type type) {
    return uint64_t(type.isSigned()) << (type.bits() - 1);
  };
  auto convert = [fromMask = lowBits(from.bits()), fromSign = signOf(from),
                  toMask = lowBits(to.bits()),
                  toSign = signOf(to)](uint64_t x) {
    x = ((x & fromMask) ^ fromSign) - fromSign;
    return ((x & toMask) ^ toSign) - toSign;
  };
  return withStoredType(bitsType(result.bytes), [&]<typename Out>() {
    return source.bytes == 8 ? lanewise<Out, uint64_t>(convert, result, source)
                             : lanewise<Out, uint32_t>(convert, result, source);
  });
}

static Action floatToInteger(Decoder &d, Type to, Type from) {
  auto rounding = Rounding(d.expectOneOf({"rni", "rzi", "rmi", "rpi"}));
  FloatMode mode(d);
  d.output(to, Fit::OrWider);
  d.input(from);
  return scalarwise(d, [=](const Scalars &in) -> uint64_t {
    double value = roundToInteger(mode.unpack(from, in[0]), rounding);
    if (std::isnan(value))
      return from.bytes == 8 || to.bytes == 8 ? uint64_t(1) << (to.bits() - 1)
                                              : 0;
    return saturate(Int128(std::clamp(value, -0x1p65, 0x1p65)), to);
  });
}

static Action integerToFloat(Decoder &d, Type to, Type from) {
  FloatMode mode(d);
  if (!mode.hasRounding)
    d.refuse("needs a rounding modifier");
  d.output(to);
  d.input(from, Fit::OrWider);
  return scalarwise(d, [=](const Scalars &in) {
    Int128 exact = exactValue(in[0], from);
    auto value = from.bytes < 8 ? double(int64_t(exact)) : double(exact);
    double error = from.bytes < 8 ? 0 : double(exact - Int128(value));
    if (to.format)
      return mode.pack(to, roundToOdd(value, error));
    bool down = mode.rounding == Rounding::Down ||
                (mode.rounding == Rounding::Zero && exact > 0);
    if (mode.rounding != Rounding::NearestEven &&
        (down ? error < 0 : error > 0))
      value = std::nextafter(value, down ? -INFINITY : INFINITY);
    return mode.pack(to, value);
  });
}

/// Vector code for rounding to nearest between f32 and the 16-bit formats.
template <float (*Widen)(uint16_t), uint16_t (*Narrow)(float)>
static Action convertHalves(const Instruction &inst, bool widens) {
  Reg to = inst.outputs[0], a = inst.inputs[0];
  if (widens)
    return lanewise<float, uint16_t>([](uint16_t x) { return Widen(x); }, to,
                                     a);
  if (inst.inputs.size() == 1)
    return lanewise<uint16_t, float>([](float x) { return Narrow(x); }, to, a);
  return lanewise<uint32_t, float, float>(
      [](float high, float low) {
        return uint32_t(Narrow(high)) << 16 | Narrow(low);
      },
      to, a, inst.inputs[1]);
}

static Action floatToFloat(Decoder &d, Type to, Type from) {
  std::optional<unsigned> whole = d.acceptOneOf({"rni", "rzi", "rmi", "rpi"});
  FloatMode mode(d);
  if (to.count < from.count)
    d.refuseForm();
  if (to.bits() / to.count < from.bits() / from.count && !mode.hasRounding)
    d.refuse("needs a rounding modifier");
  if (to.count > 1)
    d.require(80);
  if (to.is("tf32") && mode.rounding != Rounding::NearestAway)
    d.require(90);
  d.output(to);
  d.input(from);
  // Of two scalar inputs, the first goes to the high half.
  bool joins = to.count > from.count;
  if (joins)
    d.input(from);

  bool widens = to.is("f32") && from.count == 1;
  if (!whole && mode.isDefault() && (widens || from.is("f32"))) {
    const FloatFormat *half = widens ? from.format : to.format;
    if (half == &f16Format)
      return convertHalves<f16ToFloat, floatToF16>(d.inst, widens);
    if (half == &bf16Format)
      return convertHalves<bf16ToFloat, floatToBf16>(d.inst, widens);
  }

  // Here .ftz concerns f32 values only.
  FloatMode reading = mode, writing = mode;
  reading.flushes &= from.is("f32");
  writing.flushes &= to.is("f32");
  return scalarwise(d, [=](const Scalars &in) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < to.count; ++i) {
      double value = joins ? reading.unpack(from, in[1 - i])
                           : reading.unpack(from, in[0], i);
      bits |= writing.pack(
          to, whole ? roundToInteger(value, Rounding(*whole)) : value, i);
    }
    return bits;
  });
}

/// cvt.pack: saturates two integers, and shifts them into a third.
static Action decodePack(Decoder &d) {
  d.expect("sat");
  Type to = d.type("u8 s8 u16 s16"), from = d.type("s32");
  takeOperands(d, b32Type, to.bytes == 1 && d.accept("b32") ? 3 : 2);
  return scalarwise(d, [=](const Scalars &in) {
    uint64_t bits = in[2];
    for (uint64_t value : {in[0], in[1]})
      bits = bits << to.bits() |
             (saturate(exactValue(value, from), to) & lowBits(to.bits()));
    return bits;
  });
}

static Action decodeCvt(Decoder &d) {
  if (d.accept("pack"))
    return decodePack(d);
  std::string types = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f32 f64 f16x2 "
                      "e4m3x2 e5m2x2";
  Type to = d.type(types + " bf16x2 tf32"), from = d.type(types);
  if (to.isFloat() != from.isFloat() && to.count + from.count > 2)
    d.refuseForm();
  d.inst.flow = from.isFloat() && to.count == 1 ? Flow::Spread : Flow::Probe;
  if (from.isFloat())
    return to.isFloat() ? floatToFloat(d, to, from)
                        : floatToInteger(d, to, from);
  return to.isFloat() ? integerToFloat(d, to, from)
                      : integerToInteger(d, to, from);
}

constexpr Opcode opcodes[] = {{"cvt", decodeCvt}};
constexpr OpcodeTable convertOpcodes = opcodes;

} // namespace tc::emulator
