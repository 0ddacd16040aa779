//===- DeviceSlices.cpp - Slices at offsets that lie in tensors -----------===//

#include "tc/Dialect/TC/Bufferization/DeviceSlices.h"

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Elements.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static Int getInt(ImplicitLocOpBuilder &b, OpFoldResult mixed) {
  return {b, getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed)};
}

/// The dimensions of `tensor` whose size is not a static 1.
static SmallVector<int64_t> getLongDims(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return llvm::filter_to_vector(llvm::seq(type.getRank()), [&](int64_t dim) {
    return type.getDimSize(dim) != 1;
  });
}

namespace {
/// A rank-reducing slice has a reshape beside it. Its group gets the shape on
/// the far side of that, so that it can fuse with what is there.
class SliceConverter {
public:
  SliceConverter(OffsetSizeAndStrideOpInterface slice, ArrayRef<bool> onDevice,
                 ArrayRef<cf::AssertOp> checks)
      : slice(slice), onDevice(onDevice), checks(checks),
        b(slice.getLoc(), slice) {}

  SmallVector<GroupOp> convert(tensor::ExtractSliceOp op) {
    requireRoom(op.getSource());
    auto reshape = op->hasOneUse()
                       ? dyn_cast<tensor::CollapseShapeOp>(*op->user_begin())
                       : nullptr;
    if (reshape && getLongDims(reshape).size() != getLongDims(op).size())
      reshape = nullptr;
    Value part = reshape ? reshape.getResult() : op.getResult();
    GroupOp group = createPart(part, op, {}, [&](ValueRange) {
      auto indices =
          llvm::map_to_vector(op.getMixedOffsets(), [&](OpFoldResult offset) {
            return createNumber(b, offset, 64);
          });
      for (auto [own, dim] : llvm::zip(getLongDims(part), getLongDims(op)))
        indices[dim] = Int(b, createIndex(b, own)) *
                           createNumber(b, op.getMixedStrides()[dim], 64) +
                       indices[dim];
      // The checks stay off the way to the result, which a prologue may
      // compute.
      check(arith::ConstantIntOp::create(b, 1, 1));
      return readElement(b, op.getSource(), indices);
    });
    Value result = group.getResult(0);
    if (reshape)
      result = tensor::ExpandShapeOp::create(b, op.getType(), result,
                                             reshape.getReassociationIndices(),
                                             op.getMixedSizes());
    op.replaceAllUsesWith(result);
    op.erase();
    return {group};
  }

  SmallVector<GroupOp> convert(tensor::InsertSliceOp op) {
    requireRoom(op.getDest());
    Operation *reshape = op.getSource().getDefiningOp<tensor::ExpandShapeOp>();
    if (reshape && !keepsSizes(reshape))
      reshape = nullptr;
    Value part = reshape ? reshape->getOperand(0) : op.getSource();

    // Each offset has a group of its own, which fusion takes in if it can.
    SmallVector<GroupOp> groups;
    SmallVector<Mapped> inputs{whole(part)};
    unsigned next = op.getOffsetSizeAndStrideStartOperandIndex();
    for (auto [offset, isOnDevice] :
         llvm::zip(op.getMixedOffsets(), onDevice)) {
      if (isOnDevice) {
        groups.push_back(createGroup(
            b, RankedTensorType::get({}, b.getI64Type()), {}, {},
            [&](ValueRange) -> Value { return createNumber(b, offset, 64); }));
        inputs.push_back(whole(groups.back().getResult(0)));
        op->setOperand(next, PlaceOffsetOp::create(b, b.getIndexType()));
      }
      next += isa<Value>(offset);
    }
    groups.push_back(
        createPart(part, op.getSource(), inputs, [&](ValueRange all) -> Value {
          return PlaceOp::create(b, all.front().getType(), check(all.front()),
                                 all.drop_front(), Value());
        }));

    Value placed = groups.back().getResult(0);
    if (reshape) {
      reshape = b.clone(*reshape);
      reshape->setOperand(0, std::exchange(placed, reshape->getResult(0)));
    }
    op.getSourceMutable().set(placed);
    return groups;
  }

private:
  /// The host checks that the slice would fit at an offset of 0.
  void requireRoom(Value tensor) {
    for (auto [dim, mixed, step, all] :
         llvm::enumerate(slice.getMixedSizes(), slice.getMixedStrides(),
                         resolveSizes(slice, tensor))) {
      if (!onDevice[dim])
        continue;
      Int size = getInt(b, mixed), extent = getInt(b, all);
      Int last = (extent - 1) / getInt(b, step).maxSigned(1);
      Value fits =
          size.equals(0) | ((size - 1 < extent) & (size - 1 < last + 1));
      if (!matchPattern(fits, m_One()))
        cf::AssertOp::create(
            b, fits,
            describeFailure(slice, "the slice is out of bounds in dimension " +
                                       Twine(dim)));
    }
  }

  /// A group with the type of `part`, which is `full` less some sizes of 1.
  GroupOp createPart(Value part, Value full, ArrayRef<Mapped> inputs,
                     BodyBuilder body) {
    auto type = cast<RankedTensorType>(part.getType());
    SmallVector<OpFoldResult> sizes(type.getRank(), b.getIndexAttr(1));
    for (auto [own, dim] : llvm::zip(getLongDims(part), getLongDims(full)))
      sizes[own] = slice.getMixedSizes()[dim];
    return createGroup(b, type, sizes, inputs, body);
  }

  Value check(Value value) {
    for (cf::AssertOp each : checks)
      value = createAssert(b, each, each.getArg(), value);
    return value;
  }

  OffsetSizeAndStrideOpInterface slice;
  ArrayRef<bool> onDevice;
  ArrayRef<cf::AssertOp> checks;
  ImplicitLocOpBuilder b;
};
} // namespace

SmallVector<GroupOp>
tc::convertDeviceSlice(OffsetSizeAndStrideOpInterface slice,
                       ArrayRef<bool> onDevice, ArrayRef<cf::AssertOp> checks) {
  SliceConverter converter(slice, onDevice, checks);
  if (auto extract = dyn_cast<tensor::ExtractSliceOp>(*slice))
    return converter.convert(extract);
  return converter.convert(cast<tensor::InsertSliceOp>(*slice));
}

//===----------------------------------------------------------------------===//
// Bufferizing an update
//===----------------------------------------------------------------------===//

static PlaceOffsetOp getDeviceOffset(OpFoldResult offset) {
  auto value = dyn_cast<Value>(offset);
  return value ? value.getDefiningOp<PlaceOffsetOp>() : nullptr;
}

bool tc::hasDeviceOffset(tensor::InsertSliceOp insert) {
  return llvm::any_of(insert.getMixedOffsets(), [](OpFoldResult offset) {
    return getDeviceOffset(offset) != nullptr;
  });
}

/// What `index` adds to the position along `dim`, or null if it is no such sum.
static OpFoldResult getOrigin(Value index, unsigned dim) {
  if (matchPosition(index) == dim)
    return Builder(index.getContext()).getIndexAttr(0);
  auto sum = index.getDefiningOp<arith::AddIOp>();
  return sum && matchPosition(sum.getLhs()) == dim ? OpFoldResult(sum.getRhs())
                                                   : nullptr;
}

bool tc::readsOwnPlace(LookupOp lookup, tensor::InsertSliceOp insert) {
  auto group = cast<GroupOp>(lookup->getParentOp());
  auto place = group.getYielded().front().getDefiningOp<PlaceOp>();
  // A vector is read as one row.
  Value table = lookup.getTable();
  int64_t rank = insert.getType().getRank();
  if (auto row = table.getDefiningOp<tensor::ExpandShapeOp>();
      row && rank == 1 && row.getType().getRank() == 2 &&
      row.getType().getDimSize(0) == 1)
    table = row.getSrc();
  SmallVector<int64_t> own = getLongDims(group.getResult(0)),
                       dims = getLongDims(insert.getSource());
  if (!place || table != insert.getDest() || own.size() != dims.size() ||
      insert.getSourceType().getRank() != rank ||
      !llvm::all_of(insert.getMixedStrides(), isOneInteger) ||
      llvm::any_of(group.getPrimitives(), [&](PrimitiveOpInterface each) {
        return !each.getAlong().empty() &&
               getBackwardSlice(each->getOperands()).contains(lookup);
      }))
    return false;

  auto origins =
      llvm::to_vector_of<OpFoldResult>(lookup.getIndices().take_back(rank));
  for (auto [first, dim] : llvm::zip(own, dims))
    origins[dim] =
        getOrigin(cast<Value>(origins[dim]), group.getResultDims()[first]);
  auto next = place.getOffsets().begin();
  for (auto [origin, offset] : llvm::zip(origins, insert.getMixedOffsets())) {
    auto value = dyn_cast_if_present<Value>(origin);
    auto fromHost =
        value ? value.getDefiningOp<arith::IndexCastUIOp>() : nullptr;
    if (getDeviceOffset(offset))
      offset = *next++;
    else if (fromHost)
      origin = fromHost.getIn();
    if (!origin || !isEqualConstantIntOrValue(origin, offset))
      return false;
  }
  return true;
}

void tc::bindPositions(ImplicitLocOpBuilder &b, tensor::InsertSliceOp insert,
                       GroupOp producer, const Strided &whole) {
  Strided positions{whole.base, whole.offset};
  for (auto [dim, offset, size, step] :
       llvm::enumerate(insert.getMixedOffsets(), insert.getMixedSizes(),
                       insert.getMixedStrides())) {
    PlaceOffsetOp unknown = getDeviceOffset(offset);
    if (!unknown)
      continue;
    Int reach = (getInt(b, size) - 1).maxSigned(0) * getInt(b, step);
    positions.insertDim(positions.getRank(),
                        (Int(b, whole.sizes[dim]) - reach).maxSigned(0),
                        whole.strides[dim]);
    unknown.replaceAllUsesWith(Value(getInt(b, b.getIndexAttr(0))));
    unknown.erase();
  }
  auto place = cast<PlaceOp>(producer.getYielded().front().getDefiningOp());
  place.getPositionsMutable().assign(positions.build(b));
}
