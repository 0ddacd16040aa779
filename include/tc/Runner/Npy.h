//===- Npy.h - NumPy's file format ------------------------------*- C++ -*-===//

#ifndef TC_RUNNER_NPY_H
#define TC_RUNNER_NPY_H

#include "tc/Runner/NumberFormat.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace mlir::tc {

/// An array in a .npy file of version 1, 2 or 3. It refers to the file's bytes.
class NpyArray {
public:
  /// Checks the header, and that the file holds exactly the data it announces.
  static llvm::Expected<NpyArray> parse(llvm::StringRef file);

  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  bool isUnsigned(unsigned width) const {
    return kind == 'u' && itemBytes * 8 == width;
  }

  /// Visits the elements in row-major order, whatever order the file has, until
  /// `visit` returns false.
  void forEach(llvm::function_ref<bool(std::complex<Number>)> visit) const;

private:
  llvm::Error setDtype(llvm::StringRef dtype);
  Number readScalar(const char *bytes, unsigned size) const;

  /// NumPy's letter: b, i, u, f, c, or V for ml_dtypes' bfloat16.
  char kind = 0;
  unsigned itemBytes = 0;
  bool bigEndian = false;
  bool fortranOrder = false;
  llvm::SmallVector<int64_t> shape;
  llvm::StringRef data;
};

/// The bytes that precede row-major data of `dtype`, such as "<f4".
std::string makeNpyHeader(llvm::StringRef dtype, llvm::ArrayRef<int64_t> shape);

} // namespace mlir::tc

#endif // TC_RUNNER_NPY_H
