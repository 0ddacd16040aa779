// RUN: tc-opt %s --tc-normalize | FileCheck %s
// RUN: tc-opt %s --tc-normalize --mlir-print-op-generic --mlir-print-debuginfo | not grep "loc(unknown)"

// CHECK-NOT: global
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global public @loaded_in_vain(dense<1> : tensor<i64>) : tensor<i64>
memref.global @buffer : memref<4xf32> = uninitialized

// CHECK-LABEL: @shape
// CHECK-NOT: tensor<{{.*}}xi64>{{$}}
// CHECK: %[[ROWS:.*]] = arith.index_cast %arg1
// CHECK: %[[SHAPE:.*]] = tensor.from_elements %[[ROWS]], %{{.*}}, %{{.*}} : tensor<3xindex>
// CHECK: tensor.reshape %arg0(%[[SHAPE]])
func.func @shape(%x: tensor<?xf32>, %rows: i64) -> tensor<?x?x?xf32> {
  %seed = ml_program.global_load_const @loaded_in_vain : tensor<i64>
  %head = tensor.from_elements %rows : tensor<1xi64>
  %tail = arith.constant dense<[2, 3]> : tensor<2xi64>
  %shape = tensor.concat dim(0) %head, %tail : (tensor<1xi64>, tensor<2xi64>) -> tensor<3xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<3xi64>) -> tensor<?x?x?xf32>
  return %y : tensor<?x?x?xf32>
}

// CHECK-LABEL: @element
// CHECK-NOT: xindex>
// CHECK: tensor.empty(%arg1)
func.func @element(%rows: index, %columns: index) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %shape = tensor.from_elements %rows, %columns : tensor<2xindex>
  %size = tensor.extract %shape[%c1] : tensor<2xindex>
  %y = tensor.empty(%size) : tensor<?xf32>
  return %y : tensor<?xf32>
}

// The parser gives this op's body no locations.
func.func @named(%a: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
