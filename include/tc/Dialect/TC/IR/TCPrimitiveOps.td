//===- TCPrimitiveOps.td - The members of a group ----------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCPRIMITIVEOPS_TD
#define TC_DIALECT_TC_IR_TCPRIMITIVEOPS_TD

class TC_Primitive<string mnemonic, list<Trait> traits = []>
    : Op<TC_Dialect, mnemonic, !listconcat(traits, [HasParent<"GroupOp">])>;

def TC_Accumulable : AnyTypeOf<[F32, F64, I32, I64]>;

// It is not pure, because the schedule of its group depends on its being there.
def TC_ContractOp : TC_Primitive<"contract"> {
  let summary = "A sum of products on Tensor Cores; made by the compiler";
  let description = [{
    The op sums `lhs * rhs` along the dimensions `along`, in f32, f64 or i32.
    An operand is an input of the group, a `tc.window`, or a prologue that
    computes it. With `tf32`, f32 operands are rounded instead of split for
    3xTF32. Integers are signed unless a flag says otherwise. With `nibbles`,
    each i8 of an operand is two i4, which are neighbours in the sum.

    With `diagonal_blocks = [f, c]`, the filter of each convolution group is
    block diagonal: every f filters have c channels of their own. The weights
    outside those blocks are zero, and are no part of the sums, even where a
    pixel is infinite or NaN.

    ```mlir
    %sum = tc.contract %a, %b along [2] : f16, f16 -> f32
    ```
  }];
  let arguments = (ins AnyType:$lhs, AnyType:$rhs, DenseI64ArrayAttr:$along,
    UnitAttr:$tf32, UnitAttr:$unsigned_lhs, UnitAttr:$unsigned_rhs, UnitAttr:$nibbles,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$diagonal_blocks);
  let results = (outs AnyTypeOf<[F32, F64, I32]>:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `along` $along attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TC_WindowOp : TC_Primitive<"window", [Pure, AllTypesMatch<["image", "result"]>]> {
  let summary = "The im2col view of an image; made by the compiler";
  let description = [{
    `along` names the image's number, its spatial dimensions and its channel.
    `onto` names the position of the window, its tap along each spatial
    dimension, and the channel. The positions run over all images, unless `onto`
    then names the image's number again. With several `groups`, `onto` ends with
    the output channel, whose group the channel is counted in. A pixel or a
    channel outside the image is zero. The image must be an input of the group.

    With `all_taps`, `onto` names only the position and one dimension that has the
    channels of every tap, one tap after another. Such a window is the second
    operand of a `tc.contract` along the positions, as in a weight gradient. Its
    image may have one more dimension, which is a batch of the GEMM.

    ```mlir
    %pixel = tc.window %x along [2, 3, 4] onto [0, 5, 6] {window = #tile.window<filter = [3]>} : f16
    ```
  }];
  let arguments = (ins AnyType:$image, DenseI64ArrayAttr:$along, DenseI64ArrayAttr:$onto,
    Tile_WindowAttr:$window,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups, UnitAttr:$all_taps);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$image `along` $along `onto` $onto attr-dict `:` type($image)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    unsigned getPositionDim() { return getOnto().front(); }
    ArrayRef<int64_t> getTapDims() {
      return getOnto().slice(1, getAllTaps() ? 0 : getWindow().getRank());
    }
    unsigned getChannelDim() { return getOnto()[1 + getTapDims().size()]; }
  }];
}

def TC_ReduceOp : TC_Primitive<"reduce", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Combines values along some dimensions; made by the compiler";
  let description = [{
    The op combines the values that differ only along the dimensions `along`, in
    an order that the schedule fixes. With a dimension in `onto` it gives partial
    results: the kernel cuts `along` into as many parts as that dimension has
    positions.

    ```mlir
    %sum = tc.reduce addf %x along [1] : f32
    ```
  }];
  let arguments = (ins Tile_Combiner:$combiner, TC_Accumulable:$input,
    DenseI64ArrayAttr:$along, OptionalAttr<DenseI64ArrayAttr>:$onto);
  let results = (outs TC_Accumulable:$result);
  let assemblyFormat =
    "$combiner $input `along` $along (`onto` $onto^)? attr-dict `:` type($input)";
  let builders = [OpBuilder<(ins "tile::Combiner":$combiner, "Value":$input,
                                 "ArrayRef<int64_t>":$along), [{
    build($_builder, $_state, input.getType(), combiner, input, along, DenseI64ArrayAttr());
  }]>];
  let hasVerifier = 1;
}

def TC_ScanOp : TC_Primitive<"scan", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "An inclusive prefix sum; made by the compiler";
  let description = [{
    Each position gets the combination of its own value and all before it, along
    one dimension.

    ```mlir
    %sums = tc.scan addf %x along [1] onto [1] : f32
    ```
  }];
  let arguments = (ins Tile_Combiner:$combiner, TC_Accumulable:$input,
    DenseI64ArrayAttr:$along, DenseI64ArrayAttr:$onto);
  let results = (outs TC_Accumulable:$result);
  let assemblyFormat =
    "$combiner $input `along` $along `onto` $onto attr-dict `:` type($input)";
  let hasVerifier = 1;
}

def TC_DftNumber : AnyTypeOf<[F32, F64, Complex<F32>, Complex<F64>]>;

def TC_DftOp : TC_Primitive<"dft", [Pure]> {
  let summary = "One axis of a Fourier transform; made by the compiler";
  let description = [{
    The op transforms along one dimension, with no normalisation. `onto` is the
    same dimension, unless one side is real: the other then has a dimension of
    its own, with `length / 2 + 1` positions. With `tf32` and a result in bf16, a
    butterfly on Tensor Cores is one product in tf32 instead of three.

    If one block holds the transform, its real side may be shorter than `length`.
    Zeros then follow a real input, and a real result loses its end.

    `half_scale` promises that the input is exact in f16, and that the result will
    be multiplied by this factor and rounded to f16. The factor is at least 1, or
    at most 1 / `length`. The kernel may then keep f16 between its stages.

    ```mlir
    %y = tc.dft %x along [2] onto [1] {length = 6000 : i64} : f32 -> complex<f32>
    ```
  }];
  let arguments = (ins TC_DftNumber:$input, DenseI64ArrayAttr:$along, DenseI64ArrayAttr:$onto,
    ConfinedAttr<I64Attr, [IntMinValue<2>]>:$length, UnitAttr:$inverse, UnitAttr:$tf32,
    OptionalAttr<F64Attr>:$half_scale);
  let results = (outs TC_DftNumber:$result);
  let assemblyFormat =
    "$input `along` $along `onto` $onto attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool hasRealInput() { return getInput().getType().isFloat(); }
    bool hasRealResult() { return getType().isFloat(); }
    /// f32 or f64.
    Type getPartType() { return ::mlir::tc::getPartType(getType()); }
  }];
}

def TC_IndexOp : TC_Primitive<"index", [Pure]> {
  let summary = "The position along a dimension; made by the compiler";
  let description = [{
    ```mlir
    %column = tc.index onto [1]
    ```
  }];
  let arguments = (ins ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<1>]>:$onto);
  let results = (outs I32:$result);
  let assemblyFormat = "`onto` $onto attr-dict";
  let extraClassDeclaration = [{
    unsigned getDim() { return getOnto().front(); }
  }];
}

def TC_LookupOp : TC_Primitive<"lookup", [Pure]> {
  let summary = "An element of a table; made by the compiler";
  let description = [{
    The table has two or more dimensions, and comes from outside the region.
    Where an index is negative or too large the result is zero. With
    `speculative` it is not used there, and may be anything.

    ```mlir
    %x = tc.lookup %table[%token, %column] : tensor<32000x768xf16> -> f16
    ```
  }];
  let arguments = (ins TC_Array:$table, Variadic<I64>:$indices, UnitAttr:$speculative);
  let results = (outs AnyType:$result);
  let assemblyFormat =
    "$table `[` $indices `]` attr-dict `:` type($table) `->` type($result)";
  let hasVerifier = 1;
}

def TC_PlaceOp : TC_Primitive<"place", [Pure, AttrSizedOperandSegments,
    AllTypesMatch<["value", "result"]>]> {
  let summary = "Says where a group's result is stored; made by the compiler";
  let description = [{
    The op gives `value`, which its group yields. That result is a slice of a
    larger tensor, at `offsets` that only the kernel knows, such as the position
    in a KV cache. They do not vary along any dimension of the group.

    On tensors, the result goes to a `tensor.insert_slice` that has a
    `tc.place_offset` for each offset. On memrefs, the group is given the slice
    at offsets of 0, and `positions` has a dimension for each offset: its size
    counts the offsets that are in bounds, and its stride moves the slice by one.
    At any other offset the kernel stores nothing.

    ```mlir
    %placed = tc.place %x at [%row] in %rows : memref<8xf32, strided<[16]>> -> f32
    ```
  }];
  let arguments = (ins AnyType:$value, Variadic<I64>:$offsets,
    Optional<AnyStridedMemRef>:$positions);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $value `at` `[` $offsets `]` (`in` $positions^ `:` type($positions))? attr-dict
    `->` type($result)
  }];
  let hasVerifier = 1;
}

def TC_PlaceOffsetOp : Op<TC_Dialect, "place_offset"> {
  let summary = "Stands for an offset of tc.place; made by the compiler";
  let description = [{
    The op is an offset of a `tensor.insert_slice` that the host never learns.
    No two are known to be equal. Bufferization removes it.

    ```mlir
    %row = tc.place_offset
    ```
  }];
  // The effect keeps CSE from merging two, and still lets an unused one go.
  let results = (outs Res<Index, "", [MemAlloc]>:$offset);
  let assemblyFormat = "attr-dict";
}

def TC_AssertionFlagOp : Op<TC_Dialect, "assertion_flag", [Pure]> {
  let summary = "The word in which kernels report a failure; made by the compiler";
  let description = [{
    The word is host memory that the device can write, so the runtime reads it
    without waiting. When it is not zero, the runtime fails with `message`.

    ```mlir
    %flag = tc.assertion_flag "no such row"
    ```
  }];
  let arguments = (ins StrAttr:$message);
  let results = (outs Tile_Flag:$flag);
  let assemblyFormat = "$message attr-dict";
}

def TC_AssertOp : TC_Primitive<"assert", [MemoryEffects<[MemWrite]>,
    AllTypesMatch<["value", "result"]>]> {
  let summary = "Gives a value, and tests a condition on the way; made by the compiler";
  let description = [{
    Where `condition` is false, the op raises `flag`, and the kernel goes on.
    The test is made wherever the result is computed, which includes the padding
    of a tile, so the condition must hold there.

    ```mlir
    %checked = tc.assert %ok else %flag for %x : f16
    ```
  }];
  let arguments = (ins I1:$condition, Tile_Flag:$flag, AnyType:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat =
    "$condition `else` $flag `for` $value attr-dict `:` type($value)";
}

#endif // TC_DIALECT_TC_IR_TCPRIMITIVEOPS_TD
