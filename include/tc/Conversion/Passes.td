//===- Passes.td - Conversions between levels --------------*- tablegen -*-===//

#ifndef TC_CONVERSION_PASSES_TD
#define TC_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToTC : Pass<"convert-linalg-to-tc", "::mlir::func::FuncOp"> {
  let summary = "Import elementwise ops, contractions and convolutions";
  let description = [{
    It takes `arith` and `math` ops on tensors, splats, gathers, softmax, and any
    `linalg` op, named or generic, that is elementwise, a reduction, a
    contraction or a convolution. Zeros around the pixels of a convolution become
    its padding. Other pads, and concatenations, become fills and inserted
    slices. Any other `linalg` op is an error.

    A rank-reducing slice becomes a slice that keeps its rank and a reshape,
    because upstream canonicalization may drop the wrong size of 1.
    `tensor.reshape` becomes a collapse and an expansion.
  }];
  let dependentDialects = ["affine::AffineDialect", "complex::ComplexDialect",
                           "linalg::LinalgDialect", "tc::TCDialect",
                           "tensor::TensorDialect"];
}

def ConvertTCToTile : Pass<"convert-tc-to-tile", "::mlir::ModuleOp"> {
  let summary = "Write each tc.group as a sequential tile kernel, and launch it";
  let description = [{
    This is the only pass that knows an op's algorithm. It cuts the op into the
    tiles of its schedule, and says nothing of threads or of time.

    If the alignment of an operand depends on dynamic values, there are two
    kernels, an aligned and a general one, and the host function picks.

    A Fourier transform becomes one kernel for each pass of its plan, and a
    `memref.global` with each one's twiddle factors.
  }];
  let dependentDialects = ["tile::TileDialect", "math::MathDialect",
                           "memref::MemRefDialect", "scf::SCFDialect",
                           "tensor::TensorDialect"];
}

def ConvertHostToLLVM : Pass<"convert-host-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Turn launches and tensor maps into calls of the runtime";
  let description = [{
    Each function gets the signature of `TcHostFunction` in
    `include/tc/Runtime/HostAbi.h`, and keeps its type on tensors in
    `tc.signature`.
  }];
  let dependentDialects = ["LLVM::LLVMDialect", "memref::MemRefDialect", "tc::TCDialect"];
}

def ConvertTileToNVGPU : Pass<"convert-tile-to-nvgpu", "::mlir::ModuleOp"> {
  let summary = "Turn concurrent tile kernels into code for one thread";
  let description = [{
    A register tile becomes the 32-bit words that one thread holds, and a buffer
    becomes an offset in shared memory. The kernels move into one `gpu.module`.

    `ldmatrix`, `cp.async` and the f16 `mma.sync` become `nvgpu` ops. That
    dialect cannot express the rest, which becomes `nvvm` ops.
  }];
  let dependentDialects = [
    "func::FuncDialect", "gpu::GPUDialect", "LLVM::LLVMDialect", "memref::MemRefDialect",
    "nvgpu::NVGPUDialect", "NVVM::NVVMDialect", "scf::SCFDialect", "ub::UBDialect",
    "vector::VectorDialect"
  ];
}

def ExpandKernelMath : Pass<"expand-kernel-math", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Replace the scalar ops that would become calls by formulas";
  let description = [{
    One call anywhere in a kernel makes ptxas serialise its `wgmma`. Functions
    and divisions therefore become inline code, 8-bit floats are computed in
    f32, and casts to integers saturate. A type that kernels lack is an error.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "LLVM::LLVMDialect", "math::MathDialect", "NVVM::NVVMDialect",
    "scf::SCFDialect"
  ];
}

def ConvertKernelsToLLVM : Pass<"convert-kernels-to-llvm", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Lower what is left in kernels with the upstream patterns";
  let description = [{
    Unlike the upstream passes, this one fails if an op is left that is neither
    `llvm` nor `nvvm`, and says where it came from.
  }];
  let dependentDialects = ["cf::ControlFlowDialect", "LLVM::LLVMDialect", "NVVM::NVVMDialect", "ub::UBDialect"];
}

#endif // TC_CONVERSION_PASSES_TD
