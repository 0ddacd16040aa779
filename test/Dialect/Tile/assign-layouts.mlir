// RUN: tc-opt %s --tile-assign-layouts --split-input-file --verify-diagnostics --mlir-print-local-scope | FileCheck %s

// The accumulator's layout reaches through the loop and the epilogue, to its load.
// CHECK-LABEL: @anchored
// CHECK: arith.constant {{.+}} tensor<64x32xf32, [[ACC:#tile.layout<rows = \(4, warp, 1\)\(2, reg, 2\)\(8, lane, 4\), columns = \(4, reg, 4\)\(4, lane, 1\)\(2, reg, 1\)>]]>
// CHECK: scf.for {{.+}} -> (tensor<64x32xf32, [[ACC]]>)
// CHECK: tile.load {{.+}} : tensor<64x32xf16, [[ACC]]>
// CHECK: arith.addf {{.+}} : tensor<64x32xf32, [[ACC]]>
tile.kernel @anchored(%m: memref<64x32xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !tile.buffer<64x64xf16>
  %b = tile.alloc : !tile.buffer<64x32xf16>
  %zero = arith.constant dense<0.0> : tensor<64x32xf32>
  %sum = scf.for %k = %i to %i step %i iter_args(%acc = %zero) -> tensor<64x32xf32> : i32 {
    %next = tile.mma %a, %b, %acc : !tile.buffer<64x64xf16>, !tile.buffer<64x32xf16>, tensor<64x32xf32>
    scf.yield %next : tensor<64x32xf32>
  }
  %v = tile.view %m : memref<64x32xf16> -> !tile.view<64x32xf16>
  %bias = tile.load %v[%i, %i] : tensor<64x32xf16>
  %wide = arith.extf %bias : tensor<64x32xf16> to tensor<64x32xf32>
  %d = arith.addf %sum, %wide : tensor<64x32xf32>
}

// -----

// With no product, a thread takes 16 bytes of the widest element in memory, and lanes fill a row.
// CHECK-LABEL: @coalesced
// CHECK: tile.load {{.+}} : tensor<16x64xf16, #tile.layout<rows = (4, warp, 1)(4, lane, 8), columns = (8, lane, 1)(8, reg, 1)>>
tile.kernel @coalesced(%m: memref<64x64xf16>, %i: i32) attributes {warps = array<i64: 4, 1>} {
  %v = tile.view %m : memref<64x64xf16> -> !tile.view<16x64xf16>
  %x = tile.load %v[%i, %i] : tensor<16x64xf16>
  %y = arith.extf %x : tensor<16x64xf16> to tensor<16x64xf32>
}

// -----

// CHECK-LABEL: @swizzles
// CHECK: !tile.buffer<8x256xf16, #tile.shared<minor = 1, swizzle = 128>>
// CHECK: !tile.buffer<8x96xf16, #tile.shared<minor = 1, swizzle = 64>>
// CHECK: !tile.buffer<8x208xf16, #tile.shared<minor = 1, swizzle = 32>>
// CHECK: !tile.buffer<8x12xf32, #tile.shared<minor = 1, swizzle = 16>>
tile.kernel @swizzles() attributes {warps = array<i64: 4, 1>} {
  %0 = tile.alloc : !tile.buffer<8x256xf16>
  %1 = tile.alloc : !tile.buffer<8x96xf16>
  %2 = tile.alloc : !tile.buffer<8x208xf16>
  %3 = tile.alloc : !tile.buffer<8x12xf32>
}

// -----

// A product is the A of the next one where it lies, but wgmma takes B from a buffer.
// The shared constant does not tie the two accumulators together.
// CHECK-LABEL: @chained
// CHECK: %[[P:.+]] = arith.truncf
// CHECK: %[[BUFFER:.+]] = tile.alloc
// CHECK: tile.write %[[P]] to %[[BUFFER]]
// CHECK: tile.mma %[[P]], %[[BUFFER]],
!buffer = !tile.buffer<64x64xf16>
tile.kernel @chained() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !buffer
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %s = tile.mma %a, %a, %zero : !buffer, !buffer, tensor<64x64xf32>
  %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
  %d = tile.mma %p, %p, %zero : tensor<64x64xf16>, tensor<64x64xf16>, tensor<64x64xf32>
}

// -----

// With two warps along N, each lacks half of the next product's K.
// CHECK-LABEL: @chained_across_warps
// CHECK: %[[P:.+]] = arith.truncf
// CHECK: tile.write %[[P]] to %[[BUFFER:[^ ]+]]
// CHECK: tile.mma %[[BUFFER]],
!buffer = !tile.buffer<64x64xf16>
module attributes {tc.chip = "sm_80"} {
  tile.kernel @chained_across_warps() attributes {warps = array<i64: 2, 2>} {
    %a = tile.alloc : !buffer
    %zero = arith.constant dense<0.0> : tensor<64x64xf32>
    %s = tile.mma %a, %a, %zero : !buffer, !buffer, tensor<64x64xf32>
    %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
    %d = tile.mma %p, %a, %zero : tensor<64x64xf16>, !buffer, tensor<64x64xf32>
  }
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !tile.buffer<32x32xf16>
  %zero = arith.constant dense<0.0> : tensor<32x32xf32>
  // expected-error @+1 {{the tile's M is 32, but 4 warps along it need a multiple of 64}}
  %d = tile.mma %a, %a, %zero : !tile.buffer<32x32xf16>, !tile.buffer<32x32xf16>, tensor<32x32xf32>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{a thread would hold more than the limit of 1024 elements of this tile}}
  %zero = arith.constant dense<0.0> : tensor<256x256xf32>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{each a multiple of 16 bytes, but has 8 rows of 12 bytes}}
  %b = tile.alloc : !tile.buffer<8x6xf16>
}
