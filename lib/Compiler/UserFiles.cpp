//===- UserFiles.cpp - Files that outlast a process -----------------------===//

#include "UserFiles.h"
#include "tc/Support/DraftFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace mlir;
namespace fs = llvm::sys::fs;

std::string tc::findUserFolder(StringRef variable, StringRef fallback) {
  SmallString<128> path(llvm::sys::Process::GetEnv(variable).value_or(""));
  // XDG's rules say to ignore a relative path.
  if (!llvm::sys::path::is_absolute(path)) {
    if (!llvm::sys::path::home_directory(path))
      return "";
    llvm::sys::path::append(path, fallback);
  }
  return (path + "/tc").str();
}

llvm::ErrorOr<std::string> tc::readUserFile(StringRef path) {
  bool isRegular = false;
  if (std::error_code error = fs::is_regular_file(path, isRegular))
    return error;
  if (!isRegular)
    return std::make_error_code(std::errc::invalid_argument);
  // Volatile, so that it is not mapped: it could be truncated under us.
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/true,
                                          /*IsVolatile=*/true);
  if (!file)
    return file.getError();
  return (*file)->getBuffer().str();
}

std::error_code tc::writeUserFile(StringRef path, ArrayRef<StringRef> parts) {
  if (std::error_code error =
          fs::create_directories(llvm::sys::path::parent_path(path),
                                 /*IgnoreExisting=*/true, fs::owner_all))
    return error;

  llvm::ErrorOr<std::unique_ptr<DraftFile>> draft = DraftFile::create(path);
  if (!draft)
    return draft.getError();
  for (StringRef part : parts)
    (*draft)->getStream() << part;
  return (*draft)->commit();
}
