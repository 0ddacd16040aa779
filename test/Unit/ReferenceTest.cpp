//===- ReferenceTest.cpp - The values and bounds of --check ---------------===//

#include "tc/Compiler/Source.h"
#include "tc/Runner/Compare.h"
#include "tc/Runner/TensorIO.h"

#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::tc;

namespace {
class Reference : public testing::Test {
protected:
  /// Parses `text` and gives it `inputs`, or random arguments.
  void load(const std::string &text, ArrayRef<StringRef> inputs = {}) {
    arguments.clear();
    source = cantFail(Source::parse(text, "test"));
    function = cantFail(source->selectFunction(""));
    std::mt19937_64 generator(text.size());
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
      arguments.push_back(cantFail(inputs.empty()
                                       ? Tensor::create(getTensorType(type))
                                       : readTensor(inputs[index], type)));
      if (inputs.empty())
        fillRandomly(arguments.back(), Distribution::Normal, generator);
    }
  }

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

  ReferenceTensor evaluate() {
    return std::move(computeReference(function, arguments).value().front());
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
        double exact = sum + arguments[0].get(i / n * k + step) *
                                 arguments[1].get(step * n + i % n);
        sum = static_cast<float>(exact);
        if (std::abs(sum) > std::abs(exact))
          sum = std::nextafter(sum, 0.0f);
      }
      result.set(i, sum);
    }
    return result;
  }

  std::unique_ptr<Source> source;
  func::FuncOp function;
  std::vector<Tensor> arguments;
};
} // namespace

using Values = std::vector<double>;

TEST_F(Reference, FollowsTheTransposes) {
  SmallVector<StringRef> inputs = {"2x2xf16=1,2,3,4", "2x2xf16=5,6,7,8"};
  auto product = [&](StringRef attributes) {
    loadMatmul("2x2xf16", "2x2xf16", "2x2xf32", attributes, inputs);
    return evaluate().values;
  };
  EXPECT_EQ(product(""), (Values{19, 22, 43, 50}));
  EXPECT_EQ(product("transpose_a"), (Values{26, 30, 38, 44}));
  EXPECT_EQ(product("transpose_b"), (Values{17, 23, 39, 53}));
  EXPECT_EQ(product("transpose_a, transpose_b"), (Values{23, 31, 34, 46}));
}

TEST_F(Reference, BroadcastsBatches) {
  loadMatmul("2x1x1x2xf16", "3x2x1xf16", "2x3x1x1xf32", "",
             {"2x1x1x2xf16=1,2,10,20", "3x2x1xf16=1,0,0,1,1,1"});
  EXPECT_EQ(evaluate().values, (Values{1, 2, 3, 10, 20, 30}));
  EXPECT_EQ(countFlops(function), 24);
}

TEST_F(Reference, ScalesAndAddsC) {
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
    return evaluate().values;
  };
  EXPECT_EQ(result("2.0", "2xbf16=10,20"), (Values{23.5, 45, 27.5, 51}));
  EXPECT_EQ(result("0.0", "2xbf16=nan"), (Values{3.5, 5, 7.5, 11}));
}

TEST_F(Reference, RoundsOnceToTheResultType) {
  // 2049 is a tie in f16, so either neighbour is right. 2050 is not.
  loadMatmul("2x2xf16", "2x1xf16", "2x1xf16", "",
             {"2x2xf16=2048,1,2048,2", "2x1xf16=1"});
  ReferenceTensor result = evaluate();
  EXPECT_EQ(result.values, (Values{2048, 2050}));
  EXPECT_EQ(result.bounds, (Values{2, 0}));
}

TEST_F(Reference, AcceptsTruncationAndCatchesALostTerm) {
  // The sizes leave ragged ends in each of the CPU product's blockings.
  loadMatmul("67x301xf16", "301x21xf16", "67x21xf32", "");
  ReferenceTensor expected = evaluate();
  EXPECT_EQ(compare(truncatedProduct(301), expected).mismatches, 0);
  EXPECT_GT(compare(truncatedProduct(300), expected).mismatches, 67 * 21 * 0.8);
}

TEST_F(Reference, BoundIsNearlyReachedByBiasedSums) {
  // Each small term is just under one unit of the first, and is cut away.
  loadMatmul("1x4096xf16", "4096x1xf16", "1x1xf32", "",
             {"1x4096xf16=0.000244140625", "4096x1xf16=0.000488"});
  arguments[0].set(0, 1);
  arguments[1].set(0, 1);
  ReferenceTensor expected = evaluate();
  EXPECT_EQ(truncatedProduct(4096).get(0), 1);
  EXPECT_LE(expected.values[0] - 1, expected.bounds[0]);
  EXPECT_GT(expected.values[0] - 1, 0.99 * expected.bounds[0]);
}

TEST_F(Reference, CarriesBoundsThroughAChain) {
  load(R"(
    func.func @f(%a: tensor<1x2xf16>, %b: tensor<2x1xf16>, %c: tensor<1x1xf16>)
        -> tensor<1x1xf32> {
      %x = tc.matmul %a, %b : (tensor<1x2xf16>, tensor<2x1xf16>) -> tensor<1x1xf16>
      %y = tc.matmul %x, %c : (tensor<1x1xf16>, tensor<1x1xf16>) -> tensor<1x1xf32>
      return %y : tensor<1x1xf32>
    })",
       {"1x2xf16=2048,1", "2x1xf16=1", "1x1xf16=3"});
  ReferenceTensor result = evaluate();
  EXPECT_EQ(result.values[0], 3 * 2048);
  EXPECT_NEAR(result.bounds[0], 3 * 2, 0.01);
}

TEST_F(Reference, NamesAnOpThatItLacks) {
  load(R"(
    func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
      %b = math.erfc %a : tensor<2xf32>
      return %b : tensor<2xf32>
    })");
  std::string message = toString(source->diagnose([&]() -> LogicalResult {
    return computeReference(function, arguments);
  }));
  EXPECT_TRUE(StringRef(message).starts_with(
      "test:3:12: error: --check has no reference for 'math.erfc'"))
      << message;
}
