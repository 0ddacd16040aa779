//===- TCOps.h - The tc dialect ---------------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_IR_TCOPS_H
#define TC_DIALECT_TC_IR_TCOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "tc/Dialect/TC/IR/TCDialect.h.inc"

namespace mlir::tc {
inline constexpr llvm::StringLiteral kResultAttrName = "tc.result";
inline constexpr llvm::StringLiteral kSignatureAttrName = "tc.signature";
inline constexpr llvm::StringLiteral kAbiVersionAttrName = "tc.abi_version";
} // namespace mlir::tc

#define GET_ATTRDEF_CLASSES
#include "tc/Dialect/TC/IR/TCAttrs.h.inc"

#define GET_OP_CLASSES
#include "tc/Dialect/TC/IR/TCOps.h.inc"

#endif // TC_DIALECT_TC_IR_TCOPS_H
