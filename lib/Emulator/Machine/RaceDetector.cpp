//===- RaceDetector.cpp - Happens-before checks on shared memory ----------===//

#include "Machine/RaceDetector.h"

#include "Machine/Cluster.h"

namespace tc::emulator {

static const char *describe(AccessKind kind) {
  constexpr const char *names[] = {"",
                                   "read",
                                   "read",
                                   "read by a bulk (TMA) store",
                                   "read by wgmma",
                                   "write",
                                   "atomic update",
                                   "mbarrier.init",
                                   "write by cp.async",
                                   "write by a bulk (TMA) copy"};
  return names[unsigned(kind)];
}

static const char *remedyAfter(AccessKind earlier) {
  switch (earlier) {
  case AccessKind::BulkRead:
    return "the buffer is reused while the store may still read it: the "
           "issuing "
           "thread must commit and wait for its bulk group, before a barrier";
  case AccessKind::WgmmaRead:
    return "the buffer is reused while wgmma may still read it: its group must "
           "be committed and waited for before the buffer is released";
  case AccessKind::CpAsyncWrite:
    return "the copy's destination is used before its wait: the issuing thread "
           "must commit and wait for its group, before a barrier";
  case AccessKind::BulkWrite:
    return "the copy's destination is used before a wait on its mbarrier for "
           "the right phase parity";
  default:
    return "no barrier orders the two";
  }
}

[[noreturn, gnu::cold]] static void report(const char *title,
                                           const Access &earlier,
                                           const Accessor &now, uint32_t offset,
                                           const char *remedy) {
  now.warp.fault(Status::LaunchFailed, now.access.thread % warpSize, title,
                 ": this ", describe(now.access.kind), " of shared address ",
                 hex(offset), " conflicts with the ", describe(earlier.kind),
                 " on line ", earlier.line, " from ",
                 now.warp.cluster.describeThread(earlier.thread), "; ", remedy);
}

/// Whether two accesses by one warp need it to synchronise its lanes in
/// between.
static bool needsLaneSync(const Access &earlier, const Access &now) {
  if (earlier.span == Span::Together && !earlier.isWrite())
    return false;
  if (now.span == Span::Together && now.isWrite())
    return earlier.isWrite() && earlier.span != Span::Together;
  return earlier.span != Span::OneLane || now.span != Span::OneLane ||
         earlier.thread != now.thread;
}

static bool isStrong(const Access &access) {
  return access.kind == AccessKind::Atomic ||
         access.kind == AccessKind::StrongLoad;
}

static void checkOrder(const Access &earlier, const Accessor &now,
                       uint32_t offset) {
  bool isKnown = now.clock[earlier.agent] >= earlier.time;
  if (isKnown &&
      (earlier.agent / tracksPerWarp != now.warp.index ||
       earlier.time <= now.warp.lanesSynced[earlier.agent % tracksPerWarp] ||
       !needsLaneSync(earlier, now.access)))
    return;
  if (isStrong(earlier) && isStrong(now.access))
    return;
  if (now.changesNothing && earlier.kind == now.access.kind)
    return;
  report("race in shared memory", earlier, now, offset,
         isKnown ? "no barrier or bar.warp.sync orders these lanes of one warp"
                 : remedyAfter(earlier.kind));
}

/// An ordinary write is not visible to every reader that it is ordered before.
static void checkVisible(const Access &write, const Accessor &now,
                         uint32_t offset) {
  unsigned writer = write.thread / warpSize;
  AccessKind kind = now.access.kind;
  if ((kind == AccessKind::BulkRead || kind == AccessKind::WgmmaRead) &&
      now.clock[agentOf(writer, Track::ProxyFenced)] < write.time)
    report("missing proxy fence", write, now, offset,
           "fence.proxy.async must come between the two");
  if (!now.warp.block.owns(writer) && !isStrong(now.access) &&
      now.clock[agentOf(writer, Track::ClusterReleased)] < write.time)
    report("race in shared memory", write, now, offset,
           "publishing a write to another block needs a release at cluster "
           "scope");
}

void RaceDetector::reset(uint32_t size) {
  levels.assign(ceilDiv(size, 16), 0);
  cells[0].assign(levels.size(), Cell());
  reads.resize(1);
  firstFreeRead = 0;
}

uint32_t RaceDetector::newRead(Access access, uint32_t next) {
  uint32_t index = firstFreeRead;
  if (!index) {
    reads.push_back({access, next});
    return reads.size() - 1;
  }
  firstFreeRead = reads[index].next;
  reads[index] = {access, next};
  return index;
}

void RaceDetector::read(Cell &cell, uint32_t offset, const Accessor &accessor) {
  const Access &now = accessor.access;
  checkOrder(cell.write, accessor, offset);
  if (cell.write.kind == AccessKind::Store ||
      cell.write.kind == AccessKind::Atomic)
    checkVisible(cell.write, accessor, offset);

  for (uint32_t at = cell.firstRead; at; at = reads[at].next) {
    Access &earlier = reads[at].access;
    if (earlier.agent != now.agent)
      continue;
    bool keepsOtherLanes =
        earlier.span != Span::Together &&
        earlier.time > accessor.warp.lanesSynced[now.agent % tracksPerWarp] &&
        (earlier.span == Span::SeveralLanes || earlier.thread != now.thread);
    earlier = now;
    if (keepsOtherLanes && now.span == Span::OneLane)
      earlier.span = Span::SeveralLanes;
    return;
  }
  cell.firstRead = newRead(now, cell.firstRead);
}

void RaceDetector::write(Cell &cell, uint32_t offset,
                         const Accessor &accessor) {
  while (uint32_t at = cell.firstRead) {
    checkOrder(reads[at].access, accessor, offset);
    cell.firstRead = reads[at].next;
    reads[at].next = firstFreeRead;
    firstFreeRead = at;
  }
  checkOrder(cell.write, accessor, offset);
  cell.write = accessor.access;
}

void RaceDetector::split(uint32_t granule) {
  unsigned level = levels[granule]++;
  std::vector<Cell> &finer = cells[level + 1];
  if (finer.size() < levels.size() << 2 * (level + 1))
    finer.resize(levels.size() << 2 * (level + 1));
  for (uint32_t index = granule << 2 * level;
       index < (granule + 1) << 2 * level; ++index) {
    const Cell &whole = cells[level][index];
    finer[4 * index] = whole;
    for (unsigned part = 1; part < 4; ++part) {
      Cell &cell = finer[4 * index + part] = {whole.write};
      for (uint32_t at = whole.firstRead; at; at = reads[at].next)
        cell.firstRead = newRead(reads[at].access, cell.firstRead);
    }
  }
}

void RaceDetector::accessGranule(uint32_t offset, uint32_t size,
                                 const Accessor &accessor) {
  uint32_t granule = offset / 16;
  while ((offset | size) & lowBits(shiftOf(levels[granule])))
    split(granule);
  unsigned level = levels[granule], shift = shiftOf(level);
  bool isWrite = accessor.access.isWrite();
  for (uint32_t at = offset; at < offset + size; at += 1 << shift) {
    Cell &cell = cells[level][at >> shift];
    if (isWrite)
      write(cell, at, accessor);
    else
      read(cell, at, accessor);
  }
  if (isWrite && size == 16 && level != 0) {
    levels[granule] = 0;
    cells[0][granule] = {accessor.access};
  }
}

void RaceDetector::access(uint32_t offset, uint32_t size,
                          const Accessor &accessor) {
  for (uint32_t end = offset + size; offset < end;) {
    uint32_t part = std::min(end - offset, 16 - offset % 16);
    accessGranule(offset, part, accessor);
    offset += part;
  }
}

const Access &RaceDetector::lastWrite(uint32_t offset) const {
  unsigned level = levels[offset / 16];
  return cells[level][offset >> shiftOf(level)].write;
}

} // namespace tc::emulator
