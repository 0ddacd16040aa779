//===- Graph.cpp - Recorded work, replayed on the device ------------------===//

#include "tc/Runtime/Graph.h"
#include "tc/Runtime/Assertions.h"

#include "OutsideCapture.h"

using namespace tcrt;

Result<Graph> Graph::capture(const Stream &stream,
                             const std::function<Status()> &enqueue) {
  const Device &device = stream.device();
  TCRT_TRY(device.call(&Driver::streamBeginCapture, stream.handle(),
                       cu::CaptureMode::ThreadLocal));
  // The capture must end even if the work fails.
  Status enqueued = enqueue();
  Owned<cu::Graph, &Driver::graphDestroy> recording(device);
  Status ended = device.call(&Driver::streamEndCapture, stream.handle(),
                             &recording.handle);
  TCRT_TRY(enqueued);
  TCRT_TRY(ended);

  // Another thread may be capturing too.
  OutsideCapture outside(device.driver);
  Graph result(device);
  TCRT_TRY(device.call(&Driver::graphGetNodes, recording.handle, nullptr,
                       &result.numNodes));
  TCRT_TRY(device.call(&Driver::graphInstantiate, &result.graph.handle,
                       recording.handle, 0ull));
  return result;
}

Status Graph::launch(cu::Stream stream) const {
  TCRT_TRY(graph.device.assertions->takeFailure());
  return graph.device.call(&Driver::graphLaunch, graph.handle, stream);
}

Result<std::vector<double>> Graph::time(const Stream &stream, int count) const {
  const Device &device = graph.device;
  std::vector<Owned<cu::Event, &Driver::eventDestroy>> events;
  for (int i = 0; i <= count; ++i)
    TCRT_TRY(device.call(&Driver::eventCreate,
                         &events.emplace_back(device).handle, 0u));

  // An event follows each replay. The first replay is not timed: it keeps the
  // device busy while the host enqueues the next.
  for (const auto &event : events) {
    TCRT_TRY(launch(stream.handle()));
    TCRT_TRY(device.call(&Driver::eventRecord, event.handle, stream.handle()));
  }
  TCRT_TRY(stream.synchronize());

  std::vector<double> seconds;
  for (int i = 0; i < count; ++i) {
    float milliseconds = 0;
    TCRT_TRY(device.call(&Driver::eventElapsedTime, &milliseconds,
                         events[i].handle, events[i + 1].handle));
    seconds.push_back(milliseconds * 1e-3);
  }
  return seconds;
}
