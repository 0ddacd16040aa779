// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize --mlir-print-local-scope -split-input-file -verify-diagnostics | FileCheck %s

// A sum that starts from zero does not read it, and is rounded once.
// CHECK-LABEL: @from_zero
// CHECK: tc.fused factors(%arg0, %arg0 : tensor<8x8xf16>, tensor<8x8xf16>) maps
// CHECK: ^bb0(%[[SUM:.*]]: f32):
// CHECK-NEXT: arith.truncf %[[SUM]]
func.func @from_zero(%a: tensor<8x8xf16>) -> tensor<8x8xf16> {
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%a : tensor<8x8xf16>) -> tensor<8x8xf16>
  %d = linalg.matmul ins(%a, %a : tensor<8x8xf16>, tensor<8x8xf16>) outs(%init : tensor<8x8xf16>) -> tensor<8x8xf16>
  return %d : tensor<8x8xf16>
}

// CHECK-LABEL: @two_sums
// CHECK: %[[A:.*]] = tensor.collapse_shape %arg0 {{\[}}[0], [1, 2]]
// CHECK: tc.fused factors(%[[A]], {{.*}} ins(%arg1 : tensor<8x8xf32>)
func.func @two_sums(%a: tensor<8x2x4xf16>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = linalg.contract indexing_maps = [affine_map<(m, n, k, l) -> (m, k, l)>,
      affine_map<(m, n, k, l) -> (n, k, l)>, affine_map<(m, n, k, l) -> (m, n)>]
      ins(%a, %a : tensor<8x2x4xf16>, tensor<8x2x4xf16>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}

// The maps start from the result's dimensions.
// CHECK-LABEL: @transpose
// CHECK: tc.fused ins(%arg0 : tensor<2x3x4xf32>) maps [affine_map<(d0, d1, d2) -> (d1, d2, d0)>] -> tensor<4x2x3xf32>
func.func @transpose(%a: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %e = tensor.empty() : tensor<4x2x3xf32>
  %t = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%e : tensor<4x2x3xf32>) permutation = [2, 0, 1]
  return %t : tensor<4x2x3xf32>
}

// CHECK-LABEL: @arith
// CHECK: tc.fused ins(%arg0, %arg1 : tensor<?xf32>, tensor<?xf32>) sizes(
// CHECK: arith.cmpf olt, %{{.*}} : f32
func.func @arith(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xi1> {
  %less = arith.cmpf olt, %a, %b : tensor<?xf32>
  return %less : tensor<?xi1>
}

// The sizes stay in their places when the constant is folded.
// CHECK-LABEL: @unit_sizes
// CHECK: tensor.extract_slice %arg0[0, 0, 1, 0] [1, 4, 1, 2]
func.func @unit_sizes(%a: tensor<8x8x8x8xf16>) -> tensor<1x4x2xf16> {
  %c1 = arith.constant 1 : index
  %s = tensor.extract_slice %a[0, 0, %c1, 0] [1, 4, 1, 2] [1, 1, 1, 1] : tensor<8x8x8x8xf16> to tensor<1x4x2xf16>
  return %s : tensor<1x4x2xf16>
}

// -----

func.func @unsigned(%a: tensor<8x8xi8>, %c: tensor<8x8xi32>) -> tensor<8x8xi32> {
  // expected-error @+1 {{not a sum of products of two signed operands}}
  %d = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<8x8xi8>, tensor<8x8xi8>) outs(%c : tensor<8x8xi32>) -> tensor<8x8xi32>
  return %d : tensor<8x8xi32>
}
