//===- Plan.cpp - What a warm call does -----------------------------------===//

#include "Plan.h"
#include "CtrlC.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

using namespace tc::python;

/// A converter for PyArg_ParseTuple.
static int toPointer(PyObject *number, void *result) {
  *static_cast<void **>(result) = PyLong_AsVoidPtr(number);
  return !PyErr_Occurred();
}

bool Plan::decodeStep(PyObject *encoded) {
  Step &step = steps.emplace_back();
  const char *tensors = nullptr;
  Py_ssize_t bytes = 0;
  PyObject *bindings = nullptr;
  if (!PyArg_ParseTuple(encoded, "O&y#OiL", toPointer, &step.function, &tensors,
                        &bytes, &bindings, &step.workspaceSlot,
                        &step.workspaceBytes))
    return false;
  step.tensors.resize(bytes / sizeof(TcTensor));
  std::memcpy(step.tensors.data(), tensors,
              step.tensors.size() * sizeof(TcTensor));
  return forEach(bindings, [&](PyObject *item) {
    Binding &binding = step.bindings.emplace_back();
    return PyArg_ParseTuple(item, "iiL", &binding.source, &binding.index,
                            &binding.value);
  });
}

std::unique_ptr<Plan> Plan::decode(PyObject *encoded) {
  auto plan = std::make_unique<Plan>();
  plan->owner = Ref::borrow(encoded);
  PyObject *steps = nullptr, *results = nullptr, *functions = nullptr;
  bool decoded =
      PyArg_ParseTuple(encoded, "O&pOOOOO", toPointer, &plan->device,
                       &plan->isEmulated, &plan->allocators, &steps, &results,
                       &functions, &plan->replayer) &&
      forEach(steps, [&](PyObject *step) { return plan->decodeStep(step); }) &&
      forEach(results, [&](PyObject *slot) {
        plan->results.push_back(PyLong_AsSize_t(slot));
        return !PyErr_Occurred();
      });
  return decoded ? std::move(plan) : nullptr;
}

namespace {
union Scalar {
  float f32;
  double f64;
  int32_t i32;
  int64_t i64;
};
} // namespace

/// Integers that decide sizes are constants of a plan, so only scalars such
/// as alpha and beta get here.
static bool convert(PyObject *number, std::string_view type, Scalar &scalar) {
  double value = PyFloat_AsDouble(number);
  if (value == -1 && PyErr_Occurred())
    return false;
  if (type == "f32") {
    scalar.f32 = static_cast<float>(value);
  } else if (type == "f64") {
    scalar.f64 = value;
  } else if (std::trunc(value) == value &&
             std::abs(value) <= std::numeric_limits<int32_t>::max()) {
    scalar.i32 = static_cast<int32_t>(value);
  } else {
    PyErr_Format(PyExc_ValueError,
                 "an int32 result needs whole factors that fit it, not %R; ask "
                 "for a float with out_dtype",
                 number);
    return false;
  }
  return true;
}

bool Plan::enqueue(const Step &step, std::span<const intptr_t> addresses,
                   PyObject *scalars, void *stream) {
  const TcParameter *parameters = tcFunctionProgram(step.function)->parameters;
  std::vector<TcTensor> tensors = step.tensors;
  std::vector<Scalar> values(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    auto [source, index, value] = step.bindings[i];
    std::string_view type = parameters[i].element;
    tensors[i].data = &values[i];
    if (source == Binding::Slot) {
      tensors[i].data = reinterpret_cast<void *>(addresses[index] + value);
    } else if (source == Binding::Constant && type == "i32") {
      values[i].i32 = static_cast<int32_t>(value);
    } else if (source == Binding::Constant) {
      values[i].i64 = value;
    } else if (PyObject *number = PyTuple_GetItem(scalars, index);
               !number || !convert(number, type, values[i])) {
      return false;
    }
  }
  auto *workspace = reinterpret_cast<void *>(
      step.workspaceBytes ? addresses[step.workspaceSlot] : 0);

  // A launch blocks when the driver's queue is full, and always on the
  // emulator.
  PyThreadState *thread = PyEval_SaveThread();
  TcStatus status =
      tcFunctionEnqueue(step.function, tensors.data(), tensors.size(),
                        workspace, step.workspaceBytes, stream);
  PyEval_RestoreThread(thread);
  return status == TC_SUCCESS;
}

bool Plan::enqueueSteps(std::span<const intptr_t> addresses, PyObject *scalars,
                        void *stream) const {
  for (const Step &step : steps)
    if (!enqueue(step, addresses, scalars, stream))
      return false;
  return true;
}

bool Plan::enqueue(std::span<const intptr_t> addresses, PyObject *scalars,
                   void *stream) {
  // A graph holds our kernels for a time that we cannot know, so they stay.
  if (stream && !isInGraph && tcStreamIsCapturing(device, stream)) {
    isInGraph = true;
    Py_INCREF(owner.get());
  }
  // A launch on a GPU does not wait, and could not be stopped.
  std::optional<CtrlCScope> scope;
  if (isEmulated) {
    scope.emplace();
    if (PyErr_CheckSignals() != 0)
      return false;
  }
  return enqueueSteps(addresses, scalars, stream);
}

TcGraph *Plan::capture(std::span<const intptr_t> addresses,
                       PyObject *scalars) const {
  auto work = [&](void *stream) {
    return enqueueSteps(addresses, scalars, stream) ? TC_SUCCESS
                                                    : TC_ERROR_ARGUMENT;
  };
  TcGraph *graph = nullptr;
  tcGraphCapture(
      device,
      [](void *stream, void *data) {
        return (*static_cast<decltype(work) *>(data))(stream);
      },
      &work, &graph);
  return graph;
}
