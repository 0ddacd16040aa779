// The ops on positions, through the passes that treat them specially.
// RUN: tc-opt %s | tc-opt --tile-assign-layouts --mlir-print-local-scope | FileCheck %s --check-prefix=LAYOUT
// RUN: tc-opt %s --tile-assign-layouts --cse --tile-allocate-shared --tile-synchronize \
// RUN:   | FileCheck %s --check-prefix=SYNC --implicit-check-not=tile.barrier

!buffer = !tile.buffer<1x4096xf32>
!i = tensor<64x4xi32>
!f = tensor<64x4xf32>
!wide = tensor<64x8xf32>
!matrix = tensor<8x8xf32>

// The parts take their layout from the product, and the buffer has no swizzle.
// LAYOUT-LABEL: @stage
// LAYOUT: tile.alloc : !tile.buffer<1x4096xf32, #tile.shared<minor = 1, swizzle = 1024, chunk = 1024>>
// LAYOUT: tile.iota 0 : tensor<64x4xi32, #tile.layout<rows = (4, warp, 1)(2, reg, 1)(8, lane, 4), columns = (4, lane, 1)>>

// A row stays in one warp, and the loop is ordered as a whole.
// SYNC-LABEL: @stage
// SYNC: scf.for
// SYNC:   tile.gather
// SYNC:   tile.barrier warp
// SYNC:   tile.scatter
// SYNC: } {tile.independent}
// SYNC: tile.barrier{{$}}
// SYNC-NEXT: scf.for
// SYNC:   tile.gather
tile.kernel @stage(%n: i32) attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant dense<0.0> : !wide
  %ones = arith.constant dense<1.0> : !matrix
  %buffer = tile.alloc : !buffer
  %rows = tile.iota 0 : !i
  %all = tile.iota 0 : tensor<64x8xi32>
  scf.for %step = %c0 to %n step %c1 : i32 {
    %re, %im = tile.gather %buffer[%rows : !i] : !buffer -> !f, !f
    %both = tile.concat %re, %im : !f -> !wide
    %sum = tile.mma %both, %ones, %zero {per_warp} : !wide, !matrix, !wide
    tile.scatter %sum to %buffer[%all : tensor<64x8xi32>] : !wide -> !buffer
  } {tile.independent}
  scf.for %step = %c0 to %n step %c1 : i32 {
    %x = tile.gather %buffer[%rows : !i] : !buffer -> !f
    tile.scatter %x to %buffer[%rows : !i] : !f -> !buffer
  } {tile.independent}
}

// Without the promise, each iteration waits for the one before.
// SYNC-LABEL: @dependent
// SYNC: scf.for
// SYNC: tile.barrier{{$}}
// SYNC-NEXT: tile.gather
// SYNC-NEXT: tile.barrier{{$}}
// SYNC-NEXT: tile.scatter
tile.kernel @dependent(%n: i32) attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %buffer = tile.alloc : !buffer
  %rows = tile.iota 0 : !i
  scf.for %step = %c0 to %n step %c1 : i32 {
    %x = tile.gather %buffer[%rows : !i] : !buffer -> !f
    tile.scatter %x to %buffer[%rows : !i] : !f -> !buffer
  }
}

// Peers may read a buffer only once it is published, and until the block leaves.
// SYNC-LABEL: @across_the_cluster
// SYNC: tile.scatter
// SYNC: tile.barrier cluster publish
// SYNC-NEXT: tile.gather {{.+}} block
// SYNC-NEXT: tile.store
// SYNC-NEXT: tile.barrier cluster publish
tile.kernel @across_the_cluster(%out: memref<64x4xf32>)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 4>} {
  %c0 = arith.constant 0 : i32
  %view = tile.view %out : memref<64x4xf32> -> !tile.view<64x4xf32>
  %one = arith.constant dense<1.0> : !f
  %buffer = tile.alloc : !buffer
  %rows = tile.iota 0 : !i
  %peers = tile.iota 1 : !i
  tile.scatter %one to %buffer[%rows : !i] : !f -> !buffer
  %x = tile.gather %buffer[%rows : !i] block %peers : !buffer -> !f
  tile.store %x to %view[%c0, %c0] : !f
}

// LAYOUT-LABEL: @assertion
// LAYOUT: tile.assert %{{.*}} else %arg0 : tensor<8x8xi1, #tile.layout<
tile.kernel @assertion(%flag: memref<i32>) attributes {warps = array<i64: 1, 1>} {
  %i = tile.iota 0 : tensor<8x8xi32>
  %j = tile.iota 1 : tensor<8x8xi32>
  %ok = arith.cmpi ne, %i, %j : tensor<8x8xi32>
  tile.assert %ok else %flag : tensor<8x8xi1>
}
