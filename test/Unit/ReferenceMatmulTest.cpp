//===- ReferenceMatmulTest.cpp - The reference of tc.matmul ---------------===//

#include "ReferenceFixture.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
class Matmul : public ReferenceFixture {
protected:
  void loadMatmul(StringRef a, StringRef b, StringRef d, StringRef attributes,
                  ArrayRef<StringRef> inputs = {}) {
    load(llvm::formatv(R"(
      !a = tensor<{0}> !b = tensor<{1}> !d = tensor<{2}>
      func.func @f(%a: !a, %b: !b) -> !d {{
        %d = tc.matmul %a, %b {{{3}} : (!a, !b) -> !d
        return %d : !d
      })",
                       a, b, d, attributes),
         inputs);
  }

  /// A·B over the first `depth` terms, with each partial sum cut toward zero to
  /// f32, which loses more than a tensor core does.
  Tensor truncatedProduct(int64_t depth) {
    Tensor result =
        cantFail(Tensor::create(getTensorType(function.getResultTypes()[0])));
    auto [k, n] = std::pair(arguments[1].getType().getDimSize(0),
                            arguments[1].getType().getDimSize(1));
    for (int64_t i = 0; i < result.size(); ++i) {
      float sum = 0;
      for (int64_t step = 0; step < depth; ++step) {
        double exact = sum + arguments[0].get(i / n * k + step).real() *
                                 arguments[1].get(step * n + i % n).real();
        sum = static_cast<float>(exact);
        if (std::abs(sum) > std::abs(exact))
          sum = std::nextafter(sum, 0.0f);
      }
      result.set(i, sum);
    }
    return result;
  }
};
} // namespace

TEST_F(Matmul, FollowsTheTransposes) {
  SmallVector<StringRef> inputs = {"2x2xf16=1,2,3,4", "2x2xf16=5,6,7,8"};
  auto product = [&](StringRef attributes) {
    loadMatmul("2x2xf16", "2x2xf16", "2x2xf32", attributes, inputs);
    return values();
  };
  EXPECT_EQ(product(""), (Values{19, 22, 43, 50}));
  EXPECT_EQ(product("transpose_a"), (Values{26, 30, 38, 44}));
  EXPECT_EQ(product("transpose_b"), (Values{17, 23, 39, 53}));
  EXPECT_EQ(product("transpose_a, transpose_b"), (Values{23, 31, 34, 46}));
}

TEST_F(Matmul, BroadcastsBatches) {
  loadMatmul("2x1x1x2xf16", "3x2x1xf16", "2x3x1x1xf32", "",
             {"2x1x1x2xf16=1,2,10,20", "3x2x1xf16=1,0,0,1,1,1"});
  EXPECT_EQ(values(), (Values{1, 2, 3, 10, 20, 30}));
  EXPECT_EQ(countFlops(function), 24);
}

TEST_F(Matmul, ScalesAndAddsC) {
  auto result = [&](StringRef beta, StringRef c) {
    load(llvm::formatv(R"(
      !m = tensor<2x2xbf16> !c = tensor<2xbf16>
      func.func @f(%a: !m, %c: !c) -> !m {{
        %d = tc.matmul %a, %a, %c {{alpha = 0.5 : f32, beta = {0} : f32}
            : (!m, !m, !c) -> !m
        return %d : !m
      })",
                       beta),
         {"2x2xbf16=1,2,3,4", c});
    return values();
  };
  EXPECT_EQ(result("2.0", "2xbf16=10,20"), (Values{23.5, 45, 27.5, 51}));
  EXPECT_EQ(result("0.0", "2xbf16=nan"), (Values{3.5, 5, 7.5, 11}));
}

TEST_F(Matmul, RoundsOnceToTheResultType) {
  // 2049 is a tie in f16, so either neighbour is right. 2050 is not.
  loadMatmul("2x2xf16", "2x1xf16", "2x1xf16", "",
             {"2x2xf16=2048,1,2048,2", "2x1xf16=1"});
  EXPECT_EQ(values(), (Values{2048, 2050}));
  EXPECT_EQ(widths(), (Values{2, 0}));
}

TEST_F(Matmul, AcceptsTruncationAndCatchesALostTerm) {
  // The sizes leave ragged ends in each of the CPU product's blockings.
  loadMatmul("67x301xf16", "301x21xf16", "67x21xf32", "");
  ReferenceTensor expected = evaluate();
  EXPECT_EQ(compare(truncatedProduct(301), expected).mismatches, 0);
  EXPECT_GT(compare(truncatedProduct(300), expected).mismatches, 67 * 21 * 0.8);
}

TEST_F(Matmul, BoundIsNearlyReachedByBiasedSums) {
  // Each small term is just under one unit of the first, and is cut away.
  loadMatmul("1x4096xf16", "4096x1xf16", "1x1xf32", "",
             {"1x4096xf16=0.000244140625", "4096x1xf16=0.000488"});
  arguments[0].set(0, 1);
  arguments[1].set(0, 1);
  auto [value, low, high] = evaluate()[0].real;
  EXPECT_EQ(truncatedProduct(4096).get(0).real(), 1);
  EXPECT_LE(low, 1);
  EXPECT_GT(value - 1, 0.99 * (value - low));
}

TEST_F(Matmul, CarriesBoundsThroughAChain) {
  load(R"(
    func.func @f(%a: tensor<1x2xf16>, %b: tensor<2x1xf16>, %c: tensor<1x1xf16>)
        -> tensor<1x1xf32> {
      %x = tc.matmul %a, %b : (tensor<1x2xf16>, tensor<2x1xf16>) -> tensor<1x1xf16>
      %y = tc.matmul %x, %c : (tensor<1x1xf16>, tensor<1x1xf16>) -> tensor<1x1xf32>
      return %y : tensor<1x1xf32>
    })",
       {"1x2xf16=2048,1", "2x1xf16=1", "1x1xf16=3"});
  auto [value, low, high] = evaluate()[0].real;
  EXPECT_EQ(value, 3 * 2048);
  EXPECT_NEAR(high, 3 * 2050, 0.01);
}

TEST_F(Matmul, TakesSizesAndFactorsAtRunTime) {
  const char *text = R"(
    !t = tensor<?x?x?xf16> !c = tensor<?xf32> !d = tensor<?x?x?xf32>
    func.func @f(%a: !t, %b: !t, %c: !c, %alpha: f32, %beta: f32) -> !d {
      %d = tc.matmul %a, %b, %c alpha(%alpha) beta(%beta) : (!t, !t, !c, f32, f32) -> !d
      return %d : !d
    })";
  load(text, {"2x1x1xf16=1,2", "1x1x2xf16=3,4", "1xf32=5", "f32=10", "f32=-1"});
  EXPECT_EQ(values(), (Values{25, 35, 55, 75}));
  load(text, {"1x1x1xf16=2", "1x1x1xf16=3", "1xf32=nan", "f32=1", "f32=0"});
  EXPECT_EQ(values(), Values{6});
  load(text, {"1x1x0xf16=", "1x0x2xf16=", "2xf32=1,2", "f32=1", "f32=3"});
  EXPECT_EQ(values(), (Values{3, 6}));
  load(text, {"1x0x1xf16=", "1x1x2xf16=1", "2xf32=1", "f32=1", "f32=1"});
  EXPECT_EQ(values(), Values{});
  load(text, {"2x1x1xf16=1", "3x1x1xf16=1", "1xf32=1", "f32=1", "f32=1"});
  EXPECT_EQ(refusal(), "cannot broadcast the sizes (2) and (3)");
}

TEST_F(Matmul, RoundsTf32ToNearest) {
  // 1 + 3/4 and 1 + 1/2 of a unit. The second is a tie.
  loadMatmul("2x1xf32", "1x1xf32", "2x1xf32", R"(precision = "tf32")",
             {"2x1xf32=1.000732421875,1.00048828125", "1x1xf32=1"});
  ReferenceTensor result = evaluate();
  EXPECT_EQ(result[0].real.value, 1 + 0x1p-10);
  EXPECT_GT(result[0].real.low, 1.0009);
  EXPECT_LE(result[1].real.low, 1);
  EXPECT_GE(result[1].real.high, 1 + 0x1p-10);
}

TEST_F(Matmul, SplitProductsMustBeatTf32) {
  loadMatmul("1x1xf32", "1x1xf32", "1x1xf32", "",
             {"1x1xf32=1.0001", "1x1xf32=1"});
  EXPECT_GT(evaluate()[0].real.low, 1.00009);
  loadMatmul("1x1xf64", "1x1xf64", "1x1xf64", "", {"1x1xf64=1", "1x1xf64=1"});
  EXPECT_LT(widths()[0], 1e-14);
}

TEST_F(Matmul, IntegersWrapIn32Bits) {
  loadMatmul("1x131073xi8", "131073x1xi8", "1x1xi32", "alpha = 3.0 : f32",
             {"1x131073xi8=-128", "131073x1xi8=-128"});
  EXPECT_EQ(values(), Values{INT32_MIN + 3 * 16384});
  EXPECT_EQ(widths(), Values{0});
}
