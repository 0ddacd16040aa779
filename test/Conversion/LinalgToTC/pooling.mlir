// RUN: tc-opt %s --convert-linalg-to-tc --canonicalize --cse --mlir-print-local-scope | FileCheck %s

// The taps are reduced, and the pixel is looked up in the image before its pad.
// CHECK-LABEL: @padded
// CHECK-DAG: %[[LOW:.*]] = arith.constant 0xFF800000 : f32
// CHECK: tc.group [1, 4, 4, 8, 3, 3]
// CHECK: %[[PIXEL:.*]] = tc.lookup %arg0[
// CHECK: %[[TERM:.*]] = arith.select %{{.*}}, %[[PIXEL]], %[[LOW]]
// CHECK: tc.reduce maximumf %[[TERM]] along [4, 5]
// CHECK-NOT: tc.group
func.func @padded(%x: tensor<1x8x8x8xf32>, %init: tensor<1x4x4x8xf32>) -> tensor<1x4x4x8xf32> {
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    %low = arith.constant 0xFF800000 : f32
    tensor.yield %low : f32
  } : tensor<1x8x8x8xf32> to tensor<1x10x10x8xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %y = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
      ins(%padded, %window : tensor<1x10x10x8xf32>, tensor<3x3xf32>) outs(%init : tensor<1x4x4x8xf32>) -> tensor<1x4x4x8xf32>
  return %y : tensor<1x4x4x8xf32>
}

// One window over the whole image is a plain row.
// CHECK-LABEL: @global
// CHECK: tc.group [2, 8, 1, 1, 49]
// CHECK-NOT: tc.lookup
// CHECK: tc.reduce addf %{{.*}} along [4]
func.func @global(%x: tensor<2x8x7x7xf32>, %init: tensor<2x8x1x1xf32>) -> tensor<2x8x1x1xf32> {
  %window = tensor.empty() : tensor<7x7xf32>
  %y = linalg.pooling_nchw_sum ins(%x, %window : tensor<2x8x7x7xf32>, tensor<7x7xf32>)
      outs(%init : tensor<2x8x1x1xf32>) -> tensor<2x8x1x1xf32>
  return %y : tensor<2x8x1x1xf32>
}

// Only neighbours become one dimension, and both results share the group.
// CHECK-LABEL: @statistics
// CHECK: tensor.collapse_shape %arg0 {{\[}}[0], [1], [2, 3]]
// CHECK: tc.group [8, 2, 35]
// CHECK: tc.reduce addf %{{.*}} along [1, 2]
// CHECK: tc.reduce maximumf %{{.*}} along [1, 2]
// CHECK-NOT: tc.group
func.func @statistics(%x: tensor<2x8x5x7xf32>, %init: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %r:2 = linalg.reduce ins(%x, %x : tensor<2x8x5x7xf32>, tensor<2x8x5x7xf32>)
      outs(%init, %init : tensor<8xf32>, tensor<8xf32>) dimensions = [0, 2, 3]
    (%a: f32, %b: f32, %sum: f32, %most: f32) {
      %0 = arith.addf %a, %sum : f32
      %1 = arith.maximumf %b, %most : f32
      linalg.yield %0, %1 : f32, f32
    }
  return %r#0, %r#1 : tensor<8xf32>, tensor<8xf32>
}
