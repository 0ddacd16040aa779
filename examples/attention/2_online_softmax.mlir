// FlashAttention's loop over the keys, for 2 heads of 384 tokens. It is step 2 of
// docs/tile-attention.md.

!Heads = memref<2x384x64xf16>
!View = !tile.view<128x64xf16>
!Buffer = !tile.buffer<128x64xf16>
!Scores = tensor<128x128xf32>
!Column = tensor<128x1xf32>
!Output = tensor<128x64xf32>

tile.kernel @attention(%q: !Heads, %k: !Heads, %v: !Heads, %o: !Heads)
    attributes {warps = array<i64: 8, 1>, stages = 2} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %heads = arith.constant 2 : i32
  %no_scores = arith.constant dense<0.0> : !Scores
  %no_output = arith.constant dense<0.0> : !Output
  %no_sum = arith.constant dense<0.0> : !Column
  %no_top = arith.constant dense<0xFF800000> : !Column  // -inf
  %one = arith.constant dense<1.0> : !Column
  %row_factor = arith.constant dense<0.18033688> : !Column  // log2(e) / sqrt(64)
  %factor = arith.constant dense<0.18033688> : !Scores

  %q_tiles = tile.view %q : !Heads -> !View
  %k_tiles = tile.view %k : !Heads -> !View
  %v_tiles = tile.view %v : !Heads -> !View
  %o_tiles = tile.view %o : !Heads -> !View
  %tiles = tile.num_tiles %q_tiles, 1 : !View

  tile.for_work (%head, %i) in (%heads, %tiles) {
    %sq = tile.alloc : !Buffer
    tile.copy_in %q_tiles[%head, %i, %c0] to %sq : !Buffer

    %end:3 = scf.for %j = %c0 to %tiles step %c1
        iter_args(%acc = %no_output, %top = %no_top, %sum = %no_sum)
        -> (!Output, !Column, !Column) : i32 {
      %sk = tile.alloc : !Buffer
      tile.copy_in %k_tiles[%head, %j, %c0] to %sk : !Buffer
      %kt = tile.transpose %sk : !Buffer
      %s = tile.mma %sq, %kt, %no_scores : !Buffer, !tile.buffer<64x128xf16>, !Scores

      // The weights of this tile are relative to the highest score so far.
      %tile_top = tile.reduce maxnumf %s along 1 : !Scores -> !Column
      %new_top = arith.maxnumf %top, %tile_top : !Column
      %tops = tile.broadcast %new_top : !Column -> !Scores
      %below = arith.subf %s, %tops : !Scores
      %exponent = arith.mulf %below, %factor : !Scores
      %p = math.exp2 %exponent fastmath<afn> : !Scores

      // The earlier tiles had a lower maximum, so their sums shrink.
      %drop = arith.subf %top, %new_top : !Column
      %drop_exponent = arith.mulf %drop, %row_factor : !Column
      %decay = math.exp2 %drop_exponent fastmath<afn> : !Column
      %tile_sum = tile.reduce addf %p along 1 : !Scores -> !Column
      %new_sum = math.fma %sum, %decay, %tile_sum : !Column
      %decays = tile.broadcast %decay : !Column -> !Output
      %shrunk = arith.mulf %acc, %decays : !Output

      %p16 = arith.truncf %p : !Scores to tensor<128x128xf16>
      %sv = tile.alloc : !Buffer
      tile.copy_in %v_tiles[%head, %j, %c0] to %sv : !Buffer
      %new_acc = tile.mma %p16, %sv, %shrunk : tensor<128x128xf16>, !Buffer, !Output
      scf.yield %new_acc, %new_top, %new_sum : !Output, !Column, !Column
    }

    %inverse = arith.divf %one, %end#2 : !Column
    %inverses = tile.broadcast %inverse : !Column -> !Output
    %mean = arith.mulf %end#0, %inverses : !Output
    %result = arith.truncf %mean : !Output to tensor<128x64xf16>
    tile.store %result to %o_tiles[%head, %i, %c0] : tensor<128x64xf16>
  }
}

func.func @main(%q: !Heads, %k: !Heads, %v: !Heads, %o: !Heads {tc.result}) {
  tile.launch @attention(%q, %k, %v, %o) : !Heads, !Heads, !Heads, !Heads
  return
}
