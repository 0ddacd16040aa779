//===- NpyFuzzer.cpp - libFuzzer target for the .npy reader ---------------===//

#include "tc/Runner/Npy.h"

#include <cstdlib>

using namespace mlir::tc;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::Expected<NpyArray> array =
      NpyArray::parse({reinterpret_cast<const char *>(data), size});
  if (!array) {
    llvm::consumeError(array.takeError());
    return 0;
  }
  // Callers size their memory by the shape, so the visits must agree with it.
  uint64_t announced = 1, visited = 0;
  for (int64_t side : array->getShape())
    announced *= side;
  array->forEach([&](std::complex<Number>) { return ++visited != 0; });
  if (visited != announced)
    std::abort();
  return 0;
}
