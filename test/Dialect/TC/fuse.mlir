// RUN: tc-opt %s --tc-decompose --convert-linalg-to-tc --cse --tc-fuse --mlir-print-local-scope | FileCheck %s
// RUN: tc-opt %s --tc-decompose --convert-linalg-to-tc --cse --tc-fuse=explain -verify-diagnostics -o /dev/null

!in = tensor<8x8xf16>
!out = tensor<8x8xf32>

// CHECK-LABEL: @diamond
// CHECK: %[[ONE:.*]] = tc.group
// CHECK-NOT: tc.group
// CHECK: return %[[ONE]]
func.func @diamond(%a: !in) -> !out {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %left = math.absf %x : !out
  %right = arith.negf %x : !out
  %y = arith.mulf %left, %right : !out
  return %y : !out
}

// CHECK-LABEL: @gate
// CHECK: tc.group [8, 8, 8] ins(%arg0, %arg{{[12]}}, %arg{{[12]}} :
// CHECK-COUNT-2: tc.contract
// CHECK-NOT: tc.group
func.func @gate(%a: !in, %w: !in, %v: !in) -> !out {
  %g = tc.matmul %a, %w : (!in, !in) -> !out
  %u = tc.matmul %a, %v : (!in, !in) -> !out
  %y = arith.mulf %g, %u : !out
  return %y : !out
}

// A product that is also returned is computed once.
// CHECK-LABEL: @two_users
// CHECK: %[[BOTH:.*]]:2 = tc.group
// CHECK-NOT: tc.group
// CHECK: return %[[BOTH]]#1, %[[BOTH]]#0
func.func @two_users(%a: !in) -> (!out, !out) {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %y = arith.negf %x : !out
  return %x, %y : !out, !out
}

// CHECK-LABEL: @transposed_factor
// CHECK-NEXT: tc.group [8, 8, 8] ins(%arg0, %arg1 : {{.*}} -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>,
func.func @transposed_factor(%a: !in, %b: !in) -> !out {
  %t = linalg.transpose ins(%b : !in) outs(%b : !in) permutation = [1, 0]
  %x = tc.matmul %a, %t : (!in, !in) -> !out
  return %x : !out
}

// CHECK-LABEL: @through_expand
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg1
// CHECK: %[[Y:.*]] = tc.group [8, 8, 8] ins(%[[FLAT]],
// CHECK: %[[R:.*]] = tensor.expand_shape %[[Y]]
// CHECK-NEXT: return %[[R]]
func.func @through_expand(%a: !in, %residual: tensor<2x4x8xf32>) -> tensor<2x4x8xf32> {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %e = tensor.expand_shape %x [[0, 1], [2]] output_shape [2, 4, 8] : !out into tensor<2x4x8xf32>
  %y = arith.addf %e, %residual : tensor<2x4x8xf32>
  return %y : tensor<2x4x8xf32>
}

// The op between two GEMMs could join either, and joins the first.
// CHECK-LABEL: @epilogue_before_prologue
// CHECK: tc.contract
// CHECK: math.absf
// CHECK: tc.group
// CHECK: math.exp
// CHECK: tc.contract
// CHECK-NOT: tc.group
func.func @epilogue_before_prologue(%a: !in) -> !out {
  // expected-note @+1 {{the producer is here}}
  %x = tc.matmul %a, %a : (!in, !in) -> !in
  %left = math.absf %x : !in
  %right = math.exp %a : !in
  // expected-remark @+1 {{not fused with a producer: the consumer reads each element many times}}
  %y = tc.matmul %left, %right : (!in, !in) -> !out
  return %y : !out
}

// The slice stands between the two, and moves behind the merged group.
// CHECK-LABEL: @moved_user
// CHECK: %[[BOTH:.*]]:2 = tc.group
// CHECK: tc.contract
// CHECK: tc.reduce addf %{{.*}} along [1]
// CHECK-NOT: tc.group
// CHECK: tensor.extract_slice %[[BOTH]]#1
func.func @moved_user(%a: !in, %init: tensor<8xf32>) -> (tensor<2x8xf32>, tensor<8xf32>) {
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %top = tensor.extract_slice %x[0, 0] [2, 8] [1, 1] : !out to tensor<2x8xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : !out) outs(%init : tensor<8xf32>) dimensions = [1]
  return %top, %sums : tensor<2x8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @cycle
// CHECK-COUNT-2: tc.group
func.func @cycle(%a: !in, %c: !out) -> !out {
  // expected-note @+1 {{the producer is here}}
  %x = tc.matmul %a, %a : (!in, !in) -> !out
  %top = tensor.extract_slice %x[0, 0] [2, 8] [1, 1] : !out to tensor<2x8xf32>
  %other = tensor.insert_slice %top into %c[6, 0] [2, 8] [1, 1] : tensor<2x8xf32> into !out
  // expected-remark @+1 {{the consumer also needs the producer through another op}}
  %y = arith.addf %x, %other : !out
  return %y : !out
}

// CHECK-LABEL: @rows_and_columns
// CHECK-COUNT-2: tc.group
func.func @rows_and_columns(%x: !out) -> !out {
  // expected-note @+1 {{the producer is here}}
  %rows = linalg.softmax dimension(1) ins(%x : !out) outs(%x : !out) -> !out
  // expected-remark @+1 {{must all run along the same dimensions}}
  %y = linalg.softmax dimension(0) ins(%rows : !out) outs(%x : !out) -> !out
  return %y : !out
}

// Each of the 64 rows of tiles would compute all of B again.
// CHECK-LABEL: @does_not_pay
// CHECK-COUNT-2: tc.group
!large = tensor<8192x8192xf16>
func.func @does_not_pay(%a: !large) -> !large {
  // expected-note @+1 {{the producer is here}}
  %b = math.exp %a : !large
  // expected-remark-re @+1 {{by an estimate it would add {{[0-9.]+}} us, and save {{[0-9.]+}} us}}
  %y = tc.matmul %a, %b : (!large, !large) -> !large
  return %y : !large
}
