//===- UserFiles.h - Files that outlast a process ---------------*- C++ -*-===//

#ifndef TC_LIB_COMPILER_USERFILES_H
#define TC_LIB_COMPILER_USERFILES_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/ErrorOr.h"

namespace mlir::tc {

/// The folder "tc" under the one that XDG's `variable` names, or else under
/// `fallback` in the user's home. Empty if there is no home either.
std::string findUserFolder(StringRef variable, StringRef fallback);

/// The contents of a regular file, which others may replace at any time.
llvm::ErrorOr<std::string> readUserFile(StringRef path);

/// Makes `path` appear whole or not at all. New folders are the user's alone,
/// since the cache's entries are run as code.
std::error_code writeUserFile(StringRef path, ArrayRef<StringRef> parts);

} // namespace mlir::tc

#endif // TC_LIB_COMPILER_USERFILES_H
