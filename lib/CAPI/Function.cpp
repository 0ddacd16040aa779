//===- Function.cpp - Compiling and calling from C ------------------------===//

#include "tc-c/Function.h"
#include "tc/Compiler/Executable.h"
#include "tc/Compiler/Placement.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"

using namespace mlir;
using namespace mlir::tc;

struct TcFunction {
  std::unique_ptr<Source> source;
  Placement placement;
  std::unique_ptr<Executable> executable;
};

static thread_local std::string lastError;

/// Keeps the message of `error`, and says whether it is a failure.
static bool record(llvm::Error error) {
  if (!error)
    return false;
  lastError = describeError(std::move(error));
  return true;
}

TcFunction *tcFunctionCreate(const char *source, const char *device,
                             const char *chip) {
  auto result = std::make_unique<TcFunction>();
  func::FuncOp function;
  const Chip *wanted = nullptr;
  if (record(Source::parse(source, "<source>").moveInto(result->source)) ||
      record(result->source->selectFunction("").moveInto(function)) ||
      record(result->source->selectChip(chip).moveInto(wanted)) ||
      record(place(device, wanted).moveInto(result->placement)) ||
      record(Executable::create(*result->source, function,
                                *result->placement.chip,
                                *result->placement.device)
                 .moveInto(result->executable)))
    return nullptr;
  return result.release();
}

int64_t tcFunctionQuery(const TcFunction *function, TcTensor *tensors,
                        int count) {
  tcrt::Result<int64_t> bytes =
      function->executable->query(MutableArrayRef(tensors, std::max(count, 0)));
  return record(toError(bytes.status())) ? -1 : *bytes;
}

int tcFunctionInPlaceArgument(const TcFunction *function, int result) {
  const Executable &executable = *function->executable;
  if (static_cast<unsigned>(result) >=
      executable.getSignature().getNumResults())
    return -1;
  std::optional<unsigned> argument = executable.getInPlaceArgument(result);
  return argument ? static_cast<int>(*argument) : -1;
}

int tcFunctionEnqueue(const TcFunction *function, const TcTensor *tensors,
                      int count, void *workspace, int64_t workspaceBytes,
                      void *stream) {
  return record(toError(function->executable->enqueue(
      ArrayRef(tensors, std::max(count, 0)), {workspace, workspaceBytes},
      static_cast<tcrt::cu::Stream>(stream))));
}

void tcFunctionDestroy(TcFunction *function) { delete function; }

const char *tcLastError() { return lastError.c_str(); }
