//===- Source.h - A parsed program ------------------------------*- C++ -*-===//

#ifndef TC_COMPILER_SOURCE_H
#define TC_COMPILER_SOURCE_H

#include "tc/Target/Chip.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::tc {

/// A program's text or bytecode, its module and the context that they live in.
/// The module is source, or the output of `--lower-to-tensorcore`.
class Source {
public:
  /// Reads the file at `path`, or stdin for "-".
  static llvm::Expected<std::unique_ptr<Source>> load(StringRef path);
  /// `name` stands for the text in messages.
  static llvm::Expected<std::unique_ptr<Source>> parse(StringRef text,
                                                       StringRef name);

  /// The two halves of that. Only the first reads the caller's memory.
  static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  copy(StringRef text, StringRef name);
  static llvm::Expected<std::unique_ptr<Source>>
  parse(std::unique_ptr<llvm::MemoryBuffer> buffer);

  /// Makes `buffer` safe for MLIR's parser: it converts text to plain UTF-8,
  /// and refuses what `checkText` does. `parse` starts with this.
  static llvm::Error prepare(std::unique_ptr<llvm::MemoryBuffer> &buffer);

  ModuleOp getModule() { return *module; }
  /// The text, or a digest of the bytecode.
  StringRef getText() const { return getBuffer().getBuffer(); }
  StringRef getName() const { return getBuffer().getBufferIdentifier(); }

  /// The public function called `name`, or the only one if `name` is empty.
  llvm::Expected<func::FuncOp> selectFunction(StringRef name);

  /// The chip that `requested` or the module names, or null if neither does.
  /// They may not disagree.
  llvm::Expected<const Chip *> selectChip(StringRef requested);

  /// Runs `action`, which fails if it returns failure or emits any error: some
  /// upstream passes do the one without the other. The result then holds the
  /// diagnostics. Otherwise they go to `notes`.
  llvm::Error diagnose(function_ref<LogicalResult()> action);

  raw_ostream *notes = &llvm::errs();

private:
  Source();
  LogicalResult parseModule();
  void dropBytecode();
  const llvm::MemoryBuffer &getBuffer() const {
    return *sourceManager.getMemoryBuffer(sourceManager.getMainFileID());
  }

  MLIRContext context;
  llvm::SourceMgr sourceManager;
  OwningOpRef<ModuleOp> module;
};

/// The text to show for `error`. It has a line with "error:".
std::string describeError(llvm::Error error);

} // namespace mlir::tc

#endif // TC_COMPILER_SOURCE_H
