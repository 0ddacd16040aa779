//===- HostFlow.h - Loops and branches of the host function -----*- C++ -*-===//
//
// An `scf.for` or `scf.if` on tensors stays on the host, and the ops in it
// become launches like any others. So a function is a tree of host blocks.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_IR_HOSTFLOW_H
#define TC_DIALECT_TC_IR_HOSTFLOW_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc {

/// Marks a `tensor.extract` for which the host waits. Kernels make the others.
inline constexpr llvm::StringLiteral kOnHostAttrName = "on_host";

inline bool isHostFlow(Operation *op) { return isa<scf::ForOp, scf::IfOp>(op); }

/// The bounds and the step of a loop, or the condition of a branch.
inline MutableArrayRef<OpOperand> getControlOperands(Operation *flow) {
  return flow->getOpOperands().take_front(isa<scf::ForOp>(flow) ? 3 : 1);
}

/// The blocks of `root`, and those of the loops and branches in it. Each comes
/// before the blocks that it holds.
SmallVector<Block *> getHostBlocks(Operation *root);

/// Visits the ops of those blocks in the order of the text.
void walkHostOps(Operation *root, function_ref<void(Operation *)> visit);

/// The same ops as a list, which stays valid while they are rewritten.
template <typename OpT = Operation *>
SmallVector<OpT> getHostOps(Operation *root) {
  SmallVector<OpT> ops;
  walkHostOps(root, [&](Operation *op) {
    if constexpr (std::is_pointer_v<OpT>)
      ops.push_back(op);
    else if (auto wanted = dyn_cast<OpT>(op))
      ops.push_back(wanted);
  });
  return ops;
}

/// Whether the host function can hold a value of `type`.
bool isHostType(Type type);

/// `seeds`, and the values that are computed from them, through iteration
/// arguments and results too. No tensor counts. With `throughControl`, so does
/// all that a loop or a branch defines if its bounds or its condition do.
DenseSet<Value> findDependents(SmallVector<Value> seeds, bool throughControl);

/// An `i1`: whether `loop` makes a trip with its induction variable at `index`.
Value isBelowBound(ImplicitLocOpBuilder &b, scf::ForOp loop, Value index);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_IR_HOSTFLOW_H
