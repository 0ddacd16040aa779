//===- Pipeline.cpp - --lower-to-tensorcore -------------------------------===//

#include "tc/Compiler/Pipeline.h"

void mlir::tc::buildLowerToTensorCorePipeline(OpPassManager &, const Chip &,
                                              Level) {}
void mlir::tc::registerLowerToTensorCorePipeline() {}
