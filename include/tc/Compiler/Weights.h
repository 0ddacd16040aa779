//===- Weights.h - Large constants, kept away from LLVM ---------*- C++ -*-===//
//
// LLVM would copy a constant several times on its way into an object file, and
// the linker once more. So host code finds a source's large constants at
// offsets from one symbol, and their bytes join it only at the end:
//
//     in this process    the symbol is bound to a copy of them
//     in an object file  they are appended to it, as the symbol's section
//
// The cache thus holds no weights. Its key covers them, and a hit takes them
// from the source that it was asked about.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_WEIGHTS_H
#define TC_COMPILER_WEIGHTS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::tc {

/// The large constants of a function, end to end. They stay in its `Source`.
class Weights {
public:
  static constexpr StringLiteral kSymbol = "tc.weights";

  Weights() = default;
  /// Those of `function` in the source, and of what it refers to.
  explicit Weights(Operation *function);

  ArrayRef<StringRef> getParts() const { return parts; }
  uint64_t getBytes() const { return bytes; }

  /// The offsets of globals among the weights, by name.
  using Offsets = llvm::StringMap<uint64_t>;
  /// Makes declarations of the `llvm.mlir.global`s of `host` that hold weights.
  Offsets takeFrom(ModuleOp host) const;
  /// Replaces those declarations by addresses from `kSymbol`. With `isDefined`
  /// the symbol gets a section for `appendTo`, and otherwise it is external.
  static void bind(llvm::Module &host, const Offsets &offsets, bool isDefined);

  /// The pieces of an object file with the weights in it. The first is
  /// `object`, in which this rewrites the header of their section.
  llvm::Expected<SmallVector<StringRef>> appendTo(std::string &object) const;

private:
  SmallVector<StringRef> parts;
  /// Passes never copy a constant's bytes, so their address identifies it.
  DenseMap<const char *, uint64_t> offsets;
  uint64_t bytes = 0;
};

} // namespace mlir::tc

#endif // TC_COMPILER_WEIGHTS_H
