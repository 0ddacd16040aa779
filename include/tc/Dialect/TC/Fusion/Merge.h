//===- Merge.h - Two groups as one ------------------------------*- C++ -*-===//
//
// To merge a producer into its consumer is to say which of the consumer's
// dimensions each of the producer's is. The map through which the consumer
// reads a result settles the dimensions of that result. One that the producer
// reduces away becomes one of the consumer's if both take the same tensor along
// it, or if it is as long as one that is still free. Any other is new.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_MERGE_H
#define TC_DIALECT_TC_FUSION_MERGE_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

struct Merged {
  /// A new op before the consumer, which nothing uses yet.
  GroupOp group;
  /// The result of the consumer or of the producer that each of its own is.
  SmallVector<Value> replaces;
  /// Whether it does the producer's work again along a dimension that the
  /// producer lacks.
  bool repeatsProducer = false;
};

/// What joins a producer and its consumer.
struct Link {
  /// The consumer's inputs that the merged group computes itself.
  ArrayRef<unsigned> edges;
  /// The producer's results that it still gives.
  ArrayRef<OpResult> kept;
  /// Without edges the two are siblings, and this is a tensor that both read.
  Value shared = {};
};

/// Builds the merged group. It fails, saying why, if the dimensions of the two
/// do not correspond.
llvm::Expected<Merged> mergeGroups(GroupOp consumer, GroupOp producer,
                                   const Link &link);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_MERGE_H
