// RUN: tc-opt %s --split-input-file --verify-diagnostics --tc-sink-scalars --mlir-print-local-scope | FileCheck %s

// The arithmetic between the extract and the kernel moves with it.
// CHECK-LABEL: @broadcast
// CHECK-NOT: tensor.extract
// CHECK: tc.group {{.*}}%arg0{{.*}}affine_map<(d0) -> ()>
// CHECK: ^bb0(%[[SCALE:.*]]: f32)
// CHECK-NEXT: %[[ROOT:.*]] = math.sqrt %[[SCALE]]
// CHECK-NEXT: tc.yield %[[ROOT]]
func.func @broadcast(%s: tensor<f32>) -> tensor<8xf32> {
  %scale = tensor.extract %s[] : tensor<f32>
  %root = math.sqrt %scale : f32
  %y = tc.group [8] maps [affine_map<(i) -> (i)>] -> tensor<8xf32> {
    tc.yield %root : f32
  }
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @assertion
// CHECK: %[[FLAG:.*]] = tc.assertion_flag "cf.assert at {{.*}}: it is off"
// CHECK: tc.group {{.*}} -> tensor<i1>
// CHECK: ^bb0(%[[OK:.*]]: i1)
// CHECK-NEXT: tc.assert %[[OK]] else %[[FLAG]]
// CHECK-NOT: cf.assert
func.func @assertion(%s: tensor<i1>) {
  %ok = tensor.extract %s[] : tensor<i1>
  cf.assert %ok, "it is off"
  return
}

// -----

func.func @size(%s: tensor<i32>) -> tensor<?xf32> {
  // expected-note @+1 {{the value is read here}}
  %word = tensor.extract %s[] : tensor<i32>
  %n = arith.index_cast %word : i32 to index
  // expected-error @+1 {{is held in a tensor}}
  %y = tensor.empty(%n) : tensor<?xf32>
  return %y : tensor<?xf32>
}
