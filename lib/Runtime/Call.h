//===- Call.h - The state of one call of a host function --------*- C++ -*-===//

#ifndef TC_LIB_RUNTIME_CALL_H
#define TC_LIB_RUNTIME_CALL_H

#include "tc/Runtime/Module.h"

struct TcCall {
  tcrt::Module &module;
  tcrt::cu::Stream stream;
  /// In a query, its size is the answer.
  tcrt::Workspace workspace;
  bool isQuery = false;
  bool askedForWorkspace = false;
  tcrt::Status status = {};
};

namespace tcrt {

/// The driver's description of a launch of `clusters` clusters of `kernel`.
struct Launch {
  Launch(const TcKernel &kernel, unsigned clusters, cu::Stream stream) {
    auto size = static_cast<unsigned>(kernel.clusterSize);
    cluster = {cu::LaunchAttributeId::ClusterDimension, {size, 1, 1}};
    config = {.grid = {clusters * size, 1, 1},
              .block = {static_cast<unsigned>(kernel.threads), 1, 1},
              .sharedBytes = static_cast<unsigned>(kernel.sharedBytes),
              .stream = stream,
              .attributes = &cluster,
              .numAttributes = size > 1 ? 1u : 0u};
  }
  Launch(const Launch &) = delete;

  cu::LaunchAttribute cluster;
  cu::LaunchConfig config;
};

} // namespace tcrt

#endif // TC_LIB_RUNTIME_CALL_H
