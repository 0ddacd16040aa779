// RUN: tc-opt %s --tile-launch-early --tile-launch-early --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=_grid

!m = memref<512x512xf16>
!buffer = !tile.buffer<64x64xf16>
!ring = !tile.ring<2, [!buffer]>

// The set-up comes before the wait, and the last copy before the admission.
// CHECK-LABEL: tile.kernel @roles
// CHECK:      tile.barrier
// CHECK-NEXT: tile.await_grid
// CHECK-NEXT: tile.roles
// CHECK:      tile.copy_in
// CHECK:      tile.admit_grid
// CHECK-NEXT: tile.drain
tile.kernel @roles(%m: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
  tile.barrier
  tile.roles warps [4, 1] {
    %slot = tile.wait %ring : !ring
  }, {
    tile.elect {
      %v = tile.view %m evict first : !m -> !tile.view<64x64xf16>
      scf.for %k = %i to %i step %i : i32 {
        tile.produce %ring : !ring {
        ^bb0(%slot: !buffer):
          tile.copy_in %v[%i, %k] to %slot by tma : !buffer
        }
      }
      tile.drain %ring : !ring
    }
  }
}

// A store needs the wait too, and every block waits, whichever way it branches.
// CHECK-LABEL: tile.kernel @guarded_store
// CHECK:      tile.num_tiles
// CHECK-NEXT: tile.await_grid
// CHECK-NEXT: tile.admit_grid
// CHECK-NEXT: scf.if
tile.kernel @guarded_store(%m: !m, %c: i1) attributes {warps = array<i64: 4, 1>} {
  %zero = arith.constant dense<0.0> : tensor<64x64xf16>
  %v = tile.view %m : !m -> !tile.view<64x64xf16>
  %i = tile.num_tiles %v, 0 : !tile.view<64x64xf16>
  scf.if %c {
    tile.store %zero to %v[%i, %i] : tensor<64x64xf16>
  }
}

// A scalar load is pure, but it declares a read of what an earlier kernel wrote.
// CHECK-LABEL: tile.kernel @scalar
// CHECK-NEXT: tile.view
// CHECK-NEXT: tile.await_grid
// CHECK-NEXT: tile.admit_grid
// CHECK-NEXT: tile.load_element
tile.kernel @scalar(%m: !m, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : !m -> !tile.view<1x1xf16>
  %x = tile.load_element %v[%i, %i] : !tile.view<1x1xf16>
}

// CHECK-LABEL: tile.kernel @declined
tile.kernel @declined(%m: !m, %i: i32) attributes {warps = array<i64: 4, 1>, serial} {
  %v = tile.view %m : !m -> !tile.view<64x64xf16>
  %x = tile.load %v[%i, %i] : tensor<64x64xf16>
}

// -----

// CHECK-LABEL: tile.kernel @ampere
module attributes {tc.chip = "sm_80"} {
  tile.kernel @ampere(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
    %v = tile.view %m : memref<64x64xf16> -> !tile.view<64x64xf16>
    %x = tile.load %v[%i, %i] : tensor<64x64xf16>
  }
}
