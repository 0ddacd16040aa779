//===- Strategy.h - How a group becomes kernels -----------------*- C++ -*-===//
//
// A strategy owns a kernel's loop over its work: which dimensions its tiles lie
// along, which schedules it has, and what they cost. A primitive that needs a
// kernel built around it, such as a contraction, names its strategy. A group
// without one streams through memory.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_STRATEGIES_STRATEGY_H
#define TC_DIALECT_TC_STRATEGIES_STRATEGY_H

#include "tc/Dialect/TC/IR/GroupDims.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

class LaunchSite;

/// What a strategy adds to the text under which tuning records are stored.
struct ProblemNames {
  /// The number under which each dimension is printed.
  SmallVector<unsigned> dims;
  /// The inputs that come first.
  SmallVector<unsigned> operands;
  std::string attributes;
  /// The text for a member, where it is not the op's name.
  DenseMap<Operation *, std::string> members;
};

/// The copies of a group among which the host picks by one dynamic size.
struct Variants {
  struct Range {
    /// It starts after the range before it. The last one ends at INT64_MAX.
    int64_t last;
    /// Ranges with one schedule share a copy. A range without one gets the best
    /// for its last size.
    ScheduleAttr schedule;
  };
  unsigned dim = 0;
  /// Empty if the group serves all sizes as it is.
  SmallVector<Range> ranges;
};

class KernelStrategy {
public:
  virtual ~KernelStrategy() = default;

  // Fusion asks these of a group on tensors.

  /// Fails, saying why, unless one kernel can hold all of `group`.
  virtual llvm::Error check(GroupOp group) const = 0;
  /// The clocks that its members cost by sharing a kernel, beyond what each
  /// would cost in its own. It fails if the chip has no room for that kernel.
  virtual llvm::Expected<double> estimateOverhead(GroupOp group) const = 0;

  /// Whether each result has tiles of its own, so that they need not order
  /// their dimensions alike.
  virtual bool storesResultsApart() const { return false; }

  /// Whether bufferization should put a result in the memory of an input that
  /// nothing else needs.
  virtual bool overwritesInput() const { return false; }

  // Scheduling and emission ask these of a group on memrefs.

  /// For a group with a dynamic size that no one schedule suits.
  virtual Variants specialize(GroupOp /*group*/) const { return {}; }
  /// Up to `count` complete schedules that agree with the group's, the best
  /// first; or an error at the group.
  virtual FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t count) const = 0;
  /// For a strategy whose schedules repay tuning, and a search.
  virtual std::optional<ProblemNames> nameProblem(GroupOp /*group*/) const {
    return std::nullopt;
  }
  /// Says in a remark why `group` got its schedule.
  virtual void explain(GroupOp /*group*/) const {}
  /// Gives `group` the memory that its schedule needs. Returns a new group that
  /// combines its partial results, or null.
  virtual GroupOp prepare(GroupOp group) const = 0;
  /// Builds the kernels of `group`, and launches them at `site`.
  virtual LogicalResult emit(GroupOp group, LaunchSite &site) const = 0;
};

/// The strategy of the first primitive that names one, or else streaming.
const KernelStrategy &getStrategy(GroupOp group);
const KernelStrategy &getStreamingStrategy();

/// For a strategy whose blocks share out `work`: fails if several of them would
/// compute the same part of a result.
llvm::Error checkResults(GroupOp group, DimSet work);
/// Fails, saying why, unless the members of `group` can share a kernel.
llvm::Error checkGroup(GroupOp group);
/// The same for a group on memrefs, with an error at the group.
LogicalResult verifyLowerable(GroupOp group);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_STRATEGY_H
