//===- ReductionOps.cpp - tile.reduce and its combiners -------------------===//

#include "tc/Dialect/Tile/IR/Combiner.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tile;

static arith::AtomicRMWKind getArithKind(Combiner combiner) {
  return *arith::symbolizeAtomicRMWKind(stringifyCombiner(combiner));
}

std::optional<Combiner> tile::getCombiner(Operation *op) {
  if (!isa_and_present<arith::ArithDialect>(op->getDialect()))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Combiner>>(op)
      .Case([](arith::MaxSIOp) { return Combiner::MaxS; })
      .Case([](arith::MaxUIOp) { return Combiner::MaxU; })
      .Case([](arith::MinSIOp) { return Combiner::MinS; })
      .Case([](arith::MinUIOp) { return Combiner::MinU; })
      .Default(symbolizeCombiner(op->getName().stripDialect()));
}

LogicalResult tile::verifyCombiner(Operation *op, Combiner combiner,
                                   Type element) {
  if (stringifyCombiner(combiner).ends_with("f")
          ? element.isF32() || element.isF64()
          : element.isSignlessInteger(32) || element.isSignlessInteger(64))
    return success();
  return op->emitOpError("cannot combine ")
         << element << " by " << stringifyCombiner(combiner);
}

Value tile::combine(ImplicitLocOpBuilder &b, Combiner combiner, Value lhs,
                    Value rhs) {
  return arith::getReductionOp(getArithKind(combiner), b, b.getLoc(), lhs, rhs);
}

Value tile::getIdentity(ImplicitLocOpBuilder &b, Combiner combiner, Type type) {
  TypedAttr value = arith::getIdentityValueAttr(
      getArithKind(combiner), getTileElementType(type), b, b.getLoc());
  if (auto tile = dyn_cast<ShapedType>(type))
    value = SplatElementsAttr::get(tile, Attribute(value));
  return arith::ConstantOp::create(b, value);
}

SmallVector<Digit> ReduceOp::getReducedDigits(Owner owner) {
  return llvm::to_vector(llvm::make_filter_range(
      getLayout(getSource().getType()).getDigits(static_cast<int>(getDim())),
      [&](Digit digit) { return digit.owner == owner; }));
}

/// Whether each thread has the same coordinates along `dim` in both layouts.
static bool agreeAlong(LayoutAttr first, LayoutAttr second, size_t dim) {
  static_assert(tc::kLanesPerWarp == tc::kMaxWarpsPerBlock);
  return first.getShape()[dim] == second.getShape()[dim] &&
         llvm::all_of(llvm::seq(tc::kLanesPerWarp), [&](int64_t i) {
           return first.getCoord(0, i, 0)[dim] ==
                      second.getCoord(0, i, 0)[dim] &&
                  first.getCoord(0, 0, i)[dim] == second.getCoord(0, 0, i)[dim];
         });
}

LogicalResult ReduceOp::verify() {
  RankedTensorType source = getSource().getType();
  if (failed(verifyCombiner(*this, getCombiner(), source.getElementType())))
    return failure();
  LayoutAttr from = getLayout(source), to = getLayout(getType());
  if (!from || !to) {
    if (source != getType() || getPerWarp())
      return emitOpError("needs layouts to change the type, or for per_warp");
    return success();
  }
  if (source.getElementType() != getType().getElementType() ||
      !agreeAlong(from, to, 1 - getDim()))
    return emitOpError("must leave each result with the threads that hold "
                       "its elements, in their type");
  if (!llvm::all_of(getReducedDigits(Owner::Lane), [](Digit digit) {
        return llvm::isPowerOf2_64(digit.size * digit.stride);
      }))
    return emitOpError("can only combine lanes that differ in whole bits");
  return success();
}
