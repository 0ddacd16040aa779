//===- Indexing.cpp - tc.index, tc.lookup and tc.assert -------------------===//

#include "tc/Dialect/TC/Emission/ScalarValues.h"
#include "tc/Dialect/TC/Primitives/Primitives.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Finds how the indices of a look-up change within a run of neighbouring
/// columns, like Triton's axis analysis. A run starts at a multiple of its
/// length, unless the tile is peeled.
class RunAnalysis {
public:
  enum Kind {
    /// It is the same in the whole run.
    Uniform,
    /// It counts up from a multiple of the run's length.
    Ramp,
    Unknown
  };

  explicit RunAnalysis(TileScope &scope)
      : dims(scope.kernel.dims), columns(scope.axes[1]),
        isPeeled(scope.isPeeled()) {}

  Kind get(Value value) {
    if (!dims.of(value).contains(columns))
      return Uniform;
    if (auto known = kinds.find(value); known != kinds.end())
      return known->second;
    Kind kind = value.getDefiningOp() ? find(value.getDefiningOp()) : Unknown;
    return kinds[value] = kind;
  }

  /// The answers hold for runs whose length divides this, and all of `counts`.
  int64_t length = kVectorBytes;
  /// These are values of the host.
  SmallVector<Value> counts;

private:
  Kind find(Operation *op) {
    if (isa<IndexOp>(op))
      return isPeeled ? Unknown : Ramp;
    if (auto primitive = dyn_cast<PrimitiveOpInterface>(op);
        primitive &&
        !(primitive.getAlong().empty() && primitive.getOnto().empty()))
      return Unknown;
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return get(operand); });
    auto are = [&](ArrayRef<Kind> wanted) {
      return ArrayRef(operands) == wanted;
    };
    if (llvm::count(operands, Uniform) == std::ssize(operands))
      return Uniform;
    if (isa<arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp>(op) &&
        op->getResult(0).getType().getIntOrFloatBitWidth() >= 32)
      return operands.front();
    if (isa<arith::SelectOp>(op) && are({Uniform, Ramp, Ramp}))
      return Ramp;
    if (isa<arith::AddIOp>(op) && are({Uniform, Ramp})) {
      requireMultiple(op->getOperand(0));
      return Ramp;
    }
    if (!are({Ramp, Uniform}))
      return Unknown;

    requireMultiple(op->getOperand(1));
    if (isa<arith::AddIOp, arith::SubIOp, arith::RemUIOp>(op))
      return Ramp;
    using enum arith::CmpIPredicate;
    auto test = dyn_cast<arith::CmpIOp>(op);
    return isa<arith::DivUIOp>(op) ||
                   (test && llvm::is_contained({ult, slt, uge, sge},
                                               test.getPredicate()))
               ? Uniform
               : Unknown;
  }

  /// Shortens the runs until their length divides `value`.
  void requireMultiple(Value value) {
    if (!multiples.insert(value).second)
      return;
    Operation *op = value.getDefiningOp();
    if (std::optional<int64_t> known = getConstantIntValue(value)) {
      length = std::gcd(length, *known % length);
    } else if (value.getType().isIndex()) {
      counts.push_back(value);
    } else if (isa_and_present<arith::MulIOp>(op)) {
      requireMultiple(op->getOperand(1));
    } else if (isa_and_present<arith::AddIOp, arith::SubIOp, arith::SelectOp,
                               arith::ExtUIOp, arith::ExtSIOp, arith::TruncIOp,
                               arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
      for (Value term : op->getOperands().drop_front(isa<arith::SelectOp>(op)))
        requireMultiple(term);
    } else {
      length = 1;
    }
  }

  const GroupDims &dims;
  unsigned columns;
  bool isPeeled;
  DenseMap<Value, Kind> kinds;
  DenseSet<Value> multiples;
};

struct IndexModel : PrimitiveOpInterface::ExternalModel<IndexModel, IndexOp> {
  bool isPointwise(Operation *) const { return true; }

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
  /// It tests its bounds, computes an address and loads.
  int64_t countInstructions(Operation *) const { return 3; }

  bool isPointwise(Operation *) const { return true; }

  SmallVector<Numbers> emitTiles(Operation *op, TileScope &scope,
                                 ArrayRef<Operation *>) const {
    auto lookup = cast<LookupOp>(op);
    // A thread would otherwise load the same index for each of its elements.
    if (ScalarValues::canCompute(scope, lookup))
      return {{tensor::SplatOp::create(scope.b, ScalarValues(scope).get(lookup),
                                       scope.getTileType(lookup.getType()))}};
    auto indices = llvm::map_to_vector(
        lookup.getIndices(), [&](Value index) { return scope.get(index).re; });
    GroupKernel &kernel = scope.kernel;
    Strided table = Strided::of(kernel.host, lookup.getTable());
    RunAnalysis runs(scope);
    RunAnalysis::Kind last = runs.get(lookup.getIndices().back());
    if (llvm::any_of(lookup.getIndices().drop_back(), [&](Value index) {
          return runs.get(index) != RunAnalysis::Uniform;
        }))
      last = RunAnalysis::Unknown;

    bool isContiguous = last == RunAnalysis::Ramp && runs.length > 1;
    int64_t bytes = isContiguous ? getRunBytes(kernel, table, runs)
                                 : table.getElementBytes();
    Value memref;
    if (last == RunAnalysis::Uniform && runs.length > 1 &&
        getStaticValue(table.sizes.back()) != 1) {
      // A table of one column leaves the other accesses as wide as they are.
      Value one = arith::ConstantIndexOp::create(kernel.host, 1);
      table.insertDim(table.getRank(), one, one);
      memref = kernel.addArgument(table.build(kernel.host));
      indices.push_back(arith::ConstantOp::create(
          scope.b, scope.b.getZeroAttr(indices.back().getType())));
    } else {
      memref = kernel.getTable(lookup.getTable());
    }
    Type type = scope.getTileType(table.getElementType());
    Value view = tile::ViewOp::create(
        scope.b, tile::getViewType(type), memref, Value(), bytes,
        getConstantIntValue(table.sizes.back()) ? 1 : bytes);
    Value found =
        tile::LookupOp::create(scope.b, type, view, indices, isContiguous);
    return {scope.fromStorage(found, lookup.getType())};
  }

  /// The bytes of the widest load that stays within a run and within a row.
  static int64_t getRunBytes(GroupKernel &kernel, const Strided &table,
                             const RunAnalysis &runs) {
    int64_t element = table.getElementBytes();
    if (getStaticValue(table.strides.back()) != 1)
      return element;
    SmallVector<Value> counts = table.getRowStarts(table.getRank() - 1);
    counts.push_back(table.sizes.back());
    llvm::append_range(counts, runs.counts);
    int64_t most = std::min(runs.length * element, kVectorBytes);
    // A look-up is not worth sending a GEMM to its general variant.
    return fetches(kernel.group)
               ? std::gcd(Alignment::of(counts, element).proven, most)
               : kernel.site.promise(counts, element, most);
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
