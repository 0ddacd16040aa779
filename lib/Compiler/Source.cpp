//===- Source.cpp - A parsed program --------------------------------------===//

#include "tc/Compiler/Source.h"
#include "tc/Compiler/Diagnostics.h"
#include "tc/Compiler/Nesting.h"
#include "tc/Compiler/Registration.h"
#include "tc/Support/Error.h"
#include "tc/Target/Ptx.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/ConvertUTF.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Printed diagnostics, which have their own locations and "error:".
struct Diagnostics : llvm::ErrorInfo<Diagnostics> {
  explicit Diagnostics(std::string text) : text(std::move(text)) {}
  void log(raw_ostream &stream) const override { stream << text; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  static inline char ID; // NOLINT(readability-identifier-naming): LLVM's name.
  std::string text;
};
} // namespace

std::string tc::describeError(llvm::Error error) {
  StringRef prefix = error.isA<Diagnostics>() ? "" : "error: ";
  return (prefix + StringRef(toString(std::move(error))).rtrim()).str();
}

Source::Source() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerPtxTranslation(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
}

/// The bytecode reader wants its buffer as aligned as any resource in it.
static constexpr llvm::Align kBufferAlignment = llvm::Align::Constant<64>();

llvm::Expected<std::unique_ptr<Source>> Source::load(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(
      path, /*IsText=*/false, /*RequiresNullTerminator=*/true,
      kBufferAlignment);
  if (!file)
    return makeError("cannot read '{0}': {1}", path, file.getError().message());
  return parse(std::move(*file));
}

llvm::Expected<std::unique_ptr<Source>> Source::parse(StringRef text,
                                                      StringRef name) {
  auto buffer = copy(text, name);
  if (!buffer)
    return buffer.takeError();
  return parse(std::move(*buffer));
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
Source::copy(StringRef text, StringRef name) {
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      text.size(), name, kBufferAlignment);
  if (!buffer)
    return makeError("there is no memory for the {0} bytes of '{1}'",
                     text.size(), name);
  llvm::copy(text, buffer->getBufferStart());
  return buffer;
}

llvm::Error Source::prepare(std::unique_ptr<llvm::MemoryBuffer> &buffer) {
  // Editors on Windows add a byte-order mark, and PowerShell writes UTF-16.
  StringRef text = buffer->getBuffer(), name = buffer->getBufferIdentifier();
  std::string converted;
  ArrayRef<char> bytes(text.data(), text.size());
  if (llvm::hasUTF16ByteOrderMark(bytes)) {
    if (bytes.size() % 2 || !llvm::convertUTF16ToUTF8String(bytes, converted))
      return makeError("'{0}' starts as UTF-16 but is not; save it as UTF-8",
                       name);
    text = converted;
  }
  text.consume_front("\xEF\xBB\xBF");
  if (text.data() != bytes.data())
    buffer = llvm::MemoryBuffer::getMemBufferCopy(text, name);

  std::string refusal;
  if (llvm::raw_string_ostream stream(refusal);
      failed(checkText(*buffer, stream)))
    return llvm::make_error<Diagnostics>(refusal);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<Source>>
Source::parse(std::unique_ptr<llvm::MemoryBuffer> buffer) {
  if (llvm::Error error = prepare(buffer))
    return error;
  std::unique_ptr<Source> source(new Source);
  source->sourceManager.AddNewSourceBuffer(std::move(buffer), SMLoc());
  if (llvm::Error error =
          source->diagnose([&] { return source->parseModule(); }))
    return error;
  if (isBytecode(source->getBuffer()))
    source->dropBytecode();
  return source;
}

/// The module has its own copy of the weights, and no error quotes bytecode.
void Source::dropBytecode() {
  auto digest = llvm::MemoryBuffer::getMemBufferCopy(
      llvm::toHex(llvm::BLAKE3::hash(arrayRefFromStringRef(getText()))),
      getName());
  sourceManager = llvm::SourceMgr();
  sourceManager.AddNewSourceBuffer(std::move(digest), SMLoc());
}

LogicalResult Source::parseModule() {
  module = parseSourceFile<ModuleOp>(
      sourceManager, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!module)
    return failure();
  if (failed(checkNesting(*module))) {
    // Even to destroy it would recurse that deeply.
    module.release();
    return failure();
  }
  return verify(*module);
}

llvm::Error Source::diagnose(function_ref<LogicalResult()> action) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  DiagnosticPrinter printer(sourceManager, &context, stream);
  bool sawError = false;
  ScopedDiagnosticHandler watcher(&context, [&](Diagnostic &diagnostic) {
    sawError |= diagnostic.getSeverity() == DiagnosticSeverity::Error;
    return failure(); // Passes it on to the printer.
  });

  LogicalResult result = action();
  if (sawError) {
    printer.noteOtherBytecode();
    return llvm::make_error<Diagnostics>(text);
  }
  *notes << text;
  if (failed(result))
    return makeError("the compiler failed and gave no reason");
  return llvm::Error::success();
}

llvm::Expected<func::FuncOp> Source::selectFunction(StringRef name) {
  name.consume_front("@");
  SmallVector<func::FuncOp> functions;
  SmallVector<StringRef> names;
  for (auto function : module->getOps<func::FuncOp>()) {
    if (!function.isPublic())
      continue;
    if (function.getName() == name)
      return function;
    functions.push_back(function);
    names.push_back(function.getName());
  }
  if (functions.empty())
    return makeError("the program has no public func.func");
  if (!name.empty())
    return makeError("the program has no public function '{0}'; it has {1}",
                     name, llvm::join(names, ", "));
  if (functions.size() > 1)
    return makeError("the program has several public functions; choose one of "
                     "{0} with --function",
                     llvm::join(names, ", "));
  return functions.front();
}

llvm::Expected<const Chip *> Source::selectChip(StringRef requested) {
  const Chip *chip = nullptr;
  if (!requested.empty())
    if (llvm::Error error = lookupChip(requested).moveInto(chip))
      return error;

  Attribute attribute = getModule()->getAttr(kChipAttrName);
  if (!attribute)
    return chip;
  auto name = dyn_cast<StringAttr>(attribute);
  if (!name)
    return makeError("the module's {0} must be a string, not {1}",
                     kChipAttrName, attribute);
  llvm::Expected<const Chip *> own = lookupChip(name);
  if (own && chip && *own != chip)
    return makeError("the module is for {0}, but {1} was asked for; lower the "
                     "source again for that chip",
                     (*own)->name, chip->name);
  return own;
}
