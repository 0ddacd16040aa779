//===- Subprocess.h - Running another program -------------------*- C++ -*-===//

#ifndef TC_SUPPORT_SUBPROCESS_H
#define TC_SUPPORT_SUBPROCESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <utility>

namespace mlir::tc {

/// A file in memory, for a subprocess to read or write. It needs no temporary
/// folder, and nothing is left of it however this process ends.
class MemoryFile {
public:
  static llvm::Expected<MemoryFile> create(llvm::StringRef contents = "");
  MemoryFile(MemoryFile &&other) noexcept
      : descriptor(std::exchange(other.descriptor, -1)) {}
  ~MemoryFile();

  int getDescriptor() const { return descriptor; }
  /// Its name in this process, and in a subprocess that it is shared with.
  std::string getPath() const;
  llvm::Expected<std::string> read() const;

private:
  explicit MemoryFile(int descriptor) : descriptor(descriptor) {}

  int descriptor;
};

struct SubprocessResult {
  int status;
  /// Its stdout and stderr together.
  std::string output;
};

/// Runs the program at the path `command[0]`, and waits for it. The program is
/// killed when this thread's interrupt flag is set, or when this process ends.
/// It is an error if the program cannot start, or if a signal ends it.
llvm::Expected<SubprocessResult>
runSubprocess(llvm::ArrayRef<std::string> command,
              llvm::ArrayRef<const MemoryFile *> shared = {});

} // namespace mlir::tc

#endif // TC_SUPPORT_SUBPROCESS_H
