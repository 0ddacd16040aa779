//===- TCConvOps.td - Convolution --------------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCCONVOPS_TD
#define TC_DIALECT_TC_IR_TCCONVOPS_TD

class TC_Convolution<string mnemonic, list<Trait> traits = []>
    : Op<TC_Dialect, mnemonic, !listconcat(traits, [Pure,
         DeclareOpInterfaceMethods<TC_ConvolutionOpInterface, ["getForwardTensors"]>])> {
  dag geometry = (ins
    OptionalAttr<DenseI64ArrayAttr>:$strides,
    OptionalAttr<DenseI64ArrayAttr>:$dilations,
    OptionalAttr<DenseI64ArrayAttr>:$padding,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups,
    DefaultValuedStrAttr<StrAttr, "channels_last">:$layout
  );
  dag product = (ins
    DefaultValuedStrAttr<StrAttr, "f32">:$precision,
    OptionalAttr<TC_ScheduleAttr>:$schedule
  );
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def TC_ConvOp : TC_Convolution<"conv"> {
  let summary = "Convolution in one to three dimensions";
  let description = [{
    A cross-correlation, as in neural networks. In one dimension it computes

        y[n, p, k] = bias[k] + sum over t and c of
            x[n, p * stride + t * dilation - before, g * C / groups + c] * w[k, t, c]

    where g is the group of output channel k, and x is zero outside the image.

    | `layout` | Input | Filter | Result |
    |---|---|---|---|
    | `"channels_last"` | N, spatial, C | K, spatial, C / groups | N, spatial, K |
    | `"channels_first"` | N, C, spatial | K, C / groups, spatial | N, K, spatial |

    `strides` and `dilations` have a value for each spatial dimension, by default
    1. `padding` has two, before and after, by default 0. Any size may be dynamic
    but the filter's spatial ones. The padded image must hold the whole filter.

    Element types, sums and `precision` are those of `tc.matmul`. The bias has the
    operands' element type or the result's. `algorithm` is `"auto"`,
    `"implicit_gemm"`, `"winograd"` or `"fft"`. `"auto"` is an implicit GEMM, with a
    remark if another would be much faster; see `docs/operations.md`.

    ```mlir
    func.func @layer(%x: tensor<?x56x56x64xf16>, %w: tensor<128x3x3x64xf16>) -> tensor<?x28x28x128xf16> {
      %y = tc.conv %x, %w {strides = array<i64: 2, 2>, padding = array<i64: 1, 1, 1, 1>}
          : (tensor<?x56x56x64xf16>, tensor<128x3x3x64xf16>) -> tensor<?x28x28x128xf16>
      return %y : tensor<?x28x28x128xf16>
    }
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$input, AnyRankedTensor:$filter, Optional<AnyRankedTensor>:$bias),
    geometry, (ins DefaultValuedStrAttr<StrAttr, "auto">:$algorithm), product);
  let assemblyFormat = [{
    $input `,` $filter (`,` $bias^)? attr-dict `:` functional-type(operands, results)
  }];
}

def TC_ConvTransposeOp : TC_Convolution<"conv_transpose", [AttrSizedOperandSegments]> {
  let summary = "Transposed convolution, which is the data gradient of tc.conv";
  let description = [{
    The filter and the attributes are those of a `tc.conv` whose input has the
    shape of this op's result. In one dimension the op computes

        x[n, h, g * C / groups + c] = bias[g * C / groups + c] + sum of y[n, p, k] * w[k, t, c]
            over the k of group g, and the p and t with p * stride + t * dilation - before = h

    Several sizes of x give one size of y, so the result's type says which is meant.
    `sizes` has an operand for each of its dynamic spatial sizes. Each is at least

        (positions - 1) * stride + (taps - 1) * dilation + 1 - before - after

    and exceeds that by less than the stride or the dilation, whichever is larger.
    The excess is PyTorch's `output_padding`.

    Element types, the bias and `precision` are those of `tc.conv`. A `schedule`
    is that of each implicit GEMM.

    ```mlir
    func.func @upsample(%y: tensor<8x?x28x128xf16>, %w: tensor<128x3x3x64xf16>, %rows: index)
        -> tensor<8x?x56x64xf16> {
      %x = tc.conv_transpose %y, %w sizes [%rows]
          {strides = array<i64: 2, 2>, padding = array<i64: 1, 1, 1, 1>}
          : (tensor<8x?x28x128xf16>, tensor<128x3x3x64xf16>, index) -> tensor<8x?x56x64xf16>
      return %x : tensor<8x?x56x64xf16>
    }
    ```
  }];
  let arguments = !con(
    (ins AnyRankedTensor:$input, AnyRankedTensor:$filter, Optional<AnyRankedTensor>:$bias,
         Variadic<Index>:$sizes),
    geometry, product);
  let assemblyFormat = [{
    $input `,` $filter (`,` $bias^)? (`sizes` ` ` `[` $sizes^ `]`)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def TC_ConvWeightGradOp : TC_Convolution<"conv_weight_grad"> {
  let summary = "The weight gradient of tc.conv";
  let description = [{
    The input and the attributes are those of a `tc.conv` whose filter has the
    shape of this op's result, and `gradient` is the gradient of that
    convolution's result. In one dimension the op computes

        dw[k, t, c] = sum over n and p of
            dy[n, p, k] * x[n, p * stride + t * dilation - before, g * C / groups + c]

    where g is the group of output channel k, and x is zero outside the image. The
    result's spatial sizes are static. Element types and `precision` are those of
    `tc.conv`. A `schedule` is that of the implicit GEMM.

    ```mlir
    func.func @gradient(%x: tensor<?x56x56x64xf16>, %dy: tensor<?x28x28x128xf16>) -> tensor<128x3x3x64xf32> {
      %dw = tc.conv_weight_grad %x, %dy {strides = array<i64: 2, 2>, padding = array<i64: 1, 1, 1, 1>}
          : (tensor<?x56x56x64xf16>, tensor<?x28x28x128xf16>) -> tensor<128x3x3x64xf32>
      return %dw : tensor<128x3x3x64xf32>
    }
    ```
  }];
  let arguments = !con((ins AnyRankedTensor:$input, AnyRankedTensor:$gradient), geometry, product);
  let assemblyFormat = "$input `,` $gradient attr-dict `:` functional-type(operands, results)";
}

#endif // TC_DIALECT_TC_IR_TCCONVOPS_TD
