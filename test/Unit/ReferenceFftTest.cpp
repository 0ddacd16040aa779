//===- ReferenceFftTest.cpp - The reference of tc.fft ---------------------===//

#include "ReferenceFixture.h"

#include <numbers>

using namespace mlir;
using namespace mlir::tc;

namespace {
class Fft : public ReferenceFixture {
protected:
  void loadFft(StringRef from, StringRef to, StringRef attributes,
               ArrayRef<StringRef> inputs = {}) {
    load(llvm::formatv(R"(
      func.func @f(%x: tensor<{0}>) -> tensor<{1}> {{
        %y = tc.fft %x {{{2}} : (tensor<{0}>) -> tensor<{1}>
        return %y : tensor<{1}>
      })",
                       from, to, attributes),
         inputs);
  }

  /// The definition's sums over the one argument, which is a vector.
  Tensor sumDirectly() {
    Tensor result = cantFail(Tensor::create(arguments[0].getType()));
    int64_t n = result.size();
    for (int64_t k = 0; k < n; ++k) {
      std::complex<Number> sum = 0;
      for (int64_t j = 0; j < n; ++j)
        sum += arguments[0].get(j) *
               std::polar<Number>(1, -2 * std::numbers::pi_v<Number> *
                                         (j * k % n) / n);
      result.set(k, sum);
    }
    return result;
  }
};
} // namespace

TEST_F(Fft, EqualsTheDefinition) {
  for (int length : {1, 2, 3, 8, 15, 17, 64, 100, 127, 256, 257}) {
    std::string type = llvm::formatv("{0}xcomplex<f32>", length);
    loadFft(type, type, "");
    Comparison result =
        compare(sumDirectly(), evaluate(), Tolerance{0x1p-23, 0});
    EXPECT_EQ(result.mismatches, 0) << length << ": " << result.summary;
  }
}

TEST_F(Fft, RoundsF64OnlyOnce) {
  // An FFT in f64 would be off by several units in its smaller elements.
  for (int length : {15, 64, 257}) {
    std::string type = llvm::formatv("{0}xcomplex<f64>", length);
    loadFft(type, type, "");
    Comparison result =
        compare(sumDirectly(), evaluate(), Tolerance{0x1p-52, 0});
    EXPECT_EQ(result.mismatches, 0) << length << ": " << result.summary;
  }
}

TEST_F(Fft, BoundsF64OverItsWholeRange) {
  loadFft("2x2xcomplex<f64>", "2x2xcomplex<f64>", "",
          {"2x2xcomplex<f64>=1e250,0,1e-250,0"});
  ReferenceTensor result = evaluate();
  EXPECT_NEAR(result[1].complex.radius, 4.2e235, 1e234);
  EXPECT_NEAR(result[3].complex.radius, 4.2e-265, 1e-266);
}

TEST_F(Fft, ScalesAsNumPyDoes) {
  auto first = [&](StringRef attributes) {
    loadFft("4xcomplex<f32>", "4xcomplex<f32>", attributes,
            {"4xcomplex<f32>=0,4,0,0"});
    return complexValues()[1];
  };
  EXPECT_EQ(first(""), Complex(0, -4));
  EXPECT_EQ(first("inverse"), Complex(0, 1));
  EXPECT_EQ(first(R"(norm = "ortho")"), Complex(0, -2));
  EXPECT_EQ(first(R"(norm = "forward")"), Complex(0, -1));
  EXPECT_EQ(first(R"(inverse, norm = "forward", scale = -0.5 : f32)"),
            Complex(0, -2));
}

TEST_F(Fft, TakesItsBatchAndScaleAtRunTime) {
  const char *text = R"(
    !t = tensor<2x?xcomplex<f16>>
    func.func @f(%x: !t, %s: f32) -> !t {
      %y = tc.fft %x scale(%s) {axes = array<i64: -2>} : (!t, f32) -> !t
      return %y : !t
    })";
  load(text, {"2x2xcomplex<f16>=1,2j,3,5j", "f32=10"});
  EXPECT_EQ(complexValues(), (Complexes{40, {0, 70}, -20, {0, -30}}));
  load(text, {"2x0xcomplex<f16>=", "f32=1"});
  EXPECT_EQ(complexValues(), Complexes{});
}

TEST_F(Fft, HalvesTheLastAxisWritten) {
  loadFft("4x2xf32", "3x2xcomplex<f32>", "axes = array<i64: 1, 0>",
          {"4x2xf32=0,0,1,2,0,0,0,0"});
  EXPECT_EQ(complexValues(), (Complexes{3, -1, {0, -3}, {0, 1}, -3, 1}));
  EXPECT_EQ(countFlops(function), 2.5 * 8 * 3);
}

TEST_F(Fft, RealResultDropsWhatIsNotSymmetric) {
  loadFft("3xcomplex<f32>", "4xf32", "inverse",
          {"3xcomplex<f32>=4+9j,2j,8-7j"});
  EXPECT_EQ(values(), (Values{3, -2, 3, 0}));
  // The columns are transformed first, which makes these imaginary parts real.
  loadFft("4x1xcomplex<f32>", "4x1xf32", "inverse, axes = array<i64: 0, 1>",
          {"4x1xcomplex<f32>=0,4j,0,0"});
  EXPECT_EQ(values(), (Values{0, -1, 0, 1}));
}

TEST_F(Fft, CatchesOneWrongElement) {
  for (auto [part, harmless, harmful] : {std::tuple("f32", 2e-6, 2e-5),
                                         {"f64", 4e-15, 3e-14},
                                         {"f16", 4e-3, 2e-2},
                                         {"bf16", 4e-2, 0.2}}) {
    std::string type = llvm::formatv("512xcomplex<{0}>", part);
    loadFft(type, type, R"(norm = "backward")");
    ReferenceTensor expected = evaluate();
    Tensor result = sumDirectly();
    // The elements' root mean square is 32.
    result.set(3, result.get(3) + Number(32 * harmless));
    EXPECT_EQ(compare(result, expected).mismatches, 0) << part;
    result.set(77, result.get(77) + std::complex<Number>(0, 32 * harmful));
    Comparison comparison = compare(result, expected);
    EXPECT_EQ(comparison.mismatches, 1) << part;
    EXPECT_EQ(comparison.worst, 77) << part;
  }
}

TEST_F(Fft, EachTransformHasItsOwnBound) {
  loadFft("4x2xcomplex<f32>", "4x2xcomplex<f32>", "",
          {"4x2xcomplex<f32>=1e20,0,1e-20,0,0,0,inf,0"});
  ReferenceTensor result = evaluate();
  EXPECT_LT(result[1].complex.radius, 3e14);
  EXPECT_LT(result[3].complex.radius, 3e-26);
  EXPECT_EQ(result[5].complex.radius, 0);
  EXPECT_TRUE(result[7].complex.isUnbounded());
}

TEST_F(Fft, RoundTripStaysSharp) {
  load(R"(
    !t = tensor<6000xcomplex<f16>>
    func.func @f(%x: !t) -> !t {
      %y = tc.fft %x : (!t) -> !t
      %z = tc.fft %y {inverse} : (!t) -> !t
      return %z : !t
    })");
  ReferenceTensor result = evaluate();
  EXPECT_EQ(compare(arguments[0], result).mismatches, 0);
  EXPECT_LT(result[0].complex.radius, 0.1);
}
