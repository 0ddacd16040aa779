//===- Addressing.cpp - From an address to the bytes behind it ------------===//

#include "Machine/Addressing.h"

namespace tc::emulator {

static Place locateGlobal(Warp &warp, unsigned lane, uint64_t address,
                          uint64_t size) {
  if (!(warp.followsGrid & laneBit(lane)))
    warp.requireGrid(lane);
  if (!warp.lastAllocation || !warp.lastAllocation->contains(address, size)) {
    const GlobalMemory &memory = *warp.cluster.launch.memory;
    warp.lastAllocation = memory.find(address, size);
    if (!warp.lastAllocation)
      warp.fault(Status::IllegalAddress, lane,
                 "out of bounds in global memory: ",
                 memory.describeMiss(address, size));
  }
  Bytes bytes = warp.lastAllocation->at(address);
  if (warp.cluster.launch.isSample && !bytes.isDefined(size)) {
    warp.lastAllocation->mayBeWrong = true;
    std::memset(bytes.defined, 1, size);
  }
  return {bytes, Space::Global, address};
}

static Place locateInCluster(Warp &warp, unsigned lane, Space space,
                             uint32_t address, uint64_t size) {
  Block *block = &warp.block;
  uint32_t rank = address >> sharedOffsetBits;
  uint32_t offset = address & lowBits(sharedOffsetBits);
  if (offset < block->sharedStart || offset + size > block->sharedEnd)
    warp.fault(Status::IllegalAddress, lane,
               "out of bounds in shared memory: ", size, " bytes at ",
               hex(address), ", where the block has ",
               block->sharedEnd - block->sharedStart, " bytes from ",
               hex(block->window() + block->sharedStart));
  if (rank != block->rank) {
    if (space == Space::Shared || rank >= warp.cluster.blocks.size())
      warp.fault(Status::IllegalAddress, lane,
                 "out of bounds in shared memory: ", hex(address),
                 " belongs to rank ", rank, ", which is not ",
                 space == Space::Shared ? "this block" : "in the cluster");
    block = &warp.cluster.blocks[rank];
    block->noteRemoteAccess(warp, lane);
  }
  return {block->shared(offset), Space::Shared, offset, block};
}

static Place locatePrivate(Warp &warp, unsigned lane, Space space,
                           uint64_t address, uint64_t size) {
  bool isLocal = space == Space::Local;
  uint64_t limit =
      isLocal ? warp.kernel.localBytes : warp.kernel.parameterBytes;
  if (address > limit || size > limit - address)
    warp.fault(Status::IllegalAddress, lane, "out of bounds in ",
               isLocal ? "local" : "parameter", " memory: ", size, " bytes at ",
               hex(address), ", where there are ", limit);
  // Nothing writes parameters: stores check the space.
  auto &storage =
      isLocal
          ? warp.localMemory
          : const_cast<std::vector<uint8_t> &>(warp.cluster.launch.parameters);
  Bytes bytes{storage.data(), storage.data() + storage.size() / 2};
  return {bytes + (address + (isLocal ? lane * limit : 0)), space, address};
}

Place locate(Warp &warp, unsigned lane, Space space, uint64_t address,
             uint64_t size, uint32_t alignment) {
  if (address & (alignment - 1))
    warp.fault(Status::MisalignedAddress, lane,
               "misaligned address: ", hex(address), " must be a multiple of ",
               alignment);
  if (space == Space::Generic) {
    space = spaceOf(address);
    address -= genericWindow(space);
  }
  if (space == Space::Global)
    return locateGlobal(warp, lane, address, size);
  if (space == Space::Shared || space == Space::SharedCluster)
    return locateInCluster(warp, lane, space, address, size);
  return locatePrivate(warp, lane, space, address, size);
}

Place locateShared(Warp &warp, unsigned lane, Space space, uint64_t address,
                   uint64_t size, uint32_t alignment) {
  Place place = locate(warp, lane, space, address, size, alignment);
  if (!place.block)
    warp.fault(Status::IllegalAddress, lane, "out of bounds: ", hex(address),
               " is not an address in shared memory");
  return place;
}

//===----------------------------------------------------------------------===//
// Counters
//===----------------------------------------------------------------------===//

constexpr unsigned bankBytes = 4, wavefrontBytes = 128;

/// A wavefront serves 128 bytes, so wide accesses go by halves or quarters of
/// the warp. Such a part takes a wavefront for each distinct word in its
/// busiest bank.
void Traffic::countWavefronts(Counters &counters) const {
  unsigned unit = std::max(size, bankBytes), shift = std::countr_zero(unit);
  unsigned lanesPerPart = wavefrontBytes / unit;
  for (unsigned first = 0; first < warpSize; first += lanesPerPart) {
    Mask part = shared & lowBits(lanesPerPart) << first;
    if (!part)
      continue;
    Lanes<Mask> distinct{};
    int wavefronts = 1;
    for (unsigned lane : LanesOf{part}) {
      uint64_t word = addresses[lane] >> shift;
      Mask &bank = distinct[word & (lanesPerPart - 1)];
      bool isNew = true;
      for (unsigned other : LanesOf{bank})
        isNew &= addresses[other] >> shift != word;
      if (isNew && bank)
        wavefronts = std::max(wavefronts, std::popcount(bank) + 1);
      bank |= isNew ? laneBit(lane) : 0;
    }
    counters.sharedWavefronts += wavefronts;
    counters.sharedConflictWavefronts += wavefronts - 1;
  }
}

void Traffic::countSectors(Counters &counters, bool isWrite) {
  unsigned count = 0;
  for (unsigned lane : LanesOf{global})
    addresses[count++] = addresses[lane];
  (isWrite ? counters.globalBytesWritten : counters.globalBytesRead) +=
      count * size;
  std::sort(addresses.begin(), addresses.begin() + count);
  for (unsigned at = 0; at < count;) {
    uint64_t sector = addresses[at] / sectorBytes, used = 0;
    for (; at < count && addresses[at] / sectorBytes == sector; ++at)
      used |= lowBits(size) << addresses[at] % sectorBytes;
    if (touched)
      touched->addInSector(sector, used);
    ++(isWrite ? counters.globalSectorsWritten : counters.globalSectorsRead);
    counters.globalPartialSectors += used != lowBits(sectorBytes);
  }
}

void Traffic::count(Counters &counters, bool isWrite) {
  if (shared)
    countWavefronts(counters);
  if (global)
    countSectors(counters, isWrite);
}

void countGlobalRun(Warp &warp, uint64_t address, uint64_t size, bool isWrite) {
  warp.cluster.touched[isWrite ? Use::Write : Use::Read].add(address, size);
  Counters &counters = warp.counters();
  uint64_t end = address + size;
  uint64_t touched = ceilDiv(end, sectorBytes) - address / sectorBytes;
  int64_t whole = end / sectorBytes - ceilDiv(address, sectorBytes);
  (isWrite ? counters.globalBytesWritten : counters.globalBytesRead) += size;
  (isWrite ? counters.globalSectorsWritten : counters.globalSectorsRead) +=
      touched;
  counters.globalPartialSectors += touched - std::max<int64_t>(whole, 0);
}

//===----------------------------------------------------------------------===//
// The footprint
//===----------------------------------------------------------------------===//

SectorSet *findOpenSectors(Warp &warp, uint64_t address, bool isWrite) {
  // A slice stores nothing, but a loop that touches memory is not spinning.
  const Launch &launch = warp.cluster.launch;
  if (launch.isSample)
    warp.idleTurns = 0;
  for (SectorSet *set : warp.knownSectors[isWrite])
    if (set->allocation.contains(address, 1))
      return set->isFull() ? nullptr : set;
  const Allocation *allocation = launch.memory->find(address, 1);
  if (!allocation)
    return nullptr;
  if (isWrite && launch.isSample)
    allocation->mayBeWrong = true;
  return warp.knownSectors[isWrite].emplace_back(
      &launch.footprint->sectors(*allocation, isWrite));
}

/// The lanes in which a count is not zero.
static Mask findPositive(const Warp &warp, Reg count) {
  Lanes<uint32_t> counts = warp.regs.read<uint32_t>(count);
  if (std::ranges::count(counts, counts[0]) == warpSize)
    return counts[0] ? allLanes : 0;
  Mask lanes = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    lanes |= Mask(counts[lane] != 0) << lane;
  return lanes;
}

/// Most accesses repeat others. This finds so at once where all lanes lie a
/// little above the first, among sectors that `set` has.
static bool isKnown(const SectorSet &set, const Warp &warp, Address address,
                    unsigned size) {
  constexpr uint64_t kFarthest = 1 << 15;
  if (address.base.bytes != 8)
    return false;
  Lanes<uint64_t> bases = warp.regs.read<uint64_t>(address.base);
  uint64_t beyond = 0;
  for (uint64_t base : bases)
    beyond |= base - bases[0];
  return beyond < kFarthest &&
         set.has(bases[0] + address.offset, beyond + size);
}

void declareAccess(Instruction &inst, Space space, Address address,
                   unsigned size, bool isWrite, std::optional<Reg> limit) {
  if (space != Space::Global && space != Space::Generic)
    return;
  inst.touchInputs = {address.base, limit.value_or(truePredicate)};
  inst.touch = [=](Warp &warp, Mask lanes) {
    if (limit && limit->bytes == 0)
      lanes &= ~warp.regs.predicate(*limit);
    else if (limit)
      lanes &= findPositive(warp, *limit);
    if (!lanes)
      return;
    // Lanes that leave the first one's allocation are rare, and are left out.
    SectorSet *set =
        findOpenSectors(warp, warp.address(address, firstLane(lanes)), isWrite);
    if (!set || isKnown(*set, warp, address, size))
      return;
    uint64_t start = 0, end = 0;
    auto flush = [&] {
      if (start != end && set->allocation.contains(start, 1))
        set->add(start,
                 std::min(end, set->allocation.address + set->allocation.size) -
                     start);
    };
    for (unsigned lane : LanesOf{lanes}) {
      uint64_t at = warp.address(address, lane);
      if (at != end) {
        flush();
        start = at;
      }
      end = at + size;
    }
    flush();
  };
}

} // namespace tc::emulator
