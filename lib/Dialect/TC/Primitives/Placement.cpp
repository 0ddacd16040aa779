//===- Placement.cpp - How a kernel obeys tc.place ------------------------===//
//
// The view of a placed result has a further batch dimension for each offset,
// along which it holds the slice at every offset that is in bounds. The offset
// is then one more index of the store, and the view's bounds guard it.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Emission/ScalarValues.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Utils/Ragged.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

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
    ScalarValues scalars(scope);
    SmallVector<Value> indices;
    for (auto [offset, size] : llvm::zip(
             place.getOffsets(),
             Strided::of(scope.kernel.host, place.getPositions()).sizes)) {
      // Any offset out of bounds becomes the first one past the end.
      Int count(scope.b, scope.kernel.getSize(scope.b, size));
      Int wide = scalars.get(offset);
      indices.push_back((wide < count.toI64()).select(wide.toI32(), count));
    }
    return indices;
  }

  StringRef checkOperands(Operation *op) const {
    if (!llvm::all_of(cast<PlaceOp>(op).getOffsets(), isScalarFormula))
      return "the offset of a store must be integer arithmetic";
    // Other kernels have their own reasons to choose their axes.
    auto group = cast<GroupOp>(op->getParentOp());
    GroupDims dims(group);
    DimSet placed = getPlacedDims(group, dims);
    if (placed.meets(dims.getSwept()) ||
        (!placed.empty() &&
         llvm::any_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
           return each.getStrategy() || each.getRequiredAxes();
         })))
      return "the offset of a store would vary within a tile";
    return {};
  }
};
} // namespace

void tc::attachPlacementModels(MLIRContext &context) {
  PlaceOp::attachInterface<PlaceModel>(context);
}
