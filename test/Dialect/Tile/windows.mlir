// RUN: tc-opt %s -split-input-file -verify-diagnostics --mlir-print-local-scope | tc-opt --tile-select-engines --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @engines
tile.kernel @engines(%x: memref<2x9x9x64xf16>, %groups: memref<2x1x9x24xf16, strided<[24, 432, 48, 1]>>)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %c0 = arith.constant 0 : i32
  // CHECK: #tile.window<filter = [3, 2], strides = [8, 1], padding = [1, 0, 0, 2]>
  // CHECK: tile.copy_in {{.*}} by tma
  %fits = tile.view %x {window = #tile.window<padding = [1, 0, 0, 2], filter = [3, 2], strides = [8, 1], dilations = [1, 1]>}
      : memref<2x9x9x64xf16> -> !tile.view<64x16xf16>
  %first = tile.alloc : !tile.buffer<64x16xf16>
  tile.copy_in %fits[%c0, %c0, %c0, %c0] to %first : !tile.buffer<64x16xf16>
  // CHECK: tile.read {{.*}} rows affine_map<(d0)[s0] -> (d0 floordiv 2 + s0)> [%c0_i32]
  %rows = tile.read %first [0, 0] rows affine_map<(i)[s] -> (i floordiv 2 + s)> [%c0]
      : !tile.buffer<64x16xf16> -> tensor<128x16xf16>

  // A tile would reach into the next group's channels.
  // CHECK: tile.copy_in {{.*}} by async
  %ragged = tile.view %groups {window = #tile.window<filter = [3]>}
      : memref<2x1x9x24xf16, strided<[24, 432, 48, 1]>> -> !tile.view<64x16xf16>
  %second = tile.alloc : !tile.buffer<64x16xf16>
  tile.copy_in %ragged[%c0, %c0, %c0, %c0] to %second : !tile.buffer<64x16xf16>
}

// -----

tile.kernel @rank(%x: memref<9x9x64xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs images, 2 spatial dimensions and channels for its window}}
  %view = tile.view %x {window = #tile.window<filter = [3, 3]>} : memref<9x9x64xf16> -> !tile.view<64x16xf16>
}

// -----

tile.kernel @sliding(%x: memref<9x64xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a window to slide}}
  %view = tile.view %x {sliding} : memref<9x64xf16> -> !tile.view<64x16xf16>
}

// -----

tile.kernel @store(%x: memref<1x9x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %view = tile.view %x {window = #tile.window<filter = [3]>} : memref<1x9x64xf16> -> !tile.view<64x16xf16>
  %zero = arith.constant dense<0.0> : tensor<64x16xf16>
  // expected-error @+1 {{cannot write through a window}}
  tile.store %zero to %view[%i, %i, %i] : tensor<64x16xf16>
}

// -----

tile.kernel @rows(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %buffer = tile.alloc : !tile.buffer<64x16xf16>
  // expected-error @+1 {{whose floordiv and mod take positive constants}}
  %rows = tile.read %buffer [0, 0] rows affine_map<(i)[s] -> (i mod s)> [%i] : !tile.buffer<64x16xf16> -> tensor<64x16xf16>
}

// -----

// expected-error @+1 {{a window has from 1 to 3 dimensions, not 4}}
#window = #tile.window<filter = [1, 1, 1, 1]>

// -----

tile.kernel @dynamic_taps(%x: memref<1x9x?xf16>) attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{needs a window and a static number of channels for 'all_taps'}}
  %view = tile.view %x {window = #tile.window<filter = [3]>, all_taps} : memref<1x9x?xf16> -> !tile.view<64x16xf16>
}

// -----

tile.kernel @one_of_all_taps(%x: memref<1x9x8xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %view = tile.view %x {window = #tile.window<filter = [3]>, all_taps} : memref<1x9x8xf16> -> !tile.view<64x16xf16>
  // expected-error @+1 {{needs 0 as the index of each tap}}
  %tile = tile.load %view[%i, %i, %i] : tensor<64x16xf16>
}
