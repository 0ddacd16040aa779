//===- TCConvOps.td - Convolution --------------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCCONVOPS_TD
#define TC_DIALECT_TC_IR_TCCONVOPS_TD

def TC_ConvOp : Op<TC_Dialect, "conv", [Pure]> {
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
  let arguments = (ins
    AnyRankedTensor:$input,
    AnyRankedTensor:$filter,
    Optional<AnyRankedTensor>:$bias,
    OptionalAttr<DenseI64ArrayAttr>:$strides,
    OptionalAttr<DenseI64ArrayAttr>:$dilations,
    OptionalAttr<DenseI64ArrayAttr>:$padding,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$groups,
    DefaultValuedStrAttr<StrAttr, "channels_last">:$layout,
    DefaultValuedStrAttr<StrAttr, "auto">:$algorithm,
    DefaultValuedStrAttr<StrAttr, "f32">:$precision,
    OptionalAttr<TC_ScheduleAttr>:$schedule
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $input `,` $filter (`,` $bias^)? attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The dimensions of any of the three tensors, in channels-last order.
    SmallVector<int64_t> getChannelsLastOrder();
    /// The shape of one of them, in that order.
    SmallVector<int64_t> getChannelsLastShape(Value tensor);
    /// The filter's spatial sizes, with the strides, dilations and padding. Null,
    /// after an error, if they are invalid.
    tile::WindowAttr getWindow();
  }];
}

#endif // TC_DIALECT_TC_IR_TCCONVOPS_TD
