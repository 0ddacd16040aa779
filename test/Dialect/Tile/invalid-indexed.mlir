// RUN: tc-opt %s --split-input-file --verify-diagnostics --tile-assign-layouts

tile.kernel @float_positions() attributes {warps = array<i64: 1, 1>} {
  // expected-error @+1 {{gives i32, not 'f32'}}
  %x = tile.iota 0 : tensor<8x8xf32>
}

// -----

tile.kernel @not_twice() attributes {warps = array<i64: 1, 1>} {
  %x = tile.iota 0 : tensor<8x8xi32>
  // expected-error @+1 {{cannot make a 'tensor<16x16xi32>' from two of 'tensor<8x8xi32>'}}
  %y = tile.concat %x, %x : tensor<8x8xi32> -> tensor<16x16xi32>
}

// -----

tile.kernel @between_lanes() attributes {warps = array<i64: 1, 1>} {
  %x = tile.iota 0 : tensor<1x16xi32>
  // expected-error @+1 {{would move elements between threads}}
  %y = tile.concat %x, %x : tensor<1x16xi32> -> tensor<1x32xi32>
}

// -----

tile.kernel @two_rows() attributes {warps = array<i64: 1, 1>} {
  %at = tile.iota 0 : tensor<8x8xi32>
  %buffer = tile.alloc : !tile.buffer<2x512xf32>
  // expected-error @+1 {{needs an unswizzled buffer of one row, or of at most 256 columns}}
  %x = tile.gather %buffer[%at : tensor<8x8xi32>] : !tile.buffer<2x512xf32> -> tensor<8x8xf32>
}

// -----

!f = tensor<8x8xf32>
tile.kernel @three() attributes {warps = array<i64: 1, 1>} {
  %at = tile.iota 0 : tensor<8x8xi32>
  %buffer = tile.alloc : !tile.buffer<1x64xf32>
  // expected-error @+1 {{moves a power of two of elements, in at most 16 bytes, but has 3}}
  %x:3 = tile.gather %buffer[%at : tensor<8x8xi32>] : !tile.buffer<1x64xf32> -> !f, !f, !f
}

// -----

tile.kernel @other_type() attributes {warps = array<i64: 1, 1>} {
  %at = tile.iota 0 : tensor<8x8xi32>
  %buffer = tile.alloc : !tile.buffer<1x64xf32>
  // expected-error @+1 {{moves tiles of 'tensor<8x8xf32>', not 'tensor<8x8xi32>'}}
  tile.scatter %at to %buffer[%at : tensor<8x8xi32>] : tensor<8x8xi32> -> !tile.buffer<1x64xf32>
}

// -----

tile.kernel @no_cluster() attributes {warps = array<i64: 1, 1>} {
  %at = tile.iota 0 : tensor<8x8xi32>
  %buffer = tile.alloc : !tile.buffer<1x64xf32>
  // expected-error @+1 {{can only name a block in a kernel with a cluster}}
  %x = tile.gather %buffer[%at : tensor<8x8xi32>] block %at : !tile.buffer<1x64xf32> -> tensor<8x8xf32>
}

// -----

tile.kernel @no_condition(%flag: memref<i32>) attributes {warps = array<i64: 1, 1>} {
  %x = tile.iota 0 : tensor<8x8xi32>
  // expected-error @+1 {{tests a tile of i1, not of 'i32'}}
  tile.assert %x else %flag : tensor<8x8xi32>
}

// -----

tile.kernel @tiled_view(%a: memref<8x8xf32>) attributes {warps = array<i64: 1, 1>} {
  %at = arith.constant dense<0> : tensor<8x8xi64>
  %view = tile.view %a : memref<8x8xf32> -> !tile.view<8x8xf32>
  // expected-error @+1 {{needs a plain view with tiles of 1x1}}
  %x = tile.gather %view[%at : tensor<8x8xi64>] : !tile.view<8x8xf32> -> tensor<8x8xf32>
}

// -----

tile.kernel @narrow_offsets(%a: memref<8x8xf32>) attributes {warps = array<i64: 1, 1>} {
  %at = tile.iota 0 : tensor<8x8xi32>
  %view = tile.view %a : memref<8x8xf32> -> !tile.view<1x1xf32>
  // expected-error @+1 {{needs offsets of i64}}
  %x = tile.gather %view[%at : tensor<8x8xi32>] : !tile.view<1x1xf32> -> tensor<8x8xf32>
}

// -----

tile.kernel @too_few_rows() attributes {warps = array<i64: 2, 1>} {
  %all = arith.constant dense<true> : tensor<32x1xi1>
  // expected-error @+1 {{needs a mask of 64x1xi1, with a row for each computing thread}}
  tile.where %all : tensor<32x1xi1> {
    %at = tile.iota 0 : tensor<32x1xi32>
  }
}

// -----

tile.kernel @other_shape() attributes {warps = array<i64: 1, 1>} {
  %all = arith.constant dense<true> : tensor<32x1xi1>
  tile.where %all : tensor<32x1xi1> {
    // expected-error @+1 {{has a 'tensor<32x2xi32>' inside a tile.where of 32x1}}
    %at = tile.iota 0 : tensor<32x2xi32>
  }
}

// -----

tile.kernel @collective() attributes {warps = array<i64: 1, 1>} {
  %all = arith.constant dense<true> : tensor<32x1xi1>
  %buffer = tile.alloc : !tile.buffer<32x1xf32>
  tile.where %all : tensor<32x1xi1> {
    // expected-error @+1 {{cannot be inside tile.where}}
    %x = tile.read %buffer [0, 0] : !tile.buffer<32x1xf32> -> tensor<32x1xf32>
  }
}
