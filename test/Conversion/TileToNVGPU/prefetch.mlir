// RUN: tc-opt %s --convert-tile-to-nvgpu --canonicalize | FileCheck %s

// The last tile of row 2 has the 37 elements from 2 * 101 + 64 on. Both of its ends move inwards.
// CHECK-LABEL: func.func @ragged
// CHECK: nvvm.elect.sync
// CHECK: %[[BASE:.+]] = arith.index_castui
// CHECK-DAG: %[[FIRST:.+]] = arith.addi %[[BASE]], %c1079_i64
// CHECK-DAG: %[[LAST:.+]] = arith.addi %[[BASE]], %c1212_i64
// CHECK-DAG: %[[BEGIN:.+]] = arith.andi %[[FIRST]], %c-16_i64
// CHECK-DAG: %[[END:.+]] = arith.andi %[[LAST]], %c-16_i64
// CHECK: %[[ANY:.+]] = arith.cmpi ult, %[[BEGIN]], %[[END]]
// CHECK: scf.if %[[ANY]]
// CHECK-DAG: %[[POINTER:.+]] = llvm.inttoptr %[[BEGIN]]
// CHECK-DAG: %[[LENGTH:.+]] = arith.subi %[[END]], %[[BEGIN]]
// CHECK-DAG: %[[SIZE:.+]] = arith.trunci %[[LENGTH]]
// CHECK: nvvm.cp.async.bulk.prefetch %[[POINTER]], %[[SIZE]]
// The second tile lies outside the tensor.
// CHECK-NOT: prefetch
tile.kernel @ragged(%m: memref<3x101xf32>) attributes {warps = array<i64: 1, 1>, shared_bytes = 0} {
  %v = tile.view %m : memref<3x101xf32> -> !tile.view<1x64xf32>
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  tile.prefetch %v[%c2, %c1] : !tile.view<1x64xf32>
  tile.prefetch %v[%c2, %c2] : !tile.view<1x64xf32>
}
