//===- BulkStoreLog.h - What bulk stores wrote to global memory -----------===//
//
// A bulk store's destination may be read only after a wait without `.read`.
// Kernels seldom read what they store, so the runs are merely appended until a
// read falls among them.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_BULKSTORELOG_H
#define TC_EMULATOR_MACHINE_BULKSTORELOG_H

#include "Machine/RaceDetector.h"

#include <map>

namespace tc::emulator {

class BulkStoreLog {
public:
  void record(uint64_t address, uint64_t size, const Access &store) {
    unsorted.emplace_back(address, Run{address + size, store});
    low = std::min(low, address);
    high = std::max(high, address + size);
  }

  /// Reports a read of bytes whose store `warp` does not know to be complete.
  void checkRead(const Warp &warp, unsigned lane, uint64_t address,
                 uint64_t size) {
    if (address < high && address + size > low)
      search(warp, lane, address, size);
  }

private:
  struct Run {
    uint64_t end;
    Access store;
  };
  void search(const Warp &warp, unsigned lane, uint64_t address, uint64_t size);

  uint64_t low = UINT64_MAX, high = 0;
  std::vector<std::pair<uint64_t, Run>> unsorted;
  std::map<uint64_t, Run> runs;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_BULKSTORELOG_H
