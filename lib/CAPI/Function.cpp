//===- Function.cpp - Compiling from C ------------------------------------===//
//
// The rest of the C interface needs no LLVM, and is in lib/Runtime/Handles.cpp.
//
//===----------------------------------------------------------------------===//

#include "Request.h"
#include "tc/Compiler/Link.h"
#include "tc/Compiler/Placement.h"
#include "tc/Runtime/Handles.h"

using namespace mlir;
using namespace mlir::tc;

TcStatus tc::refuse(TcStatus status, llvm::Error error) {
  return tcrt::report(status, describeError(std::move(error)));
}

TcStatus tc::parse(StringRef text, StringRef name, StringRef chip,
                   Request &request) {
  if (llvm::Error error =
          Source::parse(text, "<source>").moveInto(request.source))
    return refuse(TC_ERROR_COMPILE, std::move(error));
  if (llvm::Error error =
          request.source->selectFunction(name).moveInto(request.function))
    return refuse(TC_ERROR_ARGUMENT, std::move(error));
  if (llvm::Error error =
          request.source->selectChip(chip).moveInto(request.chip))
    return refuse(TC_ERROR_ARGUMENT, std::move(error));
  return TC_SUCCESS;
}

static TcStatus compileFor(const TcDevice &device, const Request &request,
                           TcFunction **function) {
  llvm::Expected<const Chip *> chip = chooseChip(*device.device, request.chip);
  if (!chip)
    return refuse(TC_ERROR_DEVICE, chip.takeError());
  llvm::Expected<LinkedProgram> program =
      getProgram(*request.source, request.function, **chip, *device.device);
  if (!program)
    return refuse(TC_ERROR_COMPILE, program.takeError());
  if (TcStatus status = tcFunctionLoad(&device, program->get(), function))
    return status;
  (*function)->program = std::move(*program);
  return TC_SUCCESS;
}

TcStatus tcFunctionCompile(const TcDevice *device, const char *source,
                           const char *name, const char *chip,
                           TcFunction **function) {
  return tcFunctionCompileBytes(device, source, StringRef(source).size(), name,
                                chip, function);
}

TcStatus tcFunctionCompileBytes(const TcDevice *device, const void *source,
                                size_t bytes, const char *name,
                                const char *chip, TcFunction **function) {
  *function = nullptr;
  Request request;
  if (TcStatus status = parse({static_cast<const char *>(source), bytes}, name,
                              chip, request))
    return status;
  return compileFor(*device, request, function);
}

TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip) {
  Request request;
  if (parse(source, "", chip, request) != TC_SUCCESS)
    return nullptr;
  llvm::Expected<Placement> placement = place(device, request.chip);
  if (!placement) {
    refuse(TC_ERROR_DEVICE, placement.takeError());
    return nullptr;
  }
  TcFunction *function = nullptr;
  if (compileFor({std::move(placement->device)}, request, &function) ==
      TC_SUCCESS)
    llvm::errs() << function->program->notes;
  return function;
}
