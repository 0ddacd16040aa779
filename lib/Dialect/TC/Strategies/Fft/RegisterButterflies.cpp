//===- RegisterButterflies.cpp - One butterfly in each thread -------------===//
//
// A thread holds all points of its butterfly, and runs a codelet on them.
//
// A table of all twiddle factors of the first stage would be as large as the
// data. So it has only those of the outputs 1, 2, 3 and the multiples of 4, and
// any other output is multiplied by two of them. Their product would be rounded
// alike in every transform, which adds up. In f32 the table also makes up for
// the gain that the codelets have from their rounded constants.
//
//===----------------------------------------------------------------------===//

#include "Butterflies.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// The outputs below this are the fine factors of the others.
static constexpr int64_t kFineOutputs = 4;

namespace {
class RegisterButterflies : public Butterflies {
public:
  RegisterButterflies(Frame &kernel, const BlockPlan &plan, const Stage &stage,
                      bool inverse, const Stage *twin);

  SmallVector<Slot> getInputs() const override {
    return llvm::map_to_vector(llvm::seq(radix), [&](int64_t point) {
      Int zero = splat(b, shape, Int::i32(b, 0));
      return Slot{{zero, zero + point, point, point, point % kFineOutputs}};
    });
  }
  SmallVector<Slot> getOutputs() const override { return getInputs(); }
  SmallVector<Complex>
  transform(ArrayRef<Complex> points,
            function_ref<Int(Coord)> getTwiddleIndex) const override;

private:
  /// Whether output `k` of the table is the coarse factor of others.
  bool isCoarse(int64_t k) const { return !isWhole && k >= kFineOutputs; }
  long double getCorrection(int64_t k, double excessGain) const;
  SmallVector<Complex> runCodelet(ArrayRef<Complex> points) const;
  std::map<int64_t, Factor> loadTwiddles(Int j) const;

  ImplicitLocOpBuilder &b;
  const Stage &stage;
  bool inverse, isWhole;
  int64_t radix;
  Codelet codelet;
  Coord shape;
  /// The outputs that the table has. One load takes `perLoad` of them, and the
  /// same load of the next butterfly follows. After `pitch`, the next load
  /// does.
  SmallVector<int64_t> listed;
  int64_t perLoad, pitch;
  Table table;
};
} // namespace

RegisterButterflies::RegisterButterflies(Frame &kernel, const BlockPlan &plan,
                                         const Stage &stage, bool inverse,
                                         const Stage *twin)
    : b(kernel.b), stage(stage), inverse(inverse),
      isWhole(plan.hasWholeTable(stage)), radix(stage.radix.size),
      codelet(kernel.part.isF32() ? Codelet::getInF32(radix)
                                  : Codelet::get(radix)),
      shape{plan.warps * kLanesPerWarp, 1},
      perLoad(kVectorBytes / plan.getTwiddleBytes()),
      pitch(getPaddedSpan(stage) + (twin ? getPaddedSpan(*twin) : 0)) {
  if (stage.span == 1)
    return;
  for (int64_t k = 1; k < radix; k += isCoarse(k) ? kFineOutputs : 1)
    listed.push_back(k);
  std::vector<Root> roots(llvm::alignTo(listed.size(), perLoad) * pitch);
  auto fill = [&](const Stage &of, int64_t first) {
    // The last stage has no table of its own.
    double excessGain = codelet.excessGain;
    if (kernel.part.isF32() &&
        llvm::count_if(of.places, std::mem_fn(&Stage::Place::isPending)) == 1)
      excessGain += Codelet::getInF32(of.span).excessGain;
    for (auto [entry, k] : llvm::enumerate(listed))
      for (int64_t j : llvm::seq(of.span))
        roots[(entry / perLoad * pitch + first + j) * perLoad +
              entry % perLoad] = computeRoot(j * k, radix * of.span) *
                                 getCorrection(k, excessGain) *
                                 (isCoarse(k) ? 1.0L : of.gain);
  };
  fill(stage, 0);
  if (twin)
    fill(*twin, getPaddedSpan(stage));
  table = kernel.addTable(roots, plan.hasTwoTerms());
}

/// The factor for output `k` of the table. Each output takes it at most once,
/// and those that do make up for the others.
long double RegisterButterflies::getCorrection(int64_t k,
                                               double excessGain) const {
  int64_t first = isCoarse(radix - 1) ? kFineOutputs : 1;
  return k < first ? 1
                   : 1 - excessGain * static_cast<double>(radix) /
                             static_cast<double>(radix - first);
}

std::map<int64_t, Factor> RegisterButterflies::loadTwiddles(Int j) const {
  std::map<int64_t, Factor> twiddles;
  ValueRange parts;
  int64_t count = table.hasTwoTerms ? 4 : 2;
  for (auto [entry, k] : llvm::enumerate(listed)) {
    if (parts.empty())
      parts = table.lookUp(Index::of(j, pitch - 1) +
                               static_cast<int64_t>(entry) / perLoad * pitch,
                           count * perLoad);
    twiddles.emplace(k, Factor::of(b, parts.take_front(count)));
    parts = parts.drop_front(count);
  }
  return twiddles;
}

/// `term` + `factor`·`scaled`. Half the inputs of a padded transform are zeros,
/// which no later pass may drop, because of their sign.
static Real addScaled(Real term, Real scaled, double factor,
                      function_ref<Real(double)> getConstant) {
  if (matchPattern(Value(scaled), m_AnyZeroFloat()))
    return term;
  if (matchPattern(Value(term), m_AnyZeroFloat()))
    return factor == 1 ? scaled : factor == -1 ? -scaled : scaled * factor;
  return factor == 1    ? term + scaled
         : factor == -1 ? term - scaled
                        : scaled.fma(getConstant(factor), term);
}

/// An inverse transform is the forward one with the parts of each number
/// swapped, before and after.
SmallVector<Complex>
RegisterButterflies::runCodelet(ArrayRef<Complex> points) const {
  SmallVector<Real> values;
  for (Complex point : points)
    values.append(
        {inverse ? point.im : point.re, inverse ? point.re : point.im});
  std::map<double, Value> constants;
  auto getConstant = [&](double factor) {
    Value &known = constants[factor];
    if (!known)
      known = values.front().like(factor);
    return Real(b, known);
  };
  for (Codelet::Step step : codelet.steps)
    values.push_back(addScaled(values[step.term], values[step.scaled],
                               step.factor, getConstant));
  return llvm::map_to_vector(llvm::seq(radix), [&](int64_t k) {
    return Complex{values[codelet.outputs[2 * k + inverse]],
                   values[codelet.outputs[2 * k + !inverse]]};
  });
}

SmallVector<Complex>
RegisterButterflies::transform(ArrayRef<Complex> points,
                               function_ref<Int(Coord)> getTwiddleIndex) const {
  std::map<int64_t, Factor> twiddles = loadTwiddles(getTwiddleIndex(shape));
  auto amplify = [&](Complex x) {
    return stage.gain == 1 ? x : x * stage.gain;
  };
  auto twiddle = [&](Complex x, int64_t k) {
    int64_t fine = isCoarse(k) ? k % kFineOutputs : k;
    if (k > fine)
      x = x * twiddles.at(k - fine).conjugate(inverse);
    return fine == 0 ? amplify(x) : x * twiddles.at(fine).conjugate(inverse);
  };
  SmallVector<Complex> outputs = runCodelet(points);
  for (auto [k, output] : llvm::enumerate(outputs))
    output = twiddle(output, stage.span == 1 ? 0 : static_cast<int64_t>(k));
  return outputs;
}

std::unique_ptr<Butterflies> fft::makeRegisterButterflies(Frame &kernel,
                                                          const BlockPlan &plan,
                                                          const Stage &stage,
                                                          bool inverse,
                                                          const Stage *twin) {
  return std::make_unique<RegisterButterflies>(kernel, plan, stage, inverse,
                                               twin);
}
