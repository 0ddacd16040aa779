//===- RuntimeCalls.h - Calls of the runtime --------------------*- C++ -*-===//
//
// Builds what `include/tc/Runtime/HostAbi.h` declares.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H
#define TC_LIB_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tc {

/// Emits calls at a builder's position in one host function.
class RuntimeCalls {
public:
  /// `function` already has the signature of a `TcHostFunction`.
  RuntimeCalls(ImplicitLocOpBuilder &b, SymbolTable &symbols,
               func::FuncOp function);

  /// The function's `index`th `TcTensor`, as a `memref` or a scalar.
  Value getArgument(int64_t index, Type type);
  void setSizes(int64_t index, ValueRange sizes);
  /// The workspace, as a `memref` of `type` that has `bytes`.
  Value getWorkspace(MemRefType type, Value bytes);
  /// A `memref` on the device with the contents of a constant of the host.
  Value getConstant(TypedValue<MemRefType> onHost);
  Value getChirpSpectrum(ChirpSpectrumOp op);
  Value getAssertionFlag(AssertionFlagOp op);

  /// The LLVM form of a `memref`, and back.
  Value toDescriptor(Value memref);
  Value fromDescriptor(Value descriptor, Type type);
  /// The address of a `memref`'s first element, as an `i64`.
  Value getAddress(Value memref);

  /// Waits for the device, and gives the integer in a `memref` of rank 0.
  Value read(TypedValue<MemRefType> memref);

  Value status();
  /// An `i1`: whether later calls can still do anything.
  Value isRunning();
  void require(Value condition, const Twine &message);
  /// Returns a pointer to the map, which is on the stack.
  Value encodeMap(tile::TensorMapOp op);
  /// An argument that is a pointer is a tensor map, and is passed by value.
  void launch(tile::KernelOp kernel, ValueRange arguments, Value clusters);

private:
  Value getField(int64_t index, ArrayRef<int32_t> path);
  Value makeMemRef(MemRefType type, Value data, ValueRange sizes);
  Value call(StringRef name, Type result, ValueRange operands);
  Value allocate(Type type, int64_t count = 1, unsigned alignment = 0);
  Value makeArray(ValueRange values);
  Value makeString(StringRef text);
  Value describe(tile::KernelOp kernel);

  ImplicitLocOpBuilder &b;
  SymbolTable &symbols;
  func::FuncOp function;
  LLVMTypeConverter converter;
  Type pointer;
  llvm::StringMap<LLVM::GlobalOp> strings;
};

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H
