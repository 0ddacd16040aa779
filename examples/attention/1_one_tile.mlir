// Attention for 128 queries and 128 keys, whose scores fit one tile. It is step 1
// of docs/tile-attention.md.

!Head = memref<128x64xf16>
!View = !tile.view<128x64xf16>
!Buffer = !tile.buffer<128x64xf16>
!Scores = tensor<128x128xf32>
!Column = tensor<128x1xf32>
!Output = tensor<128x64xf32>

tile.kernel @attention(%q: !Head, %k: !Head, %v: !Head, %o: !Head)
    attributes {warps = array<i64: 8, 1>} {
  %c0 = arith.constant 0 : i32
  %no_scores = arith.constant dense<0.0> : !Scores
  %no_output = arith.constant dense<0.0> : !Output
  %factor = arith.constant dense<0.18033688> : !Scores  // log2(e) / sqrt(64)

  %q_tiles = tile.view %q : !Head -> !View
  %k_tiles = tile.view %k : !Head -> !View
  %v_tiles = tile.view %v : !Head -> !View
  %o_tiles = tile.view %o : !Head -> !View
  %sq = tile.alloc : !Buffer
  %sk = tile.alloc : !Buffer
  %sv = tile.alloc : !Buffer
  tile.copy_in %q_tiles[%c0, %c0] to %sq : !Buffer
  tile.copy_in %k_tiles[%c0, %c0] to %sk : !Buffer
  tile.copy_in %v_tiles[%c0, %c0] to %sv : !Buffer

  // S = Q·Kᵀ
  %kt = tile.transpose %sk : !Buffer
  %s = tile.mma %sq, %kt, %no_scores : !Buffer, !tile.buffer<64x128xf16>, !Scores

  // P = exp(scale · (S - its row's maximum))
  %top = tile.reduce maxnumf %s along 1 : !Scores -> !Column
  %tops = tile.broadcast %top : !Column -> !Scores
  %below = arith.subf %s, %tops : !Scores
  %exponent = arith.mulf %below, %factor : !Scores
  %p = math.exp2 %exponent fastmath<afn> : !Scores
  %sum = tile.reduce addf %p along 1 : !Scores -> !Column

  // O = P·V / the row's sum
  %p16 = arith.truncf %p : !Scores to tensor<128x128xf16>
  %acc = tile.mma %p16, %sv, %no_output : tensor<128x128xf16>, !Buffer, !Output
  %sums = tile.broadcast %sum : !Column -> !Output
  %mean = arith.divf %acc, %sums : !Output
  %result = arith.truncf %mean : !Output to tensor<128x64xf16>
  tile.store %result to %o_tiles[%c0, %c0] : tensor<128x64xf16>
}

func.func @main(%q: !Head, %k: !Head, %v: !Head, %o: !Head {tc.result}) {
  tile.launch @attention(%q, %k, %v, %o) : !Head, !Head, !Head, !Head
  return
}
