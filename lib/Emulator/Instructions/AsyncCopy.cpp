//===- AsyncCopy.cpp - cp.async and the groups of all copies --------------===//
//
// The bytes move at once. What is late is the knowledge that they have: until
// its wait, touching a copy's destination is a race.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Instructions.h"
#include "Machine/Addressing.h"

namespace tc::emulator {

static Action decodeCopy(Decoder &d) {
  bool bypassesL1 = d.expectOneOf({"ca", "cg"});
  Space toSpace = d.space(), fromSpace = d.space();
  if (toSpace != Space::Shared || fromSpace != Space::Global)
    d.refuseForm();
  bool hasPolicy = decodeCacheHints(d);
  Address to = decodeAddress(d, toSpace), from = decodeAddress(d, fromSpace);
  unsigned size = d.immediate(4, 16);
  if (!std::has_single_bit(size) || (bypassesL1 && size != 16))
    d.refuse("cannot copy ", size, " bytes: .ca moves 4, 8 or 16, and .cg 16");
  // Either the bytes to read, or a predicate that says to read none.
  std::optional<Reg> limit;
  if (d.operandsLeft() > hasPolicy)
    limit = d.control(d.nextIsPredicate() ? predType : b32Type);
  if (hasPolicy)
    d.control(b64Type);
  declareAccess(d.inst, fromSpace, from, size, /*isWrite=*/false, limit);

  return [=](Warp &warp, Mask lanes) {
    uint32_t number = warp.cpAsyncGroups.issue(lanes, warp.current->line);
    warp.idleTurns = 0;
    Traffic writes(size), reads(size);
    for (unsigned lane : LanesOf{lanes}) {
      uint64_t length = limit ? warp.regs.get(*limit, lane) : size;
      if (limit && limit->bytes == 0)
        length = length ? 0 : size;
      if (length > size)
        warp.fault(Status::IllegalInstruction, lane, "the source size ", length,
                   " is more than the copy's ", size, " bytes");

      uint8_t data[16] = {}, defined[16];
      Bytes staged{data, defined};
      std::memset(defined, 1, sizeof(defined));
      if (length) {
        Place source = locate(warp, lane, Space::Global,
                              warp.address(from, lane), length, size);
        warp.cluster.bulkStores.checkRead(warp, lane, source.address, length);
        reads.add(lane, source);
        warp.cluster.touched[Use::Read].add(source.address, length);
        staged.copyFrom(source.bytes, length);
        warp.counters().globalBytesRead -= size - length;
      }

      Place target =
          locate(warp, lane, Space::Shared, warp.address(to, lane), size, size);
      writes.add(lane, target);
      Accessor accessor = warp.accessor(AccessKind::CpAsyncWrite, lane);
      accessor.access.agent = warp.agent(Track::CpAsync);
      accessor.access.time = number;
      accessor.changesNothing = !std::memcmp(target.bytes.data, data, size);
      warp.block.races.access(target.address, size, accessor);
      target.bytes.copyFrom(staged, size);
    }
    reads.count(warp.counters(), /*isWrite=*/false);
    writes.count(warp.counters(), /*isWrite=*/true);
  };
}

static void wait(Warp &warp, Mask lanes, AsyncGroups &groups, Track track,
                 uint32_t allowed) {
  warp.clock.raise(warp.agent(track), groups.wait(lanes, allowed));
}

static Action decodeBulk(Decoder &d) {
  d.require(90, 80);
  if (d.accept("commit_group"))
    return [](Warp &warp, Mask lanes) {
      warp.bulkReadGroups.commit(lanes);
      warp.bulkWriteGroups.commit(lanes);
    };
  if (!d.accept("wait_group"))
    return decodeBulkCopy(d);
  bool readsOnly = d.accept("read");
  return [=, allowed = d.immediate(0, INT32_MAX)](Warp &warp, Mask lanes) {
    wait(warp, lanes, warp.bulkReadGroups, Track::BulkRead, allowed);
    if (!readsOnly)
      wait(warp, lanes, warp.bulkWriteGroups, Track::BulkWrite, allowed);
  };
}

static Action decodeCp(Decoder &d) {
  d.expect("async");
  d.require(80);
  if (d.accept("bulk"))
    return decodeBulk(d);
  if (d.accept("commit_group"))
    return [](Warp &warp, Mask lanes) { warp.cpAsyncGroups.commit(lanes); };
  bool waitsForAll = d.accept("wait_all");
  if (waitsForAll || d.accept("wait_group"))
    return [=, allowed = waitsForAll ? 0 : d.immediate(0, INT32_MAX)](
               Warp &warp, Mask lanes) {
      if (waitsForAll)
        warp.cpAsyncGroups.commit(lanes);
      wait(warp, lanes, warp.cpAsyncGroups, Track::CpAsync, allowed);
    };
  return d.accept("mbarrier") ? decodeCpAsyncArrive(d) : decodeCopy(d);
}

constexpr Opcode opcodes[] = {{"cp", decodeCp}};
constexpr OpcodeTable copyOpcodes = opcodes;

} // namespace tc::emulator
