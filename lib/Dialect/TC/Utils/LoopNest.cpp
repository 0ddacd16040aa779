//===- LoopNest.cpp - A tc.fused as a kernel sees it ----------------------===//

#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tc/Dialect/TC/Utils/Fused.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;

/// Guesses a product, such as the pixels of a batch of images, factor by
/// factor.
static int64_t guessProduct(Value size, int64_t unknown) {
  constexpr int64_t kUnknownFactor = 32;
  int64_t product = 1, least = 0;
  while (size) {
    auto outer = size.getDefiningOp<arith::MulIOp>();
    Value factor = outer ? outer.getRhs() : size;
    size = outer ? outer.getLhs() : Value();
    bool isKnown =
        getConstantIntValue(factor) || factor.getDefiningOp<arith::MinSIOp>();
    product =
        std::min(product * (isKnown ? std::clamp<int64_t>(guessSize(factor), 0,
                                                          tile::kMaxExtent)
                                    : kUnknownFactor),
                 tile::kMaxExtent);
    least = isKnown ? least : unknown;
  }
  return std::max(product, least);
}

int64_t tc::guessSize(Value size) {
  constexpr int64_t kUnknownSize = 4096;
  if (auto bounded = size.getDefiningOp<arith::MinSIOp>())
    return std::min(guessSize(bounded.getLhs()), guessSize(bounded.getRhs()));
  if (size.getDefiningOp<arith::MulIOp>())
    return guessProduct(size, kUnknownSize);
  return getConstantIntValue(size).value_or(kUnknownSize);
}

int64_t tc::getUpperBound(Value size) {
  if (auto bounded = size.getDefiningOp<arith::MinSIOp>())
    return std::min(getUpperBound(bounded.getLhs()),
                    getUpperBound(bounded.getRhs()));
  return getConstantIntValue(size).value_or(INT64_MAX);
}

Strided tc::getWindowed(ImplicitLocOpBuilder &b, FusedOp op, unsigned index) {
  Strided view = Strided::of(b, op.getOperand(index));
  applyPermutationToVector(view.sizes, op.getWindowedOrder(index));
  applyPermutationToVector(view.strides, op.getWindowedOrder(index));
  return view;
}

/// Moves a dimension of `view` to another place among the others.
static void moveDim(Strided &view, size_t from, size_t to) {
  auto [size, stride] = view.eraseDim(from);
  view.insertDim(to, size, stride);
}

namespace {
/// All operands over the same dimensions. A factor has K after them.
class Normalizer {
public:
  Normalizer(ImplicitLocOpBuilder &b, FusedOp op)
      : b(b), op(op), zero(arith::ConstantIndexOp::create(b, 0)),
        one(arith::ConstantIndexOp::create(b, 1)) {
    nest.output = Strided::of(b, op.getInto());
    if (op.dropsRow()) {
      nest.output.sizes.push_back(op.getFirstReduction().getLength());
      nest.output.strides.push_back(zero);
    }
    op.walk([&](IndexOp index) { mark(index.getDim()); });
    op.walk([&](ReduceOp reduce) { mark(reduce.getDim()); });
    for (auto [index, value, map] :
         llvm::enumerate(op.getMappedOperands(), op.getIndexingMaps()))
      (index < op.getFactors().size() ? nest.factors : nest.inputs)
          .push_back(index < op.getNumWindowed() ? getWindowed(b, op, index)
                                                 : applyMap({value, map}));
  }

  LoopNest run() {
    if (op.getWindow())
      orderWindowed();
    else
      order();
    for (uint64_t dim : llvm::make_first_range(marks))
      if (std::optional<size_t> place = findMark(dim))
        nest.places[dim] = *place;
    nest.sizes = nest.output.sizes;
    nest.row = findRow();
    if (nest.row && op.dropsRow())
      nest.output.sizes[*nest.row] = one;
    if (nest.factors.empty() && !nest.row)
      findTransposed();

    for (Strided &factor : nest.factors)
      alignUnitDims(factor, factor.getContiguousDim());
    if (!has(nest.output, nest.getRank() - 1))
      nest.output.strides.back() = one;
    alignUnitDims(nest.output, nest.getRank() - 1);
    return nest;
  }

private:
  /// Follows a dimension by an operand that has no other.
  void mark(uint64_t dim) {
    Strided &marker = marks[dim];
    marker.sizes.assign(nest.getRank(), one);
    marker.strides.assign(nest.getRank(), zero);
    marker.sizes[dim] = nest.output.sizes[dim];
  }

  std::optional<size_t> findMark(uint64_t dim) {
    for (size_t place : llvm::seq(nest.getRank()))
      if (has(marks[dim], place))
        return place;
    return std::nullopt;
  }

  /// The dimension that is reduced along.
  std::optional<size_t> findRow() {
    ReduceOp reduce = op.getFirstReduction();
    return reduce ? findMark(reduce.getDim()) : std::nullopt;
  }

  void findTransposed() {
    // Shared memory has room for two.
    for (size_t index :
         llvm::seq<size_t>(op.getNumWindowed(), nest.inputs.size())) {
      const Strided &input = nest.inputs[index];
      if (nest.transposed.size() < 2 &&
          input.getContiguousDim() == nest.getRank() - 2 &&
          getStaticValue(input.strides.back()) != 0)
        nest.transposed.push_back(index);
    }
  }

  void order() {
    for (size_t dim = nest.getRank(); dim-- > 0;)
      if (getStaticValue(nest.output.sizes[dim]) == 1)
        eraseDim(dim);
    for (size_t dim = nest.getRank(); dim-- > 1;)
      mergeIfContiguous(dim);
    if (std::optional<size_t> row = findRow())
      orderReduction(*row);
    else if (nest.factors.empty())
      orderElementwise();
    else
      orderProduct();
  }

  /// The rows and the columns stay what they are, and the groups become a
  /// batch.
  void orderWindowed() {
    Strided &image = nest.factors.empty() ? nest.inputs[0] : nest.factors[0];
    alignUnitDims(image, image.getRank() - 1);
    if (nest.factors.empty())
      return;
    Strided &filter = nest.factors[1];
    if (op.isDepthwise()) {
      std::swap(filter.sizes.front(), filter.sizes.back());
      std::swap(filter.strides.front(), filter.strides.back());
      return;
    }
    auto groups = static_cast<int64_t>(op.getGroups());
    if (groups > 1) {
      auto splitColumns = [&](Strided &operand) {
        size_t last = operand.getRank() - 1;
        operand = operand.split(b, last, has(operand, last) ? groups : 1);
        moveDim(operand, last, 0);
      };
      splitColumns(image);
      splitColumns(nest.output);
      llvm::for_each(nest.inputs, splitColumns);
      filter = filter.split(b, 0, groups);
    }
    moveDim(filter, groups > 1, filter.getRank() - 1);
  }

  SmallVector<Strided *> getOperands() {
    SmallVector<Strided *> all{&nest.output};
    for (Strided &operand : llvm::concat<Strided>(nest.factors, nest.inputs))
      all.push_back(&operand);
    for (Strided &marker : llvm::make_second_range(marks))
      all.push_back(&marker);
    return all;
  }

  Strided applyMap(Mapped operand) {
    Strided own = Strided::of(b, operand.value);
    size_t rank = operand.map.getNumDims();
    Strided mapped{own.base, own.offset, SmallVector<Value>(rank, one),
                   SmallVector<Value>(rank, zero)};
    for (auto [index, expr] : llvm::enumerate(operand.map.getResults())) {
      auto dim = dyn_cast<AffineDimExpr>(expr);
      if (!dim || (getStaticValue(own.sizes[index]) == 1 &&
                   dim.getPosition() < nest.getRank()))
        continue;
      mapped.sizes[dim.getPosition()] = own.sizes[index];
      mapped.strides[dim.getPosition()] = own.strides[index];
    }
    return mapped;
  }

  static bool has(const Strided &operand, size_t dim) {
    return getStaticValue(operand.sizes[dim]) != 1;
  }

  /// The stride of a size of 1 is never used, so it should not look misaligned;
  /// nor may it be 0, which a view takes to have no bounds.
  void alignUnitDims(Strided &operand, std::optional<size_t> minor) {
    for (size_t dim : llvm::seq(operand.getRank()))
      if (dim != minor && !has(operand, dim))
        operand.strides[dim] = arith::ConstantIndexOp::create(b, kVectorBytes);
  }

  void eraseDim(size_t dim) {
    for (Strided *operand : getOperands())
      operand->eraseDim(dim);
  }

  /// Makes `inner` take in the dimension before it. This also folds a batch
  /// that shares its weights into the rows.
  void mergeIfContiguous(size_t inner) {
    auto getMergedSize = [&](const Strided *operand) -> std::optional<int64_t> {
      int64_t outerSize = getStaticValue(operand->sizes[inner - 1]),
              size = getStaticValue(operand->sizes[inner]);
      int64_t stride = getStaticValue(operand->strides[inner]);
      if (outerSize < 0 || size < 0 || stride < 0 ||
          (outerSize == 1) != (size == 1) ||
          getStaticValue(operand->strides[inner - 1]) != stride * size ||
          outerSize * size > tile::kMaxExtent)
        return std::nullopt;
      return outerSize * size;
    };
    if (!llvm::all_of(getOperands(), [&](const Strided *operand) {
          return getMergedSize(operand).has_value();
        }))
      return;
    for (Strided *operand : getOperands())
      operand->sizes[inner] =
          arith::ConstantIndexOp::create(b, *getMergedSize(operand));
    eraseDim(inner - 1);
  }

  /// Moves a dimension behind all others, or adds one of size 1 there.
  void moveToBack(std::optional<size_t> dim) {
    size_t rank = nest.getRank();
    for (Strided *operand : getOperands()) {
      if (dim)
        moveDim(*operand, *dim, rank - 1);
      else
        operand->insertDim(rank, one, zero);
    }
  }

  void setRowsAndColumns(std::optional<size_t> rows,
                         std::optional<size_t> columns) {
    moveToBack(rows);
    if (rows && columns && *columns > *rows)
      --*columns;
    moveToBack(columns);
  }

  /// The largest eligible dimension, unless `preferred` is eligible.
  std::optional<size_t> pickDim(std::optional<size_t> preferred,
                                function_ref<bool(size_t)> isEligible) {
    if (preferred && *preferred < nest.getRank() && isEligible(*preferred))
      return preferred;
    std::optional<size_t> best;
    for (size_t dim :
         llvm::make_filter_range(llvm::seq(nest.getRank()), isEligible))
      if (!best || guessSize(nest.output.sizes[dim]) >=
                       guessSize(nest.output.sizes[*best]))
        best = dim;
    return best;
  }

  /// Columns are contiguous in the output, and rows in an input that differs.
  void orderElementwise() {
    std::optional<size_t> columns =
        pickDim(nest.output.getContiguousDim(), [](size_t) { return true; });
    std::optional<size_t> transposed;
    for (const Strided &input : nest.inputs)
      if (input.getContiguousDim() != columns && input.getContiguousDim())
        transposed = input.getContiguousDim();
    setRowsAndColumns(
        pickDim(transposed, [&](size_t dim) { return dim != columns; }),
        columns);
  }

  /// Columns are contiguous in the input with the most dimensions.
  void orderReduction(size_t row) {
    std::optional<size_t> columns;
    int64_t most = 0;
    for (const Strided &input : nest.inputs) {
      int64_t dims = llvm::count_if(llvm::seq(nest.getRank()), [&](size_t dim) {
        return has(input, dim);
      });
      if (has(input, row) && dims > most) {
        most = dims;
        columns = input.getContiguousDim();
      }
    }
    if (columns && columns != row)
      return setRowsAndColumns(row, columns);
    setRowsAndColumns(
        pickDim(std::nullopt, [&](size_t dim) { return dim != row; }), row);
  }

  /// Rows belong to the first factor alone, and columns to the others alone.
  void orderProduct() {
    auto pickOwnDim = [&](bool ofFirst) {
      std::optional<size_t> preferred =
          nest.factors[!ofFirst].getContiguousDim();
      if (!preferred || *preferred == nest.getRank())
        preferred = nest.output.getContiguousDim();
      return pickDim(preferred, [&](size_t dim) {
        return has(nest.factors[0], dim) == ofFirst &&
               llvm::all_of(llvm::drop_begin(nest.factors),
                            [&](const Strided &other) {
                              return has(other, dim) != ofFirst;
                            });
      });
    };
    std::optional<size_t> rows = pickOwnDim(true), columns = pickOwnDim(false);
    setRowsAndColumns(rows, columns);

    size_t rank = nest.getRank();
    for (auto [index, factor] : llvm::enumerate(nest.factors)) {
      for (SmallVector<Value> *list : {&factor.sizes, &factor.strides}) {
        Value depth = list->pop_back_val();
        (*list)[index == 0 ? rank - 1 : rank - 2] = depth;
      }
    }
  }

  ImplicitLocOpBuilder &b;
  FusedOp op;
  Value zero, one;
  LoopNest nest;
  std::map<uint64_t, Strided> marks;
};
} // namespace

LoopNest LoopNest::of(ImplicitLocOpBuilder &b, FusedOp op) {
  return Normalizer(b, op).run();
}
