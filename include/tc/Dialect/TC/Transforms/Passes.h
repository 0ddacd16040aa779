//===- Passes.h - Passes on tc ops ------------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_TRANSFORMS_PASSES_H
#define TC_DIALECT_TC_TRANSFORMS_PASSES_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tc/Dialect/TC/Transforms/Passes.h.inc"

} // namespace mlir::tc

#endif // TC_DIALECT_TC_TRANSFORMS_PASSES_H
