//===- DraftFile.cpp - A file that appears whole or not at all ------------===//

#include "tc/Support/DraftFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::tc;
namespace fs = llvm::sys::fs;

/// A name has at most 255 bytes, and the draft's needs room for its suffix.
static constexpr size_t kMaxStemLength = 128;

DraftFile::DraftFile(StringRef target, StringRef path, int descriptor)
    : target(target), path(path),
      stream(std::in_place, descriptor, /*shouldClose=*/true) {}

llvm::ErrorOr<std::unique_ptr<DraftFile>> DraftFile::create(StringRef target) {
  SmallString<128> path(llvm::sys::path::parent_path(target)), suffix;
  fs::createUniquePath(".%%%%%%%%%%%%.tmp", suffix, /*MakeAbsolute=*/false);
  llvm::sys::path::append(
      path,
      llvm::sys::path::filename(target).take_front(kMaxStemLength) + suffix);

  fs::file_status old;
  bool replaces = !fs::status(target, old) && fs::is_regular_file(old);
  int descriptor = -1;
  if (std::error_code error =
          fs::openFileForWrite(path, descriptor, fs::CD_CreateNew, fs::OF_None,
                               replaces ? fs::owner_read | fs::owner_write
                                        : fs::all_read | fs::all_write))
    return error;
  std::unique_ptr<DraftFile> draft(new DraftFile(target, path, descriptor));
  if (replaces) {
    // Only root may set the owner, and some file systems have no modes.
    constexpr uint32_t kUnchanged = -1;
    std::ignore =
        fs::changeFileOwnership(descriptor, kUnchanged, old.getGroup());
    std::ignore =
        fs::changeFileOwnership(descriptor, old.getUser(), kUnchanged);
    std::ignore = fs::setPermissions(descriptor, old.permissions());
  }
  return draft;
}

DraftFile::~DraftFile() {
  std::ignore = close();
  if (!isCommitted)
    std::ignore = fs::remove(path);
}

std::error_code DraftFile::close() {
  if (stream) {
    stream->close();
    writeError = stream->error();
    // A stream that is destroyed with its error ends the process.
    stream->clear_error();
    stream.reset();
  }
  return writeError;
}

std::error_code DraftFile::commit() {
  if (std::error_code error = close())
    return error;
  std::error_code error = fs::rename(path, target);
  isCommitted = !error;
  return error;
}
