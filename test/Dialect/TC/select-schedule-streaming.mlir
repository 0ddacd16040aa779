// RUN: tc-opt %s --tc-select-schedule -split-input-file -verify-diagnostics | FileCheck %s

#all = affine_map<(m, n) -> (m, n)>
!rows = memref<512x768xf32>

// CHECK-LABEL: @transpose
// CHECK: #tc.schedule<tile = [64, 64], warps = [8, 1]>
func.func @transpose(%in: memref<768x512xf32>, %out: !rows) {
  tc.group [512, 768] ins(%in : memref<768x512xf32>) into(%out : !rows) maps [affine_map<(m, n) -> (n, m)>, #all] {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// CHECK-LABEL: @completed
// CHECK: #tc.schedule<tile = [4, 768], warps = [2, 1]>
func.func @completed(%in: !rows, %out: !rows) {
  tc.group [512, 768] ins(%in : !rows) into(%out : !rows) maps [#all, #all] attributes {schedule = #tc.schedule<warps = [2, 1]>} {
  ^bb0(%x: f32):
    %sum = tc.reduce addf %x along [1] : f32
    tc.yield %sum : f32
  }
  return
}

// Short rows are held whole, and the others take a loop.
// CHECK-LABEL: @dynamic
// CHECK: %[[BOUNDED:.*]] = arith.minsi %{{.*}}, %c256
// CHECK: scf.if
// CHECK: tc.group [512, %[[BOUNDED]]] {{.*}}tile = [8, 256]
// CHECK: else
// CHECK: tile = [4, 1024]
// CHECK: else
// CHECK: tile = [1, 4096], warps = [4, 1]
// CHECK: else
// CHECK: tc.group [512, %arg2] {{.*}}tile = [1, 4096], warps = [8, 1]
func.func @dynamic(%in: memref<512x?xf32>, %out: memref<512x?xf32>, %n: index) {
  tc.group [512, %n] ins(%in : memref<512x?xf32>) into(%out : memref<512x?xf32>) maps [#all, #all] {
  ^bb0(%x: f32):
    %sum = tc.reduce addf %x along [1] : f32
    tc.yield %sum : f32
  }
  return
}

// -----

func.func @stages(%out: memref<8x8xf32>, %x: f32) {
  // expected-error @+1 {{an op without products takes only 'warps', 'split', 'early_launch' and a 'tile' of rows and columns}}
  tc.group [8, 8] into(%out : memref<8x8xf32>) maps [affine_map<(m, n) -> (m, n)>]
      attributes {schedule = #tc.schedule<stages = 2>} {
    tc.yield %x : f32
  }
  return
}

// -----

func.func @warps(%out: memref<8x8xf32>, %x: f32) {
  // expected-error @+1 {{the block would have 64 warps, but the limit is 32}}
  tc.group [8, 8] into(%out : memref<8x8xf32>) maps [affine_map<(m, n) -> (m, n)>]
      attributes {schedule = #tc.schedule<warps = [8, 8]>} {
    tc.yield %x : f32
  }
  return
}

// -----

func.func @transpose(%in: memref<32x32xf32>, %out: memref<32x32xf32>) {
  // expected-error @+1 {{the tile has a side of 5, but a transpose needs a multiple of 16}}
  tc.group [32, 32] ins(%in : memref<32x32xf32>) into(%out : memref<32x32xf32>)
      maps [affine_map<(m, n) -> (n, m)>, affine_map<(m, n) -> (m, n)>]
      attributes {schedule = #tc.schedule<tile = [16, 5]>} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// -----

// What follows the reduction goes with the second group, and any other result stays with the first.
// CHECK-LABEL: @partial_results
// CHECK: %[[PARTS:.*]] = memref.alloc() : memref<5x8xf32>
// CHECK: tc.group {{.*}} into(%arg2, %[[PARTS]] : {{.*}}split = 5
// CHECK: tc.reduce addf %{{.*}} along [1] onto [2]
// CHECK: tc.group [8, 5] ins(%[[PARTS]] : {{.*}} into(%arg1 :
// CHECK: tc.reduce addf %{{.*}} along [1] : f32
// CHECK-NEXT: math.sqrt
!rows = memref<8x9000xf32>
#all = affine_map<(m, n) -> (m, n)>
func.func @partial_results(%in: !rows, %norms: memref<8xf32>, %squares: !rows) {
  tc.group [8, 9000] ins(%in : !rows) into(%norms, %squares : memref<8xf32>, !rows)
      maps [#all, affine_map<(m, n) -> (m)>, #all] attributes {schedule = #tc.schedule<split = 5>} {
  ^bb0(%x: f32):
    %square = arith.mulf %x, %x : f32
    %sum = tc.reduce addf %square along [1] : f32
    %norm = math.sqrt %sum : f32
    tc.yield %norm, %square : f32, f32
  }
  return
}

// -----

#all = affine_map<(i) -> (i)>
func.func @spread_again(%in: memref<8xf32>, %out: memref<8xf32>) {
  // expected-error @+1 {{'split' needs reductions whose results no later op of the kernel spreads along the rows again}}
  tc.group [8] ins(%in : memref<8xf32>) into(%out : memref<8xf32>) maps [#all, #all]
      attributes {schedule = #tc.schedule<split = 2>} {
  ^bb0(%x: f32):
    %sum = tc.reduce addf %x along [0] : f32
    tc.yield %sum : f32
  }
  return
}
