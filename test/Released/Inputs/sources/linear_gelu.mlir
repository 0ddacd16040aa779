// A linear layer with bias, GELU and a residual. It compiles to one launch that
// writes its result once, for any number of tokens.
//
// tc-run examples/linear_gelu.mlir --check --input=200x768xbf16 \
//     --input=1024x768xbf16 --input=1024xf32 --input=200x1024xbf16
#all = affine_map<(m, n) -> (m, n)>

func.func @linear_gelu(%x: tensor<?x768xbf16>, %w: tensor<1024x768xbf16>,
                       %bias: tensor<1024xf32>, %residual: tensor<?x1024xbf16>)
    -> tensor<?x1024xbf16> {
  %h = tc.matmul %x, %w, %bias {transpose_b}
      : (tensor<?x768xbf16>, tensor<1024x768xbf16>, tensor<1024xf32>)
      -> tensor<?x1024xf32>

  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %inverse_sqrt2 = arith.constant 0.70710678 : f32
  %y = linalg.generic {indexing_maps = [#all, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%h : tensor<?x1024xf32>) outs(%residual : tensor<?x1024xbf16>) {
  ^bb0(%v: f32, %r: bf16):
    %scaled = arith.mulf %v, %inverse_sqrt2 : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %erf, %one : f32
    %halved = arith.mulf %v, %half : f32
    %gelu = arith.mulf %halved, %gate : f32
    %wide = arith.extf %r : bf16 to f32
    %sum = arith.addf %gelu, %wide : f32
    %narrow = arith.truncf %sum : f32 to bf16
    linalg.yield %narrow : bf16
  } -> tensor<?x1024xbf16>
  return %y : tensor<?x1024xbf16>
}
