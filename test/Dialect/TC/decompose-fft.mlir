// RUN: tc-opt %s | tc-opt --tc-decompose-fft --canonicalize | FileCheck %s

// The real axis, the last one written, comes first.
// CHECK-LABEL: @forward
// CHECK: tc.dft {{.+}} along [3] onto [0] {length = 10 : i64} : f32 -> complex<f32>
// CHECK: tc.dft {{.+}} along [2] onto [2] {length = 6 : i64} : complex<f32> -> complex<f32>
// CHECK-NOT: arith.mulf
func.func @forward(%x: tensor<10x?x6xf32>) -> tensor<6x?x6xcomplex<f32>> {
  %y = tc.fft %x {axes = array<i64: -1, 0>} : (tensor<10x?x6xf32>) -> tensor<6x?x6xcomplex<f32>>
  return %y : tensor<6x?x6xcomplex<f32>>
}

// An inverse starts where a forward transform ends. In f32 all of the scale comes last.
// CHECK-LABEL: @inverse
// CHECK: %[[SCALE:.+]] = arith.constant 9.375000e-02
// CHECK: tc.dft {{.+}} onto [0] {inverse
// CHECK-NOT: arith.mulf
// CHECK: tc.dft {{.+}} onto [1] {inverse
// CHECK: arith.mulf %{{.+}}, %[[SCALE]]
!c = tensor<4x8xcomplex<f32>>
func.func @inverse(%x: !c) -> !c {
  %y = tc.fft %x {axes = array<i64: 1, 0>, inverse, scale = 3.0 : f32} : (!c) -> !c
  return %y : !c
}

// In f16 the first axis takes the 1/64 of its own length, which keeps its result in range.
// CHECK-LABEL: @half
// CHECK: %[[FIRST:.+]] = arith.constant 1.562500e-02
// CHECK: tc.dft {{.+}} {half_scale = 1.562500e-02 : f64, inverse, length = 64 : i64, tf32}
// CHECK: arith.mulf %{{.+}}, %[[FIRST]]
// CHECK: tc.yield %{{.+}} : complex<f16>
// CHECK: tc.dft {{.+}} {half_scale = 2.500000e-01
!h = tensor<64x4xcomplex<f16>>
func.func @half(%x: !h) -> !h {
  %y = tc.fft %x {axes = array<i64: 0, 1>, inverse} : (!h) -> !h
  return %y : !h
}

// A constant grows by 12 · 5/8 and then by 10 · 8/5, so its second rounding is exact.
// With no power of two among the lengths, only the last axis may round between its stages.
// CHECK-LABEL: @half_uneven
// CHECK: %[[FIRST:.+]] = arith.constant 6.250000e-01
// CHECK-NOT: half_scale
// CHECK: arith.mulf %{{.+}}, %[[FIRST]]
// CHECK: tc.dft {{.+}} {half_scale = 1.60
!u = tensor<10x12xcomplex<f16>>
func.func @half_uneven(%x: !u) -> !u {
  %y = tc.fft %x {axes = array<i64: 0, 1>} : (!u) -> !u
  return %y : !u
}

// One f32 would not hold 1/3.
// CHECK-LABEL: @two_terms
// CHECK-DAG: %[[HIGH:.+]] = arith.constant 0.333333313
// CHECK-DAG: %[[LOW:.+]] = arith.constant 1.98682155E-8
// CHECK: %[[REST:.+]] = arith.mulf %[[X:.+]], %[[LOW]]
// CHECK: math.fma %[[X]], %[[HIGH]], %[[REST]]
!s = tensor<3xcomplex<f32>>
func.func @two_terms(%x: !s) -> !s {
  %y = tc.fft %x {inverse} : (!s) -> !s
  return %y : !s
}

// No share of this scale is safe from both underflow and overflow, so f32 lies between the axes.
// CHECK-LABEL: @half_ortho
// CHECK-NOT: half_scale
// CHECK: tc.yield %{{.+}} : complex<f32>
// CHECK-NOT: half_scale
// CHECK: tc.yield %{{.+}} : complex<f16>
func.func @half_ortho(%x: !h) -> !h {
  %y = tc.fft %x {axes = array<i64: 0, 1>, norm = "ortho"} : (!h) -> !h
  return %y : !h
}

// CHECK-LABEL: @double
// CHECK: arith.constant 0.33333333333333331 : f64
// CHECK: tc.dft {{.+}} complex<f64> -> complex<f64>
!d = tensor<3xcomplex<f64>>
func.func @double(%x: !d) -> !d {
  %y = tc.fft %x {inverse} : (!d) -> !d
  return %y : !d
}

// Bluestein's algorithm needs split products even in f16.
// CHECK-LABEL: @prime
// CHECK-NOT: tf32
!p = tensor<101xcomplex<f16>>
func.func @prime(%x: !p) -> !p {
  %y = tc.fft %x : (!p) -> !p
  return %y : !p
}

// CHECK-LABEL: @one_point
// CHECK-NOT: tc.dft
// CHECK: complex.re
func.func @one_point(%x: tensor<5x1xcomplex<f32>>) -> tensor<5x1xf32> {
  %y = tc.fft %x {inverse} : (tensor<5x1xcomplex<f32>>) -> tensor<5x1xf32>
  return %y : tensor<5x1xf32>
}
