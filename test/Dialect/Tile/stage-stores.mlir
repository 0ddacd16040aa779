// RUN: tc-opt %s --tile-stage-stores --split-input-file --verify-diagnostics | FileCheck %s

#acc = #tile.layout<rows = (4, warp, 1)(2, reg, 2)(8, lane, 4), columns = (24, reg, 4)(4, lane, 1)(2, reg, 1)>
#coalesced = #tile.layout<rows = (4, warp, 1)(4, lane, 8), columns = (8, lane, 1)(8, reg, 1)>
!slot = !tile.buffer<64x192xf16, #tile.shared<minor = 1, swizzle = 128>>
!shared = !tile.buffer<64x192xf32, #tile.shared<minor = 1, swizzle = 128>>

// Three chunks take turns in two buffers, and each has its own part of the epilogue.
// CHECK-LABEL: @chunks
// CHECK: %[[ACC:.+]] = tile.read
// CHECK: %[[FIRST:.+]] = tile.alloc : !tile.buffer<64x64xf16,
// CHECK: %[[PART:.+]] = tile.slice %[[ACC]] [0, 0]
// CHECK: %[[NARROW:.+]] = arith.truncf %[[PART]]
// CHECK: %[[BIAS:.+]] = tile.load {{.+}} : tensor<64x64xf16,
// CHECK: %[[SUM:.+]] = arith.addf %[[NARROW]], %[[BIAS]]
// CHECK: tile.write %[[SUM]] to %[[FIRST]]
// CHECK: tile.copy_out %[[FIRST]] {{.+}} by tma
// CHECK: %[[SECOND:.+]] = tile.alloc
// CHECK: tile.slice %[[ACC]] [0, 64]
// CHECK: tile.copy_out %[[SECOND]]
// CHECK-NOT: tile.alloc
// CHECK: tile.slice %[[ACC]] [0, 128]
// CHECK: tile.copy_out %[[FIRST]]
// CHECK-NOT: tile.store
tile.kernel @chunks(%in: memref<64x192xf16>, %out: memref<64x192xf16>)
    attributes {warps = array<i64: 4, 1>} {
  %i = arith.constant 0 : i32
  %from = tile.view %in : memref<64x192xf16> -> !tile.view<64x192xf16>
  %to = tile.view %out : memref<64x192xf16> -> !tile.view<64x192xf16>
  %b = tile.alloc : !shared
  %acc = tile.read %b [0, 0] : !shared -> tensor<64x192xf32, #acc>
  %narrow = arith.truncf %acc : tensor<64x192xf32, #acc> to tensor<64x192xf16, #acc>
  %bias = tile.load %from[%i, %i] : tensor<64x192xf16, #acc>
  %sum = arith.addf %narrow, %bias : tensor<64x192xf16, #acc>
  tile.store %sum to %to[%i, %i] : tensor<64x192xf16, #acc>
}

// Each chunk reads its own part of a slot, which is released after the last.
// CHECK-LABEL: @from_a_ring
// CHECK: %[[SLOT:.+]] = tile.wait
// CHECK: tile.copy_out
// CHECK: tile.read %[[SLOT]] [0, 64]
// CHECK: tile.copy_out
// CHECK: tile.read %[[SLOT]] [0, 128]
// CHECK: tile.copy_out
// CHECK-NEXT: tile.release
tile.kernel @from_a_ring(%out: memref<64x192xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma : !tile.ring<1, [!slot]>
  %to = tile.view %out : memref<64x192xf16> -> !tile.view<64x192xf16>
  %slot = tile.wait %ring : !tile.ring<1, [!slot]>
  %x = tile.read %slot [0, 0] : !slot -> tensor<64x192xf16, #acc>
  tile.release %ring : !tile.ring<1, [!slot]>
  %y = arith.negf %x : tensor<64x192xf16, #acc>
  tile.store %y to %to[%i, %i] : tensor<64x192xf16, #acc>
}

// CHECK-LABEL: @misaligned_rows
// CHECK: tile.copy_out {{.+}}] :
tile.kernel @misaligned_rows(%out: memref<64x191xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %to = tile.view %out : memref<64x191xf16> -> !tile.view<64x192xf16>
  %zero = arith.constant dense<0.0> : tensor<64x192xf16, #acc>
  tile.store %zero to %to[%i, %i] : tensor<64x192xf16, #acc>
}

// CHECK-LABEL: @already_coalesced
// CHECK-NOT: tile.alloc
// CHECK: tile.store
tile.kernel @already_coalesced(%out: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %to = tile.view %out : memref<64x64xf16> -> !tile.view<16x64xf16>
  %zero = arith.constant dense<0.0> : tensor<16x64xf16, #coalesced>
  tile.store %zero to %to[%i, %i] : tensor<16x64xf16, #coalesced>
}

// The ring leaves 10 KiB, and a chunk has 8.
// CHECK-LABEL: @room_for_one
// CHECK: %[[ONLY:.+]] = tile.alloc
// CHECK-COUNT-3: tile.copy_out %[[ONLY]]
tile.kernel @room_for_one(%out: memref<64x192xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma multicast : !tile.ring<27, [!tile.buffer<64x64xf16>]>
  %to = tile.view %out : memref<64x192xf16> -> !tile.view<64x192xf16>
  %zero = arith.constant dense<0.0> : tensor<64x192xf16, #acc>
  tile.store %zero to %to[%i, %i] : tensor<64x192xf16, #acc>
}

// CHECK-LABEL: @no_room
// CHECK-NOT: tile.alloc
// CHECK: tile.store
tile.kernel @no_room(%out: memref<64x192xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %ring = tile.ring by tma multicast : !tile.ring<28, [!tile.buffer<64x64xf16>]>
  %to = tile.view %out : memref<64x192xf16> -> !tile.view<64x192xf16>
  %zero = arith.constant dense<0.0> : tensor<64x192xf16, #acc>
  // expected-remark @+1 {{the result is stored straight from registers, because no shared memory is left}}
  tile.store %zero to %to[%i, %i] : tensor<64x192xf16, #acc>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{has no layout yet; run tile-assign-layouts first}}
  %zero = arith.constant dense<0.0> : tensor<8x8xf16>
}
