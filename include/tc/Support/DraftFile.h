//===- DraftFile.h - A file that appears whole or not at all ----*- C++ -*-===//

#ifndef TC_SUPPORT_DRAFTFILE_H
#define TC_SUPPORT_DRAFTFILE_H

#include "llvm/Support/ErrorOr.h"
#include "llvm/Support/raw_ostream.h"

namespace mlir::tc {

/// The next contents of a file, under another name in the same folder. Unlike
/// llvm::sys::fs::TempFile, it installs no signal handlers in the host process.
class DraftFile {
public:
  /// The draft gets the mode of a file that is at `target` already, and its
  /// owner and group as far as this user may give them.
  static llvm::ErrorOr<std::unique_ptr<DraftFile>>
  create(llvm::StringRef target);
  /// Removes the draft, unless it has been committed.
  ~DraftFile();

  llvm::StringRef getPath() const { return path; }
  llvm::raw_ostream &getStream() { return *stream; }

  /// Ends the writing, and gives the first failure of any write.
  std::error_code close();
  /// Closes the draft, and puts it in the target's place.
  std::error_code commit();

private:
  DraftFile(llvm::StringRef target, llvm::StringRef path, int descriptor);

  std::string target, path;
  std::optional<llvm::raw_fd_ostream> stream;
  std::error_code writeError;
  bool isCommitted = false;
};

} // namespace mlir::tc

#endif // TC_SUPPORT_DRAFTFILE_H
