// RUN: tc-opt %s --tile-run-ahead --tile-expand-stages --canonicalize --verify-diagnostics | FileCheck %s

!a = !tile.buffer<64x64xf16>
!ring = !tile.ring<3, [!a]>

// Steps are 2 apart, and step k copies tile 10 k.
// CHECK-LABEL: @skewed
// CHECK: tile.copy_in %{{.+}}[%c1_i32, %c10_i32]
// CHECK: tile.copy_in %{{.+}}[%c1_i32, %c30_i32]
// CHECK-NOT: tile.produce
// CHECK: scf.for %[[K:.+]] = %c1_i32
// CHECK-NEXT: tile.wait %[[RING:.+]] ahead 1
// CHECK-NEXT: %[[LATER:.+]] = arith.addi %[[K]], %c4_i32
// CHECK-NEXT: %[[COLUMN:.+]] = arith.muli %[[LATER]], %c10_i32
// CHECK-NEXT: tile.produce %[[RING]]
// CHECK:        tile.copy_in %{{.+}}[%c1_i32, %[[COLUMN]]]
// CHECK:      tile.release %[[RING]]
// CHECK-NEXT: }
// CHECK-NEXT: tile.drain %[[RING]]
tile.kernel @skewed(%m: memref<512x512xf16>, %n: i32) attributes {warps = array<i64: 4, 1>} {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c10 = arith.constant 10 : i32
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by async : !ring
  scf.for %k = %c1 to %n step %c2 : i32 {
    %column = arith.muli %k, %c10 : i32
    tile.produce %ring : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%c1, %column] to %slot by async : !a
    }
    %a = tile.wait %ring : !ring
    tile.release %ring : !ring
  }
}

// CHECK-LABEL: @carried_index
// CHECK-NOT: {{ahead|tile.drain}}
tile.kernel @carried_index(%m: memref<512x512xf16>, %i: i32, %n: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by async : !ring
  %end = scf.for %k = %i to %n step %i iter_args(%column = %i) -> i32 : i32 {
    // expected-remark @+1 {{this copy cannot be software-pipelined: its indices depend on a value that the loop carries}}
    tile.produce %ring : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%i, %column] to %slot by async : !a
    }
    %a = tile.wait %ring : !ring
    tile.release %ring : !ring
    %next = arith.muli %column, %k : i32
    scf.yield %next : i32
  }
}

// A step past the end could divide by zero.
// CHECK-LABEL: @division
// CHECK-NOT: {{ahead|tile.drain}}
tile.kernel @division(%m: memref<512x512xf16>, %i: i32, %n: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by async : !ring
  scf.for %k = %i to %n step %i : i32 {
    %left = arith.subi %n, %k : i32
    %column = arith.divui %n, %left : i32
    // expected-remark @+1 {{or on an op that may be undefined}}
    tile.produce %ring : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%i, %column] to %slot by async : !a
    }
    %a = tile.wait %ring : !ring
    tile.release %ring : !ring
  }
}

// A TMA ring's producer gets ahead in a role of its own.
// CHECK-LABEL: @tma
// CHECK-NOT: {{ahead|tile.drain}}
tile.kernel @tma(%m: memref<512x512xf16>, %i: i32, %n: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %ring = tile.ring by tma : !ring
  scf.for %k = %i to %n step %i : i32 {
    tile.produce %ring {tile.role = 1} : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%i, %k] to %slot by tma : !a
    }
    %a = tile.wait %ring : !ring
    tile.release %ring : !ring
  }
}

// A persistent block goes on into its next piece of work, if it has one.
// CHECK-LABEL: @across_work
// CHECK: %[[RING:.+]] = tile.ring
// CHECK-COUNT-2: tile.produce %[[RING]] if
// CHECK: scf.for %[[WORK:.+]] = %arg1 to %arg2 step %arg3
// CHECK:   scf.for
// CHECK:     tile.wait %[[RING]] ahead 1
// CHECK:     %[[EXISTS:.+]] = arith.cmpi slt, %[[NEXT:.+]], %arg2
// CHECK:     %[[ROW:.+]] = arith.select %[[EXISTS]], %[[NEXT]], %[[WORK]]
// CHECK:     tile.produce %[[RING]] if %[[EXISTS]]
// CHECK:       tile.copy_in %{{.+}}[%[[ROW]],
// CHECK:     tile.release
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: tile.drain %[[RING]]
tile.kernel @across_work(%m: memref<512x512xf16>, %first: i32, %end: i32, %blocks: i32)
    attributes {warps = array<i64: 4, 1>, persistent} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  scf.for %work = %first to %end step %blocks : i32 {
    %ring = tile.ring by async : !ring
    scf.for %k = %c0 to %c8 step %c1 : i32 {
      tile.produce %ring : !ring {
      ^bb0(%slot: !a):
        tile.copy_in %v[%work, %k] to %slot by async : !a
      }
      %a = tile.wait %ring : !ring
      tile.release %ring : !ring
    }
  }
}
