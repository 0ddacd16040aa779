// Y = relu(X·W)·V as one kernel, written directly in tile IR. The hidden
// activations H = relu(X·W) never leave the registers.
//
// The kernel is sequential: it says what a block copies and multiplies, and in
// which order. The compiler adds layouts, rings of asynchronous copies, warp
// roles and barriers, for whichever chip it is given:
//
//   tc-opt examples/chained_gemms.mlir --lower-to-tensorcore=stop-after=pipeline
//   tc-run examples/chained_gemms.mlir --chip=sm_80

!X = memref<328x264xf16>
!W = memref<264x200xf16>
!V = memref<200x64xf16>
!Y = memref<328x64xf32>

// Four warps share the rows of each product. A warp then holds whole rows of H,
// which is what it needs as the left operand of the second one.
tile.kernel @chained_gemms(%x: !X, %w: !W, %v: !V, %y: !Y)
    attributes {warps = array<i64: 4, 1>, stages = 3} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant dense<0.0> : tensor<64x64xf32>

  // Views cut the matrices into tiles, and pad the ragged edges with zeros.
  %x_tiles = tile.view %x : !X -> !tile.view<64x32xf16>
  %w_tiles = tile.view %w : !W -> !tile.view<32x64xf16>
  %v_tiles = tile.view %v : !V -> !tile.view<64x64xf16>
  %y_tiles = tile.view %y : !Y -> !tile.view<64x64xf32>
  %rows = tile.num_tiles %x_tiles, 0 : !tile.view<64x32xf16>
  %steps = tile.num_tiles %x_tiles, 1 : !tile.view<64x32xf16>
  %hidden = tile.num_tiles %w_tiles, 1 : !tile.view<32x64xf16>

  // A piece of work is 64 rows of Y.
  tile.for_work (%i) in (%rows) {
    %y_tile = scf.for %j = %c0 to %hidden step %c1
        iter_args(%y_sum = %zero) -> tensor<64x64xf32> : i32 {
      // The first product gives one tile of H.
      %h = scf.for %k = %c0 to %steps step %c1
          iter_args(%h_sum = %zero) -> tensor<64x64xf32> : i32 {
        %a = tile.alloc : !tile.buffer<64x32xf16>
        %b = tile.alloc : !tile.buffer<32x64xf16>
        tile.copy_in %x_tiles[%i, %k] to %a : !tile.buffer<64x32xf16>
        tile.copy_in %w_tiles[%k, %j] to %b : !tile.buffer<32x64xf16>
        %next = tile.mma %a, %b, %h_sum
            : !tile.buffer<64x32xf16>, !tile.buffer<32x64xf16>, tensor<64x64xf32>
        scf.yield %next : tensor<64x64xf32>
      }

      // Register tiles are tensors, so ordinary elementwise ops apply.
      %relu = arith.maximumf %h, %zero : tensor<64x64xf32>
      %half = arith.truncf %relu : tensor<64x64xf32> to tensor<64x64xf16>

      // The second product adds that tile's share to Y.
      %b = tile.alloc : !tile.buffer<64x64xf16>
      tile.copy_in %v_tiles[%j, %c0] to %b : !tile.buffer<64x64xf16>
      %next = tile.mma %half, %b, %y_sum
          : tensor<64x64xf16>, !tile.buffer<64x64xf16>, tensor<64x64xf32>
      scf.yield %next : tensor<64x64xf32>
    }
    tile.store %y_tile to %y_tiles[%i, %c0] : tensor<64x64xf32>
  }
}

// The caller allocates the arguments that are marked as results.
func.func @main(%x: !X, %w: !W, %v: !V, %y: !Y {tc.result}) {
  tile.launch @chained_gemms(%x, %w, %v, %y) : !X, !W, !V, !Y
  return
}
