//===- Lanewise.h - Closures that apply a function in every lane ----------===//

#ifndef TC_EMULATOR_INSTRUCTIONS_LANEWISE_H
#define TC_EMULATOR_INSTRUCTIONS_LANEWISE_H

#include "Instructions/Instructions.h"
#include "Machine/Warp.h"

namespace tc::emulator {

/// The type in which a register holds a T.
template <typename T>
using Stored = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
T fromStored(Stored<T> bits) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(bits);
  else
    return static_cast<T>(bits);
}

template <typename T>
Stored<T> toStored(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<Stored<T>>(value);
  else
    return static_cast<Stored<T>>(value);
}

template <typename>
using RegOf = Reg;

/// `to = function(from...)`, with inputs of the types In. It computes all 32
/// lanes, active or not, so that the loop vectorises.
template <typename Out, typename... In, typename Function>
Action lanewise(Function function, Reg to, RegOf<In>... from) {
  return [=](Warp &warp, Mask lanes) {
    Lanes<Stored<Out>> result;
    [&](const auto *...data) {
      for (unsigned lane = 0; lane < warpSize; ++lane)
        result[lane] = toStored<Out>(function(fromStored<In>(
            loadAs<Stored<In>>(data + lane * sizeof(Stored<In>)))...));
    }(warp.regs.data(from)...);
    warp.regs.write(to, lanes, result);
  };
}

using Scalars = std::array<uint64_t, 4>;

/// The first output as a function of the instruction's inputs, whatever their
/// sizes, one active lane at a time. For instructions that are seldom hot.
inline Action scalarwise(const Decoder &d,
                         std::function<uint64_t(const Scalars &)> function) {
  return [to = d.inst.outputs[0], from = d.inst.inputs,
          function = std::move(function)](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes}) {
      Scalars values{};
      for (size_t i = 0; i < from.size(); ++i)
        values[i] = warp.regs.get(from[i], lane);
      warp.regs.set(to, lane, function(values));
    }
  };
}

/// Takes one output and `count` inputs, all of one type.
inline std::array<Reg, 4> takeOperands(Decoder &d, Type type, unsigned count,
                                       Flow flow = Flow::Probe) {
  d.inst.flow = flow;
  std::array<Reg, 4> regs{d.output(type)};
  for (unsigned i = 1; i <= count; ++i)
    regs[i] = d.input(type);
  return regs;
}

/// Calls `make<T>()` with the type that holds a register of `type`.
template <typename Make>
Action withStoredType(Type type, Make make) {
  return type.bytes == 8 ? make.template operator()<uint64_t>()
                         : make.template operator()<uint32_t>();
}

/// Calls `make<T>()` with the C++ integer type for a `type` of 16 bits or more.
template <typename Make>
Action withIntegerType(Type type, Make make) {
  auto withSign = [&]<typename T>() -> Action {
    return type.isSigned() ? make.template operator()<std::make_signed_t<T>>()
                           : make.template operator()<T>();
  };
  return type.bytes == 8   ? withSign.template operator()<uint64_t>()
         : type.bytes == 4 ? withSign.template operator()<uint32_t>()
                           : withSign.template operator()<uint16_t>();
}

/// An integer of `type`, extended to 64 bits.
inline uint64_t extend(uint64_t value, Type type) {
  return type.isSigned() ? signExtend(value, type.bits())
                         : value & lowBits(type.bits());
}

/// For vector code that turns masks into lanes and back.
inline constexpr Lanes<Mask> laneBits = [] {
  Lanes<Mask> bits{};
  for (unsigned lane = 0; lane < warpSize; ++lane)
    bits[lane] = laneBit(lane);
  return bits;
}();

constexpr std::string_view integerTypes = "u16 u32 u64 s16 s32 s64";

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

} // namespace tc::emulator

#endif // TC_EMULATOR_INSTRUCTIONS_LANEWISE_H
