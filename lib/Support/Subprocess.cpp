//===- Subprocess.cpp - Running another program ---------------------------===//

#include "tc/Support/Subprocess.h"
#include "tc/Runtime/Process.h"
#include "tc/Support/Error.h"

#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace mlir;
using namespace mlir::tc;

llvm::Expected<MemoryFile> MemoryFile::create(StringRef contents) {
  // If the host has closed stdout or stderr, `first` may have its number.
  MemoryFile first(memfd_create("tc", MFD_CLOEXEC));
  MemoryFile file(
      first.descriptor < 0
          ? -1
          : fcntl(first.descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  std::error_code error = llvm::errnoAsErrorCode();
  if (file.descriptor >= 0) {
    llvm::raw_fd_ostream stream(file.descriptor, /*shouldClose=*/false,
                                /*unbuffered=*/true);
    stream << contents;
    error = stream.error();
    stream.clear_error();
  }
  if (error)
    return makeError("cannot make a file of {0} bytes in memory: {1}",
                     contents.size(), error.message());
  return file;
}

MemoryFile::~MemoryFile() {
  if (descriptor >= 0)
    close(descriptor);
}

std::string MemoryFile::getPath() const {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

llvm::Expected<std::string> MemoryFile::read() const {
  auto buffer = llvm::MemoryBuffer::getOpenFile(descriptor, "", -1);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  return (*buffer)->getBuffer().str();
}

/// Not posix_spawn, which LLVM uses: it cannot tie the child to its parent.
static llvm::Expected<pid_t> spawn(ArrayRef<std::string> command, int output,
                                   ArrayRef<const MemoryFile *> shared) {
  SmallVector<char *> arguments;
  for (const std::string &argument : command)
    arguments.push_back(const_cast<char *>(argument.c_str()));
  arguments.push_back(nullptr);

  sigset_t noSignals;
  sigemptyset(&noSignals);

  // The child runs in this memory until it executes the program, or exits.
  volatile int failure = 0;
  pid_t child = vfork(); // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A program that outgrows the limit on files must not seem to succeed.
    std::signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &noSignals, nullptr);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    for (const MemoryFile *file : shared)
      fcntl(file->getDescriptor(), F_SETFD, 0);
    execv(arguments.front(), arguments.data());
    failure = errno;
    _exit(1);
  }
  if (child < 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  if (failure == 0)
    return child;
  waitpid(child, nullptr, 0);
  return llvm::errorCodeToError({failure, std::generic_category()});
}

static llvm::Expected<int> awaitExit(pid_t child) {
  tcrt::InterruptFlag flag = tcrt::InterruptFlag::ofThisThread();
  // A host that ignores SIGCHLD is told no status, which then counts as 0.
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (flag.isSet())
      kill(child, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (WIFSIGNALED(status))
    return makeError("a signal ended it: {0}", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

llvm::Expected<SubprocessResult>
tc::runSubprocess(ArrayRef<std::string> command,
                  ArrayRef<const MemoryFile *> shared) {
  llvm::Expected<MemoryFile> log = MemoryFile::create();
  if (!log)
    return log.takeError();
  llvm::Expected<pid_t> child = spawn(command, log->getDescriptor(), shared);
  if (!child)
    return child.takeError();
  SubprocessResult result{};
  if (llvm::Error error = awaitExit(*child).moveInto(result.status))
    return error;
  if (llvm::Error error = log->read().moveInto(result.output))
    return error;
  return result;
}
