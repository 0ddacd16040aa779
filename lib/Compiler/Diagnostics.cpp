//===- Diagnostics.cpp - Printing diagnostics for a user ------------------===//

#include "tc/Compiler/Diagnostics.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::tc;

/// How many characters are quoted on each side of a diagnostic's column.
static constexpr int kQuotedReach = 200;

static void printClipped(const llvm::SMDiagnostic &whole, void *stream) {
  StringRef line = whole.getLineContents();
  int column = whole.getColumnNo();
  int first = std::max(0, column - kQuotedReach), last = column + kQuotedReach;
  std::string quoted = first > 0 ? "..." : "";
  int caret = static_cast<int>(quoted.size()) + column - first;
  quoted += line.slice(first, last);
  quoted += last < std::ssize(line) ? "..." : "";

  // With no line, an SMDiagnostic prints no quotation.
  std::string place = llvm::formatv("{0}:{1}:{2}", whole.getFilename(),
                                    whole.getLineNo(), column + 1);
  auto &out = *static_cast<raw_ostream *>(stream);
  bool isLocated = whole.getLoc().isValid();
  llvm::SMDiagnostic(isLocated ? place : "", whole.getKind(),
                     whole.getMessage())
      .print(nullptr, out);
  llvm::replace(quoted, '\t', ' ');
  if (isLocated)
    (out << quoted << "\n").indent(caret) << "^\n";
}

DiagnosticPrinter::DiagnosticPrinter(llvm::SourceMgr &sources,
                                     MLIRContext *context, raw_ostream &stream)
    : SourceMgrDiagnosticHandler(sources, context, stream) {
  sources.setDiagHandler(printClipped, &stream);
  setHandler([this](Diagnostic &diagnostic) { print(diagnostic); });
}

DiagnosticPrinter::~DiagnosticPrinter() { mgr.setDiagHandler(nullptr); }

/// The op, type, attribute or dialect that the parser does not know, if that is
/// what `diagnostic` says.
std::string DiagnosticPrinter::findForeignName(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  SmallVector<StringRef> parts;
  for (StringRef pattern : {"^Dialect `.*' not found for custom op '([^']*)'",
                            "^dialect '([^']*)' is unknown",
                            "^'([^']*)' op created with unregistered dialect"})
    if (llvm::Regex(pattern).match(message, &parts))
      return parts[1].str();
  if (!StringRef(message).contains("unregistered dialect"))
    return "";
  if (llvm::Regex(R"re(([!#])"([^"]*)"<"([a-zA-Z0-9_]*))re")
          .match(message, &parts))
    return (parts[1] + parts[2] + "." + parts[3]).str();

  // The quoted name of an op in the generic form ends just before the location.
  auto place = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
  if (!place)
    return "";
  unsigned file = mgr.getMainFileID();
  SMLoc end =
      mgr.FindLocForLineAndColumn(file, place.getLine(), place.getColumn());
  if (!end.isValid())
    return "";
  const char *start = mgr.getMemoryBuffer(file)->getBufferStart();
  StringRef before(start, end.getPointer() - start);
  return before.rsplit('"').first.rsplit('"').second.str();
}

static StringRef getWayRound(StringRef name) {
  auto [dialect, op] = name.ltrim("!#").split('.');
  if (dialect != "tm_tensor" && dialect != "iree_linalg_ext")
    return "have the front end lower the program to that";
  // These two dialects hold what is left after a front end has done so.
  return llvm::StringSwitch<StringRef>(op)
      .Case("scan", "in the model, write a cumulative sum as a product with a "
                    "triangular matrix of ones, or pass its result in")
      .Case("scatter", "in the model, write the scatter as an update of a "
                       "slice, or as a select on the index")
      .Cases({"attention", "online_attention"},
             "in the model, write attention as two products and a softmax")
      .Default("compute this op outside the exported model, and pass its "
               "result in");
}

void DiagnosticPrinter::print(Diagnostic &diagnostic) {
  if (std::string name = findForeignName(diagnostic); !name.empty())
    return emitDiagnostic(diagnostic.getLocation(),
                          "'" + name +
                              "' is not supported: TC reads linalg on "
                              "tensors; " +
                              getWayRound(name) +
                              " (see docs/python.md#exporting-a-model)",
                          diagnostic.getSeverity());
  emitDiagnostic(diagnostic);
}

void DiagnosticPrinter::noteOtherBytecode() {
  const llvm::MemoryBuffer &file = *mgr.getMemoryBuffer(mgr.getMainFileID());
  // The producer's name follows the magic number and a byte for the version.
  std::string own = llvm::formatv("MLIR{0}.", LLVM_VERSION_MAJOR);
  if (isBytecode(file) && !file.getBuffer().substr(5).starts_with(own))
    os << file.getBufferIdentifier() << ": note: TC is built on MLIR "
       << LLVM_VERSION_MAJOR
       << ", which may not read the bytecode of another version; save the "
          "module as text (see docs/python.md#exporting-a-model)\n";
}
