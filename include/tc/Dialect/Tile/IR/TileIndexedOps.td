//===- TileIndexedOps.td - Ops on positions ----------------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEINDEXEDOPS_TD
#define TC_DIALECT_TILE_IR_TILEINDEXEDOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "The row or the column of each element";
  let description = [{
    ```mlir
    %rows = tile.iota 0 : tensor<128x8xi32>
    ```
  }];
  let arguments = (ins
      ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$dim);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$dim attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_ConcatOp : Tile_Op<"concat", [Pure, SameTypeOperands,
    Tile_ChangesLayout<["inferOperandLayout"]>]> {
  let summary = "Two register tiles, one below or beside the other";
  let description = [{
    The inverse of `tile.slice`, and as free: every thread keeps its elements.
    With `interleaved`, the rows or the columns of the two alternate.

    ```mlir
    %both = tile.concat %left, %right : tensor<128x8xf32> -> tensor<128x16xf32>
    ```
  }];
  let arguments = (ins Tile_Registers:$first, Tile_Registers:$second,
                       UnitAttr:$interleaved);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat =
      "$first `,` $second attr-dict `:` type($first) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The dimension that is doubled.
    int getDim() { return getType().getDimSize(0) == getFirst().getType().getDimSize(0); }
  }];
}

def Tile_LookupOp : Tile_Op<"lookup", [Tile_LayoutRule, Tile_MatchesView<"result">]> {
  let summary = "Loads the elements of a view that tiles of indices name";
  let description = [{
    There is a tile of `i64` for each dimension, and they count elements. One
    that is negative or too large gives the view's padding, and reads nothing.

    `contiguous` promises that along each row the last index counts up from a
    multiple of the row's length, and that the others do not change. The loads
    are then as wide as those of `tile.load`.

    ```mlir
    %x = tile.lookup %table[%tokens, %columns : tensor<4x256xi64>, tensor<4x256xi64>]
        {contiguous} : tensor<4x256xf16>
    ```
  }];
  let arguments = (ins Arg<Tile_ViewType, "", [MemRead]>:$view,
    Variadic<Tile_Registers>:$indices, UnitAttr:$contiguous);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat =
    "$view `[` $indices `:` type($indices) `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ViewOp getViewOp();
    /// The most bytes that one load can take.
    int64_t getVectorBytes();
  }];
}

def Tile_AssertOp : Tile_Op<"assert"> {
  let summary = "Raises a flag unless all elements of a tile are true";
  let description = [{
    A thread that holds a false element stores 1 to `flag`, an argument of the
    kernel, and goes on. A trap would cost the process its CUDA context.

    ```mlir
    tile.assert %ok else %flag : tensor<4x256xi1>
    ```
  }];
  let arguments = (ins Tile_Registers:$condition,
                       Arg<Tile_Flag, "", [MemWrite]>:$flag);
  let assemblyFormat = "$condition `else` $flag attr-dict `:` type($condition)";
  let hasVerifier = 1;
}

def Tile_SwapDimsOp : Tile_Op<"swap_dims", [Pure,
    Tile_ChangesLayout<["inferResultLayout", "inferOperandLayout"]>]> {
  let summary = "A register tile with its dimensions swapped";
  let description = [{
    Nothing moves: every thread keeps its elements, and only the layout changes.

    ```mlir
    %wide = tile.swap_dims %tall : tensor<128x8xf32> -> tensor<8x128xf32>
    ```
  }];
  let arguments = (ins Tile_Registers:$source);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_ReadPeerOp : Tile_Op<"read_peer", [Tile_DeclaresAccesses]> {
  let summary = "Reads rows of a buffer in some block of the cluster";
  let description = [{
    This is distributed shared memory, through which split-K partials are added.
    The result is as wide as the buffer and starts at `row`. Its rows must
    exist, and so must the block whose rank is `block`.

    The blocks of a cluster must all reach this op, or all reach a loop around
    it that does not write the buffer. Their kernel is not persistent.

    ```mlir
    %strip = tile.read_peer %buffer[%row] block %rank
        : !tile.buffer<128x64xf32> -> tensor<32x64xf32>
    ```
  }];
  let arguments = (ins Arg<Tile_BufferType, "", [MemRead]>:$buffer, I32:$row,
                       I32:$block);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    $buffer `[` $row `]` `block` $block attr-dict
    `:` qualified(type($buffer)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_IndexedMemory : AnyTypeOf<[Tile_BufferType, Tile_ViewType]>;

def Tile_GatherOp : Tile_Op<"gather", [AttrSizedOperandSegments, Tile_DeclaresAccesses,
    Tile_HasShapeOf<"offsets", "mask", 1>,
    Tile_HasShapeOf<"offsets", "block", 32>, Tile_LayoutRule]> {
  let summary = "Reads the elements that a tile of offsets names";
  let description = [{
    With n results, the memory is taken as groups of n elements: an offset counts
    groups, and result i gets element i of each. So a complex tile is gathered as
    two real ones. Where `mask` is false they are zero.

    | Memory | Offsets |
    |---|---|
    | A buffer of one row, or of at most 256 columns | `i32`, row by row |
    | A view with tiles of 1x1, whose first element is aligned to a group | `i64`, from that element, so they include the strides |

    Nothing checks an offset, unlike an index of `tile.lookup`. So a thread needs
    only one address for offsets that differ by constants.

    With `block`, each element comes from the same buffer in that block of the
    cluster. The blocks of a cluster then run in lockstep, and all must get here.

    ```mlir
    %re, %im = tile.gather %buffer[%offsets : tensor<128x8xi32>]
        : !tile.buffer<1x4096xf32> -> tensor<128x8xf32>, tensor<128x8xf32>
    ```
  }];
  let arguments = (ins Arg<Tile_IndexedMemory, "", [MemRead]>:$memory,
                       Tile_Registers:$offsets,
                       Optional<Tile_Registers>:$mask,
                       Optional<Tile_Registers>:$block);
  let results = (outs Variadic<Tile_Registers>:$values);
  let assemblyFormat = [{
    $memory `[` $offsets `:` type($offsets) `]` (`mask` $mask^)?
    (`block` $block^)? attr-dict `:` type($memory) `->` type($values)
  }];
  let hasVerifier = 1;
}

def Tile_ScatterOp : Tile_Op<"scatter", [AttrSizedOperandSegments, Tile_DeclaresAccesses,
    Tile_HasShapeOf<"offsets", "mask", 1>, Tile_LayoutRule]> {
  let summary = "Writes the elements that a tile of offsets names";
  let description = [{
    The inverse of `tile.gather`. Where `mask` is true, no two offsets may be
    equal.

    ```mlir
    tile.scatter %re, %im to %buffer[%offsets : tensor<128x8xi32>]
        : tensor<128x8xf32>, tensor<128x8xf32> -> !tile.buffer<1x4096xf32>
    ```
  }];
  let arguments = (ins Variadic<Tile_Registers>:$values,
                       Arg<Tile_IndexedMemory, "", [MemWrite]>:$memory,
                       Tile_Registers:$offsets,
                       Optional<Tile_Registers>:$mask);
  let assemblyFormat = [{
    $values `to` $memory `[` $offsets `:` type($offsets) `]` (`mask` $mask^)?
    attr-dict `:` type($values) `->` type($memory)
  }];
  let hasVerifier = 1;
}

def Tile_WhereOp : Tile_Op<"where", [SingleBlock, NoTerminator,
    RecursiveMemoryEffects, Tile_DeclaresAccesses]> {
  let summary = "Runs a region only for some rows";
  let description = [{
    The mask and all tiles in the region have one column, and a row for each
    computing thread. A thread whose row is false branches past the region, so
    the gathers and scatters there need no masks for it.

    The region holds only those and elementwise ops. A row must not touch an
    element that another row writes, since no barrier can stand inside.

    ```mlir
    tile.where %exists : tensor<128x1xi1> {
      %x = tile.gather %buffer[%at : tensor<128x1xi32>]
          : !tile.buffer<1x4096xf32> -> tensor<128x1xf32>
    }
    ```
  }];
  let arguments = (ins Tile_Registers:$mask);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$mask attr-dict `:` type($mask) $region";
  let hasRegionVerifier = 1;
}

#endif // TC_DIALECT_TILE_IR_TILEINDEXEDOPS_TD
