// RUN: tc-opt %s --tc-decompose --convert-linalg-to-tc --cse --tc-fuse --mlir-print-local-scope | FileCheck %s

!in = tensor<8x8xf16>
!out = tensor<8x8xf32>

// CHECK-LABEL: @diamond
// CHECK: %[[ONE:.*]] = tc.fused factors
// CHECK-NOT: tc.fused
// CHECK: return %[[ONE]]
func.func @diamond(%a: !in) -> !out {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %left = math.absf %x : !out
  %right = arith.negf %x : !out
  %y = arith.mulf %left, %right : !out
  return %y : !out
}

// CHECK-LABEL: @gate
// CHECK: tc.fused factors(%arg0, %arg{{[12]}}, %arg{{[12]}} :
// CHECK-NOT: tc.fused
func.func @gate(%a: !in, %w: !in, %v: !in) -> !out {
  %g = tc.matmul %a, %w : (!in, !in) -> !out
  %u = tc.matmul %a, %v : (!in, !in) -> !out
  %y = arith.mulf %g, %u : !out
  return %y : !out
}

// A product that is also returned is computed once.
// CHECK-LABEL: @two_users
// CHECK: %[[X:.*]] = tc.fused factors
// CHECK: tc.fused ins(%[[X]] :
func.func @two_users(%a: !in) -> (!out, !out) {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %y = arith.negf %x : !out
  return %x, %y : !out, !out
}

// CHECK-LABEL: @transposed_factor
// CHECK-NOT: tc.fused ins
// CHECK: tc.fused factors(%arg0, %arg1 : {{.*}} -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>]
func.func @transposed_factor(%a: !in, %b: !in) -> !out {
  %t = linalg.transpose ins(%b : !in) outs(%b : !in) permutation = [1, 0]
  %x = tc.matmul %a, %t : (!in, !in) -> !out
  return %x : !out
}

// CHECK-LABEL: @through_expand
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg1
// CHECK: %[[Y:.*]] = tc.fused factors({{.*}}) ins(%[[FLAT]] :
// CHECK: %[[R:.*]] = tensor.expand_shape %[[Y]]
// CHECK-NEXT: return %[[R]]
func.func @through_expand(%a: !in, %residual: tensor<2x4x8xf32>) -> tensor<2x4x8xf32> {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %e = tensor.expand_shape %x [[0, 1], [2]] output_shape [2, 4, 8] : !out into tensor<2x4x8xf32>
  %y = arith.addf %e, %residual : tensor<2x4x8xf32>
  return %y : tensor<2x4x8xf32>
}
