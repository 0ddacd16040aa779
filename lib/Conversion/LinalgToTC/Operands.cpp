//===- Operands.cpp - The operands of a linalg product --------------------===//

#include "Operands.h"

#include "Body.h"
#include "Narrow.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

/// The multiplication in a body that is `out + x * y`, or null.
static Operation *findProduct(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 1 || hasAssertions(op))
    return nullptr;
  Value total = op.getBlock()->getArguments().back();
  Operation *sum = op.getBlock()->back().getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !total.hasOneUse() || *total.user_begin() != sum)
    return nullptr;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == total).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(product) ? product
                                                                : nullptr;
}

/// The scalar outside `op` that `value` is, or null.
static Value getScalar(linalg::LinalgOp op, Value value) {
  if (value.getParentBlock() != op.getBlock())
    return value;
  auto argument = dyn_cast<BlockArgument>(value);
  Value given = argument ? op->getOperand(argument.getArgNumber()) : Value();
  return given && !isa<ShapedType>(given.getType()) ? given : Value();
}

/// `factor` as an operand that needs no prologue, with its argument of the
/// body.
static std::pair<ProductOperand, BlockArgument> matchFactor(linalg::LinalgOp op,
                                                            Value factor) {
  ProductOperand operand;
  bool isI32 = factor.getType().isInteger(32);
  if (auto shift = factor.getDefiningOp<arith::SubIOp>();
      shift && getScalar(op, shift.getRhs())) {
    operand.zeroPoint = getScalar(op, shift.getRhs());
    factor = shift.getLhs();
  }
  Operation *widening = factor.getDefiningOp();
  operand.isUnsigned = isa_and_present<arith::ExtUIOp>(widening);
  if (isa_and_present<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(widening))
    factor = widening->getOperand(0);
  auto element = dyn_cast<BlockArgument>(factor);
  if (!element || element.getOwner() != op.getBlock() ||
      getScalar(op, element) ||
      ((operand.isUnsigned || operand.zeroPoint) &&
       !(isI32 && element.getType().isInteger(8))))
    return {};
  operand.tensor = op->getOperand(element.getArgNumber());
  if (operand.zeroPoint && matchPattern(operand.zeroPoint, m_Zero()))
    operand.zeroPoint = nullptr;
  return {operand, element};
}

std::optional<ProductOperands> tc::matchSumOfProducts(linalg::LinalgOp op) {
  Operation *product = findProduct(op);
  if (!product || op.getNumDpsInputs() < 2)
    return std::nullopt;
  ProductOperands operands;
  for (Value factor : product->getOperands())
    if (auto [operand, element] = matchFactor(op, factor);
        element && element.getArgNumber() < 2)
      operands[element.getArgNumber()] = operand;
  if (!operands[0].tensor || !operands[1].tensor ||
      llvm::any_of(llvm::drop_begin(op.getDpsInputs(), 2), [](Value input) {
        return isa<ShapedType>(input.getType());
      }))
    return std::nullopt;
  return operands;
}

//===----------------------------------------------------------------------===//
// Prologues
//===----------------------------------------------------------------------===//

namespace {
/// What one factor of the body is computed from.
struct Factor {
  Factor(linalg::LinalgOp op, Value value)
      : value(value), loops(op.getNumLoops()) {
    needed.insert(value);
    for (size_t next = 0; next < needed.size(); ++next) {
      Value each = needed[next];
      Operation *scalar = each.getDefiningOp();
      if (getScalar(op, each))
        continue;
      if (auto index = dyn_cast_if_present<linalg::IndexOp>(scalar)) {
        loops.set(index.getDim());
        hasIndex = true;
      } else if (scalar) {
        needed.insert_range(scalar->getOperands());
      } else {
        OpOperand *input = op.getMatchingOpOperand(cast<BlockArgument>(each));
        inputs.push_back(input);
        for (unsigned loop : llvm::seq(op.getNumLoops()))
          if (op.getMatchingIndexingMap(input).isFunctionOfDim(loop))
            loops.set(loop);
      }
    }
  }

  /// Whether it is computed on its one input's own dimensions, whatever the
  /// map.
  bool followsInput() const { return inputs.size() == 1 && !hasIndex; }

  Value value;
  SetVector<Value> needed;
  SmallVector<OpOperand *> inputs;
  llvm::SmallBitVector loops;
  bool hasIndex = false;
};
} // namespace

/// Computes `factor` as a tensor, and returns that with its map in `op`.
static Mapped emitPrologue(ImplicitLocOpBuilder &b, linalg::LinalgOp op,
                           const Factor &factor) {
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (OpOperand *input : factor.inputs) {
    inputs.push_back(input->get());
    maps.push_back(op.getMatchingIndexingMap(input));
  }

  SmallVector<OpFoldResult> sizes;
  SmallVector<int64_t> loops;
  AffineMap map;
  if (factor.followsInput()) {
    sizes = tensor::getMixedSizes(b, b.getLoc(), inputs.front());
    map = std::exchange(maps.front(), whole(inputs.front()).map);
  } else {
    // It lies like its input of the most dimensions.
    llvm::SmallBitVector rest = factor.loops;
    if (!maps.empty())
      for (AffineExpr expr :
           llvm::max_element(maps, [](AffineMap x, AffineMap y) {
             return x.getNumResults() < y.getNumResults();
           })->getResults())
        if (auto loop = dyn_cast<AffineDimExpr>(expr))
          rest.reset(loops.emplace_back(loop.getPosition()));
    loops.insert(loops.begin(), rest.set_bits_begin(), rest.set_bits_end());
    map = pickDims(b.getContext(), op.getNumLoops(), loops);
    SmallVector<Range, 4> ranges = op.createLoopRanges(b, b.getLoc());
    for (int64_t loop : loops)
      sizes.push_back(ranges[loop].size);
    for (AffineMap &own : maps)
      own = own.compose(inverseAndBroadcastProjectedPermutation(map));
  }

  Value empty = tensor::EmptyOp::create(b, sizes, factor.value.getType());
  maps.push_back(b.getMultiDimIdentityMap(sizes.size()));
  auto copyBody = [&](OpBuilder &nested, Location loc, ValueRange elements) {
    IRMapping mapping;
    for (BlockArgument argument : op.getBlock()->getArguments())
      if (Value scalar = getScalar(op, argument))
        mapping.map(argument, scalar);
    for (auto [input, element] : llvm::zip(factor.inputs, elements))
      mapping.map(op.getMatchingBlockArgument(input), element);
    for (Operation &scalar : *op.getBlock()) {
      if (llvm::none_of(scalar.getResults(), [&](Value result) {
            return factor.needed.contains(result);
          }))
        continue;
      if (auto index = dyn_cast<linalg::IndexOp>(nested.clone(scalar, mapping)))
        index.setDim(llvm::find(loops, index.getDim()) - loops.begin());
    }
    linalg::YieldOp::create(nested, loc, mapping.lookupOrDefault(factor.value));
  };
  return {linalg::GenericOp::create(
              b, empty.getType(), inputs, empty, maps,
              SmallVector<utils::IteratorType>(sizes.size(),
                                               utils::IteratorType::parallel),
              copyBody)
              .getResult(0),
          map};
}

/// Whether each element of both factors is multiplied many times.
static bool suitsTensorCores(linalg::LinalgOp op, ArrayRef<Factor> factors) {
  std::array<bool, 2> hasOwnLoop{};
  for (auto [loop, type] : llvm::enumerate(op.getIteratorTypesArray())) {
    bool left = factors[0].loops[loop], right = factors[1].loops[loop];
    if (type == utils::IteratorType::reduction && !(left && right))
      return false;
    if (left != right)
      hasOwnLoop[right] = true;
  }
  bool hasWindow = false;
  for (const Factor &factor : factors) {
    for (OpOperand *input : factor.inputs) {
      if (isProjection(op.getMatchingIndexingMap(input)))
        continue;
      if (!factor.followsInput())
        return false;
      hasWindow = true;
    }
  }
  return hasWindow || (hasOwnLoop[0] && hasOwnLoop[1]);
}

static void separate(linalg::LinalgOp op) {
  Operation *product = op.hasPureTensorSemantics() ? findProduct(op) : nullptr;
  if (!product || op.getNumReductionLoops() == 0 || matchSumOfProducts(op))
    return;
  SmallVector<Factor, 2> factors{{op, product->getOperand(0)},
                                 {op, product->getOperand(1)}};
  if (!suitsTensorCores(op, factors))
    return;
  auto getFirstInput = [](const Factor &factor) {
    return factor.inputs.empty() ? UINT_MAX
                                 : factor.inputs.front()->getOperandNumber();
  };
  if (getFirstInput(factors[1]) < getFirstInput(factors[0]))
    std::swap(factors[0], factors[1]);

  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (const Factor &factor : factors) {
    Mapped operand = emitPrologue(b, op, factor);
    inputs.push_back(operand.value);
    maps.push_back(operand.map);
  }
  maps.push_back(op.getIndexingMapsArray().back());
  auto sumProducts = [&](OpBuilder &builder, Location loc,
                         ValueRange elements) {
    ImplicitLocOpBuilder nested(loc, builder);
    Operation *multiply = nested.clone(*product);
    multiply->setOperands(elements.take_front(2));
    linalg::YieldOp::create(
        nested, tile::createSum(nested, elements[2], multiply->getResult(0)));
  };
  Operation *plain = linalg::GenericOp::create(
      b, op->getResultTypes(), inputs, op.getDpsInits(), maps,
      op.getIteratorTypesArray(), sumProducts);
  if (Attribute schedule = op->getAttr(kScheduleAttrName))
    plain->setAttr(kScheduleAttrName, schedule);
  op->replaceAllUsesWith(plain);
  op.erase();
}

void tc::separatePrologues(func::FuncOp function) {
  llvm::for_each(getHostOps<linalg::LinalgOp>(function), separate);
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

/// Whether `wide` has every value of `narrow`.
static bool holds(Type wide, NarrowType narrow) {
  auto format = dyn_cast<FloatType>(wide);
  if (auto own = dyn_cast<FloatType>(narrow.type))
    return format && APFloat::isRepresentableBy(own.getFloatSemantics(),
                                                format.getFloatSemantics());
  return narrow.type.isInteger() && narrow.type.getIntOrFloatBitWidth() <=
                                        (format ? format.getFPMantissaWidth()
                                                : wide.getIntOrFloatBitWidth());
}

/// A format with fewer bits than the operands have, whose products the chip
/// adds in the result's, and which holds what both were extended from; or null.
/// The chip adds products of fp8 with fewer bits.
static Type findNarrowFormat(linalg::LinalgOp op,
                             const ProductOperands &operands) {
  Builder b(op);
  for (Type type :
       {Type(b.getF16Type()), Type(b.getBF16Type()), Type(b.getI8Type())})
    if (getAccumulatorType(type) == getElementTypeOrSelf(op->getResult(0)) &&
        llvm::all_of(operands,
                     [&](const ProductOperand &operand) {
                       return holds(type, getNarrowType(operand.tensor));
                     }) &&
        !llvm::errorToBool(tile::checkOperands(getChip(op), type, type)))
      return type;
  return {};
}

static Value convert(ImplicitLocOpBuilder &b, Value tensor, Type element,
                     bool isUnsigned) {
  if (getElementTypeOrSelf(tensor) == element)
    return tensor;
  return createLike(
      b, tensor, element, whole(tensor), [&](ValueRange elements) {
        return isUnsigned
                   ? convertScalarToDtype(b, b.getLoc(), elements[0], element,
                                          /*isUnsignedCast=*/true)
                   : convertScalar(b, elements[0], element);
      });
}

FailureOr<ProductOperands> tc::getOperandsOf(ImplicitLocOpBuilder &b,
                                             linalg::LinalgOp op) {
  ProductOperands operands = *matchSumOfProducts(op);
  Type result = getElementTypeOrSelf(op->getResult(0));
  Type lhs = getElementTypeOrSelf(operands[0].tensor),
       rhs = getElementTypeOrSelf(operands[1].tensor);
  bool keepsTypes = (lhs == rhs || (lhs.isFloat(8) && rhs.isFloat(8))) &&
                    getAccumulatorType(lhs).getIntOrFloatBitWidth() >=
                        result.getIntOrFloatBitWidth();
  Type format = findNarrowFormat(op, operands);
  if (format && (!keepsTypes || format.getIntOrFloatBitWidth() <
                                    lhs.getIntOrFloatBitWidth())) {
    for (ProductOperand &operand : operands) {
      if (getElementTypeOrSelf(operand.tensor) == format)
        continue;
      bool isUnsigned = getNarrowType(operand.tensor).isUnsigned;
      operand.isUnsigned = isUnsigned && format.isInteger();
      operand.tensor =
          convert(b, narrow(b, operand.tensor), format, isUnsigned);
    }
    return operands;
  }

  if (llvm::Error error = tile::checkOperands(
          getChip(op), keepsTypes ? lhs : result, keepsTypes ? rhs : result))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  if (!keepsTypes)
    for (ProductOperand &operand : operands)
      operand.tensor = convert(b, operand.tensor, result, /*isUnsigned=*/false);
  return operands;
}
