//===- Registers.h - A warp's registers, and which are defined ------------===//

#ifndef TC_EMULATOR_MACHINE_REGISTERS_H
#define TC_EMULATOR_MACHINE_REGISTERS_H

#include "Ptx/Program.h"

#include <algorithm>

namespace tc::emulator {

/// The values of a register in all lanes. Types of up to 32 bits are held in
/// uint32_t; bits above a register's size mean nothing.
template <typename T>
using Lanes = std::array<T, warpSize>;

class Registers {
public:
  explicit Registers(uint32_t slots)
      : values(slots), states(slots), partialBytes(slots) {}

  /// Makes every register undefined.
  void reset() { std::ranges::fill(states, State()); }

  template <typename T>
  Lanes<T> read(Reg reg) const {
    return loadAs<Lanes<T>>(&values[reg.slot]);
  }

  template <typename T>
  void write(Reg reg, Mask lanes, const Lanes<T> &from) {
    uint8_t *to = data(reg);
    if (lanes == allLanes)
      std::memcpy(to, from.data(), sizeof(from));
    else
      for (unsigned lane : LanesOf{lanes})
        std::memcpy(to + lane * sizeof(T), &from[lane], sizeof(T));
  }

  uint8_t *data(Reg reg) {
    return reinterpret_cast<uint8_t *>(values.data()) + reg.slot * sizeof(Slot);
  }

  Mask predicate(Reg reg) const {
    return values[reg.slot].words[0] ^ (reg.negated ? allLanes : 0);
  }

  void setPredicate(Reg reg, Mask lanes, Mask value) {
    uint32_t &word = values[reg.slot].words[0];
    word = (word & ~lanes) | (value & lanes);
  }

  /// One lane of a register of any size, extended with zeros.
  uint64_t get(Reg reg, unsigned lane) const {
    if (reg.bytes == 8)
      return loadAs<uint64_t>(
          &values[reg.slot + lane / 16].words[lane % 16 * 2]);
    if (reg.bytes == 0)
      return hasLane(predicate(reg), lane);
    return values[reg.slot].words[lane] & lowBits(8 * reg.bytes);
  }

  void set(Reg reg, unsigned lane, uint64_t value) {
    if (reg.bytes == 8)
      std::memcpy(data(reg) + 8 * lane, &value, 8);
    else if (reg.bytes == 0)
      setPredicate(reg, laneBit(lane), value & 1 ? allLanes : 0);
    else
      values[reg.slot].words[lane] = value;
  }

  /// Copies values, definedness and origin.
  void copy(Reg to, Reg from, Mask lanes);

  /// The lanes in which any byte is undefined.
  Mask undefinedLanes(Reg reg) const { return states[reg.slot].undefined; }

  /// One bit for each undefined byte.
  uint8_t undefinedBytes(Reg reg, unsigned lane) const {
    const State &state = states[reg.slot];
    if (!hasLane(state.undefined, lane))
      return 0;
    return hasLane(state.partial, lane) ? partialBytes[reg.slot][lane]
                                        : lowBits(std::max<int>(reg.bytes, 1));
  }

  /// The line that read the undefined value from memory; 0 if none did.
  uint32_t origin(Reg reg) const { return states[reg.slot].origin; }

  void define(Reg reg, Mask lanes) { states[reg.slot].undefined &= ~lanes; }

  void undefine(Reg reg, Mask lanes, uint32_t origin) {
    if (!lanes)
      return;
    State &state = states[reg.slot];
    state = {state.undefined | lanes, state.partial & ~lanes, origin};
  }

  void setUndefinedBytes(Reg reg, unsigned lane, uint8_t bytes,
                         uint32_t origin) {
    if (!bytes)
      return define(reg, laneBit(lane));
    State &state = states[reg.slot];
    state = {state.undefined | laneBit(lane), state.partial | laneBit(lane),
             origin};
    partialBytes[reg.slot][lane] = bytes;
  }

private:
  struct alignas(64) Slot {
    Lanes<uint32_t> words;
  };
  struct State {
    Mask undefined = allLanes;
    /// The undefined lanes for which partialBytes says which bytes are.
    Mask partial = 0;
    uint32_t origin = 0;
  };

  std::vector<Slot> values;
  std::vector<State> states;
  std::vector<Lanes<uint8_t>> partialBytes;
};

inline void Registers::copy(Reg to, Reg from, Mask lanes) {
  if (to.bytes == 0)
    setPredicate(to, lanes, predicate(from));
  else if (to.bytes == 8)
    write(to, lanes, read<uint64_t>(from));
  else
    write(to, lanes, read<uint32_t>(from));

  State source = states[from.slot];
  Mask undefined = source.undefined & lanes;
  for (unsigned lane : LanesOf{undefined & source.partial})
    setUndefinedBytes(to, lane, partialBytes[from.slot][lane], source.origin);
  define(to, lanes & ~undefined);
  undefine(to, undefined & ~source.partial, source.origin);
}

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_REGISTERS_H
