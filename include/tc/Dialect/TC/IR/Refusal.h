//===- Refusal.h - Errors for what TC does not compile ----------*- C++ -*-===//

#ifndef TC_DIALECT_TC_IR_REFUSAL_H
#define TC_DIALECT_TC_IR_REFUSAL_H

#include "mlir/IR/Operation.h"

namespace mlir::tc {

/// Reports that the valid op `op` cannot be compiled, and fails. `why` names
/// the construct, and `wayRound` tells the user what to write instead.
LogicalResult refuse(Operation *op, const Twine &why, const Twine &wayRound);

/// The same for an op that TC has no lowering for, whatever its operands.
LogicalResult refuseUnknown(Operation *op);

/// `problem`, after the name and the place of `op`: a message for run time.
std::string describeFailure(Operation *op, const Twine &problem);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_IR_REFUSAL_H
