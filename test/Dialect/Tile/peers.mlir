// RUN: tc-opt %s --tile-assign-layouts --tile-allocate-shared --tile-synchronize -split-input-file -verify-diagnostics | tc-opt -split-input-file | FileCheck %s

!parts = !tile.buffer<64x64xf32>

// Blocks may go round unequally often, so they meet before the loop. None may exit
// while a peer reads it.
// CHECK-LABEL: @read_in_a_loop
// CHECK: tile.write
// CHECK-NEXT: tile.barrier cluster publish
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.read_peer %{{.+}}[%{{.+}}] block %
// CHECK-NEXT: }
// CHECK-NEXT: tile.barrier cluster publish
tile.kernel @read_in_a_loop(%i: i32) attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 2>} {
  %buffer = tile.alloc : !parts
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  tile.write %zero to %buffer : tensor<64x64xf32> -> !parts
  scf.for %row = %i to %i step %i : i32 {
    %strip = tile.read_peer %buffer[%row] block %i : !parts -> tensor<8x64xf32>
  }
}

// -----

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %buffer = tile.alloc : !tile.buffer<64x64xf32>
  // expected-error @+1 {{needs a kernel with a cluster, and a tile.alloc}}
  %strip = tile.read_peer %buffer[%i] block %i : !tile.buffer<64x64xf32> -> tensor<8x64xf32>
}

// -----

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 2>} {
  %buffer = tile.alloc : !tile.buffer<64x64xf32>
  // expected-error @+1 {{reads whole, contiguous rows}}
  %strip = tile.read_peer %buffer[%i] block %i : !tile.buffer<64x64xf32> -> tensor<8x32xf32>
}
