// RUN: tc-opt %s --tile-print-shared-memory --verify-diagnostics

!small = !tile.buffer<8x8xf16>
!large = !tile.buffer<64x64xf16>
!x = tensor<8x8xf16>
!ring = !tile.ring<2, [!large]>

// %c takes over the bytes of %a, and %b outlives both.
// expected-remark @+1 {{needs 8320 bytes}}
tile.kernel @reuse() attributes {warps = array<i64: 1, 1>} {
  // expected-remark @+1 {{allocation 0 has [0, 8192), live with [1]}}
  %a = tile.alloc : !large
  // expected-remark @+1 {{allocation 1 has [8192, 8320), live with [0, 2]}}
  %b = tile.alloc : !small
  // expected-remark @+1 {{allocation 2 has [0, 128), live with [1]}}
  %c = tile.alloc : !small
  %0 = tile.read %b [0, 0] : !small -> !x
  %1 = tile.read %a [0, 0] : !large -> !x
  %2 = tile.read %c [0, 0] : !small -> !x
  %3 = tile.read %b [0, 0] : !small -> !x
}

// The first partition reuses the ring's slots. The second runs meanwhile.
// expected-remark @+1 {{needs 17536 bytes}}
tile.kernel @partitions() attributes {warps = array<i64: 4, 1>} {
  // expected-remark @+1 {{allocation 0 has [0, 16416), live with [2]}}
  %ring = tile.ring by tma : !ring
  tile.roles warps [4, 4] {
    tile.release %ring : !ring
    // expected-remark @+1 {{allocation 1 has [0, 8192), live with [2]}}
    %a = tile.alloc : !large
    %0 = tile.read %a [0, 0] : !large -> !x
  }, {
    // expected-remark @+1 {{allocation 2 has [17408, 17536), live with [0, 1]}}
    %b = tile.alloc : !small
    %0 = tile.read %b [0, 0] : !small -> !x
  }
}

// Ping-pong consumers share the ring, and each has its own buffer.
// expected-remark @+1 {{needs 33792 bytes}}
tile.kernel @ping_pong() attributes {warps = array<i64: 4, 1>} {
  // expected-remark @+1 {{allocation 0 has [0, 16416), live with [1]}}
  %ring = tile.ring by tma : !ring
  tile.roles warps [8, 4] {
    tile.release %ring : !ring
    // expected-remark @+1 {{allocation 1 has [17408, 25600), live with [0], and a second copy at 25600}}
    %a = tile.alloc : !large
    %0 = tile.read %a [0, 0] : !large -> !x
  }, {
  ^bb0:
  }
}
