//===- TCInterfaces.td - What a primitive must say ---------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCINTERFACES_TD
#define TC_DIALECT_TC_IR_TCINTERFACES_TD

include "mlir/IR/OpBase.td"

def TC_PrimitiveOpInterface : OpInterface<"PrimitiveOpInterface"> {
  let cppNamespace = "::mlir::tc";
  let description = [{
    An op in the region of a `tc.group` that is not elementwise arithmetic.
    Fusion, scheduling and emission know a primitive only by this interface.

    Two optional `array<i64>` attributes name its dimensions. The op consumes
    those in `along`, and produces those in `onto`. Its result has the
    dimensions of its operands, less `along`, plus `onto`:

    | Primitive | `along` | `onto` |
    |---|---|---|
    | A reduction or a contraction | the reduced dimensions | none |
    | A scan | its dimension | the same |
    | An index | none | its dimension |
  }];
  let methods = [
    InterfaceMethod<[{
      Emits the tile of the op's result that `scope` stands for. `siblings`
      holds the op, and all others of its kind and dimensions that could share
      its loop. The method returns a tile for each of those, or for the op alone.
    }], "::llvm::SmallVector<::mlir::tc::Numbers>", "emitTiles",
      (ins "::mlir::tc::TileScope &":$scope,
           "::llvm::ArrayRef<::mlir::Operation *>":$siblings)>,
    InterfaceMethod<[{
      The strategy that a kernel with this op must follow, or null if the op
      joins the kernel of any other.
    }], "const ::mlir::tc::KernelStrategy *", "getStrategy", (ins), "",
      "return nullptr;">,
    InterfaceMethod<[{
      Whether the op, applied to its own results for the parts of `along`, gives
      its result for the whole. Such an op can be spread over blocks.
    }], "bool", "isDecomposable", (ins), "", "return false;">,
    InterfaceMethod<[{
      Whether a copy of the op gives its element at any position, from the
      operands' elements there. A gather or a slice of its result can then
      compute just the elements that it needs. Such an op has no `along` and no
      `onto`: it takes positions from `tc.index`.
    }], "bool", "isPointwise", (ins), "", "return false;">,
    InterfaceMethod<[{
      Whether the op reads an operand that is an input of the group from memory
      itself, in tiles of its own, instead of asking the scope for it.
    }], "bool", "fetchesOperands", (ins), "", "return false;">,
    InterfaceMethod<[{
      The dimensions that the rows and the columns of its tiles must be, if it
      cannot make others.
    }], "::std::optional<::std::array<unsigned, 2>>", "getRequiredAxes", (ins), "",
      "return ::std::nullopt;">,
    InterfaceMethod<[{
      Roughly the instructions that a thread runs for one element.
    }], "int64_t", "countInstructions", (ins), "", "return 1;">,
    InterfaceMethod<[{
      For an op whose value the group yields: a memref whose sizes and strides
      are those of the places where that result may be stored, or null if it has
      only one.
    }], "::mlir::Value", "getPlaces", (ins), "", "return {};">,
    InterfaceMethod<[{
      Emits the indices of the place among those. At indices out of bounds the
      kernel stores nothing.
    }], "::llvm::SmallVector<::mlir::Value>", "emitPlace",
      (ins "::mlir::tc::TileScope &":$scope), "", "return {};">,
    InterfaceMethod<[{
      Why the op cannot be emitted from the operands that it has, or nothing.
    }], "::llvm::StringRef", "checkOperands", (ins), "", "return {};">
  ];
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<int64_t> getAlong();
    ::llvm::ArrayRef<int64_t> getOnto();
    void setDims(::llvm::ArrayRef<int64_t> along, ::llvm::ArrayRef<int64_t> onto);
    /// Whether its kernel must visit all of `along` for each result, in tiles
    /// that it asks the scope for.
    bool sweeps() { return !getAlong().empty() && !fetchesOperands(); }
  }];
}

def TC_ConvolutionOpInterface : OpInterface<"ConvolutionOpInterface"> {
  let cppNamespace = "::mlir::tc";
  let description = [{
    A convolution or one of its gradients. All have the attributes of the forward
    convolution, and compute one of its three tensors from the other two.
  }];
  let methods = [
    InterfaceMethod<"The tensors that are shaped like the forward convolution's.",
      "::mlir::tc::ForwardTensors", "getForwardTensors", (ins), "", "return {};">,
    InterfaceMethod<"The strides.", "std::optional<ArrayRef<int64_t>>", "getStrides">,
    InterfaceMethod<"The dilations.", "std::optional<ArrayRef<int64_t>>", "getDilations">,
    InterfaceMethod<"The padding.", "std::optional<ArrayRef<int64_t>>", "getPadding">,
    InterfaceMethod<"The number of groups.", "uint64_t", "getGroups">,
    InterfaceMethod<"The layout.", "StringRef", "getLayout">,
    InterfaceMethod<"The precision.", "StringRef", "getPrecision">,
  ];
  let extraSharedClassDeclaration = [{
    /// The dimensions of any of the three tensors, in channels-last order.
    SmallVector<int64_t> getChannelsLastOrder() {
      return ::mlir::tc::getChannelsLastOrder($_op.getOperation());
    }
    /// The shape of one of them, in that order.
    SmallVector<int64_t> getChannelsLastShape(Value tensor) {
      return ::mlir::tc::getChannelsLastShape($_op.getOperation(), tensor);
    }
    /// The filter's spatial sizes, with the strides, dilations and padding. Null,
    /// after an error, if they are invalid.
    tile::WindowAttr getWindow() { return ::mlir::tc::getWindow($_op.getOperation()); }
  }];
}

#endif // TC_DIALECT_TC_IR_TCINTERFACES_TD
