//===- Slices.h - The parts of an argument that are read --------*- C++ -*-===//

#ifndef TC_RUNNER_SLICES_H
#define TC_RUNNER_SLICES_H

#include "tc/Runner/Tensor.h"

#include "mlir/IR/Value.h"

namespace mlir::tc {

/// The elements that a program can read of `argument`, which has `shape`, if it
/// only takes constant slices of it. They let a test reach offsets past 32 bits
/// without filling gigabytes.
std::optional<std::vector<Span>> getSlicedSpans(Value argument,
                                                ArrayRef<int64_t> shape);

} // namespace mlir::tc

#endif // TC_RUNNER_SLICES_H
