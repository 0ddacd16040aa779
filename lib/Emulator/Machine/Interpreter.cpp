//===- Interpreter.cpp - Steps a warp through its instructions ------------===//

#include "Machine/Cluster.h"

#include <thread>

namespace tc::emulator {

/// A loop that stores nothing for this many turns is taken to
/// be spinning, and after the second number to be endless.
constexpr uint32_t spinTurns = 1 << 12, endlessTurns = 1 << 24;

bool Warp::isReady() const {
  return std::ranges::any_of(
      paths, [](const Path &path) { return path.wait == Wait::None; });
}

void Warp::park(Mask lanes, uint32_t at, Wait wait, uint32_t tag) {
  active &= ~lanes;
  paths.push_back({at, lanes, wait, tag, current->line});
  meetAt = 0;
}

void Warp::suspend(Mask lanes, Wait wait, uint32_t tag) {
  park(lanes, pc, wait, tag);
}

std::array<Warp *, warpsPerWarpgroup> Warp::warpgroup() const {
  unsigned first = indexInBlock - indexInBlock % warpsPerWarpgroup;
  if (first + warpsPerWarpgroup > block.warpCount)
    fault(Status::IllegalInstruction, 0,
          "this needs a whole warpgroup of 128 threads");
  std::array<Warp *, warpsPerWarpgroup> group;
  for (unsigned i = 0; i < warpsPerWarpgroup; ++i)
    group[i] = &block.warps[first + i];
  return group;
}

bool Warp::meetWarpgroup(Mask lanes) {
  requireAllLanes(lanes);
  suspend(lanes, Wait::Warpgroup);
  std::array<Warp *, warpsPerWarpgroup> group = warpgroup();
  if (std::ranges::any_of(group, [](const Warp *warp) {
        return warp->paths.empty() || warp->paths[0].wait != Wait::Warpgroup;
      }))
    return false;
  for (Warp *warp : group) {
    if (warp->current != current)
      hazard(0,
             "the warps of a warpgroup must execute the same instruction, "
             "but warp ",
             warp->indexInBlock, " is on line ", warp->current->line);
    warp->wake(Wait::Warpgroup);
    for (const Warp *other : group)
      warp->clock.raise(other->agent(Track::Progress),
                        other->time(Track::Progress));
  }
  return true;
}

bool Warp::wake(Wait wait, std::optional<uint32_t> tag) {
  bool woke = false;
  for (Path &path : paths)
    if (path.wait == wait && path.tag == tag.value_or(path.tag)) {
      path.wait = Wait::None;
      woke = true;
      meetAt = 0;
    }
  return woke;
}

void Warp::branch(Mask lanes, uint32_t target) {
  if (target < pc) {
    if (++idleTurns == endlessTurns)
      hazard(firstLane(lanes), "endless loop: ", endlessTurns,
             " turns without a store");
    if (turnsLeft > 1)
      --turnsLeft;
    else
      yield();
  }
  if (lanes == active)
    pc = target;
  else
    park(lanes, target, Wait::None);
}

void Warp::exit(Mask lanes) {
  active &= ~lanes;
  live &= ~lanes;
  wake(Wait::Convergence);
  if (!live)
    block.noteExit(*this);
}

/// Takes the next path to run out of `paths`.
bool Warp::resume() {
  const Path *chosen = nullptr;
  for (const Path &path : paths)
    if (path.wait == Wait::None && (!chosen || path.pc < chosen->pc))
      chosen = &path;
  if (!chosen)
    return false;
  if (idleTurns > spinTurns) {
    // It may be waiting for its other lanes, or for another cluster.
    const Path &other = paths[cluster.random(paths.size())];
    if (other.wait == Wait::None)
      chosen = &other;
    std::this_thread::yield();
  }
  pc = chosen->pc;
  meetAt = UINT32_MAX;
  std::erase_if(paths, [&](const Path &path) {
    if (path.wait != Wait::None)
      return false;
    if (path.pc > pc)
      meetAt = std::min(meetAt, path.pc);
    active |= path.pc == pc ? path.lanes : 0;
    return path.pc == pc;
  });
  return true;
}

void Warp::execute(const Instruction &inst, Mask lanes) {
  ++counters().instructions;
  if (inst.touchesWgmmaRegisters)
    wgmmaRegisters.touch(*this, lanes);
  for (Reg reg : inst.controls)
    if (regs.undefinedLanes(reg) & lanes)
      reportUndefined(reg, lanes, "an address or a controlling operand");
  if (cluster.launch.footprint && inst.touch)
    inst.touch(*this, lanes);
  if (inst.flow < Flow::Copy) {
    Mask tainted = 0;
    for (Reg reg : inst.inputs)
      tainted |= regs.undefinedLanes(reg);
    if (tainted & lanes)
      return executeWithUndefinedInputs(*this, lanes, tainted & lanes);
    for (Reg reg : inst.outputs)
      regs.define(reg, lanes);
  }
  inst.action(*this, lanes);
}

/// Executes an instruction once all the lanes that it needs have reached it.
void Warp::stepConverging(const Instruction &inst) {
  uint32_t here = pc - 1;
  std::erase_if(paths, [&](const Path &path) {
    bool isHere = path.pc == here && path.wait <= Wait::Convergence;
    active |= isHere ? path.lanes : 0;
    return isHere;
  });
  Mask lanes = active & regs.predicate(inst.guard);
  Mask missing = allLanes;
  if (inst.convergence == Convergence::Members) {
    missing = 0;
    for (unsigned lane : LanesOf{lanes})
      missing |= regs.get(inst.members, lane);
    if (lanes & ~missing)
      hazard(firstLane(lanes & ~missing),
             "this thread is not in the member mask");
  }
  missing &= live & ~lanes;
  if (!missing)
    return execute(inst, lanes);

  auto isCompanion = [&](const Path &path) {
    return inst.meetsElsewhere && path.wait == Wait::Convergence &&
           (path.lanes & missing) && kernel.code[path.pc].name == inst.name;
  };
  Mask companions = 0;
  for (const Path &path : paths)
    companions |= isCompanion(path) ? path.lanes : 0;
  if (missing & ~companions) {
    // These lanes share the visit of those that they wait for.
    --block.visits[here];
    return park(lanes, here, Wait::Convergence);
  }

  // The lanes at other copies of this barrier share the fate of these.
  execute(inst, lanes);
  Path fate = active & lanes ? Path() : paths.back();
  for (Path &path : paths)
    if (isCompanion(path))
      path = {path.pc + 1, path.lanes, fate.wait, fate.tag, path.line};
  meetAt = 0;
}

void Warp::step() {
  ++block.visits[pc];
  const Instruction &inst = kernel.code[pc++];
  current = &inst;
  if (regs.undefinedLanes(inst.guard) & active)
    reportUndefined(inst.guard, active, "a guard predicate");
  Mask lanes = active & regs.predicate(inst.guard);
  if (!lanes)
    return;
  if (inst.convergence != Convergence::None &&
      (lanes != live || inst.convergence == Convergence::Members))
    return stepConverging(inst);
  execute(inst, lanes);
}

void Warp::run(unsigned turns) {
  turnsLeft = turns;
  while (turnsLeft && resume()) {
    do
      step();
    while (active && pc < meetAt);
    if (active)
      park(active, pc, Wait::None);
  }
}

} // namespace tc::emulator
