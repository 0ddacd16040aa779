// RUN: tc-opt %s --canonicalize | FileCheck %s

#whole = #tile.layout<rows = (32, lane, 1), columns = (16, reg, 1)>
#half = #tile.layout<rows = (32, lane, 1), columns = (8, reg, 1)>

// A ragged last tile counts, and a batch has tiles of one.
// CHECK-LABEL: @num_tiles
tile.kernel @num_tiles(%out: memref<3x129x?xf32>) attributes {warps = array<i64: 1, 1>} {
  // CHECK-DAG: %[[BATCH:.+]] = arith.constant 3 : i32
  // CHECK-DAG: %[[ROWS:.+]] = arith.constant 5 : i32
  // CHECK-DAG: %[[COLUMNS:.+]] = tile.num_tiles %{{.+}}, 2
  // CHECK: tile.store {{.+}}[%[[BATCH]], %[[ROWS]], %[[COLUMNS]]]
  %view = tile.view %out : memref<3x129x?xf32> -> !tile.view<32x8xf32>
  %batch = tile.num_tiles %view, 0 : !tile.view<32x8xf32>
  %rows = tile.num_tiles %view, 1 : !tile.view<32x8xf32>
  %columns = tile.num_tiles %view, 2 : !tile.view<32x8xf32>
  %zero = arith.constant dense<0.0> : tensor<32x8xf32>
  tile.store %zero to %view[%batch, %rows, %columns] : tensor<32x8xf32>
}

// CHECK-LABEL: @slice
// CHECK-SAME: (%[[X:.+]]: tensor
func.func @slice(%x: tensor<32x16xf32, #whole>) -> (tensor<32x16xf32, #whole>, tensor<32x8xf32, #half>) {
  // CHECK-NEXT: %[[TWO:.+]] = arith.constant dense<2.0{{.*}}> : tensor<32x8xf32,
  // CHECK-NEXT: return %[[X]], %[[TWO]]
  %all = tile.slice %x [0, 0] : tensor<32x16xf32, #whole> -> tensor<32x16xf32, #whole>
  %two = arith.constant dense<2.0> : tensor<32x16xf32, #whole>
  %part = tile.slice %two [0, 8] : tensor<32x16xf32, #whole> -> tensor<32x8xf32, #half>
  return %all, %part : tensor<32x16xf32, #whole>, tensor<32x8xf32, #half>
}
