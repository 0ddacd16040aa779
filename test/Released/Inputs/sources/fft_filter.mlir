// A circular convolution of real signals with one filter, given by its spectrum.
// The transform, the product and the inverse are one launch.
//
// tc-run examples/fft_filter.mlir --check
!signals = tensor<16x3000xf32>
!spectra = tensor<16x1501xcomplex<f32>>
#all = affine_map<(row, k) -> (row, k)>

func.func @filter(%x: !signals, %response: tensor<1501xcomplex<f32>>) -> !signals {
  %spectra = tc.fft %x : (!signals) -> !spectra
  %filtered = linalg.generic
      {indexing_maps = [#all, affine_map<(row, k) -> (k)>, #all],
       iterator_types = ["parallel", "parallel"]}
      ins(%spectra, %response : !spectra, tensor<1501xcomplex<f32>>) outs(%spectra : !spectra) {
  ^bb0(%point: complex<f32>, %gain: complex<f32>, %unused: complex<f32>):
    %product = complex.mul %point, %gain : complex<f32>
    linalg.yield %product : complex<f32>
  } -> !spectra
  %y = tc.fft %filtered {inverse} : (!spectra) -> !signals
  return %y : !signals
}
