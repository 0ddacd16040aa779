//===- BulkStoreLog.cpp - What bulk stores wrote to global memory ---------===//

#include "Machine/BulkStoreLog.h"

#include "Machine/Cluster.h"

namespace tc::emulator {

void BulkStoreLog::search(const Warp &warp, unsigned lane, uint64_t address,
                          uint64_t size) {
  for (const auto &[start, run] : unsorted)
    runs.insert_or_assign(start, run);
  unsorted.clear();
  for (auto at = std::make_reverse_iterator(runs.lower_bound(address + size));
       at != runs.rend() && at->second.end > address; ++at) {
    const Access &store = at->second.store;
    if (warp.clock[store.agent] < store.time)
      warp.hazard(lane,
                  "race in global memory: this reads the destination of the "
                  "bulk (TMA) store on line ",
                  store.line, " from ",
                  warp.cluster.describeThread(store.thread),
                  " before a cp.async.bulk.wait_group without .read");
  }
}

} // namespace tc::emulator
