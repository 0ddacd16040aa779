// RUN: tc-opt %s --tc-decompose --tc-bufferize --canonicalize --tc-pad --canonicalize -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @vocabulary
// CHECK: %[[PACKED:.*]] = memref.reinterpret_cast %alloc {{.*}} sizes: [768, 50257], strides: [50304, 1]
// CHECK: tc.group [{{.*}}] ins(%arg1 : {{.*}} into(%[[PACKED]] :
// The result keeps its pitch: the epilogue writes it.
// CHECK: tc.group [2048, 50257, 768] ins(%arg0, {{.*}} into(%arg2 :
func.func @vocabulary(%a: tensor<2048x768xbf16>, %b: tensor<768x50257xbf16>) -> tensor<2048x50257xbf16> {
  // expected-remark @+1 {{B is repacked with rows of 50257 elements padded to 50304, in 77266944 bytes of workspace}}
  %d = tc.matmul %a, %b : (tensor<2048x768xbf16>, tensor<768x50257xbf16>) -> tensor<2048x50257xbf16>
  return %d : tensor<2048x50257xbf16>
}

// CHECK-LABEL: @small
// CHECK-NOT: memref.alloc
func.func @small(%a: tensor<9x9xf16>) -> tensor<9x9xf16> {
  %d = tc.matmul %a, %a : (tensor<9x9xf16>, tensor<9x9xf16>) -> tensor<9x9xf16>
  return %d : tensor<9x9xf16>
}

// CHECK-LABEL: @intermediate
// CHECK: memref.reinterpret_cast %alloc {{.*}} sizes: [8, 30], strides: [32, 1]
// CHECK-COUNT-2: tc.group [8, {{[0-9]+}}, {{[0-9]+}}]
// CHECK-NOT: tc.group
func.func @intermediate(%a: tensor<8x8xf16>, %b: tensor<30x8xf16>) -> tensor<8x8xf16> {
  // expected-remark @+1 {{this intermediate has rows of 30 elements padded to 32}}
  %h = tc.matmul %a, %b {transpose_b} : (tensor<8x8xf16>, tensor<30x8xf16>) -> tensor<8x30xf16>
  %d = tc.matmul %h, %b : (tensor<8x30xf16>, tensor<30x8xf16>) -> tensor<8x8xf16>
  return %d : tensor<8x8xf16>
}

// CHECK-LABEL: @dynamic
// CHECK: scf.if
// CHECK-NEXT: tc.group [{{.*}}] ins(%arg0 :
func.func @dynamic(%a: tensor<64x?xf16>, %b: tensor<?x64xf16>) -> tensor<64x64xf16> {
  // expected-remark @+1 {{A is repacked in calls where its rows do not start at multiples of 16 bytes}}
  %d = tc.matmul %a, %b : (tensor<64x?xf16>, tensor<?x64xf16>) -> tensor<64x64xf16>
  return %d : tensor<64x64xf16>
}

// `wgmma` needs bytes with K contiguous. A small GEMM transposes them in its registers.
// CHECK-LABEL: @transposed_in_the_kernel
// CHECK-NOT: memref.alloc
func.func @transposed_in_the_kernel(%a: tensor<64x64xi8>) -> tensor<64x64xi32> {
  %d = tc.matmul %a, %a : (tensor<64x64xi8>, tensor<64x64xi8>) -> tensor<64x64xi32>
  return %d : tensor<64x64xi32>
}

// CHECK-LABEL: @transposed_by_a_copy
// CHECK: memref.alloc
!bytes = tensor<4096x4096xi8>
func.func @transposed_by_a_copy(%a: !bytes) -> tensor<4096x4096xi32> {
  // expected-remark @+1 {{B is repacked with K contiguous}}
  %d = tc.matmul %a, %a : (!bytes, !bytes) -> tensor<4096x4096xi32>
  return %d : tensor<4096x4096xi32>
}
