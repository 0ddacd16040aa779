//===- Contractions.cpp - Sums of products in linalg ----------------------===//

#include "Contractions.h"
#include "Body.h"
#include "Narrow.h"
#include "Reductions.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isSumOfProducts(linalg::LinalgOp op) {
  Block *body = op.getBlock();
  Operation *sum = body->getNumArguments() == 3
                       ? body->getTerminator()->getOperand(0).getDefiningOp()
                       : nullptr;
  if (op.getNumDpsInputs() != 2 || hasAssertions(op) ||
      !isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), body->getArgument(2)))
    return false;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == body->getArgument(2))
          .getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product))
    return false;
  auto factors = llvm::map_to_vector(product->getOperands(), [](Value factor) {
    Operation *widening = factor.getDefiningOp();
    return isa_and_present<arith::ExtFOp, arith::ExtSIOp>(widening)
               ? widening->getOperand(0)
               : factor;
  });
  return llvm::is_contained(factors, body->getArgument(0)) &&
         llvm::is_contained(factors, body->getArgument(1));
}

bool tc::isZeroOrUndefined(Value init) {
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    init = fill.value();
  else if (auto imported = init.getDefiningOp<GroupOp>())
    init = imported.getYielded()[cast<OpResult>(init).getResultNumber()];
  return init.getDefiningOp<tensor::EmptyOp>() ||
         matchPattern(init, m_AnyZeroFloat()) || matchPattern(init, m_Zero());
}

/// Whether both operands were extended from a format whose products the chip
/// adds in the result's. It adds those of fp8 with fewer bits.
static bool canNarrow(linalg::LinalgOp op) {
  Type type = getNarrowType(op->getOperand(0));
  return type && type == getNarrowType(op->getOperand(1)) &&
         (type.isF16() || type.isBF16() || type.isInteger(8)) &&
         getAccumulatorType(type) ==
             getElementTypeOrSelf(op.getDpsInits()[0]) &&
         !llvm::errorToBool(tile::checkOperands(getChip(op), type, type));
}

FailureOr<SmallVector<Value>> tc::getFactorsOf(ImplicitLocOpBuilder &b,
                                               linalg::LinalgOp op) {
  SmallVector<Value> factors = op.getDpsInputs();
  if (canNarrow(op))
    for (Value &factor : factors)
      factor = narrow(b, factor);
  Type result = getElementTypeOrSelf(op.getDpsInits()[0]);
  Type lhs = getElementTypeOrSelf(factors[0]),
       rhs = getElementTypeOrSelf(factors[1]);
  bool keepsTypes = (lhs == rhs || (lhs.isFloat(8) && rhs.isFloat(8))) &&
                    getAccumulatorType(lhs).getIntOrFloatBitWidth() >=
                        result.getIntOrFloatBitWidth();
  if (llvm::Error error = tile::checkOperands(
          getChip(op), keepsTypes ? lhs : result, keepsTypes ? rhs : result))
    return emitError(op.getLoc(), llvm::toString(std::move(error)));
  for (Value &factor : factors)
    if (!keepsTypes && getElementTypeOrSelf(factor) != result)
      factor = createLike(b, factor, result, whole(factor),
                          [&](ValueRange elements) {
                            return convertScalar(b, elements[0], result);
                          });
  return factors;
}

FailureOr<SmallVector<Value>> tc::importContraction(ImplicitLocOpBuilder &b,
                                                    linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> summed;
  for (auto [dim, type] : llvm::enumerate(op.getIteratorTypesArray()))
    if (type == utils::IteratorType::reduction)
      summed.push_back(b.getAffineDimExpr(dim));
  auto isContracted = [&](AffineExpr dim) {
    return maps[0].getResultPosition(dim) && maps[1].getResultPosition(dim) &&
           !maps[2].getResultPosition(dim);
  };
  if (!isSumOfProducts(op))
    return refuse(op,
                  "it has the maps of a matrix product, but its body is not a "
                  "sum of products of two signed operands",
                  "convert, scale or shift each operand in an elementwise op "
                  "of its own, and multiply those as floats or as i8");
  if (!maps[2].isProjectedPermutation() ||
      !llvm::all_of(summed, isContracted) ||
      maps[2].getNumResults() + summed.size() != op.getNumLoops())
    return refuse(op,
                  "the result of a product must have all parallel dimensions, "
                  "and no others",
                  "mark the loops that it lacks as reductions, and reshape it "
                  "afterwards");

  // Number the loops as the result's dimensions, and then K.
  Value init = op.getDpsInits()[0];
  unsigned rank = maps[2].getNumResults();
  SmallVector<AffineExpr> loops(op.getNumLoops(), b.getAffineDimExpr(rank));
  for (unsigned dim : llvm::seq(rank))
    loops[maps[2].getDimPosition(dim)] = b.getAffineDimExpr(dim);

  Type result = getElementTypeOrSelf(init);
  FailureOr<SmallVector<Value>> values = getFactorsOf(b, op);
  if (failed(values))
    return failure();
  SmallVector<Mapped> factors, inputs;
  for (auto [value, map] : llvm::zip(*values, maps)) {
    Mapped factor{value, map};
    if (summed.size() > 1)
      factor = mergeSummedDims(b, factor, summed);
    factors.push_back({factor.value, factor.map.replaceDimsAndSymbols(
                                         loops, {}, rank + 1, 0)});
  }
  if (!isZeroOrUndefined(init))
    inputs.push_back(whole(init));

  return SmallVector<Value>{
      createLike(b, init, result, inputs, [&](ValueRange addend) {
        return finishSum(b, createContraction(b, factors[0], factors[1]),
                         addend.empty() ? Value() : addend[0], result);
      })};
}
