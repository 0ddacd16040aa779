//===- View.h - Arrays, by way of DLPack ------------------------*- C++ -*-===//

#ifndef TC_LIB_PYTHON_VIEW_H
#define TC_LIB_PYTHON_VIEW_H

#include "Ref.h"

#include "DLPack.h"
#include "tc/Runtime/HostAbi.h"

#include <array>
#include <optional>
#include <span>

namespace tc::python {

/// Where an array's elements are. It keeps the array alive.
struct View {
  /// Reads a DLPack capsule, without consuming it.
  static std::optional<View> ofCapsule(Ref capsule);
  /// Reads an array of the framework that has `table`.
  static std::optional<View> ofArray(Ref array,
                                     const dlpack::ExchangeTable &table);

  bool isOnGpu() const {
    return device.type == dlpack::DeviceType::Cuda ||
           device.type == dlpack::DeviceType::CudaManaged;
  }

  /// The address of the lowest byte, and the one after the highest.
  std::pair<intptr_t, intptr_t> getRange() const;

  /// The arguments of `Memory.from_dlpack` in _memory.py.
  Ref describe() const;

  Ref owner;
  intptr_t address;
  dlpack::Device device;
  dlpack::DataType dataType;
  bool isReadOnly;
  int32_t rank;
  std::array<int64_t, TC_MAX_RANK> shape, strides;
};

/// A capsule for a consumer, which holds `view.owner` until it is done.
Ref exportView(View view, bool versioned);

} // namespace tc::python

#endif // TC_LIB_PYTHON_VIEW_H
