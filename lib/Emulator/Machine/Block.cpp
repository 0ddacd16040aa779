//===- Block.cpp - A thread block: its warps, memory and barriers ---------===//

#include "Machine/Block.h"

#include "Machine/Cluster.h"

namespace tc::emulator {

Block::Block(Cluster &cluster, unsigned rank)
    : cluster(cluster), rank(rank), warpCount(cluster.launch.warpsPerBlock()),
      firstWarp(rank * warpCount),
      sharedStart(cluster.launch.staticSharedStart()),
      sharedEnd(cluster.launch.sharedEnd()), memory(size_t(2) * sharedEnd) {
  for (unsigned index = 0; index < warpCount; ++index)
    warps.emplace_back(*this, index);
}

void Block::start(Dim3 newPosition) {
  position = newPosition;
  std::fill(memory.begin(), memory.begin() + sharedEnd, poisonByte);
  std::fill(memory.begin() + sharedEnd, memory.end(), 0);
  races.reset(sharedEnd);
  barriers = {};
  mbarriers.clear();
  remoteAccesses.assign(cluster.warps.size(), {});
  liveWarps = warpCount;
  freeRegisters = 0;
  visits.assign(cluster.launch.kernel->code.size(), 0);
  retries.clear();
  for (Warp &warp : warps)
    warp.start();
}

void Block::discountRetries() {
  const Kernel &kernel = *cluster.launch.kernel;
  for (auto [poll, count] : retries) {
    size_t at = poll - kernel.code.data();
    for (size_t last = at; last < kernel.code.size(); ++last) {
      std::optional<uint32_t> label = kernel.code[last].label;
      if (!label || kernel.targets[*label] > at)
        continue;
      for (size_t i = kernel.targets[*label]; i <= last; ++i)
        visits[i] -= std::min(visits[i], count);
      break;
    }
  }
}

//===----------------------------------------------------------------------===//
// Named barriers
//===----------------------------------------------------------------------===//

void Block::arrive(Warp &warp, unsigned id, unsigned threads, BarrierVote vote,
                   std::function<void(BarrierVote)> onRelease) {
  NamedBarrier &barrier = barriers[id];
  auto orAll = [&](unsigned count) {
    return count ? count : warpCount * warpSize;
  };
  if (barrier.arrivedWarps && orAll(barrier.threads) != orAll(threads))
    warp.hazard(firstLane(warp.live), "barrier ", id, " is used for ",
                orAll(threads), " threads here, but for ",
                orAll(barrier.threads), " by those that have arrived");
  barrier.threads = threads;
  ++barrier.arrivedWarps;
  barrier.vote.threads += vote.threads;
  barrier.vote.yes += vote.yes;
  if (onRelease)
    barrier.onRelease.emplace_back(&warp, std::move(onRelease));
  warp.release(barrier.arrivals);
  tryRelease(id);
}

void Block::tryRelease(unsigned id) {
  NamedBarrier &barrier = barriers[id];
  unsigned needed = barrier.threads ? barrier.threads / warpSize : liveWarps;
  if (!barrier.arrivedWarps || barrier.arrivedWarps < needed)
    return;
  for (Warp &warp : warps)
    if (warp.wake(Wait::Barrier, id))
      warp.acquire(barrier.arrivals);
  for (auto &[warp, callback] : barrier.onRelease)
    callback(barrier.vote);
  barrier.onRelease.clear();
  barrier.arrivals.clear();
  barrier.arrivedWarps = 0;
  barrier.vote = {};
  cluster.noteProgress();
}

std::string Block::describeBarrier(unsigned id) const {
  const NamedBarrier &barrier = barriers[id];
  return concat("barrier ", id, ", where ", barrier.arrivedWarps * warpSize,
                " of ",
                barrier.threads ? barrier.threads : liveWarps * warpSize,
                " threads have arrived");
}

//===----------------------------------------------------------------------===//
// mbarriers
//===----------------------------------------------------------------------===//

MBarrier &Block::initMBarrier(Warp &warp, unsigned lane, uint32_t offset) {
  Accessor accessor = warp.accessor(AccessKind::BarrierInit, lane);
  // Several lanes may run the same initialisation.
  const Access &last = races.lastWrite(offset);
  accessor.changesNothing =
      last.agent == accessor.access.agent && last.time == accessor.access.time;
  races.access(offset, 8, accessor);
  std::memset(shared(offset).defined, 0, 8);
  auto found = mbarriers.find(offset);
  if (found != mbarriers.end())
    return found->second;
  return mbarriers
      .try_emplace(offset, *this, offset, cluster.newAgent(warp, lane))
      .first->second;
}

MBarrier &Block::mbarrier(Warp &warp, unsigned lane, uint32_t offset,
                          bool forCopy) {
  const Access &init = races.lastWrite(offset);
  if (init.kind != AccessKind::BarrierInit ||
      races.lastWrite(offset + 4).kind != AccessKind::BarrierInit)
    warp.hazard(lane, "the mbarrier at shared address ", hex(offset),
                " of block ", position.str(),
                " is not initialised: it was overwritten or invalidated, or no "
                "barrier orders this use after its mbarrier.init");
  bool isRemote = &warp.block != this;
  auto knows = [&](Track track) {
    return warp.clock[agentOf(init.thread / warpSize, track)] >= init.time;
  };
  // A peer's arrival is an ordinary access, which any release at cluster scope
  // orders. A peer's copy is not.
  if (!knows(Track::InitFenced) &&
      !(isRemote ? !forCopy && knows(Track::ClusterReleased)
                 : knows(Track::Generic)))
    warp.hazard(lane, "race with the mbarrier.init on line ", init.line,
                " from ", cluster.describeThread(init.thread), ": ",
                isRemote ? "fence.mbarrier_init and then a cluster barrier"
                         : "a barrier",
                " must come between the two");
  return mbarriers.at(offset);
}

//===----------------------------------------------------------------------===//
// Lifetime
//===----------------------------------------------------------------------===//

void Block::noteRemoteAccess(Warp &warp, unsigned lane) {
  if (hasExited())
    warp.hazard(lane, "this signals or accesses block ", position.str(),
                ", which has exited");
  if (std::ranges::none_of(warps, [&](const Warp &own) {
        return warp.clock[own.agent(Track::Progress)];
      }))
    warp.hazard(
        lane, "this signals or accesses block ", position.str(),
        ", which may not have started: a cluster barrier must come first");
  Access &access = remoteAccesses[warp.index];
  access = warp.accessor(AccessKind::None, lane).access;
  access.agent = warp.agent(Track::Progress);
  access.time = warp.advance(Track::Progress);
}

void Block::noteExit(Warp &warp) {
  if (const AsyncGroups::Batch *batch = warp.wgmmaGroups.oldest())
    warp.hazard(0, "the warp exits before waiting for the wgmma on line ",
                batch->line);
  if (const AsyncGroups::Batch *batch = warp.bulkReadGroups.oldest())
    warp.hazard(
        firstLane(batch->lanes),
        "the thread exits while the bulk store on line ", batch->line,
        " may still read shared memory: commit it and wait for its group");
  --liveWarps;
  for (unsigned id = 0; id < namedBarrierCount; ++id)
    tryRelease(id);
  cluster.noteExit(warp);
  if (hasExited())
    checkExit();
}

/// Shared memory goes with the block, so nothing may be on its way there.
void Block::checkExit() {
  Clock known;
  for (const Warp &warp : warps)
    known.join(warp.clock);
  for (const Access &access : remoteAccesses)
    if (known[access.agent] < access.time)
      cluster.hazard(access.thread, access.line,
                     concat("this signals or accesses block ", position.str(),
                            ", which may have exited: nothing makes it wait"));
  for (const auto &[offset, barrier] : mbarriers)
    barrier.checkNoCopyPending(known, "the block it writes to has exited");
}

void Block::grantRegisters() {
  for (Warp &warp : warps) {
    unsigned extra = warp.registersWanted - warp.registerCount;
    if (extra <= freeRegisters && warp.wake(Wait::Registers)) {
      freeRegisters -= extra;
      warp.registerCount = warp.registersWanted;
    }
  }
}

} // namespace tc::emulator
