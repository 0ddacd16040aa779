// Each function has the records that the released tuner wrote for it, in the folder of its name.

#all = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>
#row = affine_map<(m, n) -> (m)>

func.func @gemm(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_f16_result(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf16> {
  %y = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @gemm_transposed(%a: tensor<64x128xbf16>, %b: tensor<128x64xbf16>)
    -> tensor<128x128xbf16> {
  %y = tc.matmul %a, %b {transpose_a, transpose_b}
      : (tensor<64x128xbf16>, tensor<128x64xbf16>) -> tensor<128x128xbf16>
  return %y : tensor<128x128xbf16>
}

func.func @gemm_dynamic(%a: tensor<?x64xf16>, %b: tensor<64x128xf16>) -> tensor<?x128xf32> {
  %y = tc.matmul %a, %b : (tensor<?x64xf16>, tensor<64x128xf16>) -> tensor<?x128xf32>
  return %y : tensor<?x128xf32>
}

func.func @gemm_misaligned(%a: tensor<100x70xf16>, %b: tensor<70x90xf16>) -> tensor<100x90xf32> {
  %y = tc.matmul %a, %b : (tensor<100x70xf16>, tensor<70x90xf16>) -> tensor<100x90xf32>
  return %y : tensor<100x90xf32>
}

func.func @gemm_given_stages(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>)
    -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<stages = 3>}
      : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_fewest_launches(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>)
    -> tensor<128x128xf32> attributes {tc.fewest_launches} {
  %y = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_bias(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %c: tensor<128xf16>)
    -> tensor<128x128xf16> {
  %y = tc.matmul %a, %b, %c
      : (tensor<128x64xf16>, tensor<64x128xf16>, tensor<128xf16>) -> tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @gemm_alpha_beta(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %c: tensor<128x128xf16>)
    -> tensor<128x128xf16> {
  %y = tc.matmul %a, %b, %c {alpha = 2.0 : f32, beta = 3.0 : f32}
      : (tensor<128x64xf16>, tensor<64x128xf16>, tensor<128x128xf16>) -> tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @gemm_alpha_operand(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %alpha: f32)
    -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b alpha(%alpha)
      : (tensor<128x64xf16>, tensor<64x128xf16>, f32) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_relu(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf16> {
  %d = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf16>
  %zero = arith.constant dense<0.0> : tensor<128x128xf16>
  %y = arith.maximumf %d, %zero : tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @gemm_bias_gelu_residual(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>,
    %bias: tensor<128xf32>, %residual: tensor<128x128xf16>) -> tensor<128x128xf16> {
  %d = tc.matmul %a, %b, %bias
      : (tensor<128x64xf16>, tensor<64x128xf16>, tensor<128xf32>) -> tensor<128x128xf32>
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %inverse_sqrt2 = arith.constant 0.70710678 : f32
  %y = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%d : tensor<128x128xf32>) outs(%residual : tensor<128x128xf16>) {
  ^bb0(%v: f32, %r: f16):
    %scaled = arith.mulf %v, %inverse_sqrt2 : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %erf, %one : f32
    %halved = arith.mulf %v, %half : f32
    %gelu = arith.mulf %halved, %gate : f32
    %wide = arith.extf %r : f16 to f32
    %sum = arith.addf %gelu, %wide : f32
    %narrow = arith.truncf %sum : f32 to f16
    linalg.yield %narrow : f16
  } -> tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @gemm_causal_mask(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf32> {
  %d = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  %zero = arith.constant 0.0 : f32
  %y = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%d : tensor<128x128xf32>) {
  ^bb0(%v: f32):
    %m = linalg.index 0 : index
    %n = linalg.index 1 : index
    %seen = arith.cmpi ule, %n, %m : index
    %masked = arith.select %seen, %v, %zero : f32
    linalg.yield %masked : f32
  } -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_lookup(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %table: tensor<10x128xf32>,
    %ids: tensor<128xi32>) -> tensor<128x128xf32> {
  %d = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  %y = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<128xi32>) outs(%d : tensor<128x128xf32>) {
  ^bb0(%id: i32, %v: f32):
    %m = arith.index_cast %id : i32 to index
    %n = linalg.index 1 : index
    %entry = tensor.extract %table[%m, %n] : tensor<10x128xf32>
    %sum = arith.addf %v, %entry : f32
    linalg.yield %sum : f32
  } -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_slice_in_place(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>,
    %c: tensor<128x256xf32>) -> tensor<128x256xf32> {
  %old = tensor.extract_slice %c[0, 2] [128, 128] [1, 1]
      : tensor<128x256xf32> to tensor<128x128xf32>
  %d = tc.matmul %a, %b, %old
      : (tensor<128x64xf16>, tensor<64x128xf16>, tensor<128x128xf32>) -> tensor<128x128xf32>
  %y = tensor.insert_slice %d into %c[0, 2] [128, 128] [1, 1]
      : tensor<128x128xf32> into tensor<128x256xf32>
  return %y : tensor<128x256xf32>
}

func.func @gemm_column_major_result(%a: tensor<192x64xf16>, %b: tensor<64x128xf16>)
    -> tensor<128x192xf32> {
  %d = tc.matmul %a, %b : (tensor<192x64xf16>, tensor<64x128xf16>) -> tensor<192x128xf32>
  %empty = tensor.empty() : tensor<128x192xf32>
  %y = linalg.transpose ins(%d : tensor<192x128xf32>) outs(%empty : tensor<128x192xf32>)
      permutation = [1, 0]
  return %y : tensor<128x192xf32>
}

// Only the product could be tuned.
func.func @gemm_then_softmax(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>)
    -> tensor<128x128xf32> {
  %d = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  %y = linalg.softmax dimension(1) ins(%d : tensor<128x128xf32>)
      outs(%d : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @gemm_after_conversion(%x: tensor<128x64xf32>, %b: tensor<64x128xf16>)
    -> tensor<128x128xf32> {
  %a = arith.truncf %x : tensor<128x64xf32> to tensor<128x64xf16>
  %y = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @linalg_matmul(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %c: tensor<128x128xf32>)
    -> tensor<128x128xf32> {
  %y = linalg.matmul ins(%a, %b : tensor<128x64xf16>, tensor<64x128xf16>)
      outs(%c : tensor<128x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @linalg_matmul_from_zero(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>)
    -> tensor<128x128xf16> {
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : tensor<128x128xf16>
  %zeros = linalg.fill ins(%zero : f16) outs(%empty : tensor<128x128xf16>) -> tensor<128x128xf16>
  %y = linalg.matmul ins(%a, %b : tensor<128x64xf16>, tensor<64x128xf16>)
      outs(%zeros : tensor<128x128xf16>) -> tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @batched(%a: tensor<3x64x64xf16>, %b: tensor<3x64x64xf16>) -> tensor<3x64x64xf32> {
  %y = tc.matmul %a, %b : (tensor<3x64x64xf16>, tensor<3x64x64xf16>) -> tensor<3x64x64xf32>
  return %y : tensor<3x64x64xf32>
}

func.func @batched_broadcast(%a: tensor<3x64x64xf16>, %b: tensor<64x64xf16>)
    -> tensor<3x64x64xf32> {
  %y = tc.matmul %a, %b : (tensor<3x64x64xf16>, tensor<64x64xf16>) -> tensor<3x64x64xf32>
  return %y : tensor<3x64x64xf32>
}

func.func @split_k(%a: tensor<16x4096xf16>, %b: tensor<4096x64xf16>) -> tensor<16x64xf32> {
  %y = tc.matmul %a, %b : (tensor<16x4096xf16>, tensor<4096x64xf16>) -> tensor<16x64xf32>
  return %y : tensor<16x64xf32>
}

func.func @split_k_sm_80(%a: tensor<16x4096xf16>, %b: tensor<4096x64xf16>, %c: tensor<64xf16>)
    -> tensor<16x64xf16> {
  %y = tc.matmul %a, %b, %c
      : (tensor<16x4096xf16>, tensor<4096x64xf16>, tensor<64xf16>) -> tensor<16x64xf16>
  return %y : tensor<16x64xf16>
}

func.func @tf32(%a: tensor<128x64xf32>, %b: tensor<128x64xf32>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b {transpose_b, precision = "tf32"}
      : (tensor<128x64xf32>, tensor<128x64xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @f32(%a: tensor<128x64xf32>, %b: tensor<64x128xf32>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b : (tensor<128x64xf32>, tensor<64x128xf32>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @f64(%a: tensor<64x64xf64>, %b: tensor<64x64xf64>) -> tensor<64x64xf64> {
  %y = tc.matmul %a, %b : (tensor<64x64xf64>, tensor<64x64xf64>) -> tensor<64x64xf64>
  return %y : tensor<64x64xf64>
}

func.func @int8(%a: tensor<128x128xi8>, %b: tensor<128x128xi8>) -> tensor<128x128xi32> {
  %y = tc.matmul %a, %b {transpose_b}
      : (tensor<128x128xi8>, tensor<128x128xi8>) -> tensor<128x128xi32>
  return %y : tensor<128x128xi32>
}

func.func @int4_sm_80(%a: tensor<128x256xi4>, %b: tensor<128x256xi4>) -> tensor<128x128xi32> {
  %y = tc.matmul %a, %b {transpose_b}
      : (tensor<128x256xi4>, tensor<128x256xi4>) -> tensor<128x128xi32>
  return %y : tensor<128x128xi32>
}

func.func @fp8_scaled(%a: tensor<128x128xf8E4M3FN>, %b: tensor<128x128xf8E5M2>,
    %scales: tensor<128xf32>) -> tensor<128x128xf32> {
  %d = tc.matmul %a, %b {transpose_b}
      : (tensor<128x128xf8E4M3FN>, tensor<128x128xf8E5M2>) -> tensor<128x128xf32>
  %wide = linalg.broadcast ins(%scales : tensor<128xf32>) outs(%d : tensor<128x128xf32>)
      dimensions = [1]
  %y = arith.mulf %d, %wide : tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

// Two products of one A in one kernel.
func.func @swiglu(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>, %c: tensor<64x128xf16>)
    -> tensor<128x128xf16> {
  %gate = tc.matmul %a, %b : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  %up = tc.matmul %a, %c : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  %one = arith.constant dense<1.0> : tensor<128x128xf32>
  %negated = arith.negf %gate : tensor<128x128xf32>
  %power = math.exp %negated : tensor<128x128xf32>
  %sum = arith.addf %power, %one : tensor<128x128xf32>
  %silu = arith.divf %gate, %sum : tensor<128x128xf32>
  %d = arith.mulf %silu, %up : tensor<128x128xf32>
  %y = arith.truncf %d : tensor<128x128xf32> to tensor<128x128xf16>
  return %y : tensor<128x128xf16>
}

func.func @strassen(%a: tensor<128x128xf16>, %b: tensor<128x128xf16>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b {algorithm = "strassen"}
      : (tensor<128x128xf16>, tensor<128x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @conv(%x: tensor<1x16x16x64xf16>, %w: tensor<64x3x3x64xf16>) -> tensor<1x14x14x64xf16> {
  %y = tc.conv %x, %w : (tensor<1x16x16x64xf16>, tensor<64x3x3x64xf16>) -> tensor<1x14x14x64xf16>
  return %y : tensor<1x14x14x64xf16>
}

func.func @conv_strided_bias_relu(%x: tensor<2x16x16x32xf16>, %w: tensor<64x3x3x32xf16>,
    %bias: tensor<64xf16>) -> tensor<2x8x8x64xf16> {
  %d = tc.conv %x, %w, %bias {strides = array<i64: 2, 2>, padding = array<i64: 1, 1, 1, 1>}
      : (tensor<2x16x16x32xf16>, tensor<64x3x3x32xf16>, tensor<64xf16>) -> tensor<2x8x8x64xf16>
  %zero = arith.constant dense<0.0> : tensor<2x8x8x64xf16>
  %y = arith.maximumf %d, %zero : tensor<2x8x8x64xf16>
  return %y : tensor<2x8x8x64xf16>
}

func.func @conv_1d_dilated_sm_80(%x: tensor<2x100x32xf16>, %w: tensor<32x5x32xf16>)
    -> tensor<2x92x32xf32> {
  %y = tc.conv %x, %w {dilations = array<i64: 2>}
      : (tensor<2x100x32xf16>, tensor<32x5x32xf16>) -> tensor<2x92x32xf32>
  return %y : tensor<2x92x32xf32>
}

func.func @conv_pointwise(%x: tensor<2x8x8x64xf16>, %w: tensor<64x1x1x64xf16>)
    -> tensor<2x8x8x64xf16> {
  %y = tc.conv %x, %w : (tensor<2x8x8x64xf16>, tensor<64x1x1x64xf16>) -> tensor<2x8x8x64xf16>
  return %y : tensor<2x8x8x64xf16>
}

func.func @conv_channels_first(%x: tensor<1x32x12x12xf16>, %w: tensor<32x32x3x3xf16>)
    -> tensor<1x32x12x12xf16> {
  %y = tc.conv %x, %w {layout = "channels_first", padding = array<i64: 1, 1, 1, 1>}
      : (tensor<1x32x12x12xf16>, tensor<32x32x3x3xf16>) -> tensor<1x32x12x12xf16>
  return %y : tensor<1x32x12x12xf16>
}

func.func @conv_three_channels(%x: tensor<1x16x16x3xf16>, %w: tensor<32x3x3x3xf16>)
    -> tensor<1x16x16x32xf16> {
  %y = tc.conv %x, %w {padding = array<i64: 1, 1, 1, 1>}
      : (tensor<1x16x16x3xf16>, tensor<32x3x3x3xf16>) -> tensor<1x16x16x32xf16>
  return %y : tensor<1x16x16x32xf16>
}

func.func @conv_groups(%x: tensor<1x12x12x64xf16>, %w: tensor<64x3x3x32xf16>)
    -> tensor<1x10x10x64xf16> {
  %y = tc.conv %x, %w {groups = 2 : i64}
      : (tensor<1x12x12x64xf16>, tensor<64x3x3x32xf16>) -> tensor<1x10x10x64xf16>
  return %y : tensor<1x10x10x64xf16>
}

func.func @conv_packed_groups(%x: tensor<1x12x12x32xf16>, %w: tensor<32x3x3x4xf16>)
    -> tensor<1x10x10x32xf16> {
  %y = tc.conv %x, %w {groups = 8 : i64}
      : (tensor<1x12x12x32xf16>, tensor<32x3x3x4xf16>) -> tensor<1x10x10x32xf16>
  return %y : tensor<1x10x10x32xf16>
}

func.func @conv_winograd(%x: tensor<1x10x10x32xf16>, %w: tensor<32x3x3x32xf16>)
    -> tensor<1x8x8x32xf16> {
  %y = tc.conv %x, %w {algorithm = "winograd"}
      : (tensor<1x10x10x32xf16>, tensor<32x3x3x32xf16>) -> tensor<1x8x8x32xf16>
  return %y : tensor<1x8x8x32xf16>
}

func.func @depthwise(%x: tensor<1x16x16x64xf16>, %w: tensor<64x3x3x1xf16>, %bias: tensor<64xf16>)
    -> tensor<1x16x16x64xf16> {
  %y = tc.conv %x, %w, %bias {groups = 64 : i64, padding = array<i64: 1, 1, 1, 1>}
      : (tensor<1x16x16x64xf16>, tensor<64x3x3x1xf16>, tensor<64xf16>) -> tensor<1x16x16x64xf16>
  return %y : tensor<1x16x16x64xf16>
}

func.func @fft(%x: tensor<8x240xcomplex<f32>>) -> tensor<8x240xcomplex<f32>> {
  %y = tc.fft %x : (tensor<8x240xcomplex<f32>>) -> tensor<8x240xcomplex<f32>>
  return %y : tensor<8x240xcomplex<f32>>
}

func.func @fft_inverse_f16(%x: tensor<8x256xcomplex<f16>>) -> tensor<8x256xcomplex<f16>> {
  %y = tc.fft %x {inverse} : (tensor<8x256xcomplex<f16>>) -> tensor<8x256xcomplex<f16>>
  return %y : tensor<8x256xcomplex<f16>>
}

func.func @fft_real(%x: tensor<8x240xf32>) -> tensor<8x121xcomplex<f32>> {
  %y = tc.fft %x {norm = "ortho"} : (tensor<8x240xf32>) -> tensor<8x121xcomplex<f32>>
  return %y : tensor<8x121xcomplex<f32>>
}

func.func @fft_bluestein(%x: tensor<4x37xcomplex<f32>>) -> tensor<4x37xcomplex<f32>> {
  %y = tc.fft %x : (tensor<4x37xcomplex<f32>>) -> tensor<4x37xcomplex<f32>>
  return %y : tensor<4x37xcomplex<f32>>
}

func.func @fft_2d(%x: tensor<2x16x24xcomplex<f32>>) -> tensor<2x16x24xcomplex<f32>> {
  %y = tc.fft %x {axes = array<i64: 1, 2>}
      : (tensor<2x16x24xcomplex<f32>>) -> tensor<2x16x24xcomplex<f32>>
  return %y : tensor<2x16x24xcomplex<f32>>
}

func.func @fft_filter(%x: tensor<4x240xf32>, %response: tensor<121xcomplex<f32>>)
    -> tensor<4x240xf32> {
  %spectra = tc.fft %x : (tensor<4x240xf32>) -> tensor<4x121xcomplex<f32>>
  %filtered = linalg.generic
      {indexing_maps = [#column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%response : tensor<121xcomplex<f32>>) outs(%spectra : tensor<4x121xcomplex<f32>>) {
  ^bb0(%gain: complex<f32>, %point: complex<f32>):
    %product = complex.mul %point, %gain : complex<f32>
    linalg.yield %product : complex<f32>
  } -> tensor<4x121xcomplex<f32>>
  %y = tc.fft %filtered {inverse} : (tensor<4x121xcomplex<f32>>) -> tensor<4x240xf32>
  return %y : tensor<4x240xf32>
}
