// Flash attention, with its running maxima and sums as columns.

!Q = memref<136x32xf16>
!K = memref<128x32xf16>
!O = memref<136x32xf32>
!view = !tile.view<64x32xf16>
!buffer = !tile.buffer<64x32xf16>
!scores = tensor<64x64xf32>
!sum = tensor<64x32xf32>
!column = tensor<64x1xf32>

tile.kernel @kernel(%q: !Q, %k: !K, %v: !K, %o: !O) attributes {SCHEDULE} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %no_scores = arith.constant dense<0.0> : !scores
  %no_sum = arith.constant dense<0.0> : !sum
  %no_weight = arith.constant dense<0.0> : !column
  %lowest = arith.constant dense<0xFF800000> : !column
  %qv = tile.view %q : !Q -> !view
  %kv = tile.view %k : !K -> !view
  %vv = tile.view %v : !K -> !view
  %ov = tile.view %o : !O -> !tile.view<64x32xf32>
  tile.for_work (%i) in (%c3) {
    %queries = tile.alloc : !buffer
    tile.copy_in %qv[%i, %c0] to %queries : !buffer
    %all:3 = scf.for %j = %c0 to %c2 step %c1
        iter_args(%top = %lowest, %weight = %no_weight, %acc = %no_sum) -> (!column, !column, !sum) : i32 {
      %keys = tile.alloc : !buffer
      %values = tile.alloc : !buffer
      tile.copy_in %kv[%j, %c0] to %keys : !buffer
      tile.copy_in %vv[%j, %c0] to %values : !buffer
      %kt = tile.transpose %keys : !buffer
      %s = tile.mma %queries, %kt, %no_scores : !buffer, !tile.buffer<32x64xf16>, !scores

      %own_top = tile.reduce maxnumf %s along 1 : !scores -> !column
      %next_top = arith.maxnumf %top, %own_top : !column
      %tops = tile.broadcast %next_top : !column -> !scores
      %shifted = arith.subf %s, %tops : !scores
      %p = math.exp %shifted : !scores
      %drop = arith.subf %top, %next_top : !column
      %decay = math.exp %drop : !column
      %own_weight = tile.reduce addf %p along 1 : !scores -> !column
      %next_weight = math.fma %weight, %decay, %own_weight : !column

      %decays = tile.broadcast %decay : !column -> !sum
      %decayed = arith.mulf %acc, %decays : !sum
      %half = arith.truncf %p : !scores to tensor<64x64xf16>
      %next = tile.mma %half, %values, %decayed : tensor<64x64xf16>, !buffer, !sum
      scf.yield %next_top, %next_weight, %next : !column, !column, !sum
    }
    %weights = tile.broadcast %all#1 : !column -> !sum
    %result = arith.divf %all#2, %weights : !sum
    tile.store %result to %ov[%i, %c0] : !sum
  }
}
func.func @main(%q: !Q, %k: !K, %v: !K, %o: !O {tc.result}) {
  tile.launch @kernel(%q, %k, %v, %o) : !Q, !K, !K, !O
  return
}
