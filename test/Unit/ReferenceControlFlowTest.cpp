//===- ReferenceControlFlowTest.cpp - Loops, branches and offsets ---------===//

#include "ReferenceFixture.h"

#include "tc/Runner/LookUps.h"

using namespace mlir;
using namespace mlir::tc;

using ControlFlow = ReferenceFixture;

TEST_F(ControlFlow, CarriesValuesRoundALoop) {
  // Fibonacci's numbers, and the sum of the indices.
  const char *text = R"(
    !v = tensor<2xf32>
    func.func @f(%x: !v, %first: i32, %end: i32, %step: i32) -> (!v, i32) {
      %zero = arith.constant 0 : i32
      %y:3 = scf.for %i = %first to %end step %step iter_args(%a = %x, %b = %x, %n = %zero)
          -> (!v, !v, i32) : i32 {
        %sum = arith.addf %a, %b : !v
        %m = arith.addi %n, %i : i32
        scf.yield %b, %sum, %m : !v, !v, i32
      }
      return %y#1, %y#2 : !v, i32
    })";
  load(text, {"2xf32=1,10", "i32=-1", "i32=6", "i32=2"});
  EXPECT_EQ(values(0), (Values{8, 80}));
  EXPECT_EQ(values(1), Values{-1 + 1 + 3 + 5});
  load(text, {"2xf32=1,10", "i32=3", "i32=3", "i32=1"});
  EXPECT_EQ(values(0), (Values{1, 10}));
  load(text, {"2xf32=1,10", "i32=0", "i32=3", "i32=0"});
  EXPECT_EQ(refusal(), "has a step of 0, but needs one of 1 or more");
}

TEST_F(ControlFlow, CountsAProductForEachTrip) {
  load(R"(
    !m = tensor<2x2xf32>
    func.func @f(%x: !m) -> !m {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %y = scf.for %i = %c0 to %c3 step %c1 iter_args(%h = %x) -> !m {
        %next = tc.matmul %h, %x : (!m, !m) -> !m
        scf.yield %next : !m
      }
      return %y : !m
    })",
       {"2x2xf32=1,1,1,0"});
  EXPECT_EQ(values(), (Values{5, 3, 3, 2}));
  EXPECT_EQ(countFlops(function), 3 * 16);
}

TEST_F(ControlFlow, AdmitsBothBranchesOnlyInDoubt) {
  const char *text = R"(
    !v = tensor<2xi32>
    func.func @f(%x: f32, %a: !v, %b: !v) -> !v {
      %one = arith.constant 1.0 : f32
      %power = math.exp %x : f32
      %above = arith.cmpf ogt, %power, %one : f32
      %y = scf.if %above -> !v {
        scf.yield %a : !v
      } else {
        %sum = arith.addi %a, %b : !v
        scf.yield %sum : !v
      }
      return %y : !v
    })";
  load(text, {"f32=1", "2xi32=100,200", "2xi32=3,0"});
  EXPECT_EQ(values(), (Values{100, 200}));
  EXPECT_EQ(widths(), (Values{0, 0}));
  load(text, {"f32=-1", "2xi32=100,200", "2xi32=3,0"});
  EXPECT_EQ(values(), (Values{103, 200}));
  EXPECT_EQ(widths(), (Values{0, 0}));
  load(text, {"f32=0", "2xi32=100,200", "2xi32=3,0"});
  EXPECT_EQ(widths(), (Values{3, 0}));
}

TEST_F(ControlFlow, AssertsInTheBranchTaken) {
  const char *text = R"(
    func.func @f(%n: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %isZero = arith.cmpi eq, %n, %zero : i32
      %never = arith.constant false
      scf.if %isZero {
        cf.assert %never, "taken"
      }
      return %n : i32
    })";
  load(text, {"i32=1"});
  EXPECT_EQ(values(), Values{1});
  load(text, {"i32=0"});
  EXPECT_EQ(refusal(), "taken");
}

TEST_F(ControlFlow, BranchesAtEachPointOfABody) {
  load(R"(
    !v = tensor<3xi32>
    func.func @f(%x: !v) -> !v {
      %zero = arith.constant 0 : i32
      %twelve = arith.constant 12 : i32
      %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%x : !v) {
      ^bb0(%n: i32):
        %isZero = arith.cmpi eq, %n, %zero : i32
        %share = scf.if %isZero -> i32 {
          scf.yield %twelve : i32
        } else {
          %quotient = arith.divsi %twelve, %n : i32
          scf.yield %quotient : i32
        }
        linalg.yield %share : i32
      } -> !v
      return %y : !v
    })",
       {"3xi32=3,0,-6"});
  EXPECT_EQ(values(), (Values{4, 12, -2}));
  EXPECT_EQ(widths(), (Values{0, 0, 0}));
}

static constexpr StringLiteral kUpdateAtOffset = R"(
  !x = tensor<6xf32> !s = tensor<2xf32>
  func.func @f(%x: !x, %at: tensor<i32>) -> (!s, !x) {
    %i = tensor.extract %at[] : tensor<i32>
    %offset = arith.index_cast %i : i32 to index
    %old = tensor.extract_slice %x[%offset] [2] [2] : !x to !s
    %new = arith.negf %old : !s
    %y = tensor.insert_slice %new into %x[%offset] [2] [1] : !s into !x
    return %old, %y : !s, !x
  })";

TEST_F(ControlFlow, SlicesAtAnOffsetInATensor) {
  load(kUpdateAtOffset.str(), {"6xf32=1,2,3,4,5,6", "i32=3"});
  EXPECT_EQ(values(0), (Values{4, 6}));
  EXPECT_EQ(values(1), (Values{1, 2, 3, -4, -6, 6}));
  load(kUpdateAtOffset.str(), {"6xf32=1,2,3,4,5,6", "i32=4"});
  EXPECT_EQ(refusal(),
            "reaches outside dimension 0 of a tensor of the sizes (6)");
}

TEST_F(ControlFlow, KeepsARandomOffsetInside) {
  // The strided slice fits at the offsets 0 to 3.
  load(kUpdateAtOffset.str(), {"6xf32=0", "i32=-1003"});
  keepInsideTables(function, 1, arguments);
  EXPECT_EQ(arguments[1].get(0).real(), 3);
}

/// A kernel's exp(0) may be below 1, and the integer then 0.
TEST_F(ControlFlow, KnowsNoBoundsAfterAnIndexInDoubt) {
  load(R"(
    !x = tensor<2xf32>
    func.func @f(%x: !x, %real: f32) -> (tensor<1xf32>, !x) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %power = math.exp %real : f32
      %whole = arith.fptosi %power : f32 to i32
      %n = arith.index_cast %whole : i32 to index
      %slice = tensor.extract_slice %x[%n] [1] [1] : !x to tensor<1xf32>
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !x {
        %next = arith.negf %h : !x
        scf.yield %next : !x
      }
      return %slice, %y : tensor<1xf32>, !x
    })",
       {"2xf32=3,4", "f32=0"});
  ReferenceTensors results =
      computeReference(function, arguments, /*mayEstimate=*/false)->results;
  EXPECT_EQ(results[0][0].real.value, 4);
  EXPECT_TRUE(results[0][0].real.isUnbounded());
  EXPECT_EQ(results[1][0].real.value, -3);
  EXPECT_TRUE(results[1][0].real.isUnbounded());
}

TEST_F(ControlFlow, KeepsARandomLoopShort) {
  load(R"(
    func.func @f(%end: i32) -> i32 {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %trips = scf.for %i = %c0 to %end step %c1 iter_args(%n = %c0) -> i32 : i32 {
        %next = arith.addi %n, %c1 : i32
        scf.yield %next : i32
      }
      return %trips : i32
    })",
       {"i32=2000000005"});
  keepInsideTables(function, 0, arguments);
  EXPECT_EQ(values(), Values{5});
}
