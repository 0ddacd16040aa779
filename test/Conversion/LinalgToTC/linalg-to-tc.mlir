// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize --mlir-print-local-scope -split-input-file -verify-diagnostics | FileCheck %s

// A sum that starts from zero does not read it, and is rounded once.
// CHECK-LABEL: @from_zero
// CHECK: tc.group [8, 8, 8] ins(%arg0, %arg0 : tensor<8x8xf16>, tensor<8x8xf16>) maps
// CHECK: %[[SUM:.*]] = tc.contract
// CHECK-NEXT: arith.truncf %[[SUM]]
func.func @from_zero(%a: tensor<8x8xf16>) -> tensor<8x8xf16> {
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%a : tensor<8x8xf16>) -> tensor<8x8xf16>
  %d = linalg.matmul ins(%a, %a : tensor<8x8xf16>, tensor<8x8xf16>) outs(%init : tensor<8x8xf16>) -> tensor<8x8xf16>
  return %d : tensor<8x8xf16>
}

// CHECK-LABEL: @two_sums
// CHECK: %[[A:.*]] = tensor.collapse_shape %arg0 {{\[}}[0], [1, 2]]
// CHECK: tc.group [8, 8, 8] ins(%[[A]], %{{.*}}, %arg1 :
func.func @two_sums(%a: tensor<8x2x4xf16>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = linalg.contract indexing_maps = [affine_map<(m, n, k, l) -> (m, k, l)>,
      affine_map<(m, n, k, l) -> (n, k, l)>, affine_map<(m, n, k, l) -> (m, n)>]
      ins(%a, %a : tensor<8x2x4xf16>, tensor<8x2x4xf16>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}

// The maps start from the result's dimensions.
// CHECK-LABEL: @transpose
// CHECK: tc.group [4, 2, 3] ins(%arg0 : tensor<2x3x4xf32>) maps [affine_map<(d0, d1, d2) -> (d1, d2, d0)>, {{.*}}] -> tensor<4x2x3xf32>
func.func @transpose(%a: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
  %e = tensor.empty() : tensor<4x2x3xf32>
  %t = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%e : tensor<4x2x3xf32>) permutation = [2, 0, 1]
  return %t : tensor<4x2x3xf32>
}

// CHECK-LABEL: @arith
// CHECK: tc.group [%{{.*}}] ins(%arg0, %arg1 : tensor<?xf32>, tensor<?xf32>)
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

// CHECK-LABEL: @unsigned
// CHECK: tc.contract {{.*}} {unsigned_lhs, unsigned_rhs} : i8, i8 -> i32
func.func @unsigned(%a: tensor<8x8xi8>, %c: tensor<8x8xi32>) -> tensor<8x8xi32> {
  %d = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : tensor<8x8xi8>, tensor<8x8xi8>) outs(%c : tensor<8x8xi32>) -> tensor<8x8xi32>
  return %d : tensor<8x8xi32>
}

// An f16 holds every i8, so the product needs no f32 operands.
// CHECK-LABEL: @mixed
// CHECK: arith.sitofp %{{.*}} : i8 to f16
// CHECK: tc.contract {{.*}} : f16, f16 -> f32
func.func @mixed(%a: tensor<8x8xf16>, %b: tensor<8x8xi8>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<8x8xf16>, tensor<8x8xi8>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}

// A's zero point needs the sums of B. B has none, so A is not summed.
// CHECK-LABEL: @zero_points
// CHECK: tc.contract {{.*}} : i8, i8 -> i32
// CHECK: tc.group [4, 8] ins(%arg1 :
// CHECK: tc.reduce addi
// CHECK-NOT: tc.reduce
// CHECK: arith.muli %{{.*}}, %arg2
func.func @zero_points(%a: tensor<2x8xi8>, %b: tensor<8x4xi8>, %za: i32, %c: tensor<2x4xi32>) -> tensor<2x4xi32> {
  %zb = arith.constant 0 : i32
  %d = linalg.quantized_matmul ins(%a, %b, %za, %zb : tensor<2x8xi8>, tensor<8x4xi8>, i32, i32)
      outs(%c : tensor<2x4xi32>) -> tensor<2x4xi32>
  return %d : tensor<2x4xi32>
}

// CHECK-LABEL: @schedule
// CHECK: tc.group {{.*}} attributes {schedule = #tc.schedule<warps = [2, 1]>}
// CHECK-NOT: tc.schedule
func.func @schedule(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.exp %a {tc.schedule = #tc.schedule<warps = [2, 1]>} : tensor<8xf32>
  return %y : tensor<8xf32>
}
