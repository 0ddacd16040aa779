//===- RuntimeError.h - The runtime's failures as LLVM's --------*- C++ -*-===//

#ifndef TC_SUPPORT_RUNTIMEERROR_H
#define TC_SUPPORT_RUNTIMEERROR_H

#include "tc/Runtime/Status.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

inline llvm::Error toError(const tcrt::Status &status) {
  return status.failed() ? llvm::createStringError(status.message)
                         : llvm::Error::success();
}

template <typename T>
llvm::Expected<T> toExpected(tcrt::Result<T> result) {
  if (result.failed())
    return toError(result.status());
  return std::move(*result);
}

} // namespace mlir::tc

#endif // TC_SUPPORT_RUNTIMEERROR_H
