//===- Canonicalize.cpp - The canonicalizer, less what changes values -----===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Folding.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCCANONICALIZE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

namespace {
struct Canonicalize : tc::impl::TCCanonicalizeBase<Canonicalize> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    populateExactFolds(all);
    populateExactCanonicalizations(all);
    patterns = std::move(all);
    return success();
  }

  void runOnOperation() override {
    applyPatternsExactly(getOperation(), patterns);
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
