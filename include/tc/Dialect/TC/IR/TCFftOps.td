//===- TCFftOps.td - Fourier transforms --------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCFFTOPS_TD
#define TC_DIALECT_TC_IR_TCFFTOPS_TD

def TC_FftOp : Op<TC_Dialect, "fft", [Pure]> {
  let summary = "Discrete Fourier transform along one to three axes";
  let description = [{
    Along each of `axes`, by default the last, it computes
    `y[k] = sum(x[j] * exp(-2πi·jk/n))`, or with `inverse` the same without the
    minus sign. A negative axis counts from the end. The lengths are static, from
    1 to 2^24. Any other size may be dynamic, or zero.

    | Input | Result | Transform |
    |---|---|---|
    | complex | complex | NumPy's `fftn`, or `ifftn` with `inverse` |
    | real | complex | `rfftn`: the last of `axes` shrinks from n to n / 2 + 1 |
    | complex | real, with `inverse` | `irfftn`: it grows from n / 2 + 1 to n |

    The parts are f16, bf16, f32 or f64. The result's are the input's, or f32 if
    those have 16 bits.

    With N points in all, `norm` divides an inverse by N (`"backward"`), a forward
    transform by N (`"forward"`), or both by √N (`"ortho"`). `scale` is a further
    factor: an `f32` attribute, or an operand written `scale(%s)`. The operand is
    `f32`, or for a transform in f64 also `f64`.

    ```mlir
    func.func @spectrum(%x: tensor<?x2048x6000xcomplex<f32>>) -> tensor<?x2048x6000xcomplex<f32>> {
      %y = tc.fft %x {axes = array<i64: 1, 2>, norm = "ortho"}
          : (tensor<?x2048x6000xcomplex<f32>>) -> tensor<?x2048x6000xcomplex<f32>>
      return %y : tensor<?x2048x6000xcomplex<f32>>
    }
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$input,
    Optional<AnyTypeOf<[F32, F64]>>:$dynamic_scale,
    DefaultValuedAttr<DenseI64ArrayAttr, "{-1}">:$axes,
    UnitAttr:$inverse,
    DefaultValuedStrAttr<StrAttr, "backward">:$norm,
    DefaultValuedAttr<F32Attr, "1.0">:$scale,
    OptionalAttr<TC_ScheduleAttr>:$schedule
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $input (`scale` `(` $dynamic_scale^ `)`)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// `axes` in their order, counted from the front.
    SmallVector<int64_t> getTransformAxes();
    bool hasRealInput();
    bool hasRealResult();
    /// The n of the transform along `axis`.
    int64_t getLength(int64_t axis);
    /// The factor that `norm` stands for.
    double getNormFactor();
  }];
}

def TC_ChirpSpectrumOp : Op<TC_Dialect, "chirp_spectrum", [Pure]> {
  let summary = "The table of Bluestein's algorithm; made by the compiler";
  let description = [{
    With M the product of `factors`, it is the transform of the M points
    `exp(πi·j²/length) / M`, for j from `1 - length` to `length - 1` modulo M, and
    zero elsewhere. Frequency `k0 + f0·(k1 + f1·...)` stands at `[k0][k1]...`.
    The runtime computes it once for each loaded program. An `i64` stores a
    complex f32, and an `i128` a complex f64.

    ```mlir
    %table = tc.chirp_spectrum {length = 101 : i64, factors = array<i64: 256>} : memref<256xi64>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$length,
      ConfinedAttr<DenseI64ArrayAttr,
                   [DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$factors);
  let results = (outs StaticShapeMemRefOf<[I64, I128]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

#endif // TC_DIALECT_TC_IR_TCFFTOPS_TD
