//===- Chip.cpp - What a device's chip can do, from C ---------------------===//
//
// A framework asks before it hands work over. The answers come from the checks
// by which the compiler refuses a program, so the two cannot disagree.
//
//===----------------------------------------------------------------------===//

#include "Request.h"
#include "tc/Compiler/Placement.h"
#include "tc/Dialect/TC/Algorithms/Fft/BlockPlan.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Runtime/Handles.h"
#include "tc/Support/Error.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::tc;

static llvm::Expected<bool> hasTensorCores(const Chip &chip, StringRef work) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  if (work == "fft")
    return !llvm::errorToBool(fft::checkChip(chip, &context));
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  Type operand = parseType(work, &context);
  if (!operand)
    return makeError("the work is '{0}', but must be 'fft' or a type such as "
                     "'bf16'",
                     work);
  return !llvm::errorToBool(tile::checkOperands(chip, operand, operand));
}

static TcStatus findTensorCores(const TcDevice *device, const char *chip,
                                const char *work, int *answer) {
  const Chip *chosen = nullptr;
  if (StringRef name = chip; !name.empty())
    if (llvm::Error error = lookupChip(name).moveInto(chosen))
      return refuse(TC_ERROR_ARGUMENT, std::move(error));
  if (llvm::Error error = chooseChip(*device->device, chosen).moveInto(chosen))
    return refuse(TC_ERROR_DEVICE, std::move(error));
  if (llvm::Error error = hasTensorCores(*chosen, work).moveInto(*answer))
    return refuse(TC_ERROR_ARGUMENT, std::move(error));
  return TC_SUCCESS;
}

TcStatus tcDeviceHasTensorCores(const TcDevice *device, const char *chip,
                                const char *work, int *answer) {
  return isolate([&] { return findTensorCores(device, chip, work, answer); },
                 OnInterrupt::Wait);
}
