// RUN: tc-opt %s | tc-opt --tile-check-sequential --tile-assign-layouts --mlir-print-local-scope > %t
// RUN: FileCheck %s --implicit-check-not=tile.relayout < %t
// RUN: tc-opt %t --tile-split-reductions --tile-expand-relayouts | tc-opt \
// RUN:   | FileCheck %s --check-prefix=SHARED --implicit-check-not=tile.relayout

!buffer = !tile.buffer<64x64xf16>
!sum = tensor<64x64xf32>
!column = tensor<64x1xf32>
!row = tensor<1x64xf32>

// Row statistics and a row of biases take their layouts from the accumulator.
// CHECK-LABEL: @statistics
// CHECK: tile.load {{.+}} : tensor<1x64xf32, #tile.layout<rows = , columns = (8, reg, 2)(4, lane, 1)(2, reg, 1)>>
// CHECK: tile.reduce maxnumf {{.+}} -> tensor<64x1xf32, #tile.layout<rows = (4, warp, 1)(2, reg, 1)(8, lane, 4), columns = >>
// SHARED-LABEL: @statistics
// SHARED-NOT: tile.scatter
tile.kernel @statistics(%m: memref<1x64xf32>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !buffer
  %view = tile.view %m : memref<1x64xf32> -> !tile.view<1x64xf32>
  %bias = tile.load %view[%i, %i] : !row
  %start = tile.broadcast %bias : !row -> !sum
  %sum = tile.mma %a, %a, %start : !buffer, !buffer, !sum
  %top = tile.reduce maxnumf %sum along 1 : !sum -> !column
  %wide = tile.broadcast %top : !column -> !sum
  %shifted = arith.subf %sum, %wide : !sum
}

// Statistics of a coalesced tile meet an accumulator. Only the column moves, and
// it does so before the loop.
// CHECK-LABEL: @two_layouts
// CHECK: %[[SUMS:.+]] = tile.reduce
// CHECK: %[[MOVED:.+]] = tile.relayout %[[SUMS]] : tensor<64x1xf32
// CHECK: scf.for
// CHECK: tile.broadcast %[[MOVED]]
// SHARED-LABEL: @two_layouts
// SHARED: tile.scatter {{.+}} -> !tile.buffer<1x64xf32
// SHARED: tile.gather
tile.kernel @two_layouts(%m: memref<64x64xf32>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !buffer
  %view = tile.view %m : memref<64x64xf32> -> !tile.view<64x64xf32>
  %x = tile.load %view[%i, %i] : !sum
  %sums = tile.reduce addf %x along 1 : !sum -> !column
  scf.for %k = %i to %i step %i : i32 {
    %wide = tile.broadcast %sums : !column -> !sum
    %next = tile.mma %a, %a, %wide : !buffer, !buffer, !sum
  }
}

// The accumulator of a loop keeps its layout, and the other one gives way.
// CHECK-LABEL: @two_accumulators
// CHECK: %[[OTHER:.+]] = tile.mma {{.+}} {per_warp}
// CHECK: %[[MOVED:.+]] = tile.relayout %[[OTHER]]
// CHECK: scf.for
// CHECK: arith.addf %{{.+}}, %[[MOVED]]
// SHARED-LABEL: @two_accumulators
// SHARED: tile.write %{{.+}} to %[[BUFFER:[^ ]+]] : {{.+}} -> !tile.buffer<64x64xf32
// SHARED: tile.read %[[BUFFER]]
tile.kernel @two_accumulators(%i: i32) attributes {warps = array<i64: 4, 2>} {
  %a = tile.alloc : !buffer
  %zero = arith.constant dense<0.0> : !sum
  %other = tile.mma %a, %a, %zero {per_warp} : !buffer, !buffer, !sum
  %total = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> !sum : i32 {
    %both = arith.addf %acc, %other : !sum
    %next = tile.mma %a, %a, %both : !buffer, !buffer, !sum
    scf.yield %next : !sum
  }
}

// Both sides of a transpose are coalesced. The 32 KiB go in two halves.
// CHECK-LABEL: @transposed
// CHECK: tile.relayout transposed
// SHARED-LABEL: @transposed
// SHARED-COUNT-2: tile.write
// SHARED: tile.concat
tile.kernel @transposed(%in: memref<32x256xf32>, %out: memref<256x32xf32>, %i: i32)
    attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : memref<32x256xf32> -> !tile.view<32x256xf32>
  %to = tile.view %out : memref<256x32xf32> -> !tile.view<256x32xf32>
  %x = tile.load %from[%i, %i] : tensor<32x256xf32>
  %y = tile.relayout transposed %x : tensor<32x256xf32> -> tensor<256x32xf32>
  tile.store %y to %to[%i, %i] : tensor<256x32xf32>
}

// Each warp scans its segments, and only their totals go through shared memory.
// CHECK-LABEL: @scan
// SHARED-LABEL: @scan
// SHARED: %[[SEGMENTS:.+]] = tile.reshape {{.+}} -> tensor<8x128xi32
// SHARED: tile.scatter {{.+}} -> !tile.buffer<1x8xi32
// SHARED: tile.scan addi %{{.+}} along 1 {exclusive} : tensor<1x8xi32
// SHARED: tile.scan addi %[[SEGMENTS]] along 1 :
tile.kernel @scan(%in: memref<1x1024xi32>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %from = tile.view %in : memref<1x1024xi32> -> !tile.view<1x1024xi32>
  %x = tile.load %from[%i, %i] : tensor<1x1024xi32>
  %y = tile.scan addi %x along 1 : tensor<1x1024xi32>
}
