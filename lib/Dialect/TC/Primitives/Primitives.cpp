//===- Primitives.cpp - The built-in primitives ---------------------------===//

#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/IR/TCOps.h"

using namespace mlir;
using namespace mlir::tc;

void tc::registerPrimitives(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TCDialect *) {
    attachAttentionModels(*context);
    attachContractionModels(*context);
    attachFourierModels(*context);
    attachIndexingModels(*context);
    attachPlacementModels(*context);
    attachReductionModels(*context);
  });
}
