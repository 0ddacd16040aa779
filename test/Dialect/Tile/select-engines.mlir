// RUN: tc-opt %s --tile-select-engines --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,HOPPER
// RUN: tc-opt %s --tc-set-chip=chip=sm_80 --tile-select-engines --verify-diagnostics | FileCheck %s --check-prefixes=CHECK,AMPERE

!buffer = !tile.buffer<64x64xf16>
!view = !tile.view<64x64xf16>

// The pitch decides: TMA needs 16 bytes, and cp.async 4.
// CHECK-LABEL: @pitches
tile.kernel @pitches(%by16: memref<64x72xf16>, %by4: memref<64x66xf16>, %by2: memref<64x65xf16>, %i: i32)
    attributes {warps = array<i64: 4, 1>} {
  // HOPPER: tile.copy_in {{.+}} by tma
  // AMPERE: tile.copy_in {{.+}} by async
  %v0 = tile.view %by16 : memref<64x72xf16> -> !view
  %b0 = tile.alloc : !buffer
  tile.copy_in %v0[%i, %i] to %b0 : !buffer
  // CHECK: tile.copy_in {{.+}} by async
  %v1 = tile.view %by4 : memref<64x66xf16> -> !view
  %b1 = tile.alloc : !buffer
  tile.copy_in %v1[%i, %i] to %b1 : !buffer
  // CHECK: tile.copy_in {{.+}} to %{{[0-9]+}} :
  %v2 = tile.view %by2 : memref<64x65xf16> -> !view
  %b2 = tile.alloc : !buffer
  tile.copy_in %v2[%i, %i] to %b2 : !buffer
}

// CHECK-LABEL: @promises
tile.kernel @promises(%m: memref<?x?xf16>, %row: memref<64x64xf16, strided<[0, 1]>>, %i: i32)
    attributes {warps = array<i64: 4, 1>} {
  // CHECK: tile.copy_in {{.+}} by async
  %v0 = tile.view %m {alignment = 8} : memref<?x?xf16> -> !view
  %b0 = tile.alloc : !buffer
  tile.copy_in %v0[%i, %i] to %b0 : !buffer
  // A tensor map cannot repeat a row.
  // CHECK: tile.copy_in {{.+}} by async
  %v1 = tile.view %row : memref<64x64xf16, strided<[0, 1]>> -> !view
  %b1 = tile.alloc : !buffer
  tile.copy_in %v1[%i, %i] to %b1 : !buffer
}

// CHECK-LABEL: @copies_out
tile.kernel @copies_out(%whole: memref<64x64xf16>, %ragged: memref<64x60xf16, strided<[64, 1]>>, %i: i32)
    attributes {warps = array<i64: 4, 1>} {
  %v0 = tile.view %whole : memref<64x64xf16> -> !view
  %v1 = tile.view %ragged : memref<64x60xf16, strided<[64, 1]>> -> !view
  %b = tile.alloc : !buffer
  // HOPPER: tile.copy_out {{.+}}] by tma
  // AMPERE: tile.copy_out {{.+}}] :
  tile.copy_out %b to %v0[%i, %i] : !buffer
  // TMA could overwrite what follows a row that ends inside 16 bytes.
  // CHECK: tile.copy_out {{.+}}] :
  tile.copy_out %b to %v1[%i, %i] : !buffer
  // Nor can it transpose.
  // CHECK: tile.copy_out {{.+}}] :
  %t = tile.transpose %b : !buffer
  tile.copy_out %t to %v0[%i, %i] : !buffer
}

// CHECK-LABEL: @read_in_the_next_iteration
// CHECK-NOT: by
tile.kernel @read_in_the_next_iteration(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !view
  %b = tile.alloc : !buffer
  scf.for %k = %i to %i step %i : i32 {
    %x = tile.read %b [0, 0] : !buffer -> tensor<64x64xf16>
    // expected-remark @+1 {{this copy is not pipelined: its buffer is transposed, has another writer, or has a reader that does not follow it}}
    tile.copy_in %v[%i, %k] to %b : !buffer
  }
}

// TMA rounds on the way. After cp.async, the reader must.
// CHECK-LABEL: @rounding
// HOPPER:      tile.copy_in {{.+}} by tma {tf32}
// HOPPER-NOT:  tile.round_tf32
// AMPERE:      tile.copy_in {{.+}} by async :
// AMPERE-NEXT: %[[READ:.+]] = tile.read
// AMPERE-NEXT: %[[ROUNDED:.+]] = tile.round_tf32 %[[READ]]
// AMPERE-NEXT: arith.negf %[[ROUNDED]]
tile.kernel @rounding(%m: memref<64x32xf32>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x32xf32> -> !tile.view<64x32xf32>
  %b = tile.alloc : !tile.buffer<64x32xf32>
  tile.copy_in %v[%i, %i] to %b {tf32} : !tile.buffer<64x32xf32>
  %x = tile.read %b [0, 0] : !tile.buffer<64x32xf32> -> tensor<64x32xf32>
  %y = arith.negf %x : tensor<64x32xf32>
}

// CHECK-LABEL: @operand_of_mma_sync
// CHECK: tile.copy_in {{.+}} by async
tile.kernel @operand_of_mma_sync(%m: memref<16x16xf64>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %v = tile.view %m : memref<16x16xf64> -> !tile.view<16x16xf64>
  %b = tile.alloc : !tile.buffer<16x16xf64>
  tile.copy_in %v[%i, %i] to %b : !tile.buffer<16x16xf64>
  %zero = arith.constant dense<0.0> : tensor<16x16xf64>
  %sum = tile.mma %b, %b, %zero : !tile.buffer<16x16xf64>, !tile.buffer<16x16xf64>, tensor<16x16xf64>
}
