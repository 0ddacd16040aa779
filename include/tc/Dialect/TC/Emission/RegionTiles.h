//===- RegionTiles.h - Scalar code on tiles ---------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_EMISSION_REGIONTILES_H
#define TC_DIALECT_TC_EMISSION_REGIONTILES_H

#include "tc/Dialect/TC/Emission/Frame.h"

namespace mlir::tc {

/// Computes, for one tile, the values that the elementwise ops of a group's
/// region give for one element.
class RegionTiles {
public:
  RegionTiles(KernelFrame &frame, ImplicitLocOpBuilder &b, tile::Coord shape)
      : frame(frame), b(b), shape(shape) {}

  void bind(Value scalar, Numbers tile) { tiles[scalar] = tile; }
  bool isBound(Value scalar) const { return tiles.contains(scalar); }
  /// The tile for `scalar`. Only the ops that it needs are built.
  Numbers get(Value scalar);

  /// From the form in memory to a tile of `element`, and back.
  Numbers fromStorage(Value stored, Type element);
  Value toStorage(Numbers tile);

  /// It is asked first for each value of the region. It must give the inputs
  /// and the primitives, and may give nothing for any other.
  std::function<std::optional<Numbers>(Value)> provide;

private:
  RankedTensorType getTileType(Type element) const {
    return RankedTensorType::get(shape, element);
  }
  Value splat(Attribute value);
  Numbers build(Value scalar);

  KernelFrame &frame;
  ImplicitLocOpBuilder &b;
  tile::Coord shape;
  DenseMap<Value, Numbers> tiles;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_REGIONTILES_H
