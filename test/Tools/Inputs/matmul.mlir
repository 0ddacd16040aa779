func.func @matmul(%a: tensor<128x64xf16>, %b: tensor<64x256xf16>) -> tensor<128x256xf32> {
  %d = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x256xf16>) -> tensor<128x256xf32>
  return %d : tensor<128x256xf32>
}
