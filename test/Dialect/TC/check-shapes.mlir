// RUN: tc-opt %s --tc-check-shapes -split-input-file -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @static
// CHECK-NOT: cf.assert
func.func @static(%a: tensor<8x8xf16>) -> tensor<8x8xf32> {
  %0 = tc.matmul %a, %a : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// CHECK-LABEL: @dynamic
// CHECK: cf.assert %{{.*}}, "tc.matmul at {{.*}}:[[@LINE+5]]:8: A and B differ in K"
// CHECK: cf.assert {{.*}}C does not broadcast
// CHECK: cf.assert {{.*}}tensor.extract_slice {{.*}}out of bounds in dimension 0
// CHECK: cf.assert {{.*}}arith.addf {{.*}}sizes differ
func.func @dynamic(%a: tensor<8x?xf16>, %b: tensor<?x8xf16>, %c: tensor<?xf32>, %i: index) {
  %0 = tc.matmul %a, %b, %c : (tensor<8x?xf16>, tensor<?x8xf16>, tensor<?xf32>) -> tensor<8x8xf32>
  %1 = tensor.extract_slice %c[%i] [%i] [1] : tensor<?xf32> to tensor<?xf32>
  %2 = arith.addf %1, %c : tensor<?xf32>
  return
}

// -----

// expected-error @+1 {{has more than the limit of 281474976710656 elements}}
func.func @overflow(%a: tensor<4294967296x4294967296xf16>) {
  return
}

// -----

// expected-error @+1 {{tensors of 'i7' are not supported}}
func.func @element(%a: tensor<4xi7>) {
  return
}
