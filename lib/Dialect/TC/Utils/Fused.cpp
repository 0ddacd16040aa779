//===- Fused.cpp - Building tc.fused --------------------------------------===//

#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tc;

static SmallVector<Mapped> zipMaps(ValueRange values,
                                   ArrayRef<AffineMap> maps) {
  SmallVector<Mapped> result;
  for (auto [value, map] : llvm::zip(values, maps))
    result.push_back({value, map});
  return result;
}

Mapped tc::whole(Value array) {
  return {array,
          AffineMap::getMultiDimIdentityMap(
              cast<ShapedType>(array.getType()).getRank(), array.getContext())};
}

SmallVector<Mapped> tc::getFactors(FusedOp op) {
  return zipMaps(op.getFactors(), op.getIndexingMaps());
}

SmallVector<Mapped> tc::getInputs(FusedOp op) {
  return zipMaps(
      op.getIns(),
      ArrayRef<AffineMap>(op.getIndexingMaps()).take_back(op.getIns().size()));
}

void tc::setOperands(FusedOp op, ArrayRef<Mapped> factors,
                     ArrayRef<Mapped> inputs) {
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (Mapped operand : llvm::concat<const Mapped>(factors, inputs)) {
    values.push_back(operand.value);
    maps.push_back(operand.map);
  }
  op.getFactorsMutable().assign(ArrayRef(values).take_front(factors.size()));
  op.getInsMutable().assign(ArrayRef(values).drop_front(factors.size()));
  op.setMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
}

bool tc::isFree(FusedOp op) {
  bool isPattern = op.getIns().empty() && !op.getOps<IndexOp>().empty();
  return op.getFactors().empty() && !op.getWindow() &&
         llvm::all_of(
             op.getBody()->without_terminator(), [&](Operation &nested) {
               return nested.hasTrait<OpTrait::ConstantLike>() ||
                      (isPattern &&
                       (isa<IndexOp>(nested) ||
                        isa<arith::ArithDialect>(nested.getDialect())));
             });
}

static FusedOp build(ImplicitLocOpBuilder &b, Type result, ValueRange sizes,
                     Value into, ArrayRef<Mapped> factors,
                     ArrayRef<Mapped> inputs, BodyBuilder body) {
  auto op =
      FusedOp::create(b, result, ValueRange(), ValueRange(), sizes,
                      /*scratch=*/Value(), into, b.getArrayAttr({}), UnitAttr(),
                      ScheduleAttr(), tile::WindowAttr(), IntegerAttr());
  setOperands(op, factors, inputs);
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&op.getRegion());
  for (size_t product = 1; product < factors.size(); ++product)
    block->addArgument(
        getAccumulatorType(getElementTypeOrSelf(factors[0].value)), b.getLoc());
  for (Mapped input : inputs)
    block->addArgument(getElementTypeOrSelf(input.value), b.getLoc());
  YieldOp::create(b, body(block->getArguments()));
  return op;
}

FusedOp tc::createFused(ImplicitLocOpBuilder &b, RankedTensorType type,
                        ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> factors,
                        ArrayRef<Mapped> inputs, BodyBuilder body) {
  SmallVector<Value> dynamic;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(dim))
      dynamic.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
  return build(b, type, dynamic, Value(), factors, inputs, body);
}

Value tc::createLike(ImplicitLocOpBuilder &b, Value like, Type element,
                     ArrayRef<Mapped> factors, ArrayRef<Mapped> inputs,
                     BodyBuilder body) {
  return createFused(b, cast<RankedTensorType>(like.getType()).clone(element),
                     tensor::getMixedSizes(b, b.getLoc(), like), factors,
                     inputs, body)
      .getResult();
}

FusedOp tc::createFusedInto(ImplicitLocOpBuilder &b, Value into,
                            ArrayRef<Mapped> inputs, BodyBuilder body) {
  return build(b, Type(), {}, into, {}, inputs, body);
}

void tc::createCopy(ImplicitLocOpBuilder &b, Value from, Value to) {
  createFusedInto(b, to, whole(from),
                  [](ValueRange elements) { return elements[0]; });
}

SmallVector<Value> tc::getMatmulSizes(ImplicitLocOpBuilder &b, MatmulOp op) {
  auto getSize = [&](TypedValue<RankedTensorType> tensor,
                     int64_t fromEnd) -> tile::Int {
    int64_t dim = tensor.getType().getRank() - fromEnd;
    return {b, dim < 0 ? arith::ConstantIndexOp::create(b, 1)
                       : b.createOrFold<tensor::DimOp>(tensor, dim)};
  };
  SmallVector<Value> sizes;
  for (int64_t fromEnd = op.getType().getRank(); fromEnd > 2; --fromEnd) {
    tile::Int lhs = getSize(op.getA(), fromEnd),
              rhs = getSize(op.getB(), fromEnd);
    sizes.push_back(matchPattern(Value(rhs), m_One())
                        ? lhs
                        : lhs.equals(1).select(rhs, lhs));
  }
  sizes.append({getSize(op.getA(), op.getTransposeA() ? 1 : 2),
                getSize(op.getB(), op.getTransposeB() ? 2 : 1)});
  return sizes;
}

SmallVector<Value> tc::getConvSizes(ImplicitLocOpBuilder &b, ConvOp op) {
  SmallVector<int64_t> order = op.getChannelsLastOrder();
  auto getSize = [&](Value tensor, int64_t dim) {
    return tile::Int(b, b.createOrFold<tensor::DimOp>(tensor, dim));
  };
  SmallVector<Value> sizes{getSize(op.getInput(), 0)};
  for (auto [dim, own] :
       llvm::zip(op.getWindow().getDims(), llvm::drop_begin(order)))
    sizes.push_back(dim.countPositions(getSize(op.getInput(), own)));
  sizes.push_back(getSize(op.getFilter(), 0));
  return sizes;
}

Value tc::finishSum(ImplicitLocOpBuilder &b, Value sum, Value addend,
                    Type type) {
  if (addend) {
    Type wide = type.isF64() ? type : sum.getType();
    sum = convertScalar(b, sum, wide);
    addend = convertScalar(b, addend, wide);
    sum = tile::createSum(b, sum, addend);
  }
  return convertScalar(b, sum, type);
}

Value tc::convertScalar(ImplicitLocOpBuilder &b, Value value, Type type) {
  // Floats of one width, such as f16 and bf16, meet in f32.
  Type own = value.getType();
  if (own != type &&
      own.getIntOrFloatBitWidth() == type.getIntOrFloatBitWidth())
    value = convertScalar(b, value, b.getF32Type());
  return convertScalarToDtype(b, b.getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

Value tc::lookupWithoutIndex(ImplicitLocOpBuilder &b, Value scalar,
                             const IRMapping &mapping) {
  Value own = mapping.lookupOrDefault(scalar);
  if (!own.getType().isIndex())
    return own;
  return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), own);
}

void tc::cloneWithoutIndex(ImplicitLocOpBuilder &b, Operation *op,
                           IRMapping &mapping) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return lookupWithoutIndex(b, operand, mapping);
  });
  auto withoutIndex = [&](Type type) {
    return type.isIndex() ? b.getI64Type() : type;
  };
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
    Value result = op->getResult(0);
    mapping.map(result, convertScalarToDtype(b, op->getLoc(), operands.front(),
                                             withoutIndex(result.getType()),
                                             isa<arith::IndexCastUIOp>(op)));
    return;
  }
  Operation *copy = b.clone(*op, mapping);
  copy->setOperands(operands);
  for (Value made : copy->getResults())
    made.setType(withoutIndex(made.getType()));
}

std::string tc::describeFailure(Operation *op, const Twine &problem) {
  std::string where;
  if (auto file = op->getLoc()->findInstanceOf<FileLineColLoc>())
    where = llvm::formatv(" at {0}:{1}:{2}", file.getFilename().getValue(),
                          file.getLine(), file.getColumn());
  return (op->getName().getStringRef() + where + ": " + problem).str();
}

Value tc::createAssert(ImplicitLocOpBuilder &b, cf::AssertOp source,
                       Value condition, Value value) {
  OpBuilder outside(b.getInsertionBlock()->getParentOp());
  Value flag = AssertionFlagOp::create(
      outside, source.getLoc(), describeFailure(source, source.getMsg()));
  return AssertOp::create(b, source.getLoc(), condition, flag, value);
}
