// RUN: tc-opt %s --tile-split-mma --split-input-file --verify-diagnostics | FileCheck %s

#acc = #tile.layout<rows = (2, reg, 2)(8, lane, 4), columns = (4, lane, 1)(2, reg, 1)>
#lhs = #tile.layout<rows = (2, reg, 2)(8, lane, 4), columns = (4, reg, 4)(4, lane, 1)(2, reg, 1)>
!a = !tile.buffer<16x32xf16, #tile.shared<minor = 1, swizzle = 64>>
!b = !tile.buffer<32x8xf16, #tile.shared<minor = 1, swizzle = 16>>

!d = !tile.buffer<16x8xf32, #tile.shared<minor = 1, swizzle = 32>>

module attributes {tc.chip = "sm_80"} {
  // CHECK-LABEL: @from_buffers
  // CHECK: %[[A:.+]] = tile.alloc
  // CHECK: %[[B:.+]] = tile.alloc
  // CHECK: %[[ZERO:.+]] = arith.constant
  // CHECK-NEXT: %[[A0:.+]] = tile.read %[[A]] [0, 0] {{.+}} -> tensor<16x16xf16,
  // CHECK-NEXT: %[[B0:.+]] = tile.read %[[B]] [0, 0] {{.+}} -> tensor<16x8xf16,
  // CHECK-NEXT: %[[HALF:.+]] = tile.mma %[[A0]], %[[B0]], %[[ZERO]]
  // CHECK-NEXT: %[[A1:.+]] = tile.read %[[A]] [0, 16]
  // CHECK-NEXT: %[[B1:.+]] = tile.read %[[B]] [16, 0]
  // CHECK-NEXT: %[[SUM:.+]] = tile.mma %[[A1]], %[[B1]], %[[HALF]]
  // CHECK-NEXT: tile.write %[[SUM]]
  tile.kernel @from_buffers() attributes {warps = array<i64: 1, 1>} {
    %a = tile.alloc : !a
    %b = tile.alloc : !b
    %d = tile.alloc : !d
    %zero = arith.constant dense<0.0> : tensor<16x8xf32, #acc>
    %sum = tile.mma %a, %b, %zero : !a, !b, tensor<16x8xf32, #acc>
    tile.write %sum to %d : tensor<16x8xf32, #acc> -> !d
  }

  // A write comes between the read and the product, so the read stays whole.
  // CHECK-LABEL: @from_registers
  // CHECK: %[[A:.+]] = tile.read
  // CHECK: %[[A0:.+]] = tile.slice %[[A]] [0, 0]
  // CHECK: tile.mma %[[A0]],
  // CHECK: %[[A1:.+]] = tile.slice %[[A]] [0, 16]
  // CHECK: tile.mma %[[A1]],
  tile.kernel @from_registers() attributes {warps = array<i64: 1, 1>} {
    %a = tile.alloc : !a
    %b = tile.alloc : !b
    %d = tile.alloc : !d
    %x = tile.read %a [0, 0] : !a -> tensor<16x32xf16, #lhs>
    %zero = arith.constant dense<0.0> : tensor<16x8xf32, #acc>
    tile.write %zero to %d : tensor<16x8xf32, #acc> -> !d
    %sum = tile.mma %x, %b, %zero : tensor<16x32xf16, #lhs>, !b, tensor<16x8xf32, #acc>
    tile.write %sum to %d : tensor<16x8xf32, #acc> -> !d
  }

  // CHECK-LABEL: @promoted
  // CHECK-DAG: %[[ONE:.+]] = arith.constant dense<1.0
  // CHECK-DAG: %[[ZERO:.+]] = arith.constant dense<0.0
  // CHECK: %[[HALF:.+]] = tile.mma %{{.+}}, %{{.+}}, %[[ZERO]] :
  // CHECK: %[[SUM:.+]] = tile.mma %{{.+}}, %{{.+}}, %[[HALF]] :
  // CHECK-NEXT: arith.addf %[[ONE]], %[[SUM]]
  tile.kernel @promoted() attributes {warps = array<i64: 1, 1>} {
    %a = tile.alloc : !a
    %b = tile.alloc : !b
    %d = tile.alloc : !d
    %one = arith.constant dense<1.0> : tensor<16x8xf32, #acc>
    %sum = tile.mma %a, %b, %one {promote} : !a, !b, tensor<16x8xf32, #acc>
    tile.write %sum to %d : tensor<16x8xf32, #acc> -> !d
  }

  // Two products take turns on one A, which is computed piece by piece.
  // CHECK-LABEL: @shared_operand
  // CHECK:      %[[READ0:.+]] = tile.read %[[A:.+]] [0, 0] {{.+}} -> tensor<16x16xf16,
  // CHECK-NEXT: %[[A0:.+]] = arith.negf %[[READ0]]
  // CHECK-COUNT-2: tile.mma %[[A0]],
  // CHECK-NEXT: %[[READ1:.+]] = tile.read %[[A]] [0, 16]
  // CHECK-NEXT: %[[A1:.+]] = arith.negf %[[READ1]]
  // CHECK-COUNT-2: tile.mma %[[A1]],
  tile.kernel @shared_operand() attributes {warps = array<i64: 1, 1>} {
    %a = tile.alloc : !a
    %b = tile.alloc : !b
    %c = tile.alloc : !b
    %d = tile.alloc : !d
    %read = tile.read %a [0, 0] : !a -> tensor<16x32xf16, #lhs>
    %x = arith.negf %read : tensor<16x32xf16, #lhs>
    %zero = arith.constant dense<0.0> : tensor<16x8xf32, #acc>
    %gate = tile.mma %x, %b, %zero : tensor<16x32xf16, #lhs>, !b, tensor<16x8xf32, #acc>
    %up = tile.mma %x, %c, %zero : tensor<16x32xf16, #lhs>, !b, tensor<16x8xf32, #acc>
    %both = arith.mulf %gate, %up : tensor<16x8xf32, #acc>
    tile.write %both to %d : tensor<16x8xf32, #acc> -> !d
  }
}

// -----

// CHECK-LABEL: @wgmma_reads_buffers
// CHECK-NOT: tile.read
// CHECK: tile.mma {{.+}} : !tile.buffer<64x64xf16
#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (8, reg, 4)(4, lane, 1)(2, reg, 1)>
!a = !tile.buffer<64x64xf16, #tile.shared<minor = 1, swizzle = 128>>
tile.kernel @wgmma_reads_buffers() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !a
  %zero = arith.constant dense<0.0> : tensor<64x64xf32, #acc>
  %sum = tile.mma %a, %a, %zero : !a, !a, tensor<64x64xf32, #acc>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{has no layout yet; run tile-assign-layouts first}}
  %a = tile.alloc : !tile.buffer<16x16xf16>
}
