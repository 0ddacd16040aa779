//===- Process.cpp - Interrupts and forks of the host process -------------===//

#include "tc/Runtime/Process.h"

#include <atomic>
#include <pthread.h>

using namespace tcrt;

InterruptFlag &InterruptFlag::ofThisThread() {
  static thread_local InterruptFlag flag;
  return flag;
}

static std::atomic<int> liveGuards = 0;
static bool wasForkedInGuard = false;

[[gnu::constructor]] static void watchForks() {
  pthread_atfork(nullptr, nullptr, [] { wasForkedInGuard |= liveGuards > 0; });
}

ForkGuard::ForkGuard() { ++liveGuards; }
ForkGuard::~ForkGuard() { --liveGuards; }

Status ForkGuard::check() const {
  if (!wasForkedInGuard)
    return {};
  return Status::error(
      "this process was forked after CUDA had started, or while another thread "
      "was in a call of TC, so it cannot use TC; start it afresh, as the "
      "'spawn' method of Python's multiprocessing does");
}
