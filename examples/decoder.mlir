// Written by examples/decoder.py
//   --layers=1 --hidden=128 --vocabulary=512 --heads=2 --batch=1 --tokens=64 --dtype=f16

!tokens = tensor<1x64x128xf16>
!qkv = tensor<1x64x384xf16>
!split = tensor<1x64x3x2x64xf16>
!joined = tensor<1x64x2x64xf16>
!heads = tensor<1x2x64x64xf16>
!scores = tensor<1x2x64x64xf16>
!inner = tensor<1x64x512xf16>
!vector = tensor<128xf16>
!qkv_weight = tensor<384x128xf16>
!qkv_bias = tensor<384xf16>
!out_weight = tensor<128x128xf16>
!up_weight = tensor<512x128xf16>
!up_bias = tensor<512xf16>
!down_weight = tensor<128x512xf16>
!wide = tensor<1x64x128xf32>
!statistic = tensor<1x64xf32>
!inner32 = tensor<1x64x512xf32>
!ids = tensor<1x64xi32>
!table = tensor<512x128xf16>
!logits = tensor<1x64x512xf16>

#all = affine_map<(b, t, c) -> (b, t, c)>
#token = affine_map<(b, t, c) -> (b, t)>
#channel = affine_map<(b, t, c) -> (c)>
#scores = affine_map<(b, h, query, key) -> (b, h, query, key)>

// Layer norm, with its statistics in f32. All of it is one kernel.
func.func private @norm(%x: !tokens, %gain: !vector, %bias: !vector) -> !tokens {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant 128.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %zeros = tensor.splat %zero : !statistic
  %wide = arith.extf %x : !tokens to !wide
  %sums = linalg.reduce { arith.addf } ins(%wide : !wide) outs(%zeros : !statistic) dimensions = [2]
  %centred = linalg.generic {indexing_maps = [#token, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sums : !statistic) outs(%wide : !wide) {
  ^bb0(%sum: f32, %v: f32):
    %mean = arith.divf %sum, %count : f32
    %c = arith.subf %v, %mean : f32
    linalg.yield %c : f32
  } -> !wide
  %squares = arith.mulf %centred, %centred : !wide
  %spreads = linalg.reduce { arith.addf } ins(%squares : !wide) outs(%zeros : !statistic)
      dimensions = [2]
  %y = linalg.generic {indexing_maps = [#all, #token, #channel, #channel, #all],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%centred, %spreads, %gain, %bias : !wide, !statistic, !vector, !vector)
      outs(%x : !tokens) {
  ^bb0(%c: f32, %spread: f32, %g: f16, %b: f16, %unused: f16):
    %variance = arith.divf %spread, %count : f32
    %safe = arith.addf %variance, %epsilon : f32
    %scale = math.rsqrt %safe : f32
    %unit = arith.mulf %c, %scale : f32
    %g32 = arith.extf %g : f16 to f32
    %b32 = arith.extf %b : f16 to f32
    %out = math.fma %unit, %g32, %b32 : f32
    %narrow = arith.truncf %out : f32 to f16
    linalg.yield %narrow : f16
  } -> !tokens
  return %y : !tokens
}

// The queries, keys or values of each head. This is a view, and copies nothing.
func.func private @heads(%qkv: !qkv, %which: index) -> !heads {
  %split = tensor.expand_shape %qkv [[0], [1], [2, 3, 4]]
      output_shape [1, 64, 3, 2, 64] : !qkv into !split
  %one = tensor.extract_slice %split[0, 0, %which, 0, 0] [1, 64, 1, 2, 64]
      [1, 1, 1, 1, 1] : !split to !joined
  %empty = tensor.empty() : !heads
  %heads = linalg.transpose ins(%one : !joined) outs(%empty : !heads) permutation = [0, 2, 1, 3]
  return %heads : !heads
}

// The compiler makes one fused attention kernel of this, which stores no scores.
func.func private @attention(%qkv: !qkv) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %q = call @heads(%qkv, %c0) : (!qkv, index) -> !heads
  %k = call @heads(%qkv, %c1) : (!qkv, index) -> !heads
  %v = call @heads(%qkv, %c2) : (!qkv, index) -> !heads
  %scores = tc.matmul %q, %k {transpose_b, alpha = 1.25000000e-01 : f32} : (!heads, !heads) -> !scores

  %minus_infinity = arith.constant 0xFC00 : f16
  %causal = linalg.generic {indexing_maps = [#scores], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%scores : !scores) {
  ^bb0(%score: f16):
    %query = linalg.index 2 : index
    %key = linalg.index 3 : index
    %is_past = arith.cmpi ule, %key, %query : index
    %masked = arith.select %is_past, %score, %minus_infinity : f16
    linalg.yield %masked : f16
  } -> !scores
  %shares = linalg.softmax dimension(3) ins(%causal : !scores) outs(%scores : !scores) -> !scores

  %mixed = tc.matmul %shares, %v : (!scores, !heads) -> !heads
  %empty = tensor.empty() : !joined
  %joined = linalg.transpose ins(%mixed : !heads) outs(%empty : !joined) permutation = [0, 2, 1, 3]
  %y = tensor.collapse_shape %joined [[0], [1], [2, 3]] : !joined into !tokens
  return %y : !tokens
}

// It becomes the epilogue of the product before it.
func.func private @gelu(%x: !inner32) -> !inner {
  %half = arith.constant dense<0.5> : !inner32
  %inverse_sqrt2 = arith.constant dense<0.70710678> : !inner32
  %scaled = arith.mulf %x, %inverse_sqrt2 : !inner32
  %erf = math.erf %scaled : !inner32
  %halved = arith.mulf %x, %half : !inner32
  %y = math.fma %halved, %erf, %halved : !inner32
  %narrow = arith.truncf %y : !inner32 to !inner
  return %narrow : !inner
}

// At most seven kernels, since a norm runs in the sum of the split-K partials before it. At some
// sizes a GEMM is faster with a further launch: for a sum that no norm follows, a tail or a repack.
func.func private @layer(
    %x: !tokens,
    %norm1_gain: !vector, %norm1_bias: !vector,
    %qkv_weight: !qkv_weight, %qkv_bias: !qkv_bias,
    %out_weight: !out_weight, %out_bias: !vector,
    %norm2_gain: !vector, %norm2_bias: !vector,
    %up_weight: !up_weight, %up_bias: !up_bias,
    %down_weight: !down_weight, %down_bias: !vector) -> !tokens {
  %n1 = call @norm(%x, %norm1_gain, %norm1_bias) : (!tokens, !vector, !vector) -> !tokens
  %qkv = tc.matmul %n1, %qkv_weight, %qkv_bias {transpose_b}
      : (!tokens, !qkv_weight, !qkv_bias) -> !qkv
  %mixed = call @attention(%qkv) : (!qkv) -> !tokens
  %attended = tc.matmul %mixed, %out_weight, %out_bias {transpose_b}
      : (!tokens, !out_weight, !vector) -> !tokens
  %h = arith.addf %x, %attended : !tokens

  %n2 = call @norm(%h, %norm2_gain, %norm2_bias) : (!tokens, !vector, !vector) -> !tokens
  %up = tc.matmul %n2, %up_weight, %up_bias {transpose_b}
      : (!tokens, !up_weight, !up_bias) -> !inner32
  %active = call @gelu(%up) : (!inner32) -> !inner
  %down = tc.matmul %active, %down_weight, %down_bias {transpose_b}
      : (!inner, !down_weight, !vector) -> !tokens
  %y = arith.addf %h, %down : !tokens
  return %y : !tokens
}

func.func @decoder(
    %ids: !ids,
    %table: !table {tc.parameter},
    %norm1_gain0: !vector {tc.parameter},
    %norm1_bias0: !vector {tc.parameter},
    %qkv_weight0: !qkv_weight {tc.parameter},
    %qkv_bias0: !qkv_bias {tc.parameter},
    %out_weight0: !out_weight {tc.parameter},
    %out_bias0: !vector {tc.parameter},
    %norm2_gain0: !vector {tc.parameter},
    %norm2_bias0: !vector {tc.parameter},
    %up_weight0: !up_weight {tc.parameter},
    %up_bias0: !up_bias {tc.parameter},
    %down_weight0: !down_weight {tc.parameter},
    %down_bias0: !vector {tc.parameter},
    %gain: !vector {tc.parameter},
    %bias: !vector {tc.parameter}) -> !logits {
  %empty = tensor.empty() : !tokens
  %x0 = linalg.generic {indexing_maps = [#token, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : !ids) outs(%empty : !tokens) {
  ^bb0(%id: i32, %unused: f16):
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 2 : index
    %element = tensor.extract %table[%row, %column] : !table
    linalg.yield %element : f16
  } -> !tokens
  %x1 = call @layer(
      %x0, %norm1_gain0, %norm1_bias0, %qkv_weight0, %qkv_bias0,
      %out_weight0, %out_bias0, %norm2_gain0, %norm2_bias0, %up_weight0,
      %up_bias0, %down_weight0, %down_bias0)
      : (!tokens, !vector, !vector, !qkv_weight, !qkv_bias, !out_weight, !vector,
         !vector, !vector, !up_weight, !up_bias, !down_weight, !vector) -> !tokens
  %last = call @norm(%x1, %gain, %bias) : (!tokens, !vector, !vector) -> !tokens
  %logits = tc.matmul %last, %table {transpose_b} : (!tokens, !table) -> !logits
  return %logits : !logits
}
