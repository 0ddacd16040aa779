//===- PrimitiveOps.cpp - The members of a group --------------------------===//

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;

#include "tc/Dialect/TC/IR/TCInterfaces.cpp.inc"

static constexpr StringLiteral kAlong = "along", kOnto = "onto";

static ArrayRef<int64_t> getDims(Operation *op, StringRef name) {
  auto dims = op->getAttrOfType<DenseI64ArrayAttr>(name);
  return dims ? dims.asArrayRef() : ArrayRef<int64_t>();
}

ArrayRef<int64_t> PrimitiveOpInterface::getAlong() {
  return getDims(*this, kAlong);
}

ArrayRef<int64_t> PrimitiveOpInterface::getOnto() {
  return getDims(*this, kOnto);
}

void PrimitiveOpInterface::setDims(ArrayRef<int64_t> along,
                                   ArrayRef<int64_t> onto) {
  for (auto [name, dims] : {std::pair(kAlong, along), {kOnto, onto}})
    if (!dims.empty())
      (*this)->setAttr(name, DenseI64ArrayAttr::get(getContext(), dims));
}

/// The static sizes of `dims` in the group around `op`.
static SmallVector<int64_t> getShape(Operation *op, ArrayRef<int64_t> dims) {
  ArrayRef<int64_t> sizes = cast<GroupOp>(op->getParentOp()).getStaticSizes();
  return llvm::map_to_vector(dims, [&](int64_t dim) { return sizes[dim]; });
}

LogicalResult ContractOp::verify() {
  Type lhs = getLhs().getType(), rhs = getRhs().getType();
  if (!lhs.isIntOrFloat() ||
      (lhs != rhs && !(lhs.isFloat(8) && rhs.isFloat(8))) ||
      lhs.isInteger() != getType().isInteger() ||
      lhs.isF64() != getType().isF64())
    return emitOpError("cannot sum products of ")
           << lhs << " and " << rhs << " in " << getType();
  if ((getUnsignedLhs() || getUnsignedRhs()) &&
      (!lhs.isInteger(8) || getNibbles()))
    return emitOpError("takes only i8 as unsigned, but has ") << lhs;

  auto window = getLhs().getDefiningOp<WindowOp>();
  if (window && window.getAllTaps())
    return emitOpError("takes a window of all taps only as its second operand");
  if (window ? getAlong() !=
                   window.getOnto().slice(1, window.getWindow().getRank() + 1)
             : getAlong().size() != 1)
    return emitOpError("must sum along one dimension, or along the taps and "
                       "the channel of a window");
  ArrayRef<int64_t> block = getDiagonalBlocks();
  if (block.empty())
    return success();
  int64_t channels = getShape(*this, getAlong()).back();
  if (!window || block.size() != 2 || block[0] < 1 || block[1] < 1 ||
      block[1] >= channels || channels % block[1] != 0)
    return emitOpError("needs a window for its diagonal blocks, whose channels "
                       "they divide into at least 2 parts");
  return success();
}

LogicalResult WindowOp::verify() {
  tile::WindowAttr window = getWindow();
  auto groups = static_cast<int64_t>(getGroups());
  int64_t count = window.getRank() + 2;
  bool isPerImage = !getAlong().empty() && std::ssize(getOnto()) > count &&
                    getOnto()[count] == getAlong().front();
  if (getAllTaps() && groups > 1)
    return emitOpError("cannot have 'all_taps' and several groups");
  if (int64_t onto = getAllTaps() ? 2 : count + isPerImage + (groups > 1);
      std::ssize(getAlong()) != count || std::ssize(getOnto()) != onto)
    return emitOpError("needs ")
           << count << " dimensions in 'along' and " << onto << " in 'onto'";
  SmallVector<int64_t> image = getShape(*this, getAlong());
  if (failed(window.verifyImage([&] { return emitOpError(); },
                                ArrayRef(image).drop_front().drop_back())))
    return failure();
  for (auto [dim, taps] :
       llvm::zip(window.getDims(), getShape(*this, getTapDims())))
    if (dim.filter != taps)
      return emitOpError("has a filter that is not the size of its window");
  if (int64_t columns = getShape(*this, getOnto()).back();
      getAllTaps() && (image.back() < 1 || columns % window.getNumTaps() != 0 ||
                       columns / window.getNumTaps() != image.back()))
    return emitOpError("needs a static number of channels, and a column for "
                       "each of them at each tap");
  if (isPerImage)
    image.front() = 1;
  if (failed(verifyCompatibleDims(
          {window.countPositions(ArrayRef(image).drop_back()),
           getShape(*this, getOnto()).front()})))
    return emitOpError("needs a row for each position of its window");
  for (int64_t channels : {image.back(), getShape(*this, getOnto()).back()})
    if (ShapedType::isStatic(channels) && channels % groups != 0)
      return emitOpError("cannot divide ")
             << channels << " channels into " << groups << " groups";
  return success();
}

LogicalResult ReduceOp::verify() {
  if (getAlong().empty() || (getOnto() && getOnto()->size() != 1))
    return emitOpError(
        "needs a dimension in 'along', and at most one in 'onto'");
  return tile::verifyCombiner(*this, getCombiner(), getType());
}

LogicalResult ScanOp::verify() {
  if (getAlong().size() != 1 || getAlong() != getOnto())
    return emitOpError("needs one dimension, both in 'along' and in 'onto'");
  return tile::verifyCombiner(*this, getCombiner(), getType());
}

LogicalResult DftOp::verify() {
  auto length = static_cast<int64_t>(getLength());
  if (length > kMaxFftLength)
    return emitOpError("is longer than the limit of ") << kMaxFftLength;
  if (tc::getPartType(getInput().getType()) != getPartType() ||
      (getPartType().isF64() && (getTf32() || getHalfScale())))
    return emitOpError("keeps its precision, and in f64 takes neither 'tf32' "
                       "nor 'half_scale'");
  if (getInverse() ? hasRealInput() : hasRealResult())
    return emitOpError("takes real input only forwards, and gives a real "
                       "result only with 'inverse'");
  int64_t before = hasRealResult() ? length / 2 + 1 : length,
          after = hasRealInput() ? length / 2 + 1 : length;
  auto hasSize = [&](ArrayRef<int64_t> dims, int64_t size, bool isReal) {
    auto shape = getShape(*this, dims);
    return shape.size() == 1 && shape[0] <= size &&
           shape[0] >= (isReal ? 2 : size);
  };
  if (!hasSize(getAlong(), before, hasRealInput()) ||
      !hasSize(getOnto(), after, hasRealResult()) ||
      (!hasRealInput() && !hasRealResult() && getAlong() != getOnto()))
    return emitOpError("must go from a dimension of size ")
           << before << " onto one of size " << after
           << ", which is the same unless a side is real; that side may be "
              "shorter, down to 2";
  return success();
}

LogicalResult LookupOp::verify() {
  auto table = cast<ShapedType>(getTable().getType());
  if (table.getRank() < 2 || table.getRank() != std::ssize(getIndices()))
    return emitOpError("needs a table of two or more dimensions, and an index "
                       "for each");
  if (getStorageType(getType()) != getStorageType(table.getElementType()))
    return emitOpError("cannot read ") << getType() << " from " << table;
  return success();
}

LogicalResult PlaceOp::verify() {
  if (!llvm::all_of((*this)->getUsers(), llvm::IsaPred<YieldOp>))
    return emitOpError("must give a result of its group, and nothing else");
  if (getPositions() &&
      getPositions().getType().getRank() != std::ssize(getOffsets()))
    return emitOpError("needs a dimension of its positions for each of its ")
           << getOffsets().size() << " offsets";
  return success();
}
