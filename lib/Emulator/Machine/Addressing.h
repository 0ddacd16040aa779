//===- Addressing.h - From an address to the bytes behind it --------------===//

#ifndef TC_EMULATOR_MACHINE_ADDRESSING_H
#define TC_EMULATOR_MACHINE_ADDRESSING_H

#include "Machine/Cluster.h"

namespace tc::emulator {

/// Where a state space lies among generic addresses. Global addresses are their
/// own generic ones, and lie above all of these windows.
constexpr uint64_t genericWindow(Space space) {
  if (space == Space::SharedCluster)
    space = Space::Shared;
  return space == Space::Global ? 0 : uint64_t(space) << 40;
}

/// The state space that a generic address points into.
constexpr Space spaceOf(uint64_t generic) {
  for (Space space : {Space::Shared, Space::Local, Space::Param})
    if (generic >> 32 == genericWindow(space) >> 32)
      return space == Space::Shared ? Space::SharedCluster : space;
  return Space::Global;
}

struct Place {
  Bytes bytes;
  /// Global, Shared, Local or Param.
  Space space;
  /// The global address, or the offset in its space.
  uint64_t address;
  /// The block whose shared memory it is.
  Block *block = nullptr;
};

/// Finds `size` bytes for a lane. Reports an access that is misaligned or out
/// of bounds.
Place locate(Warp &warp, unsigned lane, Space space, uint64_t address,
             uint64_t size, uint32_t alignment);

/// As locate, for an instruction that can reach shared memory only.
Place locateShared(Warp &warp, unsigned lane, Space space, uint64_t address,
                   uint64_t size, uint32_t alignment);

/// Collects the lanes' addresses for one instruction, and counts the
/// shared-memory wavefronts and the global sectors that they take.
class Traffic {
public:
  /// `size` is the bytes that each lane accesses. Those in global memory are
  /// added to `touched`, if given.
  explicit Traffic(unsigned size, ByteSet *touched = nullptr)
      : size(size), touched(touched) {}

  void add(unsigned lane, const Place &place) {
    addresses[lane] = place.address;
    if (place.space == Space::Shared)
      shared |= laneBit(lane);
    else if (place.space == Space::Global)
      global |= laneBit(lane);
  }
  void count(Counters &counters, bool isWrite);

private:
  void countWavefronts(Counters &counters) const;
  void countSectors(Counters &counters, bool isWrite);

  unsigned size;
  ByteSet *touched;
  Mask shared = 0, global = 0;
  Lanes<uint64_t> addresses;
};

/// Counts one contiguous run of global memory that a bulk copy moves.
void countGlobalRun(Warp &warp, uint64_t address, uint64_t size, bool isWrite);

/// The part of a profiled launch's footprint in which `address` lies. Null if
/// that is no address in global memory, or if the part can grow no more.
SectorSet *findOpenSectors(Warp &warp, uint64_t address, bool isWrite);

/// Gives `inst` its `touch`, for `size` bytes in each lane. A lane whose
/// `limit` is a count of 0, or a predicate that is true, accesses nothing.
void declareAccess(Instruction &inst, Space space, Address address,
                   unsigned size, bool isWrite,
                   std::optional<Reg> limit = std::nullopt);

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_ADDRESSING_H
