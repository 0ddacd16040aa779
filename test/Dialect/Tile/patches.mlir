// RUN: tc-opt %s --split-input-file --verify-diagnostics --tile-select-engines --tile-distribute \
// RUN:   --tile-assign-layouts --tile-split-mma --tile-pipeline --tile-stage-stores \
// RUN:   --tile-bind-tensor-maps | FileCheck %s

!X = memref<2x30x16x64xf16>
!patch = !tile.buffer<128x64xf16>

// CHECK-LABEL: @taps
tile.kernel @taps(%x: !X, %w: memref<64x64xf16>, %y: memref<2x28x16x64xf32>, %down: i32, %across: i32)
    attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  // CHECK: tile.view {{.+}} map {{.+}} {tile.patches} : {{.+}} -> !tile.view<128x64xf16>
  // CHECK: tile.copy_in {{.+}} by tma
  %image = tile.view %x {tile.patches} : !X -> !tile.view<128x64xf16>
  %pixels = tile.alloc : !patch
  tile.copy_in %image[%c0, %down, %across, %c0] to %pixels : !patch
  %filter = tile.view %w : memref<64x64xf16> -> !tile.view<64x64xf16>
  %a = tile.load %filter[%c0, %c0] : tensor<64x64xf16>
  %b = tile.transpose %pixels : !patch
  %zero = arith.constant dense<0.0> : tensor<64x112xf32>
  // CHECK: tile.mma {{.+}} {tile.first_column = 16 : i64}
  %sum = tile.mma %a, %b, %zero {tile.first_column = 16}
      : tensor<64x64xf16>, !tile.buffer<64x128xf16>, tensor<64x112xf32>
  %turned = tile.swap_dims %sum : tensor<64x112xf32> -> tensor<112x64xf32>
  // CHECK: tile.copy_out {{.+}} by tma
  %result = tile.view %y {tile.patches} : memref<2x28x16x64xf32> -> !tile.view<112x64xf32>
  tile.store %turned to %result[%c0, %down, %across, %c0] : tensor<112x64xf32>
}

// -----

tile.kernel @rows(%x: memref<9x9x64xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a rank of 3 or more, a multiple of 8 rows and no window for its patches}}
  %view = tile.view %x {tile.patches} : memref<9x9x64xf16> -> !tile.view<12x16xf16>
}

// -----

tile.kernel @rank(%x: memref<9x64xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a rank of 3 or more}}
  %view = tile.view %x {tile.patches} : memref<9x64xf16> -> !tile.view<16x16xf16>
}

// -----

func.func @off_the_swizzle(%a: tensor<64x16xf16>, %b: !tile.buffer<16x32xf16>, %c: tensor<64x16xf32>) {
  // expected-error @+1 {{needs a tile.first_column that is a multiple of 8, and a buffer with 16 columns from there on}}
  %d = tile.mma %a, %b, %c {tile.first_column = 4} : tensor<64x16xf16>, !tile.buffer<16x32xf16>, tensor<64x16xf32>
  return
}

// -----

func.func @past_the_end(%a: tensor<64x16xf16>, %b: !tile.buffer<16x32xf16>, %c: tensor<64x16xf32>) {
  // expected-error @+1 {{a buffer with 16 columns from there on}}
  %d = tile.mma %a, %b, %c {tile.first_column = 24} : tensor<64x16xf16>, !tile.buffer<16x32xf16>, tensor<64x16xf32>
  return
}

// -----

tile.kernel @per_warp() attributes {warps = array<i64: 1, 1>} {
  %a = tile.alloc : !tile.buffer<16x16xf16>
  %zero = arith.constant dense<0.0> : tensor<16x8xf32>
  // expected-error @+1 {{cannot have a tile.first_column: that needs wgmma}}
  %d = tile.mma %a, %a, %zero {tile.first_column = 8, per_warp}
      : !tile.buffer<16x16xf16>, !tile.buffer<16x16xf16>, tensor<16x8xf32>
}
