//===- Interrupt.h - Stopping a launch that is under way ------------------===//

#ifndef TC_EMULATOR_MACHINE_INTERRUPT_H
#define TC_EMULATOR_MACHINE_INTERRUPT_H

namespace tc::emulator {

/// Null, or the host's word that stops this thread's launch when it is not 0.
inline thread_local const volatile int *interruptFlag = nullptr;

/// Thrown then. It is no fault of the kernel, so the context stays usable.
struct Interrupted {};

} // namespace tc::emulator

#endif // TC_EMULATOR_MACHINE_INTERRUPT_H
