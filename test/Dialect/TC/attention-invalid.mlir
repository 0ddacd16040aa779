// RUN: tc-opt %s --split-input-file --verify-diagnostics --tc-decompose-attention

!x = tensor<2x8x64xf16>
func.func @rank(%x: !x) {
  // expected-error @+1 {{needs the batch, heads, length and head size in Q, but has 'tensor<2x8x64xf16>'}}
  %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x?xf16>
func.func @dynamic_head_size(%x: !x) {
  // expected-error @+1 {{needs static heads and a static head size}}
  %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x264xf16>
func.func @large_head(%x: !x) {
  // expected-error @+1 {{has a head size of 264 in Q, but takes 1 to 256}}
  %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x
  return
}

// -----

!q = tensor<1x8x8x64xf16>
!k = tensor<1x3x8x64xf16>
func.func @groups(%q: !q, %k: !k) {
  // expected-error @+1 {{has 8 heads in Q, which must be a positive multiple of the 3 in K}}
  %o = tc.attention %q, %k, %k : (!q, !k, !k) -> !q
  return
}

// -----

!x = tensor<1x1x8x64xf16>
!v = tensor<1x1x9x64xf16>
func.func @values(%x: !x, %v: !v) {
  // expected-error @+1 {{needs a V of 'tensor<1x1x8x64xf16>', but has 'tensor<1x1x9x64xf16>'}}
  %o = tc.attention %x, %x, %v : (!x, !x, !v) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @mask(%x: !x, %mask: tensor<8x4xi1>) {
  // expected-error @+1 {{cannot broadcast its mask, a 'tensor<8x4xi1>', to the scores, a 'tensor<1x1x8x8xi1>'}}
  %o = tc.attention %x, %x, %x, %mask : (!x, !x, !x, tensor<8x4xi1>) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @integer_mask(%x: !x, %mask: tensor<8x8xi8>) {
  // expected-error @+1 {{needs a mask of i1 or of floats, but has 'i8'}}
  %o = tc.attention %x, %x, %x, %mask : (!x, !x, !x, tensor<8x8xi8>) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @causal(%x: !x) {
  // expected-error @+1 {{'causal' is "true", but must be one of none, upper_left, lower_right}}
  %o = tc.attention %x, %x, %x {causal = "true"} : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @misspelt(%x: !x) {
  // expected-error @+1 {{has no attribute 'is_causal'}}
  %o = tc.attention %x, %x, %x {is_causal} : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @window(%x: !x) {
  // expected-error @+1 {{needs two values in 'window'}}
  %o = tc.attention %x, %x, %x {window = array<i64: 4>} : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @softcap(%x: !x) {
  // expected-error @+1 {{needs a 'softcap' that is positive and finite in f32}}
  %o = tc.attention %x, %x, %x {softcap = 0.0} : (!x, !x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
!pool = tensor<5x1x?x64xf16>
func.func @page_size(%x: !x, %pool: !pool, %table: tensor<1x4xi32>) {
  // expected-error @+1 {{needs one static, positive page size in K and V}}
  %o = tc.attention %x, %pool, %pool pages(%table) : (!x, !pool, !pool, tensor<1x4xi32>) -> !x
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @region(%x: !x) {
  // expected-error @+1 {{needs a region that takes an f32 score and its batch, head, row and column}}
  %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x {
  ^bb0(%s: f32):
    tc.yield %s : f32
  }
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @assertion(%x: !x, %ok: i1) {
  %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x {
  ^bb0(%s: f32, %b: index, %h: index, %i: index, %j: index):
    // expected-error @+1 {{cannot be part of a score function}}
    cf.assert %ok, "no"
    tc.yield %s : f32
  }
  return
}

// -----

!x = tensor<1x1x8x64xf16>
func.func @derivative(%x: !x, %lse: tensor<1x1x8xf32>) -> !x {
  %d:3 = tc.attention_backward %x, %x, %x, %x, %lse, %x
      : (!x, !x, !x, !x, tensor<1x1x8xf32>, !x) -> (!x, !x, !x) {
  ^bb0(%s: f32, %b: index, %h: index, %i: index, %j: index):
    // expected-error @+1 {{has no derivative that attention's backward pass knows}}
    %y = math.acosh %s : f32
    tc.yield %y : f32
  }
  return %d#0 : !x
}

// -----

!x = tensor<1x1x8x64xbf16>
module attributes {tc.chip = "sm_75"} {
  func.func @chip(%x: !x) -> !x {
    // expected-error @+1 {{sm_75 has no Tensor Cores for bf16}}
    %o = tc.attention %x, %x, %x : (!x, !x, !x) -> !x
    return %o : !x
  }
}
