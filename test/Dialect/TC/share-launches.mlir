// RUN: tc-opt %s --tc-share-launches --tc-plan-workspace --mlir-print-local-scope | FileCheck %s

#id = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>
#two = #tc.schedule<tile = [1, 64], warps = [2, 1]>
!v = memref<64xf32>

// The first copy moves down past the sum, and the last one, which needs that sum, stays apart.
// CHECK-LABEL: @past_a_reduction
// CHECK: tc.reduce
// CHECK: tc.group [64] ins(%arg0 {{.*}} into(%arg1 {{.*}}launch = 0
// CHECK: tc.group [64] ins(%arg3 {{.*}} into(%arg2 {{.*}}launch = 0
// CHECK-NOT: launch =
func.func @past_a_reduction(%a: !v, %b: !v, %c: !v, %sum: memref<f32>, %d: !v) {
  tc.group [64] ins(%a : !v) into(%b : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  tc.group [64] ins(%a : !v) into(%sum : memref<f32>) maps [#id, #all] attributes {schedule = #two} {
  ^bb0(%x: f32):
    %total = tc.reduce addf %x along [0] : f32
    tc.yield %total : f32
  }
  tc.group [64] ins(%sum : memref<f32>) into(%c : !v) maps [#all, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  tc.group [64] ins(%c : !v) into(%d : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// The last result may lie in the first argument, which the first group still reads.
// CHECK-LABEL: @in_place
// CHECK-NOT: launch =
func.func @in_place(%a: !v, %b: !v, %c: !v {tc.result}, %d: !v {tc.result}) attributes {
    tc.in_place = array<i64: -1, 0>,
    tc.signature = (tensor<64xf32>, tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>)} {
  tc.group [64] ins(%a : !v) into(%c : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  tc.group [64] ins(%b : !v) into(%d : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}

// In launches of their own, the third group could write where the second has read.
// CHECK-LABEL: @workspace
// CHECK: memref.alloc() : memref<512xi8>
// CHECK-COUNT-2: launch = 0
func.func @workspace(%a: !v, %b: !v, %c: !v, %sum: memref<f32>) {
  %first = memref.alloc() : !v
  tc.group [64] ins(%a : !v) into(%first : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  tc.group [64] ins(%first : !v) into(%b : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  %second = memref.alloc() : !v
  tc.group [64] ins(%a : !v) into(%second : !v) maps [#id, #id] attributes {schedule = #two} {
  ^bb0(%x: f32):
    tc.yield %x : f32
  }
  return
}
