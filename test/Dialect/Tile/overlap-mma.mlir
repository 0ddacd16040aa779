// RUN: tc-opt %s --tile-overlap-mma --tile-expand-stages | FileCheck %s
// RUN: tc-opt %s --tc-set-chip=chip=sm_80 --tile-overlap-mma | FileCheck %s --check-prefix=AMPERE

// AMPERE-NOT: tile.mma async

!a = !tile.buffer<64x64xf16>
!ring = !tile.ring<2, [!a]>
!acc = tensor<64x64xf32>

// CHECK-LABEL: @in_flight
// CHECK-SAME: (%[[FROM:.+]]: i32, %[[TO:.+]]: i32, %[[STEP:.+]]: i32)
// CHECK: %[[ZERO:.+]] = arith.constant dense
// CHECK: %[[RUNS:.+]] = arith.cmpi slt, %[[FROM]], %[[TO]]
// CHECK: %[[END:.+]] = scf.if %[[RUNS]]
// CHECK-NEXT: tile.wait
// CHECK-NEXT: %[[FIRST:.+]] = tile.mma async {{.+}}, %[[ZERO]]
// CHECK:      %[[SECOND:.+]] = arith.addi %[[STEP]], %[[FROM]]
// CHECK-NEXT: %[[LAST:.+]] = scf.for %{{.+}} = %[[SECOND]] {{.+}} = %[[FIRST]])
// CHECK-NEXT:   tile.wait
// CHECK-NEXT:   tile.mma async
// CHECK-NEXT:   tile.mma_wait pending 1
// CHECK-NEXT:   tile.release
// CHECK:      %[[DONE:.+]] = tile.mma_wait pending 0 for %[[LAST]]
// CHECK-NEXT: tile.release
// CHECK-NEXT: scf.yield %[[DONE]]
// CHECK-NEXT: else
// CHECK-NEXT: scf.yield %[[ZERO]]
// CHECK: arith.negf %[[END]]
tile.kernel @in_flight(%from: i32, %to: i32, %step: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
  %zero = arith.constant dense<0.0> : !acc
  %end = scf.for %k = %from to %to step %step iter_args(%acc = %zero) -> !acc : i32 {
    %a = tile.wait %ring : !ring
    %sum = tile.mma %a, %a, %acc : !a, !a, !acc
    tile.release %ring : !ring
    scf.yield %sum : !acc
  }
  %d = arith.negf %end : !acc
}

// Holding the only slot while waiting for the next would be a deadlock.
// CHECK-LABEL: @one_slot
// CHECK-NOT: tile.mma async
tile.kernel @one_slot(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !tile.ring<1, [!a]>
  %zero = arith.constant dense<0.0> : !acc
  %end = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> !acc : i32 {
    %a = tile.wait %ring : !tile.ring<1, [!a]>
    %sum = tile.mma %a, %a, %acc : !a, !a, !acc
    tile.release %ring : !tile.ring<1, [!a]>
    scf.yield %sum : !acc
  }
}

// CHECK-LABEL: @result_used_in_the_loop
// CHECK-NOT: tile.mma async
tile.kernel @result_used_in_the_loop(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !ring
  %zero = arith.constant dense<0.0> : !acc
  %end = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> !acc : i32 {
    %a = tile.wait %ring : !ring
    %sum = tile.mma %a, %a, %acc : !a, !a, !acc
    tile.release %ring : !ring
    %next = arith.negf %sum : !acc
    scf.yield %next : !acc
  }
}

// CHECK-LABEL: @buffer_written_in_the_loop
// CHECK-NOT: tile.mma async
tile.kernel @buffer_written_in_the_loop(%i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !a
  %one = arith.constant dense<1.0> : tensor<64x64xf16>
  %zero = arith.constant dense<0.0> : !acc
  %end = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> !acc : i32 {
    tile.write %one to %a : tensor<64x64xf16> -> !a
    %sum = tile.mma %a, %a, %acc : !a, !a, !acc
    scf.yield %sum : !acc
  }
}

// Outside a loop, products in a row share one wait.
// CHECK-LABEL: @in_a_row
// CHECK:      %[[FIRST:.+]] = tile.mma async
// CHECK-NEXT: %[[SECOND:.+]] = tile.mma async %{{.+}}, %{{.+}}, %[[FIRST]]
// CHECK-NEXT: %[[DONE:.+]] = tile.mma_wait pending 0 for %[[SECOND]]
// CHECK-NEXT: %[[NEGATED:.+]] = arith.negf %[[DONE]]
// CHECK-NEXT: tile.mma %{{.+}}, %{{.+}}, %[[NEGATED]]
!square = !tile.buffer<64x64xf16>
tile.kernel @in_a_row() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !square
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %first = tile.mma %a, %a, %zero : !square, !square, tensor<64x64xf32>
  %second = tile.mma %a, %a, %first : !square, !square, tensor<64x64xf32>
  %negated = arith.negf %second : tensor<64x64xf32>
  %third = tile.mma %a, %a, %negated : !square, !square, tensor<64x64xf32>
}
