//===- Isolation.cpp - Running MLIR and LLVM in another's process ---------===//

#include "tc/Support/Isolation.h"
#include "tc/Runtime/Process.h"
#include "tc/Support/Error.h"

#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/Signals.h"

#include <csetjmp>
#include <csignal>
#include <future>
#include <pthread.h>
#include <unistd.h>

using namespace mlir;
using tcrt::InterruptFlag;

/// Only the pages that are touched take memory.
static constexpr size_t kStackBytes = size_t{256} << 20;
static constexpr size_t kSignalStackBytes = size_t{256} << 10;
static constexpr std::chrono::milliseconds kPollInterval{20};
static constexpr std::chrono::milliseconds kLongestWaitAtExit{500};

static llvm::Error makeInterruptError() { return tc::makeError("interrupted"); }

namespace {
/// What an isolated thread shares with the caller, which may leave first.
struct Task {
  ~Task() { llvm::consumeError(std::move(result)); }

  std::function<llvm::Error()> work;
  volatile int isInterrupted = 0;
  llvm::Error result = llvm::Error::success();
  std::promise<void> done;
};
} // namespace

static void *runTask(void *argument) {
  std::unique_ptr<std::shared_ptr<Task>> share(
      static_cast<std::shared_ptr<Task> *>(argument));
  Task &task = **share;
  InterruptFlag::ofThisThread() = {&task.isInterrupted};

  // Both become errors of the write that caused them.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  // The process's crash handler needs this if the stack overflows after all.
  char signalStack[kSignalStackBytes];
  stack_t alternate = {.ss_sp = signalStack, .ss_size = kSignalStackBytes};
  sigaltstack(&alternate, nullptr);

  {
    tcrt::ForkGuard guard;
    llvm::Error fatal = tc::catchFatalError([&] {
      llvm::cantFail(std::move(task.result));
      task.result = task.work();
    });
    task.result = llvm::joinErrors(std::move(task.result), std::move(fatal));
    task.work = nullptr;
    // At exit, this stream would turn a failed write into a fatal error.
    llvm::errs().clear_error();
  }

  alternate.ss_flags = SS_DISABLE;
  sigaltstack(&alternate, nullptr);
  task.done.set_value();
  return nullptr;
}

/// Lets `thread` end by itself, but before `exit` destroys LLVM's globals.
/// If it is still in a long pass then, the process ends without destroying
/// them.
static void leave(pthread_t thread, std::future<void> done) {
  struct Straggler {
    std::future<void> done;
    pid_t process = getpid();
  };
  pthread_detach(thread);
  on_exit(
      [](int status, void *argument) {
        auto *straggler = static_cast<Straggler *>(argument);
        // A forked child does not have the thread.
        if (straggler->process != getpid() ||
            straggler->done.wait_for(kLongestWaitAtExit) ==
                std::future_status::ready)
          return;
        std::fflush(nullptr);
        _exit(status);
      },
      new Straggler{std::move(done)});
}

llvm::Error tc::runIsolated(std::function<llvm::Error()> work,
                            OnInterrupt policy) {
  auto task = std::make_shared<Task>();
  task->work = std::move(work);
  std::future<void> done = task->done.get_future();

  // Not llvm::thread, which ends the process if it cannot start.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread = {};
  auto *share = new std::shared_ptr(task);
  int code = pthread_create(&thread, &attributes, runTask, share);
  pthread_attr_destroy(&attributes);
  if (code != 0) {
    delete share;
    return makeError("cannot start the compiler's thread, whose stack takes "
                     "{0} MiB of addresses: {1}",
                     kStackBytes >> 20, std::generic_category().message(code));
  }

  while (done.wait_for(kPollInterval) != std::future_status::ready) {
    // It has had one interval in which to stop, and to end its subprocess.
    if (task->isInterrupted && policy == OnInterrupt::Leave) {
      leave(thread, std::move(done));
      return makeInterruptError();
    }
    if (InterruptFlag::ofThisThread().isSet())
      task->isInterrupted = 1;
  }
  pthread_join(thread, nullptr);
  return std::move(task->result);
}

static thread_local std::jmp_buf *fatalErrorTarget = nullptr;
static thread_local std::string fatalErrorReason;

static void handleFatalError(void *, const char *reason, bool) {
  if (!fatalErrorTarget) {
    // LLVM goes on to end the process.
    std::fprintf(stderr, "error: %s\n", reason);
    return;
  }
  // To report this error may fail too, and must not come back here.
  std::jmp_buf *target = std::exchange(fatalErrorTarget, nullptr);
  fatalErrorReason = reason;
  std::longjmp(*target, 1);
}

/// This comes before `main`, so that a tool can put its own in its place.
[[gnu::constructor]] static void handleFailedAllocations() {
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    handleFatalError(nullptr, "out of memory", false);
    llvm::sys::RunInterruptHandlers(); // Removes half-written files.
    _exit(1);
  });
}

llvm::Error tc::catchFatalError(function_ref<void()> work) {
  // llvm::CrashRecoveryContext does the same, but takes the host's signals.
  static std::once_flag installed;
  std::call_once(installed, llvm::install_fatal_error_handler, handleFatalError,
                 nullptr);
  std::jmp_buf target;
  llvm::SaveAndRestore<std::jmp_buf *> scope(fatalErrorTarget, &target);
  if (setjmp(target) != 0)
    return llvm::createStringError(fatalErrorReason);
  work();
  return llvm::Error::success();
}

llvm::Error tc::checkInterrupt() {
  return InterruptFlag::ofThisThread().isSet() ? makeInterruptError()
                                               : llvm::Error::success();
}

namespace {
struct InterruptWatcher : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override {
    if (flag.isSet())
      signalPassFailure(pass);
  }

  InterruptFlag flag = InterruptFlag::ofThisThread();
};
} // namespace

void tc::stopOnInterrupt(PassManager &passes) {
  passes.addInstrumentation(std::make_unique<InterruptWatcher>());
}
