//===- Combiner.h - What a reduction combines with --------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_IR_COMBINER_H
#define TC_DIALECT_TILE_IR_COMBINER_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The combiner that `op` is, if any.
std::optional<Combiner> getCombiner(Operation *op);

/// Fails, with an error at `op`, unless `combiner` takes such elements.
LogicalResult verifyCombiner(Operation *op, Combiner combiner, Type element);

/// Combines two scalars, or two tiles element by element.
Value combine(ImplicitLocOpBuilder &b, Combiner combiner, Value lhs, Value rhs);

/// The scalar, or the tile, that leaves any other as it is.
Value getIdentity(ImplicitLocOpBuilder &b, Combiner combiner, Type type);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_IR_COMBINER_H
