//===- MatrixButterflies.cpp - Butterflies on Tensor Cores ----------------===//
//
// A butterfly is a transform of r points, and a row of an MMA. Two products
// give a thread both parts of each of its outputs.
//
// Points of f16 are an operand as they lie in memory, with their parts side by
// side along K. Each product then has a matrix of 2r x r:
//
//     re = [x.re x.im] · [cos]        im = [x.re x.im] · [-sin]
//                        [sin]                           [ cos]
//
// Their twiddle factors then cost more than the products. A thread's two rows
// are therefore the butterflies j and span - 1 - j, and the matrix includes the
// factors of the j in the middle. What is left for one row is the conjugate of
// what is left for the other, so a thread fetches or computes only half.
//
// Two more changes to the twiddle factors are free, and the matrices undo them.
// Each output gets the scale at which its column is nearest to f16. And where
// the plan asks for it, the points go to the next stage times
// exp(-2πi·αj/span), so that those of a tone differ and their roundings average
// out.
//
// Points of f32 must be converted anyway. Counting the inputs from their
// middle, c = (r - 1) / 2, makes the points p and q = r - 1 - p mirror images,
// with opposite angles:
//
//     y[k] = ω^(kc) · sum over p ≤ c of  u[p]·cos θ + i·v[p]·sin θ
//     u[p] = x[p] + x[q]     v[p] = x[p] - x[q]     θ = 2π·k·(c - p) / r
//
// That is half the work, with one r x r matrix. The factor ω^(kc) is part of
// the twiddle factor.
//
//     re = [u.re  -v.im] · [cos]        im = [u.im  v.re] · [cos]
//                          [sin]                            [sin]
//
// Those products are in tf32, which has the range of f32, so nothing needs
// scaling. A chip without tf32 takes f16, which has as many bits but no range.
// Each butterfly is then scaled by a power of two, from its own largest point.
//
//===----------------------------------------------------------------------===//

#include "Butterflies.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

//===----------------------------------------------------------------------===//
// What both forms share
//===----------------------------------------------------------------------===//

/// The output that a column of the products stands for, as the part that
/// depends on the lane and the part that depends on the register. Four lanes
/// then write neighbouring points.
template <typename IntT>
static std::pair<IntT, IntT> getOutput(IntT column) {
  return {column % 8 / 2, column / 8 * 8 + column % 2 * 4};
}

/// The shift α, as a fraction. Any will do that is far from the quarters.
static constexpr int64_t kShiftSteps = 5, kStepsPerFrequency = 13;

/// What a point of the transform that `stage` begins counts for in output `k`,
/// if it lies `halves` / 2 positions on. `inPending` of those halves are part
/// of j.
static Root computeFactor(const Stage &stage, int64_t k, int64_t halves,
                          int64_t inPending) {
  int64_t radix = stage.radix.size,
          order = 2 * radix * stage.span * kStepsPerFrequency,
          power = (k * kStepsPerFrequency - stage.takesShifted * kShiftSteps) *
                      halves +
                  stage.givesShifted * kShiftSteps * radix * inPending;
  return computeRoot(llvm::mod(power, order), order);
}

namespace {
class MatrixButterflies : public Butterflies {
public:
  SmallVector<Slot> getOutputs() const override {
    auto [ofLane, ofRegister] = getOutput(iota(b, {height, side}, 1));
    Index k{ofLane, ofRegister, 0, radix - 1};
    return {{k, radix == side ? Value() : k.get() < radix}};
  }

protected:
  MatrixButterflies(Frame &kernel, const BlockPlan &plan, const Stage &stage,
                    bool inverse);

  /// The twiddle factor of output k is turned by `phase` half-steps of j, and
  /// multiplied by `gains[k]`.
  void addTwiddles(int64_t phase, ArrayRef<double> gains);

  /// Tiles of `rows` x `side`, whose entries `getEntries` gives for a point of
  /// the butterfly and an output. They are zero for any other output.
  ValueRange
  loadMatrices(int64_t rows, int64_t count, Type element,
               function_ref<SmallVector<double>(int64_t, int64_t)> getEntries);
  /// Two tiles side by side along K. A lane has one element of tf32 at a time
  /// there, but two of f16.
  Real join(Value first, Value second, Coord shape, bool interleaved) const {
    return {b, tile::ConcatOp::create(
                   b, RankedTensorType::get(shape, getElementTypeOrSelf(first)),
                   first, second, interleaved)};
  }
  /// The sum of the products of those pairs that have both operands.
  Real multiply(ArrayRef<std::pair<Value, Value>> operands) const;
  Complex getTwiddles(function_ref<Int(Coord)> getTwiddleIndex) const;

  Frame &kernel;
  ImplicitLocOpBuilder &b;
  const Stage &stage;
  bool inverse;
  /// The products have `height` rows and `side` columns.
  int64_t radix, side, height;

private:
  /// The factors of butterfly j are those of the row j % `fineRows` of one
  /// table, times those of the row j / `fineRows` of another, if there is one.
  /// A thread has the same row of the first in every step.
  int64_t fineRows;
  std::optional<Table> fine, coarse;
};
} // namespace

MatrixButterflies::MatrixButterflies(Frame &kernel, const BlockPlan &plan,
                                     const Stage &stage, bool inverse)
    : kernel(kernel), b(kernel.b), stage(stage), inverse(inverse),
      radix(stage.radix.size), side(getPaddedRadix(radix)),
      height(plan.getRowsPerWarp() * plan.warps),
      fineRows(plan.hasWholeTable(stage)
                   ? stage.span
                   : std::min<int64_t>(stage.span, plan.pairsRows() ? 8 : 16)) {
}

void MatrixButterflies::addTwiddles(int64_t phase, ArrayRef<double> gains) {
  // A warp reads eight outputs of neighbouring rows at once, two in each lane.
  auto addTable = [&](int64_t rows, int64_t step, int64_t start, bool isFine) {
    std::vector<Root> roots(rows * side);
    for (int64_t row : llvm::seq(rows)) {
      int64_t halves = 2 * row * step + start;
      for (int64_t k : llvm::seq(radix))
        roots[k / 8 * 8 * rows + row * 8 + k % 4 * 2 + k / 4 % 2] =
            computeFactor(stage, k, halves, halves) *
            static_cast<long double>(isFine ? gains[k] : 1);
    }
    return kernel.addTable(roots);
  };
  fine = addTable(fineRows, 1, phase, /*isFine=*/true);
  if (fineRows < stage.span)
    coarse = addTable(llvm::divideCeilSigned(stage.span, fineRows), fineRows, 0,
                      /*isFine=*/false);
}

ValueRange MatrixButterflies::loadMatrices(
    int64_t rows, int64_t count, Type element,
    function_ref<SmallVector<double>(int64_t, int64_t)> getEntries) {
  // The lanes of a warp read neighbours.
  std::vector<double> numbers(rows * side * count);
  for (int64_t column : llvm::seq(side)) {
    auto [ofLane, ofRegister] = getOutput(column);
    for (int64_t row = 0; row < rows && ofLane + ofRegister < radix; ++row)
      llvm::copy(getEntries(row, ofLane + ofRegister),
                 numbers.begin() +
                     (row / 4 * 4 * side + column * 4 + row % 4) * count);
  }
  Int row = iota(b, {rows, side}, 0), column = iota(b, {rows, side}, 1);
  return kernel.addTable(numbers, element)
      .lookUp({column % 8 * 4 + row % 4, column / 8 * 32 + row / 4 * (4 * side),
               0, rows * side - 1},
              count);
}

Real MatrixButterflies::multiply(
    ArrayRef<std::pair<Value, Value>> operands) const {
  Value sum = arith::ConstantOp::create(
      b, b.getZeroAttr(RankedTensorType::get({height, side}, b.getF32Type())));
  for (auto [left, right] : operands)
    if (left && right)
      sum = tile::MmaOp::create(b, left, right, sum, /*async=*/false,
                                /*promote=*/false, /*per_warp=*/true);
  return {b, sum};
}

Complex
MatrixButterflies::getTwiddles(function_ref<Int(Coord)> getTwiddleIndex) const {
  Coord shape{height, side / 2};
  Int column = iota(b, shape, 1);
  auto lookUp = [&](const Table &table, Int row, int64_t rows) -> Complex {
    ValueRange parts = table.lookUp(
        {row * 4 + column % 4, column / 4 * (4 * rows), 0, rows * shape[1] - 1},
        4);
    return {join(parts[0], parts[2], {height, side}, /*interleaved=*/true),
            join(parts[1], parts[3], {height, side}, /*interleaved=*/true)};
  };
  Int j = getTwiddleIndex(shape);
  Complex factors = lookUp(*fine, coarse ? j % fineRows : j, fineRows);
  if (coarse)
    factors = factors * lookUp(*coarse, j / fineRows,
                               llvm::divideCeilSigned(stage.span, fineRows));
  return factors.conjugate(inverse);
}

//===----------------------------------------------------------------------===//
// Points of f16
//===----------------------------------------------------------------------===//

/// Scales `column` and rounds it to the precision of f16. Of many scales it
/// takes the one that loses least, and returns the factor that undoes it. A
/// turn of the whole column counts several times, since a tone adds up those of
/// all stages.
static double roundColumn(MutableArrayRef<std::complex<double>> column) {
  constexpr int kScales = 128;
  constexpr double kTurnWeight = 4, kScaleStep = 0.003891;
  auto round = [](std::complex<double> entry) {
    // Veltkamp's splitting leaves 11 bits.
    std::complex<double> wide = entry * (0x1p42 + 1), rest = wide - entry;
    return wide - rest;
  };
  auto count = static_cast<double>(column.size());
  std::tuple best(HUGE_VAL, 1.0, 1.0);
  for (int step : llvm::seq(kScales)) {
    double scale = 1 - step * kScaleStep, squares = 0, along = 0, across = 0;
    for (std::complex<double> entry : column) {
      std::complex<double> error = round(entry * scale) / scale - entry;
      squares += error.real() * error.real() + error.imag() * error.imag();
      along += error.real() * entry.real() + error.imag() * entry.imag();
      across += error.imag() * entry.real() - error.real() * entry.imag();
    }
    double loss =
        squares + (kTurnWeight * across * across - along * along) / count;
    // A column that is exact stays as it is.
    if (loss + 0x1p-60 < std::get<0>(best))
      best = {loss, scale, 1 / (scale * (1 + along / count))};
  }
  for (std::complex<double> &entry : column)
    entry = round(entry * std::get<1>(best));
  return std::get<2>(best);
}

namespace {
class HalfButterflies : public MatrixButterflies {
public:
  HalfButterflies(Frame &kernel, const BlockPlan &plan, const Stage &stage,
                  bool inverse)
      : MatrixButterflies(kernel, plan, stage, inverse), columns(radix) {
    SmallVector<double> gains;
    for (int64_t k : llvm::seq(radix)) {
      for (int64_t point : llvm::seq(radix))
        columns[k].emplace_back(computeFactor(
            stage, k, (2 * point + 1) * stage.span - 1, stage.span - 1));
      if (stage.span > 1)
        gains.push_back(stage.gain * roundColumn(columns[k]));
    }
    if (stage.span > 1)
      addTwiddles(/*phase=*/1 - stage.span, gains);

    // One load gives a thread its registers of both matrices, in their order.
    for (int64_t first = 0; first < radix; first += 2 * kSlotPoints) {
      int64_t slots = radix - first > kSlotPoints ? 2 : 1;
      auto getEntries = [&](int64_t lane, int64_t k) {
        SmallVector<double> re, im;
        for (int64_t slot : llvm::seq(slots)) {
          std::complex<double> entry =
              getEntry(first + slot * kSlotPoints, lane, k);
          re.append({entry.real(), -entry.imag()});
          im.append({entry.imag(), entry.real()});
        }
        re.append(im);
        return re;
      };
      ValueRange entries =
          loadMatrices(kSlotPoints, 4 * slots, b.getF16Type(), getEntries);
      toRe.push_back(joinSlots(entries.take_front(2 * slots), /*dim=*/0));
      toIm.push_back(joinSlots(entries.take_back(2 * slots), /*dim=*/0));
    }
  }

  SmallVector<Slot> getInputs() const override {
    Int lane = iota(b, {height, kSlotPoints}, 1);
    Index points = radix < kSlotPoints
                       ? Index::of(lane.minSigned(radix - 1), radix - 1)
                       : Index::of(lane, kSlotPoints - 1);
    SmallVector<Slot> slots;
    for (int64_t first = 0; first < radix; first += kSlotPoints)
      slots.push_back({points + getSlotStart(first)});
    return slots;
  }

  /// The outputs that only some lanes have come first and by themselves, so
  /// that both rows store them behind one branch.
  SmallVector<Slot> getOutputs() const override {
    Slot all = MatrixButterflies::getOutputs().front();
    int64_t whole = radix / kSlotPoints * kSlotPoints;
    if (whole == radix || whole == 0)
      return {all};
    return {{all.point, all.point.shift.equals(whole) & all.mask},
            {all.point, all.point.shift < whole}};
  }

  SmallVector<Complex>
  transform(ArrayRef<Complex> points,
            function_ref<Int(Coord)> getTwiddleIndex) const override {
    // They were just extended from f16, and LLVM drops both conversions.
    SmallVector<Value> parts;
    for (const Complex &slot : points)
      parts.append({slot.re.to(b.getF16Type()), slot.im.to(b.getF16Type())});

    SmallVector<std::pair<Value, Value>> re, im;
    for (size_t step : llvm::seq(toRe.size())) {
      Value rows = joinSlots(ArrayRef(parts).drop_front(4 * step).take_front(4),
                             /*dim=*/1);
      re.emplace_back(rows, toRe[step]);
      im.emplace_back(rows, toIm[step]);
    }
    Complex outputs{multiply(re), multiply(im)};
    if (stage.span > 1) {
      Complex factors = getTwiddles(getTwiddleIndex);
      factors.im =
          factors.im.where(leadsPair(iota(b, {height, side}, 0)), -factors.im);
      outputs = outputs * factors;
    } else if (stage.gain != 1) {
      outputs = outputs * stage.gain;
    }
    return SmallVector<Complex>(getOutputs().size(), outputs);
  }

private:
  /// The four lanes of a row have one point each in a register.
  static constexpr int64_t kSlotPoints = 4;

  /// The slot of the points from `first` on may start sooner, so that it ends
  /// with the last point. It then needs no mask and no address of its own.
  int64_t getSlotStart(int64_t first) const {
    return std::min(first, std::max<int64_t>(radix - kSlotPoints, 0));
  }

  /// What a lane's point of that slot counts for in output `k` of the butterfly
  /// in the middle. A point that is repeated counts for nothing.
  std::complex<double> getEntry(int64_t first, int64_t lane, int64_t k) const {
    int64_t point = getSlotStart(first) + lane;
    if (point < first || point >= radix)
      return 0;
    return inverse ? std::conj(columns[k][point]) : columns[k][point];
  }

  /// The operand of one MMA, from the two parts of each of one or two slots. K
  /// is its dimension `dim`.
  Value joinSlots(ValueRange parts, int dim) const {
    Coord shape = tile::getTileShape(parts.front().getType());
    shape[dim] *= 2;
    Value first = join(parts[0], parts[1], shape, /*interleaved=*/true);
    if (parts.size() == 2)
      return first;
    Value second = join(parts[2], parts[3], shape, /*interleaved=*/true);
    shape[dim] *= 2;
    return join(first, second, shape, /*interleaved=*/false);
  }

  /// The forward matrix, by its outputs.
  std::vector<std::vector<std::complex<double>>> columns;
  /// For each two slots.
  SmallVector<Value> toRe, toIm;
};
} // namespace

//===----------------------------------------------------------------------===//
// Points of f32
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

class MirroredButterflies : public MatrixButterflies {
public:
  MirroredButterflies(Frame &kernel, const BlockPlan &plan, const Stage &stage,
                      bool inverse)
      : MatrixButterflies(kernel, plan, stage, inverse),
        split(plan.problem.split),
        inF16(!getChip(kernel.kernel).findMmaSync(b.getF32Type())) {
    addTwiddles(/*phase=*/stage.span * (radix - 1),
                SmallVector<double>(radix, 1));
    MatrixRounder rounder(side);
    ValueRange angles = loadMatrices(
        side / 2, 2, b.getF32Type(),
        [&](int64_t pair, int64_t k) -> SmallVector<double> {
          int64_t distance = radix - 1 - 2 * pair;
          if (distance < 0)
            return {};
          // The middle point of an odd radix is its own mirror image.
          std::complex<double> root(computeRoot(k * distance, 2 * radix));
          root *= distance == 0 ? 0.5 : 1.0;
          return {rounder.round(root.real()), rounder.round(-root.imag())};
        });
    Real entries = join(angles[0], angles[1], {side, side}, inF16);
    matrix = round(inF16 ? entries * double{1 << kMatrixExponent} : entries);
  }

  /// Pairs beyond the middle meet zeros in the matrix, so any point of the same
  /// butterfly will do for them.
  SmallVector<Slot> getInputs() const override {
    Int pair = iota(b, {height, side / 2}, 1);
    Index near{(pair % 4).minSigned(radix - 1), pair / 4 * 4, 0, radix - 1};
    return {{near}, {near.mirror(radix - 1)}};
  }

  SmallVector<Complex>
  transform(ArrayRef<Complex> points,
            function_ref<Int(Coord)> getTwiddleIndex) const override {
    Complex near = points[inverse], far = points[!inverse], sum = near + far;
    Complex rows{join(sum.re, far.im - near.im, {height, side}, inF16),
                 join(sum.im, near.re - far.re, {height, side}, inF16)};
    auto twiddle = [&](Complex outputs) {
      return outputs * getTwiddles(getTwiddleIndex);
    };
    if (!inF16)
      return {twiddle({apply(rows.re), apply(rows.im)})};
    auto [up, down] = getScales(b, rows);
    return {twiddle({apply(rows.re * up) * down, apply(rows.im * up) * down})};
  }

private:
  /// A tile as the sum of two in tf32 or f16. Without a split, the second is
  /// null.
  struct Split {
    Value high, low;
  };

  Split round(Real whole) const {
    if (!inF16) {
      Value high = tile::RoundTf32Op::create(b, whole);
      return {high, split ? Value(whole - high) : Value()};
    }
    Real high = whole.to(b.getF16Type());
    return {high,
            split ? Value((whole - high.to(b.getF32Type())).to(b.getF16Type()))
                  : Value()};
  }

  /// The small products come first, or Tensor Cores would cut them off.
  Real apply(Real rows) const {
    Split lhs = round(rows);
    return multiply({{lhs.low, matrix.high},
                     {lhs.high, matrix.low},
                     {lhs.high, matrix.high}});
  }

  bool split, inF16;
  Split matrix;
};
} // namespace

std::unique_ptr<Butterflies> fft::makeMatrixButterflies(Frame &kernel,
                                                        const BlockPlan &plan,
                                                        const Stage &stage,
                                                        bool inverse) {
  if (plan.isHalf)
    return std::make_unique<HalfButterflies>(kernel, plan, stage, inverse);
  return std::make_unique<MirroredButterflies>(kernel, plan, stage, inverse);
}
