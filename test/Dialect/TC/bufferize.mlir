// RUN: tc-opt %s --tc-decompose --tc-bufferize --canonicalize -split-input-file -verify-diagnostics | FileCheck %s

!t = tensor<8x8xf16>
!wide = tensor<8x32xf16>

// CHECK-LABEL: @chain(%arg0: memref<8x8xf16>, %arg1: memref<8x8xf16> {tc.result})
// CHECK: %[[TMP:.*]] = memref.alloc()
// CHECK: tc.group {{.*}} into(%[[TMP]] :
// CHECK: tc.group [8, 8, 8] ins(%[[TMP]], %arg0 : {{.*}} into(%arg1 :
func.func @chain(%a: !t) -> !t {
  %x = tc.matmul %a, %a : (!t, !t) -> !t
  %y = tc.matmul %x, %a : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @in_place
// CHECK-SAME: tc.in_place = array<i64: 1>
// CHECK: scf.if
// CHECK: tc.group [8, 32] ins(%arg1 : {{.*}} into(%arg2 :
// CHECK: %[[SLICE:.*]] = memref.reinterpret_cast %arg2 to offset: [8], sizes: [8, 8], strides: [32, 1]
// CHECK: tc.group [8, 8, 8] ins({{.*}} into(%[[SLICE]] :
func.func @in_place(%a: !t, %c: !wide) -> !wide {
  %old = tensor.extract_slice %c[0, 8] [8, 8] [1, 1] : !wide to !t
  %new = tc.matmul %a, %a, %old : (!t, !t, !t) -> !t
  %r = tensor.insert_slice %new into %c[0, 8] [8, 8] [1, 1] : !t into !wide
  return %r : !wide
}

// Other tiles still read the factor while one is written.
// CHECK-LABEL: @overlap
// CHECK-NOT: tc.in_place
// CHECK-NOT: scf.if
// CHECK: tc.group [8, 32] ins(%arg0 : {{.*}} into(%arg1 :
func.func @overlap(%c: !wide) -> !wide {
  %old = tensor.extract_slice %c[0, 8] [8, 8] [1, 1] : !wide to !t
  %new = tc.matmul %old, %old : (!t, !t) -> !t
  %r = tensor.insert_slice %new into %c[0, 8] [8, 8] [1, 1] : !t into !wide
  return %r : !wide
}

// CHECK-LABEL: @dynamic
// CHECK: %[[M:.*]] = memref.dim %arg0
// CHECK-NOT: memref.alloc
// CHECK: tc.declare_result %arg2[%{{.*}}] : memref<?xf16>
func.func @dynamic(%a: tensor<?x8xf16>, %b: !t) -> tensor<?xf16> {
  %x = tc.matmul %a, %b : (tensor<?x8xf16>, !t) -> tensor<?x8xf16>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x8xf16> into tensor<?xf16>
  return %flat : tensor<?xf16>
}

// -----

func.func @unknown(%x: f32) -> tensor<1xf32> {
  // expected-error @+1 {{'tensor.from_elements' op cannot be compiled}}
  %t = tensor.from_elements %x : tensor<1xf32>
  return %t : tensor<1xf32>
}

// -----

// expected-error @+1 {{'tc.overwrites' of result 0 is 1 : i64, but must be the position of an argument of type 'tensor<8xf32>'}}
func.func @no_such_argument(%x: tensor<8xf32>) -> (tensor<8xf32> {tc.overwrites = 1}) {
  %y = math.exp %x : tensor<8xf32>
  return %y : tensor<8xf32>
}
