//===- TCOps.td - Operations of the tc dialect -------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCOPS_TD
#define TC_DIALECT_TC_IR_TCOPS_TD

include "mlir/IR/BuiltinAttributes.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tc/Dialect/TC/IR/TCAttrs.td"
include "tc/Dialect/TC/IR/TCInterfaces.td"
include "tc/Dialect/Tile/IR/TileAttrs.td"

def TC_MatmulOp : Op<TC_Dialect, "matmul", [Pure, AttrSizedOperandSegments]> {
  let summary = "Matrix product";
  let description = [{
    Computes `alpha * A·B + beta * C`. A is M x K, or K x M with `transpose_a`.
    B is K x N, or N x K with `transpose_b`. Leading dimensions are batches;
    they and C broadcast as in NumPy. Any size may be dynamic, or zero.

    Floats are summed in f32 (f64 in f64) and rounded once to the result's type.
    Integers are signed and wrap in i32. C has the operands' element type or the
    result's, and a `beta` of 0 ignores it. `alpha` and `beta` are attributes,
    or `f32` operands written `alpha(%x)` and `beta(%y)`; for integers they are
    whole-number attributes. `precision` is `"f32"` or `"tf32"`, for f32
    operands. `docs/operations.md` lists the element types of each chip.

    Complex operands give a complex result, each part of which is summed like a
    float. `alpha` and `beta` stay real.

    `algorithm = "strassen"` makes seven products of half the size, and has a
    larger error. `"auto"` never does.

    ```mlir
    func.func @linear(%x: tensor<512x256xbf16>, %w: tensor<128x256xbf16>)
        -> tensor<512x128xf32> {
      %y = tc.matmul %x, %w {transpose_b, schedule = #tc.schedule<stages = 3>}
          : (tensor<512x256xbf16>, tensor<128x256xbf16>) -> tensor<512x128xf32>
      return %y : tensor<512x128xf32>
    }
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$a,
    AnyRankedTensor:$b,
    Optional<AnyRankedTensor>:$c,
    Optional<F32>:$dynamic_alpha,
    Optional<F32>:$dynamic_beta,
    DefaultValuedAttr<F32Attr, "1.0">:$alpha,
    DefaultValuedAttr<F32Attr, "1.0">:$beta,
    UnitAttr:$transpose_a,
    UnitAttr:$transpose_b,
    DefaultValuedStrAttr<StrAttr, "auto">:$algorithm,
    DefaultValuedStrAttr<StrAttr, "f32">:$precision,
    OptionalAttr<TC_ScheduleAttr>:$schedule
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $a `,` $b (`,` $c^)? (`alpha` `(` $dynamic_alpha^ `)`)?
    (`beta` `(` $dynamic_beta^ `)`)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The sizes of the product, as A and B give them.
    int64_t getM();
    int64_t getN();
    int64_t getK();
  }];
}

def TC_CumsumOp : Op<TC_Dialect, "cumsum", [Pure, SameOperandsAndResultType]> {
  let summary = "Cumulative sum along one axis";
  let description = [{
    Each element of the result is the sum of the input's elements up to and
    including its own position along `axis`. A negative axis counts from the end.
    Floats are summed in f32 (f64 in f64), and each sum is rounded once to the
    result's type. Integers wrap.

    ```mlir
    func.func @offsets(%lengths: tensor<4x100xi32>) -> tensor<4x100xi32> {
      %ends = tc.cumsum %lengths {axis = 1} : tensor<4x100xi32>
      return %ends : tensor<4x100xi32>
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[AnyFloat, AnySignlessInteger]>:$input,
    DefaultValuedAttr<I64Attr, "-1">:$axis);
  let results = (outs RankedTensorOf<[AnyFloat, AnySignlessInteger]>:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// `axis`, counted from the front.
    int64_t getDim();
  }];
}

def TC_Array : AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef]>;

def TC_GroupOp : Op<TC_Dialect, "group", [AttrSizedOperandSegments, SingleBlock,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>]> {
  let summary = "The tensor ops that share a kernel; made by the compiler";
  let description = [{
    A group has numbered dimensions, whose sizes come first. `maps` has a map
    from those for each input, and then for each result. A value in the region
    has a scalar type, but stands for a whole tensor over some of the dimensions.
    Elementwise ops broadcast their operands against each other, and every other
    op is a primitive, which names the dimensions that it consumes and produces.
    The region may also use scalars from outside.

    An input's static size of 1 broadcasts. A dynamic size equals the group's,
    unless the input's entry in `broadcasts` has the bit of that dimension: it
    may then be 1 too.

    On memrefs, the results go `into` operands. There an `i1` is an `i8`, and a
    complex number is an integer of its size. A group that takes several
    launches, such as a split-K GEMM or a long FFT, passes data through `scratch`.

    ```mlir
    %y, %top = tc.group [8, 32, 64] ins(%x, %w : tensor<8x64xf16>, tensor<64x32xf16>)
        maps [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
              affine_map<(m, n, k) -> (m, n)>, affine_map<(m, n, k) -> (m)>]
        -> tensor<8x32xf32>, tensor<8xf32> {
    ^bb0(%a: f16, %b: f16):
      %sum = tc.contract %a, %b along [2] : f16, f16 -> f32
      %most = tc.reduce maximumf %sum along [1] : f32
      tc.yield %sum, %most : f32, f32
    }
    ```
  }];
  let arguments = (ins
    Variadic<TC_Array>:$ins,
    Variadic<Index>:$sizes,
    Optional<AnyStridedMemRef>:$scratch,
    Variadic<AnyStridedMemRef>:$into,
    DenseI64ArrayAttr:$static_sizes,
    AffineMapArrayAttr:$maps,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$broadcasts,
    OptionalAttr<TC_ScheduleAttr>:$schedule
  );
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<DynamicIndexList>($sizes, $static_sizes)
    (`ins` `(` $ins^ `:` type($ins) `)`)?
    (`scratch` `(` $scratch^ `:` type($scratch) `)`)?
    (`into` `(` $into^ `:` type($into) `)`)? `maps` $maps
    attr-dict-with-keyword (`->` type($results)^)? $region
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    unsigned getNumDims() { return getStaticSizes().size(); }
    SmallVector<OpFoldResult> getMixedSizes();
    bool isOnMemory() { return !getInto().empty(); }

    /// The inputs and then the results, numbered like `maps`.
    Value getArray(unsigned index);
    ShapedType getArrayType(unsigned index) { return cast<ShapedType>(getArray(index).getType()); }
    AffineMap getMap(unsigned index) { return cast<AffineMapAttr>(getMaps()[index]).getValue(); }

    /// The results, whether they are tensors or go into memrefs.
    unsigned getNumOutputs() { return getInto().size() + getNumResults(); }
    ShapedType getOutputType(unsigned index = 0) { return getArrayType(getIns().size() + index); }
    AffineMap getResultMap(unsigned index = 0) { return getMap(getIns().size() + index); }
    SmallVector<int64_t> getResultDims(unsigned index = 0);
    SmallVector<OpFoldResult> getResultSizes(unsigned index = 0);
    OperandRange getYielded() { return getBody()->back().getOperands(); }

    SmallVector<PrimitiveOpInterface> getPrimitives();
  }];
}

def TC_YieldOp : Op<TC_Dialect, "yield", [Pure, ReturnLike, Terminator,
    ParentOneOf<["GroupOp", "AttentionOp", "AttentionBackwardOp"]>]> {
  let summary = "Gives the results of tc.group, or a score of attention";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def TC_TableOp : Op<TC_Dialect, "table", [Pure]> {
  let summary = "A constant array in device memory; made by the compiler";
  let description = [{
    It holds a model's weights, or a table of the compiler's own. The runtime
    copies it to the device once for each loaded program. Unlike `arith.constant`
    it never folds, so no pass copies its data.

    The value is `dense` or `dense_resource`, and has the form that the elements
    take in memory: an `i1` is an `i8`, and a complex number is an integer of its
    size.

    ```mlir
    %signs = tc.table dense<[1.0, -1.0]> : tensor<2xf32> -> memref<2xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs TC_Array:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
  let hasVerifier = 1;
}

def TC_DeclareResultOp : Op<TC_Dialect, "declare_result"> {
  let summary = "Tells the caller the sizes of a result; made by the compiler";
  let description = [{
    ```mlir
    tc.declare_result %out [%m, %n] : memref<?x?xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$buffer, Variadic<Index>:$sizes);
  let assemblyFormat = "$buffer `[` $sizes `]` attr-dict `:` type($buffer)";
}

include "tc/Dialect/TC/IR/TCConvOps.td"
include "tc/Dialect/TC/IR/TCFftOps.td"
include "tc/Dialect/TC/IR/TCPrimitiveOps.td"
include "tc/Dialect/TC/IR/TCAttentionOps.td"

#endif // TC_DIALECT_TC_IR_TCOPS_TD
