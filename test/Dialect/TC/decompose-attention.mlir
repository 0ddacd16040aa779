// RUN: tc-opt %s | tc-opt --tc-decompose-attention --tc-canonicalize --cse | FileCheck %s

!q = tensor<2x8x512x64xf16>
!k = tensor<2x2x512x64xf16>

// The heads of one KV head get a dimension, and a positive scale stays in the softmax.
// CHECK-LABEL: @causal
// CHECK: tensor.expand_shape {{.+}} into tensor<2x2x4x512x64xf16>
// CHECK: tc.group [2, 2, 4, 512, 64, 512, 64]
// CHECK: %[[SCORE:.+]] = tc.scores {{.+}} along [6] onto [3, 5]
// CHECK: %[[MASKED:.+]] = arith.select %{{.+}}, %[[SCORE]]
// CHECK: tc.attend %[[MASKED]], %{{.+}} along [5] onto [4] {softmax = 1.25{{0*}}e-01 : f32}
// CHECK-NOT: tc.group
func.func @causal(%q: !q, %k: !k, %v: !k) -> !q {
  %o = tc.attention %q, %k, %v {causal = "upper_left"} : (!q, !k, !k) -> !q
  return %o : !q
}

// With one query, those heads are the rows.
// CHECK-LABEL: @paged
// CHECK: %[[KEY:.+]] = tc.cache %{{.+}} length %{{.+}} page
// CHECK: tc.scores %{{.+}}, %[[KEY]] along [{{.}}] onto [2,
!token = tensor<2x8x1x64xf16>
!pool = tensor<?x2x16x64xf16>
func.func @paged(%q: !token, %k: !pool, %v: !pool, %n: tensor<2xi32>, %table: tensor<2x?xi64>) -> !token {
  %o = tc.attention %q, %k, %v lengths(%n) pages(%table)
      : (!token, !pool, !pool, tensor<2xi32>, tensor<2x?xi64>) -> !token
  return %o : !token
}

// Only the group of dQ looks for what the row sums lack.
// CHECK-LABEL: @remainders
// CHECK: tc.scores
// CHECK: %[[CHANGES:.+]] = tc.attend %[[DS:.+]], %[[K:[a-z0-9]+]] along
// CHECK: tc.reduce addf %[[DS]] along
// CHECK: %[[KEYS:.+]] = tc.attend %{{.+}}, %[[K]] along
// CHECK: math.fma %[[KEYS]], %{{.+}}, %[[CHANGES]]
// CHECK: tc.group
// CHECK-NOT: tc.reduce
func.func @remainders(%q: !q, %k: !k, %v: !k, %o: !q, %lse: tensor<2x8x512xf32>, %do: !q) -> (!q, !k) {
  %d:3 = tc.attention_backward %q, %k, %v, %o, %lse, %do
      : (!q, !k, !k, !q, tensor<2x8x512xf32>, !q) -> (!q, !k, !k)
  return %d#0, %d#1 : !q, !k
}

// dV alone needs one product of each kind, and sums over the heads too.
// CHECK-LABEL: @only_dv
// CHECK: tc.scores
// CHECK-NOT: tc.scores
// CHECK: tc.attend %{{.+}} along [{{., .}}] onto [3] :
// CHECK-NOT: tc.scores
func.func @only_dv(%q: !q, %k: !k, %lse: tensor<2x8x512xf32>) -> !k {
  %d:3 = tc.attention_backward %q, %k, %k, %q, %lse, %q
      : (!q, !k, !k, !q, tensor<2x8x512xf32>, !q) -> (!q, !k, !k)
  return %d#2 : !k
}
