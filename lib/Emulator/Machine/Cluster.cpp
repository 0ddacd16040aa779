//===- Cluster.cpp - The blocks that run together, and their scheduler ----===//

#include "Machine/Cluster.h"

#include "Machine/Interrupt.h"

namespace tc::emulator {

/// How often warps that poll an mbarrier may try again, with nothing else
/// happening, before that counts as a deadlock.
constexpr unsigned maxIdleRounds = 256;

Cluster::Cluster(const Launch &launch)
    : launch(launch), tally(launch.kernel->code.size()) {
  for (unsigned rank = 0; rank < launch.cluster.volume(); ++rank)
    for (Warp &warp : blocks.emplace_back(*this, rank).warps)
      warps.push_back(&warp);
}

uint32_t Cluster::random(uint32_t bound) {
  // SplitMix64.
  uint64_t bits = randomState += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (bits >> 32) * bound >> 32;
}

void Cluster::start() {
  randomState = launch.device->seed * 0xd1342543de82ef95 + number;
  idleRounds = 0;
  liveWarps = warps.size();
  agents = liveWarps * tracksPerWarp;
  copies.clear();
  bulkStores = {};
  barrierNumber = 1;
  for (Clock *clock : {&barrierArrivals, &barrierReleased, &atomicClock})
    clock->clear();
  Dim3 corner = launch.clusters().position(number);
  for (Block &block : blocks) {
    Dim3 position = launch.cluster.position(block.rank);
    for (unsigned axis = 0; axis < 3; ++axis)
      position[axis] += corner[axis] * launch.cluster[axis];
    block.start(position);
  }
}

void Cluster::run(uint64_t newNumber) {
  number = newNumber;
  start();
  std::vector<Warp *> ready;
  const volatile int *interrupt = interruptFlag;
  while (liveWarps) {
    if (interrupt && *interrupt)
      throw Interrupted();
    ready.clear();
    for (Warp *warp : warps)
      if (warp->isReady())
        ready.push_back(warp);

    if (!copies.empty() && (ready.empty() || random(16) == 0)) {
      completeOneCopy();
    } else if (!ready.empty()) {
      Warp *warp = ready[launch.isSlice ? 0 : random(ready.size())];
      warp->run(1 + random(64));
    } else {
      if (++idleRounds > maxIdleRounds)
        reportDeadlock();
      for (Warp *warp : warps)
        warp->wake(Wait::MBarrier);
    }
  }
  if (heldError)
    std::rethrow_exception(heldError);
  if (launch.footprint)
    for (Block &block : blocks) {
      block.discountRetries();
      tally.addBlocks(block.visits, {1, number});
    }
}

void Cluster::completeLater(MBarrier &barrier, const Access &write,
                            uint32_t bytes) {
  copies.push_back({&barrier, write, bytes});
}

void Cluster::completeOneCopy() {
  std::swap(copies[random(copies.size())], copies.back());
  Copy copy = copies.back();
  copies.pop_back();
  copy.barrier->endCopy(copy.write, copy.bytes);
}

Agent Cluster::newAgent(const Warp &warp, unsigned lane) {
  if (agents > UINT16_MAX)
    warp.fault(Status::NotSupported, lane,
               "the cluster has more mbarriers than the emulator can track");
  return agents++;
}

//===----------------------------------------------------------------------===//
// The cluster barrier
//===----------------------------------------------------------------------===//

void Cluster::arrive(Warp &warp, bool relaxed) {
  if (warp.clusterArrival)
    warp.hazard(firstLane(warp.live), "the warp arrives at the cluster barrier "
                                      "again without having waited for it");
  if (relaxed) {
    warp.releaseRelaxed(barrierArrivals);
  } else {
    warp.fence({Track::ClusterReleased});
    warp.release(barrierArrivals);
  }
  warp.clusterArrival = barrierNumber;
  tryRelease();
}

void Cluster::wait(Warp &warp, Mask lanes) {
  if (!warp.clusterArrival)
    warp.hazard(firstLane(lanes), "deadlock: the warp waits for the cluster "
                                  "barrier without having arrived at it");
  if (warp.clusterArrival == barrierNumber)
    return warp.suspend(lanes, Wait::ClusterBarrier);
  warp.acquire(barrierReleased);
  warp.clusterArrival = 0;
}

void Cluster::noteExit(Warp &warp) {
  --liveWarps;
  noteProgress();
  if (blocks.size() > 1)
    warp.releaseRelaxed(barrierArrivals);
  tryRelease();
}

void Cluster::tryRelease() {
  if (std::ranges::any_of(warps, [&](const Warp *warp) {
        return warp->live && warp->clusterArrival != barrierNumber;
      }))
    return;
  ++barrierNumber;
  barrierReleased = barrierArrivals;
  noteProgress();
  for (Warp *warp : warps)
    if (warp->wake(Wait::ClusterBarrier)) {
      warp->acquire(barrierReleased);
      warp->clusterArrival = 0;
    }
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

std::string Cluster::describeThread(unsigned thread) const {
  const Warp &warp = *warps[thread / warpSize];
  unsigned inBlock = warp.indexInBlock * warpSize + thread % warpSize;
  return concat("block ", warp.block.position.str(), ", thread ",
                launch.block.position(inBlock).str());
}

void Cluster::hazard(unsigned thread, uint32_t line,
                     const std::string &what) const {
  fail(Status::LaunchFailed, "kernel '", launch.kernel->name, "', ",
       describeThread(thread), ", PTX line ", line, ": ", what);
}

void Cluster::reportLater(const std::function<void()> &report) {
  try {
    if (!heldError)
      report();
  } catch (const Error &) {
    heldError = std::current_exception();
  }
}

std::string Cluster::describeWait(const Warp &warp, const Path &path) const {
  switch (path.wait) {
  case Wait::Barrier:
    return warp.block.describeBarrier(path.tag);
  case Wait::ClusterBarrier:
    return "the cluster barrier";
  case Wait::MBarrier:
    return warp.block.mbarrierAt(path.tag).describe();
  case Wait::Warpgroup:
    return "the other warps of its warpgroup";
  case Wait::Registers:
    return concat(warp.registersWanted,
                  " registers a thread, but the block's registers are "
                  "overcommitted: it started with ",
                  launch.registersPerThread, " a thread");
  default:
    return "its other lanes, which have diverged";
  }
}

void Cluster::reportDeadlock() const {
  std::string waits;
  for (const Warp *warp : warps)
    for (const Path &path : warp->paths)
      waits += concat(
          "\n  warp ", warp->indexInBlock, " of ",
          describeThread(warp->index * warpSize + firstLane(path.lanes)),
          ", PTX line ", path.line, ": waits for ", describeWait(*warp, path));
  fail(Status::LaunchFailed, "kernel '", launch.kernel->name,
       "': deadlock: no warp can go on", waits);
}

} // namespace tc::emulator
