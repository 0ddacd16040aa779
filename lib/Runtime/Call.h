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
    config = {.grid = {clusters * size, 1, 1},
              .block = {static_cast<unsigned>(kernel.threads), 1, 1},
              .sharedBytes = static_cast<unsigned>(kernel.sharedBytes),
              .stream = stream,
              .attributes = attributes,
              .numAttributes = 0};
    if (size > 1)
      add({cu::LaunchAttributeId::ClusterDimension, {size, 1, 1}});
  }
  Launch(const Launch &) = delete;

  void add(const cu::LaunchAttribute &attribute) {
    attributes[config.numAttributes++] = attribute;
  }

  cu::LaunchAttribute attributes[2];
  cu::LaunchConfig config;
};

} // namespace tcrt

#endif // TC_LIB_RUNTIME_CALL_H
