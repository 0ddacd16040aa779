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

/// Consecutive elements of a tensor.
struct Span {
  int64_t first, count;
};

/// A dense row-major tensor, with the bytes that it has on the device, except
/// that an i4 has a byte to itself. A scalar is a tensor of rank 0.
class Tensor {
public:
  /// Zeros of `type`, which has a static shape.
  static llvm::Expected<Tensor> create(RankedTensorType type);
  /// A tensor of which only `spans` matter. The rest takes no memory.
  static llvm::Expected<Tensor> create(RankedTensorType type,
                                       std::vector<Span> spans);

  RankedTensorType getType() const { return type; }
  const NumberFormat &getFormat() const { return format; }
  int64_t size() const { return count; }
  ArrayRef<Span> getSpans() const { return spans; }
  ArrayRef<char> getBytes() const {
    return {storage.get(), storage.get_deleter().bytes};
  }
  char *data() { return storage.get(); }

  /// Only complex elements have an imaginary part.
  std::complex<Number> get(int64_t index) const;
  /// Floats round to nearest. An integer must fit.
  void set(int64_t index, std::complex<Number> value);

  /// "[3, 4]" for the element at `index`.
  std::string describeIndex(int64_t index) const;
  /// `value` with about as many digits as the elements have.
  std::string describeValue(std::complex<Number> value) const;

  /// Prints the elements in nested brackets, or the corners of a large tensor.
  void print(raw_ostream &stream) const;

private:
  struct Unmap {
    void operator()(char *pages) const;
    size_t bytes;
  };

  Tensor() = default;

  RankedTensorType type;
  NumberFormat format;
  int64_t count = 0;
  std::vector<Span> spans;
  std::unique_ptr<char, Unmap> storage;
};

} // namespace mlir::tc

#endif // TC_RUNNER_TENSOR_H
