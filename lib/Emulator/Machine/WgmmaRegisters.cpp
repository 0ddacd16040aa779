//===- WgmmaRegisters.cpp - The rules for registers that wgmma uses -------===//

#include "Machine/WgmmaRegisters.h"

#include "Machine/Warp.h"

namespace tc::emulator {

void WgmmaRegisters::reset(uint32_t slots) {
  states.assign(slots, State());
  fences = retired = 0;
}

void WgmmaRegisters::issue(Warp &warp, uint32_t number, uint32_t shape) {
  const Instruction &inst = *warp.current;
  if (!fences)
    warp.hazard(0, "missing wgmma.fence: one must come before the first wgmma");

  auto use = [&](Reg reg, uint32_t accumulatorShape) {
    State &state = states[reg.slot];
    if (state.touchedAt == fences)
      warp.hazard(0, "missing wgmma.fence: line ", state.touchedLine,
                  " accessed a register of this wgmma after the last fence");
    if (state.shape != accumulatorShape && state.number > retired &&
        (!accumulatorShape || state.usedAt == fences))
      warp.hazard(0, "this wgmma uses a register of the pending wgmma on line ",
                  state.line, " in another role or shape, before its wait");
    state = {number, inst.line, accumulatorShape, fences};
  };
  for (Reg reg : inst.inputs)
    use(reg, 0);
  for (Reg reg : inst.outputs)
    use(reg, shape);
}

void WgmmaRegisters::touch(Warp &warp, Mask lanes) {
  const Instruction &inst = *warp.current;
  auto refuse = [&](const char *verb, const State &state) {
    warp.hazard(
        firstLane(lanes), verb,
        state.shape ? " an accumulator" : " an A register",
        " of the wgmma on line ", state.line,
        " before a wgmma.wait_group has waited for its committed group");
  };
  auto checkOverwrite = [&](const State &state) {
    if (state.number > retired && !state.isCopy)
      refuse("overwrites", state);
  };

  if (inst.flow == Flow::Copy) {
    State source = states[inst.inputs[0].slot];
    State &target = states[inst.outputs[0].slot];
    if (source.number <= retired)
      checkOverwrite(target);
    target = source;
    target.isCopy = true;
    return;
  }

  for (const auto *regs : {&inst.inputs, &inst.controls})
    for (Reg reg : *regs) {
      State &state = states[reg.slot];
      if (!state.shape)
        continue;
      if (state.number > retired)
        refuse("reads", state);
      state.touchedAt = fences;
      state.touchedLine = inst.line;
    }
  for (Reg reg : inst.outputs) {
    checkOverwrite(states[reg.slot]);
    states[reg.slot] = {.touchedAt = fences, .touchedLine = inst.line};
  }
}

} // namespace tc::emulator
