//===- Call.h - A function with the sizes of one call -----------*- C++ -*-===//

#ifndef TC_LIB_COMPILER_REPORT_CALL_H
#define TC_LIB_COMPILER_REPORT_CALL_H

#include "tc-c/Program.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// Gives `function`, which is on memrefs, the sizes and the scalars of `call`,
/// and drops the branches that this call does not take.
void bindCall(func::FuncOp function, ArrayRef<TcTensor> call);

/// Gives the arguments of `kernel` all that is known of those of `launch`.
void bindKernel(tile::LaunchOp launch, tile::KernelOp kernel);

/// Of one contraction of `group`. NaN for a dynamic size.
double countUsefulFlops(GroupOp group, ContractOp product);

} // namespace mlir::tc

#endif // TC_LIB_COMPILER_REPORT_CALL_H
