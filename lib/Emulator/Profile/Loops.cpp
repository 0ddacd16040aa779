//===- Loops.cpp - A kernel's loops, and the registers that they use ------===//

#include "Profile/Loops.h"

#include <map>
#include <set>

namespace tc::emulator {

std::vector<Reg> operandsOf(const Instruction &inst) {
  std::vector<Reg> regs = {inst.guard, inst.members};
  for (const auto *list : {&inst.inputs, &inst.controls})
    regs.insert(regs.end(), list->begin(), list->end());
  return regs;
}

static bool isUnguarded(const Instruction &inst) {
  return inst.guard.slot == truePredicate.slot && !inst.guard.negated;
}

static bool isAmong(Reg reg, const std::vector<Reg> &regs) {
  return std::ranges::find(regs, reg.slot, &Reg::slot) != regs.end();
}

using Indices = std::vector<uint32_t>;

/// Marks what `edges` lead to from `starts`, by way of those that `passes`.
static std::vector<bool> reach(const std::vector<Indices> &edges,
                               Indices starts, auto passes) {
  std::vector<bool> reached(edges.size());
  while (!starts.empty()) {
    uint32_t at = starts.back();
    starts.pop_back();
    if (!reached[at] && passes(at))
      starts.insert(starts.end(), edges[at].begin(), edges[at].end());
    reached[at] = true;
  }
  return reached;
}

namespace {
class FlowGraph {
public:
  explicit FlowGraph(const Kernel &kernel)
      : code(kernel.code), next(code.size()), previous(code.size()) {
    for (uint32_t i = 0; i < code.size(); ++i) {
      const Instruction &inst = code[i];
      bool leaves = inst.label || inst.isAmong({"ret", "exit"});
      if (inst.label)
        next[i].push_back(kernel.targets[*inst.label]);
      if (!(leaves && isUnguarded(inst)) && i + 1 < code.size())
        next[i].push_back(i + 1);
      for (uint32_t to : next[i])
        previous[to].push_back(i);
      for (Reg reg : operandsOf(inst))
        readers[reg.slot].push_back(i);
    }
  }

  std::optional<Loop> findLoop(uint32_t header) const {
    std::vector<bool> avoidsHeader =
        reach(next, {0}, [&](uint32_t at) { return at != header; });
    auto isDominated = [&](uint32_t at) { return !avoidsHeader[at]; };
    std::vector<bool> leadsBack =
        reach(previous, previous[header], isDominated);
    std::vector<bool> isMember(code.size());
    Loop loop{header, {}, {}, {}, {}, {}};
    for (uint32_t i = 0; i < code.size(); ++i)
      if (leadsBack[i] && (i == header || isDominated(i))) {
        isMember[i] = true;
        loop.members.push_back(i);
      }
    if (!isMember[header])
      return std::nullopt;
    std::set<uint32_t> exits;
    for (uint32_t member : loop.members)
      for (uint32_t to : next[member])
        if (!isMember[to])
          exits.insert(to);
    loop.exits.assign(exits.begin(), exits.end());
    loop.start = findMeeting(header, isMember).value_or(header);
    findRegisters(loop, isMember);
    return loop;
  }

private:
  /// What follows the nearest member that needs all lanes.
  std::optional<uint32_t> findMeeting(uint32_t header,
                                      std::vector<bool> isNew) const {
    Indices queue{header};
    for (size_t i = 0; i < queue.size(); ++i) {
      uint32_t at = queue[i];
      if (!isNew[at])
        continue;
      if (code[at].convergence != Convergence::None)
        return at + 1;
      isNew[at] = false;
      queue.insert(queue.end(), next[at].begin(), next[at].end());
    }
    return std::nullopt;
  }

  /// Whether the value of `reg` at one of `starts` can arrive at one of `ends`,
  /// by way of instructions that `passes`.
  bool survives(Reg reg, const Indices &starts, const Indices &ends,
                auto passes) const {
    std::vector<bool> reached = reach(next, starts, [&](uint32_t at) {
      return passes(at) &&
             !(isUnguarded(code[at]) && isAmong(reg, code[at].outputs));
    });
    return std::ranges::any_of(ends, [&](uint32_t at) { return reached[at]; });
  }

  void findRegisters(Loop &loop, const std::vector<bool> &isMember) const {
    std::map<uint32_t, Reg> named;
    std::set<uint32_t> written;
    for (uint32_t member : loop.members) {
      for (Reg reg : operandsOf(code[member]))
        named[reg.slot] = {reg.slot, reg.bytes};
      for (Reg reg : code[member].outputs) {
        named[reg.slot] = {reg.slot, reg.bytes};
        written.insert(reg.slot);
      }
    }
    auto isInside = [&](uint32_t at) { return isMember[at]; };
    for (auto [slot, reg] : named) {
      auto found = readers.find(slot);
      Indices uses = found == readers.end() ? Indices() : found->second;
      bool isOutput =
          written.contains(slot) &&
          survives(reg, loop.exits, uses, [](uint32_t) { return true; });
      if (written.contains(slot))
        loop.written.push_back(reg);
      std::erase_if(uses, std::not_fn(isInside));
      if (isOutput) {
        loop.outputs.push_back(reg);
        uses.insert(uses.end(), loop.exits.begin(), loop.exits.end());
      }
      if (survives(reg, {loop.start}, uses, isInside))
        loop.inputs.push_back(reg);
    }
  }

  const std::vector<Instruction> &code;
  std::vector<Indices> next, previous;
  /// The instructions that read each slot.
  std::map<uint32_t, Indices> readers;
};
} // namespace

std::vector<Loop> findLoops(const Kernel &kernel) {
  std::vector<Loop> loops;
  if (std::ranges::any_of(kernel.code, [](const Instruction &inst) {
        return inst.isAmong({"brx"});
      }))
    return loops;
  FlowGraph graph(kernel);
  for (uint32_t target : std::set(kernel.targets.begin(), kernel.targets.end()))
    if (std::optional<Loop> loop = graph.findLoop(target))
      loops.push_back(std::move(*loop));
  return loops;
}

} // namespace tc::emulator
