//===- Driver.h - The state behind the driver API -------------------------===//
//
// There is one device with one context, its primary one. Every call takes one
// lock and finishes its work before it returns. Streams.h says what a GPU would
// have left unfinished.
//
// The entry points are declared with plain types of the same layout as
// cuda.h's, so that the library builds without a CUDA toolkit.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_DRIVER_DRIVER_H
#define TC_EMULATOR_DRIVER_DRIVER_H

#include "Driver/Streams.h"
#include "Machine/Launch.h"

#define TC_EXPORT extern "C" [[gnu::visibility("default")]]

namespace tc::emulator {

struct LoadedModule {
  Module module;
  std::vector<uint64_t> variableAddresses;
  /// The handle of each kernel's Function.
  std::vector<void *> functions;
};

struct Function {
  const LoadedModule *owner;
  const Kernel *kernel;
  uint32_t maxDynamicSharedBytes;
  int sharedCarveout = -1;
  bool allowsLargeClusters = false;
};

/// Without opting in, a block has this much shared memory.
constexpr uint32_t defaultSharedLimit = 48 << 10;
constexpr Dim3 maxBlock{1024, 1024, 64}, maxGrid{INT32_MAX, 65535, 65535};

struct Driver {
  explicit Driver(const Device &device)
      : device(device), memory(uint64_t(device.chip.memoryGib) << 30) {}

  /// Destroys all that the context holds, and forgets a hazard.
  void resetContext();
  void checkDevice(int ordinal) const;

  const Device device;
  unsigned contextReferences = 0;
  /// The status of a launch that failed, which every later call returns.
  Status stickyStatus = Status::Success;

  GlobalMemory memory;
  /// The device's address of each pinned allocation of the host.
  std::map<void *, uint64_t> pinned;
  HandleTable<LoadedModule> modules{"module", uintptr_t(1) << 40};
  HandleTable<Function> functions{"function", uintptr_t(2) << 40};
  Streams streams{memory, stickyStatus};
  HandleTable<Graph> graphs{"graph", uintptr_t(5) << 40};
  HandleTable<GraphExec> graphExecs{"executable graph", uintptr_t(6) << 40};
  /// The JSON objects of all launches so far, between commas.
  std::string launchStatistics;
  /// Whether, since the last launch that was no sample, a kernel's course or
  /// the host's may have depended on a value that sampling has spoiled.
  bool needsAllBlocks = false;
};

/// What must be in place before an entry point can work.
enum class Needs : uint8_t { Init, Context };

/// Runs the body of an entry point. Prints an Error and returns its status.
Status call(const char *name, Needs needs,
            const std::function<void(Driver &)> &body);

/// An argument that points to something.
template <typename T>
T &deref(T *pointer) {
  if (!pointer)
    fail(Status::InvalidValue, "a pointer argument is null");
  return *pointer;
}

} // namespace tc::emulator

#endif // TC_EMULATOR_DRIVER_DRIVER_H
