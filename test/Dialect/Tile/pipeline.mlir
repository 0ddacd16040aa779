// RUN: tc-opt %s --tile-pipeline --split-input-file --verify-diagnostics --mlir-print-local-scope | FileCheck %s

!a = !tile.buffer<64x32xf16>
!view = !tile.view<64x32xf16>

// Neighbouring copies share a ring, which lasts as long as their loop.
// CHECK-LABEL: @one_loop
// CHECK-NOT: tile.alloc
// CHECK: %[[RING:.+]] = tile.ring by async : !tile.ring<3, [!tile.buffer<64x32xf16>, !tile.buffer<64x32xf16>]>
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tile.produce %[[RING]]
// CHECK-NEXT:   ^bb0(%[[X:.+]]: !tile.buffer<64x32xf16>, %[[Y:.+]]: !tile.buffer<64x32xf16>):
// CHECK-NEXT:     tile.copy_in {{.+}} to %[[X]] by async
// CHECK-NEXT:     tile.copy_in {{.+}} to %[[Y]] by async
// CHECK-NEXT:   }
// CHECK-NEXT:   %[[SLOT:.+]]:2 = tile.wait %[[RING]]
// CHECK-NEXT:   %[[T:.+]] = tile.transpose %[[SLOT]]#1
// CHECK-NEXT:   tile.mma %[[SLOT]]#0, %[[T]],
// CHECK-NEXT:   tile.release %[[RING]]
// CHECK-NEXT:   arith.negf
tile.kernel @one_loop(%m: memref<512x512xf16>, %i: i32) attributes {warps = array<i64: 4, 1>, stages = 3} {
  %v = tile.view %m : memref<512x512xf16> -> !view
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %a = tile.alloc : !a
  %b = tile.alloc : !a
  %t = tile.transpose %b : !a
  scf.for %k = %i to %i step %i : i32 {
    tile.copy_in %v[%i, %k] to %a by async : !a
    tile.copy_in %v[%k, %i] to %b by async : !a
    %d = tile.mma %a, %t, %zero : !a, !tile.buffer<32x64xf16>, tensor<64x64xf32>
    %e = arith.negf %d : tensor<64x64xf32>
  }
}

// TMA rings last as long as the kernel. Their depth follows the nesting.
// CHECK-LABEL: @depths
// CHECK-DAG: %[[ONCE:.+]] = tile.ring by tma : !tile.ring<1,
// CHECK-DAG: %[[OUTER:.+]] = tile.ring by tma : !tile.ring<2,
// CHECK-DAG: %[[INNER:.+]] = tile.ring by tma multicast : !tile.ring<5,
// CHECK: tile.view
// CHECK: tile.wait %[[ONCE]]
// CHECK: scf.for
// CHECK:   tile.wait %[[OUTER]]
// CHECK:   scf.for
// CHECK:     tile.wait %[[INNER]]
// CHECK:     tile.release %[[INNER]]
// CHECK:   }
// CHECK-NEXT: tile.release %[[OUTER]]
// CHECK-NEXT: }
// CHECK-NEXT: tile.release %[[ONCE]]
tile.kernel @depths(%m: memref<512x512xf16>, %i: i32)
    attributes {warps = array<i64: 4, 1>, stages = 5, cluster = array<i64: 2, 1>} {
  %v = tile.view %m : memref<512x512xf16> -> !view
  %once = tile.alloc : !a
  tile.copy_in %v[%i, %i] to %once by tma : !a
  scf.for %j = %i to %i step %i : i32 {
    %outer = tile.alloc : !a
    tile.copy_in %v[%i, %j] to %outer by tma : !a
    scf.for %k = %i to %i step %i : i32 {
      %inner = tile.alloc : !a
      tile.copy_in %v[%j, %k] to %inner by tma {multicast = array<i64: 0>} : !a
      %x = tile.read %inner [0, 0] : !a -> tensor<64x32xf16>
      %y = tile.read %outer [0, 0] : !a -> tensor<64x32xf16>
      %z = tile.read %once [0, 0] : !a -> tensor<64x32xf16>
    }
  }
}

// A copy behind an inner loop has all of that loop to arrive in, so one slot is enough.
// CHECK-LABEL: @behind_a_loop
// CHECK: tile.ring by tma : !tile.ring<1,
tile.kernel @behind_a_loop(%m: memref<512x512xf16>, %i: i32) attributes {warps = array<i64: 4, 1>, stages = 5} {
  %v = tile.view %m : memref<512x512xf16> -> !view
  scf.for %j = %i to %i step %i : i32 {
    scf.for %k = %i to %i step %i : i32 {
    }
    %a = tile.alloc : !a
    tile.copy_in %v[%i, %j] to %a by tma : !a
    %x = tile.read %a [0, 0] : !a -> tensor<64x32xf16>
  }
}

// Branches that exclude each other share a TMA ring. What follows them has its own.
// CHECK-LABEL: @branches
// CHECK: %[[LATER:.+]] = tile.ring
// CHECK: %[[SHARED:.+]] = tile.ring
// CHECK-NOT: = tile.ring
// CHECK: tile.wait %[[SHARED]]
// CHECK: else
// CHECK: tile.wait %[[SHARED]]
// CHECK: tile.wait %[[LATER]]
tile.kernel @branches(%m: memref<512x512xf16>, %i: i32, %first: i1) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<512x512xf16> -> !view
  scf.if %first {
    %a = tile.alloc : !a
    tile.copy_in %v[%i, %i] to %a by tma : !a
  } else {
    %b = tile.alloc : !a
    tile.copy_in %v[%i, %i] to %b by tma : !a
  }
  %c = tile.alloc : !a
  tile.copy_in %v[%i, %i] to %c by tma : !a
}

// A reader between two copies parts them, and a copy by threads keeps its buffer.
// CHECK-LABEL: @apart
// CHECK: tile.ring by async : !tile.ring<1, [!tile.buffer<64x32xf16>]>
// CHECK: tile.read
// CHECK: tile.ring by async : !tile.ring<1, [!tile.buffer<64x32xf16>]>
// CHECK: %[[C:.+]] = tile.alloc
// CHECK-NEXT: tile.copy_in {{.+}} to %[[C]] :
tile.kernel @apart(%m: memref<512x512xf16>, %i: i32) attributes {warps = array<i64: 4, 1>, stages = 3} {
  %v = tile.view %m : memref<512x512xf16> -> !view
  %a = tile.alloc : !a
  tile.copy_in %v[%i, %i] to %a by async : !a
  %x = tile.read %a [0, 0] : !a -> tensor<64x32xf16>
  %b = tile.alloc : !a
  tile.copy_in %v[%i, %i] to %b by async : !a
  %c = tile.alloc : !a
  tile.copy_in %v[%i, %i] to %c : !a
}

// -----

tile.kernel @k(%m: memref<8x8xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<8x8xf16> -> !tile.view<8x8xf16>
  %a = tile.alloc : !tile.buffer<8x8xf16>
  // expected-error @+1 {{must be its buffer's only writer, with all readers after it in its block}}
  tile.copy_in %v[%i, %i] to %a by tma : !tile.buffer<8x8xf16>
  tile.copy_in %v[%i, %i] to %a : !tile.buffer<8x8xf16>
}
