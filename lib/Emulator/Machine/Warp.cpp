//===- Warp.cpp - A warp's start, its ordering and its reports ------------===//

#include "Machine/Warp.h"

#include "Machine/Cluster.h"
#include "Machine/SpecialRegisters.h"

namespace tc::emulator {

Warp::Warp(Block &block, unsigned indexInBlock)
    : block(block), cluster(block.cluster), kernel(*cluster.launch.kernel),
      indexInBlock(indexInBlock), index(block.firstWarp + indexInBlock),
      regs(kernel.slots),
      usesWgmma(std::ranges::any_of(kernel.code, &Instruction::isWgmma)) {
  for (const Preset &preset : kernel.presets)
    if (preset.kind != Preset::Special)
      fillPreset(preset);
}

void Warp::fillPreset(const Preset &preset) {
  const Launch &launch = cluster.launch;
  uint64_t value = preset.value;
  if (preset.kind == Preset::Shared)
    value += block.window() + launch.staticSharedStart();
  else if (preset.kind == Preset::DynamicShared)
    value += block.window() + launch.dynamicSharedStart();
  else if (preset.kind == Preset::Global)
    value += launch.variableAddresses[preset.index];
  for (unsigned lane = 0; lane < warpSize; ++lane)
    regs.set(preset.reg, lane,
             preset.kind == Preset::Special
                 ? readSpecialRegister(preset.index, value, *this, lane)
                 : value);
}

void Warp::start() {
  regs.reset();
  for (const Preset &preset : kernel.presets) {
    if (preset.kind == Preset::Special)
      fillPreset(preset);
    regs.define(preset.reg, allLanes);
  }
  live = lowBits(cluster.launch.block.volume() - indexInBlock * warpSize);
  paths.assign(1, {0, live});
  active = idleTurns = failedPolls = clusterArrival = 0;
  failedPoll = nullptr;
  registerCount = cluster.launch.registersPerThread;

  clock.clear();
  fencedClock.clear();
  lanesSynced = {};
  followsGrid = cluster.launch.usesPdl ? 0 : allLanes;
  gridWaitTime = 0;
  advance(Track::Generic);
  advance(Track::Progress);
  cpAsyncGroups = bulkReadGroups = bulkWriteGroups = wgmmaGroups = {};
  if (usesWgmma)
    wgmmaRegisters.reset(kernel.slots);
  localMemory.assign(size_t(2) * warpSize * kernel.localBytes, 0);
}

uint32_t Warp::advance(Track track) {
  uint32_t next = time(track) + 1;
  clock.raise(agent(track), next);
  return next;
}

void Warp::release(Clock &into) {
  into.join(clock);
  advance(Track::Generic);
}

void Warp::releaseRelaxed(Clock &into) {
  into.join(fencedClock);
  for (unsigned warp = 0; warp < cluster.warps.size(); ++warp)
    for (Track track : {Track::InitFenced, Track::Progress})
      into.raise(agentOf(warp, track), clock[agentOf(warp, track)]);
}

void Warp::acquire(const Clock &from) {
  clock.join(from);
  for (unsigned track = 0; track < tracksPerWarp; ++track)
    lanesSynced[track] =
        std::max(lanesSynced[track], from[agent(Track(track))]);
}

void Warp::syncLanes() {
  for (unsigned track = 0; track < tracksPerWarp; ++track)
    lanesSynced[track] = time(Track(track));
  advance(Track::Generic);
}

void Warp::fence(std::initializer_list<Track> tracks) {
  for (unsigned warp = cluster.warps.size(); warp--;)
    for (Track track : tracks)
      clock.raise(agentOf(warp, track), clock[agentOf(warp, Track::Generic)]);
  advance(Track::Generic);
}

void Warp::releaseThroughMemory(bool releases, bool spansCluster) {
  if (!releases)
    return cluster.atomicClock.join(fencedClock);
  if (spansCluster)
    fence({Track::ClusterReleased});
  release(cluster.atomicClock);
}

void Warp::waitForPreviousGrid(Mask lanes) {
  followsGrid |= lanes;
  if (!gridWaitTime)
    gridWaitTime = advance(Track::Generic);
}

void Warp::requireGrid(unsigned lane) {
  auto isKnown = [&](const Warp *other) {
    uint32_t seen = other == this ? lanesSynced[unsigned(Track::Generic)]
                                  : clock[other->agent(Track::Generic)];
    return other->gridWaitTime && seen >= other->gridWaitTime;
  };
  if (std::ranges::none_of(cluster.warps, isKnown))
    hazard(lane, "race in global memory: under programmatic dependent launch "
                 "(PDL), the previous kernel may still use these bytes; a "
                 "griddepcontrol.wait must come first");
  followsGrid |= laneBit(lane);
}

Accessor Warp::accessor(AccessKind kind, unsigned lane, Span span) {
  return {*this,
          clock,
          {time(Track::Generic), current->line, kind, span,
           agent(Track::Generic), uint16_t(index * warpSize + lane)}};
}

void Warp::report(Status status, unsigned lane, const std::string &what) const {
  fail(status, "kernel '", kernel.name, "', ",
       cluster.describeThread(index * warpSize + lane), ", PTX line ",
       current->line, " (", current->name, "): ", what);
}

void Warp::reportUndefined(Reg reg, Mask lanes, const char *reaches) const {
  uint32_t origin = regs.origin(reg);
  hazard(firstLane(lanes & regs.undefinedLanes(reg)),
         "an uninitialised value reaches ", reaches, "; it comes from ",
         origin ? concat("the read on line ", origin)
                : "a register that was never written");
}

uint64_t Warp::uniform(Reg reg, Mask lanes, const char *what) const {
  uint64_t value = regs.get(reg, firstLane(lanes));
  for (unsigned lane : LanesOf{lanes})
    if (regs.get(reg, lane) != value)
      hazard(lane, what, " differs between the threads of a warp");
  return value;
}

void Warp::requireAllLanes(Mask lanes) const {
  if (lanes != allLanes)
    fault(Status::IllegalInstruction, firstLane(lanes),
          "all 32 threads of the warp must execute this, but only lanes ",
          hex(lanes), " do");
}

} // namespace tc::emulator
