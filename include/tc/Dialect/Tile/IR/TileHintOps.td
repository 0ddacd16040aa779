//===- TileHintOps.td - Ops that change no result ----------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEHINTOPS_TD
#define TC_DIALECT_TILE_IR_TILEHINTOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_PrefetchOp : Tile_Op<"prefetch", [Tile_DeclaresAccesses]> {
  let summary = "Lets TMA bring the next work's tile to the L2 cache";
  let description = [{
    This overlaps loads with work where shared memory has no room for a ring.
    The tile is a part of one contiguous row. Only its whole, aligned vectors of
    16 bytes inside the tensor are fetched, and a chip without TMA does nothing.

    In a `tile.for_work`, each index is one of that loop's or does not depend on
    it. `tile-distribute` replaces the former by those of the work that starts
    one wave later.

    ```mlir
    tile.prefetch %view[%i, %k] : !tile.view<1x8192xf32>
    ```
  }];
  let arguments = (ins Tile_ViewType:$view, Variadic<I32>:$indices);
  let assemblyFormat =
    "$view `[` $indices `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
  let extraClassDeclaration = "ViewOp getViewOp();";
}

#endif // TC_DIALECT_TILE_IR_TILEHINTOPS_TD
