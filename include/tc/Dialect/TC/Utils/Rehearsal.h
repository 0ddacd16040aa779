//===- Rehearsal.h - Control flow without its launches ----------*- C++ -*-===//
//
// Memory is planned, and sizes are checked, before the first launch. But a size
// in a loop may differ from trip to trip. So the host runs a copy of the loop
// first, which has only its scalar arithmetic:
//
//     for i in 0..n step 64           peak = 0
//       rows = min(64, n - i)         for i in 0..n step 64
//       assert i + rows <= size         rows = min(64, n - i)
//       t = alloc(rows, 32)             assert i + rows <= size
//       launch ...                      peak = max(peak, rows * 32)
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_REHEARSAL_H
#define TC_DIALECT_TC_UTILS_REHEARSAL_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tc {

/// The values in `root` that exist only once work has been launched: memory,
/// what the host reads from the device, and all that depends on those.
DenseSet<Value> findLateValues(Operation *root);

/// The error for a size that memory must be planned for, and that is late.
LogicalResult refuseLateSize(Location loc);

/// The number of elements of `alloc`, with its sizes taken through `mapping`.
Value createElementCount(ImplicitLocOpBuilder &b, memref::AllocOp alloc,
                         const IRMapping &mapping);

/// Erases the ops in `op` that have no use and no effect, and then `op` if it
/// has none.
void eraseIfDead(Operation *op);

/// Copies ops to a builder's position, without whatever is late.
class Rehearsal {
public:
  Rehearsal(ImplicitLocOpBuilder &b, const DenseSet<Value> &late)
      : b(b), late(late) {}

  /// Where a bound or a condition is late, each block is copied once, as if it
  /// ran. Its assertions are left out, since it may not.
  void copy(Operation *op, bool withChecks);
  void copy(Block &block, bool withChecks);

  /// The copy of each value that is not late.
  IRMapping values;
  /// The most elements that each `memref.alloc` of a dynamic size has in any
  /// run, unless that is late.
  DenseMap<Operation *, Value> peaks;
  /// The `cf.assert`s that were copied.
  SmallVector<Operation *> checks;

private:
  bool isLate(ValueRange operands) const;
  bool hasPeak(Operation *op) const;
  void copyFlow(Operation *flow, bool withChecks);

  ImplicitLocOpBuilder &b;
  const DenseSet<Value> &late;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_REHEARSAL_H
