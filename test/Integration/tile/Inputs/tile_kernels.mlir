// Kernels in sequential tile IR that take paths which tc.matmul does not.
// test_tile_kernels.py says what each one computes.

!A = memref<136x104xf16>
!B = memref<104x64xf16>
!S = memref<64x64xf16>
!H = memref<136x64xf16>
!D = memref<136x64xf32>
!view = !tile.view<64x64xf16>
!buffer = !tile.buffer<64x64xf16>
!half = tensor<64x64xf16>
!sum = tensor<64x64xf32>

// With two warps along N, no warp holds whole rows of the first product. It has
// to pass through shared memory.
tile.kernel @relayout_kernel(%a: !A, %b: !B, %s: !S, %d: !D)
    attributes {warps = array<i64: 4, 2>, stages = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !view
  %bv = tile.view %b : !B -> !view
  %sv = tile.view %s : !S -> !view
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  tile.for_work (%i) in (%c3) {
    %first = scf.for %k = %c0 to %c2 step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %x = tile.alloc : !buffer
      %y = tile.alloc : !buffer
      tile.copy_in %av[%i, %k] to %x : !buffer
      tile.copy_in %bv[%k, %c0] to %y : !buffer
      %next = tile.mma %x, %y, %acc : !buffer, !buffer, !sum
      scf.yield %next : !sum
    }
    %half = arith.truncf %first : !sum to !half
    %z = tile.alloc : !buffer
    tile.copy_in %sv[%c0, %c0] to %z : !buffer
    %second = tile.mma %half, %z, %zero : !half, !buffer, !sum
    tile.store %second to %dv[%i, %c0] : !sum
  }
}
func.func @relayout(%a: !A, %b: !B, %s: !S, %d: !D {tc.result}) {
  tile.launch @relayout_kernel(%a, %b, %s, %d) : !A, !B, !S, !D
  return
}

// Both operands come straight from global memory into registers.
tile.kernel @registers_kernel(%a: !A, %b: !B, %d: !D)
    attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !view
  %bv = tile.view %b : !B -> !view
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  tile.for_work (%i) in (%c3) {
    %sum = scf.for %k = %c0 to %c2 step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %x = tile.load %av[%i, %k] : !half
      %y = tile.load %bv[%k, %c0] : !half
      %next = tile.mma %x, %y, %acc : !half, !half, !sum
      scf.yield %next : !sum
    }
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @registers(%a: !A, %b: !B, %d: !D {tc.result}) {
  tile.launch @registers_kernel(%a, %b, %d) : !A, !B, !D
  return
}

// No product: a tile is read transposed, changed, written and copied out.
tile.kernel @transposed_kernel(%a: !A, %d: memref<104x136xf16>)
    attributes {warps = array<i64: 4, 1>} {
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %av = tile.view %a : !A -> !view
  %dv = tile.view %d : memref<104x136xf16> -> !view
  tile.for_work (%i, %j) in (%c3, %c2) {
    %in = tile.alloc : !buffer
    tile.copy_in %av[%i, %j] to %in : !buffer
    %flipped = tile.transpose %in : !buffer
    %x = tile.read %flipped [0, 0] : !buffer -> !half
    %twice = arith.addf %x, %x : !half
    %out = tile.alloc : !buffer
    tile.write %twice to %out : !half -> !buffer
    tile.copy_out %out to %dv[%j, %i] : !buffer
  }
}
func.func @transposed(%a: !A, %d: memref<104x136xf16> {tc.result}) {
  tile.launch @transposed_kernel(%a, %d) : !A, memref<104x136xf16>
  return
}

// A buffer is copied straight out again, and two halves of it are read.
tile.kernel @halves_kernel(%h: !H, %copy: !H, %d: memref<136x32xf16>)
    attributes {warps = array<i64: 4, 1>} {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %hv = tile.view %h : !H -> !view
  %cv = tile.view %copy : !H -> !view
  %dv = tile.view %d : memref<136x32xf16> -> !tile.view<64x32xf16>
  tile.for_work (%i) in (%c3) {
    %x = tile.alloc : !buffer
    tile.copy_in %hv[%i, %c0] to %x : !buffer
    %left = tile.read %x [0, 0] : !buffer -> tensor<64x32xf16>
    %right = tile.read %x [0, 32] : !buffer -> tensor<64x32xf16>
    tile.copy_out %x to %cv[%i, %c0] : !buffer
    %difference = arith.subf %left, %right : tensor<64x32xf16>
    tile.store %difference to %dv[%i, %c0] : tensor<64x32xf16>
  }
}
func.func @halves(%h: !H, %copy: !H {tc.result}, %d: memref<136x32xf16> {tc.result}) {
  tile.launch @halves_kernel(%h, %copy, %d) : !H, !H, memref<136x32xf16>
  return
}

// Row i of tiles sums only the steps up to i, so a ring is used under a
// condition. The stores are under one too.
tile.kernel @triangular_kernel(%a: !A, %b: !B, %d: !D)
    attributes {warps = array<i64: 4, 1>, stages = 3} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !tile.view<64x32xf16>
  %bv = tile.view %b : !B -> !tile.view<32x64xf16>
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  tile.for_work (%i) in (%c3) {
    %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %inside = arith.cmpi sle, %k, %i : i32
      %next = scf.if %inside -> !sum {
        %x = tile.alloc : !tile.buffer<64x32xf16>
        %y = tile.alloc : !tile.buffer<32x64xf16>
        tile.copy_in %av[%i, %k] to %x : !tile.buffer<64x32xf16>
        tile.copy_in %bv[%k, %c0] to %y : !tile.buffer<32x64xf16>
        %more = tile.mma %x, %y, %acc : !tile.buffer<64x32xf16>, !tile.buffer<32x64xf16>, !sum
        scf.yield %more : !sum
      } else {
        scf.yield %acc : !sum
      }
      scf.yield %next : !sum
    }
    %middle = arith.cmpi eq, %i, %c1 : i32
    scf.if %middle {
      %negated = arith.negf %sum : !sum
      tile.store %negated to %dv[%i, %c0] : !sum
    } else {
      tile.store %sum to %dv[%i, %c0] : !sum
    }
  }
}
func.func @triangular(%a: !A, %b: !B, %d: !D {tc.result}) {
  tile.launch @triangular_kernel(%a, %b, %d) : !A, !B, !D
  return
}

// Two copies write each buffer, and the second is read in the next iteration,
// so none can join a ring. One block does everything.
tile.kernel @reused_kernel(%a: !A, %b: !B, %d: !D)
    attributes {warps = array<i64: 4, 1>, stages = 3} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !view
  %bv = tile.view %b : !B -> !view
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  %x = tile.alloc : !buffer
  %y = tile.alloc : !buffer
  scf.for %i = %c0 to %c3 step %c1 : i32 {
    tile.copy_in %av[%i, %c0] to %x : !buffer
    tile.copy_in %bv[%c0, %c0] to %y : !buffer
    %sum = scf.for %k = %c0 to %c2 step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %next = tile.mma %x, %y, %acc : !buffer, !buffer, !sum
      %after = arith.addi %k, %c1 : i32
      tile.copy_in %av[%i, %after] to %x : !buffer
      tile.copy_in %bv[%after, %c0] to %y : !buffer
      scf.yield %next : !sum
    }
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @reused(%a: !A, %b: !B, %d: !D {tc.result}) {
  tile.launch @reused_kernel(%a, %b, %d) : !A, !B, !D
  return
}

// One operand stays in its buffer while the other streams past. Each step
// starts from a loaded accumulator, and stores.
tile.kernel @stationary_kernel(%h: !H, %s: !S, %c: !D, %d: !D)
    attributes {warps = array<i64: 4, 1>, stages = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %hv = tile.view %h : !H -> !view
  %sv = tile.view %s : !S -> !view
  %cv = tile.view %c : !D -> !tile.view<64x64xf32>
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  %y = tile.alloc : !buffer
  tile.copy_in %sv[%c0, %c0] to %y : !buffer
  scf.for %i = %c0 to %c3 step %c1 : i32 {
    %x = tile.alloc : !buffer
    tile.copy_in %hv[%i, %c0] to %x : !buffer
    %acc = tile.load %cv[%i, %c0] : !sum
    %sum = tile.mma %x, %y, %acc : !buffer, !buffer, !sum
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @stationary(%h: !H, %s: !S, %c: !D, %d: !D {tc.result}) {
  tile.launch @stationary_kernel(%h, %s, %c, %d) : !H, !S, !D, !D
  return
}

// The number of steps depends on the work, and is 0 for the first row.
tile.kernel @prefix_kernel(%a: !A, %b: !B, %d: !D)
    attributes {warps = array<i64: 4, 1>, stages = 3} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %zero = arith.constant dense<0.0> : !sum
  %av = tile.view %a : !A -> !view
  %bv = tile.view %b : !B -> !view
  %dv = tile.view %d : !D -> !tile.view<64x64xf32>
  tile.for_work (%i) in (%c3) {
    %sum = scf.for %k = %c0 to %i step %c1 iter_args(%acc = %zero) -> !sum : i32 {
      %x = tile.alloc : !buffer
      %y = tile.alloc : !buffer
      tile.copy_in %av[%i, %k] to %x : !buffer
      tile.copy_in %bv[%k, %c0] to %y : !buffer
      %next = tile.mma %x, %y, %acc : !buffer, !buffer, !sum
      scf.yield %next : !sum
    }
    tile.store %sum to %dv[%i, %c0] : !sum
  }
}
func.func @prefix(%a: !A, %b: !B, %d: !D {tc.result}) {
  tile.launch @prefix_kernel(%a, %b, %d) : !A, !B, !D
  return
}
