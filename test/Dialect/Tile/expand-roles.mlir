// RUN: tc-opt %s --tile-expand-stages --split-input-file --verify-diagnostics | FileCheck %s

!a = !tile.buffer<64x64xf16>
!ring = !tile.ring<4, [!a]>

// The producer repeats the loop, the branch and the scalars, but carries no tile.
// CHECK-LABEL: @two_warpgroups
// CHECK: %[[RING:.+]] = tile.ring
// CHECK-NEXT: tile.roles warps [8, 4] registers [232, 40] {
// CHECK:   scf.for {{.+}} -> (tensor<64x64xf16>, i32)
// CHECK-NOT: tile.produce
// CHECK:       tile.wait %[[RING]]
// CHECK:       tile.release %[[RING]]
// CHECK: }, {
// CHECK-NEXT: tile.elect {
// CHECK-NEXT:   %[[VIEW:.+]] = tile.view
// CHECK-NEXT:   scf.for %[[K:.+]] = {{.+}} iter_args(%[[OLD:[^ ]+]] = %{{[^ ,]+}}) -> (i32)
// CHECK-NEXT:     %[[ROW:.+]] = arith.addi %[[OLD]], %[[K]]
// CHECK-NEXT:     scf.if
// CHECK-NEXT:       tile.produce %[[RING]]
// CHECK:              tile.copy_in %[[VIEW]][%[[ROW]], %[[K]]]
// CHECK-NOT:      tile.wait
// CHECK:          scf.yield %[[ROW]] : i32
tile.kernel @two_warpgroups(%m: memref<512x512xf16>, %i: i32, %flag: i1) attributes {warps = array<i64: 8, 1>} {
  %ring = tile.ring by tma : !ring
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf16>
  %end:2 = scf.for %k = %i to %i step %i iter_args(%acc = %zero, %old = %i) -> (tensor<64x64xf16>, i32) : i32 {
    %row = arith.addi %old, %k : i32
    %next = scf.if %flag -> tensor<64x64xf16> {
      tile.produce %ring {tile.role = 1} : !ring {
      ^bb0(%slot: !a):
        tile.copy_in %v[%row, %k] to %slot by tma : !a
      }
      %a = tile.wait %ring : !ring
      %x = tile.read %a [0, 0] : !a -> tensor<64x64xf16>
      tile.release %ring : !ring
      scf.yield %x : tensor<64x64xf16>
    } else {
      scf.yield %acc : tensor<64x64xf16>
    }
    scf.yield %next, %row : tensor<64x64xf16>, i32
  }
}

// What the producer gives up goes to the computing warps.
// CHECK-LABEL: @lean_producer
// CHECK: tile.roles warps [8, 4] registers [240, 24] {
tile.kernel @lean_producer(%m: memref<512x512xf16>, %i: i32) attributes {warps = array<i64: 8, 1>, tile.producer_registers = 24} {
  %ring = tile.ring by tma : !ring
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  tile.produce %ring {tile.role = 1} : !ring {
  ^bb0(%slot: !a):
    tile.copy_in %v[%i, %i] to %slot by tma : !a
  }
  %a = tile.wait %ring : !ring
  tile.release %ring : !ring
}

// A lone warpgroup has registers enough, so one more warp will do.
// CHECK-LABEL: @one_warpgroup
// CHECK: tile.roles warps [4, 1] {
tile.kernel @one_warpgroup() attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
}

// Each further role is a warp of its own.
// CHECK-LABEL: @two_producers
// CHECK: tile.roles warps [4, 2] {
// CHECK: tile.elect {
// CHECK:   tile.copy_in %{{.+}}[%arg1, %arg1]
// CHECK: tile.elect attributes {tile.role = 2 : i64} {
// CHECK:   tile.copy_in %{{.+}}[%arg2, %arg2]
tile.kernel @two_producers(%m: memref<512x512xf16>, %i: i32, %j: i32) attributes {warps = array<i64: 4, 1>} {
  %one = tile.ring by tma : !ring
  %other = tile.ring by tma : !ring
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  tile.produce %other {tile.role = 2} : !ring {
  ^bb0(%slot: !a):
    tile.copy_in %v[%j, %j] to %slot by tma : !a
  }
  tile.produce %one {tile.role = 1} : !ring {
  ^bb0(%slot: !a):
    tile.copy_in %v[%i, %i] to %slot by tma : !a
  }
}

// CHECK-LABEL: @no_tma
// CHECK-NOT: tile.roles
tile.kernel @no_tma() attributes {warps = array<i64: 8, 1>} {
  %ring = tile.ring by async : !ring
}

// -----

// expected-error @+1 {{has no warp left for a TMA producer on sm_90a}}
tile.kernel @k() attributes {warps = array<i64: 32, 1>} {
  %ring = tile.ring by tma : !tile.ring<4, [!tile.buffer<64x64xf16>]>
}

// -----

// expected-error @+1 {{cannot have ping-pong consumers, because TMA does not fetch all operands, in one persistent loop; run tile-take-turns first}}
tile.kernel @k() attributes {warps = array<i64: 4, 1>, pingpong} {
}

// -----

!a = !tile.buffer<64x64xf16>
!ring = !tile.ring<2, [!a]>
!acc = tensor<64x64xf32>

// One loop has a role and stages. The order does not count the op that leaves for the producer, and the
// warpgroups hold the turn from the first MMA of a trip to its first wait.
// CHECK-LABEL: @both
// CHECK: tile.roles warps [8, 4]
// CHECK:   tile.pass_turn
// CHECK:   scf.for
// CHECK-NEXT: tile.wait
// CHECK:      tile.take_turn
// CHECK-NEXT: tile.mma async
// CHECK-NEXT: tile.mma async
// CHECK-NEXT: tile.pass_turn
// CHECK-NEXT: tile.mma_wait pending 1
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: tile.mma_wait pending 0
// CHECK-NEXT: tile.release
// CHECK:   tile.take_turn
// CHECK: tile.elect {
// CHECK:   scf.for
// CHECK-NEXT: tile.produce
tile.kernel @both(%m: memref<512x512xf16>, %n: i32, %one: i32) attributes {warps = array<i64: 8, 1>, staggered} {
  %ring = tile.ring by tma : !ring
  %v = tile.view %m : memref<512x512xf16> -> !tile.view<64x64xf16>
  %zero = arith.constant dense<0.0> : !acc
  %end = scf.for %k = %one to %n step %one iter_args(%acc = %zero) -> !acc : i32 {
    tile.produce %ring {tile.role = 1} : !ring {
    ^bb0(%slot: !a):
      tile.copy_in %v[%k, %k] to %slot by tma : !a
    }
    %a = tile.wait %ring : !ring
    %started = tile.mma async %a, %a, %zero : !a, !a, !acc
    %s = tile.mma_wait pending 0 for %started : !acc
    %p = arith.truncf %s : !acc to tensor<64x64xf16>
    %late = tile.mma async %p, %a, %acc {tile.stage = 1, tile.order = 2} : tensor<64x64xf16>, !a, !acc
    %sum = tile.mma_wait pending 0 for %late : !acc {tile.stage = 1}
    tile.release %ring {tile.stage = 1} : !ring
    scf.yield %sum : !acc
  }
}
