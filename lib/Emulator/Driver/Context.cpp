//===- Context.cpp - Initialisation, errors and the context ---------------===//

#include "Driver/Driver.h"
#include "Machine/Interrupt.h"

#include <algorithm>
#include <cstdio>
#include <mutex>

namespace tc::emulator {

static std::mutex driverMutex;
/// Never destroyed, since callers release their objects from exit handlers.
static Driver *theDriver = nullptr;
/// The calling thread's stack of contexts can hold only the one context.
static thread_local unsigned contextDepth = 0;
static const volatile int *(*getInterruptFlag)() = nullptr;

static Status guard(const char *name, const std::function<Status()> &body) {
  std::lock_guard lock(driverMutex);
  interruptFlag = getInterruptFlag ? getInterruptFlag() : nullptr;
  Status status = Status::Unknown;
  auto print = [&](const char *message) {
    std::fprintf(stderr, "tc-emulator: error: %s: %s\n", name, message);
  };
  try {
    status = body();
  } catch (const Error &error) {
    print(error.what());
    status = error.status;
  } catch (const Interrupted &) {
    status = Status::LaunchFailed;
  } catch (const std::bad_alloc &) {
    print("the host is out of memory");
    status = Status::OutOfMemory;
  } catch (const std::exception &error) {
    print(error.what());
  }
  return status;
}

Status call(const char *name, Needs needs,
            const std::function<void(Driver &)> &body) {
  return guard(name, [&] {
    if (!theDriver)
      fail(Status::NotInitialized, "cuInit has not succeeded");
    if (needs == Needs::Context) {
      if (!contextDepth)
        fail(Status::InvalidContext, "this thread has no current context");
      if (!theDriver->contextReferences)
        fail(Status::ContextIsDestroyed, "the current context was released");
      if (theDriver->stickyStatus != Status::Success)
        return theDriver->stickyStatus;
    }
    body(*theDriver);
    return Status::Success;
  });
}

void Driver::resetContext() {
  stickyStatus = Status::Success;
  memory.freeAll();
  pinned.clear();
  functions.clear();
  modules.clear();
  streams.reset();
  graphs.clear();
  graphExecs.clear();
}

void Driver::checkDevice(int ordinal) const {
  if (ordinal != 0)
    fail(Status::InvalidDevice, "there is no device ", ordinal,
         ", only device 0");
}

TC_EXPORT Status cuInit(unsigned flags) {
  return guard(__func__, [&] {
    if (flags)
      fail(Status::InvalidValue, "the flags must be 0");
    if (!theDriver)
      theDriver = new Driver(Device::fromEnvironment());
    return Status::Success;
  });
}

TC_EXPORT Status cuDriverGetVersion(int *version) {
  return guard(__func__, [&] {
    deref(version) = 13000;
    return Status::Success;
  });
}

/// `getFlag` gives the `interruptFlag` of the thread that calls it.
TC_EXPORT void tcEmulatorWatchInterrupts(const volatile int *(*getFlag)()) {
  std::lock_guard lock(driverMutex);
  getInterruptFlag = getFlag;
}

TC_EXPORT const char *tcEmulatorStats() {
  static std::string text;
  std::lock_guard lock(driverMutex);
  text = concat(
      "{\"launches\": [", theDriver ? theDriver->launchStatistics : "", "]",
      theDriver && theDriver->needsAllBlocks ? ", \"needs_all_blocks\": true"
                                             : "",
      "}\n");
  return text.c_str();
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

static Status describe(Status status, const char **to, bool byName) {
  struct Entry {
    Status status;
    const char *name, *text;
  };
  constexpr Entry entries[] = {
      {Status::Success, "CUDA_SUCCESS", "no error"},
      {Status::InvalidValue, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
      {Status::OutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
      {Status::NotInitialized, "CUDA_ERROR_NOT_INITIALIZED", "not initialised"},
      {Status::InvalidDevice, "CUDA_ERROR_INVALID_DEVICE", "no such device"},
      {Status::InvalidImage, "CUDA_ERROR_INVALID_IMAGE",
       "the image is not PTX"},
      {Status::InvalidContext, "CUDA_ERROR_INVALID_CONTEXT", "invalid context"},
      {Status::InvalidPtx, "CUDA_ERROR_INVALID_PTX", "the PTX was refused"},
      {Status::InvalidHandle, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
      {Status::IllegalState, "CUDA_ERROR_ILLEGAL_STATE", "illegal state"},
      {Status::NotReady, "CUDA_ERROR_NOT_READY", "the work has not ended"},
      {Status::NotFound, "CUDA_ERROR_NOT_FOUND", "no such symbol"},
      {Status::IllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS",
       "an access was out of bounds"},
      {Status::LaunchOutOfResources, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
       "the launch needs too many resources"},
      {Status::ContextIsDestroyed, "CUDA_ERROR_CONTEXT_IS_DESTROYED",
       "the context is destroyed"},
      {Status::IllegalInstruction, "CUDA_ERROR_ILLEGAL_INSTRUCTION",
       "an instruction was used illegally"},
      {Status::MisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS",
       "an access was misaligned"},
      {Status::LaunchFailed, "CUDA_ERROR_LAUNCH_FAILED",
       "the emulator found a hazard"},
      {Status::NotSupported, "CUDA_ERROR_NOT_SUPPORTED",
       "not supported by the emulator"},
      {Status::CaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
       "not permitted during a capture"},
      {Status::CaptureInvalidated, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
       "an earlier error has invalidated the capture"},
      {Status::CaptureMerge, "CUDA_ERROR_STREAM_CAPTURE_MERGE",
       "two captures would merge"},
      {Status::CaptureUnmatched, "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED",
       "the capture began on another stream"},
      {Status::CaptureUnjoined, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
       "a fork of the capture was not joined"},
      {Status::CaptureIsolation, "CUDA_ERROR_STREAM_CAPTURE_ISOLATION",
       "a dependency would leave the capture"},
      {Status::CaptureImplicit, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",
       "the default stream would depend on a capture"},
      {Status::CapturedEvent, "CUDA_ERROR_CAPTURED_EVENT",
       "not permitted on a captured event"},
      {Status::CaptureWrongThread, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD",
       "the capture began on another thread"},
      {Status::InvalidClusterSize, "CUDA_ERROR_INVALID_CLUSTER_SIZE",
       "invalid cluster size"},
      {Status::Unknown, "CUDA_ERROR_UNKNOWN", "unknown error"}};
  if (!to)
    return Status::InvalidValue;
  const Entry *entry = std::ranges::find(entries, status, &Entry::status);
  *to = entry == std::end(entries) ? nullptr
        : byName                   ? entry->name
                                   : entry->text;
  return *to ? Status::Success : Status::InvalidValue;
}

TC_EXPORT Status cuGetErrorName(Status status, const char **name) {
  return describe(status, name, /*byName=*/true);
}

TC_EXPORT Status cuGetErrorString(Status status, const char **text) {
  return describe(status, text, /*byName=*/false);
}

//===----------------------------------------------------------------------===//
// The context
//===----------------------------------------------------------------------===//

static void checkContext(Driver &driver, void *context) {
  if (context != &driver)
    fail(Status::InvalidContext,
         "the handle is not the device's primary context");
}

TC_EXPORT Status cuDevicePrimaryCtxRetain(void **context, int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    deref(context) = &driver;
    ++driver.contextReferences;
  });
}

TC_EXPORT Status cuDevicePrimaryCtxRelease_v2(int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    if (!driver.contextReferences)
      fail(Status::InvalidContext, "the primary context is not retained");
    if (--driver.contextReferences == 0)
      driver.resetContext();
  });
}

TC_EXPORT Status cuDevicePrimaryCtxReset_v2(int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    driver.resetContext();
  });
}

TC_EXPORT Status cuCtxSetCurrent(void *context) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    if (context)
      checkContext(driver, context);
    contextDepth = std::max(contextDepth, 1u) - !context;
  });
}

TC_EXPORT Status cuCtxGetCurrent(void **context) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    deref(context) = contextDepth ? &driver : nullptr;
  });
}

TC_EXPORT Status cuCtxPushCurrent_v2(void *context) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    checkContext(driver, context);
    ++contextDepth;
  });
}

TC_EXPORT Status cuCtxPopCurrent_v2(void **context) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    if (!contextDepth)
      fail(Status::InvalidContext, "this thread has no current context");
    --contextDepth;
    if (context)
      *context = &driver;
  });
}

TC_EXPORT Status cuCtxGetDevice(int *device) {
  return call(__func__, Needs::Context, [&](Driver &) { deref(device) = 0; });
}

} // namespace tc::emulator
