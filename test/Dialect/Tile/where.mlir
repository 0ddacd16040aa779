// RUN: tc-opt %s | tc-opt --mlir-print-op-generic | tc-opt --lower-to-tensorcore="stop-after=pipeline" | FileCheck %s
// RUN: tc-opt %s --lower-to-tensorcore="stop-after=nvgpu" | FileCheck %s --check-prefix=THREAD
// RUN: tc-run %s --device=emulator --input=1x5xi32=1,2,3,4,5 --expected-output=1x5xi32=5,4,3,2,1

// A region is ordered as one op, so the barrier stands between the two.
// CHECK-LABEL: tile.kernel @reverse
// CHECK-SAME: min_blocks = 4
// CHECK: tile.where
// CHECK-NOT: tile.barrier
// CHECK: {{^ *}}}
// CHECK-NEXT: tile.barrier
// CHECK-NEXT: tile.where

// Each region is one branch, and its accesses have none of their own.
// THREAD: nvvm.minctasm = 4
// THREAD-COUNT-2: scf.if
// THREAD-NOT: scf.if
// THREAD: func.func @main
!row = memref<1x5xi32>
!t = tensor<64x1xi32>
!wide = tensor<64x1xi64>
tile.kernel @reverse(%in: !row, %out: !row) attributes {warps = array<i64: 2, 1>, min_blocks = 4} {
  %from = tile.view %in : !row -> !tile.view<1x1xi32>
  %to = tile.view %out : !row -> !tile.view<1x1xi32>
  %buffer = tile.alloc : !tile.buffer<1x8xi32>
  %last = arith.constant dense<4> : !t
  %at = tile.iota 0 : !t
  %far = arith.extsi %at : !t to !wide
  %exists = arith.cmpi ule, %at, %last : !t
  tile.where %exists : tensor<64x1xi1> {
    %x = tile.gather %from[%far : !wide] : !tile.view<1x1xi32> -> !t
    tile.scatter %x to %buffer[%at : !t] : !t -> !tile.buffer<1x8xi32>
  }
  tile.where %exists : tensor<64x1xi1> {
    %image = arith.subi %last, %at : !t
    %x = tile.gather %buffer[%image : !t] : !tile.buffer<1x8xi32> -> !t
    tile.scatter %x to %to[%far : !wide] : !t -> !tile.view<1x1xi32>
  }
}

func.func @main(%in: !row, %out: !row {tc.result}) {
  tile.launch @reverse(%in, %out) : !row, !row
  return
}
