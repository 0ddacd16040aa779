//===- Problem.h - What a schedule is chosen for ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_STRATEGIES_PROBLEM_H
#define TC_DIALECT_TC_STRATEGIES_PROBLEM_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// One line with all that the best schedule of `op`, which is on memrefs,
/// depends on: its operands' sizes, strides and alignment, its attributes and
/// the names of its region's ops. Tuning records are stored under this text, so
/// a change to it orphans them. A group whose schedule follows from rules has
/// none.
std::optional<std::string> describeProblem(GroupOp op);

using Problems = llvm::MapVector<std::string, SmallVector<GroupOp>,
                                 llvm::StringMap<unsigned>>;

/// The groups in `root` that have a schedule to
/// tune, by their problems. Batch-invariant ones are left out: the winners for
/// two batch sizes could sum in different orders.
Problems getProblems(Operation *root);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_STRATEGIES_PROBLEM_H
