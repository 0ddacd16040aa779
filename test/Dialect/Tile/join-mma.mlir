// RUN: tc-opt %s --tile-join-mma --canonicalize -split-input-file -verify-diagnostics | FileCheck %s

#layout = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (8, reg, 4)(4, lane, 1)(2, reg, 1)>
!a = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
!ring = !tile.ring<2, [!a, !a, !a]>
!acc = tensor<64x64xf32, #layout>

// CHECK-LABEL: @neighbours
// CHECK: %[[ZERO:.+]] = arith.constant dense<0.{{.+}} : tensor<64x128xf32
// CHECK: %[[END:.+]] = scf.for {{.+}} iter_args(%[[ACC:.+]] = %[[ZERO]])
// CHECK-NEXT: %[[SLOT:.+]]:3 = tile.wait
// CHECK-NEXT: %[[B:.+]] = tile.join %[[SLOT]]#1, %[[SLOT]]#2
// CHECK-NEXT: tile.mma %[[SLOT]]#0, %[[B]], %[[ACC]]
// CHECK-NEXT: tile.release
// CHECK: %[[LEFT:.+]] = tile.slice %[[END]] [0, 0]
// CHECK: %[[RIGHT:.+]] = tile.slice %[[END]] [0, 64]
// CHECK: arith.subf %[[RIGHT]], %[[LEFT]]
tile.kernel @neighbours(%from: i32, %to: i32, %step: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
  %zero = arith.constant dense<0.0> : !acc
  %end:2 = scf.for %k = %from to %to step %step iter_args(%x = %zero, %y = %zero) -> (!acc, !acc) : i32 {
    %slot:3 = tile.wait %ring : !ring
    %p = tile.mma %slot#0, %slot#2, %x : !a, !a, !acc
    %q = tile.mma %slot#0, %slot#1, %y : !a, !a, !acc
    tile.release %ring : !ring
    scf.yield %p, %q : !acc, !acc
  }
  %d = arith.subf %end#0, %end#1 : !acc
  %out = tile.alloc : !tile.buffer<64x64xf32>
  tile.write %d to %out : !acc -> !tile.buffer<64x64xf32>
}

// CHECK-LABEL: @apart
// CHECK-NOT: tile.join
tile.kernel @apart(%from: i32, %to: i32, %step: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
  %zero = arith.constant dense<0.0> : !acc
  %end:2 = scf.for %k = %from to %to step %step iter_args(%x = %zero, %y = %zero) -> (!acc, !acc) : i32 {
    %slot:3 = tile.wait %ring : !ring
    %p = tile.mma %slot#1, %slot#0, %x : !a, !a, !acc
    %q = tile.mma %slot#1, %slot#2, %y : !a, !a, !acc
    tile.release %ring : !ring
    scf.yield %p, %q : !acc, !acc
  }
  %d = arith.subf %end#0, %end#1 : !acc
  %out = tile.alloc : !tile.buffer<64x64xf32>
  tile.write %d to %out : !acc -> !tile.buffer<64x64xf32>
}

// -----

// Each buffer has two panels along its rows.
!b = !tile.buffer<128x64xf16, #tile.shared<minor = 0, swizzle = 128>>

tile.kernel @panels_alternate() attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !tile.ring<2, [!b, !b]>
  %slot:2 = tile.wait %ring : !tile.ring<2, [!b, !b]>
  // expected-error @+1 {{needs consecutive buffers of one 'tile.wait'}}
  %both = tile.join %slot#0, %slot#1 : !b
}
