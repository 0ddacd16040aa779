// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize -split-input-file -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @grouped
// CHECK: tc.conv {{.*}} dilations = array<i64: 1, 2>, groups = 3 : i64, {{.*}} strides = array<i64: 2, 1>}
// CHECK-SAME: (tensor<1x9x9x24xf16>, tensor<12x3x2x8xf16>) -> tensor<1x4x7x12xf32>
// CHECK-NOT: arith.addf
func.func @grouped(%x: tensor<1x9x9x3x8xf16>, %w: tensor<3x4x3x2x8xf16>) -> tensor<1x4x7x3x4xf32> {
  %zero = arith.constant dense<0.0> : tensor<1x4x7x3x4xf32>
  %y = linalg.conv_2d_nhwgc_gfhwc {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %w : tensor<1x9x9x3x8xf16>, tensor<3x4x3x2x8xf16>) outs(%zero : tensor<1x4x7x3x4xf32>) -> tensor<1x4x7x3x4xf32>
  return %y : tensor<1x4x7x3x4xf32>
}

// -----

// CHECK-LABEL: @pad
// CHECK-NEXT: tc.conv %arg0, %arg1 {{.*}} padding = array<i64: 3, 1>
func.func @pad(%x: tensor<1x8x5xf16>, %w: tensor<4x8x3xf16>) -> tensor<1x4x7xf16> {
  %zero = arith.constant 0.0 : f16
  %padded = tensor.pad %x low[0, 0, 2] high[0, 0, 1] {
  ^bb0(%n: index, %c: index, %i: index):
    tensor.yield %zero : f16
  } : tensor<1x8x5xf16> to tensor<1x8x8xf16>
  %y = tc.conv %padded, %w {layout = "channels_first", padding = array<i64: 1, 0>}
      : (tensor<1x8x8xf16>, tensor<4x8x3xf16>) -> tensor<1x4x7xf16>
  return %y : tensor<1x4x7xf16>
}

// -----

func.func @dynamic_filter(%x: tensor<9xf32>, %w: tensor<?xf32>, %init: tensor<7xf32>) -> tensor<7xf32> {
  // expected-error @+1 {{its groups and its filter's spatial sizes must be static}}
  %y = linalg.conv_1d ins(%x, %w : tensor<9xf32>, tensor<?xf32>) outs(%init : tensor<7xf32>) -> tensor<7xf32>
  return %y : tensor<7xf32>
}
