//===- Error.h - Errors that carry a message --------------------*- C++ -*-===//

#ifndef TC_SUPPORT_ERROR_H
#define TC_SUPPORT_ERROR_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {

/// An error whose message is formatted as by `llvm::formatv`.
template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// `error`, with `context` and a colon before its message.
inline llvm::Error withContext(const llvm::Twine &context, llvm::Error error) {
  if (!error)
    return error;
  return llvm::createStringError(context + ": " + toString(std::move(error)));
}

template <typename T>
llvm::Expected<T> withContext(const llvm::Twine &context,
                              llvm::Expected<T> value) {
  if (value)
    return value;
  return withContext(context, value.takeError());
}

} // namespace mlir::tc

#endif // TC_SUPPORT_ERROR_H
