// RUN: tc-opt %s --split-input-file --verify-diagnostics --tile-expand-relayouts

func.func @not_one(%x: tensor<4x2xf32>) {
  // expected-error @+1 {{can only repeat a dimension of size 1, but dimension 1 goes from 2 to 8}}
  %y = tile.broadcast %x : tensor<4x2xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func @other_element(%x: tensor<4x1xf32>) {
  // expected-error @+1 {{cannot change the element type}}
  %y = tile.broadcast %x : tensor<4x1xf32> -> tensor<4x8xf16>
  return
}

// -----

!from = tensor<4x1xf32, #tile.layout<rows = (4, lane, 1), columns = >>
!to = tensor<4x8xf32, #tile.layout<rows = (4, lane, 8), columns = (8, lane, 1)>>
func.func @other_threads(%x: !from) {
  // expected-error @+1 {{needs layouts in which every thread keeps its elements}}
  %y = tile.broadcast %x : !from -> !to
  return
}

// -----

func.func @not_transposed(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{gives a tile of 8x4, not 'tensor<4x8xf32>'}}
  %y = tile.relayout transposed %x : tensor<4x8xf32> -> tensor<4x8xf32>
  return
}

// -----

!to = tensor<4x8xf32, #tile.layout<rows = (4, lane, 8), columns = (8, lane, 1)>>
func.func @one_layout(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs a layout on both types or on neither}}
  %y = tile.relayout %x : tensor<4x8xf32> -> !to
  return
}

// -----

!from = tensor<4x8xf32, #tile.layout<rows = (4, lane, 1), columns = (8, lane, 4)>>
!to = tensor<1x32xf32, #tile.layout<rows = , columns = (32, lane, 1)>>
func.func @column_major(%x: !from) {
  // expected-error @+1 {{needs layouts in which every thread keeps its elements}}
  %y = tile.reshape %x : !from -> !to
  return
}

// -----

!from = tensor<4x8xi256, #tile.layout<rows = (4, lane, 1), columns = (8, lane, 4)>>
!to = tensor<4x8xi256, #tile.layout<rows = (4, lane, 8), columns = (8, lane, 1)>>
tile.kernel @wide_elements() attributes {warps = array<i64: 1, 1>} {
  %x = arith.constant dense<0> : !from
  // expected-error @+1 {{cannot move elements of 'i256' between threads}}
  %y = tile.relayout %x : !from -> !to
}
