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
