//===- Request.h - What the calls that compile share ------------*- C++ -*-===//

#ifndef TC_LIB_CAPI_REQUEST_H
#define TC_LIB_CAPI_REQUEST_H

#include "tc-c/Status.h"
#include "tc/Compiler/Source.h"
#include "tc/Support/Isolation.h"

namespace mlir::tc {

/// A function of a parsed program, and the chip that is asked for, if any.
struct Request {
  /// The program until it is parsed.
  std::unique_ptr<llvm::MemoryBuffer> text;
  std::unique_ptr<Source> source;
  func::FuncOp function;
  const Chip *chip = nullptr;
};

/// Makes `error` this thread's latest failure, and returns `status`.
TcStatus refuse(TcStatus status, llvm::Error error);

/// Runs `work` as `runIsolated` does, and makes its failure this thread's.
TcStatus isolate(std::function<TcStatus()> work, OnInterrupt policy);

/// Copies a program that the caller has given, for `parse`.
TcStatus copy(const void *source, size_t bytes, Request &request);

/// A null string counts as an empty one.
TcStatus parse(StringRef name, StringRef chip, Request &request);

} // namespace mlir::tc

#endif // TC_LIB_CAPI_REQUEST_H
