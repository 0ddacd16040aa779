//===- FourierOnChip.cpp - An FFT convolution in one kernel ---------------===//
//
// Where no channels are summed, each signal's transform, its product with the
// filter's spectrum and the inverse stay in one block's shared memory:
//
//     y = irfft(rfft(x) · H)        H[f] = conj(W[f]) · exp(-2πi·f·delay/n) / n
//
// The padding is never stored. A real `tc.dft` appends zeros to a short input,
// and drops the end of a long result. The transform is circular, so those zeros
// also precede the signal, and H delays the result until the window starts on
// them. This is one group, so elementwise neighbours such as gates fuse with
// it.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/Utils/Constants.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

#include <complex>
#include <numbers>

using namespace mlir;
using namespace mlir::tc;

static Value multiply(ImplicitLocOpBuilder &b, Value x, Value y) {
  return complex::MulOp::create(b, x, y, arith::FastMathFlags::contract);
}

/// The transform of a real `input`, or the real inverse of a complex one.
static Value transform(ImplicitLocOpBuilder &b, Value input, int64_t along,
                       int64_t onto, int64_t length) {
  Type f32 = b.getF32Type();
  bool inverse = isa<ComplexType>(input.getType());
  return DftOp::create(b, inverse ? f32 : ComplexType::get(f32),
                       inverse ? input : convertScalar(b, input, f32),
                       ArrayRef(along), ArrayRef(onto), length, inverse,
                       /*tf32=*/false, /*half_scale=*/FloatAttr());
}

/// The factors of H that do not depend on the filter, for a positive `delay`.
static Value getDelay(ImplicitLocOpBuilder &b, int64_t length, int64_t delay) {
  double step = 1 / static_cast<double>(length);
  std::vector<std::complex<float>> factors;
  for (int64_t frequency : llvm::seq(length / 2 + 1)) {
    double turns = static_cast<double>(frequency * delay % length) * step;
    factors.emplace_back(std::polar(step, -2 * std::numbers::pi * turns));
  }
  auto type = RankedTensorType::get({std::ssize(factors)},
                                    ComplexType::get(b.getF32Type()));
  return createConstantTensor(b,
                              DenseElementsAttr::get(type, ArrayRef(factors)));
}

/// H as [K, frequencies].
static Value getResponse(ImplicitLocOpBuilder &b, Value taps, int64_t length,
                         int64_t delay) {
  enum : uint8_t { kFilter, kFrequency, kTap, kChannel, kNumDims };
  auto pick = [&](ArrayRef<int64_t> dims) {
    return pickDims(b.getContext(), kNumDims, dims);
  };
  SmallVector<Value> sizes = getSizes(b, taps);
  sizes.insert(sizes.begin() + kFrequency,
               arith::ConstantIndexOp::create(b, length / 2 + 1));
  SmallVector<Mapped> inputs{
      withoutUnitDims({taps, pick({kFilter, kTap, kChannel})})};
  if (delay > 0)
    inputs.push_back({getDelay(b, length, delay), pick({kFrequency})});

  auto spectrum = ComplexType::get(b.getF32Type());
  auto build = [&](ValueRange elements) {
    Value weight = complex::ConjOp::create(
        b, transform(b, elements[0], kTap, kFrequency, length));
    if (delay > 0)
      return multiply(b, weight, elements[1]);
    ArrayAttr step = b.getF32ArrayAttr({1 / static_cast<float>(length), 0});
    return multiply(b, weight, complex::ConstantOp::create(b, spectrum, step));
  };
  GroupOp response =
      createGroup(b, getTensorType(ValueRange(sizes).take_front(2), spectrum),
                  getAsOpFoldResult(sizes), inputs, build);
  simplify(response);
  return response.getResult(0);
}

Value tc::correlateOnChip(ImplicitLocOpBuilder &b, Value signals, Value taps,
                          int64_t length, int64_t delay, int64_t positions) {
  auto getIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value response = getResponse(b, taps, length, delay);
  ArrayRef<int64_t> shape = cast<ShapedType>(signals.getType()).getShape();
  int64_t channels = shape.back(),
          filters = cast<ShapedType>(taps.getType()).getDimSize(0);

  // The dimensions are (signal, position, filter..., sample, frequency). The
  // filters take two if each of several channels has several.
  SmallVector<Value> sizes{getSizes(b, signals).front(), getIndex(positions),
                           getIndex(filters)};
  bool isNested = channels > 1 && filters > channels;
  if (isNested) {
    sizes.back() = getIndex(channels);
    sizes.push_back(getIndex(filters / channels));
    response = expand(b, response, {2, 1},
                      {sizes[2], sizes[3], getIndex(length / 2 + 1)});
  }
  RankedTensorType type = getTensorType(sizes, b.getF32Type());
  int64_t sample = type.getRank(), frequency = sample + 1;
  sizes.append({getIndex(shape[1]), getIndex(length / 2 + 1)});
  auto responseDims = llvm::to_vector(llvm::seq<int64_t>(2, sample));
  responseDims.push_back(frequency);

  auto pick = [&](ArrayRef<int64_t> dims) {
    return pickDims(b.getContext(), sizes.size(), dims);
  };
  GroupOp sums = createGroup(
      b, type, getAsOpFoldResult(sizes),
      {{signals, pick({0, sample, 2})}, {response, pick(responseDims)}},
      [&](ValueRange elements) {
        Value spectrum = transform(b, elements[0], sample, frequency, length);
        return transform(b, multiply(b, spectrum, elements[1]), frequency,
                         /*onto=*/1, length);
      });
  return collapse(b, sums.getResult(0), {1, 1, isNested ? 2 : 1});
}
