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

    A convolution's tile counts positions, output channels and input channels, or
    for a depthwise one positions, channels and taps. Only it has `halo`.

    A product has no `passes`, `radices` or `strip`, and a Fourier transform no
    `tile` or `band`.

    ```mlir
    #tc.schedule<stages = 4, warps = [8, 1], cluster = [1, 1],
                 passes = [2048], radices = [16, 16, 8], strip = 8>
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
    TC_Count<"transforms that a block takes at once">:$strip,
    OptionalParameter<"BoolAttr",
      "whether a convolution copies its pixels once for all taps">:$halo
  );
  let builders = [AttrBuilder<(ins "ArrayRef<int64_t>":$tile,
      "std::optional<int64_t>":$stages, "ArrayRef<int64_t>":$warps,
      "ArrayRef<int64_t>":$cluster, "std::optional<int64_t>":$band,
      CArg<"ArrayRef<int64_t>", "{}">:$passes,
      CArg<"ArrayRef<int64_t>", "{}">:$radices,
      CArg<"std::optional<int64_t>", "std::nullopt">:$strip), [{
    return $_get($_ctxt, tile, stages, warps, cluster, band, passes, radices,
                 strip, BoolAttr());
  }]>];
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether every field of a product is set.
    bool isComplete() const;
    bool hasHalo() const { return getHalo() && getHalo().getValue(); }
  }];
}

#endif // TC_DIALECT_TC_IR_TCATTRS_TD
