//===- Streams.cpp - The order of work: streams, events and graphs --------===//

#include "Driver/Streams.h"

#include <algorithm>

namespace tc::emulator {

/// Calls `body`. If that finds a fault, the context is lost.
template <typename Body>
static void keepingFault(Status &stickyStatus, const Body &body) {
  try {
    body();
  } catch (const Error &error) {
    stickyStatus = error.status;
    throw;
  }
}

void Streams::reset() {
  streams.clear();
  events.clear();
  perThread.clear();
  captures.clear();
  pending.retireAll();
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

void *Streams::create(bool isBlocking) {
  void *handle = streams.add({++lastLane, "", isBlocking});
  streams[handle].name = "stream " + hex(reinterpret_cast<uintptr_t>(handle));
  return handle;
}

void Streams::destroy(void *stream) {
  if (Capture *capture = streams[stream].capture)
    invalidate(*capture, Status::CaptureUnsupported,
               "a stream cannot be destroyed while it is capturing");
  streams.remove(stream);
}

Streams::Stream &Streams::find(void *handle) {
  constexpr uintptr_t perThreadHandle = 2;
  auto number = reinterpret_cast<uintptr_t>(handle);
  if (number != perThreadHandle)
    return number < perThreadHandle ? legacy : streams[handle];
  auto [entry, isNew] = perThread.try_emplace(std::this_thread::get_id());
  if (isNew)
    entry->second = {++lastLane, "a thread's default stream", true};
  return entry->second;
}

Streams::Stream &Streams::enter(void *handle) {
  Stream &stream = find(handle);
  if (stream.capture && !stream.capture->fault.empty())
    fail(Status::CaptureInvalidated,
         "the capture is invalid since an earlier call: ",
         stream.capture->fault);
  if (&stream == &legacy) {
    if (Capture *capture = findBlockingCapture())
      invalidate(*capture, Status::CaptureImplicit,
                 "the default stream would depend on a blocking stream that is "
                 "capturing");
    stream.frontier.join(std::exchange(blocking, {}));
  } else if (stream.isBlocking && !stream.capture) {
    stream.frontier.join(legacy.frontier);
  }
  pending.prune(stream.frontier);
  return stream;
}

void Streams::leave(const Stream &stream) {
  if (!stream.isBlocking)
    return;
  blocking.join(stream.frontier);
  pending.prune(blocking);
}

void Streams::addPending(Stream &stream, const std::string &name,
                         Touched touched) {
  stream.frontier[stream.lane] = ++lastNumber;
  pending.add(stream.lane, stream.frontier, name + " on " + stream.name,
              std::move(touched), memory);
  leave(stream);
}

void Streams::submit(void *handle, Operation operation) {
  Stream &stream = enter(handle);
  if (stream.capture)
    return addNode(stream, std::move(operation));
  keepingFault(stickyStatus, [&] {
    Touched touched;
    operation.run(touched, /*isReplay=*/false);
    addPending(stream, operation.name, std::move(touched));
  });
}

//===----------------------------------------------------------------------===//
// Waits of the host
//===----------------------------------------------------------------------===//

bool Streams::wait(const Frontier &frontier, bool onlyAsks) {
  checkUnsafeCall();
  if (!onlyAsks) {
    pending.retire(frontier);
    return true;
  }
  Frontier unfinished = frontier;
  std::erase_if(unfinished, [&](const auto &lane) {
    return asked.covers(lane.first, lane.second);
  });
  asked.join(frontier);
  pending.prune(asked);
  if (pending.hasAnyOf(unfinished))
    return false;
  pending.retire(frontier);
  return true;
}

bool Streams::waitForStream(void *handle, bool onlyAsks) {
  Stream &stream = find(handle);
  if (stream.capture)
    invalidate(*stream.capture, Status::CaptureUnsupported,
               "the host cannot wait for a stream that is capturing");
  return wait((&stream == &legacy ? enter(handle) : stream).frontier, onlyAsks);
}

bool Streams::waitForEvent(void *handle, bool onlyAsks) {
  const Event &event = events[handle];
  const char *reason = "the host cannot wait for an event that was captured";
  if (std::shared_ptr<Capture> capture = event.capture.lock())
    invalidate(*capture, Status::CapturedEvent, reason);
  if (event.isCaptured)
    fail(Status::CapturedEvent, reason);
  return wait(event.frontier, onlyAsks);
}

void Streams::waitForAll() {
  const char *reason =
      "the host cannot wait for the device while a stream is capturing";
  for (const std::shared_ptr<Capture> &capture : captures)
    if (capture->fault.empty())
      capture->fault = reason;
  if (!captures.empty())
    fail(Status::CaptureUnsupported, reason);
  pending.retireAll();
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

void Streams::record(void *eventHandle, void *streamHandle) {
  Event &event = events[eventHandle];
  Stream &stream = enter(streamHandle);
  event = {stream.frontier, /*isRecorded=*/true, /*isCaptured=*/false, {}};
  for (const std::shared_ptr<Capture> &capture : captures)
    if (capture.get() == stream.capture)
      event = {capture->members[&stream], true, true, capture};
}

void Streams::follow(void *streamHandle, void *eventHandle) {
  const Event &event = events[eventHandle];
  Stream &stream = enter(streamHandle);
  std::shared_ptr<Capture> capture = event.capture.lock();
  if (!capture) {
    if (stream.capture && event.isRecorded)
      invalidate(*stream.capture, Status::CaptureIsolation,
                 "a stream that is capturing cannot wait for an event from "
                 "outside the capture");
    if (event.isCaptured)
      fail(Status::CapturedEvent, "the event is of a capture that has ended");
    stream.frontier.join(event.frontier);
    return leave(stream);
  }

  if (&stream == &legacy)
    invalidate(*capture, Status::CaptureImplicit,
               "the default stream cannot join a capture");
  if (stream.capture && stream.capture != capture.get()) {
    stream.capture->fault = "two captures cannot be merged";
    invalidate(*capture, Status::CaptureMerge, stream.capture->fault);
  }
  Frontier &frontier = capture->members[&stream];
  frontier.join(event.frontier);
  // Even a fork that gets no work must be joined.
  if (!std::exchange(stream.capture, capture.get()))
    frontier[stream.lane] = ++lastNumber;
}

//===----------------------------------------------------------------------===//
// Capture
//===----------------------------------------------------------------------===//

CaptureMode &Streams::threadMode() {
  static thread_local CaptureMode mode = CaptureMode::Global;
  return mode;
}

void Streams::invalidate(Capture &capture, Status status,
                         const std::string &reason) {
  if (capture.fault.empty())
    capture.fault = reason;
  fail(status, reason);
}

void Streams::checkUnsafeCall() {
  const char *reason = "a call that allocates, frees or waits is forbidden "
                       "during a capture, unless the capture mode is relaxed";
  bool isForbidden = false;
  for (const std::shared_ptr<Capture> &capture : captures) {
    bool forbids = capture->thread == std::this_thread::get_id()
                       ? capture->mode != CaptureMode::Relaxed &&
                             threadMode() != CaptureMode::Relaxed
                       : capture->mode == CaptureMode::Global &&
                             threadMode() == CaptureMode::Global;
    if (forbids && capture->fault.empty())
      capture->fault = reason;
    isForbidden |= forbids;
  }
  if (isForbidden)
    fail(Status::CaptureUnsupported, reason);
}

Streams::Capture *Streams::findBlockingCapture() const {
  for (const std::shared_ptr<Capture> &capture : captures)
    for (const auto &[stream, frontier] : capture->members)
      if (stream->isBlocking)
        return capture.get();
  return nullptr;
}

void Streams::beginCapture(void *handle, CaptureMode mode) {
  Stream &stream = find(handle);
  if (&stream == &legacy)
    fail(Status::CaptureUnsupported, "the default stream cannot be captured");
  if (stream.capture)
    fail(Status::IllegalState, "the stream is capturing already");
  captures.push_back(std::make_shared<Capture>(Capture{&stream, mode}));
  stream.capture = captures.back().get();
  stream.capture->members.try_emplace(&stream);
}

void Streams::addNode(Stream &stream, Operation operation) {
  Frontier &frontier = stream.capture->members[&stream];
  frontier[stream.lane] = ++lastNumber;
  Graph &graph = stream.capture->graph;
  operation.name += concat(" (node ", graph.size(), " of a graph)");
  graph.push_back({std::move(operation), stream.lane, frontier});
}

Graph Streams::endCapture(void *handle) {
  Stream &origin = find(handle);
  if (!origin.capture)
    fail(Status::IllegalState, "the stream is not capturing");
  if (origin.capture->origin != &origin)
    invalidate(*origin.capture, Status::CaptureUnmatched,
               "a capture must end on the stream on which it began");

  // From here on the capture ends, with or without a graph.
  Capture capture = std::move(*origin.capture);
  std::erase_if(captures,
                [&](const auto &each) { return each.get() == origin.capture; });
  for (const auto &[stream, frontier] : capture.members)
    stream->capture = nullptr;

  if (capture.mode != CaptureMode::Relaxed &&
      capture.thread != std::this_thread::get_id())
    fail(Status::CaptureWrongThread,
         "only a relaxed capture may end on another thread");
  if (!capture.fault.empty())
    fail(Status::CaptureInvalidated, "the capture is invalid: ", capture.fault);
  for (auto &[stream, frontier] : capture.members)
    if (stream != &origin &&
        !capture.members[&origin].covers(stream->lane, frontier[stream->lane]))
      fail(Status::CaptureUnjoined, stream->name,
           " was forked from the capture, and has not been joined again");
  return std::move(capture.graph);
}

CaptureStatus Streams::getCaptureStatus(void *handle) {
  const Stream &stream = find(handle);
  if (&stream == &legacy && findBlockingCapture())
    fail(Status::CaptureImplicit,
         "the default stream is unusable while a blocking stream is capturing");
  return !stream.capture                 ? CaptureStatus::None
         : stream.capture->fault.empty() ? CaptureStatus::Active
                                         : CaptureStatus::Invalidated;
}

void Streams::launch(GraphExec &exec, void *handle) {
  Stream &stream = enter(handle);
  if (stream.capture)
    invalidate(*stream.capture, Status::CaptureUnsupported,
               "the launch of a graph cannot be captured");
  stream.frontier.join(exec.launched);
  // To other streams the nodes are in one line, and to each other they are not.
  Pending nodes;
  keepingFault(stickyStatus, [&] {
    for (const auto &[operation, lane, frontier] : exec.graph) {
      Touched touched;
      try {
        operation.run(touched, /*isReplay=*/true);
      } catch (const Error &error) {
        fail(error.status, "in the replay of ", operation.name, ": ",
             error.what());
      }
      nodes.add(lane, frontier, operation.name, touched, memory);
      addPending(stream, operation.name, std::move(touched));
    }
  });
  exec.launched = stream.frontier;
}

} // namespace tc::emulator
