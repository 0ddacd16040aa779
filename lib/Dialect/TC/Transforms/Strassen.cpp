//===- Strassen.cpp - Seven products for eight ----------------------------===//
//
// With each matrix cut into quarters, numbered   0 1   the product is
//                                                2 3
//
//     P0 = (A0 + A3)(B0 + B3)        D0 = P0 + P3 - P4 + P6
//     P1 = (A2 + A3) B0              D1 = P2 + P4
//     P2 =  A0 (B1 - B3)             D2 = P1 + P3
//     P3 =  A3 (B2 - B0)             D3 = P0 - P1 + P2 + P5
//     P4 = (A0 + A1) B3
//     P5 = (A2 - A0)(B0 + B1)
//     P6 = (A1 - A3)(B2 + B3)
//
// P5 and P6 have one user each, so `tc-fuse` makes D3 and D0 their epilogues.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSTRASSEN
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

namespace {
/// The sign with which each quarter takes part, or 0.
using Signs = std::array<int, 4>;

struct Term {
  Signs a, b, result;
};

/// Some neighbouring rows or columns.
struct Run {
  Value offset, size;
};

/// A dimension in two halves. The first is the longer if its size is odd.
struct Halves {
  Halves(ImplicitLocOpBuilder &b, Value size) {
    Value zero = arith::ConstantIndexOp::create(b, 0),
          half = Int(b, size).ceilDiv(2);
    runs = {Run{zero, half}, Run{half, Int(b, size) - half}};
  }

  std::array<Run, 2> runs;
};

/// A product, and whether it has only as many rows, and columns, as the second
/// half.
struct Product {
  Value tensor;
  std::array<bool, 2> isShort;
};

struct Summand {
  Value tensor;
  int sign;
};
} // namespace

// clang-format off
static constexpr std::array<Term, 7> kTerms{{
    {{ 1, 0, 0,  1}, { 1, 0, 0,  1}, { 1, 0, 0,  1}},
    {{ 0, 0, 1,  1}, { 1, 0, 0,  0}, { 0, 0, 1, -1}},
    {{ 1, 0, 0,  0}, { 0, 1, 0, -1}, { 0, 1, 0,  1}},
    {{ 0, 0, 0,  1}, {-1, 0, 1,  0}, { 1, 0, 1,  0}},
    {{ 1, 1, 0,  0}, { 0, 0, 0,  1}, {-1, 1, 0,  0}},
    {{-1, 0, 1,  0}, { 1, 1, 0,  0}, { 0, 0, 0,  1}},
    {{ 0, 1, 0, -1}, { 0, 0, 1,  1}, { 1, 0, 0,  0}}}};
// clang-format on

/// The offsets, sizes and steps of a block of each matrix in a stack of
/// `sizes`. The runs are for the last dimensions.
static std::array<SmallVector<OpFoldResult>, 3>
locate(ImplicitLocOpBuilder &b, ValueRange sizes, ArrayRef<Run> runs) {
  SmallVector<OpFoldResult> extents =
                                getAsOpFoldResult(sizes.drop_back(runs.size())),
                            offsets(extents.size(), b.getIndexAttr(0));
  for (Run run : runs) {
    offsets.push_back(getAsOpFoldResult(run.offset));
    extents.push_back(getAsOpFoldResult(run.size));
  }
  return {offsets, extents,
          SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1))};
}

static Value getBlock(ImplicitLocOpBuilder &b, Value tensor,
                      ArrayRef<Run> runs) {
  auto [offsets, sizes, steps] = locate(b, getSizes(b, tensor), runs);
  return b.createOrFold<tensor::ExtractSliceOp>(tensor, offsets, sizes, steps);
}

static Value setBlock(ImplicitLocOpBuilder &b, Value block, Value tensor,
                      ValueRange whole, ArrayRef<Run> runs) {
  auto [offsets, sizes, steps] = locate(b, whole, runs);
  return b.createOrFold<tensor::InsertSliceOp>(block, tensor, offsets, sizes,
                                               steps);
}

/// `tensor` with zeros up to even numbers of rows and columns.
static Value padToEven(ImplicitLocOpBuilder &b, Value tensor) {
  SmallVector<Value> sizes = getSizes(b, tensor);
  SmallVector<Run> runs;
  bool isEven = true;
  for (Value &size : MutableArrayRef(sizes).take_back(2)) {
    isEven &= getConstantIntValue(size).value_or(1) % 2 == 0;
    runs.push_back({arith::ConstantIndexOp::create(b, 0), size});
    size = Int(b, size).ceilDiv(2) * 2;
  }
  if (isEven)
    return tensor;
  Type element = getElementTypeOrSelf(tensor);
  GroupOp zeros =
      createGroup(b, getTensorType(sizes, element), getAsOpFoldResult(sizes),
                  {}, [&](ValueRange) -> Value {
                    return arith::ConstantOp::create(b, b.getZeroAttr(element));
                  });
  return setBlock(b, tensor, zeros.getResult(0), sizes, runs);
}

/// A `tc.group` that adds `summands` in f32 or f64. `finish` gets their sum,
/// and then the elements of `more`.
static Value add(ImplicitLocOpBuilder &b, SmallVector<Summand> summands,
                 RankedTensorType type, ValueRange sizes, ArrayRef<Mapped> more,
                 BodyBuilder finish) {
  // Each sum has a term to start from that is not negated.
  std::swap(summands.front(), *llvm::find_if(summands, [](Summand summand) {
              return summand.sign > 0;
            }));
  SmallVector<Mapped> inputs;
  for (Summand summand : summands)
    inputs.push_back({summand.tensor, b.getMultiDimIdentityMap(sizes.size())});
  llvm::append_range(inputs, more);

  auto build = [&](ValueRange elements) {
    Type wide = getAccumulatorType(elements.front().getType());
    Value sum = convertScalar(b, elements.front(), wide);
    for (auto [summand, element] :
         llvm::drop_begin(llvm::zip(summands, elements))) {
      Value next = convertScalar(b, element, wide);
      sum = summand.sign > 0 ? Value(arith::AddFOp::create(b, sum, next))
                             : Value(arith::SubFOp::create(b, sum, next));
    }
    SmallVector<Value> rest{sum};
    llvm::append_range(rest, elements.take_back(more.size()));
    return finish(rest);
  };
  return createGroup(b, type, getAsOpFoldResult(sizes), inputs, build)
      .getResult(0);
}

namespace {
class Rewriter {
public:
  explicit Rewriter(MatmulOp op)
      : op(op), b(op.getLoc(), op), sizes(getMatmulSizes(b, op)),
        m(b, sizes.end()[-2]), n(b, sizes.back()),
        k(b, getSizes(b, op.getA()).end()[op.getTransposeA() ? -2 : -1]),
        lhs(padToEven(b, op.getA())), rhs(padToEven(b, op.getB())) {}

  Value run() {
    auto products = llvm::map_to_vector(
        kTerms, [&](const Term &term) { return multiply(term); });
    Value result = tensor::EmptyOp::create(b, getAsOpFoldResult(sizes),
                                           op.getType().getElementType());
    for (int quarter : llvm::seq(4)) {
      std::array runs{m.runs[quarter / 2], n.runs[quarter % 2]};
      if (!isZeroInteger(runs[0].size) && !isZeroInteger(runs[1].size))
        result = setBlock(b, combine(products, quarter), result, sizes, runs);
    }
    return castTo(b, result, op.getType());
  }

private:
  SmallVector<Value> getSizesWith(Value rows, Value columns) const {
    SmallVector<Value> own = sizes;
    own.end()[-2] = rows;
    own.back() = columns;
    return own;
  }

  /// A sum of quarters of A or B, each cut to `extents`, and rounded to its
  /// type.
  Value getFactor(Value tensor, bool transposed, const Signs &signs,
                  std::array<const Halves *, 2> dims,
                  std::array<Value, 2> extents) {
    SmallVector<Summand> summands;
    for (auto [quarter, sign] : llvm::enumerate(signs)) {
      if (sign == 0)
        continue;
      std::array runs{Run{dims[0]->runs[quarter / 2].offset, extents[0]},
                      Run{dims[1]->runs[quarter % 2].offset, extents[1]}};
      if (transposed)
        std::swap(runs[0], runs[1]);
      summands.push_back({getBlock(b, tensor, runs), sign});
    }
    Value first = summands.front().tensor;
    if (summands.size() == 1)
      return first;
    auto type = cast<RankedTensorType>(first.getType());
    return add(b, summands, type, getSizes(b, first), {},
               [&](ValueRange elements) {
                 return convertScalar(b, elements[0], type.getElementType());
               });
  }

  /// It leaves out a row or column of padding that no user needs.
  Product multiply(const Term &term) {
    const Signs &uses = term.result;
    std::array isShort{!uses[0] && !uses[1], !uses[0] && !uses[2]};
    Value rows = m.runs[isShort[0]].size, columns = n.runs[isShort[1]].size,
          depth = k.runs[0].size;
    if (isZeroInteger(rows) || isZeroInteger(columns))
      return {};
    Value left =
        getFactor(lhs, op.getTransposeA(), term.a, {&m, &k}, {rows, depth});
    Value right =
        getFactor(rhs, op.getTransposeB(), term.b, {&k, &n}, {depth, columns});
    auto product = MatmulOp::create(
        b,
        getTensorType(getSizesWith(rows, columns),
                      getAccumulatorType(getElementTypeOrSelf(lhs))),
        left, right, /*c=*/Value(),
        /*dynamic_alpha=*/Value(), /*dynamic_beta=*/Value(), APFloat(1.0F),
        APFloat(1.0F), op.getTransposeA(), op.getTransposeB(), "auto",
        op.getPrecision(), op.getScheduleAttr());
    return {product, isShort};
  }

  /// The part of C that goes with `runs` of the result. A size of 1 broadcasts.
  Mapped getAddend(ArrayRef<Run> runs) {
    SmallVector<Value> own = getSizes(b, op.getC());
    SmallVector<Run> cuts(runs.take_back(own.size()));
    for (auto [cut, size] :
         llvm::zip(cuts, ArrayRef(own).take_back(cuts.size()))) {
      Int isWhole = Int(b, size).equals(1).equals(0);
      cut = {isWhole.select(Int(b, cut.offset), 0),
             isWhole.select(Int(b, cut.size), 1)};
    }
    return broadcasting(
        {own.empty() ? Value(op.getC()) : getBlock(b, op.getC(), cuts),
         AffineMap::getMinorIdentityMap(sizes.size(), own.size(),
                                        b.getContext())});
  }

  /// One quarter of the result.
  Value combine(ArrayRef<Product> products, int quarter) {
    std::array isShort{quarter / 2 == 1, quarter % 2 == 1};
    std::array runs{m.runs[isShort[0]], n.runs[isShort[1]]};
    Value zero = m.runs[0].offset;
    SmallVector<Summand> summands;
    for (auto [term, product] : llvm::zip(kTerms, products))
      if (int sign = term.result[quarter])
        summands.push_back(
            {product.isShort == isShort
                 ? product.tensor
                 : getBlock(b, product.tensor,
                            {{zero, runs[0].size}, {zero, runs[1].size}}),
             sign});
    SmallVector<Mapped> addend;
    if (readsC(op))
      addend.push_back(getAddend(runs));
    SmallVector<Value> own = getSizesWith(runs[0].size, runs[1].size);
    return add(b, summands, getTensorType(own, op.getType().getElementType()),
               own, addend, [&](ValueRange elements) {
                 return buildEpilogue(b, op, elements);
               });
  }

  MatmulOp op;
  ImplicitLocOpBuilder b;
  /// Those of the result.
  SmallVector<Value> sizes;
  Halves m, n, k;
  Value lhs, rhs;
};
} // namespace

static LogicalResult rewrite(MatmulOp op) {
  if (failed(checkSupported(op)))
    return failure();
  if (Type operand = op.getA().getType().getElementType();
      operand.getIntOrFloatBitWidth() <= 8)
    return op.emitOpError("cannot use the algorithm \"strassen\": sums of ")
           << operand
           << " would not fit that type; it takes f16, bf16, f32 and f64";
  // There is nothing to multiply.
  if (op.getK() == 0 || llvm::is_contained(op.getType().getShape(), 0)) {
    op.setAlgorithm("auto");
    return success();
  }
  op.replaceAllUsesWith(Rewriter(op).run());
  op.erase();
  return success();
}

namespace {
struct Strassen : tc::impl::TCStrassenBase<Strassen> {
  void runOnOperation() override {
    getOperation().walk([&](MatmulOp op) {
      if (op.getAlgorithm() == "strassen" && failed(rewrite(op)))
        signalPassFailure();
    });
  }
};
} // namespace
