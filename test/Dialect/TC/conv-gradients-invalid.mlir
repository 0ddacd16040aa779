// RUN: tc-opt %s -split-input-file -verify-diagnostics

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x3x4xf16>) {
  // expected-error @+1 {{needs one rank, from 3 to 5, for its input, filter and result}}
  %y = tc.conv_transpose %a, %b : (tensor<1x4x8xf16>, tensor<8x3x3x4xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{gives from 9 to 10 pixels along spatial dimension 0, but its result has 11}}
  %y = tc.conv_transpose %a, %b {strides = array<i64: 2>} : (tensor<1x4x8xf16>, tensor<8x3x4xf16>) -> tensor<1x11x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{needs 1 'sizes', one for each dynamic spatial size of its result, but has 0}}
  %y = tc.conv_transpose %a, %b : (tensor<1x4x8xf16>, tensor<8x3x4xf16>) -> tensor<1x?x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x0x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{has 0 pixels along spatial dimension 0, but needs from 1 to}}
  %y = tc.conv_transpose %a, %b : (tensor<1x0x8xf16>, tensor<8x3x4xf16>) -> tensor<1x2x4xf16>
  return
}

// -----

func.func @f(%a: tensor<2x4x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{has 2 images, but its result has 1}}
  %y = tc.conv_transpose %a, %b : (tensor<2x4x8xf16>, tensor<8x3x4xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<6x3x4xf16>) {
  // expected-error @+1 {{has 8 channels, but a filter for 6}}
  %y = tc.conv_transpose %a, %b : (tensor<1x4x8xf16>, tensor<6x3x4xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{has 2 input channels in each group, but a filter for 4}}
  %y = tc.conv_transpose %a, %b {groups = 2} : (tensor<1x4x8xf16>, tensor<8x3x4xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x4xf16>, %c: tensor<8xf16>) {
  // expected-error @+1 {{needs a bias with one value for each output channel}}
  %y = tc.conv_transpose %a, %b, %c : (tensor<1x4x8xf16>, tensor<8x3x4xf16>, tensor<8xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x4x8xf16>, %b: tensor<8x3x4xf16>) {
  // expected-error @+1 {{has no attribute 'algorithm'}}
  %y = tc.conv_transpose %a, %b {algorithm = "fft"} : (tensor<1x4x8xf16>, tensor<8x3x4xf16>) -> tensor<1x6x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x6x4xf16>, %b: tensor<1x5x8xf16>) {
  // expected-error @+1 {{needs the gradient of a 'tensor<1x4x8xf16>', but has a 'tensor<1x5x8xf16>'}}
  %y = tc.conv_weight_grad %a, %b : (tensor<1x6x4xf16>, tensor<1x5x8xf16>) -> tensor<8x3x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x6x4xf16>, %b: tensor<1x4x8xf16>) {
  // expected-error @+1 {{needs a filter with static spatial sizes}}
  %y = tc.conv_weight_grad %a, %b : (tensor<1x6x4xf16>, tensor<1x4x8xf16>) -> tensor<8x?x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x6x?xf16>, %b: tensor<1x4x8xf16>) {
  // expected-error @+1 {{needs an input with a static number of channels}}
  %y = tc.conv_weight_grad %a, %b : (tensor<1x6x?xf16>, tensor<1x4x8xf16>) -> tensor<8x3x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x2x4xf16>, %b: tensor<1x1x8xf16>) {
  // expected-error @+1 {{has a filter that spans 3 pixels along spatial dimension 0, but the padded image has only 2}}
  %y = tc.conv_weight_grad %a, %b : (tensor<1x2x4xf16>, tensor<1x1x8xf16>) -> tensor<8x3x4xf16>
  return
}

// -----

func.func @f(%a: tensor<1x6x4xf16>, %b: tensor<1x4x8xf16>) {
  // expected-error @+1 {{has no 'halo' in its schedule}}
  %y = tc.conv_weight_grad %a, %b {schedule = #tc.schedule<halo = true>} : (tensor<1x6x4xf16>, tensor<1x4x8xf16>) -> tensor<8x3x4xf16>
  return
}
