//===- Butterflies.cpp - One stage, on Tensor Cores -----------------------===//
//
// A butterfly is a transform of r points. As a real product it would need a
// matrix of 2r x 2r. Counting the inputs from their middle, c = (r - 1) / 2,
// makes the points p and q = r - 1 - p mirror images, with opposite angles:
//
//     y[k] = ω^(kc) · sum over p ≤ c of  u[p]·cos θ + i·v[p]·sin θ
//     u[p] = x[p] + x[q]     v[p] = x[p] - x[q]     θ = 2π·k·(c - p) / r
//
// That is half the work, in two products with one r x r matrix:
//
//     re = [u.re  -v.im] · [cos]        im = [u.im  v.re] · [cos]
//                          [sin]                            [sin]
//
// A row is a butterfly, so a thread gets both parts of each of its outputs. The
// factor ω^(kc) is part of the twiddle factor.
//
// The products are in tf32, which has the range of f32, so nothing needs
// scaling. A chip without tf32 takes f16, which has as many bits but no range.
// Each butterfly is then scaled by a power of two, from its own largest point.
//
//===----------------------------------------------------------------------===//

#include "Butterflies.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// The output that a column of the products stands for, as the part that
/// depends on the lane and the part that depends on the register. Four lanes
/// then write neighbouring points.
template <typename IntT>
static std::pair<IntT, IntT> getOutput(IntT column) {
  return {column % 8 / 2, column / 8 * 8 + column % 2 * 4};
}

/// Where the matrix has the cosine and sine of `pair` and `column`. Half a warp
/// reads 16 neighbours.
template <typename IntT>
static IntT getMatrixOffset(const Stage &stage, IntT pair, IntT column) {
  return column * 4 + pair % 4 +
         pair / 4 * (4 * getPaddedRadix(stage.radix.size)) + stage.matrix;
}

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

/// exp(-2πi·power / order), exact at the quarter turns.
static std::complex<double> computeRoot(int64_t power, int64_t order) {
  int64_t quarters = llvm::divideNearest(4 * (power % order), order);
  double rest = static_cast<double>(4 * (power % order) - quarters * order) /
                static_cast<double>(order);
  std::complex<double> root = std::polar(1.0, -std::numbers::pi / 2 * rest);
  for (; quarters > 0; --quarters)
    root = {root.imag(), -root.real()};
  return root;
}

namespace {
/// Rounds the entries of one matrix to the 23 bits that two tf32 numbers hold.
///
/// Most errors cancel over the stages, but a gain other than 1 adds up. A
/// matrix has few distinct entries, so plain rounding would leave one, and
/// Tensor Cores add another by cutting each sum toward zero. So each entry is
/// rounded in the direction that brings the gain so far nearer to what makes up
/// for that.
class MatrixRounder {
public:
  /// It aims at two thirds of the mean loss on normal data, since exact sums
  /// lose nothing.
  explicit MatrixRounder(int64_t side)
      : gain(std::ldexp(1 + static_cast<double>(side) / 8, -26)) {}

  float round(double entry) {
    if (entry == 0)
      return 0;
    double unit = std::ldexp(1, std::ilogb(entry) - 22);
    owed += gain * entry * entry;
    // Less than half a unit, so that an exact entry stays exact.
    double push = std::clamp(owed / entry, -0.49 * unit, 0.49 * unit);
    double rounded = std::round((entry + push) / unit) * unit;
    owed -= (rounded - entry) * entry;
    return static_cast<float>(rounded);
  }

private:
  double gain, owed = 0;
};
} // namespace

static void computeMatrix(const Stage &stage,
                          MutableArrayRef<std::complex<float>> tables) {
  int64_t radix = stage.radix.size, side = getPaddedRadix(radix);
  MatrixRounder rounder(side);
  for (int64_t column : llvm::seq(side)) {
    auto [ofLane, ofRegister] = getOutput(column);
    for (int64_t pair = 0; 2 * pair < radix && ofLane + ofRegister < radix;
         ++pair) {
      // The middle point of an odd radix is its own mirror image.
      int64_t distance = radix - 1 - 2 * pair;
      std::complex<double> root =
          computeRoot((ofLane + ofRegister) * distance, 2 * radix) *
          (distance == 0 ? 0.5 : 1.0);
      tables[getMatrixOffset(stage, pair, column)] = {
          rounder.round(root.real()), rounder.round(-root.imag())};
    }
  }
}

static void computeTwiddles(const Stage &stage,
                            MutableArrayRef<std::complex<float>> tables) {
  const Twiddles &twiddles = stage.twiddles;
  int64_t radix = stage.radix.size, order = 2 * radix * stage.span;
  auto fillRow = [&](int64_t start, int64_t row, int64_t power) {
    for (int64_t k : llvm::seq(radix))
      tables[start + row * twiddles.pitch + k] =
          std::complex<float>(computeRoot(k * power, order));
  };
  for (int64_t row : llvm::seq(twiddles.fineRows))
    fillRow(twiddles.fine, row, 2 * row + stage.span * (radix - 1));
  for (int64_t row = 0; twiddles.coarse && row * twiddles.fineRows < stage.span;
       ++row)
    fillRow(*twiddles.coarse, row, 2 * row * twiddles.fineRows);
}

std::vector<std::complex<float>> fft::computeTables(const BlockPlan &plan) {
  std::vector<std::complex<float>> tables(plan.tablePoints);
  for (const auto &run : plan.runs) {
    for (const Stage &stage : run) {
      computeMatrix(stage, tables);
      computeTwiddles(stage, tables);
    }
  }
  return tables;
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// In f16 the matrix is scaled by two to this power, so that its low parts are
/// normal numbers, and the largest point of a butterfly up to the next one.
static constexpr int64_t kMatrixExponent = 10, kPointExponent = 14;

/// The power of two that scales each row of both parts for f16, and the one
/// that undoes that, and the matrix's scale, in the products.
static std::pair<Real, Real> getScales(ImplicitLocOpBuilder &b,
                                       Complex points) {
  constexpr int64_t kBias = 127, kOne = 1 << 23;
  Value sizes = arith::MaxNumFOp::create(b, math::AbsFOp::create(b, points.re),
                                         math::AbsFOp::create(b, points.im));
  auto type = cast<RankedTensorType>(sizes.getType());
  Value largest =
      tile::ReduceOp::create(b, type, tile::Combiner::MaxNumF, sizes, 1);
  // With smaller exponents, one of the two would not be a normal number.
  constexpr int64_t kShift = kPointExponent + kMatrixExponent;
  Int exponent = (Int(b, arith::BitcastOp::create(b, type.clone(b.getI32Type()),
                                                  largest)) &
                  0xff * kOne)
                     .maxSigned((kShift + 1) * kOne);
  auto toReal = [&](Int bits) {
    return Real(b, arith::BitcastOp::create(b, type, bits));
  };
  return {
      toReal((exponent - kBias * kOne) * -1 + (kBias + kPointExponent) * kOne),
      toReal(exponent - kShift * kOne)};
}

namespace {
/// A tile as the sum of two in tf32 or f16. Without a split, the second is
/// null.
struct Operand {
  Value high, low;
};

/// The butterflies of the rows of a tile.
struct Rows {
  /// Where the first point of each lies, and its j.
  Int start, twiddleIndex;
  /// Null if all exist.
  Value mask;
};

class StageBuilder {
public:
  StageBuilder(ImplicitLocOpBuilder &b, const BlockPlan &plan,
               const Stage &stage, bool inverse, Value work, Value tables)
      : b(b), stage(stage), inverse(inverse), split(plan.problem.split),
        inF16(!getChip(b.getInsertionBlock()->getParentOp())
                   .findMmaSync(b.getF32Type())),
        work(work), tables(tables), radix(stage.radix.size),
        side(getPaddedRadix(radix)), height(tile::kMmaAtom[0] * plan.warps) {}

  void build() {
    Coord shape{side / 2, side};
    Complex angles =
        gather(b, tables,
               getMatrixOffset(stage, iota(b, shape, 0), iota(b, shape, 1)));
    Real entries = join(angles.re, angles.im, {side, side});
    Operand matrix =
        round(inF16 ? entries * double{1 << kMatrixExponent} : entries);

    forEachStep(b, llvm::divideCeilSigned(stage.countButterflies(), height),
                [&](Int step) {
                  auto [near, far] = readPairs(step);
                  if (inverse)
                    std::swap(near, far);
                  Complex sum = near + far;
                  Complex rows{join(sum.re, far.im - near.im, {height, side}),
                               join(sum.im, near.re - far.re, {height, side})};
                  twiddleAndWrite(step, transform(rows, matrix));
                });
  }

private:
  /// A lane has one element of tf32 at a time along K, but two of f16.
  Real join(Value first, Value second, Coord shape) {
    return {b, tile::ConcatOp::create(
                   b, RankedTensorType::get(shape, b.getF32Type()), first,
                   second, /*interleaved=*/inF16)};
  }

  Operand round(Real whole) {
    if (!inF16) {
      Value high = tile::RoundTf32Op::create(b, whole);
      return {high, split ? Value(whole - high) : Value()};
    }
    auto type = cast<RankedTensorType>(Value(whole).getType());
    auto narrow = [&](Value wide) -> Value {
      return arith::TruncFOp::create(b, type.clone(b.getF16Type()), wide);
    };
    Value high = narrow(whole);
    return {high,
            split ? narrow(whole - Value(arith::ExtFOp::create(b, type, high)))
                  : Value()};
  }

  Complex transform(Complex rows, Operand matrix) {
    auto apply = [&](Real part) { return multiply(round(part), matrix); };
    if (!inF16)
      return {apply(rows.re), apply(rows.im)};
    auto [up, down] = getScales(b, rows);
    return {apply(rows.re * up) * down, apply(rows.im * up) * down};
  }

  /// The small products come first, or Tensor Cores would cut them off.
  Real multiply(Operand lhs, Operand rhs) {
    Value sum = arith::ConstantOp::create(
        b,
        b.getZeroAttr(RankedTensorType::get({height, side}, b.getF32Type())));
    for (auto [left, right] : {std::pair(lhs.low, rhs.high),
                               {lhs.high, rhs.low},
                               {lhs.high, rhs.high}})
      if (left && right)
        sum = tile::MmaOp::create(b, left, right, sum, /*async=*/false,
                                  /*promote=*/false, /*per_warp=*/true);
    return {b, sum};
  }

  Rows getRows(Int step, Coord shape) {
    int64_t count = stage.countButterflies();
    Int butterfly =
        stage.getButterfly(iota(b, shape, 0)) + splat(b, shape, step * height);
    Value mask;
    if (count % height != 0) {
      mask = butterfly < count;
      butterfly = butterfly.minSigned(count - 1);
    }
    return {applyDigits(butterfly, stage.butterflies),
            applyDigits(butterfly, stage.twiddleIndex), mask};
  }

  /// Pairs beyond the middle meet zeros in the matrix, so any point of the same
  /// butterfly will do for them.
  std::pair<Complex, Complex> readPairs(Int step) {
    Coord shape{height, side / 2};
    Rows rows = getRows(step, shape);
    int64_t stride = stage.radix.stride;
    Int pair = iota(b, shape, 1);
    Int ofLane = (pair % 4).minSigned(radix - 1) * stride,
        ofRegister = pair / 4 * (4 * stride);
    return {gather(b, work, rows.start + ofLane + ofRegister, rows.mask),
            gather(b, work,
                   rows.start - ofLane + (radix - 1) * stride - ofRegister,
                   rows.mask)};
  }

  void twiddleAndWrite(Int step, Complex outputs) {
    Coord shape{height, side};
    Rows rows = getRows(step, shape);
    auto [ofLane, ofRegister] = getOutput(iota(b, shape, 1));

    const Twiddles &twiddles = stage.twiddles;
    auto lookUp = [&, k = std::pair(ofLane, ofRegister)](int64_t start,
                                                         Int row) {
      return gather(b, tables,
                    row * twiddles.pitch + k.first + (k.second + start));
    };
    Int j = rows.twiddleIndex;
    Complex twiddle =
        lookUp(twiddles.fine, twiddles.coarse ? j % twiddles.fineRows : j);
    if (twiddles.coarse)
      twiddle = twiddle * lookUp(*twiddles.coarse, j / twiddles.fineRows);

    Value mask = radix == side
                     ? rows.mask
                     : combineMasks(b, rows.mask, ofLane + ofRegister < radix);
    int64_t stride = stage.radix.stride;
    scatter(b, outputs * twiddle.conjugate(inverse), work,
            rows.start + ofLane * stride + ofRegister * stride, mask);
  }

  ImplicitLocOpBuilder &b;
  const Stage &stage;
  bool inverse, split, inF16;
  Value work, tables;
  /// The products have `height` rows, and a matrix of `side` x `side`.
  int64_t radix, side, height;
};
} // namespace

void fft::emitStage(ImplicitLocOpBuilder &b, const BlockPlan &plan,
                    const Stage &stage, bool inverse, Value work,
                    Value tables) {
  StageBuilder(b, plan, stage, inverse, work, tables).build();
}
