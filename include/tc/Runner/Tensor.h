//===- Tensor.h - An argument or result on the host -------------*- C++ -*-===//

#ifndef TC_RUNNER_TENSOR_H
#define TC_RUNNER_TENSOR_H

#include "tc/Runner/NumberFormat.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace mlir::tc {

/// The format of `type`, if the tools can read and write such elements.
std::optional<NumberFormat> getNumberFormat(Type type);

/// Fails if `count` values of `bytesEach` bytes exceed this machine's memory.
llvm::Error checkHostMemory(int64_t count, int64_t bytesEach);

/// A dense row-major tensor, with the bytes that it has on the device.
class Tensor {
public:
  /// Zeros of `type`, which has a static shape.
  static llvm::Expected<Tensor> create(Type type);

  RankedTensorType getType() const { return type; }
  const NumberFormat &getFormat() const { return format; }
  int64_t size() const { return storage.size() / format.getBytes(); }
  ArrayRef<char> getBytes() const { return storage; }
  char *data() { return storage.data(); }

  double get(int64_t index) const;
  void set(int64_t index, double value);

  /// "[3, 4]" for the element at `index`.
  std::string describeIndex(int64_t index) const;
  /// `value` with about as many digits as the elements have.
  std::string describeValue(double value) const;

  /// Prints the elements in nested brackets, or the corners of a large tensor.
  void print(raw_ostream &stream) const;

private:
  Tensor(RankedTensorType type, NumberFormat format, size_t bytes)
      : type(type), format(format), storage(bytes) {}

  RankedTensorType type;
  NumberFormat format;
  std::vector<char> storage;
};

} // namespace mlir::tc

#endif // TC_RUNNER_TENSOR_H
