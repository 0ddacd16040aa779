// RUN: tc-opt %s --tc-decompose-conv --tc-bufferize --canonicalize --tc-pack-windows --canonicalize \
// RUN:   --mlir-print-local-scope -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @pointwise
// CHECK: tc.group [60, 8, 16] ins({{.*}} : memref<60x16xf16>, memref<8x16xf16>)
// CHECK-NOT: window
func.func @pointwise(%x: tensor<2x5x6x16xf16>, %w: tensor<8x1x1x16xf16>) -> tensor<2x5x6x8xf16> {
  %y = tc.conv %x, %w : (tensor<2x5x6x16xf16>, tensor<8x1x1x16xf16>) -> tensor<2x5x6x8xf16>
  return %y : tensor<2x5x6x8xf16>
}

// Each position's 7 pixels of 4 channels overlap those of the next.
// CHECK-LABEL: @first_layer
// CHECK: tc.window {{.*}} #tile.window<filter = [1, 1], padding = [0, 0, 3, 3]>
// CHECK: memref.reinterpret_cast {{.*}} sizes: [1, 224, 112, 28], strides: [206080, 920, 8, 1]
// CHECK: tc.window {{.*}} #tile.window<filter = [7, 1], strides = [2, 1], padding = [3, 3, 0, 0]>
func.func @first_layer(%x: tensor<1x224x224x3xf16>, %w: tensor<64x7x7x3xf16>) -> tensor<1x112x112x64xf16> {
  // expected-remark @+1 {{repacked with 4 channels in each pixel, and 7 taps become one}}
  %y = tc.conv %x, %w {strides = array<i64: 2, 2>, padding = array<i64: 3, 3, 3, 3>,
                       schedule = #tc.schedule<halo = false>}
      : (tensor<1x224x224x3xf16>, tensor<64x7x7x3xf16>) -> tensor<1x112x112x64xf16>
  return %y : tensor<1x112x112x64xf16>
}

// A kernel that takes strips reads the image as it is.
// CHECK-LABEL: @strips
// CHECK: tc.group {{.*}} ins(%arg0, %arg1 :
// CHECK: tc.window {{.*}} #tile.window<filter = [7, 7]>
func.func @strips(%x: tensor<1x70x70x3xf16>, %w: tensor<64x7x7x3xf16>) -> tensor<1x64x64x64xf16> {
  %y = tc.conv %x, %w : (tensor<1x70x70x3xf16>, tensor<64x7x7x3xf16>) -> tensor<1x64x64x64xf16>
  return %y : tensor<1x64x64x64xf16>
}

// CHECK-LABEL: @small_groups
// CHECK: tc.table
// CHECK: arith.select
// CHECK: tc.group {{.*}} memref<128x3x16xf16>)
// CHECK: tc.window {{.*}}groups = 8
// CHECK: tc.contract {{.*}}diagonal_blocks = array<i64: 4, 4>
func.func @small_groups(%x: tensor<1x9x128xf16>, %w: tensor<128x3x4xf16>) -> tensor<1x7x128xf16> {
  // expected-remark @+1 {{each 4 groups are packed into one of 16 channels}}
  %y = tc.conv %x, %w {groups = 32} : (tensor<1x9x128xf16>, tensor<128x3x4xf16>) -> tensor<1x7x128xf16>
  return %y : tensor<1x7x128xf16>
}
