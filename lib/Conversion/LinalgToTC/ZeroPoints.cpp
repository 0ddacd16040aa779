//===- ZeroPoints.cpp - Quantised sums on Tensor Cores --------------------===//

#include "ZeroPoints.h"

#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

ContractOp tc::setSigns(ContractOp contraction,
                        const ProductOperands &operands) {
  contraction.setUnsignedLhs(operands[0].isUnsigned);
  contraction.setUnsignedRhs(operands[1].isUnsigned);
  return contraction;
}

Value tc::getSummand(ImplicitLocOpBuilder &b, const ProductOperands &operands,
                     unsigned index, Value element) {
  const ProductOperand &operand = operands[index];
  Int wide(b, convertScalarToDtype(b, b.getLoc(), element, b.getI32Type(),
                                   operand.isUnsigned));
  return index == 1 && operand.zeroPoint ? wide - operand.zeroPoint : wide;
}

Value tc::sumOperand(ImplicitLocOpBuilder &b, const ProductOperands &operands,
                     unsigned index, ArrayRef<int64_t> summed) {
  Value tensor = operands[index].tensor;
  SmallVector<Value> own = getSizes(b, tensor), sizes;
  SmallVector<int64_t> dims(own.size()), along;
  for (bool isSummed : {false, true}) {
    for (auto [dim, size] : llvm::enumerate(own)) {
      if (llvm::is_contained(summed, dim) != isSummed)
        continue;
      dims[dim] = std::ssize(sizes);
      sizes.push_back(size);
      if (isSummed)
        along.push_back(dims[dim]);
    }
  }
  return createGroup(
             b,
             getTensorType(ValueRange(sizes).drop_back(along.size()),
                           b.getI32Type()),
             getAsOpFoldResult(sizes),
             Mapped{tensor, pickDims(b.getContext(), dims.size(), dims)},
             [&](ValueRange elements) {
               return ReduceOp::create(
                   b, tile::Combiner::AddI,
                   getSummand(b, operands, index, elements[0]), along);
             })
      .getResult(0);
}

Value tc::subtractZeroPoints(ImplicitLocOpBuilder &b, Value products,
                             const ProductOperands &operands,
                             function_ref<Mapped(unsigned index)> sum) {
  SmallVector<Mapped> inputs{whole(products)};
  SmallVector<Value> weights;
  for (unsigned index : llvm::seq(2U)) {
    if (Value zeroPoint = operands[1 - index].zeroPoint) {
      inputs.push_back(sum(index));
      weights.push_back(zeroPoint);
    }
  }
  if (weights.empty())
    return products;
  return createLike(
      b, products, b.getI32Type(), inputs, [&](ValueRange elements) -> Value {
        Int total(b, elements.front());
        for (auto [term, weight] : llvm::zip(elements.drop_front(), weights))
          total = total - Value(Int(b, term) * weight);
        return total;
      });
}
