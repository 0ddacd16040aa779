//===- Slices.cpp - Pads and concatenations as slices ---------------------===//
//
// linalg's transforms declare a function `mlir::tile`, so no file can include
// both them and the tile dialect.
//
//===----------------------------------------------------------------------===//

#include "Slices.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

/// When MLIR 22 folds a constant into a slice that keeps one size of 1 and
/// drops a later one, it swaps the two and reads other elements.
static void dropDimsApart(tensor::ExtractSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> sizes = op.getMixedSizes();
  bool isAtRisk =
      llvm::any_of(llvm::seq(std::max(dropped.find_last(), 0)), [&](int dim) {
        return !dropped[dim] && isOneInteger(sizes[dim]);
      });
  if (!isAtRisk || op->getNumOperands() == 1)
    return;
  IRRewriter b(op);
  Value whole = tensor::ExtractSliceOp::create(b, op.getLoc(), op.getSource(),
                                               op.getMixedOffsets(), sizes,
                                               op.getMixedStrides());
  Value reduced = tensor::dropGivenUnitDims(b, op.getLoc(), whole, dropped);
  b.replaceOp(
      op, b.createOrFold<tensor::CastOp>(op.getLoc(), op.getType(), reduced));
}

void tc::decomposeIntoSlices(Operation *root) {
  root->walk(dropDimsApart);
  RewritePatternSet patterns(root->getContext());
  linalg::populateDecomposePadPatterns(patterns);
  tensor::populateDecomposeTensorConcatPatterns(patterns);
  walkAndApplyPatterns(root, std::move(patterns));
}
