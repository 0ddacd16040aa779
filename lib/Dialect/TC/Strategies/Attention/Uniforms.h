//===- Uniforms.h - Values that a whole tile shares -------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_UNIFORMS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_UNIFORMS_H

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Utils/Attention.h"

namespace mlir::tc {

/// Whether `value` is an integer that is the same for all the scores of a
/// block, and that a kernel can compute as a scalar.
bool isUniform(const Attention &attention, Value value);

/// Computes such a value, or an input at the indices of `scope`, as a scalar.
/// It can then bound a loop or address a copy.
tile::Int emitUniform(TileScope &scope, Value value);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_UNIFORMS_H
