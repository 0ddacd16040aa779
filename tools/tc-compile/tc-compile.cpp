//===- tc-compile.cpp - Compiles a program to PTX or a cubin --------------===//

#include "tc-c/Tools.h"
#include "tc/Compiler/Compile.h"
#include "tc/Runner/Tool.h"
#include "tc/Support/Error.h"
#include "tc/Target/Ptxas.h"

using namespace mlir;
using namespace mlir::tc;
namespace cl = llvm::cl;

namespace {
enum class Emit { Ptx, Cubin };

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
      cl::values(clEnumValN(Emit::Ptx, "ptx", "PTX text (the default)"),
                 clEnumValN(Emit::Cubin, "cubin", "Machine code, by ptxas"))};
  cl::opt<std::string> output{"o", category, cl::value_desc("file"),
                              cl::desc("Where to write it (stdout)"),
                              cl::init("-")};
};
} // namespace

static llvm::Error emitCubin(StringRef ptx, const Chip &chip, StringRef path) {
  if (path == "-" && llvm::outs().is_displayed())
    return makeError("a cubin is not for a terminal; name a file with -o");
  std::optional<std::string> ptxas = findPtxas();
  if (!ptxas)
    return makeError("--emit=cubin needs ptxas; put it on PATH, set TC_PTXAS, "
                     "or run `pip install nvidia-cuda-nvcc`");
  llvm::Expected<std::string> cubin = assemblePtx(*ptxas, ptx, chip);
  return cubin ? writeFile(path, {*cubin}) : cubin.takeError();
}

static llvm::Error run(const Options &options) {
  std::unique_ptr<Source> source;
  if (llvm::Error error = Source::load(options.program).moveInto(source))
    return error;
  const Chip *chip = nullptr;
  if (llvm::Error error = source->selectChip(options.chip).moveInto(chip))
    return error;
  if (!chip)
    chip = cantFail(lookupChip(kDefaultChip));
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
    return emitCubin(program->ptx, *chip, options.output);
  return writeFile(options.output, {program->ptx});
}

int tcCompileMain(int argc, char **argv) {
  Options options;
  return runTool(argc, argv, "Compiles a TC program's kernels\n",
                 [&] { return run(options); });
}
