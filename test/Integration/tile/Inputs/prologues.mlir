// A GEMM whose operands are both computed. A is f32 plus one. B is i8 plus one,
// times a scale for each column. K is ragged, so one of them must be masked.

!A = memref<136x136xf32>
!B = memref<136x64xi8>
!S = memref<1x64xf16>
!D = memref<136x64xf32>
!wide = tensor<64x32xf32>
!rhs = tensor<32x64xf16>
!sum = tensor<64x64xf32>

tile.kernel @kernel(%a: !A, %b: !B, %s: !S, %d: !D) attributes {SCHEDULE} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c5 = arith.constant 5 : i32
  %c32 = arith.constant 32 : i32
  %c136 = arith.constant 136 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !tile.view<64x32xf32>
  %bv = tile.view %b : !B -> !tile.view<32x64xi8>
  %sv = tile.view %s : !S -> !tile.view<1x64xf16>
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  tile.for_work (%i) in (%c3) {
    %scale = tile.load %sv[%c0, %c0] : tensor<1x64xf16>
    %sum = scf.for %k = %c0 to %c5 step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %x = tile.alloc : !tile.buffer<64x32xf32>
      %y = tile.alloc : !tile.buffer<32x64xi8>
      tile.copy_in %av[%i, %k] to %x : !tile.buffer<64x32xf32>
      tile.copy_in %bv[%k, %c0] to %y : !tile.buffer<32x64xi8>

      %done = arith.muli %k, %c32 : i32
      %left = arith.subi %c136, %done : i32
      %columns = tile.iota 1 : tensor<64x32xi32>
      %limit = tensor.splat %left : tensor<64x32xi32>
      %inside = arith.cmpi slt, %columns, %limit : tensor<64x32xi32>
      %raw = tile.read %x [0, 0] : !tile.buffer<64x32xf32> -> !wide
      %ones = arith.constant dense<1.0> : !wide
      %zeros = arith.constant dense<0.0> : !wide
      %shifted = arith.addf %raw, %ones : !wide
      %masked = arith.select %inside, %shifted, %zeros : tensor<64x32xi1>, !wide
      %lhs = arith.truncf %masked : !wide to tensor<64x32xf16>

      %bytes = tile.read %y [0, 0] : !tile.buffer<32x64xi8> -> tensor<32x64xi8>
      %floats = arith.sitofp %bytes : tensor<32x64xi8> to !rhs
      %scales = tile.broadcast %scale : tensor<1x64xf16> -> !rhs
      %rhs = math.fma %floats, %scales, %scales : !rhs

      %next = tile.mma %lhs, %rhs, %acc : tensor<64x32xf16>, !rhs, !sum
      scf.yield %next : !sum
    }
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @main(%a: !A, %b: !B, %s: !S, %d: !D {tc.result}) {
  tile.launch @kernel(%a, %b, %s, %d) : !A, !B, !S, !D
  return
}
