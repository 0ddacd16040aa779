//===- Executable.cpp - A function that is ready to run -------------------===//

#include "tc/Compiler/Executable.h"
#include "tc/Support/RuntimeError.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace mlir::tc;

llvm::Expected<std::unique_ptr<Executable>>
Executable::create(Source &source, func::FuncOp function, const Chip &chip,
                   const tcrt::Device &device, const Schedules *schedules) {
  LinkedProgram program;
  if (llvm::Error error =
          tc::getProgram(source, function, chip, device, schedules)
              .moveInto(program))
    return error;
  *source.notes << program->notes;
  llvm::Expected<Function> loaded = toExpected(load(device, *program));
  if (!loaded)
    return loaded.takeError();
  auto signature =
      cast<FunctionType>(parseType(program->signature, function.getContext()));
  return std::unique_ptr<Executable>(
      new Executable(std::move(*loaded), std::move(program), signature));
}
