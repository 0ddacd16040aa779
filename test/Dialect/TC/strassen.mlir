// RUN: tc-opt %s --tc-strassen --canonicalize --cse | FileCheck %s

// The first product takes two sums, and the second a quarter of B as it is.
// CHECK-LABEL: @even
// CHECK-DAG: %[[A0:.*]] = tensor.extract_slice %arg0[0, 0] [4, 8]
// CHECK-DAG: %[[A3:.*]] = tensor.extract_slice %arg0[4, 8] [4, 8]
// CHECK-DAG: %[[A:.*]] = tc.group [4, 8] ins(%[[A0]], %[[A3]] :
// CHECK-DAG: %[[B0:.*]] = tensor.extract_slice %arg1[0, 0] [8, 3]
// CHECK: tc.matmul %[[A]], %{{.*}} : (tensor<4x8xf16>, tensor<8x3xf16>) -> tensor<4x3xf32>
// CHECK: tc.matmul %{{.*}}, %[[B0]]
// CHECK-COUNT-5: tc.matmul
// CHECK-NOT: tc.matmul
// CHECK: return
func.func @even(%a: tensor<8x16xf16>, %b: tensor<16x6xf16>) -> tensor<8x6xf16> {
  %d = tc.matmul %a, %b {algorithm = "strassen"} : (tensor<8x16xf16>, tensor<16x6xf16>) -> tensor<8x6xf16>
  return %d : tensor<8x6xf16>
}

// Only A is padded, and the result is not.
// CHECK-LABEL: @odd
// CHECK: tensor.insert_slice %arg0 {{.*}} into tensor<8x16xf16>
// CHECK-NOT: tensor.insert_slice %arg1
// CHECK: tensor.insert_slice {{.*}}[4, 3] [3, 3] {{.*}} into tensor<7x6xf16>
func.func @odd(%a: tensor<7x16xf16>, %b: tensor<16x6xf16>) -> tensor<7x6xf16> {
  %d = tc.matmul %a, %b {algorithm = "strassen"} : (tensor<7x16xf16>, tensor<16x6xf16>) -> tensor<7x6xf16>
  return %d : tensor<7x6xf16>
}

// CHECK-LABEL: @never_automatic
// CHECK-NEXT: tc.matmul %arg0, %arg0
// CHECK-NEXT: return
!large = tensor<16384x16384xf16>
func.func @never_automatic(%a: tensor<16384x16384xf16>) -> tensor<16384x16384xf16> {
  %d = tc.matmul %a, %a : (!large, !large) -> !large
  return %d : !large
}
