//===- Module.cpp - tc_mlir._native ---------------------------------------===//
//
// The path of a warm call: read the arrays, look up the plan, allocate and
// enqueue. Whatever is slow or rare goes back to Python, through the hooks.
// _native.pyi documents the functions.
//
// This uses Python's limited API, so one build serves 3.10 and every later one.
//
//===----------------------------------------------------------------------===//

#include "CtrlC.h"
#include "Plan.h"
#include "View.h"

#include <algorithm>
#include <string>

using namespace tc::python;

namespace {
/// The arguments of `configure`, which are kept for good.
struct Hooks {
  PyObject *adapters, *findAdapter, *plans, *makePlan, *callIndirectly,
      *raiseLastError;
} hooks;

/// How to reach the arrays of one framework: a `FrameworkAdapter` of
/// _frameworks.py.
class FrameworkAdapter {
public:
  explicit FrameworkAdapter(PyObject *fields) : fields(fields) {
    PyObject *capsule = PyTuple_GetItem(fields, Table);
    if (capsule != Py_None)
      table = static_cast<dlpack::ExchangeTable *>(
          PyCapsule_GetPointer(capsule, dlpack::ExchangeTable::kCapsuleName));
  }

  enum Field { Table, Read, Write, Stream };

  std::optional<View> open(PyObject *array, Field purpose) const {
    Ref exported = invoke(PyTuple_GetItem(fields, purpose), array);
    if (!exported)
      return std::nullopt;
    return table ? View::ofArray(std::move(exported), *table)
                 : View::ofCapsule(std::move(exported));
  }

  bool getStream(dlpack::Device device, void *&stream) const {
    if (table)
      return table->currentStream(device.type, device.id, &stream) == 0;
    Ref handle(
        PyObject_CallFunction(PyTuple_GetItem(fields, Stream), "i", device.id));
    stream = handle ? PyLong_AsVoidPtr(handle.get()) : nullptr;
    return !PyErr_Occurred();
  }

private:
  PyObject *fields;
  const dlpack::ExchangeTable *table = nullptr;
};
} // namespace

/// The adapter of an array's type, or None if it has none.
static Ref findAdapter(PyObject *array) {
  auto *type = reinterpret_cast<PyObject *>(Py_TYPE(array));
  if (PyObject *known = PyDict_GetItem(hooks.adapters, type))
    return Ref::borrow(known);
  return invoke(hooks.findAdapter, type);
}

/// The adapter that all `arrays` share, or None.
static Ref findCommonAdapter(std::span<const Ref> arrays) {
  Ref common = Ref::borrow(Py_None);
  for (const Ref &array : arrays) {
    Ref adapter = findAdapter(array.get());
    if (!adapter)
      return {};
    if (&array != arrays.data() && adapter.get() != common.get())
      return Ref::borrow(Py_None);
    common = std::move(adapter);
  }
  return common;
}

/// The pairs of arrays whose ranges intersect, and of which the second is an
/// output, in order. An optimiser's step has too many arrays to try each pair.
static std::vector<std::pair<size_t, size_t>>
findOverlaps(std::span<const View> views, size_t inputs) {
  std::vector<std::pair<size_t, size_t>> pairs;
  if (views.size() == inputs)
    return pairs;
  std::vector<std::pair<std::pair<intptr_t, intptr_t>, size_t>> ranges;
  ranges.reserve(views.size());
  for (size_t i = 0; i < views.size(); ++i)
    ranges.emplace_back(views[i].getRange(), i);
  std::ranges::sort(ranges);
  for (auto first = ranges.begin(); first != ranges.end(); ++first) {
    auto [range, index] = *first;
    for (auto next = first + 1;
         next != ranges.end() && next->first.first < range.second; ++next)
      if (std::max(index, next->second) >= inputs)
        pairs.emplace_back(std::minmax(index, next->second));
  }
  std::ranges::sort(pairs);
  return pairs;
}

/// All that a plan may assume of the arrays: everything but their addresses,
/// apart from alignment and from where an output lies among the others.
static Ref getFingerprint(std::span<const View> views, size_t inputs) {
  std::string bytes;
  bytes.reserve(128 * views.size());
  auto add = [&](const auto &...values) {
    (bytes.append(reinterpret_cast<const char *>(&values), sizeof(values)),
     ...);
  };
  add(inputs, views.size());
  for (const View &view : views) {
    add(view.device, view.dataType, view.isReadOnly, view.rank,
        view.address % 16);
    for (int dim = 0; dim < view.rank; ++dim)
      add(view.shape[dim], view.strides[dim]);
  }
  for (auto [first, second] : findOverlaps(views, inputs))
    add(first, second, views[second].address - views[first].address);
  return Ref(PyBytes_FromStringAndSize(bytes.data(), bytes.size()));
}

/// A capsule with the plan for a call.
static Ref findPlan(PyObject *adapter, PyObject *recipe, PyObject *options,
                    std::span<const View> views, size_t inputs,
                    PyObject *scalars, void *stream) {
  Ref fingerprint = getFingerprint(views, inputs);
  Ref key(fingerprint
              ? PyTuple_Pack(4, adapter, recipe, options, fingerprint.get())
              : nullptr);
  if (!key)
    return {};
  if (PyObject *known = PyDict_GetItemWithError(hooks.plans, key.get());
      known || PyErr_Occurred())
    return Ref::borrow(known);
  Ref described =
      makeTuple(views.size(), [&](size_t i) { return views[i].describe(); });
  return Ref(PyObject_CallFunction(hooks.makePlan, "ONnON", key.get(),
                                   described.release(), inputs, scalars,
                                   PyLong_FromVoidPtr(stream)));
}

static Plan *getPlan(PyObject *capsule) {
  return static_cast<Plan *>(PyCapsule_GetPointer(capsule, "tc.plan"));
}

/// Whether the plan's replayer has made the call: True, False, or null.
static Ref replay(PyObject *capsule, std::span<const intptr_t> addresses,
                  PyObject *scalars, void *stream) {
  PyObject *replayer = getPlan(capsule)->replayer;
  if (replayer == Py_None)
    return Ref::borrow(Py_False);
  Ref numbers = makeTuple(addresses.size(), [&](size_t i) {
    return Ref(PyLong_FromSsize_t(addresses[i]));
  });
  return Ref(PyObject_CallFunction(replayer, "ONON", capsule, numbers.release(),
                                   scalars, PyLong_FromVoidPtr(stream)));
}

/// `arrays` and `views` grow by what the plan allocates.
static Ref run(PyObject *capsule, const FrameworkAdapter &adapter,
               std::vector<Ref> &arrays, std::vector<View> &views,
               PyObject *scalars, void *stream) {
  Plan &plan = *getPlan(capsule);
  if (!forEach(plan.allocators, [&](PyObject *allocate) {
        Ref array(PyObject_CallNoArgs(allocate));
        std::optional<View> view =
            array ? adapter.open(array.get(), FrameworkAdapter::Read)
                  : std::nullopt;
        if (view) {
          arrays.push_back(std::move(array));
          views.push_back(std::move(*view));
        }
        return view.has_value();
      }))
    return {};

  std::vector<intptr_t> addresses;
  addresses.reserve(views.size());
  for (const View &view : views)
    addresses.push_back(view.address);
  Ref isDone = replay(capsule, addresses, scalars, stream);
  if (!isDone)
    return {};
  if (isDone.get() != Py_True && !plan.enqueue(addresses, scalars, stream))
    return PyErr_Occurred() ? Ref() : invoke(hooks.raiseLastError);
  auto getResult = [&](size_t i) {
    return Ref::borrow(arrays[plan.results[i]].get());
  };
  return plan.results.size() == 1 ? getResult(0)
                                  : makeTuple(plan.results.size(), getResult);
}

static PyObject *call(PyObject *, PyObject *arguments) {
  PyObject *recipe = nullptr, *options = nullptr, *inputs = nullptr,
           *outputs = nullptr, *scalars = nullptr;
  if (!PyArg_UnpackTuple(arguments, "call", 5, 5, &recipe, &options, &inputs,
                         &outputs, &scalars))
    return nullptr;
  constexpr size_t usualSlots = 6;
  std::vector<Ref> arrays;
  arrays.reserve(usualSlots);
  auto collect = [&](PyObject *array) {
    return bool(arrays.emplace_back(Ref::borrow(array)));
  };
  if (!forEach(inputs, collect) || !forEach(outputs, collect))
    return nullptr;
  size_t numInputs = PyTuple_Size(inputs);

  Ref fields = findCommonAdapter(arrays);
  if (!fields)
    return nullptr;
  if (fields.get() == Py_None)
    return PyObject_CallObject(hooks.callIndirectly, arguments);
  FrameworkAdapter adapter(fields.get());

  std::vector<View> views;
  views.reserve(usualSlots);
  for (const Ref &array : arrays) {
    std::optional<View> view = adapter.open(
        array.get(), views.size() < numInputs ? FrameworkAdapter::Read
                                              : FrameworkAdapter::Write);
    if (!view)
      return nullptr;
    if (!view->isOnGpu())
      return PyObject_CallObject(hooks.callIndirectly, arguments);
    views.push_back(std::move(*view));
  }

  void *stream = nullptr;
  if (!adapter.getStream(views.front().device, stream))
    return nullptr;
  Ref capsule = findPlan(fields.get(), recipe, options, views, numInputs,
                         scalars, stream);
  if (!capsule || !getPlan(capsule.get()))
    return nullptr;
  return run(capsule.get(), adapter, arrays, views, scalars, stream).release();
}

static PyObject *capture(PyObject *, PyObject *arguments) {
  PyObject *capsule = nullptr, *numbers = nullptr, *scalars = nullptr;
  std::vector<intptr_t> addresses;
  if (!PyArg_UnpackTuple(arguments, "capture", 3, 3, &capsule, &numbers,
                         &scalars) ||
      !getPlan(capsule) || !forEach(numbers, [&](PyObject *number) {
        addresses.push_back(PyLong_AsSsize_t(number));
        return !PyErr_Occurred();
      }))
    return nullptr;
  if (TcGraph *graph = getPlan(capsule)->capture(addresses, scalars))
    return PyLong_FromVoidPtr(graph);
  return PyErr_Occurred() ? nullptr : invoke(hooks.raiseLastError).release();
}

static PyObject *callInterruptibly(PyObject *, PyObject *function) {
  CtrlCScope scope;
  return PyObject_CallNoArgs(function);
}

static PyObject *configure(PyObject *, PyObject *arguments) {
  if (!PyArg_ParseTuple(arguments, "O!OO!OOO", &PyDict_Type, &hooks.adapters,
                        &hooks.findAdapter, &PyDict_Type, &hooks.plans,
                        &hooks.makePlan, &hooks.callIndirectly,
                        &hooks.raiseLastError))
    return nullptr;
  Py_INCREF(arguments);
  return Py_NewRef(Py_None);
}

static PyObject *decodePlan(PyObject *, PyObject *encoded) {
  std::unique_ptr<Plan> plan = Plan::decode(encoded);
  if (!plan)
    return nullptr;
  return PyCapsule_New(plan.release(), "tc.plan",
                       [](PyObject *capsule) { delete getPlan(capsule); });
}

static PyObject *isUsableTable(PyObject *, PyObject *capsule) {
  const char *name = dlpack::ExchangeTable::kCapsuleName;
  const auto *table = static_cast<dlpack::ExchangeTable *>(
      PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name)
                                       : nullptr);
  return PyBool_FromLong(table && table->version.major == 1 && table->borrow);
}

static PyObject *describe(PyObject *, PyObject *capsule) {
  std::optional<View> view = View::ofCapsule(Ref::borrow(capsule));
  return view ? view->describe().release() : nullptr;
}

static PyObject *toCapsule(PyObject *, PyObject *arguments) {
  View view{};
  PyObject *owner = nullptr, *dims = nullptr;
  int versioned = 0;
  if (!PyArg_ParseTuple(arguments, "On(ii)(bbH)Op", &owner, &view.address,
                        &view.device.type, &view.device.id, &view.dataType.code,
                        &view.dataType.bits, &view.dataType.lanes, &dims,
                        &versioned))
    return nullptr;
  view.owner = Ref::borrow(owner);
  if (PyTuple_Size(dims) > TC_MAX_RANK)
    return PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions",
                        TC_MAX_RANK);
  if (!forEach(dims, [&](PyObject *dim) {
        int index = view.rank++;
        return PyArg_ParseTuple(dim, "ll", &view.shape[index],
                                &view.strides[index]);
      }))
    return nullptr;
  return exportView(std::move(view), versioned).release();
}

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
PyMODINIT_FUNC PyInit__native() {
  static PyMethodDef methods[] = {
      {"call", call, METH_VARARGS},
      {"call_interruptibly", callInterruptibly, METH_O},
      {"capture", capture, METH_VARARGS},
      {"configure", configure, METH_VARARGS},
      {"decode_plan", decodePlan, METH_O},
      {"describe", describe, METH_O},
      {"is_usable_table", isUsableTable, METH_O},
      {"to_capsule", toCapsule, METH_VARARGS},
      {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr,
                                   -1, methods};
  return PyModule_Create(&definition);
}
