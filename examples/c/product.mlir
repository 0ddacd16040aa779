// alpha * A·B, for any number of rows.
func.func @product(%a: tensor<?x32xf32>, %b: tensor<32x16xf32>, %alpha: f32) -> tensor<?x16xf32> {
  %d = tc.matmul %a, %b alpha(%alpha) : (tensor<?x32xf32>, tensor<32x16xf32>, f32) -> tensor<?x16xf32>
  return %d : tensor<?x16xf32>
}
