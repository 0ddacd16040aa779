//===- AsyncGroups.h - Commit groups of asynchronous operations -----------===//

#ifndef TC_EMULATOR_MACHINE_ASYNCGROUPS_H
#define TC_EMULATOR_MACHINE_ASYNCGROUPS_H

#include "Support/Basics.h"

#include <deque>

namespace tc::emulator {

/// The cp.async, bulk or wgmma groups of one warp. Each lane commits and waits
/// for itself. Operations are numbered for the warp's clock, and end in order.
class AsyncGroups {
public:
  /// Returns the number of an operation that `lanes` issue on `line`.
  uint32_t issue(Mask lanes, uint32_t line) {
    if (!isOpen)
      pending.push_back({++issued, line, 0, commits});
    isOpen = true;
    pending.back().lanes |= lanes;
    return issued;
  }

  void commit(Mask lanes) {
    for (unsigned lane = 0; lane < warpSize; ++lane)
      commits[lane] += hasLane(lanes, lane);
    isOpen = false;
  }

  /// Waits until `lanes` have at most `allowed` groups pending, and returns the
  /// number of the last operation that is over.
  uint32_t wait(Mask lanes, uint32_t allowed) {
    for (auto batch = pending.begin(); lanes && batch != pending.end(); ++batch)
      for (unsigned lane : LanesOf{batch->lanes & lanes}) {
        bool isOver = commits[lane] - batch->commitsBefore[lane] > allowed;
        (isOver ? batch->lanes : lanes) &= ~laneBit(lane);
      }
    while (!pending.empty() && !pending.front().lanes)
      pending.pop_front();
    return pending.empty() ? issued : pending.front().number - 1;
  }

  /// Returns the number of the last operation, which later ones will not share.
  uint32_t seal() {
    isOpen = false;
    return issued;
  }

  /// The operations issued between two commits.
  struct Batch {
    uint32_t number, line;
    Mask lanes;
    std::array<uint32_t, warpSize> commitsBefore;
  };
  const Batch *oldest() const {
    return pending.empty() ? nullptr : &pending.front();
  }

private:
  std::deque<Batch> pending;
  std::array<uint32_t, warpSize> commits{};
  uint32_t issued = 0;
  bool isOpen = false;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_ASYNCGROUPS_H
