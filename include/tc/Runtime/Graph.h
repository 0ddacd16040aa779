//===- Graph.h - Recorded work, replayed on the device ----------*- C++ -*-===//

#ifndef TC_RUNTIME_GRAPH_H
#define TC_RUNTIME_GRAPH_H

#include "tc/Runtime/Device.h"

#include <functional>
#include <vector>

namespace tcrt {

/// Work recorded from a stream. A replay does not wait for the host between
/// kernels, so its time is the device's alone.
class Graph {
public:
  /// Records what `enqueue` puts on `stream`, without running it.
  static Result<Graph> capture(const Stream &stream,
                               const std::function<Status()> &enqueue);

  /// Enqueues one replay. Like a call, it first reports a failed assertion.
  Status launch(cu::Stream stream) const;

  size_t getNumNodes() const { return numNodes; }

  /// Replays the graph `count` times without a pause, and gives the seconds
  /// that each replay took on the device.
  Result<std::vector<double>> time(const Stream &stream, int count) const;

private:
  explicit Graph(const Device &device) : graph(device) {}

  Owned<cu::GraphExec, &Driver::graphExecDestroy> graph;
  size_t numNodes = 0;
};

} // namespace tcrt

#endif // TC_RUNTIME_GRAPH_H
