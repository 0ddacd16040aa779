//===- TuningRecords.h - Schedules that won on a card -----------*- C++ -*-===//
//
// Each record is a file of its own, which appears by an atomic rename. So
// processes need no locks, and of two that tune one problem the later wins.
// docs/performance.md describes the format.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_TUNINGRECORDS_H
#define TC_COMPILER_TUNINGRECORDS_H

#include "tc/Runtime/Device.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

struct TuningRecord {
  /// As `describeProblem` gives it.
  std::string problem;
  /// A `#tc.schedule`.
  std::string schedule;
  /// A call of the tuned function: with it, and with the cost model's choice.
  double microseconds = 0, untunedMicroseconds = 0;
};

/// The records of one kind of card, for one chip's code.
class TuningRecords {
public:
  TuningRecords(const tcrt::Device &device, const Chip &chip);

  /// False if the card has never been tuned for.
  bool exist() const;

  /// The schedule for `problem`, if it has a record. It is an error if that is
  /// damaged or from a later version.
  llvm::Expected<std::optional<std::string>> find(StringRef problem) const;

  /// Fails if `store` is sure to: there is no folder, or the problem has a
  /// record from a later version, which must not be lost.
  llvm::Error checkWritable(StringRef problem) const;
  llvm::Error store(const TuningRecord &record) const;

  StringRef getFolder() const { return folder; }
  std::string getPath(StringRef problem) const;

private:
  const tcrt::Device &device;
  const Chip &chip;
  /// Empty if records are turned off.
  std::string folder;
};

} // namespace mlir::tc

#endif // TC_COMPILER_TUNINGRECORDS_H
