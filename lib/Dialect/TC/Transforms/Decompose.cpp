//===- Decompose.cpp - tc.matmul as tc.group ------------------------------===//

#include "tc/Dialect/TC/Algorithms/ComplexMatmul.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Matmul.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCDECOMPOSE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static void decompose(MatmulOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  unsigned rank = op.getType().getRank();
  AffineExpr m = b.getAffineDimExpr(rank - 2), n = b.getAffineDimExpr(rank - 1),
             k = b.getAffineDimExpr(rank);
  auto mapFactor = [&](TypedValue<RankedTensorType> factor, AffineExpr rows,
                       AffineExpr columns, bool transposed) {
    SmallVector<AffineExpr> results;
    for (unsigned batch = rank - factor.getType().getRank(); batch < rank - 2;
         ++batch)
      results.push_back(b.getAffineDimExpr(batch));
    results.append({transposed ? columns : rows, transposed ? rows : columns});
    return Mapped{factor, AffineMap::get(rank + 1, 0, results, b.getContext())};
  };
  Mapped lhs = mapFactor(op.getA(), m, k, op.getTransposeA()),
         rhs = mapFactor(op.getB(), k, n, op.getTransposeB());
  // A dynamic batch may be 1 where the other operand has that batch too.
  for (auto [operand, other] : {std::pair(&lhs, rhs), {&rhs, lhs}})
    for (auto [dim, expr] :
         llvm::enumerate(operand->map.getResults().drop_back(2)))
      if (operand->getType().isDynamicDim(dim) &&
          withoutUnitDims(other).map.getResultPosition(expr))
        operand->broadcasts |= uint64_t{1} << dim;

  SmallVector<Mapped> inputs;
  if (readsC(op))
    inputs.push_back(mapAddend(op));
  GroupOp group =
      createGroup(b, op.getType(), getAsOpFoldResult(getMatmulSizes(b, op)),
                  inputs, [&](ValueRange addend) {
                    ContractOp sum = createContraction(b, lhs, rhs);
                    sum.setTf32(op.getPrecision() == "tf32" &&
                                sum.getLhs().getType().isF32());
                    SmallVector<Value> elements{sum};
                    llvm::append_range(elements, addend);
                    return buildEpilogue(b, op, elements);
                  });
  group.setScheduleAttr(op.getScheduleAttr());
  op.replaceAllUsesWith(group.getResult(0));
  op.erase();
}

static void decompose(CumsumOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Type element = op.getType().getElementType();
  Value sums = createLike(
      b, op.getInput(), element, whole(op.getInput()),
      [&](ValueRange elements) {
        Value term = convertScalar(b, elements[0], getCombiningType(element));
        int64_t dim = op.getDim();
        return convertScalar(b,
                             ScanOp::create(b, term.getType(),
                                            element.isInteger()
                                                ? tile::Combiner::AddI
                                                : tile::Combiner::AddF,
                                            term, ArrayRef(dim), ArrayRef(dim)),
                             element);
      });
  sums.getDefiningOp<GroupOp>().setScheduleAttr(
      op->getAttrOfType<ScheduleAttr>(kScheduleAttrName));
  op.replaceAllUsesWith(sums);
  op.erase();
}

namespace {
struct Decompose : tc::impl::TCDecomposeBase<Decompose> {
  void runOnOperation() override {
    getOperation().walk([](CumsumOp op) { decompose(op); });
    getOperation().walk([](MatmulOp op) {
      if (isa<ComplexType>(op.getType().getElementType()))
        splitComplexMatmul(op);
    });
    getOperation().walk([&](MatmulOp op) {
      if (op.getAlgorithm() == "strassen") {
        op.emitOpError("cannot be decomposed yet; run tc-strassen first");
        return signalPassFailure();
      }
      if (failed(checkSupported(op)))
        return signalPassFailure();
      decompose(op);
    });
  }
};
} // namespace
