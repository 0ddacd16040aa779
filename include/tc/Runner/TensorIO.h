//===- TensorIO.h - Tensors from and to the user ----------------*- C++ -*-===//

#ifndef TC_RUNNER_TENSORIO_H
#define TC_RUNNER_TENSORIO_H

#include "tc/Runner/Tensor.h"

#include <random>

namespace mlir::tc {

class OutputFiles;

/// Reads a value of `type` from "@file.npy", or from text such as
/// "2x2xf16=1,2,3,4" or "2xcomplex<f32>=1+2j,-3j", in which a single value
/// fills the tensor. Dynamic sizes become those that are given.
llvm::Expected<Tensor> readTensor(StringRef specification, Type type);

/// The static type that text such as "2x2xf16" gives to a value of `type`.
llvm::Expected<RankedTensorType> readType(StringRef text, Type type);

/// `type`, or the tensor of rank 0 that stands for a scalar.
RankedTensorType getTensorType(Type type);

/// Writes a .npy file. Elements that NumPy has no type for become float32 or
/// complex64.
llvm::Error writeTensor(OutputFiles &files, StringRef path,
                        const Tensor &tensor);

enum class Distribution {
  /// The standard normal one, for each part. Integer elements take their whole
  /// range.
  Normal,
  /// -3 to 3, whose products and sums f32 holds exactly.
  Integers,
};

void fillRandomly(Tensor &tensor, Distribution distribution,
                  std::mt19937_64 &generator);

} // namespace mlir::tc

#endif // TC_RUNNER_TENSORIO_H
