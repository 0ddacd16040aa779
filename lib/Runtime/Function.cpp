//===- Function.cpp - A program that is ready to run ----------------------===//

#include "tc/Runtime/Function.h"

#include <algorithm>
#include <vector>

using namespace tcrt;

Result<Function> Function::load(const Device &device,
                                const TcProgram &program) {
  if (program.version != TC_PROGRAM_VERSION)
    return Status::error(
        "the object is from another version of TC; compile it again");
  TCRT_TRY(device.checkRuns(program.chip, program.computeCapability));
  std::string cubin;
  if (device.runsCubin(program.computeCapability))
    cubin.assign(program.cubin, program.cubinBytes);
  Result<std::unique_ptr<Module>> kernels =
      Module::load(device, program.ptx, cubin);
  TCRT_TRY(kernels.status());
  return Function(program, std::move(*kernels));
}

std::optional<unsigned> Function::getInPlaceArgument(unsigned result) const {
  if (result >= static_cast<unsigned>(program->numResults))
    return std::nullopt;
  int32_t argument =
      program->parameters[program->numArguments + result].inPlaceArgument;
  return argument < 0 ? std::nullopt : std::optional<unsigned>(argument);
}

static std::string nameOf(const TcProgram &program, int index) {
  return index < program.numArguments
             ? "argument " + std::to_string(index)
             : "result " + std::to_string(index - program.numArguments);
}

/// Whether `sizes` are possible for a tensor of the parameter's type.
static bool admits(const TcParameter &parameter, const int64_t *sizes) {
  // Host code computes offsets in bytes, and rounds them up.
  int64_t room = 16;
  for (int dim = 0; dim < parameter.rank; ++dim) {
    int64_t declared = parameter.sizes[dim], size = sizes[dim];
    if (size < 0 || (declared >= 0 && declared != size) ||
        __builtin_mul_overflow(room, std::max<int64_t>(size, 1), &room))
      return false;
  }
  return true;
}

static Status checkSizes(const TcProgram &program, int index,
                         const TcTensor &tensor) {
  const TcParameter &parameter = program.parameters[index];
  if (admits(parameter, tensor.sizes))
    return {};
  std::string sizes;
  for (int dim = 0; dim < parameter.rank; ++dim)
    sizes += (dim ? ", " : "") + std::to_string(tensor.sizes[dim]);
  return Status::error(nameOf(program, index) + " is a " + parameter.type +
                       ", which cannot have the sizes (" + sizes + ")");
}

/// A query needs neither the results' sizes nor any tensor's data.
static Status check(const TcProgram &program, std::span<const TcTensor> tensors,
                    bool isQuery) {
  int count = program.numArguments + program.numResults;
  if (std::ssize(tensors) != count)
    return Status::error(program.signature +
                         (" takes " + std::to_string(count)) +
                         " tensors, not " + std::to_string(tensors.size()));

  for (int index = 0; index < (isQuery ? program.numArguments : count);
       ++index) {
    const TcTensor &tensor = tensors[index];
    int rank = program.parameters[index].rank;
    TCRT_TRY(checkSizes(program, index, tensor));
    if (tensor.data)
      continue;
    if (rank < 0)
      return Status::error("the address of " + nameOf(program, index) +
                           ", a scalar, is null");
    if (!isQuery && std::count(tensor.sizes, tensor.sizes + rank, 0) == 0)
      return Status::error("the address of " + nameOf(program, index) +
                           " is null");
  }
  return {};
}

Result<int64_t> Function::query(std::span<TcTensor> tensors) const {
  TCRT_TRY(check(*program, tensors, /*isQuery=*/true));
  // The host function writes only the sizes that it computes.
  for (int index = program->numArguments; index < std::ssize(tensors); ++index)
    std::ranges::copy(program->parameters[index].sizes, tensors[index].sizes);
  Result<int64_t> bytes = kernels->query(program->hostFunction, tensors.data());
  TCRT_TRY(bytes.status());
  for (int index = program->numArguments; index < std::ssize(tensors); ++index)
    TCRT_TRY(checkSizes(*program, index, tensors[index]));
  return bytes;
}

Status Function::enqueue(std::span<const TcTensor> tensors, Workspace workspace,
                         cu::Stream stream) const {
  TCRT_TRY(check(*program, tensors, /*isQuery=*/false));
  // The host function writes to them.
  std::vector<TcTensor> copy(tensors.begin(), tensors.end());
  return kernels->call(program->hostFunction, copy.data(), workspace, stream);
}
