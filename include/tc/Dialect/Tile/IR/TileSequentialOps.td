//===- TileSequentialOps.td - What kernels are written in --*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILESEQUENTIALOPS_TD
#define TC_DIALECT_TILE_IR_TILESEQUENTIALOPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tc/Dialect/Tile/IR/AccessInterface.td"
include "tc/Dialect/Tile/IR/LayoutInterface.td"
include "tc/Dialect/Tile/IR/TileTypes.td"

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

def Tile_KernelOp : Tile_Op<"kernel", [HasParent<"::mlir::ModuleOp">, Symbol,
    IsolatedFromAbove, SingleBlock, NoTerminator]> {
  let summary = "The entry point of a kernel";
  let description = [{
    The arguments are strided `memref`s in global memory, and scalars. A kernel
    may read or write an argument, but not both: its reads may then be moved
    ahead. Its attributes are its schedule.

    | Attribute | Meaning |
    |---|---|
    | `warps` | The computing warps along the rows and the columns of an MMA |
    | `stages` | The depth of software pipelining: the slots of a ring in an innermost loop |
    | `cluster` | The blocks of a cluster along the last two loops of `tile.for_work` |
    | `serial` | The kernel does not use programmatic dependent launch (PDL) |
    | `pingpong` | Two ping-pong consumers, of `warps` each, should take alternate work tiles |
    | `staggered` | The warpgroups of one consumer should take turns to start the MMAs of a loop that also computes, which is attention's ping-pong |
    | `min_blocks` | A thread takes so few registers that this many blocks fit a multiprocessor, as with CUDA's `__launch_bounds__`. A warp-specialised kernel ignores it |
    | `persistent` | Set by `tile-distribute`: any number of clusters does all the work |
    | `shared_bytes` | Set by `tile-allocate-shared` |

    ```mlir
    tile.kernel @empty(%a: memref<64x64xf16>)
        attributes {warps = array<i64: 4, 1>, stages = 3} {
    }
    ```
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>,
        DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$warps,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<32>]>, "1">:$stages,
    DefaultValuedAttr<ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>,
        DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>, "{1, 1}">:$cluster,
    UnitAttr:$persistent,
    OptionalAttr<I64Attr>:$shared_bytes,
    UnitAttr:$serial,
    UnitAttr:$pingpong,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<16>]>, "1">:$min_blocks,
    UnitAttr:$staggered
  );
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    Coord getWarpGrid() { return {getWarps()[0], getWarps()[1]}; }
    int64_t getComputeWarps() { return getWarps()[0] * getWarps()[1]; }
    int64_t getClusterSize() { return getCluster()[0] * getCluster()[1]; }
    /// The warps of a block: the computing ones and those of other roles.
    int64_t getBlockWarps();
    /// The groups of computing warps in the block: 2 with ping-pong, else 1.
    int64_t getNumConsumers();
    /// Those that take turns: the two consumers, or else the warpgroups of a
    /// `staggered` kernel.
    int64_t getNumTeams();
  }];
}

def Tile_LaunchOp : Tile_Op<"launch", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, from a host function";
  let description = [{
    `tile-distribute` adds `clusters`, the number that would do one work
    tile each.

    ```mlir
    tile.launch @matmul(%a, %b, %d)
        : memref<512x64xf16>, memref<64x512xf16>, memref<512x512xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$arguments,
                       Optional<I64>:$clusters);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` (`clusters` `(` $clusters^ `)`)? attr-dict
    (`:` type($arguments)^)?
  }];
}

def Tile_ForWorkOp : Tile_Op<"for_work", [HasParent<"KernelOp">, SingleBlock,
    NoTerminator, RecursiveMemoryEffects]> {
  let summary = "A loop nest over independent work tiles";
  let description = [{
    The iterations run in any order, on any blocks. `band` rows of the last two
    loops are a rasterization group: they are visited together, so that blocks
    which run at the same time read the same tiles.

    A kernel has at most one such nest. Without one, a single block runs the
    kernel. The only effects outside it are copies to buffers before it, which
    each block makes once.

    ```mlir
    tile.for_work (%i, %j) in (%rows, %columns) band 8 {
    }
    ```
  }];
  let arguments = (ins Variadic<I32>:$extents,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<1024>]>, "1">:$band);
  let regions = (region SizedRegion<1>:$region);
  let builders = [OpBuilder<(ins "ValueRange":$extents, "int64_t":$band)>];
  let skipDefaultBuilders = 1;
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Tile_ViewOp : Tile_Op<"view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Cuts a tensor in global memory into tiles";
  let description = [{
    The last two dimensions are cut; any before them are batches. Ops address a
    view with one `i32` for each dimension, which counts tiles. Reads outside
    the tensor give zero and writes outside it are dropped, so ragged edges need
    no code. A dimension with a static stride of 0 has no outside.

    `alignment` promises that the first element, and every dynamic stride but
    the last, is a multiple of that many bytes. `row_alignment` promises the
    same of a dynamic last size. `tile-bind-tensor-maps` adds `map`.

    With `evict first` or `evict last`, what TMA copies leaves the L2 cache
    before or after other data. The other engines give no such hint.

    ```mlir
    %view = tile.view %a : memref<514x136xf16> -> !tile.view<128x64xf16>
    ```

    With `from`, tile 0 starts at that element, which may lie outside the tensor.
    With `to`, the tensor ends there if it has not ended before. Both have a signed
    `i32` for each dimension. `column_multiple` promises that it divides the last of
    each, and so sets the width of accesses. `tile-select-engines` raises it to what
    it can prove. Reads outside give `padding`, if there is one.

    ```mlir
    %group = tile.view %a from [%first, %c0] to [%last, %columns] {padding = 1.0 : f16}
        : memref<514x136xf16> -> !tile.view<128x64xf16>
    ```

    With a `window`, the view is the im2col matrix of its source, and can only be
    read. After its batches the source has images, their spatial dimensions, and
    channels. The view has a row for each position of the window over all images,
    and its indices are the batches, the tap along each spatial dimension, the
    row and the column. Taps must lie within the filter. With `sliding`, a copy's
    row index counts single rows, so that tiles may overlap. With `all_taps`, a row
    has the channels of every tap, one tap after another. The number of channels
    is then static, and the indices of the taps are 0.

    ```mlir
    %patches = tile.view %x {window = #tile.window<filter = [3, 3]>}
        : memref<8x56x56x64xf16> -> !tile.view<128x64xf16>
    ```
  }];
  let arguments = (ins
    AnyStridedMemRef:$source,
    Optional<Tile_TensorMapType>:$map,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositivePowerOf2]>, "16">:$alignment,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositivePowerOf2]>, "1">:$row_alignment,
    OptionalAttr<Tile_WindowAttr>:$window,
    UnitAttr:$sliding,
    UnitAttr:$all_taps,
    DefaultValuedAttr<Tile_Eviction, "Eviction::Normal">:$evict,
    Variadic<I32>:$origin,
    Variadic<I32>:$end,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositivePowerOf2]>, "1">:$column_multiple,
    OptionalAttr<TypedAttrInterface>:$padding
  );
  let results = (outs Tile_ViewType:$result);
  let builders = [OpBuilder<(ins "Type":$type, "Value":$source, "Value":$map,
      CArg<"uint64_t", "16">:$alignment, CArg<"uint64_t", "1">:$rowAlignment), [{
    build($_builder, $_state, type, source, map, alignment, rowAlignment,
          WindowAttr(), /*sliding=*/false, /*all_taps=*/false, Eviction::Normal,
          ValueRange(), ValueRange(), /*column_multiple=*/1, TypedAttr());
  }]>];
  let assemblyFormat = [{
    $source (`from` ` ` `[` $origin^ `]`)? (`to` ` ` `[` $end^ `]`)?
    (`map` $map^)? (`evict` $evict^)? attr-dict
    `:` type($source) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    MemRefType getSourceType() { return cast<MemRefType>(getSource().getType()); }
    int64_t getRank() { return getSourceType().getRank(); }
    SmallVector<int64_t> getStrides() {
      return getSourceType().getStridesAndOffset().first;
    }
    int64_t getNumBatches() {
      return getRank() - 2 - (getWindow() ? getWindow()->getRank() : 0);
    }
    /// Whether the view has a `from` or a `to`.
    bool hasRange() { return !getOrigin().empty() || !getEnd().empty(); }
    /// What an element outside the tensor reads as.
    TypedAttr getPaddingValue();
    /// The size of a dimension of the source. With `all_taps`, the last one counts
    /// the channels of every tap.
    int64_t getDimSize(int64_t dim);
    /// The extent of a tile along a dimension of the source.
    int64_t getTileSize(int64_t dim);
    /// The most bytes, up to 16, that can be accessed at once at the start of
    /// any tile's row.
    int64_t getVectorBytes();
    /// The same, if no access may straddle the end of a row either.
    int64_t getWholeVectorBytes();
  }];
}

def Tile_NumTilesOp : Tile_Op<"num_tiles", [Pure]> {
  let summary = "Counts a view's tiles along a dimension";
  let description = [{
    ```mlir
    %steps = tile.num_tiles %view, 1 : !tile.view<128x64xf16>
    ```
  }];
  let arguments = (ins Tile_ViewType:$view, ConfinedAttr<I64Attr, [IntNonNegative]>:$dim);
  let results = (outs I32:$result);
  let assemblyFormat = "$view `,` $dim attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer in shared memory";
  let description = [{
    Its contents are undefined at first. `tile-allocate-shared` sets `offset`,
    and `team_stride` if a second ping-pong consumer has its own buffer that
    much further on.

    ```mlir
    %buffer = tile.alloc : !tile.buffer<128x64xf16>
    ```
  }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset,
                       OptionalAttr<I64Attr>:$team_stride);
  let results = (outs Res<Tile_BufferType, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "BufferType":$type), [{
    build($_builder, $_state, type, IntegerAttr(), IntegerAttr());
  }]>];
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Tile_TransposeOp : Tile_Op<"transpose", [Pure,
    TypesMatchWith<"the result is the transposed source", "source", "result",
                   "::llvm::cast<BufferType>($_self).transpose()">]> {
  let summary = "The same buffer with its dimensions swapped";
  let description = [{
    Nothing moves: only the type changes.

    ```mlir
    %transposed = tile.transpose %buffer : !tile.buffer<256x64xf16>
    ```
  }];
  let arguments = (ins Tile_BufferType:$source);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
}

class Tile_MatchesView<string name> : TypesMatchWith<
    "the " # name # " is one tile of the view", name, "view",
    "getViewType($_self)">;

class Tile_ViewAccessOp<string mnemonic, string tile, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Tile_MatchesView<tile>]> {
  let hasVerifier = 1;
  let extraClassDeclaration = "ViewOp getViewOp();";
  let extraClassDefinition = [{
    ViewOp $cppClass::getViewOp() { return getView().getDefiningOp<ViewOp>(); }
  }];
}

def Tile_CopyInOp : Tile_ViewAccessOp<"copy_in", "buffer", [Tile_DeclaresAccesses]> {
  let summary = "Copies a tile from a view to a buffer";
  let description = [{
    `tile-select-engines` chooses the engine after `by`: `threads` for ordinary
    loads and stores, `async` for `cp.async`, or `tma`. The last two must end up
    in a `tile.produce`. On a chip without `cp.async`, an `async` copy is loads
    whose values wait in registers until the slot is needed.

    `tile-distribute` sets `multicast` to the dimensions of the cluster along
    which all blocks copy the same tile. Each then fetches a part for all.

    With `tf32` the elements are rounded on the way, as by `tile.round_tf32`.
    `slots` gives the copy's ring that depth, in place of the kernel's `stages`.

    ```mlir
    tile.copy_in %view[%i, %k] to %buffer : !tile.buffer<128x64xf16>
    ```
  }];
  let arguments = (ins Arg<Tile_ViewType, "", [MemRead]>:$view, Variadic<I32>:$indices,
      Arg<Tile_BufferType, "", [MemWrite]>:$buffer,
      DefaultValuedAttr<Tile_Engine, "Engine::Threads">:$engine,
      DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$multicast, UnitAttr:$tf32,
      OptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<32>]>>:$slots);
  let assemblyFormat = [{
    $view `[` $indices `]` `to` $buffer (`by` $engine^)? attr-dict
    `:` qualified(type($buffer))
  }];
}

def Tile_CopyOutOp : Tile_ViewAccessOp<"copy_out", "buffer", [Tile_DeclaresAccesses]> {
  let summary = "Copies a buffer to a tile of a view";
  let description = [{
    The engine is `threads` or `tma`. TMA goes on reading the buffer until a
    `tile.copy_wait`.

    ```mlir
    tile.copy_out %buffer to %view[%i, %j] : !tile.buffer<128x64xf16>
    ```
  }];
  let arguments = (ins Arg<Tile_BufferType, "", [MemRead]>:$buffer,
      Arg<Tile_ViewType, "", [MemWrite]>:$view, Variadic<I32>:$indices,
      DefaultValuedAttr<Tile_Engine, "Engine::Threads">:$engine);
  let assemblyFormat = [{
    $buffer `to` $view `[` $indices `]` (`by` $engine^)? attr-dict
    `:` qualified(type($buffer))
  }];
}

class Tile_HasShapeOf<string tile, string name, int width>
    : OptionalTypesMatchWith<"the " # name # " has the tile's shape and layout",
        tile, name, "getIntegerTileType($_self, " # width # ")">;

def Tile_LoadOp : Tile_ViewAccessOp<"load", "result", [Tile_LayoutRule,
    AttrSizedOperandSegments, Tile_HasShapeOf<"result", "mask", 1>]> {
  let summary = "Loads a tile from a view into registers";
  let description = [{
    An element whose `mask` is false counts as outside the tensor.

    ```mlir
    %tile = tile.load %view[%i, %j] : tensor<128x64xf16>
    ```
  }];
  let arguments = (ins Arg<Tile_ViewType, "", [MemRead]>:$view,
                       Variadic<I32>:$indices,
                       Optional<Tile_Registers>:$mask);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "Type":$type, "Value":$view,
                                 "ValueRange":$indices), [{
    build($_builder, $_state, type, view, indices, Value());
  }]>];
  let assemblyFormat = [{
    $view `[` $indices `]` (`mask` $mask^)? attr-dict `:` type($result)
  }];
}

def Tile_StoreOp : Tile_ViewAccessOp<"store", "value", [Tile_LayoutRule,
    AttrSizedOperandSegments, Tile_HasShapeOf<"value", "mask", 1>]> {
  let summary = "Stores registers to a tile of a view";
  let description = [{
    An element whose `mask` is false counts as outside the tensor.

    ```mlir
    tile.store %tile to %view[%i, %j] : tensor<128x64xf16>
    ```
  }];
  let arguments = (ins Tile_Registers:$value,
                       Arg<Tile_ViewType, "", [MemWrite]>:$view,
                       Variadic<I32>:$indices,
                       Optional<Tile_Registers>:$mask);
  let builders = [OpBuilder<(ins "Value":$value, "Value":$view,
                                 "ValueRange":$indices), [{
    build($_builder, $_state, value, view, indices, Value());
  }]>];
  let assemblyFormat = [{
    $value `to` $view `[` $indices `]` (`mask` $mask^)? attr-dict
    `:` type($value)
  }];
}

def Tile_Offsets : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>;

def Tile_ReadOp : Tile_Op<"read"> {
  let summary = "Reads a buffer, or a piece of it, into registers";
  let description = [{
    The offsets count elements, and are multiples of the result's sizes.

    With `rows`, row i of the result is the buffer's row `rows(i + offsets[0])`,
    which must exist. The map is computed in 32 bits, and may only divide what is
    not negative by a positive constant.

    ```mlir
    %a = tile.read %buffer [0, 16] : !tile.buffer<128x64xf16> -> tensor<128x16xf16>
    %b = tile.read %buffer [0, 0] rows affine_map<(i)[s] -> (i * 2 + s)> [%shift]
        : !tile.buffer<136x64xf16> -> tensor<64x64xf16>
    ```
  }];
  let arguments = (ins Arg<Tile_BufferType, "", [MemRead]>:$buffer,
                       Tile_Offsets:$offsets,
                       OptionalAttr<AffineMapAttr>:$rows,
                       Variadic<I32>:$symbols);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "Type":$type, "Value":$buffer,
                                 "ArrayRef<int64_t>":$offsets), [{
    build($_builder, $_state, type, buffer, offsets, AffineMapAttr(),
          ValueRange());
  }]>];
  let assemblyFormat = [{
    $buffer $offsets (`rows` $rows^ ` ` `[` $symbols `]`)? attr-dict
    `:` qualified(type($buffer)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_WriteOp : Tile_Op<"write"> {
  let summary = "Writes registers to a buffer of their shape";
  let description = [{
    ```mlir
    tile.write %tile to %buffer : tensor<128x64xf16> -> !tile.buffer<128x64xf16>
    ```
  }];
  let arguments = (ins Tile_Registers:$value, Arg<Tile_BufferType, "", [MemWrite]>:$buffer);
  let assemblyFormat = [{
    $value `to` $buffer attr-dict `:` type($value) `->` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_SliceOp : Tile_Op<"slice", [Pure]> {
  let summary = "A piece of a register tile";
  let description = [{
    It costs nothing, because every thread keeps its own elements; both types
    need layouts that say so. The offsets are multiples of the result's sizes.

    ```mlir
    %right = tile.slice %acc [0, 64] : tensor<64x128xf32, #a> -> tensor<64x64xf32, #b>
    ```
  }];
  let arguments = (ins Tile_Registers:$source, Tile_Offsets:$offsets);
  let results = (outs Tile_Registers:$result);
  let builders = [OpBuilder<(ins "Value":$source, "Coord":$offsets, "Coord":$shape)>];
  let assemblyFormat = "$source $offsets attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_RoundTf32Op : Tile_Op<"round_tf32", [Pure, Elementwise,
                                              SameOperandsAndResultType]> {
  let summary = "Rounds f32 elements to the nearest tf32";
  let description = [{
    The low 13 bits become zero. Ties go to even on a chip with TMA, which rounds
    that way, and away from zero on the others.

    ```mlir
    %rounded = tile.round_tf32 %tile : tensor<128x32xf32>
    ```
  }];
  let arguments = (ins AnyTypeOf<[StaticShapeTensorOf<[F32]>, F32]>:$source);
  let results = (outs AnyTypeOf<[Tile_Registers, F32]>:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def Tile_MmaOperand : AnyTypeOf<[Tile_Registers, Tile_BufferType]>;

def Tile_MmaOp : Tile_Op<"mma", [AllTypesMatch<["acc", "result"]>,
    DeclareOpInterfaceMethods<Tile_LayoutRule, ["getTiedOperands"]>,
                                 MemoryEffects<[MemRead]>, Tile_DeclaresAccesses]> {
  let summary = "A matrix multiply-accumulate (MMA) on Tensor Cores: acc + A·B";
  let description = [{
    A is M x K and B is K x N, each in a buffer or in registers.

    | A and B | acc | K is a multiple of |
    |---|---|---|
    | f16, bf16 | f32 | 16 |
    | f32, of which the low 13 bits are ignored: tf32 | f32 | 8 |
    | f64 | f64 | 4 |
    | i8 | i32, which wraps | 32 |
    | f8E4M3FN, f8E5M2, also mixed | f32, of which 13 fraction bits count | 32 |

    Where a chip's instruction takes 16 bytes of K or fewer, half of that K will do.

    With `nibbles` each i8 is two i4, which are neighbours along K. Integers are
    signed, but for an operand with `unsigned_a` or `unsigned_b`.

    With `promote` the Tensor Cores start from zero, and their sum is added to
    an f32 `acc` by an ordinary addition, which keeps all of its bits.

    With `per_warp` each warp multiplies on its own, out of registers, even on a
    chip with `wgmma`. That suits small matrices which stay in registers.

    With `async` the MMA is only started. Until a `tile.mma_wait` ends it,
    its buffers are in use, and its result may only feed another `async` one.

    ```mlir
    %next = tile.mma %a, %b, %acc
        : !tile.buffer<128x64xf16>, !tile.buffer<64x256xf16>, tensor<128x256xf32>
    ```
  }];
  let arguments = (ins Tile_MmaOperand:$a, Tile_MmaOperand:$b, Tile_Registers:$acc,
                       UnitAttr:$async, UnitAttr:$promote, UnitAttr:$per_warp,
                       UnitAttr:$nibbles, UnitAttr:$unsigned_a, UnitAttr:$unsigned_b);
  let results = (outs Tile_Registers:$result);
  let assemblyFormat = [{
    (`async` $async^)? $a `,` $b `,` $acc attr-dict
    `:` type($a) `,` type($b) `,` type($acc)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    int64_t getK() { return getTileShape(getA().getType())[1]; }
    /// The K of one instruction on the op's chip, but at least 16 bytes.
    int64_t getStepK();
    /// What Tensor Cores take the elements of operand 0 or 1 for.
    Type getMmaOperandType(unsigned index);
    /// The element type of operand 0, A, or operand 1, B.
    Type getOperandElementType(unsigned index) {
      return getTileElementType(getOperand(index).getType());
    }
  }];
}

#endif // TC_DIALECT_TILE_IR_TILESEQUENTIALOPS_TD
