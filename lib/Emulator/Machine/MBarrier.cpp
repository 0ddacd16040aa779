//===- MBarrier.cpp - A barrier object in shared memory -------------------===//
//
// A parity tells only two neighbouring phases apart. So a wait is right only if
// the barrier can be neither a phase behind nor a phase ahead of it, in any
// order of execution. test() checks the first and update() the second.
//
//===----------------------------------------------------------------------===//

#include "Machine/MBarrier.h"

#include "Machine/Cluster.h"

namespace tc::emulator {

constexpr int64_t maxCount = (1 << 20) - 1;

static uint16_t threadOf(const Warp &warp, unsigned lane) {
  return warp.index * warpSize + lane;
}

std::string MBarrier::describe() const {
  return concat("the mbarrier at shared address ", hex(offset), " of block ",
                block.position.str(), " (phase ", phase, " with parity ",
                phase % 2, "; ", pending, " of ", expected,
                " arrivals and a transaction count of ", pendingBytes,
                " bytes pending)");
}

void MBarrier::init(Warp &warp, unsigned lane, uint64_t count) {
  if (count < 1 || count > maxCount)
    warp.hazard(lane, "an mbarrier's count must be from 1 to ", maxCount,
                ", but is ", count);
  checkNoCopyPending(warp.clock, "its mbarrier is initialised again");
  expected = pending = count;
  phase = pendingBytes = 0;
  for (Clock *clock : {&arrivals, &completed, &previous})
    clock->clear();
  passedWaits.clear();
}

void MBarrier::invalidate(Warp &warp, unsigned lane) {
  checkNoCopyPending(warp.clock, "its mbarrier is invalidated");
  block.races.access(offset, 8,
                     warp.accessor(AccessKind::Store, lane, Span::Together));
  // To what follows it is one lane's store, and that lane may initialise the
  // mbarrier again at once.
  Accessor own = warp.accessor(AccessKind::Store, lane);
  own.changesNothing = true;
  block.races.access(offset, 8, own);
}

void MBarrier::expectBytes(Warp &warp, unsigned lane, int64_t bytes) {
  pendingBytes += bytes;
  if (std::abs(pendingBytes) > maxCount)
    warp.hazard(lane, "wrong transaction count: it must stay within ", maxCount,
                " at ", describe());
  update({threadOf(warp, lane), warp.current->line});
}

void MBarrier::arrive(Warp &warp, unsigned lane, uint64_t count, bool drop) {
  if (count < 1 || count > uint64_t(pending))
    warp.hazard(lane, "wrong arrival count: ", count, " more at ", describe());
  pending -= count;
  expected -= drop ? count : 0;
  update({threadOf(warp, lane), warp.current->line});
}

void MBarrier::beginCopy(Access &write) {
  write.agent = agent;
  write.time = completions + 1;
  lastCopy = write;
  ++copiesInFlight;
}

void MBarrier::endCopy(const Access &write, uint32_t bytes) {
  --copiesInFlight;
  pendingBytes -= bytes;
  update({write.thread, write.line});
}

void MBarrier::update(Event cause) {
  if (pending > 0 || pendingBytes > 0)
    return;
  Cluster &cluster = block.cluster;
  if (pendingBytes < 0 || copiesInFlight)
    cluster.hazard(cause.thread, cause.line,
                   concat("wrong transaction count: copies such as the one on "
                          "line ",
                          lastCopy.line, " bring more bytes than expected to ",
                          describe()));
  for (const Access &wait : passedWaits)
    if (arrivals[wait.agent] < wait.time)
      cluster.hazard(wait.thread, wait.line,
                     concat("wrong parity or missing release: nothing keeps ",
                            describe(), " from completing, on line ",
                            cause.line,
                            ", before this wait for the phase before it"));
  passedWaits.clear();

  ++phase;
  pending = expected;
  std::swap(previous, completed);
  completed = arrivals;
  completed.raise(agent, ++completions);
  cluster.noteProgress();
  for (Warp &warp : block.warps)
    warp.wake(Wait::MBarrier);
}

bool MBarrier::knowsPreviousPhase(const Warp &warp) const {
  if (phase < 2 || warp.clock[agent] + 1 >= completions)
    return true;
  // Without copies, it is enough to know of all that phase's arrivals.
  if (lastCopy.time)
    return false;
  return std::ranges::all_of(block.cluster.warps, [&](const Warp *other) {
    Agent generic = other->agent(Track::Generic);
    return warp.clock[generic] >= previous[generic];
  });
}

bool MBarrier::test(Warp &warp, unsigned lane, unsigned parity) {
  if (phase % 2 == parity)
    return false;
  if (!knowsPreviousPhase(warp))
    warp.hazard(lane,
                "wrong parity or missing wait: nothing orders this wait "
                "after the end of phase ",
                phase - 2, ", so it could pass two phases early at ",
                describe());
  warp.acquire(completed);
  warp.idleTurns = 0;

  Access wait = warp.accessor(AccessKind::None, lane).access;
  wait.agent = warp.agent(Track::Progress);
  wait.time = warp.advance(Track::Progress);
  std::erase_if(passedWaits,
                [&](const Access &other) { return other.agent == wait.agent; });
  passedWaits.push_back(wait);
  return true;
}

void MBarrier::checkNoCopyPending(const Clock &clock, const char *when) const {
  if (clock[agent] < lastCopy.time)
    block.cluster.hazard(lastCopy.thread, lastCopy.line,
                         concat("this copy may still be in flight when ", when,
                                ": no thread has waited for ", describe()));
}

} // namespace tc::emulator
