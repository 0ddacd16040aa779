// RUN: tc-opt %s --tc-decompose --canonicalize --mlir-print-local-scope -split-input-file -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @full
// CHECK: tc.fused factors(%arg0, %arg1 : {{.*}}) ins(%arg2 : tensor<8xf16>)
// CHECK-SAME: (d0, d1, d2, d3) -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d2, d3)>, affine_map<(d0, d1, d2) -> (d2)>
// CHECK: ^bb0(%[[SUM:.*]]: f32, %[[C:.*]]: f16):
// CHECK: %[[WIDE:.*]] = arith.extf %[[C]]
// CHECK: math.fma %[[SUM]], %{{.+}}, %[[WIDE]]
// CHECK-NEXT: arith.truncf
func.func @full(%a: tensor<2x4x16xf16>, %b: tensor<8x16xf16>, %c: tensor<8xf16>) -> tensor<2x4x8xf16> {
  %0 = tc.matmul %a, %b, %c {alpha = 0.5 : f32, transpose_b}
      : (tensor<2x4x16xf16>, tensor<8x16xf16>, tensor<8xf16>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}

// CHECK-LABEL: @zero_beta
// CHECK-NOT: ins(
// CHECK: tc.yield
func.func @zero_beta(%a: tensor<8x8xf16>) -> tensor<8x8xf16> {
  %0 = tc.matmul %a, %a, %a {beta = 0.0 : f32} : (tensor<8x8xf16>, tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf16>
  return %0 : tensor<8x8xf16>
}

// -----

func.func @strassen(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{run tc-strassen first}}
  %0 = tc.matmul %a, %a {algorithm = "strassen"} : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf16>
  return
}
