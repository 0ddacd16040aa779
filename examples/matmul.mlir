// tc-run examples/matmul.mlir --check
func.func @matmul(%a: tensor<1024x512xf16>, %b: tensor<512x1024xf16>)
    -> tensor<1024x1024xf32> {
  %d = tc.matmul %a, %b
      : (tensor<1024x512xf16>, tensor<512x1024xf16>) -> tensor<1024x1024xf32>
  return %d : tensor<1024x1024xf32>
}
