// RUN: tc-opt %s --tc-place-scalars -verify-diagnostics | FileCheck %s

// Integers are compared on the host, and one wait serves all trips.
// CHECK-LABEL: @integer
// CHECK: %[[READ:.*]] = tensor.extract %arg1[] {on_host}
// CHECK: %[[BOUND:.*]] = arith.index_cast %[[READ]]
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %[[BOUND]]
// CHECK-NOT: on_host
// CHECK: arith.cmpi
// CHECK: %[[IS:.*]] = arith.cmpi eq, %[[I]], %[[BOUND]]
// CHECK: scf.if %[[IS]]
func.func @integer(%one: index, %n: tensor<i32>) {
  // expected-remark @+1 {{the host waits here for the device}}
  %word = tensor.extract %n[] : tensor<i32>
  %bound = arith.index_cast %word : i32 to index
  scf.for %i = %one to %bound step %one {
    %is = arith.cmpi eq, %i, %bound : index
    scf.if %is {
    }
  }
  return
}

// Floats are compared in a kernel.
// CHECK-LABEL: @float
// CHECK: %[[HOLDER:.*]] = tensor.splat %{{.*}} : tensor<i64>
// CHECK: tensor.extract %[[HOLDER]][] {on_host}
func.func @float(%x: tensor<f16>) {
  %value = tensor.extract %x[] : tensor<f16>
  // expected-remark @+1 {{the host waits here for the device}}
  %isNan = arith.cmpf uno, %value, %value : f16
  scf.if %isNan {
  }
  return
}

// CHECK-LABEL: @constant
// CHECK: %[[THREE:.*]] = arith.constant 3 : i32
// CHECK: scf.for %{{.*}} to %[[THREE]]
func.func @constant(%one: i32) {
  %n = arith.constant dense<3> : tensor<i32>
  %bound = tensor.extract %n[] : tensor<i32>
  scf.for %i = %one to %bound step %one : i32 {
  }
  return
}

// What comes from a tensor, or from an op that the host lacks, is carried in one.
// CHECK-LABEL: @carried
// CHECK: scf.for {{.*}} -> (tensor<f32>, tensor<f32>, f32)
// CHECK-NOT: on_host
func.func @carried(%x: tensor<?xf32>, %one: index, %n: index, %start: f32) {
  %r:3 = scf.for %i = %one to %n step %one iter_args(%a = %start, %b = %start, %c = %start)
      -> (f32, f32, f32) {
    %element = tensor.extract %x[%i] : tensor<?xf32>
    %sum = arith.addf %a, %element : f32
    %sine = math.sin %b : f32
    %square = arith.mulf %c, %c : f32
    scf.yield %sum, %sine, %square : f32, f32, f32
  }
  return
}
