//===- RecognizeAttention.cpp - Attention among imported ops --------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCRECOGNIZEATTENTION
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

namespace {
struct RecognizeAttention
    : tc::impl::TCRecognizeAttentionBase<RecognizeAttention> {
  void runOnOperation() override { markAllAnalysesPreserved(); }
};
} // namespace
