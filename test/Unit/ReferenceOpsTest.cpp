//===- ReferenceOpsTest.cpp - The reference of upstream ops ---------------===//

#include "ReferenceFixture.h"

#include "tc/Runner/Slices.h"

using namespace mlir;
using namespace mlir::tc;

using Ops = ReferenceFixture;

TEST_F(Ops, IntegersAreExact) {
  load(R"(
    !i = tensor<2xi32> !l = tensor<2xi64> !b = tensor<2xi1>
    func.func @f(%a: !i, %b: !l) -> (!l, !i, !i, !b, !i) {
      %wide = arith.extui %a : !i to !l
      %0 = arith.muli %wide, %b : !l
      %two = arith.constant dense<2> : !i
      %1 = arith.floordivsi %a, %two : !i
      %2 = arith.shrui %a, %two : !i
      %3 = arith.cmpi ult, %a, %two : !i
      %4 = arith.extsi %3 : !b to !i
      return %0, %1, %2, %3, %4 : !l, !i, !i, !b, !i
    })",
       {"2xi32=-3,1", "2xi64=4294967297,9223372036854775807"});
  EXPECT_EQ(values(0), (Values{-8589934595, INT64_MAX}));
  EXPECT_EQ(values(1), (Values{-2, 0}));
  EXPECT_EQ(values(2), (Values{0x3fffffff, 0}));
  EXPECT_EQ(values(3), (Values{0, 1}));
  EXPECT_EQ(values(4), (Values{0, -1}));
  EXPECT_EQ(widths(0), (Values{0, 0}));
}

TEST_F(Ops, NarrowingSaturates) {
  load(R"(
    !f = tensor<3xf32>
    func.func @f(%a: !f) -> (tensor<3xi8>, tensor<3xi8>, tensor<3xf8E4M3FN>) {
      %0 = arith.fptosi %a : !f to tensor<3xi8>
      %1 = arith.fptoui %a : !f to tensor<3xi8>
      %2 = arith.truncf %a : !f to tensor<3xf8E4M3FN>
      return %0, %1, %2 : tensor<3xi8>, tensor<3xi8>, tensor<3xf8E4M3FN>
    })",
       {"3xf32=-2.9,1000,-inf"});
  EXPECT_EQ(values(0), (Values{-2, 127, -128}));
  EXPECT_EQ(values(1), (Values{0, -1, 0}));
  EXPECT_EQ(values(2), (Values{-3, 448, -448}));
}

TEST_F(Ops, OnlyValuesAtABoundaryAreInDoubt) {
  load(R"(
    !h = tensor<1x1xf16> !f = tensor<1x3xf32> !i = tensor<1x3xi32>
    func.func @f(%a: !h, %b: tensor<1x3xf16>) -> (!i, !f) {
      %x = tc.matmul %a, %b : (!h, tensor<1x3xf16>) -> !f
      %whole = arith.fptosi %x : !f to !i
      %0 = arith.addi %whole, %whole : !i
      %two = arith.constant dense<2.0> : !f
      %ten = arith.constant dense<10.0> : !f
      %less = arith.cmpf olt, %x, %two : !f
      %1 = arith.select %less, %two, %ten : tensor<1x3xi1>, !f
      return %0, %1 : !i, !f
    })",
       {"1x1xf16=1", "1x3xf16=1.5,2,2.5"});
  EXPECT_EQ(widths(0), (Values{0, 2, 0}));
  EXPECT_EQ(values(1), (Values{2, 10, 10}));
  EXPECT_EQ(widths(1), (Values{0, 8, 0}));
}

TEST_F(Ops, AdmitsAFusedMultiplyAddOnlyWithContract) {
  load(R"(
    !f = tensor<1xf16>
    func.func @f(%a: !f, %c: !f) -> (!f, tensor<1xf32>, !f) {
      %square = arith.mulf %a, %a fastmath<contract> : !f
      %0 = arith.subf %square, %c fastmath<contract> : !f
      %1 = arith.extf %square : !f to tensor<1xf32>
      %rounded = arith.mulf %a, %a : !f
      %2 = arith.subf %rounded, %c : !f
      return %0, %1, %2 : !f, tensor<1xf32>, !f
    })",
       {"1xf16=1.0009765625", "1xf16=1.001953125"});
  EXPECT_EQ(widths(2), Values{0});
  auto [value, low, high] = evaluate()[0].real;
  EXPECT_EQ((Values{value, low, high}), (Values{0, 0, 0x1p-20}));
  EXPECT_EQ(widths(1), Values{0});
}

/// An epilogue in f32, on any sum that a kernel may have, is within the bounds.
/// They still catch an error of one part in a thousand.
TEST_F(Ops, IntervalsHoldAndAreTight) {
  using Unary = float (*)(float);
#define CASE(name) std::pair<const char *, Unary>(#name, name##f)
  for (auto [name, unary] :
       {CASE(exp), CASE(tanh), CASE(erf), CASE(sin), CASE(cos), CASE(tan),
        CASE(cosh), CASE(cbrt), CASE(sqrt), CASE(log)}) {
#undef CASE
    load(llvm::formatv(R"(
      !h = tensor<32x32xf16> !f = tensor<32x32xf32>
      func.func @f(%a: !h, %b: !h) -> (!f, !f) {{
        %x = tc.matmul %a, %b {{alpha = 0.25 : f32} : (!h, !h) -> !f
        %y = math.{0} %x : !f
        %z = arith.divf %x, %y : !f
        return %x, %z : !f, !f
      })",
                       name));
    ReferenceTensor sums = evaluate(0), expected = evaluate(1);
    Tensor result =
        cantFail(Tensor::create(getTensorType(function.getResultTypes()[1])));
    auto mismatches = [&](double share, double factor) {
      for (int64_t i = 0; i < result.size(); ++i) {
        float x = std::lerp(sums[i].real.low, sums[i].real.high, share);
        result.set(i, factor * (x / unary(x)));
      }
      return compare(result, expected).mismatches;
    };
    for (double share : {0.0, 0.3, 0.5, 1.0})
      EXPECT_EQ(mismatches(share, 1), 0) << name;
    // Half of the roots and logarithms are NaN.
    EXPECT_GT(mismatches(0.5, 1.001),
              name[1] == 'q' || name[0] == 'l' ? 450 : 950)
        << name;
  }
}

TEST_F(Ops, SaysWhatItCannotBound) {
  load(R"(
    func.func @f(%a: tensor<2xf32>) -> tensor<3xf32> {
      %empty = tensor.empty() : tensor<3xf32>
      %0 = tensor.insert_slice %a into %empty[0] [2] [2] : tensor<2xf32> into tensor<3xf32>
      return %0 : tensor<3xf32>
    })",
       {"2xf32=1,2"});
  Tensor result =
      cantFail(readTensor("3xf32=1,nan,2", function.getResultTypes()[0]));
  EXPECT_EQ(
      compare(result, evaluate()).summary,
      "1 elements have no useful bound, and the other 2 are within bounds");
}

TEST_F(Ops, MovesElements) {
  const char *text = R"(
    func.func private @size(%t: tensor<?xi8>) -> index {
      %zero = arith.constant 0 : index
      %n = tensor.dim %t, %zero : tensor<?xi8>
      return %n : index
    }
    func.func @f(%a: tensor<?x3xi8>, %row: index) -> (tensor<?xi8>, tensor<?xi8>) {
      %s = tensor.extract_slice %a[%row, 0] [1, 2] [1, 2] : tensor<?x3xi8> to tensor<2xi8>
      %nine = arith.constant 9 : i8
      %p = tensor.pad %s low[%row] high[1] {
      ^bb0(%i: index):
        tensor.yield %nine : i8
      } : tensor<2xi8> to tensor<?xi8>
      %n = call @size(%p) : (tensor<?xi8>) -> index
      %column = tensor.expand_shape %p [[0, 1]] output_shape [%n, 1] : tensor<?xi8> into tensor<?x1xi8>
      %nines = tensor.splat %nine[%n] : tensor<?x1xi8>
      %both = tensor.concat dim(1) %column, %nines : (tensor<?x1xi8>, tensor<?x1xi8>) -> tensor<?x2xi8>
      %flat = tensor.collapse_shape %both [[0, 1]] : tensor<?x2xi8> into tensor<?xi8>
      return %p, %flat : tensor<?xi8>, tensor<?xi8>
    })";
  load(text, {"2x3xi8=1,2,3,4,5,6", "index=1"});
  EXPECT_EQ(values(0), (Values{9, 4, 6, 9}));
  EXPECT_EQ(values(1), (Values{9, 9, 4, 9, 6, 9, 9, 9}));
  load(text, {"2x3xi8=1", "index=2"});
  EXPECT_EQ(refusal(),
            "reaches outside dimension 0 of a tensor of the sizes (2, 3)");
}

TEST_F(Ops, ANegativePadCrops) {
  auto pad = [&](StringRef source, StringRef low, StringRef high) {
    load(R"(
      func.func @f(%a: tensor<?xi8>, %low: index, %high: index) -> tensor<?xi8> {
        %nine = arith.constant 9 : i8
        %p = tensor.pad %a low[%low] high[%high] {
        ^bb0(%i: index):
          tensor.yield %nine : i8
        } : tensor<?xi8> to tensor<?xi8>
        %none = tensor.empty() : tensor<0xi8>
        %all = tensor.concat dim(0) %none, %p, %none
            : (tensor<0xi8>, tensor<?xi8>, tensor<0xi8>) -> tensor<?xi8>
        return %all : tensor<?xi8>
      })",
         {source, low, high});
  };
  pad("3xi8=1,2,3", "index=-1", "index=1");
  EXPECT_EQ(values(), (Values{2, 3, 9}));
  pad("3xi8=1,2,3", "index=2", "index=-2");
  EXPECT_EQ(values(), (Values{9, 9, 1}));
  pad("3xi8=1,2,3", "index=-5", "index=4");
  EXPECT_EQ(values(), (Values{9, 9}));
  pad("3xi8=1,2,3", "index=3", "index=-4");
  EXPECT_EQ(values(), (Values{9, 9}));
  pad("0xi8=", "index=1", "index=0");
  EXPECT_EQ(values(), Values{9});
  pad("3xi8=1,2,3", "index=-2", "index=-2");
  EXPECT_EQ(refusal(), "has a size of -1");
}

TEST_F(Ops, PadsByPosition) {
  load(R"(
    func.func @f(%a: tensor<1x2xi8>) -> tensor<2x3xi8> {
      %p = tensor.pad %a low[1, -1] high[0, 2] {
      ^bb0(%i: index, %j: index):
        %k = affine.apply affine_map<(i, j) -> (10 * i + j)>(%i, %j)
        %x = arith.index_cast %k : index to i8
        tensor.yield %x : i8
      } : tensor<1x2xi8> to tensor<2x3xi8>
      return %p : tensor<2x3xi8>
    })",
       {"1x2xi8=-1,-2"});
  EXPECT_EQ(values(), (Values{0, 1, 2, -2, 11, 12}));
}

TEST_F(Ops, AssertsInThePaddingAlone) {
  auto pad = [&](StringRef low, StringRef limit) {
    load(R"(
      func.func @f(%a: tensor<2xi8>, %low: index, %limit: index) -> tensor<?xi8> {
        %nine = arith.constant 9 : i8
        %p = tensor.pad %a low[%low] high[0] {
        ^bb0(%i: index):
          %ok = arith.cmpi ult, %i, %limit : index
          cf.assert %ok, "too far"
          tensor.yield %nine : i8
        } : tensor<2xi8> to tensor<?xi8>
        return %p : tensor<?xi8>
      })",
         {"2xi8=1,2", low, limit});
  };
  pad("index=2", "index=2");
  EXPECT_EQ(values(), (Values{9, 9, 1, 2}));
  pad("index=0", "index=0");
  EXPECT_EQ(values(), (Values{1, 2}));
  pad("index=2", "index=1");
  EXPECT_EQ(refusal(), "too far");
}

TEST_F(Ops, RunsABodyThatOnlyAsserts) {
  const char *text = R"(
    func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%a : tensor<2xf32>) {
      ^bb0(%x: f32):
        %ok = arith.cmpf ord, %x, %x : f32
        cf.assert %ok, "a NaN"
        linalg.yield
      }
      return %a : tensor<2xf32>
    })";
  load(text, {"2xf32=1,2"});
  EXPECT_EQ(values(), (Values{1, 2}));
  load(text, {"2xf32=1,nan"});
  EXPECT_EQ(refusal(), "a NaN");
}

TEST_F(Ops, ExactQuotientsAndRootsAreNotInDoubt) {
  for (const char *type : {"bf16", "f32", "f64"}) {
    std::string x = llvm::formatv("4x{0}=0,9,36,7", type),
                y = llvm::formatv("4x{0}=3", type);
    load(llvm::formatv(R"(
      !t = tensor<4x{0}>
      func.func @f(%x: !t, %y: !t) -> (!t, !t) {{
        %quotient = arith.divf %x, %y : !t
        %root = math.sqrt %x : !t
        return %quotient, %root : !t, !t
      })",
                       type),
         {x, y});
    for (size_t result : {0, 1})
      for (auto [index, width] : llvm::enumerate(widths(result)))
        EXPECT_EQ(width > 0, index == 3) << type << result << index;
  }
}

TEST_F(Ops, AProductOfZerosIsNotInDoubt) {
  load(R"(
    !t = tensor<2x2xf32>
    func.func @f(%a: !t, %b: !t) -> !t {
      %d = tc.matmul %a, %b : (!t, !t) -> !t
      %root = math.sqrt %d : !t
      return %root : !t
    })",
       {"2x2xf32=0", "2x2xf32=0.3"});
  EXPECT_EQ(widths(), Values(4, 0));
}

TEST_F(Ops, DividesAffineIndices) {
  const char *text = R"(
    func.func @f(%a: index, %b: index) -> tensor<4xindex> {
      %0 = affine.apply affine_map<(a)[b] -> (a floordiv b)>(%a)[%b]
      %1 = affine.apply affine_map<(a)[b] -> (a ceildiv b)>(%a)[%b]
      %2 = affine.apply affine_map<(a)[b] -> (a mod b)>(%a)[%b]
      %3 = affine.max affine_map<(a)[b] -> (a, 2 * b)>(%a)[%b]
      %all = tensor.from_elements %0, %1, %2, %3 : tensor<4xindex>
      return %all : tensor<4xindex>
    })";
  load(text, {"index=-7", "index=3"});
  EXPECT_EQ(values(), (Values{-3, -2, 2, 6}));
  load(text, {"index=7", "index=3"});
  EXPECT_EQ(values(), (Values{2, 3, 1, 7}));
}

TEST_F(Ops, GivesBothResultsOfAnOp) {
  load(R"(
    !i = tensor<2xi8> !b = tensor<2xi1> !f = tensor<1xf32>
    func.func @f(%a: !i, %x: !f) -> (!i, !b, !i, !i, !i, !f, !f) {
      %sum, %carry = arith.addui_extended %a, %a : !i, !b
      %low, %unsigned = arith.mului_extended %a, %a : !i
      %same, %signed = arith.mulsi_extended %a, %a : !i
      %sin, %cos = math.sincos %x : !f
      return %sum, %carry, %low, %unsigned, %signed, %sin, %cos : !i, !b, !i, !i, !i, !f, !f
    })",
       {"2xi8=17,-2", "1xf32=0"});
  std::vector<Values> expected = {{34, -4}, {0, 1}, {33, 4}, {1, -4},
                                  {1, 0},   {0},    {1}};
  for (auto [index, wanted] : llvm::enumerate(expected))
    EXPECT_EQ(values(index), wanted) << index;
}

TEST_F(Ops, HasEveryPredicate) {
  auto expectTruths = [&](StringRef op, StringRef type, StringRef a,
                          StringRef b, StringRef table) {
    for (StringRef entry : llvm::split(table, ' ')) {
      auto [predicate, truths] = entry.split('=');
      load(llvm::formatv(R"(
        func.func @f(%a: tensor<4x{2}>, %b: tensor<4x{2}>) -> tensor<4xi1> {{
          %c = arith.{0} {1}, %a, %b : tensor<4x{2}>
          return %c : tensor<4xi1>
        })",
                         op, predicate, type),
           {a, b});
      std::string found;
      for (Number value : values())
        found += value == 1 ? '1' : '0';
      EXPECT_EQ(found, truths) << predicate.str();
    }
  };
  expectTruths("cmpf", "f32", "4xf32=1,2,3,nan", "4xf32=2",
               "false=0000 oeq=0100 ogt=0010 oge=0110 olt=1000 ole=1100 "
               "one=1010 ord=1110 ueq=0101 ugt=0011 uge=0111 ult=1001 "
               "ule=1101 une=1011 uno=0001 true=1111");
  expectTruths("cmpi", "i8", "4xi8=1,2,3,-1", "4xi8=2",
               "eq=0100 ne=1011 slt=1001 sle=1101 sgt=0010 sge=0110 "
               "ult=1000 ule=1100 ugt=0011 uge=0111");
}

TEST_F(Ops, ASliceKeepsItsDynamicSizes) {
  load(R"(
    !a = tensor<2x2x3xi8>
    func.func @f(%a: !a, %n: index) -> (tensor<?x1xi8>, tensor<1x?xi8>, !a) {
      %0 = tensor.extract_slice %a[1, 0, 2] [1, %n, 1] [1, 1, 1] : !a to tensor<?x1xi8>
      %1 = tensor.extract_slice %a[1, 0, 2] [1, %n, 1] [1, 1, 1] : !a to tensor<1x?xi8>
      %2 = tensor.insert_slice %1 into %a[0, 1, 0] [1, 1, %n] [1, 1, 2] : tensor<1x?xi8> into !a
      return %0, %1, %2 : tensor<?x1xi8>, tensor<1x?xi8>, !a
    })",
       {"2x2x3xi8=0,1,2,3,4,5,6,7,8,9,10,11", "index=2"});
  EXPECT_EQ(evaluate(0).getShape().vec(), (std::vector<int64_t>{2, 1}));
  EXPECT_EQ(evaluate(1).getShape().vec(), (std::vector<int64_t>{1, 2}));
  EXPECT_EQ(values(2), (Values{0, 1, 2, 8, 4, 11, 6, 7, 8, 9, 10, 11}));
}

TEST_F(Ops, ReadsWhatFrontEndsEmbed) {
  load(R"(
    !h = tensor<2xf16> !b = tensor<3xi1> !n = tensor<2xi4> !i = tensor<2xindex>
    memref.global "private" @unused : memref<i64> = dense<0>
    func.func @f() -> (!h, !b, !b, !n, tensor<2x1xf16>, tensor<f16>) {
      %0 = arith.constant dense_resource<halves> : !h
      %1 = arith.constant dense_resource<flags> : !b
      %2 = arith.constant dense<[true, true, false]> : !b
      %3 = arith.constant dense<[-8, 7]> : !n
      %shape = arith.constant dense<[2, 1]> : !i
      %4 = tensor.reshape %0(%shape) : (!h, !i) -> tensor<2x1xf16>
      %one = arith.constant 1 : index
      %last = tensor.extract %0[%one] : !h
      %5 = tensor.from_elements %last : tensor<f16>
      return %0, %1, %2, %3, %4, %5 : !h, !b, !b, !n, tensor<2x1xf16>, tensor<f16>
    }
    {-# dialect_resources: { builtin: {
      halves: "0x02000000003C00C0", flags: "0x01000000000101" } } #-})");
  EXPECT_EQ(values(0), (Values{1, -2}));
  EXPECT_EQ(values(1), (Values{0, 1, 1}));
  EXPECT_EQ(values(2), (Values{1, 1, 0}));
  EXPECT_EQ(values(3), (Values{-8, 7}));
  EXPECT_EQ(values(4), (Values{1, -2}));
  EXPECT_EQ(values(5), Values{-2});
}

TEST_F(Ops, AssertsAtEveryPoint) {
  const char *text = R"(
    func.func @f(%a: tensor<?xi32>, %limit: i32) -> tensor<?xi32> {
      %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%a : tensor<?xi32>) {
      ^bb0(%x: i32):
        %zero = arith.constant 0 : i32
        %some = arith.cmpi ne, %limit, %zero : i32
        cf.assert %some, "no rows"
        %ok = arith.cmpi ult, %x, %limit : i32
        cf.assert %ok, "no such row"
        linalg.yield %x : i32
      } -> tensor<?xi32>
      return %0 : tensor<?xi32>
    })";
  load(text, {"3xi32=0,1,2", "i32=3"});
  EXPECT_EQ(values(), (Values{0, 1, 2}));
  load(text, {"3xi32=0,1,3", "i32=3"});
  EXPECT_EQ(refusal(), "no such row");
  load(text, {"0xi32=", "i32=0"});
  EXPECT_EQ(values(), Values{});
}

TEST_F(Ops, FollowsIndexingMaps) {
  load(R"(
    !a = tensor<2x3xf32> !t = tensor<3x2xf32> !v = tensor<2xf32>
    func.func @f(%a: !a, %v: !v) -> (!t, !v, !t, tensor<2x2xf32>) {
      %e = tensor.empty() : !t
      %0 = linalg.transpose ins(%a : !a) outs(%e : !t) permutation = [1, 0]
      %1 = linalg.reduce { arith.addf } ins(%a : !a) outs(%v : !v) dimensions = [1]
      %2 = linalg.generic {
          indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j, i)>],
          iterator_types = ["parallel", "parallel"]} ins(%v : !v) outs(%e : !t) {
      ^bb0(%x: f32, %out: f32):
        %j = linalg.index 1 : index
        %whole = arith.index_cast %j : index to i32
        %real = arith.sitofp %whole : i32 to f32
        %sum = arith.addf %x, %real : f32
        linalg.yield %sum : f32
      } -> !t
      %one = arith.constant 1.0 : f32
      %f = tensor.empty() : tensor<2x2xf32>
      %ones = linalg.fill ins(%one : f32) outs(%f : tensor<2x2xf32>) -> tensor<2x2xf32>
      %3 = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (k, i)>,
          affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (j, i)>]
          ins(%2, %a : !t, !a) outs(%ones : tensor<2x2xf32>) -> tensor<2x2xf32>
      return %0, %1, %2, %3 : !t, !v, !t, tensor<2x2xf32>
    })",
       {"2x3xf32=1,2,3,4,5,6", "2xf32=10,20"});
  EXPECT_EQ(values(0), (Values{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(1), (Values{16, 35}));
  EXPECT_EQ(values(2), (Values{10, 20, 11, 21, 12, 22}));
  EXPECT_EQ(values(3), (Values{69, 129, 168, 318}));
}

TEST_F(Ops, RoundsAContractionOnce) {
  // Term by term in f16, each 1 would be lost.
  load(R"(
    !a = tensor<1x2xf16> !b = tensor<2x1xf16> !c = tensor<1x1xf16>
    func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
      %0 = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
      return %0 : !c
    })",
       {"1x2xf16=1", "2x1xf16=1", "1x1xf16=2048"});
  EXPECT_EQ(values(), Values{2050});
  EXPECT_EQ(countFlops(function), 4);
}

TEST_F(Ops, SumsEachPrefix) {
  load(R"(
    !h = tensor<2x3xf16> !b = tensor<4xi8>
    func.func @f(%h: !h, %b: !b) -> (!h, !h, !b) {
      %0 = tc.cumsum %h {axis = 1} : !h
      %1 = tc.cumsum %h {axis = 0} : !h
      %2 = tc.cumsum %b {axis = 0} : !b
      return %0, %1, %2 : !h, !h, !b
    })",
       {"2x3xf16=2048,1,1,4,5,6", "4xi8=100,27,1,-2"});
  // 2049 rounds to 2048 in f16, but the next sum has kept its 1.
  EXPECT_EQ(values(0), (Values{2048, 2048, 2050, 4, 9, 15}));
  EXPECT_EQ(values(1), (Values{2048, 1, 1, 2052, 6, 7}));
  EXPECT_EQ(values(2), (Values{100, 127, -128, 126}));
  EXPECT_EQ(widths(0), Values(6, 0));
}

/// Equal terms are the worst case, since their roundings all go one way.
TEST_F(Ops, AdmitsASerialScanButNoLostTerm) {
  load(R"(
    func.func @f(%x: tensor<2000xf32>) -> tensor<2000xf32> {
      %y = tc.cumsum %x {axis = 0} : tensor<2000xf32>
      return %y : tensor<2000xf32>
    })",
       {"2000xf32=0.1"});
  ReferenceTensor sums = evaluate();
  float sum = 0;
  for (int64_t i : llvm::seq(sums.size())) {
    ASSERT_LT(sum, sums[i].real.low) << i;
    sum += 0.1f;
    ASSERT_TRUE(sums[i].real.low <= sum && sum <= sums[i].real.high) << i;
  }
}

TEST_F(Ops, ReadsOnlyTheSlicesOfAHugeArgument) {
  source = cantFail(Source::parse(R"(
    !huge = tensor<3x65536x65536xi8>
    func.func @f(%a: !huge) -> tensor<2x2xi8> {
      %s = tensor.extract_slice %a[0, 1, 5] [2, 1, 2] [2, 1, 1] : !huge to tensor<2x2xi8>
      return %s : tensor<2x2xi8>
    })",
                                  "test"));
  function = cantFail(source->selectFunction(""));
  RankedTensorType type = getTensorType(function.getArgumentTypes()[0]);
  arguments.push_back(cantFail(Tensor::create(
      type, getSlicedSpans(function.getArgument(0), type.getShape()).value())));
  ArrayRef<Span> spans = arguments[0].getSpans();
  ASSERT_EQ(spans.size(), 2u);
  EXPECT_EQ(spans[1].first, (int64_t{2} << 32) + 65536 + 5);
  EXPECT_EQ(spans[1].count, 2);
  arguments[0].set(spans[1].first + 1, 7);
  EXPECT_EQ(values(), (Values{0, 0, 0, 7}));
}

TEST_F(Ops, NamesAnOpThatItLacks) {
  load(R"(
    func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
      %b = scf.execute_region -> tensor<2xf32> { scf.yield %a : tensor<2xf32> }
      return %b : tensor<2xf32>
    })");
  EXPECT_TRUE(refusal().starts_with(
      "--check has no reference for 'scf.execute_region'"));
}
