//===- Passes.td - Passes on tc ops ------------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_TRANSFORMS_PASSES_TD
#define TC_DIALECT_TC_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def TCSetChip : Pass<"tc-set-chip", "::mlir::ModuleOp"> {
  let summary = "Record the chip to compile for";
  let description = [{
    Later passes read the module's `tc.chip`. It is an error if the module
    already names another chip, or is lowered already.
  }];
  let options = [Option<"chip", "chip", "std::string", "\"\"",
                        "The chip; by default the module's own, or sm_90a">];
  let dependentDialects = ["TCDialect"];
}

def TCInline : Pass<"tc-inline", "::mlir::ModuleOp"> {
  let summary = "Inline all calls, and keep what their functions asked for";
  let description = [{
    A function's `tc.batch_invariant` and `tc.fewest_launches` pass to all its
    callers. Private functions are then dropped.
  }];
}

def TCNormalize : Pass<"tc-normalize", "::mlir::ModuleOp"> {
  let summary = "Take shape tensors apart, and drop unused globals";
  let description = [{
    Front ends keep sizes in small tensors, but the host function needs them as
    scalars. The shape of each `tensor.reshape` becomes a `tensor.from_elements`
    of `index` values, and a `tensor.extract` from such a tensor becomes the
    scalar. An op with no location gets that of its parent.
  }];
  let dependentDialects = ["arith::ArithDialect", "tensor::TensorDialect"];
}

class FunctionPass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = ["TCDialect", "arith::ArithDialect", "cf::ControlFlowDialect", "complex::ComplexDialect",
                           "math::MathDialect",
                           "memref::MemRefDialect", "scf::SCFDialect", "tensor::TensorDialect"];
}

def TCCheckShapes : FunctionPass<"tc-check-shapes"> {
  let summary = "Assert what the ops assume of dynamic sizes";
  let description = [{
    Upstream leaves mismatched sizes and slices out of bounds undefined. Here
    they become `cf.assert`s that name the op, and fail the call before any
    kernel runs. Tensor types that no kernel can hold are refused.
  }];
}

def TCPlaceScalars : FunctionPass<"tc-place-scalars"> {
  let summary = "Decide which scalars of loops and branches the host reads";
  let description = [{
    A scalar that comes from a tensor, or from an op that the host lacks, crosses
    an `scf.for` or `scf.if` as a tensor of rank 0. If a bound or a condition
    depends on one, the host reads it with a `tensor.extract` that is marked
    `on_host`. That waits for the device, and a remark says so.
  }];
}

def TCCanonicalize : Pass<"tc-canonicalize"> {
  let summary = "Canonicalize without changing the value of any op";
  let description = [{
    The pipeline runs this in place of upstream's `canonicalize`, some of whose
    folds round differently, or drop the phase of a complex logarithm. It also
    drops the `overflow` and `exact` flags, so that integer ops always wrap.
  }];
}

def TCResolveSizes : FunctionPass<"tc-resolve-sizes"> {
  let summary = "Compute every size from those of the arguments, with arith ops";
  let description = [{
    These are upstream's patterns for `tensor.dim` and for `affine` ops, with
    only the folds of `tc-canonicalize`.
  }];
  let dependentDialects = ["affine::AffineDialect", "arith::ArithDialect", "memref::MemRefDialect",
                           "scf::SCFDialect", "tensor::TensorDialect"];
}

def TCStrassen : FunctionPass<"tc-strassen"> {
  let summary = "Write a tc.matmul that asks for it as seven smaller ones";
  let description = [{
    This is one level of Strassen's algorithm. An odd size is padded with zeros.
    The sums of quarters are elementwise ops, which fuse like any others.
  }];
}

def TCDecompose : FunctionPass<"tc-decompose"> {
  let summary = "Write tc.matmul and tc.cumsum as groups of primitives";
  let description = [{
    Transposes and batches become the maps of a `tc.group`. C, `alpha`, `beta`
    and the rounding become its region, like any other epilogue. A complex
    product first becomes two real ones.
  }];
}

def TCDecomposeConv : FunctionPass<"tc-decompose-conv"> {
  let summary = "Write tc.conv as a product through a window, or as transforms";
  let description = [{
    An implicit GEMM is one `tc.group` with a window, channels last, between the
    transposes that its layout needs. Winograd's and the FFT form are elementwise
    ops and `tc.fft`s around a batched `tc.matmul`, but a depthwise 1D FFT form is
    one group with both transforms. `"auto"` never takes those, but a remark says
    when one would be much faster.

    `tc.conv_transpose` first becomes a convolution of stride 1 for each phase.
    `tc.conv_weight_grad` is a product or a reduction along the positions of a
    window.
  }];
}

def TCRecognizeAttention : FunctionPass<"tc-recognize-attention"> {
  let summary = "Replace a product, a softmax and a product by tc.attention";
  let description = [{
    Whatever elementwise ops lie between the first product and the softmax become
    the score function. A row that is fully masked gives what it gave before.
  }];
}

def TCDecomposeAttention : FunctionPass<"tc-decompose-attention"> {
  let summary = "Write tc.attention and its backward op as groups of primitives";
  let description = [{
    The forward op is one group: `tc.scores`, the score function and the masks as
    elementwise ops, and `tc.attend`. The backward op is a reduction of the output
    times its gradient, a group for dQ, and one for dK and dV.
  }];
}

def TCDecomposeFft : FunctionPass<"tc-decompose-fft"> {
  let summary = "Write tc.fft as one tc.group for each axis";
  let description = [{
    Each holds a `tc.dft`, between the conversions to and from f32. An inverse
    takes the axes in the opposite order to a forward transform, so that the two
    meet at the same axis and can share a kernel.
  }];
}

def TCSinkScalars : FunctionPass<"tc-sink-scalars"> {
  let summary = "Let kernels read the scalars that come from tensors";
  let description = [{
    A `tensor.extract` outside a kernel becomes a broadcast input of each
    `tc.group` that uses it, and a `cf.assert` on one becomes a kernel. It is an
    error if the host needs such a value, as a size or an offset.
  }];
}

def TCSinkTransposes : FunctionPass<"tc-sink-transposes"> {
  let summary = "Keep a chain of convolutions channels last";
  let description = [{
    The transpose after a convolution moves down through elementwise ops, and
    cancels against the one before the next convolution. The ops behind a
    convolution that stores channels first stay as they are.
  }];
}

def TCFuse : FunctionPass<"tc-fuse"> {
  let summary = "Merge each tc.group into the groups that use it";
  let description = [{
    A producer joins its consumer if their dimensions correspond, if one kernel
    can hold both, and if that kernel costs less than the launch and the traffic
    that it saves. A transpose, broadcast or splat merges into all its users.
    Any other producer is computed once: if it has further users, its result
    becomes one more result of the merged group.

    The merges that cost nothing come first, so that an op between two GEMMs
    becomes an epilogue and not a prologue. An elementwise op moves across a
    reshape to reach a GEMM or a reduction.
  }];
  let options = [Option<"explain", "explain", "bool", "false",
                        "Say in a remark why a producer stays apart">];
}

def TCBufferize : FunctionPass<"tc-bufferize"> {
  let summary = "Give every tensor a place in memory";
  let description = [{
    Slices and reshapes become views. A value is computed straight into the
    result or the slice that it ends up in, and only otherwise into a new
    `memref.alloc`. Results become arguments marked `tc.result`.

    A result that updates a slice of an input may share that input's buffer,
    which `tc.in_place` tells the caller. The input is copied only if it does
    not.

    A loop updates the slices of a tensor in place. A tensor that each trip
    computes anew takes turns between buffers, and the loop carries its address.
  }];
}

def TCPackNibbles : FunctionPass<"tc-pack-nibbles"> {
  let summary = "Replace each memref of i4 by bytes";
  let description = [{
    A factor becomes one of i8 with half the K, and its product gets `nibbles`.
    If its bytes do not hold pairs along K already, it is widened and packed
    again, and a remark says so. Anything else reads a widened copy.
  }];
}

def TCPackWindows : FunctionPass<"tc-pack-windows"> {
  let summary = "Reshape the convolutions that would waste their tiles";
  let description = [{
    A filter of one tap over evenly spaced pixels becomes a plain product. With
    few channels, the taps along a row become the channels of one tap, after a
    copy that pads them, unless the kernel takes strips. Small groups are packed
    into larger ones, whose filters are block diagonal. A remark gives the cost of
    each copy.
  }];
}

def TCPad : FunctionPass<"tc-pad"> {
  let summary = "Round the pitches of intermediates, and repack slow operands";
  let description = [{
    TMA and 16-byte copies need rows that start at multiples of 16 bytes, and
    some formats need K to be contiguous. An intermediate gets such a pitch for
    free. Another operand is copied to one if the product is large enough to
    repay that. Where it depends on dynamic sizes, the host function decides. A
    remark gives the cost.
  }];
}

def TCOrientProducts : FunctionPass<"tc-orient-products"> {
  let summary = "Exchange the factors of a product with a column-major result";
  let description = [{
    Its kernel then stores whole rows. A product with a schedule stays as it is,
    because that names its M and N.
  }];
}

def TCSelectSchedule : FunctionPass<"tc-select-schedule"> {
  let summary = "Complete the #tc.schedule of each tc.group";
  let description = [{
    For a product it enumerates the schedules that agree with the fields already
    set, drops those that do not fit the chip, and takes the one that its cost
    model expects to be fastest. Elementwise ops and reductions get a tile by
    rule. If rows have a dynamic length, the host picks among copies of their op
    with tiles of several widths. A Fourier transform takes the fewest passes over
    memory that fit the chip, and the radices, strip and warps that cost least.

    A group then gets the memory that its schedule needs: `scratch` for split-K
    partials that no cluster can add, or for the passes of an FFT. A reduction
    that is spread over blocks becomes two groups, of which the second combines
    the partial results of the first.
  }];
  let options = [Option<"explain", "explain", "bool", "true",
                        "Say in a remark what was chosen, and why">,
                 Option<"explainGiven", "explain-given", "bool", "false",
                        "Give that remark for a tile that was set, too">];
}

def TCShareLaunches : FunctionPass<"tc-share-launches"> {
  let summary = "Give independent elementwise groups one launch";
  let description = [{
    This is horizontal fusion. Groups that neither reduce nor transpose, and of
    which none writes a buffer that another accesses, become neighbours and get
    the same `launch`. They keep their own sizes and tiles. A small group may move
    past a few other launches to meet such a group.
  }];
}

def TCPlanWorkspace : FunctionPass<"tc-plan-workspace"> {
  let summary = "Put all intermediates in one workspace";
  let description = [{
    Those that are never live together share a slot of it. Shape checks and
    sizes move to the front, so that a caller can ask for the sizes of the
    results and the workspace without running anything. For those in a loop or
    a branch, the front gets a copy of it that has only its scalar arithmetic.
  }];
}

#endif // TC_DIALECT_TC_TRANSFORMS_PASSES_TD
