//===- RaceDetector.h - Happens-before checks on shared memory ------------===//
//
// Every byte remembers its last write and each agent's last read since. An
// asynchronous operation is recorded when it is issued, under the event that
// will tell of its end, so touching its bytes before waiting for that event is
// a race like any other.
//
// Bytes share a record 16 at a time until a narrower access splits them.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_MACHINE_RACEDETECTOR_H
#define TC_EMULATOR_MACHINE_RACEDETECTOR_H

#include "Machine/Clock.h"

#include <memory>
#include <string>

namespace tc::emulator {

class Warp;

enum class AccessKind : uint8_t {
  None,
  Load,
  StrongLoad,
  BulkRead,
  WgmmaRead,
  Store,
  Atomic,
  BarrierInit,
  CpAsyncWrite,
  BulkWrite,
};

/// Which lanes made an access. `Together` is one access by the whole warp.
enum class Span : uint8_t { OneLane, SeveralLanes, Together };

struct Access {
  uint32_t time = 0;
  uint32_t line : 24 = 0;
  AccessKind kind : 6 = AccessKind::None;
  Span span : 2 = Span::OneLane;
  Agent agent = 0;
  /// 32 times the warp's index in the cluster, plus the lane.
  uint16_t thread = 0;

  bool isWrite() const { return kind >= AccessKind::Store; }
};

/// An access about to be made.
struct Accessor {
  Warp &warp;
  const Clock &clock;
  Access access;
  /// Set for a write of the values already there. Compilers let several threads
  /// store the same element, and that is no race.
  bool changesNothing = false;
};

class RaceDetector {
public:
  void reset(uint32_t size);
  /// Checks and records an access. Throws if it is not ordered after the
  /// others.
  void access(uint32_t offset, uint32_t size, const Accessor &accessor);
  const Access &lastWrite(uint32_t offset) const;

private:
  struct Cell {
    Access write;
    /// The head of a list in `reads`; 0 if it is empty.
    uint32_t firstRead = 0;
  };
  struct Read {
    Access access;
    uint32_t next;
  };
  /// A cell of level 0, 1 or 2 covers 16, 4 or 1 bytes.
  static constexpr unsigned levelCount = 3;
  static constexpr unsigned shiftOf(unsigned level) { return 4 - 2 * level; }

  void accessGranule(uint32_t offset, uint32_t size, const Accessor &accessor);
  void split(uint32_t granule);
  void read(Cell &cell, uint32_t offset, const Accessor &accessor);
  void write(Cell &cell, uint32_t offset, const Accessor &accessor);
  uint32_t newRead(Access access, uint32_t next);

  /// For each 16 bytes, the level whose cells are in use.
  std::vector<uint8_t> levels;
  std::vector<Cell> cells[levelCount];
  std::vector<Read> reads;
  uint32_t firstFreeRead = 0;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_RACEDETECTOR_H
