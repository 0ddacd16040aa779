//===- tc-compile.cpp - Compiles a program to a file ----------------------===//

#include "Header.h"

#include "tc-c/Tools.h"
#include "tc/Compiler/Compile.h"
#include "tc/Compiler/Link.h"
#include "tc/Compiler/Object.h"
#include "tc/Runner/Tool.h"
#include "tc/Support/Error.h"
#include "tc/Support/OutputFiles.h"
#include "tc/Target/Ptxas.h"

#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::tc;
namespace cl = llvm::cl;

namespace {
enum class Emit { Ptx, Cubin, Object };

struct Options {
  cl::cat category{getToolCategory()};
  cl::opt<std::string> program{cl::Positional, cl::Required, category,
                               cl::desc("<program.mlir, or - for stdin>")};
  cl::opt<std::string> chip{"chip", category, cl::value_desc("chip"),
                            cl::desc("The chip to compile for (sm_90a)")};
  cl::opt<std::string> function{
      "function", category, cl::value_desc("name"),
      cl::desc("Compile this function of a source program, and no others")};
  cl::opt<Emit> emit{
      "emit", category, cl::desc("What to write"), cl::init(Emit::Ptx),
      cl::values(
          clEnumValN(Emit::Ptx, "ptx", "PTX text (the default)"),
          clEnumValN(Emit::Cubin, "cubin", "Machine code, by ptxas"),
          clEnumValN(
              Emit::Object, "object",
              "Host code and kernels to link, and a C header beside it"))};
  cl::opt<std::string> symbol{
      "symbol", category, cl::value_desc("name"),
      cl::desc("An object's name in C (tc_ and the function's)")};
  cl::opt<std::string> output{"o", category, cl::value_desc("file"),
                              cl::desc("Where to write it (stdout)"),
                              cl::init("-")};
};
} // namespace

static llvm::Error emitCubin(StringRef ptx, const Chip &chip, StringRef path,
                             OutputFiles &files) {
  if (path == "-" && llvm::outs().is_displayed())
    return makeError("a cubin is not for a terminal; name a file with -o");
  auto assemble = [&](const std::optional<std::string> &ptxas)
      -> llvm::Expected<std::string> {
    if (!ptxas)
      return makeError("--emit=cubin needs ptxas. {0}", describePtxas(chip));
    return assemblePtx(*ptxas, ptx, chip);
  };
  std::optional<std::string> first = guessPtxas();
  llvm::Expected<std::string> cubin = assemble(first);
  if (auto suitable = cubin ? first : findPtxas(chip); suitable != first) {
    llvm::consumeError(cubin.takeError());
    cubin = assemble(suitable);
  }
  return cubin ? files.write(path, {*cubin}) : cubin.takeError();
}

static llvm::Error emitObject(Source &source, const Chip &chip,
                              const Options &options, OutputFiles &files) {
  SmallString<128> header(options.output);
  llvm::sys::path::replace_extension(header, "h");
  if (options.output == "-" || header == options.output)
    return makeError("--emit=object writes NAME.o and NAME.h; give -o NAME.o");
  llvm::Expected<func::FuncOp> function =
      source.selectFunction(options.function);
  if (!function)
    return function.takeError();
  StringRef name = function->getName();
  std::string symbol = options.symbol.empty() ? "tc_" + toIdentifier(name)
                                              : options.symbol.getValue();
  if (llvm::Error error = checkSymbol(symbol))
    return error;

  std::optional<std::string> ptxas = findPtxas(chip);
  llvm::Expected<std::string> object = compileToObject(
      source, *function, chip,
      {.symbol = symbol, .ptxas = ptxas, .definesWeights = true});
  if (!object)
    return object.takeError();
  llvm::Expected<LinkedProgram> program = linkObject(*object, symbol);
  if (!program)
    return program.takeError();
  llvm::errs() << (*program)->notes;
  if (!ptxas)
    llvm::errs() << "note: there is no ptxas, so the driver will compile the "
                    "kernels when they are loaded\n";
  SmallVector<StringRef> pieces;
  if (llvm::Error error = Weights(*function).appendTo(*object).moveInto(pieces))
    return error;
  if (llvm::Error error = files.write(options.output, pieces))
    return error;
  return files.write(header, {getHeader(symbol, name, **program)});
}

static llvm::Error run(const Options &options, OutputFiles &files) {
  std::unique_ptr<Source> source;
  if (llvm::Error error = Source::load(options.program).moveInto(source))
    return error;
  const Chip *chip = nullptr;
  if (llvm::Error error = source->selectChip(options.chip).moveInto(chip))
    return error;
  if (!chip)
    chip = cantFail(lookupChip(kDefaultChip));
  if (options.emit == Emit::Object)
    return emitObject(*source, *chip, options, files);
  if (!options.symbol.empty())
    return makeError("--symbol needs --emit=object");

  func::FuncOp function;
  if (!options.function.empty())
    if (llvm::Error error =
            source->selectFunction(options.function).moveInto(function))
      return error;

  llvm::Expected<CompiledProgram> program = compile(*source, *chip, function);
  if (!program)
    return program.takeError();
  if (program->ptx.empty())
    return makeError("the program has no kernels");
  if (options.emit == Emit::Cubin)
    return emitCubin(program->ptx, *chip, options.output, files);
  return files.write(options.output, {program->ptx});
}

int tcCompileMain(int argc, char **argv) {
  Options options;
  return runTool(argc, argv, "Compiles a TC program's kernels\n", [&] {
    OutputFiles files(options.program);
    if (llvm::Error error = run(options, files))
      return error;
    return files.commit();
  });
}
