//===- ReductionOps.cpp - Reductions, scans and their combiners -----------===//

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

/// A butterfly of shuffles pairs the lanes that differ in one bit.
static LogicalResult verifyLanes(Operation *op, ArrayRef<Digit> digits) {
  if (llvm::any_of(digits, [](Digit digit) {
        return digit.owner == Owner::Lane &&
               !llvm::isPowerOf2_64(digit.size * digit.stride);
      }))
    return op->emitOpError("can only combine lanes that differ in whole bits");
  return success();
}

/// The type of `source` with size 1 along `dim`.
static RankedTensorType getReducedType(Type source, int dim) {
  Coord shape = getTileShape(source);
  shape[dim] = 1;
  LayoutAttr layout = getLayout(source);
  return RankedTensorType::get(shape, getTileElementType(source),
                               layout ? layout.withDigits(dim, {}) : layout);
}

void ReduceOp::build(OpBuilder &builder, OperationState &state,
                     Combiner combiner, Value source, int dim) {
  build(builder, state, getReducedType(source.getType(), dim), combiner, source,
        dim);
}

LogicalResult ReduceOp::verify() {
  RankedTensorType source = getSource().getType();
  if (failed(verifyCombiner(*this, getCombiner(), source.getElementType())))
    return failure();
  int dim = static_cast<int>(getDim());
  LayoutAttr from = getLayout(source), to = getLayout(getType());
  if (!from || !to) {
    if (from || to || getPerWarp())
      return emitOpError("needs layouts on both types, with per_warp or with "
                         "a layout on either");
    if (getType() != source && getType() != getReducedType(source, dim))
      return emitOpError("gives a ") << getReducedType(source, dim) << " or a "
                                     << source << ", not a " << getType();
    return success();
  }
  if (source.getElementType() != getType().getElementType() ||
      !from.agreesAlong(to, 1 - dim))
    return emitOpError("must leave each result with the threads that hold "
                       "its elements, in their type");
  return verifyLanes(*this, from.getDigits(dim));
}

bool ReduceOp::keepsLayout() { return getSource().getType() == getType(); }

LayoutAttr ReduceOp::inferResultLayout(LayoutAttr operand) {
  return operand.withDigits(static_cast<int>(getDim()), {});
}

LogicalResult ScanOp::verify() {
  if (failed(verifyCombiner(*this, getCombiner(), getType().getElementType())))
    return failure();
  LayoutAttr layout = getLayout(getType());
  return layout
             ? verifyLanes(*this, layout.getDigits(static_cast<int>(getDim())))
             : success();
}

bool ScanOp::crossesWarps() {
  return llvm::any_of(
      getLayout(getType()).getDigits(static_cast<int>(getDim())),
      [](Digit digit) { return digit.owner == Owner::Warp; });
}
