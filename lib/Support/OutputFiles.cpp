//===- OutputFiles.cpp - What one run of a tool writes --------------------===//

#include "tc/Support/OutputFiles.h"
#include "tc/Support/Error.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

#include <filesystem>

using namespace mlir;
using namespace mlir::tc;

static llvm::Error cannotWrite(StringRef path, llvm::Error error) {
  return withContext("cannot write '" + path + "'", std::move(error));
}

/// The regular file, old or new, that `path` leads to through any links. There
/// is none for a device, a pipe, or an open descriptor such as /dev/stderr.
static llvm::ErrorOr<std::optional<std::string>>
findRegularTarget(std::filesystem::path path) {
  using enum std::filesystem::file_type;
  std::error_code error;
  // This also finds a loop of links, and a name that is too long.
  std::filesystem::file_type type = status(path, error).type();
  if (type == none)
    return error;
  if (type != regular && type != not_found)
    return std::nullopt;
  while (true) {
    std::filesystem::path folder =
        canonical(path.has_parent_path() ? path.parent_path()
                                         : std::filesystem::path("."),
                  error);
    if (error)
      return error;
    if (folder.native().starts_with("/proc/"))
      return std::nullopt;
    path = folder / path.filename();
    std::filesystem::path link = read_symlink(path, error);
    if (error)
      return path.native();
    path = folder / link;
  }
}

llvm::Expected<raw_ostream &> OutputFiles::start(Output &output) {
  if (output.path == "-")
    return llvm::outs();
  if (output.path.empty())
    return makeError("the name is empty");
  auto target = findRegularTarget(output.path);
  if (!target)
    return llvm::errorCodeToError(target.getError());
  if (!*target) {
    std::error_code error;
    output.direct.emplace(output.path, error, llvm::sys::fs::OF_Append);
    if (error)
      return llvm::errorCodeToError(error);
    return *output.direct;
  }

  if (llvm::sys::fs::equivalent(**target, program))
    return makeError("it is the program; name another file");
  if (!targets.insert(**target).second)
    return makeError("another output goes to the same file");
  auto draft = DraftFile::create(**target);
  if (!draft)
    return llvm::errorCodeToError(draft.getError());
  output.draft = std::move(*draft);
  llvm::sys::RemoveFileOnSignal(output.draft->getPath());
  return output.draft->getStream();
}

llvm::Expected<raw_ostream &> OutputFiles::open(StringRef path) {
  Output &output = *outputs.emplace_back(std::make_unique<Output>());
  output.path = path;
  llvm::Expected<raw_ostream &> stream = start(output);
  if (!stream)
    return cannotWrite(path, stream.takeError());
  return stream;
}

llvm::Error OutputFiles::Output::finish() {
  if (draft)
    return cannotWrite(path, llvm::errorCodeToError(draft->close()));
  llvm::raw_fd_ostream &stream = direct ? *direct : llvm::outs();
  stream.flush();
  std::error_code error = stream.error();
  // A stream that is destroyed with its error ends the process.
  stream.clear_error();
  return cannotWrite(path, llvm::errorCodeToError(error));
}

OutputFiles::Output::~Output() {
  if (direct)
    llvm::consumeError(finish());
}

llvm::Error OutputFiles::write(StringRef path, ArrayRef<StringRef> parts) {
  llvm::Expected<raw_ostream &> stream = open(path);
  if (!stream)
    return stream.takeError();
  for (StringRef part : parts)
    *stream << part;
  return outputs.back()->finish();
}

llvm::Error OutputFiles::commit() {
  for (const std::unique_ptr<Output> &output : outputs)
    if (llvm::Error error = output->finish())
      return error;
  for (const std::unique_ptr<Output> &output : outputs)
    if (output->draft)
      if (std::error_code error = output->draft->commit())
        return cannotWrite(output->path, llvm::errorCodeToError(error));
  return llvm::Error::success();
}
