// Every field of a schedule that the released manual describes.

func.func @tile_and_stages(%a: tensor<200x128xf16>, %b: tensor<128x208xf16>)
    -> tensor<200x208xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [128, 208, 64], stages = 4>}
      : (tensor<200x128xf16>, tensor<128x208xf16>) -> tensor<200x208xf32>
  return %y : tensor<200x208xf32>
}

func.func @cluster(%a: tensor<256x128xf16>, %b: tensor<128x128xf16>) -> tensor<256x128xf16> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [128, 128, 64], stages = 4, warps = [8, 1],
      cluster = [2, 1], band = 4>}
      : (tensor<256x128xf16>, tensor<128x128xf16>) -> tensor<256x128xf16>
  return %y : tensor<256x128xf16>
}

func.func @pingpong(%a: tensor<256x128xf16>, %b: tensor<128x128xf16>) -> tensor<256x128xf16> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 64], warps = [4, 1],
      pingpong = true>}
      : (tensor<256x128xf16>, tensor<128x128xf16>) -> tensor<256x128xf16>
  return %y : tensor<256x128xf16>
}

func.func @swap_and_split(%a: tensor<8x512xf16>, %b: tensor<512x128xf16>) -> tensor<8x128xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [8, 64, 64], warps = [1, 4], swap = true,
      split = 2>}
      : (tensor<8x512xf16>, tensor<512x128xf16>) -> tensor<8x128xf32>
  return %y : tensor<8x128xf32>
}

func.func @tail(%a: tensor<256x256xf16>, %b: tensor<256x64xf16>) -> tensor<256x64xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 64], split = 2, tail = 1>}
      : (tensor<256x256xf16>, tensor<256x64xf16>) -> tensor<256x64xf32>
  return %y : tensor<256x64xf32>
}

func.func @launch_and_cache(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<early_launch = false, evict = [-1, 1, 0]>}
      : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @warps_sm_80(%a: tensor<128x64xf16>, %b: tensor<64x128xf16>) -> tensor<128x128xf32> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [64, 64, 32], stages = 3, warps = [2, 2]>}
      : (tensor<128x64xf16>, tensor<64x128xf16>) -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @split_sm_80(%a: tensor<16x512xf16>, %b: tensor<512x64xf16>) -> tensor<16x64xf16> {
  %y = tc.matmul %a, %b {schedule = #tc.schedule<tile = [16, 64, 32], split = 4>}
      : (tensor<16x512xf16>, tensor<512x64xf16>) -> tensor<16x64xf16>
  return %y : tensor<16x64xf16>
}

func.func @halo(%x: tensor<1x16x16x64xf16>, %w: tensor<64x3x3x64xf16>) -> tensor<1x16x16x64xf16> {
  %y = tc.conv %x, %w {padding = array<i64: 1, 1, 1, 1>, schedule = #tc.schedule<halo = true>}
      : (tensor<1x16x16x64xf16>, tensor<64x3x3x64xf16>) -> tensor<1x16x16x64xf16>
  return %y : tensor<1x16x16x64xf16>
}

func.func @no_halo(%x: tensor<1x16x16x64xf16>, %w: tensor<64x3x3x64xf16>)
    -> tensor<1x16x16x64xf16> {
  %y = tc.conv %x, %w {padding = array<i64: 1, 1, 1, 1>, schedule = #tc.schedule<tile = [64, 64,
      64], halo = false>}
      : (tensor<1x16x16x64xf16>, tensor<64x3x3x64xf16>) -> tensor<1x16x16x64xf16>
  return %y : tensor<1x16x16x64xf16>
}

func.func @depthwise(%x: tensor<1x16x16x64xf16>, %w: tensor<64x3x3x1xf16>)
    -> tensor<1x16x16x64xf16> {
  %y = tc.conv %x, %w {groups = 64 : i64, padding = array<i64: 1, 1, 1, 1>,
      schedule = #tc.schedule<stages = 2>}
      : (tensor<1x16x16x64xf16>, tensor<64x3x3x1xf16>) -> tensor<1x16x16x64xf16>
  return %y : tensor<1x16x16x64xf16>
}

func.func @radices(%x: tensor<8x256xcomplex<f32>>) -> tensor<8x256xcomplex<f32>> {
  %y = tc.fft %x {schedule = #tc.schedule<stages = 1, warps = [8, 1], radices = [8, 8, 4],
      strip = 4>}
      : (tensor<8x256xcomplex<f32>>) -> tensor<8x256xcomplex<f32>>
  return %y : tensor<8x256xcomplex<f32>>
}

func.func @passes_sm_80(%x: tensor<1x1024xcomplex<f32>>) -> tensor<1x1024xcomplex<f32>> {
  %y = tc.fft %x {schedule = #tc.schedule<passes = [32, 32]>}
      : (tensor<1x1024xcomplex<f32>>) -> tensor<1x1024xcomplex<f32>>
  return %y : tensor<1x1024xcomplex<f32>>
}

func.func @fft_cluster(%x: tensor<1x4096xcomplex<f32>>) -> tensor<1x4096xcomplex<f32>> {
  %y = tc.fft %x {schedule = #tc.schedule<cluster = [2, 1]>}
      : (tensor<1x4096xcomplex<f32>>) -> tensor<1x4096xcomplex<f32>>
  return %y : tensor<1x4096xcomplex<f32>>
}
