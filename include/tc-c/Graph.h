//===- Graph.h - Calls recorded in a CUDA graph, from C -----------*- C -*-===//
//
// A replay costs the host about as much as one launch, however many kernels it
// has. It uses the addresses and the scalars that the calls had when they were
// captured, so that memory and those functions must still exist.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_GRAPH_H
#define TC_C_GRAPH_H

#include "tc-c/Device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TcGraph TcGraph;

/// Records what `enqueue(stream, data)` puts on the stream that it is given,
/// without running it. A failure of `enqueue` is passed on. No thread may wait
/// for the whole device meanwhile.
TcStatus tcGraphCapture(const TcDevice *device,
                        TcStatus (*enqueue)(void *stream, void *data),
                        void *data, TcGraph **graph);

/// How many kernels and copies a replay runs.
size_t tcGraphSize(const TcGraph *graph);

/// Enqueues one replay. An assertion that fails in it is reported to the thread
/// that captured it.
TcStatus tcGraphLaunch(const TcGraph *graph, void *stream);

/// Replays that have been enqueued still finish. Null is ignored.
void tcGraphDestroy(TcGraph *graph);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_GRAPH_H
