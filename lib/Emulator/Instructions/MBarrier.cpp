//===- MBarrier.cpp - The mbarrier instructions ---------------------------===//

#include "Instructions/Instructions.h"
#include "Machine/Addressing.h"

namespace tc::emulator {
namespace {

/// The address operand of an mbarrier instruction.
struct BarrierAddress {
  explicit BarrierAddress(Decoder &d)
      : space(d.space()), address(decodeAddress(d, space)) {}

  Place place(Warp &warp, unsigned lane) const {
    return locateShared(warp, lane, space, warp.address(address, lane), 8, 8);
  }

  Place ownPlace(Warp &warp, unsigned lane) const {
    Place found = place(warp, lane);
    if (found.block != &warp.block)
      warp.fault(Status::IllegalInstruction, lane,
                 "this works on the block's own mbarriers only");
    return found;
  }

  MBarrier &barrier(Warp &warp, unsigned lane) const {
    Place found = place(warp, lane);
    return found.block->mbarrier(warp, lane, found.address);
  }

  MBarrier &ownBarrier(Warp &warp, unsigned lane) const {
    return warp.block.mbarrier(warp, lane, ownPlace(warp, lane).address);
  }

  Space space;
  Address address;
};

} // namespace

static Action decodeInit(Decoder &d) {
  BarrierAddress at(d);
  return [at, count = d.control(b32Type)](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes})
      warp.block.initMBarrier(warp, lane, at.ownPlace(warp, lane).address)
          .init(warp, lane, warp.regs.get(count, lane));
  };
}

static Action decodeInval(Decoder &d) {
  return [at = BarrierAddress(d)](Warp &warp, Mask lanes) {
    Lanes<MBarrier *> barriers;
    for (unsigned lane : LanesOf{lanes})
      barriers[lane] = &at.ownBarrier(warp, lane);
    for (unsigned lane : LanesOf{lanes})
      barriers[lane]->invalidate(warp, lane);
  };
}

static Action decodeTransaction(Decoder &d, int sign) {
  d.require(90, 80);
  decodeOrdering(d);
  BarrierAddress at(d);
  return [=, bytes = d.control(b32Type)](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes}) {
      MBarrier &barrier = at.barrier(warp, lane);
      warp.releaseRelaxed(barrier.arrivals);
      barrier.expectBytes(warp, lane,
                          sign * int64_t(warp.regs.get(bytes, lane)));
    }
  };
}

static Action decodeArrive(Decoder &d, bool drops) {
  bool expects = d.accept("expect_tx"),
       mustNotComplete = d.accept("noComplete");
  if (expects)
    d.require(90, 80);
  Ordering ordering = decodeOrdering(d);
  Reg state = d.output(b64Type);
  BarrierAddress at(d);
  std::optional<Reg> amount;
  if (expects || d.operandsLeft())
    amount = d.control(b32Type);

  return [=](Warp &warp, Mask lanes) {
    if (ordering.spansCluster && !ordering.isRelaxed)
      warp.fence({Track::ClusterReleased});
    const MBarrier *released = nullptr;
    for (unsigned lane : LanesOf{lanes}) {
      MBarrier &barrier = at.barrier(warp, lane);
      if (ordering.isRelaxed)
        warp.releaseRelaxed(barrier.arrivals);
      else if (&barrier != released || &barrier.block != &warp.block)
        warp.release(barrier.arrivals);
      released = &barrier;

      uint64_t value = amount ? warp.regs.get(*amount, lane) : 1;
      uint32_t phase = barrier.phase;
      if (expects)
        barrier.expectBytes(warp, lane, value);
      barrier.arrive(warp, lane, expects ? 1 : value, drops);
      if (mustNotComplete && barrier.phase != phase)
        warp.hazard(lane, "a .noComplete arrival completes the phase");
      warp.regs.set(state, lane, phase);
    }
  };
}

static Action decodeWait(Decoder &d) {
  bool byParity = d.accept("parity");
  decodeOrdering(d);
  Reg done = d.output(predType);
  BarrierAddress at(d);
  Reg phase = d.control(byParity ? b32Type : b64Type);
  if (d.operandsLeft())
    d.control(b32Type); // A time limit.

  return [=](Warp &warp, Mask lanes) {
    Mask passed = 0;
    uint32_t failedAt = 0;
    for (Mask rest = lanes; rest;) {
      unsigned lane = firstLane(rest);
      uint64_t value = warp.regs.get(phase, lane);
      Mask same = 0;
      for (unsigned other : LanesOf{rest})
        if (warp.regs.get(phase, other) == value &&
            warp.address(at.address, other) == warp.address(at.address, lane))
          same |= laneBit(other);
      rest &= ~same;

      if (byParity && value > 1)
        warp.hazard(lane, "wrong parity: it must be 0 or 1, but is ", value);
      MBarrier &barrier = at.ownBarrier(warp, lane);
      if (barrier.test(warp, lane, value % 2))
        passed |= same;
      else
        failedAt = barrier.offset;
    }
    warp.regs.setPredicate(done, lanes, passed);
    if (warp.failedPoll == warp.current)
      ++warp.block.retries[warp.current];
    warp.failedPoll = passed == lanes ? nullptr : warp.current;
    // A first failure may be a look ahead. A second is a loop, which can sleep
    // until some phase ends.
    if (passed == lanes)
      warp.failedPolls = 0;
    else if (++warp.failedPolls > 1)
      warp.suspend(lanes & ~passed, Wait::MBarrier, failedAt);
  };
}

Action decodeCpAsyncArrive(Decoder &d) {
  d.expect("arrive");
  d.type("b64");
  bool counts = d.accept("noinc");
  return [=, at = BarrierAddress(d)](Warp &warp, Mask lanes) {
    for (unsigned lane : LanesOf{lanes}) {
      MBarrier &barrier = at.ownBarrier(warp, lane);
      barrier.arrivals.raise(warp.agent(Track::CpAsync),
                             warp.cpAsyncGroups.seal());
      warp.releaseRelaxed(barrier.arrivals);
      if (counts)
        barrier.arrive(warp, lane, 1);
    }
  };
}

static Action decodeMBarrier(Decoder &d) {
  d.require(80);
  d.type("b64");
  switch (d.expectOneOf({"init", "inval", "arrive", "arrive_drop", "expect_tx",
                         "complete_tx", "test_wait", "try_wait"})) {
  case 0:
    return decodeInit(d);
  case 1:
    return decodeInval(d);
  case 2:
    return decodeArrive(d, /*drops=*/false);
  case 3:
    return decodeArrive(d, /*drops=*/true);
  case 4:
    return decodeTransaction(d, 1);
  case 5:
    return decodeTransaction(d, -1);
  case 6:
    return decodeWait(d);
  default:
    d.require(90);
    return decodeWait(d);
  }
}

constexpr Opcode opcodes[] = {{"mbarrier", decodeMBarrier}};
constexpr OpcodeTable mbarrierOpcodes = opcodes;

} // namespace tc::emulator
