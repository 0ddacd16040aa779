//===- SetChip.cpp - The chip to compile for ------------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSETCHIP
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static LogicalResult setChip(ModuleOp module, StringRef name) {
  if (module->hasAttr(kAbiVersionAttrName))
    return emitError(module.getLoc(), "the module is lowered already");
  auto own = module->getAttrOfType<StringAttr>(kChipAttrName);
  llvm::Expected<const Chip *> chip =
      name.empty() ? &getChip(module) : lookupChip(name);
  if (!chip)
    return emitError(module.getLoc(), llvm::toString(chip.takeError()));
  if (own && &getChip(module) != *chip)
    return emitError(module.getLoc(), "the module is for ")
           << own.getValue() << ", not for " << (*chip)->name;
  if ((*chip)->ptxTarget != (*chip)->name)
    emitRemark(module.getLoc())
        << (*chip)->name
        << " is newer than TC knows, so it runs the mma.sync kernels of "
        << (*chip)->ptxTarget << ", which may not reach its full speed";
  module->setAttr(kChipAttrName,
                  StringAttr::get(module.getContext(), (*chip)->name));
  return success();
}

namespace {
struct SetChip : tc::impl::TCSetChipBase<SetChip> {
  using Base::Base;
  void runOnOperation() override {
    if (failed(setChip(getOperation(), chip)))
      signalPassFailure();
  }
};
} // namespace
