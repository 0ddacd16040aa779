//===- CtrlC.cpp - Stopping a long call of TC -----------------------------===//

#include "CtrlC.h"

#include "tc-c/Status.h"

#include <csignal>
#include <sys/syscall.h>
#include <unistd.h>

using namespace tc::python;

static volatile int wasPressed = 0;
static struct sigaction pythonsAction;

static void notePress(int signal) {
  pythonsAction.sa_handler(signal);
  wasPressed = 1;
}

static bool raisesKeyboardInterrupt() {
  // The public module would look for the handler among its enums.
  static PyObject *module = PyImport_ImportModule("_signal");
  Ref current(module ? PyObject_CallMethod(module, "getsignal", "i", SIGINT)
                     : nullptr);
  Ref standard(current ? PyObject_GetAttrString(module, "default_int_handler")
                       : nullptr);
  PyErr_Clear();
  return standard && standard.get() == current.get();
}

/// Native code may have set another action without Python's knowledge.
static bool canChain(const struct sigaction &action) {
  return !(action.sa_flags & SA_SIGINFO) && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN && action.sa_handler != notePress;
}

CtrlCScope::CtrlCScope() {
  struct sigaction action = {};
  isActive = syscall(SYS_gettid) == getpid() && raisesKeyboardInterrupt() &&
             sigaction(SIGINT, nullptr, &action) == 0 && canChain(action);
  if (!isActive)
    return;
  pythonsAction = action;
  wasPressed = 0;
  action.sa_handler = notePress;
  sigaction(SIGINT, &action, nullptr);
  tcSetInterruptFlag(&wasPressed);
}

CtrlCScope::~CtrlCScope() {
  if (!isActive)
    return;
  tcSetInterruptFlag(nullptr);
  sigaction(SIGINT, &pythonsAction, nullptr);
}
