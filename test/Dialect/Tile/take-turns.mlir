// RUN: tc-opt %s --tile-take-turns --tile-expand-stages --canonicalize -split-input-file -verify-diagnostics | tc-opt -split-input-file | FileCheck %s
// RUN: tc-opt %s --tile-take-turns -split-input-file -verify-diagnostics | FileCheck %s --check-prefix=DECIDED

// The pass itself only keeps or drops the attribute.
// DECIDED:     @turns{{.+}} pingpong
// DECIDED-NOT: {{tile.roles|tile.team|pingpong}}

!tile = !tile.buffer<64x64xf16>
!ring = !tile.ring<3, [!tile]>

// The second consumer starts one work tile on, and each steps over the other's five slots.
// CHECK-LABEL: @turns
// CHECK-SAME: %[[FIRST:[^:]+]]: i32, %[[END:[^:]+]]: i32, %[[STEP:[^:]+]]: i32
// CHECK: tile.roles warps [8, 4] registers [232, 40]
// CHECK: %[[TEAM:.+]] = tile.team
// CHECK: %[[LATER:.+]] = arith.muli %[[TEAM]], %c5_i32
// CHECK: tile.skip %{{.+}} by %[[LATER]]
// CHECK: scf.for %[[PIECE:[^ ]+]] =
// CHECK: %[[FOLLOWS:.+]] = arith.cmpi ult, %[[FIRST]], %[[PIECE]]
// CHECK: tile.take_turn if %[[FOLLOWS]]
// CHECK: %[[NEXT:.+]] = arith.addi %[[PIECE]], %[[STEP]]
// CHECK: %[[MORE:.+]] = arith.cmpi ult, %[[NEXT]], %[[END]]
// CHECK: tile.release
// CHECK-NEXT: }
// CHECK-NEXT: tile.pass_turn if %[[MORE]]
// CHECK-NEXT: tile.fence
// CHECK-NEXT: tile.skip %{{.+}} by %c5_i32
tile.kernel @turns(%first: i32, %end: i32, %step: i32)
    attributes {warps = array<i64: 4, 1>, persistent, pingpong} {
  %ring = tile.ring by tma : !ring
  scf.for %piece = %first to %end step %step : i32 {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c5 = arith.constant 5 : i32
    scf.for %k = %c0 to %c5 step %c1 : i32 {
      %slot = tile.wait %ring : !ring
      tile.release %ring : !ring
    }
    tile.fence
  }
}

// -----

!ring = !tile.ring<3, [!tile.buffer<64x64xf16>]>

// CHECK-LABEL: @uneven
// CHECK: tile.roles warps [4, 1]
// expected-remark @+1 {{one consumer instead of a ping-pong pair, because the work tiles may differ in length}}
tile.kernel @uneven(%first: i32, %end: i32) attributes {warps = array<i64: 4, 1>, persistent, pingpong} {
  %ring = tile.ring by tma : !ring
  %c1 = arith.constant 1 : i32
  scf.for %piece = %first to %end step %c1 : i32 {
    scf.for %k = %first to %piece step %c1 : i32 {
      %slot = tile.wait %ring : !ring
      tile.release %ring : !ring
    }
  }
}

// -----

// expected-remark @+1 {{one consumer instead of a ping-pong pair, because TMA does not fetch all operands}}
tile.kernel @no_producer() attributes {warps = array<i64: 4, 1>, pingpong} {
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  // expected-error @+1 {{belongs in a first role with two ping-pong consumers}}
  %team = tile.team
}

// -----

tile.kernel @k(%go: i1) attributes {warps = array<i64: 4, 1>} {
  tile.roles warps [4, 1] {
    // expected-error @+1 {{belongs in a first role with two ping-pong consumers}}
    tile.take_turn if %go
  }, {
  ^bb0:
  }
}

// -----

tile.kernel @k(%go: i1) attributes {warps = array<i64: 4, 1>} {
  tile.roles warps [8, 4] {
  ^bb0:
  }, {
    // expected-error @+1 {{belongs in a first role with two ping-pong consumers}}
    tile.pass_turn if %go
  }
}

// -----

tile.kernel @k(%n: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by async : !tile.ring<3, [!tile.buffer<64x64xf16>]>
  // expected-error @+1 {{needs a tma ring}}
  tile.skip %ring by %n : !tile.ring<3, [!tile.buffer<64x64xf16>]>
}
