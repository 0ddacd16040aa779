// RUN: tc-opt %s -split-input-file -verify-diagnostics

func.func @no_such_dimension() {
  %y = tc.fused maps [] -> tensor<8xi32> {
    // expected-error @+1 {{is along a dimension that its parent lacks}}
    %i = tc.index 1
    tc.yield %i : i32
  }
  return
}

// -----

func.func @too_few_indices(%table: tensor<4x4xf32>, %i: i64) {
  %y = tc.fused maps [] -> tensor<8xf32> {
    // expected-error @+1 {{and an index for each}}
    %x = tc.lookup %table[%i] : tensor<4x4xf32> -> f32
    tc.yield %x : f32
  }
  return
}

// -----

func.func @other_element(%table: tensor<4x4xf16>, %i: i64) {
  %y = tc.fused maps [] -> tensor<8xf32> {
    // expected-error @+1 {{cannot read 'f32' from}}
    %x = tc.lookup %table[%i, %i] : tensor<4x4xf16> -> f32
    tc.yield %x : f32
  }
  return
}

// -----

func.func @two_dimensions(%x: f32, %n: index) {
  %y = tc.fused maps [] -> tensor<8x8xf32> {
    %across = tc.reduce addf %x along 1 length %n : f32
    // expected-error @+1 {{reduction along another dimension}}
    %all = tc.reduce addf %across along 0 length %n : f32
    tc.yield %all : f32
  }
  return
}

// -----

func.func @integer_combiner(%x: f32, %n: index) {
  %y = tc.fused maps [] -> tensor<8xf32> {
    // expected-error @+1 {{cannot combine 'f32' by xori}}
    %all = tc.reduce xori %x along 0 length %n : f32
    tc.yield %all : f32
  }
  return
}

// -----

func.func @no_row_in_map(%x: tensor<8xf32>, %n: index) {
  // expected-error @+1 {{needs a map from 2 dimensions}}
  %y = tc.fused ins(%x : tensor<8xf32>) maps [affine_map<(i) -> (i)>] -> tensor<8xf32> {
  ^bb0(%v: f32):
    %sum = tc.reduce addf %v along 1 length %n : f32
    tc.yield %sum : f32
  }
  return
}

// -----

func.func @assertion_on_the_host(%ok: i1, %flag: memref<i32>) {
  // expected-error @+1 {{expects parent op 'tc.fused'}}
  %checked = tc.assert %ok else %flag for %ok : i1
  return
}
