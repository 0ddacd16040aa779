// RUN: tc-opt %s --split-input-file --verify-diagnostics --tile-select-engines --tile-distribute \
// RUN:   | tc-opt --split-input-file | FileCheck %s

!M = memref<512x512xf16>
!view = !tile.view<64x64xf16>
!buffer = !tile.buffer<64x64xf16>

// CHECK-LABEL: @engines
tile.kernel @engines(%a: !M, %d: !M, %n: i32) attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c24 = arith.constant 24 : i32
  %by8 = arith.muli %n, %c24 : i32
  %by2 = arith.addi %by8, %c2 : i32

  // A row may start anywhere.
  // CHECK: tile.view %{{.+}} from [%{{.+}}, %{{.+}}] {column_multiple = 8 : i64}
  // CHECK: tile.copy_in {{.+}} by tma
  %aligned = tile.view %a from [%n, %by8] : !M -> !view
  %0 = tile.alloc : !buffer
  tile.copy_in %aligned[%c0, %c0] to %0 : !buffer

  // CHECK: {column_multiple = 2 : i64}
  // CHECK: tile.copy_in {{.+}} by async
  %even = tile.view %a from [%c0, %by2] : !M -> !view
  %1 = tile.alloc : !buffer
  tile.copy_in %even[%c0, %c0] to %1 : !buffer

  // CHECK: tile.copy_in %{{[^ ]+}}, %{{[^ ]+}} to %{{[^ ]+}} :
  %odd = tile.view %a from [%c0, %n] : !M -> !view
  %2 = tile.alloc : !buffer
  tile.copy_in %odd[%c0, %c0] to %2 : !buffer

  // CHECK: tile.view %{{.+}} to [%{{.+}}, %{{.+}}]
  // CHECK: tile.copy_in {{.+}} by async
  %short = tile.view %a to [%n, %by8] : !M -> !view
  %3 = tile.alloc : !buffer
  tile.copy_in %short[%c0, %c0] to %3 : !buffer

  // CHECK: {padding = 1.000000e+00 : f16}
  // CHECK: tile.copy_in %{{[^ ]+}}, %{{[^ ]+}} to %{{[^ ]+}} :
  %padded = tile.view %a {padding = 1.0 : f16} : !M -> !view
  %4 = tile.alloc : !buffer
  tile.copy_in %padded[%c0, %c0] to %4 : !buffer

  // CHECK: tile.copy_out %{{[^ ]+}} to %{{[^ ]+}}, %{{[^ ]+}} :
  %out = tile.view %d from [%n, %c0] : !M -> !view
  %5 = tile.alloc : !buffer
  tile.copy_out %5 to %out[%c0, %c0] : !buffer
}

// The blocks of a cluster share no tile if their origins differ.
// CHECK-LABEL: @origins_differ
// CHECK: tile.copy_in {{.+}} by tma {multicast = array<i64: 1>}
tile.kernel @origins_differ(%a: !M, %starts: memref<1x8xi32>)
    attributes {warps = array<i64: 4, 1>, cluster = array<i64: 2, 2>} {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %table = tile.view %starts : memref<1x8xi32> -> !tile.view<1x1xi32>
  tile.for_work (%i, %j) in (%c8, %c8) {
    %start = tile.load_element %table[%c0, %i] : !tile.view<1x1xi32>
    %view = tile.view %a from [%start, %c0] : !M -> !view
    %buffer = tile.alloc : !buffer
    tile.copy_in %view[%c0, %c0] to %buffer : !buffer
  }
}

// -----

tile.kernel @loaded_extent(%m: memref<1x1xi32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %view = tile.view %m : memref<1x1xi32> -> !tile.view<1x1xi32>
  %n = tile.load_element %view[%i, %i] : !tile.view<1x1xi32>
  // expected-error @+1 {{has an extent that depends on a tile.load_element}}
  tile.for_work (%j) in (%n) {
  }
}

// -----

tile.kernel @one_origin(%m: memref<8x8xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{needs 2 values in 'from' and in 'to', but has 1}}
  %view = tile.view %m from [%i] : memref<8x8xf32> -> !tile.view<8x8xf32>
}

// -----

tile.kernel @other_padding(%m: memref<8x8xf32>) attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{needs a number of type 'f32' as its padding, not 1 : i32}}
  %view = tile.view %m {padding = 1 : i32} : memref<8x8xf32> -> !tile.view<8x8xf32>
}

// -----

tile.kernel @window(%m: memref<1x8x8xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{cannot have a window together with 'from' or 'to'}}
  %view = tile.view %m to [%i, %i, %i] {window = #tile.window<filter = [3]>}
      : memref<1x8x8xf32> -> !tile.view<8x8xf32>
}

// -----

tile.kernel @counted(%m: memref<8x8xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %view = tile.view %m from [%i, %i] : memref<8x8xf32> -> !tile.view<8x8xf32>
  // expected-error @+1 {{cannot count the tiles of a view with 'from' or 'to'}}
  %n = tile.num_tiles %view, 0 : !tile.view<8x8xf32>
}

// -----

tile.kernel @looked_up(%m: memref<8x8xf32>, %i: i32) attributes {warps = array<i64: 1, 1>} {
  %view = tile.view %m from [%i, %i] : memref<8x8xf32> -> !tile.view<8x8xf32>
  %at = arith.constant dense<0> : tensor<8x8xi64>
  // expected-error @+1 {{cannot take a view with 'from' or 'to'}}
  %x = tile.lookup %view[%at, %at : tensor<8x8xi64>, tensor<8x8xi64>] : tensor<8x8xf32>
}
