//===- ReferenceStructuredTest.cpp - The reference of linalg ops ----------===//

#include "ReferenceFixture.h"

using namespace mlir;
using namespace mlir::tc;

using Structured = ReferenceFixture;

//===----------------------------------------------------------------------===//
// Products with a prologue
//===----------------------------------------------------------------------===//

TEST_F(Structured, CastsTheOperandsOfAProduct) {
  load(R"(
    !b = tensor<2x2xi8> !i = tensor<2x2xi32> !h = tensor<2x2xf16> !f = tensor<2x2xf32>
    func.func @f(%a: !b, %b: !b, %h: !h) -> (!i, !i, !f, !f) {
      %i = arith.constant dense<0> : !i
      %f = arith.constant dense<0.0> : !f
      %0 = linalg.matmul ins(%a, %b : !b, !b) outs(%i : !i) -> !i
      %1 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : !b, !b) outs(%i : !i) -> !i
      %2 = linalg.matmul ins(%h, %a : !h, !b) outs(%f : !f) -> !f
      %3 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%h, %a : !h, !b) outs(%f : !f) -> !f
      return %0, %1, %2, %3 : !i, !i, !f, !f
    })",
       {"2x2xi8=-1,0,0,1", "2x2xi8=1,2,3,4", "2x2xf16=0.5,2,3,4"});
  EXPECT_EQ(values(0), (Values{-1, -2, 3, 4}));
  EXPECT_EQ(values(1), (Values{255, 510, 3, 4}));
  EXPECT_EQ(values(2), (Values{-0.5, 2, -3, 4}));
  EXPECT_EQ(values(3), (Values{127.5, 2, 765, 4}));
}

TEST_F(Structured, SubtractsZeroPoints) {
  const char *text = R"(
    !a = tensor<1x2xi8> !b = tensor<2x2xi8> !d = tensor<1x2xi32>
    func.func @f(%a: !a, %b: !b, %za: i32, %zb: i32) -> !d {
      %c = arith.constant dense<100> : !d
      %d = linalg.quantized_matmul ins(%a, %b, %za, %zb : !a, !b, i32, i32) outs(%c : !d) -> !d
      return %d : !d
    })";
  // (2, 3) times ((3, 4), (5, 6)).
  load(text, {"1x2xi8=3,4", "2x2xi8=1,2,3,4", "i32=1", "i32=-2"});
  EXPECT_EQ(values(), (Values{121, 126}));
  // Each term is 2^60 + 2^30 (a + b) + a b. In f64 it would lose its low bits.
  load(text,
       {"1x2xi8=3,1", "2x2xi8=1,3,3,1", "i32=-1073741824", "i32=-1073741824"});
  EXPECT_EQ(values(), (Values{106, 110}));
  EXPECT_EQ(widths(), (Values{0, 0}));
}

TEST_F(Structured, ConvolvesWithZeroPoints) {
  load(R"(
    !x = tensor<1x2x3x1xi8> !w = tensor<2x2x1x1xi8> !y = tensor<1x1x2x1xi32>
    func.func @f(%x: !x, %w: !w, %zx: i32, %zw: i32) -> !y {
      %c = arith.constant dense<0> : !y
      %y = linalg.conv_2d_nhwc_hwcf_q ins(%x, %w, %zx, %zw : !x, !w, i32, i32) outs(%c : !y) -> !y
      return %y : !y
    })",
       {"1x2x3x1xi8=2,3,4,5,6,7", "2x2x1x1xi8=2,3,4,5", "i32=1", "i32=1"});
  EXPECT_EQ(values(), (Values{1 + 4 + 12 + 20, 2 + 6 + 15 + 24}));
}

/// Weights with a scale for each two rows, as one op or as two.
TEST_F(Structured, APrologueInTheBodyChangesNoBound) {
  load(R"(
    !x = tensor<3x64xf16> !q = tensor<64x5xi8> !s = tensor<32x5xf16> !w = tensor<64x5xf16>
    !y = tensor<3x5xf32>
    func.func @f(%x: !x, %q: !q, %s: !s) -> (!y, !y) {
      %c = arith.constant dense<0.0> : !y
      %0 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
          affine_map<(m, n, k) -> (k floordiv 2, n)>, affine_map<(m, n, k) -> (m, n)>]}
          ins(%x, %q, %s : !x, !q, !s) outs(%c : !y) {
      ^bb0(%a: f16, %code: i8, %scale: f16, %sum: f32):
        %real = arith.sitofp %code : i8 to f16
        %b = arith.mulf %real, %scale : f16
        %left = arith.extf %a : f16 to f32
        %right = arith.extf %b : f16 to f32
        %product = arith.mulf %left, %right : f32
        %next = arith.addf %sum, %product : f32
        linalg.yield %next : f32
      } -> !y
      %e = tensor.empty() : tensor<32x2x5xf16>
      %twice = linalg.broadcast ins(%s : !s) outs(%e : tensor<32x2x5xf16>) dimensions = [1]
      %scales = tensor.collapse_shape %twice [[0, 1], [2]] : tensor<32x2x5xf16> into !w
      %reals = arith.sitofp %q : !q to !w
      %w = arith.mulf %reals, %scales : !w
      %1 = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
      return %0, %1 : !y, !y
    })");
  EXPECT_EQ(values(0), values(1));
  EXPECT_EQ(widths(0), widths(1));
  EXPECT_GT(widths(0)[0], 0);
}

TEST_F(Structured, APrologueMayReadPositions) {
  // The lower triangle of a, times b.
  load(R"(
    !m = tensor<2x2xf32>
    func.func @f(%a: !m, %b: !m) -> !m {
      %zero = arith.constant 0.0 : f32
      %c = arith.constant dense<0.0> : !m
      %0 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
          ins(%a, %b : !m, !m) outs(%c : !m) {
      ^bb0(%x: f32, %y: f32, %sum: f32):
        %m = linalg.index 0 : index
        %k = linalg.index 2 : index
        %below = arith.cmpi sle, %k, %m : index
        %kept = arith.select %below, %x, %zero : f32
        %product = arith.mulf %y, %kept : f32
        %next = arith.addf %product, %sum : f32
        linalg.yield %next : f32
      } -> !m
      return %0 : !m
    })",
       {"2x2xf32=1,2,3,4", "2x2xf32=5,6,7,8"});
  EXPECT_EQ(values(), (Values{5, 6, 43, 50}));
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

TEST_F(Structured, Pools) {
  auto pool = [&](StringRef kind, StringRef element, StringRef start) {
    std::string input = ("1x2x5x1x" + element + "=1,-2,3,4,9,5,6,-7,8,9").str();
    load(llvm::formatv(R"(
      !x = tensor<1x2x5x1x{1}> !w = tensor<2x2x{1}> !y = tensor<1x1x2x1x{1}>
      func.func @f(%x: !x) -> !y {{
        %start = arith.constant dense<{2}> : !y
        %w = tensor.empty() : !w
        %y = linalg.pooling_nhwc_{0} {{strides = dense<2> : vector<2xi64>}
            ins(%x, %w : !x, !w) outs(%start : !y) -> !y
        return %y : !y
      })",
                       kind, element, start),
         {input});
    EXPECT_EQ(widths(), (Values{0, 0})) << kind.str();
    return values();
  };
  EXPECT_EQ(pool("max", "f16", "7.0"), (Values{7, 8}));
  EXPECT_EQ(pool("min", "f32", "9.0"), (Values{-2, -7}));
  EXPECT_EQ(pool("sum", "f16", "1.0"), (Values{11, 9}));
  EXPECT_EQ(pool("max", "i8", "0"), (Values{6, 8}));
  EXPECT_EQ(pool("max_unsigned", "i8", "0"), (Values{-2, -7}));
  EXPECT_EQ(pool("min_unsigned", "i8", "-1"), (Values{1, 3}));
}

/// The body runs on 2^14 points at a time, of which these rows are no multiple.
TEST_F(Structured, FoldsLongRows) {
  load(R"(
    !x = tensor<3x2x10000xi8> !s = tensor<3xi64> !f = tensor<3xf64>
    func.func @f(%x: !x) -> (!s, !s, !f) {
      %s = arith.constant dense<0> : !s
      %f = arith.constant dense<0.0> : !f
      %y:3 = linalg.generic {iterator_types = ["parallel", "reduction", "reduction"], indexing_maps = [
          affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (i)>,
          affine_map<(i, j, k) -> (i)>, affine_map<(i, j, k) -> (i)>]}
          ins(%x : !x) outs(%s, %s, %f : !s, !s, !f) {
      ^bb0(%unused: i8, %sum: i64, %most: i64, %real: f64):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %k = linalg.index 2 : index
        %n = affine.apply affine_map<(i, j, k) -> (i + j * 10000 + k)>(%i, %j, %k)
        %term = arith.index_cast %n : index to i64
        %0 = arith.addi %sum, %term : i64
        %1 = arith.maxsi %term, %most : i64
        %wide = arith.sitofp %term : i64 to f64
        %2 = arith.addf %real, %wide : f64
        linalg.yield %0, %1, %2 : i64, i64, f64
      } -> (!s, !s, !f)
      return %y#0, %y#1, %y#2 : !s, !s, !f
    })");
  EXPECT_EQ(values(0), (Values{199990000, 200010000, 200030000}));
  EXPECT_EQ(values(1), (Values{19999, 20000, 20001}));
  EXPECT_EQ(values(2), values(0));
}

namespace {
/// How a front end writes an argmax or an argmin. From the element `%x` at
/// `%here`, `body` computes `%nextBest` and `%nextAt`. In it, {0} stands for
/// `gt` or `lt`, and {1} for `max` or `min`.
struct ArgmaxForm {
  const char *frontEnd, *body;
};

const ArgmaxForm kArgmaxForms[] = {
    {"Torch", R"(
      %nextBest = arith.{1}imumf %x, %best : f32
      %wins = arith.cmpf o{0}, %x, %best : f32
      %nextAt = arith.select %wins, %here, %at : i32)"},
    {"Tosa", R"(
      %beats = arith.cmpf u{0}, %x, %best : f32
      %isNumber = arith.cmpf ord, %best, %best : f32
      %wins = arith.andi %beats, %isNumber : i1
      %nextBest = arith.select %wins, %x, %best : f32
      %nextAt = arith.select %wins, %here, %at : i32)"},
    {"Jax", R"(
      %beats = arith.cmpf o{0}, %best, %x : f32
      %isNan = arith.cmpf une, %best, %best : f32
      %stays = arith.ori %beats, %isNan : i1
      %ties = arith.cmpf oeq, %best, %x : f32
      %isFirst = arith.cmpi slt, %at, %here : i32
      %winsTie = arith.andi %ties, %isFirst : i1
      %staysAt = arith.ori %stays, %winsTie : i1
      %nextBest = arith.select %stays, %best, %x : f32
      %nextAt = arith.select %staysAt, %at, %here : i32)"},
};

class Argmax : public ReferenceFixture,
               public testing::WithParamInterface<ArgmaxForm> {
protected:
  /// For each row of `op` of the input, the results are the index and the
  /// value.
  void loadRows(bool isMax, StringRef op, StringRef input) {
    load(llvm::formatv(R"(
      !x = tensor<3x5xf32> !v = tensor<3xf32> !i = tensor<3xi32>
      func.func @f(%input: !x) -> (!i, !v) {{
        %rows = {0} %input : !x
        %worst = arith.constant dense<{1}> : !v
        %zeros = arith.constant dense<0> : !i
        %y:2 = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
            affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}
            ins(%rows : !x) outs(%worst, %zeros : !v, !i) {{
        ^bb0(%x: f32, %best: f32, %at: i32):
          %j = linalg.index 1 : index
          %here = arith.index_cast %j : index to i32
          {2}
          linalg.yield %nextBest, %nextAt : f32, i32
        } -> (!v, !i)
        return %y#1, %y#0 : !i, !v
      })",
                       op, isMax ? "0xFF800000" : "0x7F800000",
                       llvm::formatv(/*Validate=*/false, GetParam().body,
                                     isMax ? "gt" : "lt", isMax ? "max" : "min")
                           .str()),
         {input});
  }
};
} // namespace

TEST_P(Argmax, TakesTheFirstTieOrNan) {
  StringRef input = "3x5xf32=3,9,2,9,2,1,7,nan,8,nan,4,4,4,4,4";
  loadRows(/*isMax=*/true, "math.absf", input);
  EXPECT_EQ(values(0), (Values{1, 2, 0}));
  EXPECT_EQ(widths(0), (Values{0, 0, 0}));
  EXPECT_EQ(values(1)[0], 9);
  EXPECT_TRUE(std::isnan(values(1)[1]));
  loadRows(/*isMax=*/false, "math.absf", input);
  EXPECT_EQ(values(0), (Values{2, 2, 0}));
}

/// A kernel's logarithms of 8 and of the next float may be in either order.
TEST_P(Argmax, AdmitsBothSidesOfANearTie) {
  loadRows(/*isMax=*/true, "math.log",
           "3x5xf32=2,8,8.000001,3,4,8,8.000001,3,9,4,2,8,-1,9,3");
  ReferenceTensor at =
      computeReference(function, arguments, /*mayEstimate=*/false)->results[0];
  auto getRange = [&](int64_t row) {
    return Values{Number(at[row].integer.low), Number(at[row].integer.high)};
  };
  EXPECT_EQ(getRange(0), (Values{1, 2}));
  EXPECT_EQ(getRange(1), (Values{3, 3}));
  EXPECT_EQ(getRange(2), (Values{2, 2}));
  // Perturbed runs keep it so.
  EXPECT_EQ(widths(0), (Values{1, 0, 0}));
}

INSTANTIATE_TEST_SUITE_P(FrontEnds, Argmax, testing::ValuesIn(kArgmaxForms),
                         [](const auto &info) { return info.param.frontEnd; });

TEST_F(Structured, ReducesPairs) {
  load(R"(
    !x = tensor<2x3xi32> !v = tensor<3xi32>
    func.func @f(%x: !x, %keys: !x) -> (!v, !v) {
      %zeros = arith.constant dense<0> : !v
      %y:2 = linalg.reduce ins(%x, %keys : !x, !x) outs(%zeros, %zeros : !v, !v) dimensions = [0]
        (%new: i32, %key: i32, %best: i32, %at: i32) {
          %wins = arith.cmpi sgt, %new, %best : i32
          %0 = arith.select %wins, %new, %best : i32
          %1 = arith.select %wins, %key, %at : i32
          linalg.yield %0, %1 : i32, i32
        }
      return %y#0, %y#1 : !v, !v
    })",
       {"2x3xi32=1,5,3,4,2,3", "2x3xi32=10,20,30,40,50,60"});
  EXPECT_EQ(values(0), (Values{4, 5, 3}));
  EXPECT_EQ(values(1), (Values{40, 20, 30}));
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

TEST_F(Structured, ReversesAndRollsByIndexingMaps) {
  auto loadCopy = [&](StringRef index, StringRef input) {
    load(llvm::formatv(R"(
      !x = tensor<2x?xi32> !y = tensor<2x3xi32>
      func.func @f(%x: !x) -> !y {{
        %e = tensor.empty() : !y
        %y = linalg.generic {{iterator_types = ["parallel", "parallel"],
            indexing_maps = [affine_map<(i, j) -> (i, {0})>, affine_map<(i, j) -> (i, j)>]}
            ins(%x : !x) outs(%e : !y) {{
        ^bb0(%element: i32, %unused: i32):
          linalg.yield %element : i32
        } -> !y
        return %y : !y
      })",
                       index),
         {input});
  };
  loadCopy("2 - j", "2x3xi32=1,2,3,4,5,6");
  EXPECT_EQ(values(), (Values{3, 2, 1, 6, 5, 4}));
  loadCopy("(j + 2) mod 3", "2x3xi32=1,2,3,4,5,6");
  EXPECT_EQ(values(), (Values{3, 1, 2, 6, 4, 5}));
  loadCopy("(j + 2) mod 3", "2x2xi32=1");
  EXPECT_EQ(refusal(), "reaches outside dimension 1 of operand 0");
}

TEST_F(Structured, PacksAndUnpacks) {
  load(R"(
    !x = tensor<3x4xi8> !p = tensor<2x2x2x2xi8>
    func.func @f(%x: !x) -> (!p, !p, !x) {
      %e = tensor.empty() : !p
      %fill = arith.constant -1 : i8
      %0 = linalg.pack %x padding_value(%fill : i8) inner_dims_pos = [0, 1] inner_tiles = [2, 2]
          into %e : !x -> !p
      %1 = linalg.pack %x padding_value(%fill : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
          inner_tiles = [2, 2] into %e : !x -> !p
      %f = tensor.empty() : !x
      %2 = linalg.unpack %1 outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 2]
          into %f : !p -> !x
      return %0, %1, %2 : !p, !p, !x
    })",
       {"3x4xi8=0,1,2,3,4,5,6,7,8,9,10,11"});
  EXPECT_EQ(values(0),
            (Values{0, 1, 4, 5, 2, 3, 6, 7, 8, 9, -1, -1, 10, 11, -1, -1}));
  EXPECT_EQ(values(1),
            (Values{0, 4, 1, 5, 8, -1, 9, -1, 2, 6, 3, 7, 10, -1, 11, -1}));
  EXPECT_EQ(values(2), (Values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

TEST_F(Structured, NamesTilesThatDoNotFit) {
  const char *text = R"(
    func.func @f(%x: tensor<?xi8>, %into: tensor<?x?xi8>, %tile: index) -> tensor<?x?xi8> {
      %y = linalg.pack %x inner_dims_pos = [0] inner_tiles = [%tile] into %into
          : tensor<?xi8> -> tensor<?x?xi8>
      return %y : tensor<?x?xi8>
    })";
  load(text, {"4xi8=1,2,3,4", "2x2xi8=0", "index=2"});
  EXPECT_EQ(values(), (Values{1, 2, 3, 4}));
  load(text, {"6xi8=1", "2x2xi8=0", "index=2"});
  EXPECT_EQ(refusal(), "cannot hold the sizes (6) in (2, 2) with tiles of (2)");
}
