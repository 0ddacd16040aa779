// RUN: tc-opt %s --tile-allocate-shared --split-input-file --verify-diagnostics | FileCheck %s

!small = !tile.buffer<8x8xf16>
!large = !tile.buffer<64x64xf16>
!x = tensor<8x8xf16>

// The largest goes first, and each starts where a swizzle pattern does.
// CHECK-LABEL: @live_together
// CHECK-SAME: shared_bytes = 9344
// CHECK-NEXT: offset = 8192
// CHECK-NEXT: offset = 9216
// CHECK-NEXT: offset = 0
tile.kernel @live_together() attributes {warps = array<i64: 1, 1>} {
  %a = tile.alloc : !small
  %b = tile.alloc : !small
  %c = tile.alloc : !large
  %0 = tile.read %a [0, 0] : !small -> !x
  %1 = tile.read %b [0, 0] : !small -> !x
  %2 = tile.read %c [0, 0] : !large -> !x
  // An access to a transpose keeps its buffer alive.
  %t = tile.transpose %a : !small
  %3 = tile.read %t [0, 0] : !small -> !x
  %4 = tile.read %b [0, 0] : !small -> !x
}

// CHECK-LABEL: @one_after_the_other
// CHECK-SAME: shared_bytes = 8192
// CHECK-NEXT: offset = 0
// CHECK-NEXT: offset = 0
tile.kernel @one_after_the_other() attributes {warps = array<i64: 1, 1>} {
  %a = tile.alloc : !large
  %b = tile.alloc : !small
  %0 = tile.read %a [0, 0] : !large -> !x
  %1 = tile.read %b [0, 0] : !small -> !x
}

// The next iteration comes back for the outer buffer.
// CHECK-LABEL: @loop
// CHECK: offset = 0
// CHECK: offset = 8192
tile.kernel @loop(%i: i32) attributes {warps = array<i64: 1, 1>} {
  %outer = tile.alloc : !large
  scf.for %k = %i to %i step %i : i32 {
    %0 = tile.read %outer [0, 0] : !large -> !x
    %inner = tile.alloc : !small
    tile.write %0 to %inner : !x -> !small
  }
}

// CHECK-LABEL: @async_ring_ends
// CHECK-SAME: shared_bytes = 16384
// CHECK: tile.alloc {offset = 0
tile.kernel @async_ring_ends() attributes {warps = array<i64: 1, 1>} {
  %ring = tile.ring by async : !tile.ring<2, [!large]>
  tile.drain %ring : !tile.ring<2, [!large]>
  %a = tile.alloc : !small
  %0 = tile.read %a [0, 0] : !small -> !x
}

// Its mbarriers follow its slots. A peer may write those at any time.
// CHECK-LABEL: @multicast_ring_lasts
// CHECK: tile.alloc {offset = 17408
tile.kernel @multicast_ring_lasts() attributes {warps = array<i64: 1, 1>} {
  %ring = tile.ring by tma multicast : !tile.ring<2, [!large]>
  tile.release %ring : !tile.ring<2, [!large]>
  %a = tile.alloc : !small
  %0 = tile.read %a [0, 0] : !small -> !x
}

// Any other gives up its slots after their last use, but never its mbarriers.
// CHECK-LABEL: @tma_ring_ends
// CHECK: tile.alloc {offset = 0
// CHECK: tile.alloc {offset = 17408
tile.kernel @tma_ring_ends() attributes {warps = array<i64: 1, 1>} {
  %ring = tile.ring by tma : !tile.ring<2, [!large]>
  tile.release %ring : !tile.ring<2, [!large]>
  %a = tile.alloc : !small
  %0 = tile.read %a [0, 0] : !small -> !x
  %b = tile.alloc : !tile.buffer<192x64xf16>
  %1 = tile.read %b [0, 0] : !tile.buffer<192x64xf16> -> !x
}

// -----

module attributes {tc.chip = "sm_86"} {
  // expected-error @+1 {{the kernel needs 106496 bytes of shared memory, but the limit on sm_86 is 101376; use fewer stages or a smaller tile}}
  tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
    %ring = tile.ring by async : !tile.ring<13, [!tile.buffer<64x64xf16>]>
    tile.drain %ring : !tile.ring<13, [!tile.buffer<64x64xf16>]>
  }
}
