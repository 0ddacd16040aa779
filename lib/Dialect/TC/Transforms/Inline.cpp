//===- Inline.cpp - One body for each public function ---------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCINLINE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void passToCallers(ModuleOp module, StringRef attribute) {
  SmallVector<func::FuncOp> marked;
  for (auto function : module.getOps<func::FuncOp>())
    if (function->hasAttr(attribute))
      marked.push_back(function);
  if (marked.empty())
    return;
  SymbolTableCollection tables;
  SymbolUserMap users(tables, module);
  while (!marked.empty()) {
    for (Operation *user : users.getUsers(marked.pop_back_val())) {
      auto caller = user->getParentOfType<func::FuncOp>();
      if (!caller || caller->hasAttr(attribute))
        continue;
      caller->setAttr(attribute, UnitAttr::get(module.getContext()));
      marked.push_back(caller);
    }
  }
}

namespace {
struct Inline : tc::impl::TCInlineBase<Inline> {
  void runOnOperation() override {
    passToCallers(getOperation(), kBatchInvariantAttrName);
    passToCallers(getOperation(), kFewestLaunchesAttrName);
    OpPassManager pm(ModuleOp::getOperationName());
    pm.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    pm.addPass(createSymbolDCEPass());
    if (failed(runPipeline(pm, getOperation())))
      signalPassFailure();
  }
};
} // namespace
