//===- Definedness.cpp - Undefined values in arithmetic -------------------===//
//
// Reading uninitialised memory is harmless until the value matters: kernels
// load padding and then mask, shift or select it away. To tell which, execute
// the instruction with several values in place of the undefined bytes. The
// output bytes that change are undefined.
//
//===----------------------------------------------------------------------===//

#include "Machine/Warp.h"

namespace tc::emulator {

static uint64_t bytesToBits(uint8_t bytes) {
  uint64_t bits = 0;
  for (unsigned byte : LanesOf{bytes})
    bits |= uint64_t(0xff) << 8 * byte;
  return bits;
}

static uint8_t bitsToBytes(uint64_t bits) {
  uint8_t bytes = 0;
  for (unsigned byte = 0; byte < 8; ++byte)
    bytes |= (uint8_t(bits >> 8 * byte) != 0) << byte;
  return bytes;
}

/// Returns, for each output, the bits that depend on undefined input bytes.
static std::vector<Lanes<uint64_t>> probe(Warp &warp, Mask tainted) {
  const Instruction &inst = *warp.current;
  Registers &regs = warp.regs;
  // An output may overwrite an input, so each attempt restores them all.
  std::vector<Lanes<uint64_t>> values(inst.inputs.size()), unknown = values;
  for (size_t i = 0; i < values.size(); ++i)
    for (unsigned lane : LanesOf{tainted}) {
      Reg reg{inst.inputs[i].slot, inst.inputs[i].bytes};
      values[i][lane] = regs.get(reg, lane);
      unknown[i][lane] = bytesToBits(regs.undefinedBytes(reg, lane));
    }

  // Inputs take different patterns in one attempt, so that x - y is caught.
  constexpr uint64_t patterns[] = {0, 0x3d5b7c693e4d7a55, 0xc1a3b597c2b185aa,
                                   ~uint64_t(0)};
  std::vector<Lanes<uint64_t>> first(inst.outputs.size()), changed = first;
  for (unsigned attempt = 0; attempt < std::size(patterns); ++attempt) {
    for (size_t i = 0; i < values.size(); ++i) {
      uint64_t pattern = attempt == 1 || attempt == 2
                             ? patterns[1 + (attempt + i) % 2]
                             : patterns[attempt];
      for (unsigned lane : LanesOf{tainted})
        regs.set(inst.inputs[i], lane,
                 (values[i][lane] & ~unknown[i][lane]) |
                     (pattern & unknown[i][lane]));
    }
    inst.action(warp, tainted);
    for (size_t i = 0; i < first.size(); ++i)
      for (unsigned lane : LanesOf{tainted}) {
        uint64_t result = regs.get(inst.outputs[i], lane);
        if (attempt == 0)
          first[i][lane] = result;
        changed[i][lane] |= result ^ first[i][lane];
      }
  }
  return changed;
}

void executeWithUndefinedInputs(Warp &warp, Mask lanes, Mask tainted) {
  const Instruction &inst = *warp.current;
  Registers &regs = warp.regs;
  uint32_t origin = 0;
  for (Reg reg : inst.inputs)
    if (!origin && (regs.undefinedLanes(reg) & tainted))
      origin = regs.origin(reg);

  if (inst.flow == Flow::Spread) {
    inst.action(warp, lanes);
    for (Reg reg : inst.outputs)
      regs.undefine(reg, tainted, origin);
  } else {
    if (lanes != tainted)
      inst.action(warp, lanes & ~tainted);
    std::vector<Lanes<uint64_t>> changed = probe(warp, tainted);
    for (size_t i = 0; i < changed.size(); ++i)
      for (unsigned lane : LanesOf{tainted})
        regs.setUndefinedBytes(inst.outputs[i], lane,
                               bitsToBytes(changed[i][lane]), origin);
  }
  for (Reg reg : inst.outputs)
    regs.define(reg, lanes & ~tainted);
}

} // namespace tc::emulator
