//===- Indexing.cpp - tc.index, tc.lookup and tc.assert -------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Target/Chip.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;

/// The bytes that the type of a table shows to divide the start of each row.
static int64_t getAlignment(MemRefType table) {
  auto [starts, offset] = table.getStridesAndOffset();
  starts.back() = offset;
  int64_t count = kVectorBytes;
  for (int64_t start : starts)
    count = ShapedType::isDynamic(start) ? 1 : std::gcd(count, start);
  return std::min(count * tile::getElementBytes(table), kVectorBytes);
}

/// Whether each row of the tile reads a run of one row of the table, which
/// starts where the tile's columns do.
static bool followsColumns(LookupOp op, TileScope &scope) {
  unsigned columns = scope.axes[1];
  auto widened = op.getIndices().back().getDefiningOp<arith::ExtUIOp>();
  auto last = widened ? widened.getIn().getDefiningOp<IndexOp>() : nullptr;
  return last && last.getDim() == columns &&
         llvm::none_of(op.getIndices().drop_back(), [&](Value index) {
           return scope.kernel.dims.of(index).contains(columns);
         });
}

namespace {
struct IndexModel : PrimitiveOpInterface::ExternalModel<IndexModel, IndexOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    unsigned dim = cast<IndexOp>(op).getDim();
    if (!scope.kernel.space.isUnit(dim))
      return {{scope.getPositions(dim)}};
    Type type = scope.getTileType(scope.b.getI32Type());
    return {{arith::ConstantOp::create(scope.b, scope.b.getZeroAttr(type))}};
  }
};

struct LookupModel
    : PrimitiveOpInterface::ExternalModel<LookupModel, LookupOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    auto lookup = cast<LookupOp>(op);
    auto indices = llvm::map_to_vector(
        lookup.getIndices(), [&](Value index) { return scope.get(index).re; });
    Value table = scope.kernel.getTable(lookup.getTable());
    auto stored = cast<MemRefType>(table.getType());
    Type type = scope.getTileType(stored.getElementType());
    Value view = tile::ViewOp::create(scope.b, tile::getViewType(type), table,
                                      Value(), getAlignment(stored));
    Value found = tile::LookupOp::create(scope.b, type, view, indices,
                                         followsColumns(lookup, scope));
    return {scope.fromStorage(found, lookup.getType())};
  }
};

struct AssertModel
    : PrimitiveOpInterface::ExternalModel<AssertModel, AssertOp> {
  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    auto check = cast<AssertOp>(op);
    Value holds = scope.get(check.getCondition()).re;
    Numbers value = scope.get(check.getValue());
    tile::AssertOp::create(scope.b, op->getLoc(), holds,
                           scope.kernel.getArgument(check.getFlag()));
    return {value};
  }
};
} // namespace

void tc::attachIndexingModels(MLIRContext &context) {
  AssertOp::attachInterface<AssertModel>(context);
  IndexOp::attachInterface<IndexModel>(context);
  LookupOp::attachInterface<LookupModel>(context);
}
