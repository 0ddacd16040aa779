//===- LoopCache.cpp - Runs of a slice's loops that need no repeating -----===//

#include "Profile/LoopCache.h"

#include "Machine/Cluster.h"
#include "Profile/Loops.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace tc::emulator {

static size_t countBytes(Reg reg) {
  return reg.bytes ? warpSize * std::max<size_t>(reg.bytes, 4) : sizeof(Mask);
}

/// Appends the values of `regs`, each after those of `lanes` that lack it.
static void save(std::string &bytes, Warp &warp, Mask lanes,
                 const std::vector<Reg> &regs) {
  for (Reg reg : regs) {
    Mask undefined = warp.regs.undefinedLanes(reg) & lanes;
    bytes.append(reinterpret_cast<char *>(&undefined), sizeof(Mask));
    bytes.append(reinterpret_cast<char *>(warp.regs.data(reg)),
                 countBytes(reg));
  }
}

static void restore(const char *bytes, Warp &warp, Mask lanes,
                    const std::vector<Reg> &regs) {
  for (Reg reg : regs) {
    warp.regs.define(reg, lanes);
    warp.regs.undefine(reg, loadAs<Mask>(bytes), /*origin=*/0);
    bytes += sizeof(Mask);
    if (reg.bytes == 0)
      warp.regs.setPredicate(reg, lanes, loadAs<Mask>(bytes));
    else if (reg.bytes == 8)
      warp.regs.write(reg, lanes, loadAs<Lanes<uint64_t>>(bytes));
    else
      warp.regs.write(reg, lanes, loadAs<Lanes<uint32_t>>(bytes));
    bytes += countBytes(reg);
  }
}

namespace {
class LoopCache {
public:
  /// `inside` is a new register, which is defined in the lanes that are in the
  /// loop.
  LoopCache(Loop loop, Reg inside) : loop(std::move(loop)), inside(inside) {}

  /// Comes before the start, in every iteration.
  void enter(Warp &warp, Mask lanes) {
    if (!(warp.regs.undefinedLanes(inside) & lanes) || credit < 0)
      return;
    Start start{{}, lanes, warp.live, {}};
    std::array context{lanes, warp.live, warp.block.rank};
    start.key.assign(reinterpret_cast<char *>(&context), sizeof(context));
    save(start.key, warp, lanes, loop.inputs);
    // Other lanes that are further on wait until these have left.
    bool canCache = std::ranges::all_of(warp.paths, [&](const Path &path) {
      return path.pc > loop.members.back();
    });
    credit -= kCostOfLookUp + int64_t(start.key.size()) / kBytesPerInstruction;

    std::lock_guard lock(mutex);
    if (auto known = runs.find(start.key); canCache && known != runs.end())
      return replay(known->second, warp, lanes);
    warp.regs.define(inside, lanes);
    starts.erase(&warp);
    if (canCache && bytes < kMostBytes) {
      start.visits = warp.block.visits;
      starts.emplace(&warp, std::move(start));
    }
  }

  /// Comes before each exit, where the kernel has the index `exit`. A run ends
  /// when its first lanes leave.
  void leave(Warp &warp, Mask lanes, uint32_t exit) {
    Mask leaving = lanes & ~warp.regs.undefinedLanes(inside);
    if (!leaving)
      return;
    warp.regs.undefine(inside, leaving, /*origin=*/0);
    std::lock_guard lock(mutex);
    auto node = starts.extract(&warp);
    if (!node || node.mapped().live != warp.live)
      return;
    Start &start = node.mapped();
    Run run{{}, {}, {}};
    for (Path path : warp.paths) {
      path.lanes &= start.lanes;
      if (path.lanes && path.wait != Wait::None)
        return;
      if (path.lanes)
        run.paths.push_back(path);
    }
    run.paths.push_back({exit, lanes & start.lanes});
    for (uint32_t at : others)
      if (warp.block.visits[at] != start.visits[at])
        return;
    for (uint32_t at : loop.members)
      run.visits.push_back(warp.block.visits[at] - start.visits[at]);
    save(run.outputs, warp, start.lanes, getChanged(run));
    bytes += start.key.size() + run.outputs.size() +
             run.visits.size() * sizeof(uint64_t);
    runs.emplace(std::move(start.key), std::move(run));
  }

  /// Takes the new index of each of the slice's own instructions.
  void renumber(const std::vector<uint32_t> &places) {
    for (uint32_t &member : loop.members)
      member = places[member];
    std::ranges::set_difference(places, loop.members,
                                std::back_inserter(others));
  }

private:
  struct Start {
    std::string key;
    Mask lanes, live;
    Visits visits;
  };
  struct Run {
    /// Those of each member.
    Visits visits;
    std::string outputs;
    /// Where the lanes are at its end.
    std::vector<Path> paths;
  };

  /// Lanes that are still in the loop may need all that it has written.
  const std::vector<Reg> &getChanged(const Run &run) const {
    return run.paths.size() == 1 ? loop.outputs : loop.written;
  }

  void replay(const Run &run, Warp &warp, Mask lanes) {
    uint64_t spared = 0;
    for (size_t i = 0; i < run.visits.size(); ++i) {
      warp.block.visits[loop.members[i]] += run.visits[i];
      spared += run.visits[i];
    }
    credit += int64_t(spared);
    restore(run.outputs.data(), warp, lanes, getChanged(run));
    warp.idleTurns = 0;
    for (const Path &path : run.paths)
      warp.branch(path.lanes, path.pc);
  }

  static constexpr int64_t kCostOfLookUp = 32, kBytesPerInstruction = 32;
  static constexpr size_t kMostBytes = size_t(128) << 20;

  Loop loop;
  /// The instructions outside the loop.
  std::vector<uint32_t> others;
  const Reg inside;
  /// The time, in instructions, that it may still lose before it gives up.
  std::atomic<int64_t> credit = 1 << 19;

  std::mutex mutex;
  std::unordered_map<const Warp *, Start> starts;
  std::unordered_map<std::string, Run> runs;
  size_t bytes = 0;
};
} // namespace

std::vector<uint32_t> cacheLoops(Kernel &slice) {
  // A shorter loop is a wait, which passes at once.
  constexpr size_t kLeastMembers = 5;
  std::vector<Loop> loops = findLoops(slice);
  std::vector<Instruction> code = std::exchange(slice.code, {});

  using Caches = std::vector<std::shared_ptr<LoopCache>>;
  std::vector<Caches> entered(code.size()), left(code.size());
  for (const Loop &loop : loops) {
    if (loop.members.size() < kLeastMembers)
      continue;
    auto cache = std::make_shared<LoopCache>(loop, Reg{slice.slots++});
    entered[loop.start].push_back(cache);
    for (uint32_t exit : loop.exits)
      left[exit].push_back(cache);
  }

  std::vector<uint32_t> starts, places;
  for (size_t i = 0; i < code.size(); ++i) {
    uint32_t start = starts.emplace_back(slice.code.size());
    auto insert = [&](Action action) {
      Instruction &inst = slice.code.emplace_back();
      inst.action = std::move(action);
      inst.line = code[i].line;
    };
    for (const auto &cache : left[i])
      insert([=](Warp &warp, Mask lanes) { cache->leave(warp, lanes, start); });
    for (const auto &cache : entered[i])
      insert([=](Warp &warp, Mask lanes) { cache->enter(warp, lanes); });
    places.push_back(slice.code.size());
    slice.code.push_back(std::move(code[i]));
  }
  for (uint32_t &target : slice.targets)
    target = starts[target];
  for (const Caches &caches : entered)
    for (const auto &cache : caches)
      cache->renumber(places);
  return places;
}

} // namespace tc::emulator
