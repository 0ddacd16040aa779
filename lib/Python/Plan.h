//===- Plan.h - What a warm call does ---------------------------*- C++ -*-===//
//
// Python works out a plan for each combination of shapes, strides and options
// that it meets; see _plan.py. Only addresses, scalars and the stream are left
// to fill in.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_PYTHON_PLAN_H
#define TC_LIB_PYTHON_PLAN_H

#include "Ref.h"

#include "tc-c/Function.h"
#include "tc-c/Graph.h"

#include <memory>
#include <span>
#include <vector>

namespace tc::python {

/// A call's arrays are numbered in *slots*: its inputs, the outputs that it is
/// given, and then those that it allocates.
class Plan {
public:
  /// Reads the tuple of `Plan.encode`.
  static std::unique_ptr<Plan> decode(PyObject *encoded);

  /// Enqueues every step, without the interpreter's lock. `addresses` has one
  /// entry for each slot. If this fails and no exception is set, tcLastError
  /// has the reason.
  bool enqueue(std::span<const intptr_t> addresses, PyObject *scalars,
               void *stream);

  /// The same into a new graph, or null. The caller keeps the functions loaded.
  TcGraph *capture(std::span<const intptr_t> addresses,
                   PyObject *scalars) const;

  /// None, or the `Replayer` of _replay.py that gets each call first.
  PyObject *replayer = nullptr;
  /// A tuple of callables, each of which makes the array of one more slot.
  PyObject *allocators = nullptr;
  /// The slots that the call returns.
  std::vector<size_t> results;

private:
  /// Where the data of one argument or result comes from.
  struct Binding {
    enum Source : int { Slot, Scalar, Constant } source;
    /// The slot, or the position among the call's scalars.
    int index;
    /// The offset from the slot's address in bytes, or the constant.
    long long value;
  };

  /// One call of a compiled function.
  struct Step {
    const TcFunction *function;
    std::vector<TcTensor> tensors;
    std::vector<Binding> bindings;
    /// Meaningless if there are no bytes.
    int workspaceSlot;
    long long workspaceBytes;
  };

  bool decodeStep(PyObject *encoded);
  bool enqueueSteps(std::span<const intptr_t> addresses, PyObject *scalars,
                    void *stream) const;
  static bool enqueue(const Step &step, std::span<const intptr_t> addresses,
                      PyObject *scalars, void *stream);

  /// The encoded tuple, which keeps the functions loaded.
  Ref owner;
  const TcDevice *device = nullptr;
  int isEmulated = 0;
  std::vector<Step> steps;
  bool isInGraph = false;
};

} // namespace tc::python

#endif // TC_LIB_PYTHON_PLAN_H
