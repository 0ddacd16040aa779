// A 3x3 max pool with stride 2, whose padding must never win.

!X = memref<2x9x9x16xf32>
!Y = memref<50x16xf32>
!tile = tensor<32x16xf32>

tile.kernel @kernel(%x: !X, %y: !Y) attributes {SCHEDULE} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c9 = arith.constant 9 : i32
  %lowest = arith.constant dense<0xFF800000> : !tile
  %xv = tile.view %x {padding = 0xFF800000 : f32,
      window = #tile.window<filter = [3, 3], strides = [2, 2], padding = [1, 1, 1, 1]>}
      : !X -> !tile.view<32x16xf32>
  %yv = tile.view %y : !Y -> !tile.view<32x16xf32>
  tile.for_work (%i) in (%c2) {
    %top = scf.for %tap = %c0 to %c9 step %c1 iter_args(%acc = %lowest) -> !tile : i32 {
      %r = arith.divui %tap, %c3 : i32
      %s = arith.remui %tap, %c3 : i32
      %pixels = tile.load %xv[%r, %s, %i, %c0] : !tile
      %next = arith.maximumf %acc, %pixels : !tile
      scf.yield %next : !tile
    }
    tile.store %top to %yv[%i, %c0] : !tile
  }
}
func.func @main(%x: !X, %y: !Y {tc.result}) {
  tile.launch @kernel(%x, %y) : !X, !Y
  return
}
