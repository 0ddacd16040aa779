//===- OutputFiles.h - What one run of a tool writes ------------*- C++ -*-===//

#ifndef TC_SUPPORT_OUTPUTFILES_H
#define TC_SUPPORT_OUTPUTFILES_H

#include "tc/Support/DraftFile.h"

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

#include <set>

namespace mlir::tc {

/// Regular files are written as drafts, and none replaces its old file until
/// all are whole. Stdout, which is "-", devices and pipes are written directly.
class OutputFiles {
public:
  /// No output may replace the file `program`.
  explicit OutputFiles(StringRef program = "") : program(program) {}

  /// The stream lasts until `commit`.
  llvm::Expected<raw_ostream &> open(StringRef path);
  /// Opens `path`, writes `parts` and closes it.
  llvm::Error write(StringRef path, ArrayRef<StringRef> parts);
  llvm::Error commit();

private:
  /// It has a draft, a direct stream, or neither if it is stdout.
  struct Output {
    ~Output();
    llvm::Error finish();

    std::string path;
    std::unique_ptr<DraftFile> draft;
    std::optional<llvm::raw_fd_ostream> direct;
  };
  llvm::Expected<raw_ostream &> start(Output &output);

  std::string program;
  std::vector<std::unique_ptr<Output>> outputs;
  std::set<std::string> targets;
};

} // namespace mlir::tc

#endif // TC_SUPPORT_OUTPUTFILES_H
