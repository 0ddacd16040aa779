//===- TCOps.td - Operations of the tc dialect -------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCOPS_TD
#define TC_DIALECT_TC_IR_TCOPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tc/Dialect/TC/IR/TCAttrs.td"

def TC_MatmulOp : Op<TC_Dialect, "matmul", [Pure, AttrSizedOperandSegments]> {
  let summary = "Matrix product";
  let description = [{
    Computes `alpha * A·B + beta * C`. A is M x K, or K x M with `transpose_a`.
    B is K x N, or N x K with `transpose_b`. Products are summed in f32, and
    the sum is rounded once to the result's type.

    | A and B | Result |
    |---|---|
    | f16, bf16 | f32, f16, bf16 |

    `--lower-to-tensorcore` takes two-dimensional operands of static, non-zero
    sizes whose rows, like the result's, are multiples of 16 bytes, with no C
    and an `alpha` of 1. It refuses the other forms by name.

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

#endif // TC_DIALECT_TC_IR_TCOPS_TD
