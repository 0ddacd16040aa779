// A grouped GEMM. Row g of the table has the first row of group g and its end,
// then the number of its steps along K, and the page of B for each step.

!T = memref<3x7xi32>
!A = memref<150x128xf16>
!B = memref<256x32xf16>
!D = memref<150x32xf32>
!scalars = !tile.view<1x1xi32>
!sum = tensor<64x32xf32>

tile.kernel @kernel(%t: !T, %a: !A, %b: !B, %d: !D) attributes {SCHEDULE} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c32 = arith.constant 32 : i32
  %zero = arith.constant dense<0.0> : !sum
  %table = tile.view %t : !T -> !scalars
  %bv = tile.view %b : !B -> !tile.view<32x32xf16>
  tile.for_work (%g, %i) in (%c3, %c2) {
    %first = tile.load_element %table[%g, %c0] : !scalars
    %end = tile.load_element %table[%g, %c1] : !scalars
    %steps = tile.load_element %table[%g, %c2] : !scalars
    %av = tile.view %a from [%first, %c0] : !A -> !tile.view<64x32xf16>
    %sum = scf.for %k = %c0 to %steps step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %entry = arith.addi %k, %c3 : i32
      %page = tile.load_element %table[%g, %entry] : !scalars
      %x = tile.alloc : !tile.buffer<64x32xf16>
      %y = tile.alloc : !tile.buffer<32x32xf16>
      tile.copy_in %av[%i, %k] to %x : !tile.buffer<64x32xf16>
      tile.copy_in %bv[%page, %c0] to %y : !tile.buffer<32x32xf16>
      %next = tile.mma %x, %y, %acc : !tile.buffer<64x32xf16>, !tile.buffer<32x32xf16>, !sum
      scf.yield %next : !sum
    }
    %dv = tile.view %d from [%first, %c0] to [%end, %c32] : !D -> !tile.view<64x32xf32>
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @main(%t: !T, %a: !A, %b: !B, %d: !D {tc.result}) {
  tile.launch @kernel(%t, %a, %b, %d) : !T, !A, !B, !D
  return
}
