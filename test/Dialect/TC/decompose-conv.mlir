// RUN: tc-opt %s | tc-opt --tc-decompose-conv --canonicalize --mlir-print-local-scope 2>/dev/null | FileCheck %s
// RUN: tc-opt %s --tc-decompose-conv -verify-diagnostics -o /dev/null

// CHECK-LABEL: @implicit_gemm
// CHECK: %[[ROWS:.*]] = tc.group {{.*}} ins(%arg0, %arg1, %arg2 : {{.*}} -> tensor<?x6xf16>
// CHECK: %[[PIXEL:.*]] = tc.window {{.*}}groups = 2
// CHECK-SAME: #tile.window<filter = [3, 1], strides = [2, 1], padding = [1, 0, 0, 2]>
// CHECK: tc.contract %[[PIXEL]],
// CHECK: arith.addf {{.*}} : f32
// CHECK: tensor.expand_shape %[[ROWS]] {{.*}} into tensor<?x4x7x6xf16>
func.func @implicit_gemm(%x: tensor<?x8x5x16xf16>, %w: tensor<6x3x1x8xf16>, %b: tensor<6xf16>) -> tensor<?x4x7x6xf16> {
  %y = tc.conv %x, %w, %b {strides = array<i64: 2, 1>, padding = array<i64: 1, 0, 0, 2>, groups = 2}
      : (tensor<?x8x5x16xf16>, tensor<6x3x1x8xf16>, tensor<6xf16>) -> tensor<?x4x7x6xf16>
  return %y : tensor<?x4x7x6xf16>
}

// CHECK-LABEL: @winograd
// CHECK: tc.matmul {{.*}} : (tensor<16x1x9x8xf16>, tensor<16x1x4x8xf16>) -> tensor<16x1x9x4xf32>
func.func @winograd(%x: tensor<1x8x7x8xf16>, %w: tensor<4x3x3x8xf16>) -> tensor<1x6x5x4xf16> {
  %y = tc.conv %x, %w {algorithm = "winograd"} : (tensor<1x8x7x8xf16>, tensor<4x3x3x8xf16>) -> tensor<1x6x5x4xf16>
  return %y : tensor<1x6x5x4xf16>
}

// A long signal is cut into blocks, so that the filter's spectrum stays short.
// CHECK-LABEL: @long_filter
// CHECK: tc.fft {{.*}} -> tensor<{{[0-9][0-9]}}x[[BINS:[0-9]{4}]]x8xcomplex<f32>>
// CHECK: tc.fft {{.*}} -> tensor<8x[[BINS]]x8xcomplex<f32>>
// CHECK: tc.matmul
// CHECK: tc.fft {{.*}} inverse
func.func @long_filter(%x: tensor<1x100000x8xf16>, %w: tensor<8x1001x8xf16>) -> tensor<1x99000x8xf16> {
  %y = tc.conv %x, %w {algorithm = "fft"} : (tensor<1x100000x8xf16>, tensor<8x1001x8xf16>) -> tensor<1x99000x8xf16>
  return %y : tensor<1x99000x8xf16>
}

// With no channels to sum, the signal's transforms are one group, and the padding is not stored.
// CHECK-LABEL: @on_chip
// CHECK: tc.group [8, 1025, 1000]
// CHECK: tc.dft {{.*}} {length = 2048 : i64}
// CHECK: tc.group [4, 1000, 8, 1000, 1025] ins(%arg0,
// CHECK: tc.dft {{.*}} along [3] onto [4] {length = 2048 : i64}
// CHECK-NEXT: complex.mul
// CHECK-NEXT: tc.dft {{.*}} along [4] onto [1] {inverse, length = 2048 : i64}
func.func @on_chip(%x: tensor<4x1000x8xf16>, %w: tensor<8x1000x1xf16>) -> tensor<4x1000x8xf16> {
  %y = tc.conv %x, %w {algorithm = "fft", groups = 8, padding = array<i64: 999, 0>}
      : (tensor<4x1000x8xf16>, tensor<8x1000x1xf16>) -> tensor<4x1000x8xf16>
  return %y : tensor<4x1000x8xf16>
}

// "auto" stays an implicit GEMM. Naming that algorithm silences the remark.
// CHECK-LABEL: @long_filter_by_default
// CHECK-NOT: tc.fft
// CHECK-COUNT-2: #tile.window<filter = [1001]>
// CHECK-NOT: tc.fft
func.func @long_filter_by_default(%x: tensor<1x100000x8xf16>, %w: tensor<8x1001x8xf16>) -> (tensor<1x99000x8xf16>, tensor<1x99000x8xf16>) {
  // expected-remark-re @+1 {{algorithm = "fft" is estimated to make this convolution {{[0-9.]+}} times as fast}}
  %y = tc.conv %x, %w : (tensor<1x100000x8xf16>, tensor<8x1001x8xf16>) -> tensor<1x99000x8xf16>
  %z = tc.conv %x, %w {algorithm = "implicit_gemm"} : (tensor<1x100000x8xf16>, tensor<8x1001x8xf16>) -> tensor<1x99000x8xf16>
  return %y, %z : tensor<1x99000x8xf16>, tensor<1x99000x8xf16>
}

// CHECK-LABEL: @many_f32_channels
// CHECK-NOT: tc.matmul
// CHECK: #tile.window<filter = [3, 3]>
func.func @many_f32_channels(%x: tensor<64x16x16x4096xf32>, %w: tensor<4096x3x3x4096xf32>) -> tensor<64x14x14x4096xf32> {
  // expected-remark @+1 {{algorithm = "winograd" is estimated}}
  %y = tc.conv %x, %w : (tensor<64x16x16x4096xf32>, tensor<4096x3x3x4096xf32>) -> tensor<64x14x14x4096xf32>
  return %y : tensor<64x14x14x4096xf32>
}

// A small gain is not worth a remark.
// CHECK-LABEL: @fewer_f32_channels
// CHECK-NOT: tc.matmul
// CHECK: #tile.window<filter = [3, 3]>
func.func @fewer_f32_channels(%x: tensor<64x16x16x1024xf32>, %w: tensor<1024x3x3x1024xf32>) -> tensor<64x14x14x1024xf32> {
  %y = tc.conv %x, %w : (tensor<64x16x16x1024xf32>, tensor<1024x3x3x1024xf32>) -> tensor<64x14x14x1024xf32>
  return %y : tensor<64x14x14x1024xf32>
}
