//===- View.cpp - Arrays, by way of DLPack --------------------------------===//

#include "View.h"

#include <algorithm>

using namespace tc::python;
using dlpack::ManagedTensor;
using dlpack::VersionedTensor;

static std::optional<View> read(Ref owner, const dlpack::Tensor &tensor,
                                bool isReadOnly) {
  if (tensor.rank < 0 || tensor.rank > TC_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions, not %d",
                 TC_MAX_RANK, tensor.rank);
    return std::nullopt;
  }
  // An offset would hide the null from every later check.
  if (!tensor.data &&
      std::count(tensor.shape, tensor.shape + tensor.rank, 0) == 0) {
    PyErr_SetString(PyExc_TypeError,
                    "an array has elements but no memory: its DLPack data "
                    "pointer is null; pass one that holds its values");
    return std::nullopt;
  }
  View view{std::move(owner),
            static_cast<intptr_t>(reinterpret_cast<uintptr_t>(tensor.data) +
                                  tensor.byteOffset),
            tensor.device,
            tensor.dataType,
            isReadOnly,
            tensor.rank};
  int64_t dense = 1;
  for (int dim = tensor.rank; dim-- > 0; dense *= tensor.shape[dim]) {
    view.shape[dim] = tensor.shape[dim];
    view.strides[dim] = tensor.strides ? tensor.strides[dim] : dense;
  }
  return view;
}

template <typename Managed>
static Managed *unwrap(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::kCapsuleName))
    return nullptr;
  return static_cast<Managed *>(
      PyCapsule_GetPointer(capsule, Managed::kCapsuleName));
}

std::optional<View> View::ofCapsule(Ref capsule) {
  if (auto *managed = unwrap<ManagedTensor>(capsule.get()))
    return read(std::move(capsule), managed->tensor, /*isReadOnly=*/false);
  if (auto *managed = unwrap<VersionedTensor>(capsule.get());
      managed && managed->version.major == 1)
    return read(std::move(capsule), managed->tensor,
                managed->flags & VersionedTensor::kReadOnly);
  PyErr_SetString(PyExc_BufferError,
                  "expected an unused capsule of DLPack 0 or 1");
  return std::nullopt;
}

std::optional<View> View::ofArray(Ref array,
                                  const dlpack::ExchangeTable &table) {
  dlpack::Tensor tensor{};
  if (table.borrow(array.get(), &tensor) != 0)
    return std::nullopt;
  return read(std::move(array), tensor, /*isReadOnly=*/false);
}

std::pair<intptr_t, intptr_t> View::getRange() const {
  int64_t bytes = dataType.bits / 8;
  intptr_t begin = address, end = address + bytes;
  for (int dim = 0; dim < rank; ++dim) {
    if (shape[dim] == 0)
      return {};
    int64_t reach = (shape[dim] - 1) * strides[dim] * bytes;
    (reach < 0 ? begin : end) += reach;
  }
  return {begin, end};
}

Ref View::describe() const {
  auto toTuple = [&](const auto &values) {
    return makeTuple(rank, [&](size_t dim) {
      return Ref(PyLong_FromLongLong(values[dim]));
    });
  };
  return Ref(Py_BuildValue(
      "n(ii)(iii)NNi", address, static_cast<int>(device.type), device.id,
      dataType.code, dataType.bits, dataType.lanes, toTuple(shape).release(),
      toTuple(strides).release(), isReadOnly));
}

template <typename Managed>
static Ref exportAs(View exported) {
  auto *view = new View(std::move(exported));
  auto *managed = new Managed{};
  if constexpr (std::is_same_v<Managed, VersionedTensor>)
    managed->version = {1, 0};
  managed->tensor = {reinterpret_cast<void *>(view->address),
                     view->device,
                     view->rank,
                     view->dataType,
                     view->shape.data(),
                     view->strides.data(),
                     0};
  managed->context = view;
  // A consumer may call this from any thread, and after Python has ended.
  managed->deleter = [](Managed *self) {
    if (!Py_IsInitialized())
      return;
    PyGILState_STATE state = PyGILState_Ensure();
    delete static_cast<View *>(self->context);
    delete self;
    PyGILState_Release(state);
  };
  // A consumer renames the capsule when it takes over the duty to delete.
  return Ref(
      PyCapsule_New(managed, Managed::kCapsuleName, [](PyObject *capsule) {
        if (auto *unused = unwrap<Managed>(capsule))
          unused->deleter(unused);
      }));
}

Ref tc::python::exportView(View view, bool versioned) {
  return versioned ? exportAs<VersionedTensor>(std::move(view))
                   : exportAs<ManagedTensor>(std::move(view));
}
