//===- Ref.h - An owned reference to a Python object ------------*- C++ -*-===//
//
// As in Python's own API, a null reference or a false result means that an
// exception has been set.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_PYTHON_REF_H
#define TC_LIB_PYTHON_REF_H

#include <Python.h>

#include <utility>

namespace tc::python {

class Ref {
public:
  Ref() = default;
  /// Takes over a new reference, which may be null.
  explicit Ref(PyObject *object) : object(object) {}
  static Ref borrow(PyObject *object) { return Ref(Py_XNewRef(object)); }

  Ref(Ref &&other) noexcept : object(other.release()) {}
  Ref &operator=(Ref &&other) noexcept {
    std::swap(object, other.object);
    return *this;
  }
  ~Ref() { Py_XDECREF(object); }

  PyObject *get() const { return object; }
  PyObject *release() { return std::exchange(object, nullptr); }
  explicit operator bool() const { return object != nullptr; }

private:
  PyObject *object = nullptr;
};

template <typename... Objects>
Ref invoke(PyObject *callable, Objects *...arguments) {
  return Ref(PyObject_CallFunctionObjArgs(callable, arguments..., nullptr));
}

/// Calls `visit` on each item of a tuple, until it returns false.
template <typename Visit>
bool forEach(PyObject *tuple, const Visit &visit) {
  Py_ssize_t size = PyTuple_Size(tuple);
  for (Py_ssize_t index = 0; index < size; ++index)
    if (!visit(PyTuple_GetItem(tuple, index)))
      return false;
  return size >= 0;
}

/// The tuple of `make(0)` to `make(size - 1)`, which are Refs.
template <typename Make>
Ref makeTuple(size_t size, const Make &make) {
  Ref tuple(PyTuple_New(size));
  for (size_t index = 0; tuple && index < size; ++index) {
    Ref item = make(index);
    if (!item)
      return {};
    PyTuple_SetItem(tuple.get(), index, item.release());
  }
  return tuple;
}

} // namespace tc::python

#endif // TC_LIB_PYTHON_REF_H
