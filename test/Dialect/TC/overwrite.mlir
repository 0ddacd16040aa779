// RUN: tc-opt %s --lower-to-tensorcore=stop-after=tc | FileCheck %s

!t = tensor<64x64xf32>

// CHECK-LABEL: @momentum
// CHECK-SAME: tc.in_place = array<i64: 0, 1>
// CHECK-COUNT-1: tc.group
// CHECK-NOT: tc.group
func.func @momentum(%w: !t, %m: !t, %g: !t) -> (!t {tc.overwrites = 0}, !t {tc.overwrites = 1}) {
  %speed = arith.addf %m, %g : !t
  %new = arith.subf %w, %speed : !t
  return %new, %speed : !t, !t
}

// CHECK-LABEL: @addend
// CHECK-SAME: tc.in_place = array<i64: 1>
func.func @addend(%a: !t, %c: !t) -> (!t {tc.overwrites = 1}) {
  %d = tc.matmul %a, %a, %c : (!t, !t, !t) -> !t
  return %d : !t
}

// CHECK-LABEL: @operand
// CHECK-NOT: tc.in_place
func.func @operand(%a: !t, %b: !t) -> (!t {tc.overwrites = 0}) {
  %d = tc.matmul %a, %b : (!t, !t) -> !t
  return %d : !t
}

// CHECK-LABEL: @transposed
// CHECK-NOT: tc.in_place
func.func @transposed(%x: !t) -> (!t {tc.overwrites = 0}) {
  %y = linalg.transpose ins(%x : !t) outs(%x : !t) permutation = [1, 0]
  %z = arith.addf %x, %y : !t
  return %z : !t
}

// CHECK-LABEL: @read_later
// CHECK-NOT: tc.in_place
func.func @read_later(%x: !t) -> (!t {tc.overwrites = 0}, !t) {
  %y = math.exp %x : !t
  %z = tc.matmul %x, %y : (!t, !t) -> !t
  return %y, %z : !t, !t
}

// CHECK-LABEL: @returned
// CHECK-NOT: tc.in_place
func.func @returned(%x: !t) -> (!t {tc.overwrites = 0}, !t) {
  %y = math.exp %x : !t
  return %y, %x : !t, !t
}
