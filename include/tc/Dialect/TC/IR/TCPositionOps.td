//===- TCPositionOps.td - Beyond one element ---------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCPOSITIONOPS_TD
#define TC_DIALECT_TC_IR_TCPOSITIONOPS_TD

def TC_IndexOp : Op<TC_Dialect, "index", [Pure, HasParent<"FusedOp">]> {
  let summary = "The position along a dimension; made by the compiler";
  let description = [{
    ```mlir
    %column = tc.index 1
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$dim);
  let results = (outs I32:$result);
  let assemblyFormat = "$dim attr-dict";
  let hasVerifier = 1;
}

def TC_LookupOp : Op<TC_Dialect, "lookup", [Pure, HasParent<"FusedOp">]> {
  let summary = "An element of a table; made by the compiler";
  let description = [{
    The table has two or more dimensions, and comes from outside the region.
    Where an index is negative or too large the result is zero.

    ```mlir
    %x = tc.lookup %table[%token, %column] : tensor<32000x768xf16> -> f16
    ```
  }];
  let arguments = (ins TC_Array:$table, Variadic<I64>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat =
    "$table `[` $indices `]` attr-dict `:` type($table) `->` type($result)";
  let hasVerifier = 1;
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

def TC_AssertOp : Op<TC_Dialect, "assert", [MemoryEffects<[MemWrite]>,
    HasParent<"FusedOp">, AllTypesMatch<["value", "result"]>]> {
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
  let hasVerifier = 1;
}

// It is not pure, because the maps of its parent depend on its being there.
def TC_ReduceOp : Op<TC_Dialect, "reduce", [HasParent<"FusedOp">,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Combines the values along a row; made by the compiler";
  let description = [{
    In the region of a `tc.fused`, a scalar stands for one value at each
    position. This op combines those of the `length` positions that differ only
    along `dim`, in some order, and gives each of them the result. All in one
    region have the same `dim` and length.

    If `dim` is the rank of the result, each row gives one element of it. The
    maps of the inputs then have that one more dimension.

    ```mlir
    %sum = tc.reduce addf %x along 1 length %n : f32
    ```
  }];
  let arguments = (ins Tile_Combiner:$combiner, AnyTypeOf<[F32, F64, I32, I64]>:$input,
    ConfinedAttr<I64Attr, [IntNonNegative]>:$dim, Index:$length);
  let results = (outs AnyTypeOf<[F32, F64, I32, I64]>:$result);
  let assemblyFormat =
    "$combiner $input `along` $dim `length` $length attr-dict `:` type($input)";
  let hasVerifier = 1;
}

#endif // TC_DIALECT_TC_IR_TCPOSITIONOPS_TD
