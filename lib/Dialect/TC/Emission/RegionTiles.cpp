//===- RegionTiles.cpp - The region of tc.group, on whole tiles -----------===//

#include "tc/Dialect/TC/Emission/RegionTiles.h"
#include "tc/Dialect/TC/Emission/Complex.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

Value RegionTiles::splat(Attribute value) {
  auto number = cast<TypedAttr>(value);
  return tile::createConstant(b, getTileType(number.getType()), number);
}

Numbers RegionTiles::get(Value scalar) {
  if (!tiles.contains(scalar))
    bind(scalar, build(scalar));
  return tiles.lookup(scalar);
}

Numbers RegionTiles::build(Value scalar) {
  if (!isa<GroupOp>(scalar.getParentBlock()->getParentOp()))
    return {tensor::SplatOp::create(b, frame.getArgument(scalar),
                                    getTileType(scalar.getType()))};
  if (std::optional<Numbers> provided = provide(scalar))
    return *provided;
  Operation *op = scalar.getDefiningOp();
  if (auto constant = dyn_cast<complex::ConstantOp>(op))
    return {splat(constant.getValue()[0]), splat(constant.getValue()[1])};
  if (TypedAttr value; matchPattern(scalar, m_Constant(&value)))
    return {splat(value)};

  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand); });
  if (isa<complex::BitcastOp>(op))
    return fromStorage(b.createOrFold<arith::BitcastOp>(
                           getTileType(getStorageType(scalar.getType())),
                           toStorage(operands[0])),
                       scalar.getType());
  if (isa<complex::ComplexDialect>(op->getDialect()))
    return buildComplexOp(b, op, operands);
  if (isa<arith::SelectOp>(op) && operands[1].im)
    return {arith::SelectOp::create(b, operands[0].re, operands[1].re,
                                    operands[2].re),
            arith::SelectOp::create(b, operands[0].re, operands[1].im,
                                    operands[2].im)};

  IRMapping mapping;
  for (auto [operand, tile] : llvm::zip(op->getOperands(), operands))
    mapping.map(operand, tile.re);
  for (auto [own, result] :
       llvm::zip(op->getResults(), b.clone(*op, mapping)->getResults())) {
    result.setType(getTileType(own.getType()));
    bind(own, {result});
  }
  return tiles.lookup(scalar);
}

Numbers RegionTiles::fromStorage(Value stored, Type element) {
  Type storage = getElementTypeOrSelf(stored);
  if (storage == element)
    return {stored};
  if (element.isInteger(1))
    return {arith::CmpIOp::create(b, arith::CmpIPredicate::ne, stored,
                                  splat(b.getZeroAttr(storage)))};

  Type part = cast<ComplexType>(element).getElementType();
  unsigned bits = part.getIntOrFloatBitWidth();
  auto getLowHalf = [&](Value whole) -> Value {
    Value half =
        arith::TruncIOp::create(b, getTileType(b.getIntegerType(bits)), whole);
    return arith::BitcastOp::create(b, getTileType(part), half);
  };
  return {getLowHalf(stored),
          getLowHalf(arith::ShRUIOp::create(
              b, stored, splat(b.getIntegerAttr(storage, bits))))};
}

Value RegionTiles::toStorage(Numbers tile) {
  Type part = getElementTypeOrSelf(tile.re);
  if (part.isInteger(1))
    return arith::ExtUIOp::create(b, getTileType(getStorageType(part)),
                                  tile.re);
  if (!tile.im)
    return tile.re;

  unsigned bits = part.getIntOrFloatBitWidth();
  Type storage = b.getIntegerType(2 * bits);
  auto widen = [&](Value half) -> Value {
    half =
        arith::BitcastOp::create(b, getTileType(b.getIntegerType(bits)), half);
    return arith::ExtUIOp::create(b, getTileType(storage), half);
  };
  Value low = widen(tile.re);
  return arith::OrIOp::create(
      b, low,
      arith::ShLIOp::create(b, widen(tile.im),
                            splat(b.getIntegerAttr(storage, bits))));
}
