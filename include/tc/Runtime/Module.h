//===- Module.h - Loaded kernels, and calls of host functions ---*- C++ -*-===//

#ifndef TC_RUNTIME_MODULE_H
#define TC_RUNTIME_MODULE_H

#include "tc/Runtime/Device.h"
#include "tc/Runtime/HostAbi.h"
#include "tc/Runtime/Tables.h"

#include <mutex>
#include <unordered_map>

namespace tcrt {

/// Device memory for a call's intermediates. Calls that may run at the same
/// time cannot share it.
struct Workspace {
  void *data = nullptr;
  int64_t bytes = 0;
};

/// A program's kernels on one device. Many threads may use it at once.
class Module {
public:
  /// Loads `cubin`, or has the driver compile `ptx` if the cubin is empty or
  /// is of a kind that the driver does not know. A program without kernels has
  /// neither.
  static Result<std::unique_ptr<Module>>
  load(const Device &device, const std::string &ptx, const std::string &cubin);

  const Device &device() const { return module.device; }

  /// Runs `function`, which enqueues its kernels on `stream`.
  Status call(TcHostFunction function, TcTensor *tensors, Workspace workspace,
              cu::Stream stream);

  /// Has `function` check its arguments' sizes and write its results', and
  /// returns how many bytes of workspace it needs.
  Result<int64_t> query(TcHostFunction function, TcTensor *tensors);

  struct Kernel {
    cu::Function function = nullptr;
    int64_t residentClusters = 0;
  };

  /// Finds `kernel` and readies it for launches. The answer is remembered by
  /// its address. The device's context must be current.
  Result<Kernel> prepare(const TcKernel &kernel);

  Tables tables;

private:
  explicit Module(const Device &device) : tables(device), module(device) {}
  Status loadImage(const std::string &image);

  Owned<cu::Module, &Driver::moduleUnload> module;
  std::mutex mutex;
  std::unordered_map<const TcKernel *, Kernel> kernels;
};

} // namespace tcrt

#endif // TC_RUNTIME_MODULE_H
