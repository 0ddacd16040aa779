// RUN: tc-opt %s --tile-print-accesses --split-input-file --verify-diagnostics

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>
!acc = tensor<64x64xf32>
!ring = !tile.ring<2, [!a]>
!row = !tile.buffer<1x256xf32>
!i = tensor<64x4xi32>
!f = tensor<64x4xf32>

// An MMA on registers, and a transpose, touch nothing.
tile.kernel @agents(%in: memref<64x64xf16>, %out: memref<64x64xf16>, %i: i32)
    attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : memref<64x64xf16> -> !tile.view<64x64xf16>
  %to = tile.view %out : memref<64x64xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : !acc
  %a = tile.alloc {offset = 0} : !a
  %b = tile.alloc {offset = 8192} : !a
  // expected-remark @+1 {{write [0, 8192) by threads}}
  tile.copy_in %from[%i, %i] to %a : !a
  // expected-remark @+1 {{read [0, 8192) by threads}}
  %x = tile.read %a [0, 0] : !a -> !x
  // expected-remark @+1 {{write [8192, 16384) by threads}}
  tile.write %x to %b : !x -> !a
  %t = tile.transpose %b : !a
  %0 = tile.mma %x, %x, %zero : !x, !x, !acc
  // expected-remark @+2 {{read [0, 8192) by wgmma, asynchronous}}
  // expected-remark @+1 {{read [8192, 16384) by wgmma, asynchronous}}
  %1 = tile.mma async %a, %t, %zero : !a, !a, !acc
  // expected-remark @+1 {{read [0, 8192) by threads}}
  tile.copy_out %a to %to[%i, %i] : !a
  // expected-remark @+1 {{read [0, 8192) by TMA, asynchronous}}
  tile.copy_out %a to %to[%i, %i] by tma : !a
}

tile.kernel @indexed_and_remote(%i: i32)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 2>} {
  %row = tile.alloc {offset = 1024} : !row
  %at = tile.iota 0 : !i
  // expected-remark @+1 {{read [1024, 2048) by threads, indexed, remote, in lockstep}}
  %x = tile.gather %row[%at : !i] block %at : !row -> !f
  // expected-remark @+1 {{write [1024, 2048) by threads, indexed}}
  tile.scatter %x to %row[%at : !i] : !f -> !row
  // expected-remark @+1 {{read [1024, 2048) by threads, remote}}
  %y = tile.read_peer %row[%i] block %i : !row -> tensor<1x256xf32>
}

// A slot stands for its ring, with the mbarriers, and tile.produce for its copies.
tile.kernel @ring(%in: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma {offset = 0} : !ring
  tile.roles warps [8, 1] {
    // expected-remark @+1 {{skip [0, 16416), in partition 0}}
    tile.skip %ring by %i : !ring
    // expected-remark @+1 {{take [0, 16416), in partition 0}}
    %a = tile.wait %ring : !ring
    // expected-remark @+1 {{read [0, 16416) by threads, in partition 0}}
    %x = tile.read %a [0, 0] : !a -> !x
    // expected-remark @+1 {{release [0, 16416), in partition 0}}
    tile.release %ring : !ring
  }, {
    %from = tile.view %in : memref<64x64xf16> -> !tile.view<64x64xf16>
    // expected-remark @+1 {{fill [0, 16416), in partition 1}}
    tile.produce %ring : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %from[%i, %i] to %slot by tma : !a
    }
    // expected-remark @+1 {{drain [0, 16416), in partition 1}}
    tile.drain %ring : !ring
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{has no offset yet; run tile-allocate-shared first}}
  %a = tile.alloc : !tile.buffer<8x8xf16>
}
