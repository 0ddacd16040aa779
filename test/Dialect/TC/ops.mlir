// RUN: tc-opt %s | tc-opt | FileCheck %s
// RUN: tc-opt %s --mlir-print-op-generic | tc-opt | FileCheck %s

// CHECK-LABEL: @matmul
func.func @matmul(%a: tensor<4x?x64xbf16>, %b: tensor<32x64xbf16>, %c: tensor<32xf32>, %x: f32) {
  // CHECK: tc.matmul %arg0, %arg1, %arg2 {alpha = 5.000000e-01 : f32, transpose_b}
  %0 = tc.matmul %a, %b, %c {alpha = 0.5 : f32, transpose_b}
      : (tensor<4x?x64xbf16>, tensor<32x64xbf16>, tensor<32xf32>) -> tensor<4x?x32xf32>
  // CHECK: tc.matmul %arg0, %arg1, %arg2 alpha(%arg3) beta(%arg3)
  %1 = tc.matmul %a, %b, %c alpha(%x) beta(%x) {transpose_b}
      : (tensor<4x?x64xbf16>, tensor<32x64xbf16>, tensor<32xf32>, f32, f32) -> tensor<4x?x32xf32>
  // CHECK: #tc.schedule<tile = [128, 256, 64], stages = 4, warps = [8, 1], cluster = [2, 1], band = 8>
  %2 = tc.matmul %b, %b {transpose_a, schedule = #tc.schedule<
      band = 8, tile = [128, 256, 64], stages = 4, warps = [8, 1], cluster = [2, 1]>}
      : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<64x64xbf16>
  // CHECK: #tc.schedule<stages = 2>
  %3 = tc.matmul %b, %b {transpose_a, schedule = #tc.schedule<stages = 2>}
      : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<64x64xbf16>
  return
}

// CHECK-LABEL: @group
func.func @group(%x: tensor<?x64xf16>, %w: tensor<64x32xf16>, %m: index, %in: memref<8xf32>, %out: memref<?xf32>) {
  // CHECK: tc.group [%arg2, 32, 64] ins(%arg0, %arg1 : tensor<?x64xf16>, tensor<64x32xf16>) maps [#{{.*}}] -> tensor<?x32xf32>, tensor<?xf32>
  %y:2 = tc.group [%m, 32, 64] ins(%x, %w : tensor<?x64xf16>, tensor<64x32xf16>)
      maps [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
            affine_map<(m, n, k) -> (m, n)>, affine_map<(m, n, k) -> (m)>] -> tensor<?x32xf32>, tensor<?xf32> {
  ^bb0(%a: f16, %b: f16):
    // CHECK: tc.contract %{{.*}}, %{{.*}} along [2] : f16, f16 -> f32
    %sum = tc.contract %a, %b along [2] : f16, f16 -> f32
    // CHECK: tc.scan addf %{{.*}} along [1] onto [1] : f32
    %sums = tc.scan addf %sum along [1] onto [1] : f32
    // CHECK: tc.reduce maximumf %{{.*}} along [1] : f32
    %most = tc.reduce maximumf %sum along [1] : f32
    // CHECK: tc.yield %{{.*}}, %{{.*}} : f32, f32
    tc.yield %sums, %most : f32, f32
  }
  // CHECK: tc.group [%arg2, 8] ins(%arg3 : memref<8xf32>) into(%arg4 : memref<?xf32>)
  tc.group [%m, 8] ins(%in : memref<8xf32>) into(%out : memref<?xf32>)
      maps [affine_map<(p, i) -> (i)>, affine_map<(p, i) -> (p)>] {
  ^bb0(%element: f32):
    // CHECK: tc.reduce addf %{{.*}} along [1] onto [0] : f32
    %part = tc.reduce addf %element along [1] onto [0] : f32
    tc.yield %part : f32
  }
  // CHECK: tc.cumsum %arg1 {axis = 0 : i64} : tensor<64x32xf16>
  %ends = tc.cumsum %w {axis = 0} : tensor<64x32xf16>
  // CHECK: tc.declare_result %arg4[%arg2] : memref<?xf32>
  tc.declare_result %out[%m] : memref<?xf32>
  return
}

// CHECK-LABEL: @assertion
func.func @assertion(%ok: i1, %x: f16) {
  // CHECK: %[[FLAG:.*]] = tc.assertion_flag "no such row"
  %flag = tc.assertion_flag "no such row"
  %y = tc.group [8] maps [affine_map<(i) -> (i)>] -> tensor<8xf16> {
    // CHECK: tc.assert %arg0 else %[[FLAG]] for %arg1 : f16
    %checked = tc.assert %ok else %flag for %x : f16
    tc.yield %checked : f16
  }
  return
}
