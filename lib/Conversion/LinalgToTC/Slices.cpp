//===- Slices.cpp - Pads and concatenations as slices ---------------------===//
//
// linalg's transforms declare a function `mlir::tile`, so no file can include
// both them and the tile dialect.
//
//===----------------------------------------------------------------------===//

#include "Slices.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

void mlir::tc::decomposeIntoSlices(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  linalg::populateDecomposePadPatterns(patterns);
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  walkAndApplyPatterns(root, std::move(patterns));
}
