// RUN: tc-opt %s --tc-inline | FileCheck %s --implicit-check-not=call --implicit-check-not=private

func.func private @inner(%x: f32) -> f32 attributes {tc.batch_invariant} {
  return %x : f32
}

func.func private @middle(%x: f32) -> f32 attributes {tc.fewest_launches} {
  %y = call @inner(%x) : (f32) -> f32
  return %y : f32
}

// CHECK: @outer(%arg0: f32) -> f32 attributes {tc.batch_invariant, tc.fewest_launches}
func.func @outer(%x: f32) -> f32 {
  %y = call @middle(%x) : (f32) -> f32
  return %y : f32
}

// CHECK: @other(%arg0: f32) -> f32 {
func.func @other(%x: f32) -> f32 {
  return %x : f32
}

// Nothing reaches this recursion, so it is dropped.
func.func private @unused(%x: f32) -> f32 {
  %y = call @unused(%x) : (f32) -> f32
  return %y : f32
}

func.func private @pair(%x: f32, %y: f32) -> (f32, f32) {
  %one = arith.constant 1.0 : f32
  %z = arith.mulf %x, %one : f32
  return %y, %z : f32, f32
}

// A body is a place for a call too, and even a product with 1 is left as it is.
// CHECK-LABEL: @in_a_body
//       CHECK:   (%[[A:.*]]: f32, %[[B:.*]]: f32) {
//  CHECK-NEXT:   %[[ONE:.*]] = arith.constant 1.0
//  CHECK-NEXT:   %[[Z:.*]] = arith.mulf %[[A]], %[[ONE]]
//  CHECK-NEXT:   arith.subf %[[B]], %[[Z]]
func.func @in_a_body(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %b: f32) {
    %p:2 = func.call @pair(%a, %b) : (f32, f32) -> (f32, f32)
    %d = arith.subf %p#0, %p#1 : f32
    linalg.yield %d : f32
  }
  return %r : tensor<4xf32>
}
