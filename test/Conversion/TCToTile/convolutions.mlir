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
  %y = tc.conv %x, %w {groups = 64} : (tensor<2x18x18x64xf16>, tensor<64x3x3x1xf16>) -> tensor<2x16x16x64xf16>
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
  %y = tc.conv %x, %w {groups = 8} : (tensor<2x18x18x32xf16>, tensor<32x3x3x4xf16>) -> tensor<2x16x16x32xf16>
  return %y : tensor<2x16x16x32xf16>
}
