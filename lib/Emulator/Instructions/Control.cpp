//===- Control.cpp - Branches, exits and register budgets -----------------===//

#include "Instructions/Instructions.h"
#include "Machine/Cluster.h"

namespace tc::emulator {

static Action decodeBra(Decoder &d) {
  d.accept("uni");
  uint32_t label = d.label();
  d.inst.label = label;
  return [label](Warp &warp, Mask lanes) {
    warp.branch(lanes, warp.kernel.targets[label]);
  };
}

static Action decodeBrx(Decoder &d) {
  d.expect("idx");
  d.accept("uni");
  Reg index = d.control(b32Type);
  return [index, labels = d.labelList()](Warp &warp, Mask lanes) {
    while (lanes) {
      uint64_t choice = warp.regs.get(index, firstLane(lanes));
      if (choice >= labels.size())
        warp.fault(Status::IllegalInstruction, firstLane(lanes), "index ",
                   choice, " is beyond the ", labels.size(), " branch targets");
      Mask same = 0;
      for (unsigned lane : LanesOf{lanes})
        same |= warp.regs.get(index, lane) == choice ? laneBit(lane) : 0;
      lanes &= ~same;
      warp.branch(same, warp.kernel.targets[labels[choice]]);
    }
  };
}

static Action decodeExit(Decoder &d) {
  d.accept("uni");
  return [](Warp &warp, Mask lanes) { warp.exit(lanes); };
}

static Action decodeTrap(Decoder &) {
  return [](Warp &warp, Mask lanes) {
    warp.hazard(firstLane(lanes), "the kernel trapped");
  };
}

/// Libraries call printf and assert on paths that a healthy run never takes, so
/// those calls load. Any other does not.
static Action decodeCall(Decoder &d) {
  d.accept("uni");
  std::string callee;
  while (d.operandsLeft())
    if (const Operand &operand = d.next(); callee.empty())
      callee = operand.name;
  if (callee != "vprintf" && callee != "__assertfail")
    d.refuse("calls '", callee, "', but the emulator runs inlined code only");
  return [callee](Warp &warp, Mask lanes) {
    warp.hazard(firstLane(lanes), "the kernel calls ", callee,
                ", which the emulator does not run");
  };
}

static Action decodeNanosleep(Decoder &d) {
  d.control(d.type("u32"));
  return [](Warp &warp, Mask) { warp.yield(); };
}

/// Under programmatic dependent launch (PDL), a kernel is taken to start at the
/// first moment that it could, so launch_dependents changes nothing.
static Action decodeGridDependency(Decoder &d) {
  d.require(90);
  if (!d.expectOneOf({"launch_dependents", "wait"}))
    return doNothing();
  return [](Warp &warp, Mask lanes) { warp.waitForPreviousGrid(lanes); };
}

static Action decodeSetmaxnreg(Decoder &d) {
  d.requireSm90a();
  bool increases = d.expectOneOf({"dec", "inc"});
  d.expect("sync");
  d.expect("aligned");
  d.type("u32");
  unsigned count = d.immediate(24, 256);
  if (count % 8)
    d.refuse("needs a multiple of 8, but has ", count);
  d.inst.convergence = Convergence::Warp;
  return [=](Warp &warp, Mask lanes) {
    if (!warp.meetWarpgroup(lanes))
      return;
    for (Warp *member : warp.warpgroup()) {
      if (increases ? count < member->registerCount
                    : count > member->registerCount)
        member->hazard(0, "cannot ", increases ? "raise" : "lower",
                       " the registers of a thread from ",
                       member->registerCount, " to ", count);
      if (increases) {
        member->registersWanted = count;
        member->paths.back().wait = Wait::Registers;
      } else {
        warp.block.freeRegisters += member->registerCount - count;
        member->registerCount = count;
      }
    }
    warp.block.grantRegisters();
  };
}

constexpr Opcode opcodes[] = {
    {"bra", decodeBra},
    {"brx", decodeBrx},
    {"ret", decodeExit},
    {"exit", decodeExit},
    {"trap", decodeTrap},
    {"brkpt", decodeTrap},
    {"call", decodeCall},
    {"nanosleep", decodeNanosleep},
    {"griddepcontrol", decodeGridDependency},
    {"setmaxnreg", decodeSetmaxnreg},
};
constexpr OpcodeTable controlOpcodes = opcodes;

} // namespace tc::emulator
