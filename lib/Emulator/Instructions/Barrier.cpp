//===- Barrier.cpp - Block and cluster barriers, and fences ---------------===//

#include "Instructions/Instructions.h"
#include "Machine/Cluster.h"

namespace tc::emulator {

static Action decodeWarpBarrier(Decoder &d) {
  d.expect("sync");
  d.members();
  d.inst.meetsElsewhere = true;
  return [](Warp &warp, Mask) { warp.syncLanes(); };
}

static Action decodeClusterBarrier(Decoder &d) {
  d.require(90);
  if (d.expectOneOf({"arrive", "wait"})) {
    d.accept("acquire");
    return [](Warp &warp, Mask lanes) { warp.cluster.wait(warp, lanes); };
  }
  return [relaxed = d.acceptOneOf({"release", "relaxed"}) == 1](
             Warp &warp, Mask) { warp.cluster.arrive(warp, relaxed); };
}

namespace {

struct BarrierOperands {
  /// `trailing` operands follow the optional thread count.
  BarrierOperands(Decoder &d, size_t trailing) : id(d.control(b32Type)) {
    if (d.operandsLeft() > trailing)
      threads = d.control(b32Type);
  }

  /// The barrier's number and its thread count, which is 0 for the whole block.
  std::pair<unsigned, unsigned> read(const Warp &warp, Mask lanes) const {
    uint64_t number = warp.uniform(id, lanes, "the barrier's number");
    if (number >= namedBarrierCount)
      warp.fault(Status::IllegalInstruction, firstLane(lanes), "barrier ",
                 number, " does not exist: a block has ", namedBarrierCount);
    uint64_t count =
        threads ? warp.uniform(*threads, lanes, "the thread count") : 0;
    if (threads && (count == 0 || count % warpSize))
      warp.fault(Status::IllegalInstruction, firstLane(lanes),
                 "a barrier's thread count must be a positive multiple of 32, "
                 "but is ",
                 count);
    return {number, count};
  }

  Reg id;
  std::optional<Reg> threads;
};

} // namespace

static Action decodeReducingBarrier(Decoder &d) {
  unsigned mode = d.expectOneOf({"popc", "and", "or"});
  Reg to = d.output(d.type(mode == 0 ? "u32" : "pred"));
  BarrierOperands operands(d, 1);
  Reg vote = d.input(predType);
  d.inst.meetsElsewhere = false;
  return [=](Warp &warp, Mask lanes) {
    auto [id, threads] = operands.read(warp, lanes);
    BarrierVote own{unsigned(std::popcount(lanes)),
                    unsigned(std::popcount(lanes & warp.regs.predicate(vote)))};
    warp.suspend(lanes, Wait::Barrier, id);
    warp.block.arrive(warp, id, threads, own, [=, &warp](BarrierVote all) {
      for (unsigned lane : LanesOf{lanes})
        warp.regs.set(to, lane,
                      mode == 0   ? all.yes
                      : mode == 1 ? all.yes == all.threads
                                  : all.yes != 0);
    });
  };
}

static Action decodeBarrier(Decoder &d) {
  if (d.accept("warp"))
    return decodeWarpBarrier(d);
  d.inst.convergence = Convergence::Warp;
  d.inst.meetsElsewhere = d.opcode() == "barrier" && !d.accept("aligned");
  if (d.accept("cluster"))
    return decodeClusterBarrier(d);
  d.accept("cta");
  if (d.accept("red"))
    return decodeReducingBarrier(d);
  bool waits = d.expectOneOf({"arrive", "sync"});
  BarrierOperands operands(d, 0);
  if (!waits && !operands.threads)
    d.refuse("needs a thread count");
  return [=](Warp &warp, Mask lanes) {
    auto [id, threads] = operands.read(warp, lanes);
    if (waits)
      warp.suspend(lanes, Wait::Barrier, id);
    warp.block.arrive(warp, id, threads);
  };
}

static Action memoryFence(bool spansCluster) {
  return [=](Warp &warp, Mask) {
    warp.acquire(warp.cluster.atomicClock);
    if (spansCluster)
      warp.fence({Track::InitFenced, Track::ClusterReleased});
    warp.release(warp.fencedClock);
  };
}

static Action decodeFence(Decoder &d) {
  if (d.accept("proxy")) {
    d.require(90, 80);
    d.expect("async");
    // Only shared memory is checked, and the .global form does not cover it.
    if (d.space() == Space::Global)
      return doNothing();
    return [](Warp &warp, Mask) { warp.fence({Track::ProxyFenced}); };
  }
  if (d.accept("mbarrier_init")) {
    d.require(90, 80);
    d.expect("release");
    d.expect("cluster");
    return [](Warp &warp, Mask) { warp.fence({Track::InitFenced}); };
  }
  d.accept("sc");
  return memoryFence(decodeOrdering(d).spansCluster);
}

static Action decodeMembar(Decoder &d) {
  return memoryFence(d.expectOneOf({"cta", "gl", "sys"}) != 0);
}

constexpr Opcode opcodes[] = {{"bar", decodeBarrier},
                              {"barrier", decodeBarrier},
                              {"fence", decodeFence},
                              {"membar", decodeMembar}};
constexpr OpcodeTable barrierOpcodes = opcodes;

} // namespace tc::emulator
