//===- Scalars.cpp - Scalar code in the region of a group -----------------===//

#include "tc/Dialect/TC/Utils/Scalars.h"

#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Elements.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tc;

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

Value tc::createAssert(ImplicitLocOpBuilder &b, cf::AssertOp source,
                       Value condition, Value value) {
  OpBuilder outside(b.getInsertionBlock()->getParentOp());
  Value flag = AssertionFlagOp::create(
      outside, source.getLoc(), describeFailure(source, source.getMsg()));
  return AssertOp::create(b, source.getLoc(), condition, flag, value);
}

Value tc::createIndex(ImplicitLocOpBuilder &b, unsigned dim) {
  return arith::ExtUIOp::create(
      b, b.getI64Type(),
      IndexOp::create(b, b.getI32Type(), ArrayRef<int64_t>(dim)));
}

Value tc::createLookup(ImplicitLocOpBuilder &b, Value table,
                       ValueRange indices) {
  // A kernel's views have rows and columns, so a vector is one row.
  SmallVector<Value> all(indices);
  if (all.size() < 2) {
    ImplicitLocOpBuilder outside(b.getLoc(),
                                 b.getInsertionBlock()->getParentOp());
    auto type = cast<RankedTensorType>(table.getType());
    SmallVector<ReassociationIndices> groups(all.size(), {0, 1});
    SmallVector<OpFoldResult> sizes = resolveSizes(getEnclosingGroup(b), table);
    if (!type.hasStaticShape())
      sizes[0] = getValueOrCreateConstantIndexOp(outside, b.getLoc(), sizes[0]);
    sizes.insert(sizes.begin(), 2 - all.size(), b.getIndexAttr(1));
    table = tensor::ExpandShapeOp::create(
        outside, type.clone({1, all.empty() ? 1 : type.getDimSize(0)}), table,
        groups, sizes);
    all.insert(all.begin(), 2 - all.size(),
               arith::ConstantIntOp::create(b, 0, 64));
  }
  return LookupOp::create(b, getElementTypeOrSelf(table), table, all);
}

Type tc::getCombiningType(Type type) {
  if (type.getIntOrFloatBitWidth() >= 32)
    return type;
  Builder b(type.getContext());
  return type.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
}
