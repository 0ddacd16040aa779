// RUN: tc-opt %s --tc-decompose --tc-bufferize --canonicalize --tc-pack-nibbles --canonicalize -verify-diagnostics | FileCheck %s

module attributes {tc.chip = "sm_80"} {

// CHECK-LABEL: @pairs_along_k
// CHECK-NOT: memref.alloc
// CHECK: memref.reinterpret_cast %arg0 to offset: [0], sizes: [8, 32], strides: [32, 1]
// CHECK: tc.group [8, 8, 32] ins({{.*}} : memref<8x32xi8>, memref<8x32xi8>)
// CHECK: tc.contract {{.*}} {nibbles}
func.func @pairs_along_k(%a: tensor<8x64xi4>) -> tensor<8x8xi32> {
  %d = tc.matmul %a, %a {transpose_b} : (tensor<8x64xi4>, tensor<8x64xi4>) -> tensor<8x8xi32>
  return %d : tensor<8x8xi32>
}

// CHECK-LABEL: @pairs_along_n
// CHECK: tc.group [{{.*}}] ins({{.*}} : memref<256xi8>) into({{.*}} : memref<256xi16>)
// CHECK: tc.group [{{.*}}] ins({{.*}}) into({{.*}} : memref<32x8xi8, strided<[1, 32]>>)
// CHECK: tc.contract {{.*}} {nibbles}
func.func @pairs_along_n(%a: tensor<8x64xi4>, %b: tensor<64x8xi4>) -> tensor<8x8xi32> {
  // expected-remark @+1 {{B is widened and packed again}}
  %d = tc.matmul %a, %b : (tensor<8x64xi4>, tensor<64x8xi4>) -> tensor<8x8xi32>
  return %d : tensor<8x8xi32>
}

}
