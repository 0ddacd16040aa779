//===- Placement.cpp - How a kernel obeys tc.place ------------------------===//

#include "tc/Dialect/TC/Primitives/Placement.h"

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Utils/Groups.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// One whose slice nothing needs has no positions, and is stored as any other.
static PlaceOp getPlace(GroupOp group, unsigned result) {
  auto place = group.getYielded()[result].getDefiningOp<PlaceOp>();
  return place && place.getPositions() ? place : nullptr;
}

void tc::addPositionDims(ImplicitLocOpBuilder &host, GroupOp group,
                         unsigned result, Strided &view) {
  PlaceOp place = getPlace(group, result);
  if (!place)
    return;
  Strided positions = Strided::of(host, place.getPositions());
  for (size_t dim : llvm::seq(positions.getRank()))
    view.insertDim(dim, positions.sizes[dim], positions.strides[dim]);
}

/// Computes `value` once for the whole tile. `scalars` has what is computed.
static Value emitScalar(TileScope &scope, Value value, IRMapping &scalars) {
  GroupKernel &kernel = scope.kernel;
  ImplicitLocOpBuilder &b = scope.b;
  if (Value known = scalars.lookupOrNull(value))
    return known;
  if (value.getParentBlock() != kernel.group.getBody()) {
    scalars.map(value, kernel.getArgument(value));
  } else if (auto element = dyn_cast<BlockArgument>(value)) {
    unsigned input = element.getArgNumber();
    SmallVector<unsigned> dims = kernel.getOperandDims(input, scope.axes);
    Value view = kernel.getOperand(input, dims, GroupKernel::Access::Load)
                     .view(b, {1, 1});
    Int stored(b,
               tile::LoadElementOp::create(
                   b, view, SmallVector<Value>(dims.size(), Int::i32(b, 0))));
    scalars.map(value,
                Value(value.getType().isInteger(1) ? stored.equals(0).equals(0)
                                                   : stored));
  } else {
    for (Value operand : value.getDefiningOp()->getOperands())
      emitScalar(scope, operand, scalars);
    b.clone(*value.getDefiningOp(), scalars);
  }
  return scalars.lookup(value);
}

SmallVector<Value> tc::emitPosition(TileScope &scope, unsigned result) {
  PlaceOp place = getPlace(scope.kernel.group, result);
  if (!place)
    return {};
  IRMapping scalars;
  SmallVector<Value> indices;
  for (auto [offset, size] :
       llvm::zip(place.getOffsets(),
                 Strided::of(scope.kernel.host, place.getPositions()).sizes)) {
    // Any offset out of bounds becomes the first one past the end.
    Int count(scope.b, scope.kernel.getSize(scope.b, size));
    Int wide(scope.b, emitScalar(scope, offset, scalars));
    indices.push_back((wide < count.toI64()).select(wide.toI32(), count));
  }
  return indices;
}

namespace {
struct PlaceModel : PrimitiveOpInterface::ExternalModel<PlaceModel, PlaceOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    return {scope.get(cast<PlaceOp>(op).getValue())};
  }

  StringRef checkOperands(Operation *op) const {
    GroupDims dims(cast<GroupOp>(op->getParentOp()));
    for (Value value : getBackwardSlice(cast<PlaceOp>(op).getOffsets())) {
      Operation *member = value.getDefiningOp();
      if (!dims.of(value).empty() || !value.getType().isIntOrIndex() ||
          (member && member->getBlock() == op->getBlock() &&
           !isa<arith::ArithDialect>(member->getDialect())))
        return "the offset of a store must be integer arithmetic on scalars";
    }
    return {};
  }
};
} // namespace

void tc::attachPlacementModels(MLIRContext &context) {
  PlaceOp::attachInterface<PlaceModel>(context);
}
