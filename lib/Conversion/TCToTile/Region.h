//===- Region.h - The region of tc.fused, on whole tiles --------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_REGION_H
#define TC_LIB_CONVERSION_TCTOTILE_REGION_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

#include <functional>

namespace mlir::tc {

/// A tile of numbers. A complex tile is a pair of real ones.
struct Numbers {
  Value re;
  /// Null if they are real.
  Value im;
};

/// Computes, for one tile, the values that a region gives for one element.
class RegionTiles {
public:
  /// `place` is the tile's indices. Only `tc.index` needs it.
  RegionTiles(ImplicitLocOpBuilder &b, tile::Coord shape, ValueRange place = {})
      : b(b), shape(shape), place(place) {}

  void bind(Value scalar, Numbers tile) { tiles[scalar] = tile; }
  /// Makes `scalar` stand for the kernel's `argument` at every position.
  /// It may also be a table.
  void bindScalar(Value scalar, Value argument);

  /// The tile for `scalar`. Only the ops that it needs are built.
  Numbers get(Value scalar);

  /// Makes assertions whose values a fold has left without a use.
  void makeUnusedAssertions(FusedOp op);

  /// From the form in memory to a tile of `element`, and back.
  Numbers fromStorage(Value stored, Type element);
  Value toStorage(Numbers tile);

  /// Gives the arguments of the region that were not bound, on demand.
  std::function<Numbers(BlockArgument)> fetch;

private:
  RankedTensorType getTileType(Type element) const {
    return RankedTensorType::get(shape, element);
  }
  Value splat(Attribute value);
  Numbers build(Value scalar);
  Numbers lookUp(LookupOp op);

  ImplicitLocOpBuilder &b;
  tile::Coord shape;
  SmallVector<Value> place;
  DenseMap<Value, Numbers> tiles;
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_REGION_H
