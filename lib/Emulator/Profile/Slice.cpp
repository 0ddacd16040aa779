//===- Slice.cpp - A kernel cut down to its control flow and addresses ----===//

#include "Profile/Slice.h"

#include "Machine/Cluster.h"
#include "Profile/LoopCache.h"
#include "Profile/Loops.h"

#include <ranges>
#include <utility>

namespace tc::emulator {
namespace {

/// Says of each slot of the register file whether it is in a set.
class RegisterSet {
public:
  explicit RegisterSet(const Kernel &kernel) : slots(kernel.slots) {}

  bool has(Reg reg) const { return slots[reg.slot]; }
  bool hasAny(const std::vector<Reg> &regs) const {
    return std::ranges::any_of(regs, [&](Reg reg) { return has(reg); });
  }
  /// Returns whether any of them is new.
  bool add(const std::vector<Reg> &regs) {
    bool grew = false;
    for (Reg reg : regs) {
      grew |= !has(reg);
      slots[reg.slot] = true;
    }
    return grew;
  }

private:
  std::vector<bool> slots;
};

} // namespace

static bool isPoll(const Instruction &inst) {
  return inst.name.starts_with("mbarrier.try_wait") ||
         inst.name.starts_with("mbarrier.test_wait");
}

/// Whether its results depend on more than its operands and global memory.
static bool makesOpaqueValues(const Instruction &inst) {
  auto names = [&](const char *word) {
    return inst.name.find(word) != std::string::npos;
  };
  if (inst.isAmong({"ld", "ldu"}))
    return !names(".global") && !names(".param") && !names(".const");
  return !isPoll(inst) && inst.isAmong({"ldmatrix", "mma", "wgmma", "atom",
                                        "bar", "barrier", "mbarrier"});
}

static RegisterSet findOpaque(const Kernel &kernel) {
  RegisterSet opaque(kernel);
  for (bool grew = true; std::exchange(grew, false);)
    for (const Instruction &inst : kernel.code)
      if (makesOpaqueValues(inst) || opaque.hasAny(operandsOf(inst)))
        grew |= opaque.add(inst.outputs);
  return opaque;
}

static Instruction makeInstruction(const Instruction &source, Action action) {
  Instruction inst;
  inst.action = std::move(action);
  inst.line = source.line;
  inst.name = source.name;
  return inst;
}

/// Lanes that have branched apart must meet where they do in the whole kernel,
/// or each part of a warp would count as a visit.
static Instruction makeMeeting(const Instruction &inst) {
  Instruction meeting = makeInstruction(inst, [](Warp &, Mask) {});
  meeting.convergence = inst.convergence;
  meeting.members = inst.members;
  meeting.meetsElsewhere = inst.meetsElsewhere;
  return meeting;
}

/// What the slice needs of `inst` for its own sake, and not for its results.
static std::optional<Instruction> makeRoot(const Instruction &inst,
                                           const RegisterSet &opaque,
                                           uint64_t visits, uint64_t executions,
                                           std::atomic<bool> &needsAllBlocks) {
  if (!inst.endsBasicBlock() && !inst.touch)
    return std::nullopt;
  Instruction root =
      makeInstruction(inst, inst.touch ? inst.touch : inst.action);
  root.guard = inst.guard;
  root.label = inst.label;
  root.controls = inst.touch ? inst.touchInputs : inst.controls;

  Action giveUp = [&needsAllBlocks](Warp &warp, Mask lanes) {
    needsAllBlocks = true;
    warp.exit(lanes);
  };
  if (opaque.has(inst.guard)) {
    if (visits && !executions)
      return std::nullopt;
    if (!visits || executions < visits || inst.touch)
      return makeInstruction(inst, giveUp);
    root.guard = truePredicate;
  }
  if (opaque.hasAny(root.controls)) {
    root.controls.clear();
    root.action = giveUp;
  }
  return root;
}

/// What the slice runs for the results of `inst`.
static Instruction makeProducer(const Instruction &inst,
                                std::atomic<bool> &needsAllBlocks) {
  if (isPoll(inst)) {
    Instruction pass =
        makeInstruction(inst, [done = inst.outputs[0]](Warp &warp, Mask lanes) {
          warp.regs.setPredicate(done, lanes, allLanes);
        });
    pass.guard = inst.guard;
    pass.outputs = inst.outputs;
    return pass;
  }
  Instruction producer = inst;
  producer.touchesWgmmaRegisters = false;
  if (inst.touch)
    producer.action = [&inst, &needsAllBlocks](Warp &warp, Mask lanes) {
      inst.action(warp, lanes);
      if (warp.lastAllocation && warp.lastAllocation->mayBeWrong)
        needsAllBlocks = true;
    };
  return producer;
}

Slice::Slice(const Kernel &whole, const Tally &sample,
             std::atomic<bool> &needsAllBlocks)
    : kernel(whole) {
  size_t size = whole.code.size();
  RegisterSet opaque = findOpaque(whole), needed(whole);
  Visits visits = sample.totalVisits();
  std::vector<std::optional<Instruction>> kept(size);
  std::vector<bool> isTarget(size + 1);
  for (uint32_t target : whole.targets)
    isTarget[target] = true;
  bool hasMet = false;
  for (size_t i = 0; i < size; ++i) {
    const Instruction &inst = whole.code[i];
    kept[i] = makeRoot(inst, opaque, visits[i],
                       sample.instructions[i].instructions, needsAllBlocks);
    hasMet &= !isTarget[i] && !inst.endsBasicBlock();
    if (inst.convergence != Convergence::None && !hasMet &&
        inst.guard.slot == truePredicate.slot && !opaque.has(inst.members)) {
      kept[i] = makeMeeting(inst);
      hasMet = true;
    }
    if (const std::optional<Instruction> &root = kept[i])
      needed.add(operandsOf(*root));
  }

  std::vector<bool> produces(size);
  for (bool grew = true; std::exchange(grew, false);)
    for (size_t i = size; i--;) {
      if (produces[i] || !needed.hasAny(whole.code[i].outputs))
        continue;
      produces[i] = true;
      grew |= needed.add(operandsOf(
          kept[i].emplace(makeProducer(whole.code[i], needsAllBlocks))));
    }

  kernel.code.clear();
  for (size_t i = 0; i < size; ++i) {
    const Instruction &inst = whole.code[i];
    standIns.push_back(kernel.code.size());
    if (std::optional<Instruction> &own = kept[i])
      kernel.code.push_back(std::move(*own));
    else if (inst.endsBasicBlock() || isTarget[i + 1])
      kernel.code.push_back(makeInstruction(inst, [](Warp &, Mask) {}));
  }
  for (uint32_t &target : kernel.targets)
    target = standIns[target];
  std::vector<uint32_t> places = cacheLoops(kernel);
  for (uint32_t &standIn : standIns)
    standIn = places[standIn];
}

Visits Slice::expand(const Visits &visits) const {
  Visits expanded;
  expanded.reserve(standIns.size());
  for (uint32_t standIn : standIns)
    expanded.push_back(visits[standIn]);
  return expanded;
}

/// The registers on which a guard or an address may depend.
static RegisterSet findSteering(const Kernel &kernel) {
  RegisterSet steering(kernel);
  for (const Instruction &inst : kernel.code) {
    steering.add({inst.guard, inst.members});
    steering.add(inst.controls);
  }
  bool memorySteers = false;
  for (bool grew = true; std::exchange(grew, false);)
    for (const Instruction &inst : kernel.code | std::views::reverse) {
      bool steers = steering.hasAny(inst.outputs);
      if (steers && inst.name.find(".param") == std::string::npos &&
          inst.isAmong({"ld", "ldu", "ldmatrix", "atom"}))
        grew |= !std::exchange(memorySteers, true);
      if (steers ||
          (memorySteers && inst.isAmong({"st", "stmatrix", "atom", "red"})))
        grew |= steering.add(inst.inputs);
    }
  return steering;
}

Kernel dropArithmetic(const Kernel &whole) {
  Kernel kernel = whole;
  RegisterSet steering = findSteering(whole);
  for (Instruction &inst : kernel.code) {
    bool isFloat = inst.name.find(".f") != std::string::npos ||
                   inst.name.find(".bf") != std::string::npos;
    if (isFloat && !steering.hasAny(inst.outputs) &&
        inst.isAmong({"add", "sub", "mul", "fma", "div", "min", "max", "cvt",
                      "ex2", "lg2", "tanh", "rcp", "sqrt", "rsqrt"}))
      inst.action = [](Warp &, Mask) {};
  }
  return kernel;
}

} // namespace tc::emulator
