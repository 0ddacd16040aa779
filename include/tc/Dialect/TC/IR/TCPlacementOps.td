//===- TCPlacementOps.td - Stores at a device's offset -----*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCPLACEMENTOPS_TD
#define TC_DIALECT_TC_IR_TCPLACEMENTOPS_TD

include "tc/Dialect/TC/IR/TCOps.td"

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

#endif // TC_DIALECT_TC_IR_TCPLACEMENTOPS_TD
