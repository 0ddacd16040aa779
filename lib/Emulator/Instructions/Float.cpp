//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// The common f32 and 16-bit forms have vector code. The others compute in
// double and round once. An .approx result is correctly rounded here, which is
// within the manual's bounds but not the hardware's own bits.
//
//===----------------------------------------------------------------------===//

#include "Instructions/FloatMode.h"
#include "Instructions/Lanewise.h"

#include <cfenv>
#include <cmath>

namespace tc::emulator {

constexpr std::string_view floatTypes = "f16 f16x2 bf16 bf16x2 f32 f64";

using Formula = std::function<double(double, double, double)>;

static Flow flowOf(Type type) {
  return type.count == 1 ? Flow::Spread : Flow::Probe;
}

static Action elementwise(const Decoder &d, Type type, FloatMode mode,
                          Formula formula) {
  if (!type.format && mode.rounding != Rounding::NearestEven) {
    constexpr int hostModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD,
                                 FE_UPWARD, FE_TONEAREST};
    formula = [nearest = std::move(formula),
               hostMode = hostModes[int(mode.rounding)]](double a, double b,
                                                         double c) {
      std::fesetround(hostMode);
      double result = nearest(a, b, c);
      std::fesetround(FE_TONEAREST);
      return result;
    };
  }
  return scalarwise(d, [=, formula = std::move(formula)](const Scalars &in) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < type.count; ++i)
      bits |= mode.pack(type,
                        formula(mode.unpack(type, in[0], i),
                                mode.unpack(type, in[1], i),
                                mode.unpack(type, in[2], i)),
                        i);
    return bits;
  });
}

/// Vector code for an operation that gives the same result through f32.
template <typename Function>
static Action throughF32(Type type, const std::array<Reg, 4> &regs,
                         Function function) {
  auto onHalves = [&](auto widen, auto narrow) {
    return lanewise<uint32_t, uint32_t, uint32_t>(
        [=](uint32_t x, uint32_t y) {
          return narrow(function(widen(x), widen(y))) |
                 uint32_t(narrow(function(widen(x >> 16), widen(y >> 16))))
                     << 16;
        },
        regs[0], regs[1], regs[2]);
  };
  if (type.format == &f16Format)
    return onHalves([](uint16_t x) { return f16ToFloat(x); },
                    [](float x) { return floatToF16(x); });
  if (type.format == &bf16Format)
    return onHalves([](uint16_t x) { return bf16ToFloat(x); },
                    [](float x) { return floatToBf16(x); });
  return lanewise<float, float, float>(
      [=](float x, float y) { return canonicalize(function(x, y)); }, regs[0],
      regs[1], regs[2]);
}

/// A sum that is about to be rounded to a format narrower than double.
static double narrowSum(double a, double b, Rounding rounding) {
  double sum = a + b, bPart = sum - a;
  if (sum == 0 && rounding == Rounding::Down)
    return -(-a - b);
  return roundToOdd(sum, (a - (sum - bPart)) + (b - bPart));
}

TC_MULTIVERSION static void fuseLanes(const uint8_t *a, const uint8_t *b,
                                      const uint8_t *c, float *__restrict to) {
  for (unsigned lane = 0; lane < warpSize; ++lane)
    to[lane] = canonicalize(std::fma(loadAs<float>(a + 4 * lane),
                                     loadAs<float>(b + 4 * lane),
                                     loadAs<float>(c + 4 * lane)));
}

static Action decodeFma(Decoder &d) {
  FloatMode mode(d);
  if (!mode.hasRounding)
    d.refuse("needs a rounding modifier");
  Type type = d.type(floatTypes);
  auto [to, a, b, c] = takeOperands(d, type, 3, flowOf(type));
  if (type.is("f32") && mode.isDefault())
    return [=](Warp &warp, Mask lanes) {
      Registers &regs = warp.regs;
      Lanes<float> result;
      fuseLanes(regs.data(a), regs.data(b), regs.data(c), result.data());
      regs.write(to, lanes, result);
    };
  return elementwise(d, type, mode, [=](double x, double y, double z) {
    return type.format ? narrowSum(x * y, z, mode.rounding) : std::fma(x, y, z);
  });
}

static Action decodeAddSubMul(Decoder &d) {
  FloatMode mode(d);
  Type type = d.type(floatTypes);
  if (type.format == &bf16Format)
    d.require(90);
  std::array<Reg, 4> regs = takeOperands(d, type, 2, flowOf(type));
  bool multiplies = d.opcode() == "mul", subtracts = d.opcode() == "sub";
  if (type.format && mode.isDefault())
    return multiplies  ? throughF32(type, regs, std::multiplies())
           : subtracts ? throughF32(type, regs, std::minus())
                       : throughF32(type, regs, std::plus());
  return elementwise(d, type, mode, [=](double x, double y, double) {
    if (multiplies)
      return x * y;
    y = subtracts ? -y : y;
    return type.format ? narrowSum(x, y, mode.rounding) : x + y;
  });
}

template <typename T>
static T minOrMax(T x, T y, bool isMin, bool keepsNan) {
  if (x != x || y != y)
    return keepsNan ? x + y : x != x ? y : x;
  bool isLess = x < y || (x == y && std::signbit(x));
  return isLess == isMin ? x : y;
}

static Action decodeMinMax(Decoder &d) {
  bool isMin = d.opcode() == "min", keepsNan = d.accept("NaN");
  FloatMode mode(d);
  Type type = d.type(floatTypes);
  if (keepsNan || type.format == &f16Format)
    d.require(80);
  std::array<Reg, 4> regs = takeOperands(d, type, 2, flowOf(type));
  if (type.format && mode.isDefault())
    return throughF32(type, regs, [=](float x, float y) {
      return minOrMax(x, y, isMin, keepsNan);
    });
  return elementwise(d, type, mode, [=](double x, double y, double) {
    return minOrMax(x, y, isMin, keepsNan);
  });
}

static Action decodeNegAbs(Decoder &d) {
  bool isNeg = d.opcode() == "neg";
  FloatMode mode(d);
  Type type = d.type(floatTypes);
  auto [to, a, unused, unused2] = takeOperands(d, type, 1, flowOf(type));
  if (!mode.isDefault())
    return elementwise(d, type, mode, [=](double x, double, double) {
      return isNeg ? -x : std::fabs(x);
    });
  return withStoredType(type, [&]<typename T>() {
    T signs = T(1) << (type.bits() - 1) | (type.count == 2 ? 0x8000 : 0);
    return lanewise<T, T>([=](T x) { return isNeg ? x ^ signs : x & ~signs; },
                          to, a);
  });
}

static Action decodeDiv(Decoder &d) {
  std::optional<unsigned> inexact = d.acceptOneOf({"approx", "full"});
  FloatMode mode(d);
  if (inexact.has_value() == mode.hasRounding)
    d.refuse("needs one of .approx, .full and a rounding modifier");
  Type type = d.type(inexact ? "f32" : "f32 f64");
  takeOperands(d, type, 2, Flow::Spread);
  return elementwise(d, type, mode, [=](double x, double y, double) {
    // div.approx multiplies by a reciprocal, which is flushed to zero.
    return inexact == 0 && std::fabs(y) > 0x1p126 ? x * std::copysign(0, y)
                                                  : x / y;
  });
}

Action decodeFloatArithmetic(Decoder &d) {
  std::string_view name = d.opcode();
  if (name == "add" || name == "sub" || name == "mul")
    return decodeAddSubMul(d);
  if (name == "mad")
    return decodeFma(d);
  if (name == "div")
    return decodeDiv(d);
  if (name == "min" || name == "max")
    return decodeMinMax(d);
  if (name == "neg" || name == "abs")
    return decodeNegAbs(d);
  d.refuseForm();
}

static Action decodeFunction(Decoder &d) {
  struct Function {
    std::string_view name, types;
    double (*compute)(double);
    bool canRound = false;
  };
  constexpr std::string_view withHalves = "f16 f16x2 bf16 bf16x2 f32";
  constexpr Function functions[] = {
      {"rcp", "f32 f64", [](double x) { return 1 / x; }, true},
      {"sqrt", "f32 f64", [](double x) { return std::sqrt(x); }, true},
      {"rsqrt", "f32 f64", [](double x) { return 1 / std::sqrt(x); }},
      {"sin", "f32", [](double x) { return std::sin(x); }},
      {"cos", "f32", [](double x) { return std::cos(x); }},
      {"lg2", "f32", [](double x) { return std::log2(x); }},
      {"ex2", withHalves, [](double x) { return std::exp2(x); }},
      {"tanh", withHalves, [](double x) { return std::tanh(x); }},
  };
  Function function =
      *std::ranges::find(functions, d.opcode(), &Function::name);
  FloatMode mode(d);
  if (d.accept("approx") == mode.hasRounding ||
      (mode.hasRounding && !function.canRound))
    d.refuseForm();
  Type type = d.type(function.types);
  if (type.format == &bf16Format)
    d.require(90);
  if (type.format == &f16Format || function.name == "tanh")
    d.require(75);
  takeOperands(d, type, 1, flowOf(type));
  return elementwise(d, type, mode,
                     [compute = function.compute](double x, double, double) {
                       return compute(x);
                     });
}

static Action decodeCopysign(Decoder &d) {
  Type type = d.type("f32 f64");
  auto [to, a, b, unused] = takeOperands(d, type, 2, Flow::Spread);
  return withStoredType(type, [&]<typename T>() {
    constexpr T magnitude = ~T(0) >> 1;
    return lanewise<T, T, T>(
        [](T x, T y) { return (x & ~magnitude) | (y & magnitude); }, to, a, b);
  });
}

static Action decodeTestp(Decoder &d) {
  unsigned property = d.expectOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Type type = d.type("f32 f64");
  d.inst.flow = Flow::Spread;
  d.output(predType);
  d.input(type);
  return scalarwise(d, [=](const Scalars &in) {
    int kind = type.format ? std::fpclassify(fromStored<float>(in[0]))
                           : std::fpclassify(fromStored<double>(in[0]));
    bool answers[] = {kind != FP_NAN && kind != FP_INFINITE,
                      kind == FP_INFINITE,
                      kind != FP_NAN,
                      kind == FP_NAN,
                      kind == FP_NORMAL || kind == FP_ZERO,
                      kind == FP_SUBNORMAL};
    return answers[property];
  });
}

constexpr Opcode opcodes[] = {
    {"fma", decodeFma},       {"rcp", decodeFunction},
    {"sqrt", decodeFunction}, {"rsqrt", decodeFunction},
    {"sin", decodeFunction},  {"cos", decodeFunction},
    {"lg2", decodeFunction},  {"ex2", decodeFunction},
    {"tanh", decodeFunction}, {"copysign", decodeCopysign},
    {"testp", decodeTestp},
};
constexpr OpcodeTable floatOpcodes = opcodes;

} // namespace tc::emulator
