// RUN: tc-opt %s --tc-decompose --tc-bufferize --tc-select-schedule --canonicalize | FileCheck %s

!a = tensor<200x512xf16>
!b = tensor<512x70xf16>
!d = tensor<200x70xf16>

// CHECK-LABEL: @in_a_cluster
// CHECK-NOT: scratch
func.func @in_a_cluster(%a: !a, %b: !b) -> !d {
  %d = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 32], split = 8>} : (!a, !b) -> !d
  return %d : !d
}

// Its rows are whole vectors of f32.
// CHECK-LABEL: @too_many
// CHECK: scratch(%{{.+}} : memref<9x200x72xf32>)
func.func @too_many(%a: !a, %b: !b) -> !d {
  %d = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 32], split = 9>} : (!a, !b) -> !d
  return %d : !d
}

// CHECK-LABEL: @only_the_tail
// CHECK: scratch(%{{.+}} : memref<9x72x72xf32>)
func.func @only_the_tail(%a: !a, %b: !b) -> !d {
  %d = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 32], split = 9, tail = 2>} : (!a, !b) -> !d
  return %d : !d
}
