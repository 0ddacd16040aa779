//===- TileReductionOps.td - Reductions of tiles -----------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD
#define TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_ReduceOp : Tile_Op<"reduce", [Pure]> {
  let summary = "Combines the elements of each row, or of each column";
  let description = [{
    Each element of the result combines, in some order, all of the source's that
    differ from it only along `dim`. They have 32 or 64 bits. The result is a
    whole tile again, so it needs no broadcast, and it costs one register for
    each row of a thread.

    ```mlir
    %sums = tile.reduce addf %x along 1 : tensor<4x768xf32> -> tensor<4x768xf32>
    ```

    Once it has a layout, the result may have any size along `dim`. With
    `per_warp`, each warp combines only what it holds itself.
  }];
  let arguments = (ins Tile_Combiner:$combiner, Tile_Registers:$source,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$dim,
    UnitAttr:$per_warp);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $combiner $source `along` $dim attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The source layout's digits along `dim` that `owner` selects.
    SmallVector<Digit> getReducedDigits(Owner owner);
  }];
}

#endif // TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD
