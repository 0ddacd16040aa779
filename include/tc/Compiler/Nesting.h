//===- Nesting.h - The limit on how deeply a program nests ------*- C++ -*-===//
//
// MLIR parses, walks, prints and destroys by recursion, so without a limit a
// small file could overflow any stack.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_NESTING_H
#define TC_COMPILER_NESTING_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::tc {

/// Refuses text that would crash the parser: too many open brackets, too many
/// operators in one affine expression, or a resource with an impossible
/// alignment. Bytecode always passes.
LogicalResult checkText(llvm::MemoryBufferRef program, raw_ostream &errors);

/// Refuses an op that lies in too many regions, or that has an attribute, a
/// type or a location of too many levels. Bytecode and chains of aliases nest
/// without brackets. `root` need not have been verified.
LogicalResult checkNesting(Operation *root);

} // namespace mlir::tc

#endif // TC_COMPILER_NESTING_H
