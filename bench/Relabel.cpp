//===- Relabel.cpp - PyTorch's host tensors, passed off as CUDA's ---------===//
//
// Without a GPU, this is how the path of a CUDA tensor is timed and tested
// with PyTorch's own exchange table.
//
//===----------------------------------------------------------------------===//

#include "../lib/Python/DLPack.h"

using namespace tc::python::dlpack;

static ExchangeTable original, relabelled;

/// What the new table gives as the current stream.
void *currentStream = nullptr;

extern "C" const ExchangeTable *relabel(const ExchangeTable *table) {
  original = relabelled = *table;
  relabelled.borrow = [](void *object, Tensor *tensor) {
    int status = original.borrow(object, tensor);
    tensor->device = {DeviceType::Cuda, 0};
    return status;
  };
  relabelled.currentStream = [](DeviceType, int32_t, void **stream) {
    *stream = currentStream;
    return 0;
  };
  return &relabelled;
}
