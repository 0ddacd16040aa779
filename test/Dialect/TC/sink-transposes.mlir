// RUN: tc-opt %s --convert-linalg-to-tc --tc-decompose-conv --canonicalize --tc-sink-transposes --canonicalize | FileCheck %s

// CHECK-LABEL: @chain
// CHECK: %[[FIRST:.*]] = tensor.expand_shape {{.*}} into tensor<2x7x16xf16>
// CHECK: %[[ABS:.*]] = tc.group [{{.*}}] ins(%[[FIRST]] : {{.*}} -> tensor<2x7x16xf16>
// CHECK: math.absf
// CHECK: %[[SECOND:.*]] = tc.group [{{.*}}] ins(%[[ABS]], {{.*}} -> tensor<2x16x5xf16>
// CHECK: return %[[SECOND]]
func.func @chain(%x: tensor<2x16x9xf16>, %w: tensor<16x16x3xf16>) -> tensor<2x16x5xf16> {
  %first = tc.conv %x, %w {layout = "channels_first"} : (tensor<2x16x9xf16>, tensor<16x16x3xf16>) -> tensor<2x16x7xf16>
  %abs = math.absf %first : tensor<2x16x7xf16>
  %second = tc.conv %abs, %w {layout = "channels_first"} : (tensor<2x16x7xf16>, tensor<16x16x3xf16>) -> tensor<2x16x5xf16>
  return %second : tensor<2x16x5xf16>
}
