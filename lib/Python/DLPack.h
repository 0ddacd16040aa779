//===- DLPack.h - The part of DLPack that we use ----------------*- C++ -*-===//
//
// The structures of DLPack 1.3, https://dmlc.github.io/dlpack, whose layout is
// fixed within a major version. Distributions package older ones, which lack
// the exchange table. The tests trade arrays with NumPy and PyTorch.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_PYTHON_DLPACK_H
#define TC_LIB_PYTHON_DLPACK_H

#include <cstdint>

namespace tc::python::dlpack {

struct Version {
  uint32_t major, minor;
};

enum class DeviceType : int32_t { None = 0, Cuda = 2, CudaManaged = 13 };

struct Device {
  DeviceType type;
  int32_t id;
};

struct DataType {
  uint8_t code, bits;
  uint16_t lanes;
};

struct Tensor {
  void *data;
  Device device;
  int32_t rank;
  DataType dataType;
  int64_t *shape;
  /// In elements. Null means dense and row-major.
  int64_t *strides;
  uint64_t byteOffset;
};

struct ManagedTensor {
  static constexpr const char *kCapsuleName = "dltensor";

  Tensor tensor;
  void *context;
  void (*deleter)(ManagedTensor *);
};

struct VersionedTensor {
  static constexpr const char *kCapsuleName = "dltensor_versioned";
  static constexpr uint64_t kReadOnly = 1;

  Version version;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  Tensor tensor;
};

/// A framework's functions for use from C. They do not synchronise, and return
/// 0 or set a Python exception.
struct ExchangeTable {
  static constexpr const char *kCapsuleName = "dlpack_exchange_api";

  Version version;
  void *olderTable, *allocate, *exportManaged, *importManaged;
  int (*borrow)(void *object, Tensor *tensor);
  int (*currentStream)(DeviceType type, int32_t id, void **stream);
};

} // namespace tc::python::dlpack

#endif // TC_LIB_PYTHON_DLPACK_H
