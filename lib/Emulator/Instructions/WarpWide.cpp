//===- WarpWide.cpp - Exchanges between the lanes of a warp ---------------===//

#include "Instructions/Lanewise.h"

namespace tc::emulator {

static Action decodeShfl(Decoder &d) {
  enum { Up, Down, Butterfly, Index };
  d.expect("sync");
  unsigned mode = d.expectOneOf({"up", "down", "bfly", "idx"});
  d.inst.flow = Flow::Manual;
  auto [to, inRange] = d.outputPair(d.type("b32"));
  Reg value = d.input(b32Type), b = d.control(b32Type), c = d.control(b32Type);
  d.members();
  return [=](Warp &warp, Mask lanes) {
    Registers &regs = warp.regs;
    Lanes<uint32_t> values = regs.read<uint32_t>(value), result{};
    Lanes<uint8_t> undefined{};
    Mask valid = 0;
    for (int lane : LanesOf{lanes}) {
      int operand = regs.get(b, lane) & 31, clamp = regs.get(c, lane) & 31;
      int segment = regs.get(c, lane) >> 8 & 31;
      int bound = (lane & segment) | (clamp & ~segment);
      int source = mode == Up     ? lane - operand
                   : mode == Down ? lane + operand
                   : mode == Butterfly
                       ? lane ^ operand
                       : (lane & segment) | (operand & ~segment);
      if (mode == Up ? source >= bound : source <= bound)
        valid |= laneBit(lane);
      else
        source = lane;
      result[lane] = values[source];
      undefined[lane] =
          hasLane(lanes, source) ? regs.undefinedBytes(value, source) : 0xf;
    }
    uint32_t origin = regs.origin(value);
    regs.write(to, lanes, result);
    for (unsigned lane : LanesOf{lanes})
      regs.setUndefinedBytes(to, lane, undefined[lane], origin);
    regs.setPredicate(inRange, lanes, valid);
    regs.define(inRange, lanes);
  };
}

/// Each lane's result as a function of the lanes in its member mask.
static Action overMembers(
    Decoder &d, Reg to,
    std::function<uint64_t(const Registers &, Mask, unsigned)> function) {
  return [to, members = d.members(),
          function = std::move(function)](Warp &warp, Mask lanes) {
    Lanes<uint64_t> results;
    for (unsigned lane : LanesOf{lanes})
      results[lane] =
          function(warp.regs, lanes & warp.regs.get(members, lane), lane);
    for (unsigned lane : LanesOf{lanes})
      warp.regs.set(to, lane, results[lane]);
  };
}

static Action decodeVote(Decoder &d) {
  d.expect("sync");
  unsigned mode = d.expectOneOf({"all", "any", "uni", "ballot"});
  Reg to = d.output(d.type(mode == 3 ? "b32" : "pred")),
      vote = d.input(predType);
  return overMembers(d, to, [=](const Registers &regs, Mask members, unsigned) {
    Mask yes = regs.predicate(vote) & members;
    return std::array<Mask, 4>{yes == members, yes != 0, yes == members || !yes,
                               yes}[mode];
  });
}

static Action decodeMatch(Decoder &d) {
  d.expect("any");
  d.expect("sync");
  Reg to = d.output(b32Type), value = d.input(d.type("b32 b64"));
  return overMembers(d, to,
                     [=](const Registers &regs, Mask members, unsigned lane) {
                       Mask same = 0;
                       for (unsigned other : LanesOf{members})
                         same |= regs.get(value, other) == regs.get(value, lane)
                                     ? laneBit(other)
                                     : 0;
                       return same;
                     });
}

static Action decodeRedux(Decoder &d) {
  d.require(80);
  d.expect("sync");
  unsigned mode = d.expectOneOf({"add", "min", "max", "and", "or", "xor"});
  Type type = d.type(mode < 3 ? "u32 s32" : "b32");
  Reg to = d.output(type), value = d.input(type);
  return overMembers(
      d, to, [=](const Registers &regs, Mask members, unsigned lane) {
        int64_t x = extend(regs.get(value, lane), type);
        for (unsigned other : LanesOf{members & ~laneBit(lane)}) {
          int64_t y = extend(regs.get(value, other), type);
          x = std::array{x + y, std::min(x, y), std::max(x, y),
                         x & y, x | y,          x ^ y}[mode];
        }
        return x;
      });
}

static Action decodeElect(Decoder &d) {
  d.require(90, 80);
  d.expect("sync");
  auto [leader, isLeader] = d.outputPair(b32Type);
  d.members();
  return [=](Warp &warp, Mask lanes) {
    Lanes<uint32_t> result;
    result.fill(firstLane(lanes));
    warp.regs.write(leader, lanes, result);
    warp.regs.setPredicate(isLeader, lanes, laneBit(firstLane(lanes)));
  };
}

static Action decodeActivemask(Decoder &d) {
  return [to = d.output(d.type("b32"))](Warp &warp, Mask lanes) {
    Lanes<uint32_t> result;
    result.fill(lanes);
    warp.regs.write(to, lanes, result);
  };
}

constexpr Opcode opcodes[] = {
    {"shfl", decodeShfl},   {"vote", decodeVote},
    {"match", decodeMatch}, {"redux", decodeRedux},
    {"elect", decodeElect}, {"activemask", decodeActivemask},
};
constexpr OpcodeTable warpOpcodes = opcodes;

} // namespace tc::emulator
