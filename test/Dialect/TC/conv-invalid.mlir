// RUN: tc-opt %s --tc-decompose-conv -split-input-file -verify-diagnostics

func.func @f(%x: tensor<8x8xf16>, %w: tensor<8x8xf16>) {
  // expected-error @+1 {{needs one rank, from 3 to 5}}
  %y = tc.conv %x, %w : (tensor<8x8xf16>, tensor<8x8xf16>) -> tensor<8x8xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x?x8xf16>) {
  // expected-error @+1 {{needs a filter with static spatial sizes}}
  %y = tc.conv %x, %w : (tensor<1x9x8xf16>, tensor<4x?x8xf16>) -> tensor<1x?x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{'strides' needs 1 values, but has 2}}
  %y = tc.conv %x, %w {strides = array<i64: 1, 1>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{'padding' needs 2 values, but has 1}}
  %y = tc.conv %x, %w {padding = array<i64: 0>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{'dilations' takes values from 1 to 268435456, but has 0}}
  %y = tc.conv %x, %w {dilations = array<i64: 0>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{'padding' takes values from 0 to 268435456, but has -1}}
  %y = tc.conv %x, %w {padding = array<i64: 1, -1>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{has a filter that spans 11 pixels along spatial dimension 0, but the padded image has only 9}}
  %y = tc.conv %x, %w {dilations = array<i64: 5>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x0x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{has 0 pixels along spatial dimension 0}}
  %y = tc.conv %x, %w {padding = array<i64: 2, 2>} : (tensor<1x0x8xf16>, tensor<4x3x8xf16>) -> tensor<1x2x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{cannot divide 8 input channels into 3 groups}}
  %y = tc.conv %x, %w {groups = 3} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{has 4 input channels in each group, but a filter for 8}}
  %y = tc.conv %x, %w {groups = 2} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{computes a 'tensor<1x4x4xf16>', but its result is a 'tensor<1x7x4xf16>'}}
  %y = tc.conv %x, %w {strides = array<i64: 2>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>, %b: tensor<8xf16>) {
  // expected-error @+1 {{needs a bias with one value for each output channel}}
  %y = tc.conv %x, %w, %b : (tensor<1x9x8xf16>, tensor<4x3x8xf16>, tensor<8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>, %b: tensor<4xf32>) {
  // expected-error @+1 {{needs a bias of 'f16' or 'f16', but has 'f32'}}
  %y = tc.conv %x, %w, %b : (tensor<1x9x8xf16>, tensor<4x3x8xf16>, tensor<4xf32>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xbf16>) {
  // expected-error @+1 {{needs one element type for the input and the filter}}
  %y = tc.conv %x, %w : (tensor<1x9x8xf16>, tensor<4x3x8xbf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{has no attribute 'stride'}}
  %y = tc.conv %x, %w {stride = array<i64: 1>} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{'layout' is "nhwc", but must be one of}}
  %y = tc.conv %x, %w {layout = "nhwc"} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{cannot use the algorithm "winograd": it needs a 3x3 filter, not one of 3}}
  %y = tc.conv %x, %w {algorithm = "winograd"} : (tensor<1x9x8xf16>, tensor<4x3x8xf16>) -> tensor<1x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x9x8xf16>, %w: tensor<4x3x3x8xf16>) {
  // expected-error @+1 {{it needs strides and dilations of 1, not a stride of 2}}
  %y = tc.conv %x, %w {algorithm = "winograd", strides = array<i64: 2, 1>} : (tensor<1x9x9x8xf16>, tensor<4x3x3x8xf16>) -> tensor<1x4x7x4xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x8xi8>, %w: tensor<4x3x8xi8>) {
  // expected-error @+1 {{cannot use the algorithm "fft": it needs operands of f16, bf16 or f32, not i8}}
  %y = tc.conv %x, %w {algorithm = "fft"} : (tensor<1x9x8xi8>, tensor<4x3x8xi8>) -> tensor<1x7x4xi32>
  return
}

// -----

func.func @f(%x: tensor<1x?x8xf16>, %w: tensor<4x3x8xf16>) {
  // expected-error @+1 {{it needs static sizes, but for the batch}}
  %y = tc.conv %x, %w {algorithm = "fft"} : (tensor<1x?x8xf16>, tensor<4x3x8xf16>) -> tensor<1x?x4xf16>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs dense values in the form that its result has in memory}}
  %table = tc.table dense<[1.0, 2.0]> : tensor<2xf32> -> memref<3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x9x1xf16>, %w: tensor<1x3x1xf16>) {
  // expected-error @+1 {{"fft" has no matrix product}}
  %y = tc.conv %x, %w {algorithm = "fft", schedule = #tc.schedule<stages = 2>} : (tensor<1x9x1xf16>, tensor<1x3x1xf16>) -> tensor<1x7x1xf16>
  return
}

// -----

func.func @f(%x: tensor<1x9x2xf16>, %w: tensor<1x3x2xf16>) {
  // expected-error @+1 {{has a 'halo' in its schedule, which only "implicit_gemm" takes}}
  %y = tc.conv %x, %w {algorithm = "fft", schedule = #tc.schedule<halo = true>} : (tensor<1x9x2xf16>, tensor<1x3x2xf16>) -> tensor<1x7x1xf16>
  return
}
