//===- Attention.cpp - The primitives of attention ------------------------===//

#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Strategies/Attention/Strategy.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
template <typename OpT>
struct AttentionModel
    : PrimitiveOpInterface::ExternalModel<AttentionModel<OpT>, OpT> {
  const KernelStrategy *getStrategy(Operation *) const {
    return &getAttentionStrategy();
  }

  bool fetchesOperands(Operation *) const { return true; }

  StringRef checkOperands(Operation *op) const {
    return op->getBlock()->getOps<ScoresOp>().empty()
               ? "attention needs a tc.scores"
               : "";
  }

  SmallVector<Numbers> emitTiles(Operation *, TileScope &,
                                 ArrayRef<Operation *>) const {
    llvm_unreachable("the products of attention share one loop, whose strategy "
                     "hands their tiles to the ops after them");
  }
};
} // namespace

void tc::attachAttentionModels(MLIRContext &context) {
  AttendOp::attachInterface<AttentionModel<AttendOp>>(context);
  CacheOp::attachInterface<AttentionModel<CacheOp>>(context);
  ScoresOp::attachInterface<AttentionModel<ScoresOp>>(context);
  SoftmaxMaxOp::attachInterface<AttentionModel<SoftmaxMaxOp>>(context);
  SoftmaxMeanOp::attachInterface<AttentionModel<SoftmaxMeanOp>>(context);
  SoftmaxSumOp::attachInterface<AttentionModel<SoftmaxSumOp>>(context);
}
