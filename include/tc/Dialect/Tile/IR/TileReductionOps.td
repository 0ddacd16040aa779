//===- TileReductionOps.td - Reductions and scans ----------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD
#define TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_ReduceOp : Tile_Op<"reduce", [Pure,
    Tile_ChangesLayout<["inferResultLayout"]>]> {
  let summary = "Combines the elements of each row, or of each column";
  let description = [{
    Each element of the result combines all of the source's that differ from it
    only along `dim`. They are f32, f64, i32 or i64. The order depends only on
    the layout, so it is the same in every run.

    Along `dim` the result has size 1, or the source's size as if a
    `tile.broadcast` followed. Either costs one register for each row of a thread.

    ```mlir
    %sums = tile.reduce addf %x along 1 : tensor<4x768xf32> -> tensor<4x1xf32>
    ```

    Once it has a layout, the result may have any size along `dim`. With
    `per_warp`, each warp combines only what it holds itself.
  }];
  let arguments = (ins Tile_Combiner:$combiner, Tile_Registers:$source,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$dim,
    UnitAttr:$per_warp);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "Combiner":$combiner, "Value":$source, "int":$dim)>];
  let assemblyFormat = [{
    $combiner $source `along` $dim attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The source layout's digits along `dim` that `owner` selects.
    SmallVector<Digit> getReducedDigits(Owner owner);
  }];
}

def Tile_ScanOp : Tile_Op<"scan", [Pure, Tile_LayoutRule,
    AllTypesMatch<["source", "result"]>]> {
  let summary = "The prefix sums of each row, or of each column";
  let description = [{
    Element i along `dim` combines the source's elements 0 to i, or with
    `exclusive` those before i. The types, the combiners and the promise of a
    fixed order are those of `tile.reduce`.

    ```mlir
    %sums = tile.scan addf %x along 1 : tensor<4x768xf32>
    ```
  }];
  let arguments = (ins Tile_Combiner:$combiner, Tile_Registers:$source,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$dim,
    UnitAttr:$exclusive);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$combiner $source `along` $dim attr-dict `:` type($source)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether a row, or a column, is spread over several warps.
    bool crossesWarps();
  }];
}

#endif // TC_DIALECT_TILE_IR_TILEREDUCTIONOPS_TD
