//===- CtrlC.h - Stopping a long call of TC ---------------------*- C++ -*-===//

#ifndef TC_LIB_PYTHON_CTRLC_H
#define TC_LIB_PYTHON_CTRLC_H

#include "Ref.h"

namespace tc::python {

/// While it lives, a SIGINT that is going to raise KeyboardInterrupt also stops
/// this thread's calls of TC. Python's handler still gets the signal. It does
/// nothing on other threads than the main one, or if the program has a handler
/// of its own, which may not want the call to end.
class CtrlCScope {
public:
  /// This needs the interpreter's lock.
  CtrlCScope();
  CtrlCScope(const CtrlCScope &) = delete;
  ~CtrlCScope();

private:
  bool isActive;
};

} // namespace tc::python

#endif // TC_LIB_PYTHON_CTRLC_H
