//===- Progress.h - A progress bar ------------------------------*- C++ -*-===//

#ifndef TC_COMPILER_PROGRESS_H
#define TC_COMPILER_PROGRESS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <mutex>

namespace mlir::tc {

/// A line on stderr that is redrawn as work ends, and erased at last. It shows
/// only on a terminal, and only if no other bar does. Threads may share one.
class Progress {
public:
  Progress(StringRef label, size_t total);
  Progress(const Progress &) = delete;
  ~Progress();

  void advance();

private:
  void draw();

  const std::string label;
  const size_t total;
  const bool isShown;
  std::mutex mutex;
  size_t done = 0;
};

} // namespace mlir::tc

#endif // TC_COMPILER_PROGRESS_H
