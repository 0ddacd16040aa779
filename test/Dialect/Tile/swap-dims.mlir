// RUN: tc-opt %s --tile-assign-layouts -split-input-file -verify-diagnostics --mlir-print-local-scope | FileCheck %s

// The digits of an accumulator change places, and no element moves.
// CHECK-LABEL: @accumulator
// CHECK: tile.swap_dims %{{.+}} : tensor<64x8xf32, #tile.layout<rows = [[LONG:[^>]+]], columns = [[SHORT:[^>]+]]>>
// CHECK-SAME: -> tensor<8x64xf32, #tile.layout<rows = [[SHORT]], columns = [[LONG]]>>
tile.kernel @accumulator() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !tile.buffer<64x64xf16>
  %b = tile.alloc : !tile.buffer<64x8xf16>
  %zero = arith.constant dense<0.0> : tensor<64x8xf32>
  %sum = tile.mma %a, %b, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x8xf16>, tensor<64x8xf32>
  %wide = tile.swap_dims %sum : tensor<64x8xf32> -> tensor<8x64xf32>
}

// -----

// A tile that meets its own transpose has to move.
// CHECK-LABEL: @symmetric
// CHECK: %[[SUM:.+]] = tile.mma
// CHECK: %[[MOVED:.+]] = tile.relayout %[[SUM]]
// CHECK: tile.swap_dims %[[MOVED]]
tile.kernel @symmetric() attributes {warps = array<i64: 4, 1>} {
  %a = tile.alloc : !tile.buffer<64x64xf16>
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>
  %sum = tile.mma %a, %a, %zero : !tile.buffer<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
  %other = tile.swap_dims %sum : tensor<64x64xf32> -> tensor<64x64xf32>
  %both = arith.addf %sum, %other : tensor<64x64xf32>
}

// -----

tile.kernel @k() attributes {warps = array<i64: 4, 1>} {
  %zero = arith.constant dense<0.0> : tensor<64x8xf32>
  // expected-error @+1 {{cannot make a 'tensor<64x8xf32>' from 'tensor<64x8xf32>'}}
  %same = tile.swap_dims %zero : tensor<64x8xf32> -> tensor<64x8xf32>
}
