//===- TileLayoutOps.td - Ops that rearrange registers -----*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILELAYOUTOPS_TD
#define TC_DIALECT_TILE_IR_TILELAYOUTOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_BroadcastOp : Tile_Op<"broadcast", [Pure,
    Tile_ChangesLayout<["inferOperandLayout"]>]> {
  let summary = "Repeats a register tile along its dimensions of size 1";
  let description = [{
    It costs nothing: the source has the result's layout without the repeated
    dimension, so each thread already holds the elements that it needs.

    ```mlir
    %wide = tile.broadcast %column : tensor<128x1xf32> -> tensor<128x64xf32>
    ```
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "Value":$source, "Coord":$shape)>];
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_RelayoutOp : Tile_Op<"relayout", [Pure, Tile_ChangesLayout<[]>]> {
  let summary = "The same elements in another register layout";
  let description = [{
    The source and the result get their layouts independently, and
    `tile-assign-layouts` inserts this op where two layouts meet. It costs nothing
    if every thread keeps its elements. Otherwise `tile-expand-relayouts` sends
    them through shared memory. With `transposed`, rows become columns.

    ```mlir
    %row = tile.relayout transposed %column : tensor<128x1xf32> -> tensor<1x128xf32>
    ```
  }];
  let arguments = (ins Tile_Registers:$source, UnitAttr:$transposed);
  let results = (outs Tile_Registers:$result);
  let builders = [
    OpBuilder<(ins "Value":$source, CArg<"bool", "false">:$transposed)>,
    OpBuilder<(ins "LayoutAttr":$layout, "Value":$source)>
  ];
  let assemblyFormat = [{
    (`transposed` $transposed^)? $source attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether the op at most renumbers each thread's registers.
    bool isLocal();
  }];
}

def Tile_ReshapeOp : Tile_Op<"reshape", [Pure]> {
  let summary = "The same elements in row-major order, in another shape";
  let description = [{
    Nothing moves: digits of the layout pass from one dimension to the other, so
    both types need layouts. `tile-split-reductions` cuts long rows into
    segments this way.

    ```mlir
    %segments = tile.reshape %row : tensor<1x512xf32, #a> -> tensor<4x128xf32, #b>
    ```
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

#endif // TC_DIALECT_TILE_IR_TILELAYOUTOPS_TD
