// RUN: tc-opt %s --tile-expand-stages --canonicalize --split-input-file --verify-diagnostics | FileCheck %s

!x = tensor<16x16xf32>

// An early load is carried for two trips, and its index arithmetic is repeated.
// CHECK-LABEL: @early
// CHECK: %[[X0:.+]] = tile.load %{{.+}}[%c0_i32, %c0_i32]
// CHECK: %[[X1:.+]] = tile.load %{{.+}}[%c0_i32, %c3_i32]
// CHECK: scf.for %[[K:.+]] = {{.+}} iter_args(%[[SUM:.+]] = %{{.+}}, %[[NOW:.+]] = %[[X0]], %[[NEXT:.+]] = %[[X1]])
// CHECK-NEXT: %[[LATER:.+]] = arith.addi %[[K]], %c2_i32
// CHECK-NEXT: %[[COLUMN:.+]] = arith.muli %[[LATER]], %c3_i32
// CHECK-NEXT: %[[X:.+]] = tile.load %{{.+}}[%c0_i32, %[[COLUMN]]] :
// CHECK-NEXT: %[[TOTAL:.+]] = arith.addf %[[SUM]], %[[NOW]]
// CHECK-NEXT: scf.yield %[[TOTAL]], %[[NEXT]], %[[X]]
tile.kernel @early(%m: memref<16x512xf32>, %out: memref<16x16xf32>, %n: i32) attributes {warps = array<i64: 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant dense<0.0> : !x
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  %w = tile.view %out : memref<16x16xf32> -> !tile.view<16x16xf32>
  %end = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> !x : i32 {
    %column = arith.muli %k, %c3 : i32
    %x = tile.load %v[%c0, %column] {tile.stage = -2} : !x
    %next = arith.addf %sum, %x : !x
    scf.yield %next : !x
  }
  tile.store %end to %w[%c0, %c0] : !x
}

// A late store comes first in its trip, and the last one follows the loop.
// CHECK-LABEL: @late
// CHECK: scf.if
// CHECK-NEXT: %[[FIRST:.+]] = tile.load
// CHECK-NEXT: %[[LAST:.+]] = scf.for %[[K:.+]] = %c1_i32 to %[[N:.+]] step {{.+}} iter_args(%[[BEFORE:.+]] = %[[FIRST]])
// CHECK-NEXT:   %[[EARLIER:.+]] = arith.addi %[[K]], %c-1_i32
// CHECK-NEXT:   tile.store %[[BEFORE]] to %{{.+}}[%c0_i32, %[[EARLIER]]]
// CHECK-NEXT:   tile.load %{{.+}}[%c0_i32, %[[K]]]
// CHECK:      %[[END:.+]] = arith.addi %[[N]], %c-1_i32
// CHECK-NEXT: tile.store %[[LAST]] to %{{.+}}[%c0_i32, %[[END]]]
tile.kernel @late(%m: memref<16x512xf32>, %out: memref<16x512xf32>, %n: i32) attributes {warps = array<i64: 1, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  %w = tile.view %out : memref<16x512xf32> -> !tile.view<16x16xf32>
  scf.for %k = %c0 to %n step %c1 : i32 {
    %x = tile.load %v[%c0, %k] : !x
    tile.store %x to %w[%c0, %k] {tile.stage = 1, tile.order = 0} : !x
  }
}

// -----

!x = tensor<16x16xf32>
tile.kernel @before_its_operand(%m: memref<16x512xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  scf.for %k = %i to %i step %i : i32 {
    %x = tile.load %v[%i, %k] : !x
    // expected-error @+1 {{has a stage or an order at which one of its operands is not computed yet}}
    %y = arith.negf %x {tile.stage = -1} : !x
  }
}

// -----

tile.kernel @too_late(%m: memref<16x512xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  scf.for %k = %i to %i step %i : i32 {
    // expected-error @+1 {{'tile.stage' must be an integer from -32 to 1, on an op of a loop}}
    %x = tile.load %v[%i, %k] {tile.stage = 2} : tensor<16x16xf32>
  }
}

// -----

tile.kernel @role_of_a_load(%m: memref<16x512xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  // expected-error @+1 {{'tile.role' must be an integer from 0 to 4, on a tile.copy_in}}
  %x = tile.load %v[%i, %i] {tile.role = 1} : tensor<16x16xf32>
}

// -----

// expected-error @+1 {{'tile.producer_registers' must be an integer from 24 to 40, on a tile.kernel}}
tile.kernel @starved_producer() attributes {warps = array<i64: 8, 1>, tile.producer_registers = 16} {
}

// -----

tile.kernel @barrier_on_a_load(%m: memref<16x512xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x512xf32> -> !tile.view<16x16xf32>
  // expected-error @+1 {{'tile.schedule_barrier' takes no value, and belongs on a tile.mma with per_warp}}
  %x = tile.load %v[%i, %i] {tile.schedule_barrier} : tensor<16x16xf32>
}
