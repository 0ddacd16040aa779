//===- BasicBlocks.cpp - Limits on ptxas's scheduling ---------------------===//

#include "BasicBlocks.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

void tile::endBasicBlock(Emitter &b) {
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getBefore());
  Int lanes(b, LLVM::CallIntrinsicOp::create(
                   b, b.getI32Type(), b.getStringAttr("llvm.nvvm.activemask"),
                   ValueRange())
                   .getResult(0));
  scf::ConditionOp::create(b, lanes.equals(0), ValueRange());
  b.createBlock(&loop.getAfter());
  scf::YieldOp::create(b);
}
