//===- Type.h - PTX's fundamental and packed types ------------------------===//

#ifndef TC_EMULATOR_PTX_TYPE_H
#define TC_EMULATOR_PTX_TYPE_H

#include "Support/Error.h"
#include "Support/Float.h"

#include <string_view>

namespace tc::emulator {

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float };

  std::string_view name;
  Kind kind;
  uint8_t bytes;
  /// The format of one element of a float type; null for f64.
  const FloatFormat *format = nullptr;
  /// The elements packed into one value.
  uint8_t count = 1;

  constexpr unsigned bits() const { return 8 * bytes; }
  constexpr bool isFloat() const { return kind == Float; }
  constexpr bool isSigned() const { return kind == Signed; }
  constexpr bool isInteger() const { return kind == Unsigned || isSigned(); }
  constexpr bool is(std::string_view other) const { return name == other; }
  /// Whether it is in a list of space-separated names.
  bool isAmong(std::string_view names) const {
    return concat(" ", names, " ").find(concat(" ", name, " ")) !=
           std::string::npos;
  }
};

inline constexpr Type allTypes[] = {
    {"pred", Type::Predicate, 0},
    {"b8", Type::Bits, 1},
    {"b16", Type::Bits, 2},
    {"b32", Type::Bits, 4},
    {"b64", Type::Bits, 8},
    {"u8", Type::Unsigned, 1},
    {"u16", Type::Unsigned, 2},
    {"u32", Type::Unsigned, 4},
    {"u64", Type::Unsigned, 8},
    {"s8", Type::Signed, 1},
    {"s16", Type::Signed, 2},
    {"s32", Type::Signed, 4},
    {"s64", Type::Signed, 8},
    {"u16x2", Type::Unsigned, 4, nullptr, 2},
    {"s16x2", Type::Signed, 4, nullptr, 2},
    // These come only in whole registers, and here stand for a byte of two.
    {"u4", Type::Unsigned, 1, nullptr, 2},
    {"s4", Type::Signed, 1, nullptr, 2},
    {"e4m3", Type::Float, 1, &e4m3Format},
    {"e5m2", Type::Float, 1, &e5m2Format},
    {"e4m3x2", Type::Float, 2, &e4m3Format, 2},
    {"e5m2x2", Type::Float, 2, &e5m2Format, 2},
    {"f16", Type::Float, 2, &f16Format},
    {"bf16", Type::Float, 2, &bf16Format},
    {"f16x2", Type::Float, 4, &f16Format, 2},
    {"bf16x2", Type::Float, 4, &bf16Format, 2},
    {"tf32", Type::Float, 4, &tf32Format},
    {"f32", Type::Float, 4, &f32Format},
    {"f64", Type::Float, 8},
};

constexpr const Type *findType(std::string_view name) {
  for (const Type &type : allTypes)
    if (type.name == name)
      return &type;
  return nullptr;
}

inline constexpr Type predType = *findType("pred"), b16Type = *findType("b16"),
                      b32Type = *findType("b32"), b64Type = *findType("b64"),
                      f32Type = *findType("f32");

/// The untyped type of a size.
constexpr Type bitsType(unsigned bytes) {
  return allTypes[1 + std::countr_zero(bytes)];
}

} // namespace tc::emulator

#endif // TC_EMULATOR_PTX_TYPE_H
