//===- TileElementOps.td - Ops on single elements ----------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEELEMENTOPS_TD
#define TC_DIALECT_TILE_IR_TILEELEMENTOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_ReplaceNansOp : Tile_Op<"replace_nans", [RecursiveMemoryEffects,
    SingleBlock, Tile_LayoutRule, AllTypesMatch<["source", "result"]>]> {
  let summary = "Computes the NaNs of a tile again, one at a time";
  let description = [{
    This is the slow path behind a fast one that may give a NaN where it should
    not. Each NaN becomes what the region yields for its row and column in the
    tile. The region holds scalar code, which may read global memory with
    `tile.load_element`. It runs in the thread that has the element.

    A thread without a NaN pays one comparison for two elements, and a branch.

    ```mlir
    %fixed = tile.replace_nans %tile : tensor<128x16xf32> {
    ^bb0(%row: i32, %column: i32):
      %x = tile.load_element %view[%row, %column] : !tile.view<1x1xf32>
      tile.yield_element %x : f32
    }
    ```
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$source attr-dict `:` type($source) $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    Value getYielded() { return getBody()->getTerminator()->getOperand(0); }
  }];
}

def Tile_YieldElementOp : Tile_Op<"yield_element", [Pure, Terminator,
    HasParent<"ReplaceNansOp">]> {
  let summary = "Gives an element of tile.replace_nans";
  let arguments = (ins AnyFloat:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Tile_LoadElementOp : Tile_Op<"load_element", [Pure, Tile_DeclaresAccesses,
    TypesMatchWith<"the result is an element of the view", "view", "result",
                   "getTileElementType($_self)">]> {
  let summary = "Loads a scalar from a view whose tiles are single elements";
  let description = [{
    The indices are those of `tile.load`, and an element outside the tensor is
    the view's padding. The result may be an index, a condition or the bound of
    an `scf.for`, but not an extent of `tile.for_work`, which the host computes.

    A kernel does not write what it reads, so the op is pure: a TMA producer can
    repeat it, and software pipelining can move it ahead.

    ```mlir
    %x = tile.load_element %view[%row, %column] : !tile.view<1x1xf16>
    ```
  }];
  let arguments = (ins Tile_ViewType:$view, Variadic<I32>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat =
    "$view `[` $indices `]` attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ViewOp getViewOp();
  }];
}

#endif // TC_DIALECT_TILE_IR_TILEELEMENTOPS_TD
