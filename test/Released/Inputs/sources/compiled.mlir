// The functions whose tile IR, lowered modules and objects are in ../compiled. Between them they
// call all that version 1 of the runtime's ABI has.

func.func @product(%a: tensor<?x32xf16>, %b: tensor<32x16xf16>, %alpha: f32) -> tensor<?x16xf32> {
  %y = tc.matmul %a, %b alpha(%alpha) {schedule = #tc.schedule<tile = [64, 16, 32]>}
      : (tensor<?x32xf16>, tensor<32x16xf16>, f32) -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}

func.func @split_k_sm_80(%a: tensor<16x128xf16>, %b: tensor<128x16xf16>) -> tensor<16x16xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [16, 16, 32], split = 2>}
      : (tensor<16x128xf16>, tensor<128x16xf16>) -> tensor<16x16xf32>
  return %y : tensor<16x16xf32>
}

func.func @conv(%x: tensor<1x8x8x8xf32>, %w: tensor<8x3x3x8xf32>) -> tensor<1x8x8x8xf32> {
  %y = tc.conv %x, %w {precision = "tf32", padding = array<i64: 1, 1, 1, 1>,
      schedule = #tc.schedule<tile = [64, 8, 8], halo = false>}
      : (tensor<1x8x8x8xf32>, tensor<8x3x3x8xf32>) -> tensor<1x8x8x8xf32>
  return %y : tensor<1x8x8x8xf32>
}

func.func @fft_sm_80(%x: tensor<2x37xcomplex<f32>>) -> tensor<2x37xcomplex<f32>> {
  %y = tc.fft %x : (tensor<2x37xcomplex<f32>>) -> tensor<2x37xcomplex<f32>>
  return %y : tensor<2x37xcomplex<f32>>
}

func.func @softmax(%table: tensor<10x32xf32>, %ids: tensor<8x1xi32>) -> tensor<8x32xf32> {
  %x = tensor.gather %table[%ids] gather_dims([0])
      : (tensor<10x32xf32>, tensor<8x1xi32>) -> tensor<8x32xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<8x32xf32>)
      outs(%x : tensor<8x32xf32>) -> tensor<8x32xf32>
  return %y : tensor<8x32xf32>
}
