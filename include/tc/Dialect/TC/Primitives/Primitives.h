//===- Primitives.h - The built-in primitives -------------------*- C++ -*-===//
//
// The ops of TCPrimitiveOps.td get their `PrimitiveOpInterface` here, as
// external models, so that the dialect need not link the emitter.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_PRIMITIVES_PRIMITIVES_H
#define TC_DIALECT_TC_PRIMITIVES_PRIMITIVES_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::tc {

void registerPrimitives(DialectRegistry &registry);

// One for each file of this folder.
void attachAttentionModels(MLIRContext &context);
void attachContractionModels(MLIRContext &context);
void attachFourierModels(MLIRContext &context);
void attachIndexingModels(MLIRContext &context);
void attachPlacementModels(MLIRContext &context);
void attachReductionModels(MLIRContext &context);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_PRIMITIVES_PRIMITIVES_H
