// RUN: tc-opt %s | tc-opt --tile-check-sequential --tile-assign-layouts --tile-split-reductions --tile-expand-relayouts \
// RUN:   --tile-allocate-shared --tile-synchronize --mlir-print-local-scope > %t
// RUN: FileCheck %s --implicit-check-not=tile.barrier < %t
// RUN: tc-opt %t --convert-tile-to-nvgpu | FileCheck %s --check-prefix=THREAD

// A warp that holds a whole row needs only shuffles. Its runs are those of the
// f16 in memory, not of the f32 in between.
// CHECK-LABEL: @one_warp
// CHECK-SAME: shared_bytes = 0
// CHECK: tile.reduce addf {{.*}} columns = (2, reg, 8)(32, lane, 1)(8, reg, 1)

// THREAD-LABEL: func.func @one_warp
// THREAD-COUNT-5: nvvm.shfl.sync {{ *}}bfly
// THREAD-NOT: bfly
tile.kernel @one_warp(%in: memref<4x512xf16>, %out: memref<4x512xf16>) attributes {warps = array<i64: 4, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %in : memref<4x512xf16> -> !tile.view<4x512xf16>
  %to = tile.view %out : memref<4x512xf16> -> !tile.view<4x512xf16>
  %x = tile.load %from[%i, %i] : tensor<4x512xf16>
  %wide = arith.extf %x : tensor<4x512xf16> to tensor<4x512xf32>
  %sums = tile.reduce addf %wide along 1 : tensor<4x512xf32> -> tensor<4x512xf32>
  %y = arith.truncf %sums : tensor<4x512xf32> to tensor<4x512xf16>
  tile.store %y to %to[%i, %i] : tensor<4x512xf16>
}

// CHECK-LABEL: @four_warps
// CHECK: tile.reduce maxs {{.*}} {per_warp} {{.*}} -> tensor<1x4xi64, {{.*}} columns = (4, warp, 1)>>
// CHECK: tile.scatter
// CHECK: tile.barrier
// CHECK: %[[ALL:.*]] = tile.gather {{.*}} -> tensor<1x4xi64, {{.*}} columns = (4, reg, 1)>>
// CHECK: tile.reduce maxs %[[ALL]] {{.*}} -> tensor<1x256xi64,

// A shuffle moves 32 bits.
// THREAD-LABEL: func.func @four_warps
// THREAD-COUNT-10: nvvm.shfl.sync {{ *}}bfly
// THREAD-NOT: bfly
tile.kernel @four_warps(%in: memref<1x256xi64>, %out: memref<1x256xi64>) attributes {warps = array<i64: 4, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %in : memref<1x256xi64> -> !tile.view<1x256xi64>
  %to = tile.view %out : memref<1x256xi64> -> !tile.view<1x256xi64>
  %x = tile.load %from[%i, %i] : tensor<1x256xi64>
  %y = tile.reduce maxs %x along 1 : tensor<1x256xi64> -> tensor<1x256xi64>
  tile.store %y to %to[%i, %i] : tensor<1x256xi64>
}

// Without the promise that a row is contiguous, each element is a load.
// CHECK-LABEL: @lookup
// CHECK: tile.lookup {{.*}} columns = (2, reg, 1)(32, lane, 1)
// THREAD-LABEL: func.func @lookup
// THREAD-COUNT-2: vector.load {{.*}} vector<1xf16>
tile.kernel @lookup(%table: memref<100x64xf16>, %out: memref<1x64xf16>) attributes {warps = array<i64: 1, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %table : memref<100x64xf16> -> !tile.view<1x64xf16>
  %to = tile.view %out : memref<1x64xf16> -> !tile.view<1x64xf16>
  %columns = tile.iota 1 : tensor<1x64xi32>
  %at = arith.extui %columns : tensor<1x64xi32> to tensor<1x64xi64>
  %diagonal = tile.lookup %from[%at, %at : tensor<1x64xi64>, tensor<1x64xi64>] : tensor<1x64xf16>
  tile.store %diagonal to %to[%i, %i] : tensor<1x64xf16>
}
