//===- Process.h - Interrupts and forks of the host process -----*- C++ -*-===//

#ifndef TC_RUNTIME_PROCESS_H
#define TC_RUNTIME_PROCESS_H

#include "tc/Runtime/Status.h"

namespace tcrt {

/// What `tcSetInterruptFlag` has given a thread. Work that moves to another
/// thread takes it along.
struct InterruptFlag {
  static InterruptFlag &ofThisThread();
  bool isSet() const { return address && *address; }

  const volatile int *address = nullptr;
};

/// Marks a span in which this thread may hold a lock: TC's, LLVM's or the
/// driver's. A child that is forked meanwhile inherits the lock without the
/// thread that would release it, so all its own calls must fail.
class ForkGuard {
public:
  ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ~ForkGuard();

  /// Fails in such a child.
  Status check() const;
};

} // namespace tcrt

#endif // TC_RUNTIME_PROCESS_H
