// RUN: tc-opt %s -split-input-file -verify-diagnostics --convert-tile-to-nvgpu

func.func @narrow(%x: tensor<4x8xf16>) {
  // expected-error @+1 {{cannot combine 'f16' by addf}}
  %y = tile.reduce addf %x along 1 : tensor<4x8xf16> -> tensor<4x8xf16>
  return
}

// -----

func.func @no_layout(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs layouts}}
  %y = tile.reduce addf %x along 1 {per_warp} : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @other_dimension(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{gives a 'tensor<4x1xf32>' or a 'tensor<4x8xf32>', not a 'tensor<1x8xf32>'}}
  %y = tile.reduce addf %x along 1 : tensor<4x8xf32> -> tensor<1x8xf32>
  return
}

// -----

func.func @scan_of_floats(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot combine 'f32' by addi}}
  %y = tile.scan addi %x along 1 : tensor<4x8xf32>
  return
}

// -----

!wide = tensor<2x64xf32, #tile.layout<rows = (2, reg, 1), columns = (2, warp, 1)(32, lane, 1)>>
tile.kernel @unsplit_scan() attributes {warps = array<i64: 2, 1>} {
  %x = arith.constant dense<1.0> : !wide
  // expected-error @+1 {{run tile-split-reductions first}}
  %y = tile.scan addf %x along 1 : !wide
}

// -----

!from = tensor<4x8xf32, #tile.layout<rows = (4, lane, 8), columns = (8, lane, 1)>>
!to = tensor<4x8xf32, #tile.layout<rows = (4, lane, 1), columns = (8, lane, 4)>>
func.func @other_threads(%x: !from) {
  // expected-error @+1 {{must leave each result with the threads that hold its elements}}
  %y = tile.reduce addf %x along 1 : !from -> !to
  return
}

// -----

!thirds = tensor<2x3xf32, #tile.layout<rows = (2, reg, 1), columns = (3, lane, 1)>>
func.func @thirds(%x: !thirds) {
  // expected-error @+1 {{lanes that differ in whole bits}}
  %y = tile.reduce addf %x along 1 : !thirds -> !thirds
  return
}

// -----

!wide = tensor<2x64xf32, #tile.layout<rows = (2, reg, 1), columns = (2, warp, 1)(32, lane, 1)>>
tile.kernel @unsplit() attributes {warps = array<i64: 2, 1>} {
  %x = arith.constant dense<1.0> : !wide
  // expected-error @+1 {{run tile-split-reductions first}}
  %y = tile.reduce addf %x along 1 : !wide -> !wide
}

// -----

tile.kernel @one_index(%table: memref<9x8xf16>) attributes {warps = array<i64: 1, 1>} {
  %view = tile.view %table : memref<9x8xf16> -> !tile.view<4x8xf16>
  %at = arith.constant dense<0> : tensor<4x8xi64>
  // expected-error @+1 {{needs 2 indices of 'tensor<4x8xi64>'}}
  %y = tile.lookup %view[%at : tensor<4x8xi64>] : tensor<4x8xf16>
}
