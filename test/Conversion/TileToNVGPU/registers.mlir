// RUN: tc-opt %s --convert-tile-to-nvgpu --cse | FileCheck %s

// CHECK: gpu.module @kernels [#nvvm.target<O = 3, chip = "sm_90a"
// CHECK-NOT: tile.

#pairs = #tile.layout<rows = (32, lane, 1), columns = (4, reg, 1)>
#half = #tile.layout<rows = (32, lane, 1), columns = (2, reg, 1)>

// A thread loads its four f16 at once, carries them as two words, and computes on each.
// CHECK-LABEL: func.func @elementwise
// CHECK-SAME: nvvm.maxntid = array<i32: 32>
// CHECK: vector.load {{.+}} {alignment = 8 : i64} {{.+}} vector<4xf16>
// CHECK: scf.for {{.+}} -> (vector<2xf16>, vector<2xf16>)
// CHECK-COUNT-4: arith.mulf %{{[^ ]+}}, %{{[^ ]+}} : f16
// CHECK-NOT: arith.mulf
// CHECK: vector.store {{.+}} vector<2xf16>
// CHECK-NOT: vector.store
tile.kernel @elementwise(%in: memref<32x4xf16>, %out: memref<32x2xf16>, %n: i32)
    attributes {warps = array<i64: 1, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %in : memref<32x4xf16> -> !tile.view<32x4xf16>
  %to = tile.view %out : memref<32x2xf16> -> !tile.view<32x2xf16>
  %x = tile.load %from[%i, %i] : tensor<32x4xf16, #pairs>
  %y = scf.for %k = %i to %n step %n iter_args(%old = %x) -> tensor<32x4xf16, #pairs> : i32 {
    %new = arith.mulf %old, %old : tensor<32x4xf16, #pairs>
    scf.yield %new : tensor<32x4xf16, #pairs>
  }
  %right = tile.slice %y [0, 2] : tensor<32x4xf16, #pairs> -> tensor<32x2xf16, #half>
  tile.store %right to %to[%i, %i] : tensor<32x2xf16, #half>
}

// Rows of three elements are accessed one by one, each under its own condition.
// CHECK-LABEL: func.func @ragged
// CHECK-COUNT-4: vector.store {{.+}} vector<1xf32>
tile.kernel @ragged(%out: memref<32x3xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %to = tile.view %out : memref<32x3xf32> -> !tile.view<32x4xf32>
  %one = arith.constant dense<1.0> : tensor<32x4xf32, #pairs>
  tile.store %one to %to[%i, %i] : tensor<32x4xf32, #pairs>
}

// Along a stride of 0, one load serves all of a thread's elements.
// CHECK-LABEL: func.func @broadcast
// CHECK: vector.load
// CHECK-NOT: vector.load
tile.kernel @broadcast(%in: memref<32x4xf32, strided<[1, 0]>>, %out: memref<32x4xf32>)
    attributes {warps = array<i64: 1, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %in : memref<32x4xf32, strided<[1, 0]>> -> !tile.view<32x4xf32>
  %to = tile.view %out : memref<32x4xf32> -> !tile.view<32x4xf32>
  %x = tile.load %from[%i, %i] : tensor<32x4xf32, #pairs>
  tile.store %x to %to[%i, %i] : tensor<32x4xf32, #pairs>
}
