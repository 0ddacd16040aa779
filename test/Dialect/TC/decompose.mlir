// RUN: tc-opt %s --tc-decompose --canonicalize --mlir-print-local-scope -split-input-file -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @full
// CHECK: tc.group [2, 4, 8, 16] ins(%arg0, %arg1, %arg2 :
// CHECK-SAME: -> (d0, d1, d3)>, affine_map<(d0, d1, d2, d3) -> (d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d2)>
// CHECK: ^bb0(%[[A:.*]]: f16, %[[B:.*]]: f16, %[[C:.*]]: f16):
// CHECK: %[[SUM:.*]] = tc.contract %[[A]], %[[B]] along [3]
// CHECK: %[[WIDE:.*]] = arith.extf %[[C]]
// CHECK: math.fma %[[SUM]], %{{.+}}, %[[WIDE]]
// CHECK-NEXT: arith.truncf
func.func @full(%a: tensor<2x4x16xf16>, %b: tensor<8x16xf16>, %c: tensor<8xf16>) -> tensor<2x4x8xf16> {
  %0 = tc.matmul %a, %b, %c {alpha = 0.5 : f32, transpose_b}
      : (tensor<2x4x16xf16>, tensor<8x16xf16>, tensor<8xf16>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}

// CHECK-LABEL: @zero_beta
// CHECK: ins(%arg0, %arg0 :
// CHECK: tc.yield
func.func @zero_beta(%a: tensor<8x8xf16>) -> tensor<8x8xf16> {
  %0 = tc.matmul %a, %a, %a {beta = 0.0 : f32} : (tensor<8x8xf16>, tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf16>
  return %0 : tensor<8x8xf16>
}

// A dynamic batch may be 1 if both operands have it. Any dynamic size of C may be.
// CHECK-LABEL: @broadcasts
// CHECK: broadcasts = array<i64: 2, 1, 1>
func.func @broadcasts(%a: tensor<?x?x?x8xf16>, %b: tensor<?x8x8xf16>, %c: tensor<?xf16>) -> tensor<?x?x?x8xf16> {
  %0 = tc.matmul %a, %b, %c : (tensor<?x?x?x8xf16>, tensor<?x8x8xf16>, tensor<?xf16>) -> tensor<?x?x?x8xf16>
  return %0 : tensor<?x?x?x8xf16>
}

// CHECK-LABEL: @cumsum
// CHECK: tc.scan addf %{{.*}} along [1] onto [1] : f32
// CHECK-NEXT: arith.truncf
func.func @cumsum(%a: tensor<4x8xf16>) -> tensor<4x8xf16> {
  %0 = tc.cumsum %a : tensor<4x8xf16>
  return %0 : tensor<4x8xf16>
}

// -----

func.func @strassen(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{run tc-strassen first}}
  %0 = tc.matmul %a, %a {algorithm = "strassen"} : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf16>
  return
}

// -----

// Both real products take the parts of A, and overlapping slices of those of B.
// CHECK-LABEL: @complex
// CHECK: tc.group [4, 2, 16] ins(%arg0 :
// CHECK: %[[A:.*]] = tensor.collapse_shape
// CHECK: tc.group [8, 3, 16] ins(%arg1 :
// CHECK: %[[B:.*]] = tensor.collapse_shape
// CHECK: %[[FOR_RE:.*]] = tensor.extract_slice %[[B]][0, 16] [8, 32]
// CHECK: %[[RE:.*]] = tc.group [4, 8, 32] ins(%[[A]], %[[FOR_RE]] :
// CHECK: %[[FOR_IM:.*]] = tensor.extract_slice %[[B]][0, 0] [8, 32]
// CHECK: %[[IM:.*]] = tc.group [4, 8, 32] ins(%[[A]], %[[FOR_IM]] :
// CHECK: tc.group [4, 8] ins(%[[RE]], %[[IM]] :
// CHECK: complex.create
func.func @complex(%a: tensor<4x16xcomplex<f32>>, %b: tensor<16x8xcomplex<f32>>) -> tensor<4x8xcomplex<f32>> {
  %0 = tc.matmul %a, %b : (tensor<4x16xcomplex<f32>>, tensor<16x8xcomplex<f32>>) -> tensor<4x8xcomplex<f32>>
  return %0 : tensor<4x8xcomplex<f32>>
}
