//===- Traffic.h - Rough times of a group's parts ---------------*- C++ -*-===//
//
// These estimates decide whether a fusion pays. They are in clocks of the
// chip's card, and work on tensors as well as on memrefs.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_TRAFFIC_H
#define TC_DIALECT_TC_SCHEDULING_TRAFFIC_H

#include "tc/Dialect/TC/IR/GroupDims.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

/// The latencies of a load from the L2 cache, and of a launch.
inline constexpr double kLoadLatency = 800, kLaunchLatency = 2900;

/// What one more launch adds to a program, until its first load has arrived.
inline double getLaunchClocks(const Chip &chip) {
  return kLaunchLatency * (chip.hasEarlyLaunch ? 1 : 2) + kLoadLatency;
}

/// The positions along `dims` of `group`, with a guess for each dynamic size.
double guessElements(GroupOp group, DimSet dims);
/// The bytes of an input or a result of `group`.
double guessBytes(GroupOp group, unsigned array);
/// The bytes of all of them.
double guessBytes(GroupOp group);

/// Roughly the instructions that a thread runs for one element of `member`.
int64_t countInstructions(Operation *member);

inline double getMemoryClocks(const Chip &chip, double bytes) {
  return bytes / chip.card.getMemoryBytesPerClock();
}
/// The time of so many threads' instructions, on all multiprocessors.
double getIssueClocks(const Chip &chip, double instructions);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_TRAFFIC_H
