// RUN: tc-opt %s --convert-linalg-to-tc --tc-bufferize --canonicalize --cse | FileCheck %s

!vector = tensor<8xf32>

// The loop reads its initial value where it lies, and takes turns between the
// result and one more buffer.
// CHECK-LABEL: @recomputed
// CHECK-DAG: %[[RESULT:[a-z_0-9]+]], {{.*}} = memref.extract_strided_metadata %arg3
// CHECK-DAG: %[[FIRST:[a-z_0-9]+]], {{.*}} = memref.extract_strided_metadata %arg0
// CHECK: memref.alloc
// CHECK-NOT: memref.alloc
// CHECK: scf.for {{.*}} iter_args(%[[OLD:.*]] = %[[FIRST]])
// CHECK: %[[NEW:.*]] = arith.select %{{.*}}, %{{.*}}, %[[RESULT]]
// CHECK: into(
// CHECK-NOT: into(
// CHECK: scf.yield %[[NEW]]
// CHECK: scf.if
// CHECK-NEXT: ins(%arg0 {{.*}} into(%arg3
func.func @recomputed(%x: !vector, %one: index, %n: index) -> !vector {
  %y = scf.for %i = %one to %n step %one iter_args(%h = %x) -> !vector {
    %next = arith.mulf %h, %h : !vector
    scf.yield %next : !vector
  }
  return %y : !vector
}

// CHECK-LABEL: @updated
// CHECK-NOT: memref.alloc
// CHECK-NOT: into(
// CHECK: scf.for %[[I:[a-z0-9]*]] = %arg1 to %arg2 step %arg1 {
// CHECK: %[[SLICE:.*]] = memref.reinterpret_cast %arg3 to offset: [%[[I]]]
// CHECK: into(%[[SLICE]]
// CHECK-NOT: into(
func.func @updated(%x: tensor<1xf32>, %one: index, %n: index) -> !vector {
  %empty = tensor.empty() : !vector
  %y = scf.for %i = %one to %n step %one iter_args(%all = %empty) -> !vector {
    %square = arith.mulf %x, %x : tensor<1xf32>
    %next = tensor.insert_slice %square into %all[%i] [1] [1] : tensor<1xf32> into !vector
    scf.yield %next : !vector
  }
  return %y : !vector
}

// CHECK-LABEL: @branch
// CHECK-NOT: memref.alloc
// CHECK: memref.load %arg1[] : memref<i8>
// CHECK: scf.if
// CHECK-NEXT: into(%arg2
// CHECK: else
// CHECK-NEXT: into(%arg2
// CHECK-NOT: into(
func.func @branch(%x: !vector, %flag: tensor<i1>) -> !vector {
  %isSet = tensor.extract %flag[] {on_host} : tensor<i1>
  %y = scf.if %isSet -> !vector {
    %square = arith.mulf %x, %x : !vector
    scf.yield %square : !vector
  } else {
    %twice = arith.addf %x, %x : !vector
    scf.yield %twice : !vector
  }
  return %y : !vector
}
