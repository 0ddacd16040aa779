//===- CheckTest.cpp - What --check passes, and what it fails -------------===//
//
// Each test gives the check the results of a correct kernel, and then those of
// kernels with the faults that it is there to find.
//
//===----------------------------------------------------------------------===//

#include "ReferenceFixture.h"

#include "tc/Reference/Check.h"
#include "tc/Runner/LookUps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;

static testing::AssertionResult says(StringRef verdict, StringRef part) {
  return testing::AssertionResult(verdict.contains(part)) << verdict.str();
}

namespace {
using Kernel = std::function<Tensor(ArrayRef<Tensor>)>;

class Checks : public ReferenceFixture {
protected:
  void prepare() {
    check = cantFail(Check::create(*source, function, arguments, std::nullopt));
  }

  /// What the check prints for `kernel`, or its error.
  std::string judge(const Kernel &kernel) {
    auto call = [&](ArrayRef<Tensor> given) {
      std::vector<Tensor> results;
      results.push_back(kernel(given));
      return results;
    };
    std::string lines;
    llvm::raw_string_ostream stream(lines);
    llvm::Error error = check->judge(
        call(arguments),
        [&](const std::vector<Tensor> &given) { return call(given); }, stream);
    return error ? describeError(std::move(error)) : lines;
  }

  Tensor makeZeros() {
    return cantFail(
        Tensor::create(getTensorType(function.getResultTypes()[0])));
  }

  /// The reference's own values.
  Tensor interpret(ArrayRef<Tensor> given) {
    ReferenceTensor values =
        computeReference(function, given, /*mayEstimate=*/false)->results[0];
    Tensor result = makeZeros();
    for (int64_t i : llvm::seq(result.size()))
      result.set(i, values[i].real.value);
    return result;
  }

  /// A kernel that skips `kStepTerms` columns of the matrix that is argument
  /// `index`.
  Kernel loseStep(size_t index) {
    return [=, this](ArrayRef<Tensor> given) {
      std::vector<Tensor> copies;
      for (const Tensor &tensor : given) {
        copies.push_back(cantFail(Tensor::create(tensor.getType())));
        llvm::copy(tensor.getBytes(), copies.back().data());
      }
      Tensor &matrix = copies[index];
      for (int64_t i : llvm::seq(matrix.size()))
        if (i % matrix.getType().getShape().back() < kStepTerms)
          matrix.set(i, 0);
      return interpret(copies);
    };
  }

  /// Expects `right` to pass, and to fail once its result is damaged.
  void expectSharp(const Kernel &right) {
    EXPECT_TRUE(says(judge(right), "result 0 matches"));
    Tensor correct = right(arguments);
    Number typical = rootMeanSquare(ReferenceTensor(correct));
    int64_t width = correct.getType().getShape().back();
    auto expectFailure = [&](const char *fault, auto damage) {
      std::string verdict = judge([&](ArrayRef<Tensor>) {
        Tensor result = makeZeros();
        for (int64_t i : llvm::seq(result.size()))
          result.set(i, damage(i));
        return result;
      });
      EXPECT_TRUE(says(verdict, "result 0 differs")) << fault;
    };
    expectFailure("zeros", [](int64_t) { return Number(0); });
    expectFailure("an edge that repeats the column before it", [&](int64_t i) {
      return correct.get(i % width == width - 1 ? i - 1 : i);
    });
    expectFailure("one element", [&](int64_t i) {
      return correct.get(i) + (i == 1 ? std::ceil(typical / 2) : 0);
    });
  }

  std::optional<Check> check;
};

/// The element types of a product, and how its Tensor Cores add.
struct Format {
  const char *operands, *result, *attributes;
  /// Terms are added `block` at a time, and cut `bits` below the largest. After
  /// each `run`, the sum goes into one in true f32.
  int block, bits;
  int64_t run;
};

constexpr int64_t kNever = INT64_MAX;
const Format kFormats[] = {
    {"f16", "f32", "", 8, 24, kNever},
    {"f16", "f16", "", 4, 23, kNever},
    {"bf16", "bf16", "", 16, 25, kNever},
    {"f32", "f32", R"(precision = "tf32")", 4, 24, kNever},
    {"f32", "f32", "", 4, 24, 32},
    {"f8E4M3FN", "f32", "", 32, 13, 128},
    {"f8E5M2", "f16", "", 16, 13, 128},
    {"f64", "f64", "", 1, 52, kNever},
    {"i8", "i32", "", 1, 52, kNever},
};

class Products : public Checks, public testing::WithParamInterface<Format> {
protected:
  void loadProduct(int64_t side, int64_t depth) {
    load(llvm::formatv(R"(
      !a = tensor<{0}x{1}x{2}> !d = tensor<{0}x{0}x{3}>
      func.func @f(%a: !a, %b: !a) -> !d {{
        %d = tc.matmul %a, %b {{transpose_b {4} {5}} : (!a, !a) -> !d
        return %d : !d
      })",
                       side, depth, GetParam().operands, GetParam().result,
                       *GetParam().attributes ? "," : "",
                       GetParam().attributes));
  }

  /// The product as Tensor Cores form it, from term `first` on.
  Tensor multiply(ArrayRef<Tensor> given, int64_t first) {
    const Format &format = GetParam();
    auto cut = [](double x, double largest, int bits) {
      double unit = std::ldexp(1, std::ilogb(largest) - bits);
      return largest == 0 ? 0 : std::trunc(x / unit) * unit;
    };
    NumberFormat tf32 = NumberFormat::floating(APFloat::FloatTF32());
    auto read = [&](const Tensor &tensor, int64_t index) {
      auto x = static_cast<double>(tensor.get(index).real());
      return *format.attributes ? tf32.round(x) : x;
    };
    Tensor result = makeZeros();
    int64_t side = given[0].getType().getDimSize(0),
            depth = given[0].size() / side;
    for (int64_t i : llvm::seq(result.size())) {
      double sum = 0, total = 0, terms[32];
      for (int64_t k = first; k < depth; k += format.block) {
        int64_t count = std::min<int64_t>(format.block, depth - k);
        double largest = std::abs(sum);
        for (int64_t j = 0; j < count; ++j) {
          terms[j] = read(given[0], i / side * depth + k + j) *
                     read(given[1], i % side * depth + k + j);
          largest = std::max(largest, std::abs(terms[j]));
        }
        if (format.bits == 52) {
          sum += terms[0];
          continue;
        }
        sum = cut(sum, largest, format.bits);
        for (int64_t j = 0; j < count; ++j)
          sum += cut(terms[j], largest, format.bits);
        sum = cut(sum, sum, std::min(format.bits, 23));
        if ((k - first + count) % format.run == 0)
          total = static_cast<float>(total + std::exchange(sum, 0));
      }
      result.set(i, total + sum);
    }
    return result;
  }

  Kernel from(int64_t first) {
    return [=, this](ArrayRef<Tensor> given) { return multiply(given, first); };
  }
};
} // namespace

TEST_P(Products, FailsEachFault) {
  for (int64_t depth : {16, 300, 4096, 40000}) {
    SCOPED_TRACE(depth);
    loadProduct(depth < 1000 ? 19 : 4, depth);
    prepare();
    expectSharp(from(0));
    EXPECT_TRUE(says(judge(from(kStepTerms)), "result 0 differs"));
  }
}

/// All cuts then go the same way.
TEST_P(Products, PassesTermsOfOneSign) {
  loadProduct(3, 20000);
  for (Tensor &tensor : arguments)
    for (int64_t i : llvm::seq(tensor.size()))
      tensor.set(i, std::min<Number>(std::abs(tensor.get(i).real()), 100));
  prepare();
  expectSharp(from(0));
  EXPECT_TRUE(says(judge(from(kStepTerms)), "result 0 differs"));
}

/// The result is then tiny beside the partial sums.
TEST_P(Products, PassesHalvesThatCancel) {
  loadProduct(3, 2048);
  for (int64_t i : llvm::seq(arguments[0].size())) {
    auto size = [&](const Tensor &x) {
      return std::min<Number>(std::abs(x.get(i).real()), 100);
    };
    arguments[0].set(i, size(arguments[0]) * (i % 2048 < 1024 ? 1 : -1));
    arguments[1].set(i, size(arguments[1]));
  }
  EXPECT_EQ(compare(multiply(arguments, 0), evaluate()).mismatches, 0);
}

INSTANTIATE_TEST_SUITE_P(Formats, Products, testing::ValuesIn(kFormats),
                         [](const auto &info) {
                           return std::string(info.param.operands) + "_" +
                                  std::to_string(info.index);
                         });

using LongProducts = Products;

TEST_P(LongProducts, FailsALostStepOfAMillion) {
  loadProduct(2, 1 << 20);
  prepare();
  EXPECT_TRUE(says(judge(from(0)), "a second call is right"));
  EXPECT_TRUE(says(judge(from(kStepTerms)), "result 0 differs"));
  EXPECT_TRUE(says(judge([&](ArrayRef<Tensor>) { return makeZeros(); }),
                   "4 of 4 elements are out of bounds"));
}

INSTANTIATE_TEST_SUITE_P(Formats, LongProducts, testing::Values(kFormats[0]));

TEST_F(Checks, ThePrintedBoundDecides) {
  load(R"(
    func.func @f(%a: tensor<1x9000xf16>, %b: tensor<9000x1xf16>) -> tensor<1x1xf32> {
      %d = tc.matmul %a, %b : (tensor<1x9000xf16>, tensor<9000x1xf16>) -> tensor<1x1xf32>
      return %d : tensor<1x1xf32>
    })");
  prepare();
  auto judgeError = [&](double error) {
    return judge([&](ArrayRef<Tensor> given) {
      Tensor result = interpret(given);
      result.set(0, result.get(0) + Number(error));
      return result;
    });
  };
  std::string line = judgeError(1e-4);
  double bound = std::stod(StringRef(line).split(", bound ").second.str());
  EXPECT_TRUE(says(judgeError(0.99 * bound), "matches"));
  EXPECT_TRUE(says(judgeError(1.01 * bound), "differs"));
}

TEST_F(Checks, FailsALostStepOfARowSum) {
  load(R"(
    !a = tensor<2x100000xf32> !s = tensor<2xf32>
    func.func @f(%a: !a) -> !s {
      %zeros = arith.constant dense<0.0> : !s
      %squares = arith.mulf %a, %a : !a
      %s = linalg.reduce { arith.addf } ins(%squares : !a) outs(%zeros : !s) dimensions = [1]
      return %s : !s
    })");
  prepare();
  EXPECT_TRUE(says(judge(loseStep(0)), "result 0 differs"));
}

TEST_F(Checks, JudgesADecoder) {
  source = cantFail(Source::load(TC_EXAMPLES "/decoder.mlir"));
  load(source->getText().str());
  keepInsideTables(function, 0, arguments);
  prepare();
  expectSharp([&](ArrayRef<Tensor> given) { return interpret(given); });
  // Its matrices: the table, and the weights of the four linear layers.
  for (size_t index : {1, 4, 6, 10, 12})
    EXPECT_TRUE(says(judge(loseStep(index)), "result 0 differs")) << index;
}

TEST_F(Checks, FindsTheTableOfAnIndex) {
  load(R"(
    !ids = tensor<40x1xi64> !rows = tensor<40x3xf32>
    func.func private @same(%ids: !ids) -> !ids { return %ids : !ids }
    func.func @f(%ids: !ids, %other: !ids, %table: tensor<?x3xf32>) -> !rows {
      %same = call @same(%ids) : (!ids) -> !ids
      %rows = tensor.gather %table[%same] gather_dims([0]) : (tensor<?x3xf32>, !ids) -> !rows
      return %rows : !rows
    })",
       {"40x1xi64=-1003", "40x1xi64=-1003", "5x3xf32=1"});
  keepInsideTables(function, 0, arguments);
  keepInsideTables(function, 1, arguments);
  EXPECT_EQ(arguments[0].get(39).real(), 3);
  EXPECT_EQ(arguments[1].get(39).real(), -1003);
}

TEST_F(Checks, RefusesToJudgeNoise) {
  load(R"(
    !a = tensor<8x64xf32> !d = tensor<8x8xf32>
    func.func @f(%a: !a) -> !d {
      %x = tc.matmul %a, %a {transpose_b} : (!a, !a) -> !d
      %y = tc.matmul %a, %a {transpose_b} : (!a, !a) -> !d
      %d = arith.subf %x, %y : !d
      return %d : !d
    })");
  prepare();
  EXPECT_TRUE(says(judge([&](ArrayRef<Tensor>) { return makeZeros(); }),
                   "error: --check cannot judge result 0: 64 of its 64"));
}

TEST_F(Checks, RefusesToJudgeAProductThatCouldLoseAStep) {
  // The terms have one sign, and integer arguments do not make them whole.
  load(R"(
    !a = tensor<1x40000xf16> !d = tensor<1x1xf32>
    func.func @f(%a: !a) -> !d {
      %x = math.tanh %a : !a
      %d = tc.matmul %x, %x {transpose_b} : (!a, !a) -> !d
      return %d : !d
    })");
  prepare();
  EXPECT_TRUE(says(judge(loseStep(0)),
                   "test:5:12: error: --check cannot judge this product"));
}

TEST_F(Checks, NeverPassesALostStepAfterRoundedOperands) {
  auto loadLayers = [&](int depth) {
    load(llvm::formatv(R"(
      !x = tensor<4x8xbf16> !h = tensor<4x{0}xbf16> !w = tensor<8x{0}xbf16>
      func.func @f(%x: !x, %up: !w, %down: !w) -> !x {{
        %h = tc.matmul %x, %up : (!x, !w) -> !h
        %s = math.sin %h : !h
        %y = tc.matmul %s, %down {{transpose_b} : (!h, !w) -> !x
        return %y : !x
      })",
                       depth));
    prepare();
  };
  loadLayers(1040);
  EXPECT_TRUE(
      says(judge([&](ArrayRef<Tensor> given) { return interpret(given); }),
           "result 0 matches"));
  EXPECT_TRUE(says(judge(loseStep(2)), "result 0 differs"));
  loadLayers(16384);
  EXPECT_TRUE(
      says(judge([&](ArrayRef<Tensor> given) { return interpret(given); }),
           "result 0 matches"));
  EXPECT_TRUE(says(judge(loseStep(2)), "error: "));
}

/// K is short, and both products are one op. Only the second is too faint, and
/// the middle of its sums is zeros.
TEST_F(Checks, TriesALostStepInEachCallOfAProduct) {
  auto loadSum = [&](StringRef factor) {
    load(llvm::formatv(R"(
      !x = tensor<8x48xbf16> !d = tensor<8x8xbf16>
      func.func private @product(%x: !x, %w: !x) -> !d {{
        %s = math.sin %x : !x
        %d = tc.matmul %s, %w {{transpose_b} : (!x, !x) -> !d
        return %d : !d
      }
      func.func @f(%x: !x, %v: !x, %w: !x) -> !d {{
        %zeros = arith.constant dense<0.0> : tensor<8x16xbf16>
        %gapped = tensor.insert_slice %zeros into %w[0, 16] [8, 16] [1, 1] : tensor<8x16xbf16> into !x
        %first = call @product(%x, %v) : (!x, !x) -> !d
        %second = call @product(%x, %gapped) : (!x, !x) -> !d
        %factor = arith.constant dense<{0}> : !d
        %scaled = arith.mulf %second, %factor : !d
        %sum = arith.addf %first, %scaled : !d
        return %sum : !d
      })",
                       factor));
    prepare();
  };
  loadSum("1.0");
  expectSharp([&](ArrayRef<Tensor> given) { return interpret(given); });
  EXPECT_TRUE(says(judge(loseStep(2)), "result 0 differs"));
  // The bounds now admit a lost step, but a right result is much closer.
  loadSum("0.005");
  EXPECT_TRUE(
      says(judge([&](ArrayRef<Tensor> given) { return interpret(given); }),
           "result 0 matches"));
  EXPECT_TRUE(says(judge(loseStep(2)),
                   "test:5:14: error: --check cannot judge this product"));
}

/// The perturbed runs must leave 3 / 3 alone, though 1 / 3 is in doubt.
TEST_F(Checks, JudgesAModelAfterAFlooredQuotient) {
  load(R"(
    !x = tensor<4x64xf16> !w = tensor<64x64xf16>
    func.func @f(%x: !x, %w: !w) -> !x {
      %three = arith.constant 3.0 : f32
      %wide = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
                              iterator_types = ["parallel", "parallel"]} outs(%x : !x) {
      ^bb0(%unused: f16):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %whole = arith.index_cast %j : index to i32
        %real = arith.sitofp %whole : i32 to f32
        %third = arith.divf %real, %three : f32
        %floor = math.floor %third : f32
        %near = arith.fptosi %floor : f32 to i32
        %column = arith.index_cast %near : i32 to index
        %element = tensor.extract %x[%i, %column] : !x
        linalg.yield %element : f16
      } -> !x
      %0 = tc.matmul %wide, %w {alpha = 0.125 : f32} : (!x, !w) -> !x
      %1 = tc.matmul %0, %w : (!x, !w) -> !x
      %2 = tc.matmul %1, %w : (!x, !w) -> !x
      %3 = tc.matmul %2, %w : (!x, !w) -> !x
      %4 = tc.matmul %3, %w {alpha = 0.125 : f32} : (!x, !w) -> !x
      %5 = tc.matmul %4, %w {alpha = 0.125 : f32} : (!x, !w) -> !x
      return %5 : !x
    })");
  prepare();
  Kernel right = [&](ArrayRef<Tensor> given) { return interpret(given); };
  EXPECT_TRUE(says(judge(right), "estimated"));
  expectSharp(right);
}

TEST_F(Checks, RefusesToJudgeNoiseAmongZeros) {
  load(R"(
    !a = tensor<2x64xf32> !d = tensor<2x2xf32>
    func.func @f(%a: !a) -> tensor<2x20xf32> {
      %x = tc.matmul %a, %a {transpose_b} : (!a, !a) -> !d
      %y = tc.matmul %a, %a {transpose_b} : (!a, !a) -> !d
      %d = arith.subf %x, %y : !d
      %zeros = arith.constant dense<0.0> : tensor<2x18xf32>
      %all = tensor.concat dim(1) %d, %zeros : (!d, tensor<2x18xf32>) -> tensor<2x20xf32>
      return %all : tensor<2x20xf32>
    })");
  prepare();
  EXPECT_TRUE(says(judge([&](ArrayRef<Tensor>) { return makeZeros(); }),
                   "cannot judge result 0: all zeros would pass"));
}

namespace {
/// Attention of 2 heads on one, with a head size of 64. A faulty kernel is the
/// reference of another program.
class Attentions : public Checks,
                   public testing::WithParamInterface<const char *> {
protected:
  struct Program {
    int64_t queries = 200, keys = 200;
    std::string attributes = "", score = "";
    /// The gradient that it returns, or else it returns the output.
    const char *gradient = nullptr;
    /// The fault of the backward op alone.
    std::string backwardScore = score;
  };

  /// A score function that hides the columns from `first` to before `end`.
  static std::string hide(int first, int end) {
    return llvm::formatv(R"(
      %first = arith.constant {0} : index
      %count = arith.constant {1} : index
      %hidden = arith.constant 0xFF800000 : f32
      %offset = arith.subi %j, %first : index
      %lost = arith.cmpi ult, %offset, %count : index
      %y = arith.select %lost, %hidden, %s : f32)",
                         first, end - first);
  }

  static std::string write(const Program &program) {
    auto getRegion = [](const std::string &body) {
      return body.empty() ? ""
                          : "{ ^bb0(%s: f32, %b: index, %h: index, %i: index, "
                            "%j: index):" +
                                body + "\ntc.yield %y : f32 }";
    };
    std::string result = program.gradient ? program.gradient : "o";
    std::string backward =
        llvm::formatv(R"(
        %dq, %dk, %dv = tc.attention_backward %q, %k, %v, %o, %lse, %do {{ {0} }
            : (!q, !k, !k, !q, !l, !q) -> (!q, !k, !k) {1})",
                      program.attributes, getRegion(program.backwardScore));
    return llvm::formatv(R"(
      !q = tensor<1x2x{0}x64x{2}> !k = tensor<1x1x{1}x64x{2}>
      !l = tensor<1x2x{0}xf32>
      func.func @f(%q: !q, %k: !k, %v: !k, %do: !q) -> {7} {{
        %o, %lse = tc.attention %q, %k, %v {{ {3} } : (!q, !k, !k) -> (!q, !l) {4}
        {5}
        return %{6} : {7}
      })",
                         program.queries, program.keys, GetParam(),
                         program.attributes, getRegion(program.score),
                         program.gradient ? backward : "", result,
                         result == "o" || result == "dq" ? "!q" : "!k");
  }

  void start(const Program &program) {
    load(write(program));
    prepare();
    expectSharp([&](ArrayRef<Tensor> given) { return interpret(given); });
  }

  /// The verdict on a kernel that computes `program`.
  std::string judgeAs(const Program &program) {
    std::unique_ptr<Source> other =
        cantFail(Source::parse(write(program), "test"));
    llvm::SaveAndRestore swap(function, cantFail(other->selectFunction("")));
    return judge([&](ArrayRef<Tensor> given) { return interpret(given); });
  }

  testing::AssertionResult catches(const Program &faulty) {
    return says(judgeAs(faulty), "result 0 differs");
  }
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Types, Attentions,
                         testing::Values("f16", "bf16", "f32"));

TEST_P(Attentions, AWrongMaskFails) {
  auto window = [](int before, int after) {
    return Program{.attributes = llvm::formatv("window = array<i64: {0}, {1}>",
                                               before, after)};
  };
  start(window(150, 0));
  EXPECT_TRUE(catches(window(150, 1)));
  EXPECT_TRUE(catches(window(149, 0)));
  EXPECT_TRUE(catches(window(151, 0)));

  start({.keys = 201, .attributes = R"(causal = "lower_right")"});
  EXPECT_TRUE(catches({.keys = 201, .attributes = R"(causal = "upper_left")"}));
}

TEST_P(Attentions, OneLostKeyOfThousandsFails) {
  start({.queries = 8, .keys = 4096});
  EXPECT_TRUE(catches({.queries = 8, .keys = 4096, .score = hide(4095, 4096)}));
  EXPECT_TRUE(catches({.queries = 8, .keys = 4096, .score = hide(1024, 1040)}));
}

TEST_P(Attentions, AWrongScoreFails) {
  start({.attributes = "softcap = 30.0"});
  EXPECT_TRUE(catches({.attributes = "softcap = 10.0"}));
  EXPECT_TRUE(catches({.attributes = "softcap = 30.0, scale = 0.127"}));
}

TEST_P(Attentions, AGradientThatLosesAKeyFails) {
  for (const char *gradient : {"dq", "dk", "dv"}) {
    Program program{.queries = 40, .keys = 100, .gradient = gradient};
    start(program);
    program.backwardScore = hide(64, 65);
    EXPECT_TRUE(catches(program)) << gradient;
  }
}

TEST_P(Attentions, WrittenAsSeveralOpsItPassesFusedAndFailsWithALostKey) {
  load(llvm::formatv(R"(
    !q = tensor<1x2x200x64x{0}> !k = tensor<1x1x200x64x{0}>
    !s = tensor<1x2x200x200x{0}>
    func.func @f(%q: !q, %k: !k, %v: !k, %do: !q) -> !q {{
      %s = tc.matmul %q, %k {{transpose_b, alpha = 0.125 : f32} : (!q, !k) -> !s
      %p = linalg.softmax dimension(3) ins(%s : !s) outs(%s : !s) -> !s
      %o = tc.matmul %p, %v : (!s, !k) -> !q
      return %o : !q
    })",
                     GetParam()));
  prepare();
  EXPECT_TRUE(says(judgeAs({}), "result 0 matches"));
  EXPECT_TRUE(catches({.score = hide(199, 200)}));
}

TEST_F(ReferenceFixture, AttentionRefusesSizesThatDoNotMatch) {
  load(R"(!t = tensor<?x1x?x2xf16>
    func.func @f(%q: !t, %k: !t, %v: !t) -> !t {
      %o = tc.attention %q, %k, %v : (!t, !t, !t) -> !t
      return %o : !t
    })",
       {"1x1x3x2xf16=1", "1x1x3x2xf16=1", "1x1x2x2xf16=1"});
  EXPECT_EQ(refusal(),
            "has the sizes (1, 1, 2, 2) in V, which must start with (1, 1, 3)");
}
