//===- Pending.h - Work that a GPU might not have finished ----------------===//
//
// The emulator runs each operation at once, but remembers it until the host
// has waited for it. An operation has a place on a *lane*, which is a stream or
// a branch of a graph, and comes after the operations that its Frontier covers.
// It must not conflict with any other.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_DRIVER_PENDING_H
#define TC_EMULATOR_DRIVER_PENDING_H

#include "Machine/Touched.h"

#include <deque>

namespace tc::emulator {

/// A vector clock: for each lane, the number of the last operation covered.
struct Frontier : std::map<uint64_t, uint64_t> {
  void join(const Frontier &other);
  bool covers(uint64_t lane, uint64_t number) const {
    auto found = find(lane);
    return found != end() && found->second >= number;
  }
};

class Pending {
public:
  /// Adds the operation `frontier.at(lane)`. Throws if it conflicts with one
  /// that `frontier` does not cover.
  void add(uint64_t lane, const Frontier &frontier, std::string name,
           Touched touched, const GlobalMemory &memory);

  bool hasAnyOf(const Frontier &frontier) const;
  /// The host has seen the end of these operations.
  void retire(const Frontier &frontier);
  void retireAll() { lanes.clear(); }
  /// Drops the lanes that have no work, of which there may have been thousands.
  void prune(Frontier &frontier) const;

private:
  struct Entry {
    uint64_t number;
    std::string name;
    Touched touched;
  };

  /// None is empty.
  std::map<uint64_t, std::deque<Entry>> lanes;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_DRIVER_PENDING_H
