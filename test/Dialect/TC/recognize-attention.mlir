// RUN: tc-opt %s --tc-set-chip --convert-linalg-to-tc --tc-decompose --tc-canonicalize --cse \
// RUN:   --tc-recognize-attention --tc-canonicalize | FileCheck %s

!x = tensor<4x16xf16>
!s = tensor<4x4xf16>

// CHECK-LABEL: @scaled_query
// CHECK: %[[OUTPUT:.*]], %[[LSE:.*]] = tc.attention {{.*}} {scale = 1.250000e-01 : f32} :
// CHECK-SAME: -> (tensor<1x1x4x16xf32>, tensor<1x1x4xf32>){{$}}
// CHECK: tc.group {{.*}} ins(%[[OUTPUT]], %[[LSE]] :
// CHECK: arith.select
// CHECK-NOT: tc.contract
func.func @scaled_query(%q: !x, %k: !x, %v: !x) -> !x {
  %half = arith.constant dense<0.5> : !x
  %scaled = arith.mulf %half, %q : !x
  %s = tc.matmul %scaled, %k {transpose_b, alpha = 0.25 : f32} : (!x, !x) -> !s
  %p = linalg.softmax dimension(1) ins(%s : !s) outs(%s : !s) -> !s
  %o = tc.matmul %p, %v : (!s, !x) -> !x
  return %o : !x
}

// CHECK-LABEL: @all_transposed
// CHECK: %[[Q:.*]] = tensor.expand_shape %arg0
// CHECK: %[[K:.*]] = tensor.expand_shape %arg1
// CHECK: tc.attention %[[Q]], %[[K]],
func.func @all_transposed(%q: !x, %k: !x, %v: !x) -> tensor<16x4xf16> {
  %s = tc.matmul %k, %q {transpose_b} : (!x, !x) -> !s
  %p = linalg.softmax dimension(0) ins(%s : !s) outs(%s : !s) -> !s
  %o = tc.matmul %v, %p {transpose_a} : (!x, !s) -> tensor<16x4xf16>
  return %o : tensor<16x4xf16>
}

// CHECK-LABEL: @window_as_addend
// CHECK-NOT: tc.table
// CHECK: tc.attention {{.*}} {causal = "upper_left", scale = 2.500000e-01 : f32, window = array<i64: 1, -1>} :
// CHECK-NOT: tc.table
func.func @window_as_addend(%q: !x, %k: !x, %v: !x) -> !x {
  %mask = arith.constant dense<[[0.0, -65504.0, -65504.0, -65504.0], [0.0, 0.0, -65504.0, -65504.0],
                                [-65504.0, 0.0, 0.0, -65504.0], [-65504.0, -65504.0, 0.0, 0.0]]> : !s
  %s = tc.matmul %q, %k, %mask {transpose_b, alpha = 0.25 : f32} : (!x, !x, !s) -> !s
  %p = linalg.softmax dimension(1) ins(%s : !s) outs(%s : !s) -> !s
  %o = tc.matmul %p, %v : (!s, !x) -> !x
  return %o : !x
}

!few = tensor<2x16xf16>
!wide = tensor<2x4xf16>

// CHECK-LABEL: @after_a_cache
// CHECK: tc.attention {{.*}} {causal = "lower_right", scale
func.func @after_a_cache(%q: !few, %k: !x, %v: !x) -> !few {
  %keep = arith.constant dense<[[true, true, true, false], [true, true, true, true]]> : tensor<2x4xi1>
  %fill = arith.constant dense<-65504.0> : !wide
  %s = tc.matmul %q, %k {transpose_b} : (!few, !x) -> !wide
  %masked = arith.select %keep, %s, %fill : tensor<2x4xi1>, !wide
  %p = linalg.softmax dimension(1) ins(%masked : !wide) outs(%s : !wide) -> !wide
  %o = tc.matmul %p, %v : (!wide, !x) -> !few
  return %o : !few
}

// A score may well lie below this fill, which then does not hide its key.
// CHECK-LABEL: @small_fill
// CHECK-DAG: %[[FILL:.*]] = arith.constant -1.000000e+04 : f32
// CHECK-NOT: causal
// CHECK: ^bb0(%{{.*}}: f32, %{{.*}}: index
// CHECK: arith.select %{{.*}}, %{{.*}}, %[[FILL]]
func.func @small_fill(%q: !few, %k: !x, %v: !x) -> !few {
  %keep = arith.constant dense<[[true, true, true, false], [true, true, true, true]]> : tensor<2x4xi1>
  %fill = arith.constant dense<-10000.0> : !wide
  %s = tc.matmul %q, %k {transpose_b} : (!few, !x) -> !wide
  %masked = arith.select %keep, %s, %fill : tensor<2x4xi1>, !wide
  %p = linalg.softmax dimension(1) ins(%masked : !wide) outs(%s : !wide) -> !wide
  %o = tc.matmul %p, %v : (!wide, !x) -> !few
  return %o : !few
}

// CHECK-LABEL: @no_band
// CHECK: %[[TABLE:.*]] = tc.table
// CHECK-NOT: causal
// CHECK: tensor.extract %[[TABLE]]
func.func @no_band(%q: !few, %k: !x, %v: !x) -> !few {
  %keep = arith.constant dense<[[true, true, true, false], [true, false, true, true]]> : tensor<2x4xi1>
  %fill = arith.constant dense<0xFC00> : !wide
  %s = tc.matmul %q, %k {transpose_b} : (!few, !x) -> !wide
  %masked = arith.select %keep, %s, %fill : tensor<2x4xi1>, !wide
  %p = linalg.softmax dimension(1) ins(%masked : !wide) outs(%s : !wide) -> !wide
  %o = tc.matmul %p, %v : (!wide, !x) -> !few
  return %o : !few
}

!heads = tensor<2x6x4x16xf16>
!single = tensor<2x1x4x16xf16>
!scores = tensor<2x6x4x4xf16>

// CHECK-LABEL: @one_kv_head
// CHECK: tc.attention {{.*}} : (tensor<2x6x4x16xf16>, tensor<2x1x4x16xf16>, tensor<2x1x4x16xf16>)
func.func @one_kv_head(%q: !heads, %k: !single, %v: !single) -> !heads {
  %s = tc.matmul %q, %k {transpose_b} : (!heads, !single) -> !scores
  %p = linalg.softmax dimension(3) ins(%s : !scores) outs(%s : !scores) -> !scores
  %o = tc.matmul %p, %v : (!scores, !single) -> !heads
  return %o : !heads
}

!x32 = tensor<4x16xf32>
!s32 = tensor<4x4xf32>
!s64 = tensor<4x4xf64>

// In f16 the kernel would round weights that the source does not.
// CHECK-LABEL: @weights_in_f32
// CHECK: tc.attention {{.*}} : (tensor<1x1x4x16xf32>, tensor<1x1x4x16xf32>, tensor<1x1x4x16xf32>)
func.func @weights_in_f32(%q: !x, %k: !x, %v: !x32) -> !x32 {
  %s = tc.matmul %q, %k {transpose_b} : (!x, !x) -> !s32
  %p = linalg.softmax dimension(1) ins(%s : !s32) outs(%s : !s32) -> !s32
  %o = tc.matmul %p, %v : (!s32, !x32) -> !x32
  return %o : !x32
}

// CHECK-LABEL: @tf32_only_if_both_are
// CHECK: tc.attention {{.*}} {precision = "tf32", scale
// CHECK: tc.attention {{.*}} {scale
func.func @tf32_only_if_both_are(%q: !x32, %k: !x32, %v: !x32) -> !x32 {
  %s = tc.matmul %q, %k {transpose_b, precision = "tf32"} : (!x32, !x32) -> !s32
  %p = linalg.softmax dimension(1) ins(%s : !s32) outs(%s : !s32) -> !s32
  %o = tc.matmul %p, %v {precision = "tf32"} : (!s32, !x32) -> !x32
  %s2 = tc.matmul %o, %k {transpose_b, precision = "tf32"} : (!x32, !x32) -> !s32
  %p2 = linalg.softmax dimension(1) ins(%s2 : !s32) outs(%s2 : !s32) -> !s32
  %o2 = tc.matmul %p2, %v : (!s32, !x32) -> !x32
  return %o2 : !x32
}

// CHECK-LABEL: @dropout
// CHECK-NOT: tc.attention
func.func @dropout(%q: !x, %k: !x, %v: !x, %kept: !s) -> !x {
  %s = tc.matmul %q, %k {transpose_b} : (!x, !x) -> !s
  %p = linalg.softmax dimension(1) ins(%s : !s) outs(%s : !s) -> !s
  %dropped = arith.mulf %p, %kept : !s
  %o = tc.matmul %dropped, %v : (!s, !x) -> !x
  return %o : !x
}

// CHECK-LABEL: @symmetrised
// CHECK-NOT: tc.attention
func.func @symmetrised(%q: !x, %k: !x, %v: !x) -> !x {
  %s = tc.matmul %q, %k {transpose_b} : (!x, !x) -> !s
  %t = linalg.transpose ins(%s : !s) outs(%s : !s) permutation = [1, 0]
  %both = arith.addf %s, %t : !s
  %p = linalg.softmax dimension(1) ins(%both : !s) outs(%s : !s) -> !s
  %o = tc.matmul %p, %v : (!s, !x) -> !x
  return %o : !x
}

// CHECK-LABEL: @softmax_in_f64
// CHECK-NOT: tc.attention
func.func @softmax_in_f64(%q: !x32, %k: !x32, %v: !x32) -> !x32 {
  %s = tc.matmul %q, %k {transpose_b} : (!x32, !x32) -> !s32
  %wide = arith.extf %s : !s32 to !s64
  %exact = linalg.softmax dimension(1) ins(%wide : !s64) outs(%wide : !s64) -> !s64
  %p = arith.truncf %exact : !s64 to !s32
  %o = tc.matmul %p, %v : (!s32, !x32) -> !x32
  return %o : !x32
}
