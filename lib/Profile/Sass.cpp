//===- Sass.cpp - Machine code, from ptxas and nvdisasm -------------------===//

#include "Sass.h"

#include "tc/Support/Error.h"
#include "tc/Support/Subprocess.h"
#include "tc/Target/Ptxas.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::tc;

static llvm::Expected<std::string> run(ArrayRef<std::string> command,
                                       ArrayRef<const MemoryFile *> files) {
  llvm::Expected<SubprocessResult> result = runSubprocess(command, files);
  if (!result)
    return withContext("cannot run '" + command[0] + "'", result.takeError());
  if (result->status != 0)
    return makeError("'{0}' failed: {1}", command[0],
                     StringRef(result->output).trim().split('\n').first);
  return std::move(result->output);
}

/// Reads the part of nvdisasm's listing that holds one kernel:
///
///     .L_x_5:
///             //## File ".nv_debug_ptx_txt", line 62
///             /*00d0*/  @P1 BRA `(.L_x_5) ;
static Listing parseKernel(StringRef text) {
  Listing listing;
  llvm::StringMap<size_t> labels;
  SmallVector<std::pair<size_t, StringRef>> branches;
  int64_t ptxLine = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    line = line.trim();
    if (line.starts_with("//## ")) {
      line.split(", line ").second.consumeInteger(10, ptxLine);
    } else if (line.starts_with(".L") && line.consume_back(":")) {
      labels[line] = listing.size();
    } else if (line.starts_with("/*") && line.consume_back(";")) {
      Instruction &instruction = listing.emplace_back();
      instruction.line = ptxLine;
      line = line.split("*/").second.trim();
      instruction.isPredicated = line.starts_with("@");
      auto [opcode, operands] =
          (instruction.isPredicated ? line.split(' ').second : line).split(' ');
      instruction.opcode = opcode;
      // ptxas leaves some long loops by a CALL to a label, which only branches.
      StringRef label = operands.split("`(").second.split(')').first;
      if (llvm::is_contained({"BRA", "CALL"}, instruction.getMnemonic()) &&
          label.starts_with(".L")) {
        branches.emplace_back(listing.size() - 1, label);
        instruction.isPredicated |= operands.contains(',');
      }
    }
  }
  for (auto [index, label] : branches)
    if (auto found = labels.find(label); found != labels.end())
      listing[index].target = found->second;
  return listing;
}

llvm::Expected<llvm::StringMap<SassKernel>> tc::disassemble(StringRef ptx,
                                                            const Chip &chip) {
  std::optional<std::string> ptxas = findPtxas(chip);
  if (!ptxas)
    return makeError("there is no ptxas that knows {0}", chip.ptxTarget);
  llvm::ErrorOr<std::string> nvdisasm = llvm::sys::findProgramByName(
      "nvdisasm", {llvm::sys::path::parent_path(*ptxas)});
  if (!nvdisasm)
    nvdisasm = llvm::sys::findProgramByName("nvdisasm");
  if (!nvdisasm)
    return makeError("there is no nvdisasm beside ptxas or on PATH");

  llvm::Expected<MemoryFile> source = MemoryFile::create(ptx);
  if (!source)
    return source.takeError();
  llvm::Expected<MemoryFile> cubin = MemoryFile::create();
  if (!cubin)
    return cubin.takeError();
  std::string log, text;
  if (llvm::Error error =
          run({*ptxas, "--verbose", "--generate-line-info", "--gpu-name",
               chip.name.str(), source->getPath(), "-o", cubin->getPath()},
              {&*source, &*cubin})
              .moveInto(log))
    return error;
  if (llvm::Error error = run({*nvdisasm, "--print-code",
                               "--print-line-info-ptx", cubin->getPath()},
                              {&*cubin})
                              .moveInto(text))
    return error;

  llvm::StringMap<SassKernel> kernels;
  for (StringRef part : llvm::drop_begin(llvm::split(text, "\n.text.")))
    kernels[part.split(':').first].listing = parseKernel(part);
  for (StringRef part : llvm::drop_begin(llvm::split(log, "entry function '")))
    part.split(": Used ").second.consumeInteger(
        10, kernels[part.split('\'').first].registers);
  return kernels;
}
