//===- ReferenceComplexTest.cpp - Complex tensors and their ops -----------===//

#include "ReferenceFixture.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
class ComplexOps : public ReferenceFixture {
protected:
  /// `body` computes %y from %a and %b.
  void loadMap(StringRef body, ArrayRef<StringRef> inputs = {},
               StringRef result = "!c", int size = 2) {
    load(llvm::formatv(R"(
      !c = complex<f32> !t = tensor<{2}x!c> !r = tensor<{2}x{1}>
      func.func @f(%x0: !t, %x1: !t) -> !r {{
        %e = tensor.empty() : !r
        %r = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>,
            affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
            ins(%x0, %x1 : !t, !t) outs(%e : !r) {{
        ^bb0(%a: !c, %b: !c, %unused: {1}):
          {0}
          linalg.yield %y : {1}
        } -> !r
        return %r : !r
      })",
                       body, result, size),
         inputs);
  }

  /// What reading `text` as the first argument gives, printed.
  std::string reread(StringRef text) {
    llvm::Expected<Tensor> tensor =
        readTensor(text, function.getArgumentTypes()[0]);
    if (!tensor)
      return toString(tensor.takeError());
    std::string printed;
    llvm::raw_string_ostream stream(printed);
    tensor->print(stream);
    return printed;
  }
};
} // namespace

TEST_F(ComplexOps, ReadsAndPrintsAsPythonDoes) {
  loadMap("%y = complex.neg %a : !c");
  EXPECT_EQ(reread("2xcomplex<f32>=1.5,-2j"), "[1.5+0j, 0-2j]");
  EXPECT_EQ(reread("2xcomplex<f32>=(-25e-2+1e+1j),inf-nanj"),
            "[-0.25+10j, inf+nanj]");
  for (StringRef word : {"j", "1+j", "1+2i", "1+2+3j", "2j+1"})
    EXPECT_EQ(reread(("2xcomplex<f32>=" + word).str()),
              ("'" + word + "' is not a number such as 1.5-2j").str());
}

TEST_F(ComplexOps, ArithmeticHasItsValues) {
  auto result = [&](StringRef op) {
    loadMap(("%y = complex." + op + " : !c").str(),
            {"2xcomplex<f32>=3+4j,-4", "2xcomplex<f32>=1+1j,2j"});
    return complexValues();
  };
  EXPECT_EQ(result("add %a, %b"), (Complexes{{4, 5}, {-4, 2}}));
  EXPECT_EQ(result("sub %a, %b"), (Complexes{{2, 3}, {-4, -2}}));
  EXPECT_EQ(result("mul %a, %b"), (Complexes{{-1, 7}, {0, -8}}));
  EXPECT_EQ(result("div %a, %b"), (Complexes{{3.5, 0.5}, {0, 2}}));
  EXPECT_EQ(result("conj %a"), (Complexes{{3, -4}, -4}));
  EXPECT_EQ(result("neg %a"), (Complexes{{-3, -4}, 4}));
  EXPECT_EQ(result("sqrt %a"), (Complexes{{2, 1}, {0, 2}}));
  EXPECT_EQ(result("constant [1.0 : f32, -2.0 : f32]"), Complexes(2, {1, -2}));
}

TEST_F(ComplexOps, PartsAndIndicesAreExact) {
  loadMap(R"(
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %im = complex.im %a : !c
    %y = complex.create %im, %f : !c)",
          {"2xcomplex<f32>=3+4j,5-6j", "2xcomplex<f32>=0"});
  EXPECT_EQ(complexValues(), (Complexes{4, {-6, 1}}));
  EXPECT_EQ(evaluate()[1].complex.radius, 0);
  loadMap("%y = complex.abs %a : !c",
          {"2xcomplex<f32>=3+4j,-5-12j", "2xcomplex<f32>=0"}, "f32");
  EXPECT_EQ(values(), (Values{5, 13}));
}

TEST_F(ComplexOps, SmallOperandsKeepTheirDigits) {
  for (std::string name : {"expm1", "log1p"}) {
    loadMap("%y = complex." + name + " %a : !c",
            {"2xcomplex<f32>=1e-30-2e-30j", "2xcomplex<f32>=0"});
    EXPECT_EQ(complexValues(), Complexes(2, {1e-30F, -2e-30F})) << name;
  }
}

TEST_F(ComplexOps, TheRealPartIsTheLowHalf) {
  SmallVector<StringRef> inputs = {"2xcomplex<f32>=-1+2j,-2j",
                                   "2xcomplex<f32>=0"};
  loadMap("%y = complex.bitcast %a : !c to i64", inputs, "i64");
  EXPECT_EQ(values(), (Values{0x40000000bf800000, -0x4000000000000000}));
  loadMap("%i = complex.bitcast %a : !c to i64\n%y = complex.bitcast %i : i64 "
          "to !c",
          inputs);
  EXPECT_EQ(complexValues(), (Complexes{{-1, 2}, {0, -2}}));
}

TEST_F(ComplexOps, DenseConstants) {
  load(R"(
    !t = tensor<2xcomplex<bf16>>
    func.func @f() -> (!t, !t) {
      %0 = arith.constant dense<[(1.0, 2.0), (-3.0, 0.5)]> : !t
      %1 = arith.constant dense<(7.0, -1.0)> : !t
      return %0, %1 : !t, !t
    })");
  EXPECT_EQ(complexValues(0), (Complexes{{1, 2}, {-3, 0.5}}));
  EXPECT_EQ(complexValues(1), Complexes(2, {7, -1}));
}

TEST_F(ComplexOps, BoundsAdmitF32AndNoWorse) {
  using Single = std::complex<float>;
  std::pair<StringRef, Single (*)(Single)> functions[] = {
      {"exp", [](Single z) { return std::exp(z); }},
      {"log", [](Single z) { return std::log(z); }},
      {"log1p", [](Single z) { return std::log(1.0F + z); }},
      {"rsqrt", [](Single z) { return 1.0F / std::sqrt(z); }},
      {"sin", [](Single z) { return std::sin(z); }},
      {"tan", [](Single z) { return std::tan(z); }},
      {"tanh", [](Single z) { return std::tanh(z); }},
      {"sign", [](Single z) { return z / std::abs(z); }}};
  constexpr int size = 500;
  for (auto [name, compute] : functions) {
    loadMap(("%p = complex.mul %a, %b : !c\n%y = complex." + name + " %p : !c")
                .str(),
            {}, "!c", size);
    auto mismatches = [&](float factor) {
      Tensor result = cantFail(Tensor::create(arguments[0].getType()));
      for (int i = 0; i < size; ++i)
        result.set(i, factor * compute(Single(arguments[0].get(i)) *
                                       Single(arguments[1].get(i))));
      return compare(result, evaluate()).mismatches;
    };
    EXPECT_EQ(mismatches(1), 0) << name.str();
    EXPECT_GT(mismatches(1.00002F), 0.95 * size) << name.str();
  }
}

TEST_F(ComplexOps, AdmitsBothSidesOfACut) {
  loadMap("%p = complex.mul %a, %b : !c\n%y = complex.log %p : !c",
          {"2xcomplex<f32>=-2,2", "2xcomplex<f32>=1"});
  EXPECT_GT(evaluate()[0].complex.radius, 2 * M_PI);
  EXPECT_EQ(evaluate().countLoose(kUselessShare), 1);
  EXPECT_LT(evaluate()[1].complex.radius, 1e-5);
}
