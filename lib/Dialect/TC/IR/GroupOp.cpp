//===- GroupOp.cpp - tc.group ---------------------------------------------===//

#include "tc/Dialect/TC/IR/GroupDims.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

//===----------------------------------------------------------------------===//
// Accessors
//===----------------------------------------------------------------------===//

SmallVector<OpFoldResult> GroupOp::getMixedSizes() {
  return getMixedValues(getStaticSizes(), getSizes(), getContext());
}

Value GroupOp::getArray(unsigned index) {
  if (index < getIns().size())
    return getIns()[index];
  index -= getIns().size();
  return isOnMemory() ? getInto()[index] : Value(getResult(index));
}

SmallVector<int64_t> GroupOp::getResultDims(unsigned index) {
  return llvm::map_to_vector(getResultMap(index).getResults(),
                             [](AffineExpr dim) -> int64_t {
                               return cast<AffineDimExpr>(dim).getPosition();
                             });
}

SmallVector<OpFoldResult> GroupOp::getResultSizes(unsigned index) {
  SmallVector<OpFoldResult> sizes = getMixedSizes();
  return llvm::map_to_vector(getResultDims(index),
                             [&](int64_t dim) { return sizes[dim]; });
}

SmallVector<PrimitiveOpInterface> GroupOp::getPrimitives() {
  return llvm::to_vector(getOps<PrimitiveOpInterface>());
}

void GroupOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (llvm::any_of(*getBody(), [](Operation &member) {
        return hasEffect<MemoryEffects::Write>(&member);
      }))
    effects.emplace_back(MemoryEffects::Write::get());
  if (!isOnMemory())
    return;
  for (OpOperand &operand : getInsMutable())
    effects.emplace_back(MemoryEffects::Read::get(), &operand);
  for (Operation &member : *getBody())
    for (OpOperand &table : member.getOpOperands())
      if (isa<MemRefType>(table.get().getType()))
        effects.emplace_back(MemoryEffects::Read::get(), &table);
  for (MutableOperandRange written : {getScratchMutable(), getIntoMutable()})
    for (OpOperand &operand : written)
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
}

LogicalResult GroupOp::reifyResultShapes(OpBuilder &b,
                                         ReifiedRankedShapedTypeDims &shapes) {
  for (unsigned index : llvm::seq(getNumResults())) {
    SmallVector<OpFoldResult> &sizes =
        shapes.emplace_back(getResultSizes(index));
    for (auto [size, known] : llvm::zip(sizes, getOutputType(index).getShape()))
      size = ShapedType::isStatic(known)
                 ? OpFoldResult(b.getIndexAttr(known))
                 : getValueOrCreateConstantIndexOp(b, getLoc(), size);
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Verification
//===----------------------------------------------------------------------===//

static LogicalResult verifyArray(GroupOp op, unsigned index) {
  ShapedType type = op.getArrayType(index);
  AffineMap map = op.getMap(index);
  bool isInput = index < op.getIns().size();
  if (isa<MemRefType>(type) != op.isOnMemory())
    return op.emitOpError("cannot mix tensors and memrefs");
  if (map.getNumDims() != op.getNumDims() || map.getNumSymbols() != 0 ||
      map.getNumResults() != type.getRank() ||
      !(isInput ? isProjection(map) : map.isProjectedPermutation()))
    return op.emitOpError("needs a map from ")
           << op.getNumDims() << " dimensions onto those of " << type;
  for (auto [size, expr] : llvm::zip(type.getShape(), map.getResults())) {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    if (!dim || (isInput && size == 1))
      continue;
    int64_t own = op.getStaticSizes()[dim.getPosition()];
    if (failed(verifyCompatibleDims({size, own})))
      return op.emitOpError("has a size of ")
             << own << " along dimension " << dim.getPosition() << ", but "
             << type << " has " << size;
  }
  return success();
}

LogicalResult GroupOp::verify() {
  if (getInto().empty() == getResults().empty())
    return emitOpError("needs either results or memrefs to write into");
  if (getScratch() && !isOnMemory())
    return emitOpError("has no use for scratch memory");
  if (getNumDims() > kMaxGroupDims)
    return emitOpError("has ")
           << getNumDims() << " dimensions, but the limit is " << kMaxGroupDims;
  if (llvm::any_of(getStaticSizes(), [](int64_t size) {
        return size < 0 && ShapedType::isStatic(size);
      }))
    return emitOpError("has a negative size");
  if (failed(verifyListOfOperandsOrIntegers(*this, "size", getNumDims(),
                                            getStaticSizes(), getSizes())))
    return failure();
  if (getMaps().size() != getIns().size() + getNumOutputs() ||
      (!getBroadcasts().empty() && getBroadcasts().size() != getIns().size()))
    return emitOpError("needs a map for each input and result, and no "
                       "'broadcasts' or one for each input");
  for (unsigned index : llvm::seq<unsigned>(getMaps().size()))
    if (failed(verifyArray(*this, index)))
      return failure();

  Block *body = getBody();
  auto holds = [&](ValueRange scalars, unsigned first, unsigned count) {
    return scalars.size() == count &&
           llvm::all_of(llvm::seq(count), [&](unsigned index) {
             return getStorageType(scalars[index].getType()) ==
                    getStorageType(
                        getArrayType(first + index).getElementType());
           });
  };
  if (body->empty() || !isa<YieldOp>(body->back()) ||
      !holds(body->getArguments(), 0, getIns().size()) ||
      !holds(getYielded(), getIns().size(), getNumOutputs()))
    return emitOpError(
        "needs a region from its inputs' elements to its results'");

  // The verifiers of the members rely on this.
  for (Operation &member : body->without_terminator()) {
    auto primitive = dyn_cast<PrimitiveOpInterface>(member);
    if (!primitive && !isScalarComputation(&member))
      return member.emitOpError(
          "cannot be compiled: it is not elementwise arithmetic");
    if (!primitive)
      continue;
    for (ArrayRef<int64_t> dims : {primitive.getAlong(), primitive.getOnto()})
      for (int64_t dim : dims)
        if (dim < 0 || dim >= getNumDims() || llvm::count(dims, dim) > 1)
          return member.emitOpError("names dimension ")
                 << dim << " twice, or its group lacks it";
  }
  return success();
}

LogicalResult GroupOp::verifyRegions() {
  GroupDims dims(*this);
  for (auto [index, value] : llvm::enumerate(getYielded()))
    if (DimSet lost = dims.of(value) - dims.ofResult(index); !lost.empty())
      return emitOpError("gives a value that varies along dimension ")
             << lost.list().front() << ", which the map of result " << index
             << " lacks";
  return success();
}

//===----------------------------------------------------------------------===//
// What a group may hold
//===----------------------------------------------------------------------===//

bool tc::isProjection(AffineMap map) {
  return map.dropZeroResults().isProjectedPermutation();
}

Type tc::getStorageType(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return IntegerType::get(
        element.getContext(),
        2 * complex.getElementType().getIntOrFloatBitWidth());
  return element.isInteger(1) ? IntegerType::get(element.getContext(), 8)
                              : element;
}

bool tc::isScalarComputation(Operation *op) {
  auto isNumber = [](Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    return complex ? isa<FloatType>(complex.getElementType())
                   : type.isSignlessIntOrFloat();
  };
  return (op->hasTrait<OpTrait::Elementwise>() ||
          op->hasTrait<OpTrait::ConstantLike>() ||
          isa_and_present<complex::ComplexDialect>(op->getDialect())) &&
         llvm::all_of(op->getResultTypes(), isNumber);
}
