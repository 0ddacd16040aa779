//===- Canonicalize.cpp - The canonicalizer, less what changes values -----===//

#include "tc/Dialect/TC/Transforms/Folding.h"
#include "tc/Dialect/TC/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCCANONICALIZE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// Upstream keeps these flags on sums that it has regrouped and that may then
/// overflow, and NVPTX widens `shl nsw` into the sign bit with the wrong sign.
static void dropIntegerFlags(Operation *op) {
  if (auto flagged = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(flagged.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    op->getContext(), arith::IntegerOverflowFlags::none));
  llvm::TypeSwitch<Operation *>(op)
      .Case<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [](auto quotient) { quotient.setIsExact(false); });
}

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
    getOperation()->walk(dropIntegerFlags);
    applyPatternsExactly(getOperation(), patterns);
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
