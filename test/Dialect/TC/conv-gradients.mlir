// RUN: tc-opt %s | tc-opt | FileCheck %s --check-prefix=PRINTED
// RUN: tc-opt %s --tc-decompose-conv --mlir-print-local-scope | FileCheck %s

// PRINTED: tc.conv_transpose %arg0, %arg1, %arg2 sizes [%arg3] {padding = array<i64: 1, 1>, strides = array<i64: 2>}
// PRINTED-SAME: (tensor<2x?x16xf16>, tensor<16x3x8xf16>, tensor<8xf16>, index) -> tensor<2x?x8xf16>

// Of three taps at a stride of 2, one phase has two and the other one.
// CHECK-LABEL: @phases
// CHECK: tc.window {{.*}}#tile.window<filter = [2], padding = [0, 1]>
// CHECK: tc.window {{.*}}#tile.window<filter = [1]>
// CHECK-COUNT-2: tc.lookup
func.func @phases(%y: tensor<2x?x16xf16>, %w: tensor<16x3x8xf16>, %bias: tensor<8xf16>, %size: index) -> tensor<2x?x8xf16> {
  %x = tc.conv_transpose %y, %w, %bias sizes [%size] {strides = array<i64: 2>, padding = array<i64: 1, 1>}
      : (tensor<2x?x16xf16>, tensor<16x3x8xf16>, tensor<8xf16>, index) -> tensor<2x?x8xf16>
  return %x : tensor<2x?x8xf16>
}

// PRINTED: tc.conv_weight_grad %arg0, %arg1 {groups = 2 : i64} : (tensor<?x9x128xf16>, tensor<?x7x128xf16>) -> tensor<128x3x64xf32>

// The groups are a batch, N has all taps, and K the positions.
// CHECK-LABEL: @weights
// CHECK: tc.group [2, 64, 192, %
// CHECK: %[[PIXELS:.*]] = tc.window {{.*}} onto [3, 2] {all_taps,
// CHECK: tc.contract %{{.*}}, %[[PIXELS]] along [3]
func.func @weights(%x: tensor<?x9x128xf16>, %y: tensor<?x7x128xf16>) -> tensor<128x3x64xf32> {
  %w = tc.conv_weight_grad %x, %y {groups = 2} : (tensor<?x9x128xf16>, tensor<?x7x128xf16>) -> tensor<128x3x64xf32>
  return %w : tensor<128x3x64xf32>
}
