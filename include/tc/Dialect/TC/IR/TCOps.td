//===- TCOps.td - Operations of the tc dialect -------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCOPS_TD
#define TC_DIALECT_TC_IR_TCOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tc/Dialect/TC/IR/TCAttrs.td"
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

def TC_Array : AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef]>;

def TC_FusedOp : Op<TC_Dialect, "fused", [AttrSizedOperandSegments, SingleBlock,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>]> {
  let summary = "What one kernel computes; made by the compiler";
  let description = [{
    Each element of the result is the region applied to the sums of products at
    that position, and then to the elements of `ins`. The first of `factors` is
    multiplied with each of the others. Without factors the op is elementwise.

    `maps` has one map for each factor and then each input, from the result's
    dimensions to the operand's. A factor's map has one more dimension, which is
    summed over. A size of 1, static or dynamic, broadcasts. The region may use
    scalars from outside.

    On tensors, `sizes` gives the result's dynamic sizes. On memrefs, the result
    goes `into` an operand. There an `i1` is an `i8`, and a complex number is an
    integer of its size.

    With `nibbles`, each i8 of a factor is two i4, which are neighbours in the sum.

    With a `window` the op is a convolution in `groups`, with a row for each
    position of the window and a column for each filter. The factors are the image
    and the filter. Their maps start from the row, the column, the image's number,
    the spatial dimensions and the channel. Without factors, the one input is such
    an image, which a window of one tap pads with zeros.

    With `diagonal_blocks = [f, c]`, each group's filter is block diagonal: every f
    filters have c channels of their own. The weights outside those blocks are
    zero, and are no part of the sums, even where a pixel is infinite or NaN.

    In place of factors, the region may hold a chain of `tc.dft`s. One that is
    too long for a kernel takes several, which pass their data through
    `scratch`. So do the parts of a split K where no cluster can add them.

    A region may also ask for its position with `tc.index`, read a table with
    `tc.lookup`, test a condition with `tc.assert` and, without factors, combine
    rows with `tc.reduce`.

    ```mlir
    %y = tc.fused factors(%x, %w : tensor<8x64xf16>, tensor<64x32xf16>)
        ins(%bias : tensor<32xf32>)
        maps [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
              affine_map<(m, n) -> (n)>] -> tensor<8x32xf32> {
    ^bb0(%sum: f32, %b: f32):
      %biased = arith.addf %sum, %b : f32
      tc.yield %biased : f32
    }
    ```
  }];
  let arguments = (ins
    Variadic<TC_Array>:$factors,
    Variadic<TC_Array>:$ins,
    Variadic<Index>:$sizes,
    Optional<AnyStridedMemRef>:$scratch,
    Optional<AnyStridedMemRef>:$into,
    AffineMapArrayAttr:$maps,
    UnitAttr:$tf32,
    OptionalAttr<TC_ScheduleAttr>:$schedule,
    OptionalAttr<Tile_WindowAttr>:$window,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups,
    UnitAttr:$nibbles,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$diagonal_blocks
  );
  let results = (outs Optional<AnyRankedTensor>:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`factors` `(` $factors^ `:` type($factors) `)`)?
    (`ins` `(` $ins^ `:` type($ins) `)`)? (`sizes` `(` $sizes^ `)`)?
    (`scratch` `(` $scratch^ `:` type($scratch) `)`)?
    (`into` `(` $into^ `:` type($into) `)`)? `maps` $maps
    attr-dict-with-keyword (`->` type($result)^)? $region
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ShapedType getOutputType();
    unsigned getNumProducts() { return std::max<size_t>(getFactors().size(), 1) - 1; }
    /// Whether its factors are f32, and keep their precision.
    bool splitsF32() {
      return getNumProducts() > 0 && !getTf32() &&
             getElementTypeOrSelf(getFactors()[0]).isF32();
    }
    /// The factors and then the inputs, like `maps`.
    OperandRange getMappedOperands() { return getOperands().take_front(getMaps().size()); }
    SmallVector<AffineMap> getIndexingMaps() {
      return llvm::to_vector(getMaps().getAsValueRange<AffineMapAttr>());
    }
    /// The `tc.dft`s of the region, in order.
    SmallVector<DftOp> getTransforms();
    /// The first `tc.reduce` of the region, or null.
    ReduceOp getFirstReduction();
    /// Whether it reduces along a dimension that the result lacks.
    bool dropsRow();
    /// Whether the region has a `tc.index`, `tc.lookup`, `tc.assert` or `tc.reduce`.
    bool usesPositions();
    Value getYielded() { return getBody()->getTerminator()->getOperand(0); }

    /// How many of the first operands have a window's maps.
    unsigned getNumWindowed() { return getWindow() ? 1 + getNumProducts() : 0; }
    /// The dimensions of such an operand in channels-last order, and its shape.
    SmallVector<int64_t> getWindowedOrder(unsigned index);
    SmallVector<int64_t> getWindowedShape(unsigned index);
    /// Whether each of several groups has one input and one output channel.
    bool isDepthwise();
    LogicalResult verifyWindow();
  }];
}

def TC_YieldOp : Op<TC_Dialect, "yield", [Pure, ReturnLike, Terminator, HasParent<"FusedOp">]> {
  let summary = "Gives an element of tc.fused";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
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
include "tc/Dialect/TC/IR/TCPositionOps.td"

#endif // TC_DIALECT_TC_IR_TCOPS_TD
