//===- Positions.cpp - Indices and look-ups, on tiles ---------------------===//

#include "Positions.h"
#include "Host.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

LogicalResult tc::prepareTables(FusedOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  DenseMap<Value, Value> prepared;
  for (LookupOp lookup : op.getOps<LookupOp>()) {
    Value &table = prepared[lookup.getTable()];
    if (!table) {
      Strided view = Strided::of(b, lookup.getTable());
      if (failed(checkSizes(lookup.getLoc(), view.sizes)))
        return failure();
      table = view.build(b);
    }
    lookup.getTableMutable().set(table);
  }
  return success();
}

void tc::renumberDims(FusedOp op, const LoopNest &nest) {
  // The nest has no dimension of size 1.
  auto renumber = [&](auto nested, Value ifUnit) {
    auto place = nest.places.find(nested.getDim());
    if (place != nest.places.end())
      return nested.setDim(place->second);
    nested.replaceAllUsesWith(ifUnit);
    nested.erase();
  };
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  Value zero = Int::i32(b, 0);
  op.walk([&](IndexOp index) { renumber(index, zero); });
  op.walk([&](ReduceOp reduce) {
    // The output may say more of the length than the op does.
    if (nest.row && getUpperBound(nest.sizes[*nest.row]) <
                        getUpperBound(reduce.getLength()))
      reduce.getLengthMutable().set(nest.sizes[*nest.row]);
    renumber(reduce, reduce.getInput());
  });
}

Value tc::emitPositions(ImplicitLocOpBuilder &b, tile::Coord shape,
                        ValueRange place, size_t dim) {
  auto type = RankedTensorType::get(shape, b.getI32Type());
  if (dim + 2 < place.size())
    return tensor::SplatOp::create(b, place[dim], type);
  size_t axis = dim + 2 - place.size();
  Int first(b,
            tensor::SplatOp::create(b, Int(b, place[dim]) * shape[axis], type));
  return first + tile::IotaOp::create(b, type, axis).getResult();
}

/// Whether the definition of `tile` shows that it has one value in each row.
static bool isSameAlongRows(Value tile) {
  SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    auto iota = dyn_cast_if_present<tile::IotaOp>(op);
    auto load = dyn_cast_if_present<tile::LoadOp>(op);
    if (op && op->hasTrait<OpTrait::Elementwise>())
      reached.insert_range(op->getOperands());
    else if (!isa_and_present<arith::ConstantOp, tensor::SplatOp>(op) &&
             !(iota && iota.getDim() == 0) &&
             !(load && load.getViewOp().getStrides().back() == 0))
      return false;
  }
  return true;
}

/// The bytes that the type of a table shows to divide the start of each row.
static int64_t getAlignment(MemRefType table) {
  auto [starts, offset] = table.getStridesAndOffset();
  starts.back() = offset;
  int64_t count = kVectorBytes;
  for (int64_t start : starts)
    count = ShapedType::isDynamic(start) ? 1 : std::gcd(count, start);
  return std::min(count * tile::getElementBytes(table), kVectorBytes);
}

Value tc::emitLookup(ImplicitLocOpBuilder &b, Value table, ValueRange indices,
                     bool followsColumns) {
  auto stored = cast<MemRefType>(table.getType());
  Type type = cast<ShapedType>(indices.front().getType())
                  .clone(stored.getElementType());
  Value view = tile::ViewOp::create(b, tile::getViewType(type), table, Value(),
                                    getAlignment(stored));
  return tile::LookupOp::create(
      b, type, view, indices,
      followsColumns && llvm::all_of(indices.drop_back(), isSameAlongRows));
}
