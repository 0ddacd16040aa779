//===- TCAttrs.td - Attributes of the tc dialect -----------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCATTRS_TD
#define TC_DIALECT_TC_IR_TCATTRS_TD

include "mlir/IR/AttrTypeBase.td"
include "tc/Dialect/TC/IR/TCDialect.td"

class TC_SizeList<string description>
    : OptionalArrayRefParameter<"int64_t", description> {
  let parser = "parseSizeList($_parser)";
  let printer = "printSizeList($_printer, $_self)";
}

class TC_Count<string description>
    : OptionalParameter<"std::optional<int64_t>", description> {
  let parser = "::mlir::FieldParser<int64_t>::parse($_parser)";
}

class TC_Flag<string description> : OptionalParameter<"BoolAttr", description>;

def TC_ScheduleAttr : AttrDef<TC_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "The decisions that turn an op into a kernel";
  let description = [{
    Every field is optional, and `tc-select-schedule` chooses the missing ones.
    A field that is given is obeyed, or is an error that names the limit.

    ```mlir
    #tc.schedule<tile = [128, 256, 64], stages = 4, warps = [8, 1],
                 cluster = [2, 1], band = 8>
    ```

    If `tile` or `warps` is given, then `swap`, `pingpong`, `split` and `tail` are
    off unless they are given too. `docs/performance.md` explains them.

    ```mlir
    #tc.schedule<tile = [8, 64, 64], warps = [1, 4], swap = true, split = 2>
    ```

    A convolution's tile counts positions, output channels and input channels, or
    for a depthwise one positions, channels and taps. Only it has `halo`.

    With `strip`, a block of a 2D convolution slides its window down that many
    rows of the result. Its `tile` is then the pixels of a row and the output
    channels, and it has only `stages`, `warps` and `early_launch` besides.

    A product has no `passes`, `radices` or `tensor_cores`, and a Fourier
    transform no `tile` or `band`.

    ```mlir
    #tc.schedule<stages = 1, warps = [8, 1], cluster = [1, 1], passes = [2048],
                 radices = [16, 16, 8], strip = 8, tensor_cores = false>
    ```

    Attention has a `tile` of queries and keys, `stages`, `warps`, `pingpong`,
    `early_launch`, a `band` of heads and a `split` of the keys.

    An elementwise or reducing kernel has only `warps`, `early_launch`, a `tile`
    of rows and columns, and a `split` of its reductions over blocks.

    ```mlir
    #tc.schedule<tile = [4, 768], warps = [4, 1]>
    ```
  }];
  let parameters = (ins
    TC_SizeList<"M, N and K of one block's step">:$tile,
    TC_Count<"operand tiles that shared memory holds at once">:$stages,
    TC_SizeList<"computing warps along M and N">:$warps,
    TC_SizeList<"blocks of a cluster along M and N">:$cluster,
    TC_Count<"rows of tiles that are visited together, for the L2 cache">:$band,
    TC_SizeList<"the length that each pass of an FFT transforms">:$passes,
    TC_SizeList<"the radices of an FFT's stages, pass after pass">:$radices,
    TC_Count<"the transforms, or a convolution's rows, that a block takes">:$strip,
    TC_Flag<"whether an FFT's butterflies are MMAs, or stay in registers">:$tensor_cores,
    TC_Flag<"whether a convolution copies its pixels once for all taps">:$halo,
    TC_Flag<"whether B takes the long side of the instructions">:$swap,
    TC_Flag<"whether two teams of `warps` take the tiles in turn">:$pingpong,
    TC_Count<"the parts into which K is cut, each for a block">:$split,
    TC_Count<"the last rows or columns of tiles, which alone are split">:$tail,
    TC_Flag<"whether the kernel may start before the one before it ends">:$early_launch,
    TC_SizeList<"for A, B and the result: -1 leaves the L2 cache first, 1 last">:$evict
  );
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether every field of a product is set.
    bool isComplete() const;
    bool hasHalo() const { return getHalo() && getHalo().getValue(); }
    bool isSwapped() const { return getSwap() && getSwap().getValue(); }
    bool isPingpong() const { return getPingpong() && getPingpong().getValue(); }
    bool hasTail() const { return getTail().value_or(0) > 0; }
    int64_t getNumPartials() const { return getSplit().value_or(1); }
  }];
}

#endif // TC_DIALECT_TC_IR_TCATTRS_TD
