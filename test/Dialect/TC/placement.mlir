// RUN: tc-opt %s -split-input-file -verify-diagnostics | tc-opt | FileCheck %s

// CHECK-LABEL: @round_trip
// CHECK: tc.place_offset
// CHECK: tc.place %{{.*}} at[%arg2] in %arg1 : memref<8xf32, strided<[16]>> -> f32
func.func @round_trip(%row: memref<16xf32>, %rows: memref<8xf32, strided<[16]>>, %at: i64, %x: f32) {
  %unknown = tc.place_offset
  tc.group [16] into(%row : memref<16xf32>) maps [affine_map<(i) -> (i)>] {
    %placed = tc.place %x at [%at] in %rows : memref<8xf32, strided<[16]>> -> f32
    tc.yield %placed : f32
  }
  return
}

// -----

func.func @used_further(%at: i64, %x: f32) {
  %y = tc.group [16] maps [affine_map<(i) -> (i)>] -> tensor<16xf32> {
    // expected-error @+1 {{must give a result of its group, and nothing else}}
    %placed = tc.place %x at [%at] -> f32
    %negated = arith.negf %placed : f32
    tc.yield %negated : f32
  }
  return
}

// -----

func.func @too_few_positions(%row: memref<16xf32>, %rows: memref<8xf32>, %at: i64, %x: f32) {
  tc.group [16] into(%row : memref<16xf32>) maps [affine_map<(i) -> (i)>] {
    // expected-error @+1 {{needs a dimension of its positions for each of its 2 offsets}}
    %placed = tc.place %x at [%at, %at] in %rows : memref<8xf32> -> f32
    tc.yield %placed : f32
  }
  return
}
