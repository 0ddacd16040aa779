// RUN: tc-opt %s --split-input-file --verify-diagnostics

tile.kernel @whole_tiles(%a: memref<8x8xf32>) attributes {warps = array<i64: 1, 1>} {
  %view = tile.view %a : memref<8x8xf32> -> !tile.view<8x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %y = tile.replace_nans %zeros : tensor<8x8xf32> {
  ^bb0(%row: i32, %column: i32):
    // expected-error @+1 {{needs a view with tiles of 1x1}}
    %x = tile.load_element %view[%row, %column] : !tile.view<8x8xf32>
    tile.yield_element %x : f32
  }
}

// -----

tile.kernel @no_column(%x: f32) attributes {warps = array<i64: 1, 1>} {
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{needs a region that takes a row and a column, as i32}}
  %y = tile.replace_nans %zeros : tensor<8x8xf32> {
  ^bb0(%row: i32):
    tile.yield_element %x : f32
  }
}

// -----

tile.kernel @other_type(%x: f16) attributes {warps = array<i64: 1, 1>} {
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  // expected-error @+1 {{needs a region that ends with a tile.yield_element of 'f32'}}
  %y = tile.replace_nans %zeros : tensor<8x8xf32> {
  ^bb0(%row: i32, %column: i32):
    tile.yield_element %x : f16
  }
}

// -----

tile.kernel @tiles_inside(%x: f32) attributes {warps = array<i64: 1, 1>} {
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %y = tile.replace_nans %zeros : tensor<8x8xf32> {
  ^bb0(%row: i32, %column: i32):
    // expected-error @+1 {{cannot be inside tile.replace_nans, which holds only scalar code}}
    %twice = arith.addf %zeros, %zeros : tensor<8x8xf32>
    tile.yield_element %x : f32
  }
}
