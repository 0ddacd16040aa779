//===- Call.cpp - A function with the sizes of one call -------------------===//
//
// The kernels stay those that were compiled for any size. Only the host code
// learns the call's sizes, so that its branches and its views fold.
//
//===----------------------------------------------------------------------===//

#include "Call.h"
#include "Costs.h"
#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Utils/Folding.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;

/// Null for a type that no call passes.
static TypedAttr readScalar(Type type, const void *data) {
  if (type.isF32())
    return FloatAttr::get(type, *static_cast<const float *>(data));
  if (type.isF64())
    return FloatAttr::get(type, *static_cast<const double *>(data));
  if (type.isInteger(32))
    return IntegerAttr::get(type, *static_cast<const int32_t *>(data));
  if (type.isInteger(64) || type.isIndex())
    return IntegerAttr::get(type, *static_cast<const int64_t *>(data));
  return {};
}

void tc::bindCall(func::FuncOp function, ArrayRef<TcTensor> call) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  for (auto [argument, given] : llvm::zip(function.getArguments(), call)) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type) {
      if (TypedAttr value = readScalar(argument.getType(), given.data))
        argument.replaceAllUsesWith(arith::ConstantOp::create(b, value));
      continue;
    }
    // The addresses decide whether an update first copies its tensor.
    for (Operation *user : argument.getUsers())
      if (given.data && isa<memref::ExtractAlignedPointerAsIndexOp>(user))
        user->replaceAllUsesWith(arith::ConstantIndexOp::create(
            b, reinterpret_cast<intptr_t>(given.data)));
    if (type.hasStaticShape())
      continue;
    argument.setType(type.clone(ArrayRef(given.sizes, type.getRank())));
    auto general = memref::CastOp::create(b, type, argument);
    argument.replaceAllUsesExcept(general, general);
  }
  function.setType(b.getFunctionType(function.front().getArgumentTypes(),
                                     function.getResultTypes()));

  RewritePatternSet patterns(function.getContext());
  populateExactFolds(patterns);
  populateExactCanonicalizations(patterns);
  applyPatternsExactly(function, std::move(patterns));
}

void tc::bindKernel(tile::LaunchOp launch, tile::KernelOp kernel) {
  ScratchBuilder b(launch);
  for (auto [argument, passed] :
       llvm::zip(kernel.getBody()->getArguments(), launch.getArguments()))
    if (isa<MemRefType>(passed.getType()))
      argument.setType(Strided::of(b, passed).build(b).getType());
}

double tc::countUsefulFlops(GroupOp group, ContractOp product) {
  // An operand that is broadcast lacks a dimension, which the work still has.
  GemmDims roles(Gemm(group).getProduct(product), GroupDims(group));
  SmallVector<OpFoldResult> sizes = group.getMixedSizes();
  double flops = 2;
  for (unsigned dim : (roles.work | roles.depth).list())
    flops *=
        toCount(getConstantIntValue(sizes[dim]).value_or(ShapedType::kDynamic));
  return flops;
}
