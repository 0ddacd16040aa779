// The complex 2D transform of a batch of 2048 x 6000 images. It is two launches,
// one for the rows and one for strips of columns, and needs no workspace.
//
// tc-run examples/fft2d.mlir --input=1x2048x6000xcomplex<f32> --stats=-
!images = tensor<?x2048x6000xcomplex<f32>>

func.func @fft2d(%x: !images) -> !images {
  %y = tc.fft %x {axes = array<i64: 1, 2>} : (!images) -> !images
  return %y : !images
}
