// RUN: tc-opt %s -split-input-file -verify-diagnostics

func.func @depth(%a: tensor<8x16xf16>) {
  // expected-error @+1 {{has K = 16 in A, but K = 8 in B}}
  %0 = tc.matmul %a, %a : (tensor<8x16xf16>, tensor<8x16xf16>) -> tensor<8x16xf32>
  return
}

// -----

func.func @rank(%a: tensor<8xf16>) {
  // expected-error @+1 {{needs operands of rank 2 or more, but has ranks 1 and 1}}
  %0 = tc.matmul %a, %a : (tensor<8xf16>, tensor<8xf16>) -> tensor<f32>
  return
}

// -----

func.func @result(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{computes a 'tensor<8x8xf32>', but its result is a 'tensor<8x4xf32>'}}
  %0 = tc.matmul %a, %a : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x4xf32>
  return
}

// -----

func.func @batches(%a: tensor<2x8x8xf16>, %b: tensor<3x8x8xf16>) {
  // expected-error @+1 {{cannot broadcast the batches}}
  %0 = tc.matmul %a, %b : (tensor<2x8x8xf16>, tensor<3x8x8xf16>) -> tensor<3x8x8xf32>
  return
}

// -----

func.func @c_shape(%a: tensor<8x8xf16>, %c: tensor<4xf32>) {
  // expected-error @+1 {{cannot broadcast C}}
  %0 = tc.matmul %a, %a, %c : (tensor<8x8xf16>, tensor<8x8xf16>, tensor<4xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @c_type(%a: tensor<8x8xf16>, %c: tensor<8xbf16>) {
  // expected-error @+1 {{needs a C of 'f16' or 'f32', but has 'bf16'}}
  %0 = tc.matmul %a, %a, %c : (tensor<8x8xf16>, tensor<8x8xf16>, tensor<8xbf16>) -> tensor<8x8xf32>
  return
}

// -----

func.func @mixed(%a: tensor<8x8xf16>, %b: tensor<8x8xbf16>) {
  // expected-error @+1 {{needs one element type for A and B}}
  %0 = tc.matmul %a, %b : (tensor<8x8xf16>, tensor<8x8xbf16>) -> tensor<8x8xf32>
  return
}

// -----

func.func @kind(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{cannot make a result of 'i32' from 'f16'}}
  %0 = tc.matmul %a, %a : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xi32>
  return
}

// -----

func.func @misspelt(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{has no attribute 'transposeB'}}
  %0 = tc.matmul %a, %a {transposeB} : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf32>
  return
}

// -----

func.func @choice(%a: tensor<8x8xf32>) {
  // expected-error @+1 {{'precision' is "f16", but must be one of f32, tf32}}
  %0 = tc.matmul %a, %a {precision = "f16"} : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

func.func @twice(%a: tensor<8x8xf16>, %x: f32) {
  // expected-error @+1 {{has a factor both as an operand and as an attribute}}
  %0 = tc.matmul %a, %a alpha(%x) {alpha = 2.0 : f32} : (tensor<8x8xf16>, tensor<8x8xf16>, f32) -> tensor<8x8xf32>
  return
}

// -----

// expected-error @+1 {{'tile' needs 3 values, but has 4}}
#long = #tc.schedule<tile = [128, 256, 64, 1]>

// -----

func.func @no_depth(%a: tensor<8x8xf16>) {
  // expected-error @+1 {{needs M, N and K in the 'tile' of its schedule, but has 2 values}}
  %0 = tc.matmul %a, %a {schedule = #tc.schedule<tile = [128, 256]>} : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf32>
  return
}

// -----

// expected-error @+1 {{'stages' takes values from 1 to 32, but has 0}}
#none = #tc.schedule<stages = 0>

// -----

// expected-error @+1 {{unknown chip 'sm_42'; the supported chips are sm_70}}
module attributes {tc.chip = "sm_42"} {}

// -----

// expected-error @+1 {{'tc.chip' must be a string, on a module}}
func.func private @chip() attributes {tc.chip = "sm_80"}

// -----

// expected-error @+1 {{'tc.in_place' belongs on a lowered function}}
func.func private @in_place() attributes {tc.in_place = array<i64: 0>}

// -----

// expected-error @+1 {{'tc.batch_invariant' takes no value, and belongs on a module or a function}}
%0 = arith.constant {tc.batch_invariant} 0 : i32

// -----

// expected-error @+1 {{argument 0 has 'tc.parameters', but may have only 'tc.parameter' or 'tc.result', with no value}}
func.func private @misspelt(tensor<8xf32> {tc.parameters})

// -----

// expected-error @+1 {{argument 0 has 'tc.parameter', but may have only}}
func.func private @with_value(tensor<8xf32> {tc.parameter = false})

// -----

func.func @axis(%a: tensor<8xf32>) {
  // expected-error @+1 {{has axis -2, but the rank is 1}}
  %0 = tc.cumsum %a {axis = -2} : tensor<8xf32>
  return
}

// -----

func.func @scalar_schedule(%a: f32) {
  // expected-error @+1 {{'tc.schedule' must be a #tc.schedule, on an op that computes a tensor}}
  %0 = math.exp %a {tc.schedule = #tc.schedule<warps = [2, 1]>} : f32
  return
}

// -----

func.func @real_from_complex(%a: tensor<8x8xcomplex<f32>>) {
  // expected-error @+1 {{cannot make a result of 'f32' from 'complex<f32>'}}
  %0 = tc.matmul %a, %a : (tensor<8x8xcomplex<f32>>, tensor<8x8xcomplex<f32>>) -> tensor<8x8xf32>
  return
}

// -----

!t = tensor<8x8xcomplex<f32>>
func.func @complex_strassen(%a: !t) {
  // expected-error @+1 {{takes the algorithm "strassen" only for real operands}}
  %0 = tc.matmul %a, %a {algorithm = "strassen"} : (!t, !t) -> !t
  return
}
