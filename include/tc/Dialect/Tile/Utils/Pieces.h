//===- Pieces.h - Computing a tile piece by piece ---------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_PIECES_H
#define TC_DIALECT_TILE_UTILS_PIECES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::tile {

/// Computes one piece of register tiles at the builder's position. It repeats
/// the elementwise ops, loads and reads that make a tile, on that piece alone,
/// so that the whole tile never needs registers. Anything else is sliced.
class PieceBuilder {
public:
  PieceBuilder(ImplicitLocOpBuilder &b, Coord offsets, Coord shape)
      : b(b), offsets(offsets), shape(shape) {}

  Value get(Value tile);

  /// The piece's place in a finer view of the same tensor.
  std::pair<Value, SmallVector<Value>> locate(ViewOp view,
                                              ValueRange tileIndices);

private:
  Type getPieceType(Value tile) const;
  bool canRepeat(Operation *op) const;
  Value build(Value tile);

  ImplicitLocOpBuilder &b;
  Coord offsets, shape;
  IRMapping pieces;
};

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_PIECES_H
