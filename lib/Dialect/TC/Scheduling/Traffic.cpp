//===- Traffic.cpp - Rough times of a group's parts -----------------------===//

#include "tc/Dialect/TC/Scheduling/Traffic.h"

#include "tc/Dialect/TC/Utils/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tc;

double tc::guessElements(GroupOp group, DimSet dims) {
  SmallVector<OpFoldResult> sizes = group.getMixedSizes();
  double elements = 1;
  for (unsigned dim : dims.list())
    elements *= static_cast<double>(guessSize(sizes[dim]));
  return elements;
}

double tc::guessBytes(GroupOp group, unsigned array) {
  ShapedType type = group.getArrayType(array);
  DimSet dims;
  for (auto [expr, size] :
       llvm::zip(group.getMap(array).getResults(), type.getShape()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr); dim && size != 1)
      dims.insert(dim.getPosition());
  return guessElements(group, dims) *
         getStorageType(type.getElementType()).getIntOrFloatBitWidth() / 8;
}

double tc::guessBytes(GroupOp group) {
  double bytes = 0;
  for (unsigned array : llvm::seq<unsigned>(group.getMaps().size()))
    bytes += guessBytes(group, array);
  return bytes;
}

int64_t tc::countInstructions(Operation *member) {
  constexpr int64_t kLongFunction = 48, kErf = 22, kFunction = 14,
                    kDivision = 8, kComplexArithmetic = 4;
  if (member->hasTrait<OpTrait::ConstantLike>())
    return 0;
  if (auto primitive = dyn_cast<PrimitiveOpInterface>(member))
    return primitive.countInstructions();
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(member))
    return kDivision;
  if (isa<complex::CreateOp, complex::ReOp, complex::ImOp, complex::ConjOp,
          complex::NegOp, complex::AddOp, complex::SubOp, complex::MulOp>(
          member))
    return kComplexArithmetic;
  if (isa<math::SinOp, math::CosOp, math::TanOp, math::PowFOp, math::Atan2Op,
          arith::RemFOp>(member) ||
      isa<complex::ComplexDialect>(member->getDialect()))
    return kLongFunction;
  if (isa<math::ErfOp>(member))
    return kErf;
  return isa<math::MathDialect>(member->getDialect()) &&
                 !isa<math::FmaOp, math::AbsFOp>(member)
             ? kFunction
             : 1;
}

double tc::getIssueClocks(const Chip &chip, double instructions) {
  return instructions / static_cast<double>(chip.card.multiprocessors *
                                            kWarpsPerWarpgroup * kLanesPerWarp);
}
