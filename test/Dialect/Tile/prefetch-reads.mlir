// RUN: tc-opt %s --tile-prefetch-reads --tile-expand-stages | FileCheck %s

!slot = !tile.buffer<16x32xf16>
!ring = !tile.ring<3, [!slot]>
!x = tensor<16x16xf16>
!acc = tensor<16x16xf32>

// Each product finds its operand read one product before, even across iterations.
// CHECK-LABEL: @two_steps
// CHECK: %[[FIRST_SLOT:.+]] = tile.wait
// CHECK-NEXT: %[[FIRST_X:.+]] = tile.read %[[FIRST_SLOT]] [0, 0]
// CHECK: scf.for {{.+}} iter_args(%[[SLOT:.+]] = %[[FIRST_SLOT]], %[[X:.+]] = %[[FIRST_X]], %[[ACC:.+]] = %{{.+}})
// CHECK-NEXT:   %[[Y:.+]] = tile.read %[[SLOT]] [0, 16]
// CHECK-NEXT:   %[[HALF:.+]] = tile.mma %[[X]], %[[X]], %[[ACC]]
// CHECK-NEXT:   tile.release
// CHECK-NEXT:   %[[NEXT_SLOT:.+]] = tile.wait %{{.+}} ahead 1
// CHECK-NEXT:   %[[NEXT_X:.+]] = tile.read %[[NEXT_SLOT]] [0, 0]
// CHECK-NEXT:   %[[SUM:.+]] = tile.mma %[[Y]], %[[Y]], %[[HALF]]
// CHECK-NEXT:   scf.yield %[[NEXT_SLOT]], %[[NEXT_X]], %[[SUM]]
tile.kernel @two_steps(%i: i32) attributes {warps = array<i64: 1, 1>} {
  %zero = arith.constant dense<0.0> : !acc
  %ring = tile.ring by async : !ring
  %end = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> !acc : i32 {
    %slot = tile.wait %ring ahead 1 : !ring
    %x = tile.read %slot [0, 0] : !slot -> !x
    %half = tile.mma %x, %x, %acc : !x, !x, !acc
    %y = tile.read %slot [0, 16] : !slot -> !x
    %sum = tile.mma %y, %y, %half : !x, !x, !acc
    tile.release %ring : !ring
    scf.yield %sum : !acc
  }
  tile.drain %ring : !ring
}

// Without a drain, the ring has no slot beyond the end to wait for.
// CHECK-LABEL: @not_ahead
// CHECK-NOT: tile.wait
// CHECK: scf.for
// CHECK-NEXT: tile.wait
tile.kernel @not_ahead(%i: i32) attributes {warps = array<i64: 1, 1>} {
  %zero = arith.constant dense<0.0> : !acc
  %ring = tile.ring by async : !ring
  scf.for %k = %i to %i step %i : i32 {
    %slot = tile.wait %ring : !ring
    %x = tile.read %slot [0, 0] : !slot -> !x
    %sum = tile.mma %x, %x, %zero : !x, !x, !acc
    tile.release %ring : !ring
  }
}

// The release cannot move above a read that feeds no product.
// CHECK-LABEL: @another_reader
// CHECK-NOT: tile.wait
// CHECK: scf.for
// CHECK-NEXT: tile.wait
tile.kernel @another_reader(%i: i32) attributes {warps = array<i64: 1, 1>} {
  %zero = arith.constant dense<0.0> : !acc
  %ring = tile.ring by async : !ring
  scf.for %k = %i to %i step %i : i32 {
    %slot = tile.wait %ring ahead 1 : !ring
    %x = tile.read %slot [0, 0] : !slot -> !x
    %sum = tile.mma %x, %x, %zero : !x, !x, !acc
    %y = tile.read %slot [0, 16] : !slot -> !x
    tile.release %ring : !ring
  }
  tile.drain %ring : !ring
}

// A loop that skips its copies past the end reads nothing there either.
// CHECK-LABEL: @short_loop
// CHECK: scf.for
// CHECK: tile.wait
// CHECK: scf.yield
// CHECK-NOT: tile.wait
// CHECK: tile.read %{{.+}} [0, 16]
// CHECK-NOT: tile.{{wait|read}}
// CHECK: tile.drain
tile.kernel @short_loop(%a: memref<16x128xf16>) attributes {warps = array<i64: 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %zero = arith.constant dense<0.0> : !acc
  %view = tile.view %a : memref<16x128xf16> -> !tile.view<16x32xf16>
  %ring = tile.ring by async : !ring
  %end = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> !acc : i32 {
    %slot = tile.wait %ring ahead 1 : !ring
    %exists = arith.cmpi slt, %k, %c4 : i32
    tile.produce %ring if %exists {tile.stage = -2} : !ring {
    ^bb0(%next: !slot):
      tile.copy_in %view[%c0, %k] to %next by async : !slot
    }
    %x = tile.read %slot [0, 0] : !slot -> !x
    %half = tile.mma %x, %x, %acc : !x, !x, !acc
    %y = tile.read %slot [0, 16] : !slot -> !x
    %sum = tile.mma %y, %y, %half : !x, !x, !acc
    tile.release %ring : !ring
    scf.yield %sum : !acc
  }
  tile.drain %ring : !ring
}
