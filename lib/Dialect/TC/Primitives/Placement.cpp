//===- Placement.cpp - How a kernel obeys tc.place ------------------------===//
//
// The view of a placed result has a further batch dimension for each offset,
// along which it holds the slice at every offset that is in bounds. The offset
// is then one more index of the store, and the view's bounds guard it.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Utils/Groups.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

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

namespace {
struct PlaceModel : PrimitiveOpInterface::ExternalModel<PlaceModel, PlaceOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    return {scope.get(cast<PlaceOp>(op).getValue())};
  }

  /// This is null until bufferization, and if nothing uses the slice.
  Value getPlaces(Operation *op) const {
    return cast<PlaceOp>(op).getPositions();
  }

  SmallVector<Value> emitPlace(Operation *op, TileScope &scope) const {
    auto place = cast<PlaceOp>(op);
    IRMapping scalars;
    SmallVector<Value> indices;
    for (auto [offset, size] : llvm::zip(
             place.getOffsets(),
             Strided::of(scope.kernel.host, place.getPositions()).sizes)) {
      // Any offset out of bounds becomes the first one past the end.
      Int count(scope.b, scope.kernel.getSize(scope.b, size));
      Int wide(scope.b, emitScalar(scope, offset, scalars));
      indices.push_back((wide < count.toI64()).select(wide.toI32(), count));
    }
    return indices;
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
