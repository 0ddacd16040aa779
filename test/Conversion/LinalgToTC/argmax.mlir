// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize --cse -split-input-file -verify-diagnostics | FileCheck %s

// The key and the position are reduced together, beside the value.
// CHECK-LABEL: @one_round
// CHECK: tc.group [8, 64]
// CHECK: tc.reduce maximumf %{{.*}} along [1] : f32
// CHECK: tc.reduce maxs %{{.*}} along [1] : i64
// CHECK-NOT: tc.reduce
func.func @one_round(%a: tensor<8x64xf16>, %top: tensor<8xf16>, %at: tensor<8xi32>) -> (tensor<8xf16>, tensor<8xi32>) {
  %r:2 = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}
      ins(%a : tensor<8x64xf16>) outs(%top, %at : tensor<8xf16>, tensor<8xi32>) {
  ^bb0(%v: f16, %most: f16, %place: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %wins = arith.cmpf ogt, %v, %most : f16
    %next = arith.maximumf %v, %most : f16
    %where = arith.select %wins, %here, %place : i32
    linalg.yield %next, %where : f16, i32
  } -> (tensor<8xf16>, tensor<8xi32>)
  return %r#0, %r#1 : tensor<8xf16>, tensor<8xi32>
}

// A comparison and a select without an index are a plain minimum.
// CHECK-LABEL: @no_index
// CHECK: tc.reduce minu %{{.*}} along [0] : i32
// CHECK-NOT: tc.reduce
func.func @no_index(%a: tensor<64xi32>, %init: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%a : tensor<64xi32>) outs(%init : tensor<i32>) dimensions = [0]
    (%v: i32, %least: i32) {
      %stays = arith.cmpi ule, %least, %v : i32
      %next = arith.select %stays, %least, %v : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}

// -----

// The value is a signed maximum, but the index follows an unsigned comparison.
func.func @two_orders(%a: tensor<8xi32>, %labels: tensor<8xi32>, %init: tensor<i32>) -> tensor<i32> {
  // expected-error @+1 {{result 1 may depend on the order of the elements}}
  %r:2 = linalg.reduce ins(%a, %labels : tensor<8xi32>, tensor<8xi32>) outs(%init, %init : tensor<i32>, tensor<i32>) dimensions = [0]
    (%v: i32, %here: i32, %most: i32, %place: i32) {
      %wins = arith.cmpi ugt, %v, %most : i32
      %next = arith.maxsi %v, %most : i32
      %where = arith.select %wins, %here, %place : i32
      linalg.yield %next, %where : i32, i32
    }
  return %r#1 : tensor<i32>
}

// -----

func.func @running_total(%a: tensor<8xi32>, %init: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%a : tensor<8xi32>) outs(%init : tensor<i32>) dimensions = [0]
    (%v: i32, %sum: i32) {
      %fits = arith.cmpi slt, %v, %sum : i32
      // expected-error @+1 {{it tests a total that is not yet complete}}
      cf.assert %fits, "too large"
      %next = arith.addi %v, %sum : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}
