//===- ControlFlow.h - Memory for loops and branches ------------*- C++ -*-===//
//
// Each tensor result of a loop or a branch has a destination, and the blocks
// compute straight into it. A loop carries a tensor in one of three ways:
//
//     updated      Its slices change in place, in the destination.
//     recomputed   Trips write to a ring of buffers in turn, starting so that
//                  the last one writes to the destination. The iteration
//                  argument is an address: at first that of the initial value.
//     passed on    The body yields another iteration argument, so only an
//                  address moves. That one's ring has a buffer more.
//
// For `(older, old) = (old, f(older, old))`, in four trips:
//
//     trip   older    old      f writes
//     0      init 0   init 1   destination
//     1      init 1   dest.    buffer 2
//     2      dest.    buf. 2   buffer 1
//     3      buf. 2   buf. 1   destination
//
// No trip copies anything. After the loop, a tensor that was passed on is
// copied to its own destination, and so is an initial value if no trip ran.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_BUFFERIZATION_CONTROLFLOW_H
#define TC_DIALECT_TC_BUFFERIZATION_CONTROLFLOW_H

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Utils/Strided.h"

namespace mlir::tc {

/// The part of bufferization that deals with loops and branches. A subclass
/// converts the other ops.
class FlowBufferizer {
public:
  virtual ~FlowBufferizer() = default;

protected:
  explicit FlowBufferizer(ImplicitLocOpBuilder b) : b(b) {}

  /// Converts each op of `block` that works on tensors.
  virtual LogicalResult convert(Block &block) = 0;
  /// Dense memory for `value`: where it will be needed, if that is known.
  virtual Strided getDestination(Value value, ValueRange sizes) = 0;
  /// The destination of an update, with the elements of its source in it.
  virtual Strided startUpdate(Value result) = 0;
  virtual Strided allocate(Type type, ValueRange sizes) = 0;

  /// Canonicalization makes an `arith.select` of a branch that only picks one
  /// of two tensors. This makes it a branch again.
  static void restoreBranches(Operation *function);
  LogicalResult convertFlow(Operation *flow);
  /// Moves the blocks of the converted loops and branches into ops that carry
  /// no tensors.
  void replaceFlow();
  /// Once the ops on tensors are gone, computes the sizes of each branch's
  /// results before the branch.
  LogicalResult predictSizes(Operation *function);

  void copy(const Strided &from, const Strided &to);
  /// Copies `tensor`, unless it lies there already or has no defined elements.
  void copyTensor(Value tensor, Value base);

  ImplicitLocOpBuilder b;
  std::optional<Updates> updates;
  DenseMap<Value, Strided> views;
  /// The memory in which each tensor that a terminator takes must end up.
  DenseMap<OpOperand *, Value> exits;

private:
  /// An iteration argument that says where a tensor lies.
  struct Address {
    Value init, argument, next, result;
  };
  struct Converted {
    Operation *op;
    SmallVector<Address> addresses;
    /// Placeholders for the dynamic sizes of a branch's results, and for each
    /// block an op whose operands are their values there.
    SmallVector<Value> sizes;
    SmallVector<Operation *, 2> sizesInBlocks;
  };

  LogicalResult convertLoop(scf::ForOp loop);
  LogicalResult convertBranch(scf::IfOp branch);
  LogicalResult convertBody(Block &block);
  Value getAddress(Value base);
  Value getInitialAddress(Value init);
  Value pickFromRing(scf::ForOp loop, OpResult result, int64_t length);
  Value createPlaceholder(Type type);
  Operation *createWithoutTensors(const Converted &flow);
  LogicalResult predictSizes(const Converted &branch, bool isLate);

  /// Each comes after those that it holds.
  SmallVector<Converted, 0> flows;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_BUFFERIZATION_CONTROLFLOW_H
