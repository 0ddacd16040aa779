//===- Ordering.cpp - The calls for streams, events and graphs ------------===//

#include "Driver/Driver.h"

namespace tc::emulator {

/// Runs a query, whose "not yet" is an answer and no error to print.
static Status ask(const char *name,
                  const std::function<bool(Streams &)> &isFinished) {
  bool answer = true;
  Status status = call(name, Needs::Context, [&](Driver &driver) {
    answer = isFinished(driver.streams);
  });
  return answer ? status : Status::NotReady;
}

TC_EXPORT Status cuCtxSynchronize() {
  return call(__func__, Needs::Context,
              [](Driver &driver) { driver.streams.waitForAll(); });
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

TC_EXPORT Status cuStreamCreate(void **stream, unsigned flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (flags > 1)
      fail(Status::InvalidValue, "unknown flags ", hex(flags));
    deref(stream) = driver.streams.create(/*isBlocking=*/flags == 0);
  });
}

TC_EXPORT Status cuStreamDestroy_v2(void *stream) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.streams.destroy(stream); });
}

TC_EXPORT Status cuStreamSynchronize(void *stream) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.streams.waitForStream(stream); });
}

TC_EXPORT Status cuStreamQuery(void *stream) {
  return ask(__func__, [&](Streams &streams) {
    return streams.waitForStream(stream, /*onlyAsks=*/true);
  });
}

TC_EXPORT Status cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (flags)
      fail(Status::NotSupported, "the emulator has no external events");
    driver.streams.follow(stream, event);
  });
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

TC_EXPORT Status cuEventCreate(void **event, unsigned flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (flags > 7)
      fail(Status::InvalidValue, "unknown flags ", hex(flags));
    deref(event) = driver.streams.createEvent();
  });
}

TC_EXPORT Status cuEventDestroy_v2(void *event) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.streams.destroyEvent(event); });
}

TC_EXPORT Status cuEventRecord(void *event, void *stream) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.streams.record(event, stream); });
}

TC_EXPORT Status cuEventSynchronize(void *event) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.streams.waitForEvent(event); });
}

TC_EXPORT Status cuEventQuery(void *event) {
  return ask(__func__, [&](Streams &streams) {
    return streams.waitForEvent(event, /*onlyAsks=*/true);
  });
}

TC_EXPORT Status cuEventElapsedTime(float *, void *, void *) {
  return call(__func__, Needs::Context, [](Driver &) {
    fail(Status::NotSupported, "the emulator does not measure time; use a GPU");
  });
}

TC_EXPORT Status cuEventElapsedTime_v2(float *time, void *start, void *end) {
  return cuEventElapsedTime(time, start, end);
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

static CaptureMode toCaptureMode(unsigned mode) {
  if (mode > unsigned(CaptureMode::Relaxed))
    fail(Status::InvalidValue, "unknown capture mode ", mode);
  return CaptureMode(mode);
}

TC_EXPORT Status cuThreadExchangeStreamCaptureMode(unsigned *mode) {
  return call(__func__, Needs::Init, [&](Driver &) {
    CaptureMode wanted = toCaptureMode(deref(mode));
    *mode = unsigned(std::exchange(Streams::threadMode(), wanted));
  });
}

TC_EXPORT Status cuStreamBeginCapture_v2(void *stream, unsigned mode) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.beginCapture(stream, toCaptureMode(mode));
  });
}

TC_EXPORT Status cuStreamEndCapture(void *stream, void **graph) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    deref(graph) = nullptr;
    *graph = driver.graphs.add(driver.streams.endCapture(stream));
  });
}

TC_EXPORT Status cuStreamIsCapturing(void *stream, unsigned *status) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    deref(status) = unsigned(driver.streams.getCaptureStatus(stream));
  });
}

TC_EXPORT Status cuGraphGetNodes(void *graph, void **nodes, size_t *count) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (nodes)
      fail(Status::NotSupported, "the emulator only counts a graph's nodes");
    deref(count) = driver.graphs[graph].size();
  });
}

TC_EXPORT Status cuGraphDestroy(void *graph) {
  return call(__func__, Needs::Context,
              [&](Driver &driver) { driver.graphs.remove(graph); });
}

TC_EXPORT Status cuGraphInstantiateWithFlags(void **exec, void *graph,
                                             unsigned long long flags) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    // These two are for nodes that allocate or have a priority.
    constexpr unsigned long long autoFree = 1, useNodePriority = 8;
    if (flags & ~(autoFree | useNodePriority))
      fail(Status::NotSupported, "the emulator lacks the flags ", hex(flags));
    driver.streams.checkUnsafeCall();
    deref(exec) = driver.graphExecs.add({driver.graphs[graph]});
  });
}

TC_EXPORT Status cuGraphLaunch(void *exec, void *stream) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.launch(driver.graphExecs[exec], stream);
  });
}

TC_EXPORT Status cuGraphExecDestroy(void *exec) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.checkUnsafeCall();
    driver.graphExecs.remove(exec);
  });
}

} // namespace tc::emulator
