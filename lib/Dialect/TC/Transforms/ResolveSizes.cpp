//===- ResolveSizes.cpp - Sizes as arithmetic on those of arguments -------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Folding.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCRESOLVESIZES
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void resolveDims(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  populateExactFolds(patterns);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  applyPatternsExactly(root, std::move(patterns));
}

static LogicalResult lowerAffine(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  populateAffineToStdConversionPatterns(patterns);
  ConversionTarget target(*root->getContext());
  target.addLegalDialect<arith::ArithDialect, memref::MemRefDialect,
                         scf::SCFDialect>();
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(root, target, std::move(patterns), config);
}

namespace {
struct ResolveSizes : tc::impl::TCResolveSizesBase<ResolveSizes> {
  void runOnOperation() override {
    resolveDims(getOperation());
    if (failed(lowerAffine(getOperation())))
      signalPassFailure();
  }
};
} // namespace
