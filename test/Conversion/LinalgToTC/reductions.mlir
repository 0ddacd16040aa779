// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize --mlir-print-local-scope -split-input-file -verify-diagnostics \
// RUN:   | tc-opt -split-input-file --mlir-print-local-scope | FileCheck %s

// The row is a last dimension that the result lacks, and it is summed in f32.
// CHECK-LABEL: @columns
// CHECK: tc.group [4, 8] {{.*}} maps [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0)>, {{.*}}] -> tensor<4xf16>
// CHECK: tc.reduce addf %{{.*}} along [1] : f32
func.func @columns(%a: tensor<8x4xf16>, %init: tensor<4xf16>) -> tensor<4xf16> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<8x4xf16>) outs(%init : tensor<4xf16>) dimensions = [0]
  return %r : tensor<4xf16>
}

// CHECK-LABEL: @gather
// CHECK: %[[COLUMN:.*]] = tc.index onto [1]
// CHECK: %[[WIDE:.*]] = arith.extui %[[COLUMN]]
// CHECK: tc.lookup %arg0[%{{.*}}, %[[WIDE]]] : tensor<9x4xf16> -> f16
func.func @gather(%table: tensor<9x4xf16>, %ids: tensor<5x1xi32>) -> tensor<5x4xf16> {
  %r = tensor.gather %table[%ids] gather_dims([0]) : (tensor<9x4xf16>, tensor<5x1xi32>) -> tensor<5x4xf16>
  return %r : tensor<5x4xf16>
}

// -----

// The first result is unused, but the second needs each of its steps.
func.func @running_sum(%a: tensor<8xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{result 1 may depend on the order of the elements}}
  %r:2 = linalg.generic {iterator_types = ["reduction"],
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>]}
      ins(%a : tensor<8xf32>) outs(%init, %init : tensor<f32>, tensor<f32>) {
  ^bb0(%v: f32, %sum: f32, %most: f32):
    %next = arith.addf %v, %sum : f32
    %top = arith.maximumf %next, %most : f32
    linalg.yield %next, %top : f32, f32
  } -> (tensor<f32>, tensor<f32>)
  return %r#1 : tensor<f32>
}

// -----

func.func @order_matters(%a: tensor<8x8xf32>, %init: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{with one arith op that adds, multiplies}}
  %r = linalg.reduce { arith.subf } ins(%a : tensor<8x8xf32>) outs(%init : tensor<8xf32>) dimensions = [1]
  return %r : tensor<8xf32>
}

// -----

func.func @lost_dimension(%a: tensor<8x8xf32>, %init: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{a result must have all parallel dimensions}}
  %r = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>]}
      ins(%a : tensor<8x8xf32>) outs(%init : tensor<f32>) {
  ^bb0(%v: f32, %sum: f32):
    %next = arith.addf %v, %sum : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}

// -----

func.func @integers(%a: tensor<8xi32>) -> tensor<8xi32> {
  // expected-error @+1 {{needs tensors of floats}}
  %r = linalg.softmax dimension(0) ins(%a : tensor<8xi32>) outs(%a : tensor<8xi32>) -> tensor<8xi32>
  return %r : tensor<8xi32>
}
