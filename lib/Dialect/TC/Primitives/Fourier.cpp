//===- Fourier.cpp - tc.dft -----------------------------------------------===//

#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Strategies/Fft.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
struct DftModel : PrimitiveOpInterface::ExternalModel<DftModel, DftOp> {
  const KernelStrategy *getStrategy(Operation *) const {
    return &getFftStrategy();
  }

  SmallVector<Numbers> emitTiles(Operation *, TileScope &,
                                 ArrayRef<Operation *>) const {
    llvm_unreachable("the points of a transform stay in shared memory, where "
                     "its strategy hands them to the ops after it");
  }
};
} // namespace

void tc::attachFourierModels(MLIRContext &context) {
  DftOp::attachInterface<DftModel>(context);
}
