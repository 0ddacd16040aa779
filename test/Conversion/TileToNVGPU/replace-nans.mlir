// RUN: tc-opt %s | tc-opt --lower-to-tensorcore=stop-after=nvgpu | FileCheck %s

!matrix = memref<8x16xf32>

// A thread has four elements. It tests them in pairs, and the region appears once.
// CHECK-LABEL: func.func @patch
// CHECK-COUNT-2: arith.cmpf uno
// CHECK-NOT: arith.cmpf
// CHECK: scf.if
// CHECK: scf.for {{.*}} iter_args(%[[A:[^ ]+]] = %{{[^ ]+}}, %[[B:[^ ]+]] = %{{[^ ]+}}, %[[C:[^ ]+]] = %{{[^ ]+}}, %[[D:[^ ]+]] =
// CHECK: %[[NAN:.*]] = arith.cmpf uno, %[[A]], %[[A]]
// CHECK: %[[NEW:.*]] = scf.if %[[NAN]]
// CHECK: vector.load {{.*}} vector<1xf32>
// CHECK-NOT: vector.load
// CHECK: scf.yield %[[B]], %[[C]], %[[D]], %[[NEW]]
tile.kernel @patch(%a: !matrix, %spare: !matrix, %d: !matrix) attributes {warps = array<i64: 1, 1>} {
  %zero = arith.constant 0 : i32
  %in = tile.view %a : !matrix -> !tile.view<8x16xf32>
  %elements = tile.view %spare : !matrix -> !tile.view<1x1xf32>
  %out = tile.view %d : !matrix -> !tile.view<8x16xf32>
  %x = tile.load %in[%zero, %zero] : tensor<8x16xf32>
  %y = tile.replace_nans %x : tensor<8x16xf32> {
  ^bb0(%row: i32, %column: i32):
    %other = tile.load_element %elements[%row, %column] : !tile.view<1x1xf32>
    tile.yield_element %other : f32
  }
  tile.store %y to %out[%zero, %zero] : tensor<8x16xf32>
}

func.func @main(%a: !matrix, %spare: !matrix, %d: !matrix) {
  tile.launch @patch(%a, %spare, %d) : !matrix, !matrix, !matrix
  return
}
