// RUN: tc-opt %s --lower-to-tensorcore=stop-after=tile -split-input-file --mlir-print-local-scope | FileCheck %s

// One loop runs over 2 blocks of channels and 9 taps.
// CHECK-LABEL: tile.kernel @im2col_conv
// CHECK-DAG: %[[STEPS:.*]] = arith.constant 18 : i32
// CHECK-DAG: %[[IMAGE:.*]] = tile.view %arg0 {window = #tile.window<filter = [3, 3]>} : {{.*}} -> !tile.view<128x64xf16>
// CHECK: scf.for {{.*}} to %[[STEPS]]
// CHECK-NOT: scf.for
// CHECK: tile.copy_in %[[IMAGE]]
// CHECK: tile.mma
func.func @im2col(%x: tensor<2x18x18x128xf16>, %w: tensor<64x3x3x128xf16>) -> tensor<2x16x16x64xf16> {
  %y = tc.conv %x, %w {schedule = #tc.schedule<tile = [128, 64, 64], halo = false>}
      : (tensor<2x18x18x128xf16>, tensor<64x3x3x128xf16>) -> tensor<2x16x16x64xf16>
  return %y : tensor<2x16x16x64xf16>
}

// -----

// 8 rows of positions read 10 rows of 18 pixels, which are copied outside the loop over the taps.
// CHECK-LABEL: tile.kernel @halo_conv
// CHECK: scf.for
// CHECK: %[[IMAGE:.*]] = tile.view %arg0 {sliding, window = #tile.window<filter = [1, 1]>} : {{.*}} -> !tile.view<192x64xf16>
// CHECK: tile.copy_in %[[IMAGE]]{{.*}} to %[[HALO:[0-9]+]] :
// CHECK: scf.for %[[TAP:arg[0-9]+]] =
// CHECK: %[[PIXELS:.*]] = tile.read %[[HALO]] [0, 0] rows {{.*}}, %[[TAP]]{{.}} :
// CHECK: tile.mma %[[PIXELS]],
func.func @halo(%x: tensor<2x18x18x128xf16>, %w: tensor<64x3x3x128xf16>) -> tensor<2x16x16x64xf16> {
  %y = tc.conv %x, %w {schedule = #tc.schedule<tile = [128, 64, 64], halo = true>}
      : (tensor<2x18x18x128xf16>, tensor<64x3x3x128xf16>) -> tensor<2x16x16x64xf16>
  return %y : tensor<2x16x16x64xf16>
}

// -----

// CHECK-LABEL: tile.kernel @each_depthwise
// CHECK-NOT: tile.mma
// CHECK: math.fma
func.func @each(%x: tensor<2x18x18x64xf16>, %w: tensor<64x3x3x1xf16>) -> tensor<2x16x16x64xf16> {
  %y = tc.conv %x, %w {groups = 64, schedule = #tc.schedule<halo = true>}
      : (tensor<2x18x18x64xf16>, tensor<64x3x3x1xf16>) -> tensor<2x16x16x64xf16>
  return %y : tensor<2x16x16x64xf16>
}

// -----

// Four groups share a tile. A sum that is NaN is computed again from its own group's 9 x 4 products.
// CHECK-LABEL: tile.kernel @packed_conv
// CHECK-DAG: %[[TERMS:.*]] = arith.constant 36 : i64
// CHECK: tile.mma
// CHECK: %[[SUMS:.*]] = tile.replace_nans
// CHECK: scf.while
// CHECK: arith.cmpi ult, %{{.*}}, %[[TERMS]]
// CHECK-COUNT-2: tile.load_element
// CHECK: math.fma
// CHECK: tile.yield_element
// CHECK: arith.truncf %[[SUMS]]
func.func @packed(%x: tensor<2x18x18x32xf16>, %w: tensor<32x3x3x4xf16>) -> tensor<2x16x16x32xf16> {
  %y = tc.conv %x, %w {groups = 8, schedule = #tc.schedule<halo = false>}
      : (tensor<2x18x18x32xf16>, tensor<32x3x3x4xf16>) -> tensor<2x16x16x32xf16>
  return %y : tensor<2x16x16x32xf16>
}

// -----

// A strip of 8 rows takes 10 steps. Each copies one row, reads it at 3 shifts, and carries 2 sums.
// CHECK-LABEL: tile.kernel @sliding_strips
// CHECK-DAG: %[[STEPS:.*]] = arith.constant 10 : i32
// CHECK-COUNT-9: tile.load {{.*}} : tensor<1x64xf16>
// CHECK: scf.for {{.*}} to %[[STEPS]] {{.*}} -> (tensor<16x64xf32>, tensor<16x64xf32>)
// CHECK: tile.copy_in {{.*}} to %[[ROW:[0-9]+]] : !tile.buffer<24x64xf16>
// CHECK-COUNT-3: tile.read %[[ROW]]
// CHECK-NOT: tile.read
// CHECK: scf.if
// CHECK: tile.store
func.func @sliding(%x: tensor<2x18x18x64xf16>, %w: tensor<64x3x3x1xf16>) -> tensor<2x16x16x64xf16> {
  %y = tc.conv %x, %w {groups = 64, schedule = #tc.schedule<tile = [16, 64], strip = 8>}
      : (tensor<2x18x18x64xf16>, tensor<64x3x3x1xf16>) -> tensor<2x16x16x64xf16>
  return %y : tensor<2x16x16x64xf16>
}

// -----

// The copy starts 16 elements before the row, and its zeros pad the image. The 7 rows make a K of 176.
// Each gather loads pairs.
// CHECK-LABEL: tile.kernel @stem_strips
// CHECK: tile.view {{.*}} from {{.*}} : memref<1x128x384xf16{{.*}} -> !tile.view<1x512xf16>
// CHECK: scf.for
// CHECK-COUNT-6: tile.gather {{.*}} -> tensor<64x4xf16>, tensor<64x4xf16>
// CHECK-COUNT-5: tile.mma {{.*}} : tensor<64x32xf16>, !tile.buffer<32x64xf16>
// CHECK: tile.mma {{.*}} : tensor<64x16xf16>, !tile.buffer<16x64xf16>
// CHECK-NOT: tile.mma
func.func @stem(%x: tensor<1x128x128x3xf16>, %w: tensor<64x7x7x3xf16>) -> tensor<1x64x64x64xf16> {
  %y = tc.conv %x, %w {strides = array<i64: 2, 2>, padding = array<i64: 3, 3, 3, 3>,
                       schedule = #tc.schedule<tile = [64, 64], strip = 16>}
      : (tensor<1x128x128x3xf16>, tensor<64x7x7x3xf16>) -> tensor<1x64x64x64xf16>
  return %y : tensor<1x64x64x64xf16>
}
