// RUN: tc-opt %s --tc-select-schedule -split-input-file -verify-diagnostics | FileCheck %s

#all = affine_map<(m, n) -> (m, n)>
!rows = memref<512x768xf32>

// CHECK-LABEL: @transpose
// CHECK: #tc.schedule<tile = [64, 64], warps = [8, 1]>
func.func @transpose(%in: memref<768x512xf32>, %out: !rows) {
  tc.fused ins(%in : memref<768x512xf32>) into(%out : !rows) maps [affine_map<(m, n) -> (n, m)>] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// CHECK-LABEL: @completed
// CHECK: #tc.schedule<tile = [4, 768], warps = [2, 1]>
func.func @completed(%in: !rows, %out: !rows) {
  %n = arith.constant 768 : index
  tc.fused ins(%in : !rows) into(%out : !rows) maps [#all] attributes {schedule = #tc.schedule<warps = [2, 1]>} {
  ^bb0(%x: f32):
    %sum = tc.reduce addf %x along 1 length %n : f32
    tc.yield %sum : f32
  }
  return
}

// Short rows are held whole, and the others take a loop.
// CHECK-LABEL: @dynamic
// CHECK: %[[BOUNDED:.*]] = arith.minsi %{{.*}}, %c256
// CHECK: scf.if
// CHECK: tile = [8, 256]
// CHECK: length %[[BOUNDED]]
// CHECK: else
// CHECK: tile = [4, 1024]
// CHECK: else
// CHECK: tile = [1, 4096], warps = [4, 1]
// CHECK: else
// CHECK: tile = [1, 4096], warps = [8, 1]
// CHECK: length %arg2
func.func @dynamic(%in: memref<512x?xf32>, %out: memref<512x?xf32>, %n: index) {
  tc.fused ins(%in : memref<512x?xf32>) into(%out : memref<512x?xf32>) maps [#all] {
  ^bb0(%x: f32):
    %sum = tc.reduce addf %x along 1 length %n : f32
    tc.yield %sum : f32
  }
  return
}

// -----

func.func @stages(%out: memref<8x8xf32>, %x: f32) {
  // expected-error @+1 {{an op without products takes only 'warps', 'early_launch' and a 'tile' of rows and columns}}
  tc.fused into(%out : memref<8x8xf32>) maps [] attributes {schedule = #tc.schedule<stages = 2>} {
    tc.yield %x : f32
  }
  return
}

// -----

func.func @warps(%out: memref<8x8xf32>, %x: f32) {
  // expected-error @+1 {{the block would have 64 warps, but the limit is 32}}
  tc.fused into(%out : memref<8x8xf32>) maps [] attributes {schedule = #tc.schedule<warps = [8, 8]>} {
    tc.yield %x : f32
  }
  return
}

// -----

func.func @transpose(%in: memref<8x8xf32>, %out: memref<8x8xf32>) {
  // expected-error @+1 {{the tile has a side of 5, but a transpose needs a multiple of 16}}
  tc.fused ins(%in : memref<8x8xf32>) into(%out : memref<8x8xf32>) maps [affine_map<(m, n) -> (n, m)>]
      attributes {schedule = #tc.schedule<tile = [16, 5]>} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}
