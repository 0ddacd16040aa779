//===- ScalarValues.h - Values of a group without a tile --------*- C++ -*-===//

#ifndef TC_DIALECT_TC_EMISSION_SCALARVALUES_H
#define TC_DIALECT_TC_EMISSION_SCALARVALUES_H

#include "tc/Dialect/TC/Emission/TileScope.h"

namespace mlir::tc {

/// Computes scalar formulas, as `Ragged.h` has them, once for the whole tile of
/// a scope. They must not vary within that tile.
class ScalarValues {
public:
  explicit ScalarValues(TileScope &scope) : scope(scope) {}

  /// Whether `value` is such a formula, in a streaming kernel.
  static bool canCompute(TileScope &scope, Value value);
  tile::Int get(Value value);

private:
  Value compute(Value value);
  Value load(BlockArgument element);
  Value lookUp(LookupOp lookup);

  TileScope &scope;
  IRMapping known;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_SCALARVALUES_H
