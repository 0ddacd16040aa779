//===- Contractions.cpp - Sums of products in linalg ----------------------===//

#include "Contractions.h"
#include "Body.h"
#include "Reductions.h"
#include "ZeroPoints.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

bool tc::isZeroOrUndefined(Value init) {
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    init = fill.value();
  else if (auto imported = init.getDefiningOp<GroupOp>())
    init = imported.getYielded()[cast<OpResult>(init).getResultNumber()];
  return init.getDefiningOp<tensor::EmptyOp>() ||
         matchPattern(init, m_AnyZeroFloat()) || matchPattern(init, m_Zero());
}

FailureOr<SmallVector<Value>> tc::importContraction(ImplicitLocOpBuilder &b,
                                                    linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  // Zero points are scalar inputs.
  maps.erase(maps.begin() + 2, maps.end() - 1);
  SmallVector<AffineExpr> summed;
  for (auto [dim, type] : llvm::enumerate(op.getIteratorTypesArray()))
    if (type == utils::IteratorType::reduction)
      summed.push_back(b.getAffineDimExpr(dim));
  auto isContracted = [&](AffineExpr dim) {
    return maps[0].getResultPosition(dim) && maps[1].getResultPosition(dim) &&
           !maps[2].getResultPosition(dim);
  };
  if (!matchSumOfProducts(op))
    return refuse(op,
                  "it has the maps of a matrix product, but its body is not a "
                  "sum of products",
                  "write the body as out + f(a) * g(b), and do the rest before "
                  "or after it");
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
  FailureOr<ProductOperands> operands = getOperandsOf(b, op);
  if (failed(operands))
    return failure();
  SmallVector<Mapped> factors, inputs;
  for (auto [operand, map] : llvm::zip(*operands, maps)) {
    Mapped factor{operand.tensor, map};
    if (summed.size() > 1)
      factor = mergeSummedDims(b, factor, summed);
    operand.tensor = factor.value;
    factors.push_back({factor.value, factor.map.replaceDimsAndSymbols(
                                         loops, {}, rank + 1, 0)});
  }
  if (!isZeroOrUndefined(init))
    inputs.push_back(whole(init));
  Value sums = createLike(b, init, result, inputs, [&](ValueRange addend) {
    return finishSum(
        b, setSigns(createContraction(b, factors[0], factors[1]), *operands),
        addend.empty() ? Value() : addend[0], result);
  });
  return SmallVector<Value>{
      subtractZeroPoints(b, sums, *operands, [&](unsigned index) {
        AffineMap map = factors[index].map;
        int64_t k = *map.getResultPosition(b.getAffineDimExpr(rank));
        return Mapped{sumOperand(b, *operands, index, k), map.dropResult(k)};
      })};
}
