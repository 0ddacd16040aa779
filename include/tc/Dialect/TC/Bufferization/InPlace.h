//===- InPlace.h - Which tensors may share their memory ---------*- C++ -*-===//
//
// An update makes a tensor from another one, and could do so in that one's
// memory. There are three kinds:
//
//     tensor.insert_slice   updates its destination
//     scf.for               updates an initial value, if a chain of updates in
//                           place leads from its iteration argument to the
//                           yield
//     scf.if                updates a tensor, if such a chain leads from it to
//                           the yield of each branch
//
// An update is in place if nothing needs the old tensor afterwards.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_BUFFERIZATION_INPLACE_H
#define TC_DIALECT_TC_BUFFERIZATION_INPLACE_H

#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tc {

/// The op that computes the source of `insert` straight into its slice, if any.
Operation *getInPlaceProducer(tensor::InsertSliceOp insert);
/// Whether `op` is such a producer, or lies between one and its slice.
bool goesToSlice(Operation *op);

/// The first operand of its block's terminator that `value` is, perhaps after
/// reshapes, or null.
OpOperand *findExit(Value value);

/// Whether the group that computes `result` may write it over `tensor`: it is
/// the last to read that, and reads each element just before it replaces it.
bool mayOverwrite(OpResult result, Value tensor);

class Updates {
public:
  /// Each producer must stand right before the slice that it goes to.
  explicit Updates(Operation *function);

  /// The tensor that `result` updates, or null.
  Value getSource(Value result) const { return sources.lookup(result); }
  /// Whether it is also the last use of that tensor in its own block.
  bool isInPlace(Value result) const { return inPlace.contains(result); }
  /// The update in place that takes over the memory of `value`, or null.
  Value getSuccessor(Value value) const;

private:
  void analyze(Block &block);
  Value findSource(OpResult result) const;
  Value findChainStart(Block &block, unsigned index) const;

  DenseMap<Value, Value> sources;
  DenseSet<Value> inPlace;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_BUFFERIZATION_INPLACE_H
