//===- TCAttentionOps.td - Attention -----------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCATTENTIONOPS_TD
#define TC_DIALECT_TC_IR_TCATTENTIONOPS_TD

class TC_AttentionBase<string mnemonic, list<Trait> traits = []>
    : Op<TC_Dialect, mnemonic, traits # [Pure]> {
  dag scoring = (ins
    OptionalAttr<Builtin_FloatAttr>:$scale,
    DefaultValuedStrAttr<StrAttr, "none">:$causal,
    OptionalAttr<DenseI64ArrayAttr>:$window,
    OptionalAttr<Builtin_FloatAttr>:$softcap,
    DefaultValuedStrAttr<StrAttr, "f32">:$precision,
    OptionalAttr<TC_ScheduleAttr>:$schedule);
  let regions = (region MaxSizedRegion<1>:$score_function);
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def TC_AttentionOp : TC_AttentionBase<"attention", [AttrSizedOperandSegments]> {
  let summary = "Fused scaled dot-product attention";
  let description = [{
    Computes `softmax(scale * Q·Kᵀ + mask) · V` for each batch and head.

    | Tensor | Shape | Elements |
    |---|---|---|
    | Q | B, H, Lq, D | f16, bf16 or f32 |
    | K | B, Hkv, Lk, D | The same |
    | V | B, Hkv, Lk, Dv | The same |
    | The mask | It broadcasts to B, H, Lq, Lk | `i1` keeps a score, and a float is added to it |
    | `lengths` | B | `i32` or `i64` |
    | `pages` | B, N | `i32` or `i64` |
    | The output | B, H, Lq, Dv | f16, bf16 or f32 |
    | The log-sum-exp, if there is a second result | B, H, Lq | f32 |

    Query head h reads KV head h / (H / Hkv). The heads and the head sizes are
    static, and D and Dv are at most 256. Any other size may be dynamic.

    A score is an f32, and goes through these steps:

    1. It is multiplied by `scale`, by default 1/√D.
    2. With `softcap = c`, it becomes `c * tanh(score / c)`.
    3. The region rewrites it, given its batch, head, row and column as `index`
       values. The region may use scalars from outside, and `tensor.extract`.
    4. The mask, `causal`, `window` and `lengths` apply.

    Row i has its diagonal in column i, or in column i + Lk - Lq if `causal` is
    `"lower_right"`. That and `"upper_left"` hide the columns after the diagonal.
    `window = array<i64: before, after>` keeps only so many columns on each side
    of it, where -1 keeps all. A row with no score above -∞ gives zeros, and a
    log-sum-exp of -∞.

    With `lengths`, each sequence has its own Lk, which is clamped to what K
    holds. The keys and values past it are not read. With `pages`, K and V are
    pools whose shape is pages, Hkv, a static page size and the head size. Key j
    of sequence b is then in page `pages[b, j / size]`, and a page that does not
    exist holds zeros.

    `precision` is that of `tc.matmul`.

    ```mlir
    func.func @attend(%q: tensor<2x8x512x64xf16>, %k: tensor<2x2x512x64xf16>,
                      %v: tensor<2x2x512x64xf16>, %slopes: tensor<8xf32>) -> tensor<2x8x512x64xf16> {
      %o = tc.attention %q, %k, %v {causal = "upper_left"}
          : (tensor<2x8x512x64xf16>, tensor<2x2x512x64xf16>, tensor<2x2x512x64xf16>)
          -> tensor<2x8x512x64xf16> {
      ^bb0(%score: f32, %batch: index, %head: index, %row: index, %column: index):
        %slope = tensor.extract %slopes[%head] : tensor<8xf32>
        %offset = arith.subi %column, %row : index
        %narrow = arith.index_cast %offset : index to i32
        %distance = arith.sitofp %narrow : i32 to f32
        %biased = math.fma %slope, %distance, %score : f32
        tc.yield %biased : f32
      }
      return %o : tensor<2x8x512x64xf16>
    }
    ```
  }];
  let arguments = !con((ins
    AnyRankedTensor:$query,
    AnyRankedTensor:$key,
    AnyRankedTensor:$value,
    Optional<AnyRankedTensor>:$mask,
    Optional<RankedTensorOf<[I32, I64]>>:$lengths,
    Optional<RankedTensorOf<[I32, I64]>>:$pages), scoring);
  let results = (outs AnyRankedTensor:$output, Optional<RankedTensorOf<[F32]>>:$lse);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`,` $mask^)? (`lengths` `(` $lengths^ `)`)?
    (`pages` `(` $pages^ `)`)? attr-dict `:` functional-type(operands, results)
    ($score_function^)?
  }];
}

def TC_AttentionBackwardOp : TC_AttentionBase<"attention_backward"> {
  let summary = "The gradients of attention for Q, K and V";
  let description = [{
    The op takes Q, K and V, both results of their `tc.attention`, the gradient
    of its output, and its mask, attributes and region. It adds in a fixed order,
    so its bits repeat. The mask, and the tensors that the region reads, get no
    gradient. A result that nothing uses is not computed.

    ```mlir
    !heads = tensor<2x8x512x64xbf16>
    func.func @gradients(%q: !heads, %k: !heads, %v: !heads, %o: !heads,
                         %lse: tensor<2x8x512xf32>, %do: !heads) -> (!heads, !heads, !heads) {
      %dq, %dk, %dv = tc.attention_backward %q, %k, %v, %o, %lse, %do {causal = "upper_left"}
          : (!heads, !heads, !heads, !heads, tensor<2x8x512xf32>, !heads)
          -> (!heads, !heads, !heads)
      return %dq, %dk, %dv : !heads, !heads, !heads
    }
    ```
  }];
  let arguments = !con((ins
    AnyRankedTensor:$query,
    AnyRankedTensor:$key,
    AnyRankedTensor:$value,
    AnyRankedTensor:$output,
    RankedTensorOf<[F32]>:$lse,
    AnyRankedTensor:$output_gradient,
    Optional<AnyRankedTensor>:$mask), scoring);
  let results = (outs AnyRankedTensor:$query_gradient, AnyRankedTensor:$key_gradient,
    AnyRankedTensor:$value_gradient);
  let assemblyFormat = [{
    $query `,` $key `,` $value `,` $output `,` $lse `,` $output_gradient (`,` $mask^)?
    attr-dict `:` functional-type(operands, results) ($score_function^)?
  }];
}

// It is not pure, because it names the rows and the columns of its group.
def TC_ScoresOp : TC_Primitive<"scores", [SameTypeOperands]> {
  let summary = "The first product of attention; made by the compiler";
  let description = [{
    The op sums `lhs * rhs` along one dimension, which a tile holds whole. `onto`
    names the rows of `lhs`, which a block keeps, and those of `rhs`, which it
    walks through. Both operands are read from memory.

    ```mlir
    %score = tc.scores %q, %k along [3] onto [0, 2] : f16
    ```
  }];
  let arguments = (ins AnyFloat:$lhs, AnyFloat:$rhs,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<1>]>:$along,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>:$onto, UnitAttr:$tf32);
  let results = (outs F32:$result);
  let assemblyFormat = "$lhs `,` $rhs `along` $along `onto` $onto attr-dict `:` type($lhs)";
}

def TC_AttendOp : TC_Primitive<"attend", [Pure]> {
  let summary = "The second product of attention; made by the compiler";
  let description = [{
    The op rounds `weights` to the type of `values`, and sums their products
    along `along`. `onto` names the columns of the values, which are read from
    memory. With `softmax = c`, the weights are first replaced by the softmax of c
    times them, or by zeros if all are -∞. That factor is positive.

    A second dimension in `onto` asks for partial results: the kernel cuts `along`
    into as many parts as that has positions.

    ```mlir
    %mixed = tc.attend %score, %v along [2] onto [1] {softmax = 0.125 : f32} : f16
    ```
  }];
  let arguments = (ins F32:$weights, AnyFloat:$values,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayMinCt<1>]>:$along,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayMinCt<1>]>:$onto,
    OptionalAttr<F32Attr>:$softmax);
  let results = (outs F32:$result);
  let assemblyFormat =
    "$weights `,` $values `along` $along `onto` $onto attr-dict `:` type($values)";
}

// The two are apart, since a log-sum-exp in f32 loses the sum beside a huge maximum.
class TC_SoftmaxTotal<string mnemonic> : TC_Primitive<mnemonic, [Pure]> {
  let arguments = (ins F32:$weights,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayMinCt<1>]>:$along,
    OptionalAttr<DenseI64ArrayAttr>:$onto, F32Attr:$softmax);
  let results = (outs F32:$result);
  let assemblyFormat = "$weights `along` $along (`onto` $onto^)? attr-dict";
}

def TC_SoftmaxMaxOp : TC_SoftmaxTotal<"softmax_max"> {
  let summary = "The largest weight of attention's softmax; made by the compiler";
  let description = [{
    The op gives the maximum that a `tc.attend` of the same weights keeps. A
    dimension in `onto` asks for partial results.

    ```mlir
    %top = tc.softmax_max %score along [2] {softmax = 0.125 : f32}
    ```
  }];
}

def TC_SoftmaxSumOp : TC_SoftmaxTotal<"softmax_sum"> {
  let summary = "The denominator of attention's softmax; made by the compiler";
  let description = [{
    The op gives Σ exp(`softmax` * (weight - their maximum)), or 0 if all weights
    are -∞. A dimension in `onto` asks for partial results.

    ```mlir
    %sum = tc.softmax_sum %score along [2] {softmax = 0.125 : f32}
    ```
  }];
}

def TC_SoftmaxMeanOp : TC_Primitive<"softmax_mean", [Pure]> {
  let summary = "A mean under attention's softmax; made by the compiler";
  let description = [{
    The op is a `tc.attend` with a softmax whose values are one number for each
    score. Like the weights, they are elementwise in the results of `tc.scores`.

    ```mlir
    %mean = tc.softmax_mean %score, %change along [2] {softmax = 1.0 : f32}
    ```
  }];
  let arguments = (ins F32:$weights, F32:$values,
    ConfinedAttr<DenseI64ArrayAttr, [DenseArrayMinCt<1>]>:$along,
    OptionalAttr<DenseI64ArrayAttr>:$onto, F32Attr:$softmax);
  let results = (outs F32:$result);
  let assemblyFormat = "$weights `,` $values `along` $along (`onto` $onto^)? attr-dict";
}

def TC_CacheOp : TC_Primitive<"cache", [Pure, AllTypesMatch<["memory", "result"]>]> {
  let summary = "The keys or the values of a KV cache; made by the compiler";
  let description = [{
    `onto` names the position in the sequence. The positions from `length` on are
    not read, and have no part in a `tc.attend` or its softmax.

    Without a page table, `along` names that same dimension. With one, it names the
    page in `memory`, the slot in that page, and the entry of the table.

    ```mlir
    %key = tc.cache %pool length %length page %number : i32 along [4, 5, 6] onto [2] : f16
    ```
  }];
  let arguments = (ins AnyFloat:$memory, I32:$length, Optional<AnyTypeOf<[I32, I64]>>:$page,
    DenseI64ArrayAttr:$along, ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<1>]>:$onto);
  let results = (outs AnyFloat:$result);
  let assemblyFormat = [{
    $memory `length` $length (`page` $page^ `:` type($page))? `along` $along `onto` $onto
    attr-dict `:` type($memory)
  }];
  let hasVerifier = 1;
}

#endif // TC_DIALECT_TC_IR_TCATTENTIONOPS_TD
