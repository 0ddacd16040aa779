// RUN: tc-opt %s --tile-synchronize \
// RUN:   | FileCheck %s --implicit-check-not=tile.barrier --implicit-check-not=tile.fence \
// RUN:                  --implicit-check-not=tile.copy_wait --implicit-check-not=warps_per_arrival

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>
!acc = tensor<64x64xf32>
!ring = !tile.ring<2, [!a]>

// Hazards are between bytes, so %c conflicts with %a but %b does not.
// CHECK-LABEL: @straight_line
// CHECK: tile.write
// CHECK-NEXT: tile.write
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
// CHECK-NEXT: tile.read
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.write
tile.kernel @straight_line() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %a = tile.alloc {offset = 0} : !a
  %b = tile.alloc {offset = 8192} : !a
  %c = tile.alloc {offset = 0} : !a
  tile.write %one to %a : !x -> !a
  tile.write %one to %b : !x -> !a
  %0 = tile.read %a [0, 0] : !a -> !x
  %1 = tile.read %b [0, 0] : !a -> !x
  tile.write %one to %c : !x -> !a
}

// The write must wait for the reads of the iteration before.
// CHECK-LABEL: @back_edge
// CHECK: scf.for
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.write
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
tile.kernel @back_edge(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %a = tile.alloc {offset = 0} : !a
  scf.for %k = %i to %i step %i : i32 {
    tile.write %one to %a : !x -> !a
    %0 = tile.read %a [0, 0] : !a -> !x
  }
}

// A barrier that may be skipped does not count.
// CHECK-LABEL: @branch
// CHECK: scf.if
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
// CHECK-NEXT: }
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
tile.kernel @branch(%flag: i1) attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %a = tile.alloc {offset = 0} : !a
  tile.write %one to %a : !x -> !a
  scf.if %flag {
    %0 = tile.read %a [0, 0] : !a -> !x
  }
  %1 = tile.read %a [0, 0] : !a -> !x
}

// CHECK-LABEL: @wgmma_after_write
// CHECK: tile.write
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.mma
tile.kernel @wgmma_after_write() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %zero = arith.constant dense<0.0> : !acc
  %a = tile.alloc {offset = 0} : !a
  tile.write %one to %a : !x -> !a
  %d = tile.mma %a, %a, %zero : !a, !a, !acc
}

// Reusing %a waits for its own copy only, and the block's exit for all.
// CHECK-LABEL: @tma_stores
// CHECK: tile.write
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.copy_out
// CHECK-NEXT: tile.write
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.copy_out
// CHECK-NEXT: tile.copy_wait pending 1
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.write
// CHECK-NEXT: tile.copy_wait pending 0
tile.kernel @tma_stores(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %one = arith.constant dense<1.0> : !x
  %a = tile.alloc {offset = 0} : !a
  %b = tile.alloc {offset = 8192} : !a
  tile.write %one to %a : !x -> !a
  tile.copy_out %a to %v[%i, %i] by tma : !a
  tile.write %one to %b : !x -> !a
  tile.copy_out %b to %v[%i, %i] by tma : !a
  tile.write %one to %a : !x -> !a
}

// One barrier a step both frees the released slot and shows the new one.
// CHECK-LABEL: @async_ring
// CHECK: scf.for
// CHECK-NEXT: tile.wait
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
tile.kernel @async_ring(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by async {offset = 0} : !ring
  scf.for %k = %i to %i step %i : i32 {
    %a = tile.wait %ring : !ring
    %0 = tile.read %a [0, 0] : !a -> !x
    tile.produce %ring : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%i, %k] to %slot by async : !a
    }
    tile.release %ring : !ring
  }
}

// CHECK-LABEL: @multicast_ring
// CHECK: %[[RING:.+]] = tile.ring {{.+}} warps_per_arrival = 4
// CHECK-NEXT: tile.barrier cluster
// CHECK: tile.copy_in {{.+}}
// CHECK-NEXT: }
// CHECK-NEXT: tile.drain %[[RING]]
tile.kernel @multicast_ring(%m: memref<64x64xf16>, %i: i32)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 1>} {
  %ring = tile.ring by tma multicast {offset = 0} : !ring
  tile.roles warps [4, 1] {
    %zero = arith.constant dense<0.0> : !acc
    %a = tile.wait %ring : !ring
    %d = tile.mma %a, %a, %zero : !a, !a, !acc
    tile.release %ring : !ring
  }, {
    tile.elect {
      %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
      tile.produce %ring : !ring {
      ^bb0(%slot: !a):
        tile.copy_in %v[%i, %i] to %slot by tma {multicast = array<i64: 0>} : !a
      }
    }
  }
}

// Warps that read for themselves must each signal the release.
// CHECK-LABEL: @tma_ring_read_by_threads
// CHECK: tile.ring
// CHECK-NEXT: tile.barrier{{$}}
// CHECK: tile.read
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.release
tile.kernel @tma_ring_read_by_threads() attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma {offset = 0} : !ring
  %a = tile.wait %ring : !ring
  %0 = tile.read %a [0, 0] : !a -> !x
  tile.release %ring : !ring
}

// Each warp-specialised partition gets its own barriers, fences and waits.
// CHECK-LABEL: @every_partition
// CHECK: tile.write
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.read
// CHECK-NEXT: }, {
// CHECK: tile.write
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.copy_out
// CHECK-NEXT: tile.copy_wait pending 0
// CHECK-NEXT: }, {
// CHECK: tile.read
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.write
tile.kernel @every_partition(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %one = arith.constant dense<1.0> : !x
  tile.roles warps [4, 4, 4] {
    %a = tile.alloc {offset = 0} : !a
    tile.write %one to %a : !x -> !a
    %0 = tile.read %a [0, 0] : !a -> !x
  }, {
    %a = tile.alloc {offset = 8192} : !a
    tile.write %one to %a : !x -> !a
    tile.copy_out %a to %v[%i, %i] by tma : !a
  }, {
    %a = tile.alloc {offset = 16384} : !a
    %0 = tile.read %a [0, 0] : !a -> !x
    tile.write %0 to %a : !x -> !a
  }
}

// A ring's consumer may reuse its slots, once all its threads have read them.
// CHECK-LABEL: @consumer_reuses_slots
// CHECK: tile.ring
// CHECK-NEXT: tile.barrier
// CHECK: tile.read
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.release
// CHECK-NEXT: tile.alloc
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.write
tile.kernel @consumer_reuses_slots(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by tma {offset = 0} : !ring
  tile.roles warps [4, 1] {
    %slot = tile.wait %ring : !ring
    %0 = tile.read %slot [0, 0] : !a -> !x
    tile.release %ring : !ring
    %a = tile.alloc {offset = 0} : !a
    tile.write %0 to %a : !x -> !a
  }, {
    tile.elect {
      tile.produce %ring : !ring {
      ^bb0(%slot: !a):
        tile.copy_in %v[%i, %i] to %slot by tma : !a
      }
    }
  }
}
