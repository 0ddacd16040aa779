// What tile-synchronize cannot order.
// RUN: tc-opt %s --tile-synchronize --allow-unregistered-dialect --split-input-file --verify-diagnostics

!a = !tile.buffer<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{has no offset yet; run tile-allocate-shared first}}
  %a = tile.alloc : !a
}

// -----

!a = !tile.buffer<64x64xf16>

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  // expected-error @+1 {{'other.fill' op declares no access to its operand #1, a '!tile.buffer<64x64xf16>', so its barriers cannot be derived; give the operand MemRead or MemWrite, or implement AccessOpInterface}}
  "other.fill"(%i, %a) : (i32, !a) -> ()
}

// -----

!a = !tile.buffer<64x64xf16>

// An op without effects could still hand the bytes on.
tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  // expected-error @+1 {{declares no access to its operand #0}}
  %m = builtin.unrealized_conversion_cast %a : !a to memref<64x64xf16>
}

// -----

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  // expected-error @+1 {{declares no access to its operand #0, a '!tile.view<64x64xf16>'}}
  "other.add"(%v) : (!tile.view<64x64xf16>) -> ()
}

// -----

!a = !tile.buffer<64x64xf16>

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  %b = tile.alloc {offset = 8192} : !a
  // expected-error @+1 {{carries buffers of two allocations as its value #0}}
  %r:2 = scf.for %k = %i to %i step %i iter_args(%p = %a, %q = %b) -> (!a, !a) : i32 {
    scf.yield %q, %p : !a, !a
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  scf.execute_region {
    // expected-error @+1 {{touches shared memory inside scf.execute_region, where no barrier can be placed; use only scf.for and scf.if}}
    %0 = tile.read %a [0, 0] : !a -> !x
    scf.yield
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  tile.elect {
    // expected-error @+1 {{touches shared memory inside tile.elect}}
    %0 = tile.read %a [0, 0] : !a -> !x
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  tile.for_work (%j) in (%i) {
    // expected-error @+1 {{where no barrier can be placed; run tile-distribute first}}
    %0 = tile.read %a [0, 0] : !a -> !x
  }
}

// -----

!a = !tile.buffer<64x64xf16>

tile.kernel @k(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
  %a = tile.alloc {offset = 0} : !a
  // expected-error @+1 {{which only a ring can order; run tile-pipeline first}}
  tile.copy_in %v[%i, %i] to %a by async : !a
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>
!ring = !tile.ring<2, [!a]>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %ring = tile.ring by tma {offset = 0} : !ring
  %slot = tile.wait %ring : !ring
  // expected-error @+1 {{uses a slot of a TMA ring, whose mbarriers order only reads}}
  tile.write %one to %slot : !x -> !a
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %a = tile.alloc {offset = 0} : !a
  %d = tile.mma async %a, %a, %zero : !a, !a, tensor<64x64xf32>
  // expected-error @+1 {{writes bytes that an asynchronous MMA may still read}}
  tile.write %one to %a : !x -> !a
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %a = tile.alloc {offset = 0} : !a
  %b = tile.alloc {offset = 4096} : !a
  tile.roles warps [4, 4] {
    // expected-note @+1 {{the other partition's access}}
    tile.write %one to %a : !x -> !a
  }, {
    // expected-error @+1 {{shares bytes [4096, 8192) with another warp-specialised partition; only a TMA ring can pass data between two}}
    %0 = tile.read %b [0, 0] : !a -> !x
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>
!ring = !tile.ring<2, [!a]>

// Only a ring's consumer knows when its slots are free.
tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %one = arith.constant dense<1.0> : !x
  %ring = tile.ring by tma {offset = 0} : !ring
  tile.roles warps [4, 4] {
    // expected-note @+1 {{the other partition's access}}
    %slot = tile.wait %ring : !ring
  }, {
    %a = tile.alloc {offset = 0} : !a
    // expected-error @+1 {{shares bytes [0, 8192) with another warp-specialised partition}}
    tile.write %one to %a : !x -> !a
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc {offset = 0} : !a
  // expected-error @+1 {{touches shared memory outside the kernel's tile.roles}}
  %0 = tile.read %a [0, 0] : !a -> !x
  tile.roles warps [4, 1] {
  ^bb0:
  }, {
  ^bb0:
  }
}

// -----

!a = !tile.buffer<64x64xf16>
!x = tensor<64x64xf16>

tile.kernel @k(%i: i32) attributes {warps = array<i64: 4, 1>, cluster = array<i64: 1, 2>} {
  %a = tile.alloc {offset = 0} : !a
  tile.roles warps [4, 4] {
  ^bb0:
  }, {
    // expected-error @+1 {{reads another block from partition 1, but only partition 0 can}}
    %0 = tile.read_peer %a[%i] block %i : !a -> !x
  }
}
