// RUN: tc-opt %s --split-input-file --verify-diagnostics --tc-check-shapes --tc-decompose-fft

!t = tensor<16777217xcomplex<f32>>
func.func @too_long(%x: !t) -> !t {
  // expected-error @+1 {{has a length of 16777217 along axis 0, but a length is from 1 to the limit of 16777216 (2^24)}}
  %y = tc.fft %x : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<4x0xcomplex<f32>>
func.func @empty(%x: !t) -> !t {
  // expected-error @+1 {{has a length of 0 along axis 1}}
  %y = tc.fft %x : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<4x?xcomplex<f32>>
func.func @dynamic(%x: !t) -> !t {
  // expected-error @+1 {{needs a static length along axis 1}}
  %y = tc.fft %x : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<4x8xcomplex<f32>>
func.func @twice(%x: !t) -> !t {
  // expected-error @+1 {{has axis 1 twice}}
  %y = tc.fft %x {axes = array<i64: 1, -1>} : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<complex<f32>>
func.func @no_axis(%x: !t) -> !t {
  // expected-error @+1 {{has axis -1, but the rank is 0}}
  %y = tc.fft %x : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<2x2x2x2xcomplex<f32>>
func.func @four_axes(%x: !t) -> !t {
  // expected-error @+1 {{takes 1 to 3 axes, but has 4}}
  %y = tc.fft %x {axes = array<i64: 0, 1, 2, 3>} : (!t) -> !t
  return %y : !t
}

// -----

func.func @integers(%x: tensor<8xi32>) -> tensor<5xcomplex<f32>> {
  // expected-error @+1 {{takes f16, bf16, f32 or f64, real or complex, but has 'i32'}}
  %y = tc.fft %x : (tensor<8xi32>) -> tensor<5xcomplex<f32>>
  return %y : tensor<5xcomplex<f32>>
}

// -----

func.func @narrower(%x: tensor<8xf64>) -> tensor<5xcomplex<f32>> {
  // expected-error @+1 {{cannot make a result of 'f32' from 'f64'}}
  %y = tc.fft %x : (tensor<8xf64>) -> tensor<5xcomplex<f32>>
  return %y : tensor<5xcomplex<f32>>
}

// -----

!t = tensor<8xcomplex<f32>>
func.func @wide_scale(%x: !t, %s: f64) -> !t {
  // expected-error @+1 {{takes a scale of f64 only for data of f64}}
  %y = tc.fft %x scale(%s) : (!t, f64) -> !t
  return %y : !t
}

// -----

func.func @narrowed(%x: tensor<8xf32>) -> tensor<5xcomplex<f16>> {
  // expected-error @+1 {{cannot make a result of 'f16' from 'f32'}}
  %y = tc.fft %x : (tensor<8xf32>) -> tensor<5xcomplex<f16>>
  return %y : tensor<5xcomplex<f16>>
}

// -----

func.func @whole_spectrum(%x: tensor<8xf32>) -> tensor<8xcomplex<f32>> {
  // expected-error @+1 {{computes a 'tensor<5xcomplex<f32>>'}}
  %y = tc.fft %x : (tensor<8xf32>) -> tensor<8xcomplex<f32>>
  return %y : tensor<8xcomplex<f32>>
}

// -----

func.func @short_spectrum(%x: tensor<4xcomplex<f32>>) -> tensor<8xf32> {
  // expected-error @+1 {{needs a 'tensor<5xcomplex<f32>>' for its result}}
  %y = tc.fft %x {inverse} : (tensor<4xcomplex<f32>>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @forward_to_real(%x: tensor<5xcomplex<f32>>) -> tensor<8xf32> {
  // expected-error @+1 {{gives a real result only with 'inverse'}}
  %y = tc.fft %x : (tensor<5xcomplex<f32>>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

!t = tensor<8xcomplex<f32>>
func.func @norm(%x: !t) -> !t {
  // expected-error @+1 {{'norm' is "unitary"}}
  %y = tc.fft %x {norm = "unitary"} : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<8xcomplex<f32>>
func.func @two_scales(%x: !t, %s: f32) -> !t {
  // expected-error @+1 {{has a scale both as an operand and as an attribute}}
  %y = tc.fft %x scale(%s) {scale = 2.0 : f32} : (!t, f32) -> !t
  return %y : !t
}

// -----

!t = tensor<8xcomplex<f32>>
func.func @field_of_a_product(%x: !t) -> !t {
  // expected-error @+1 {{has no 'tile' or 'band' in its schedule}}
  %y = tc.fft %x {schedule = #tc.schedule<band = 2>} : (!t) -> !t
  return %y : !t
}

// -----

!t = tensor<8x8xf32>
func.func @field_of_a_transform(%x: !t) -> !t {
  // expected-error @+1 {{has no 'passes', 'radices' or 'strip' in its schedule}}
  %y = tc.matmul %x, %x {schedule = #tc.schedule<strip = 2>} : (!t, !t) -> !t
  return %y : !t
}

// -----

!t = tensor<8x8xcomplex<f32>>
func.func @radices_of_two_axes(%x: !t) -> !t {
  // expected-error @+1 {{takes 'passes' and 'radices' only with one axis}}
  %y = tc.fft %x {axes = array<i64: 0, 1>, schedule = #tc.schedule<radices = [8]>} : (!t) -> !t
  return %y : !t
}

// -----

func.func @short_table() {
  // expected-error @+1 {{twice as many points less one}}
  %table = tc.chirp_spectrum {length = 101 : i64, factors = array<i64: 200>} : memref<200xi64>
  return
}
