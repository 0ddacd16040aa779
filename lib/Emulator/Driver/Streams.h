//===- Streams.h - The order of work: streams, events and graphs ----------===//
//
// An operation that is given to a stream either runs at once and becomes
// Pending, or becomes a node of the graph that the stream is capturing.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_DRIVER_STREAMS_H
#define TC_EMULATOR_DRIVER_STREAMS_H

#include "Driver/HandleTable.h"
#include "Driver/Pending.h"

#include <functional>
#include <thread>
#include <utility>

namespace tc::emulator {

/// A kernel, a copy or a fill. It has its own copy of all its arguments.
struct Operation {
  std::string name;
  /// Does the work, and adds the bytes that it uses.
  std::function<void(Touched &touched, bool isReplay)> run;
};

struct GraphNode {
  Operation operation;
  uint64_t lane;
  /// It covers the node itself, and those that it depends on.
  Frontier frontier;
};

using Graph = std::vector<GraphNode>;

struct GraphExec {
  Graph graph;
  /// Its previous launch, which the next one waits for.
  Frontier launched = {};
};

/// CUstreamCaptureMode and CUstreamCaptureStatus.
enum class CaptureMode : uint8_t { Global, ThreadLocal, Relaxed };
enum class CaptureStatus : uint8_t { None, Active, Invalidated };

class Streams {
public:
  /// A fault of an operation goes to `stickyStatus`, as well as being thrown.
  Streams(const GlobalMemory &memory, Status &stickyStatus)
      : memory(memory), stickyStatus(stickyStatus) {}
  void reset();

  void *create(bool isBlocking);
  void destroy(void *stream);
  void check(void *stream) { (void)find(stream); }
  void submit(void *stream, Operation operation);

  // The host waits. With `onlyAsks` it does so only if it has asked before, and
  // the result says whether the work has ended. So a loop that polls ends.
  bool waitForStream(void *stream, bool onlyAsks = false);
  bool waitForEvent(void *event, bool onlyAsks = false);
  void waitForAll();

  void *createEvent() { return events.add({}); }
  void destroyEvent(void *event) { events.remove(event); }
  void record(void *event, void *stream);
  /// Makes `stream` wait for `event`.
  void follow(void *stream, void *event);

  void beginCapture(void *stream, CaptureMode mode);
  Graph endCapture(void *stream);
  CaptureStatus getCaptureStatus(void *stream);
  void launch(GraphExec &exec, void *stream);

  /// For a call that allocates, frees or waits, which cuda.h calls potentially
  /// unsafe. Fails, and invalidates the captures that forbid it, if any do.
  void checkUnsafeCall();
  /// The calling thread's mode.
  static CaptureMode &threadMode();

private:
  struct Stream;

  struct Capture {
    Stream *origin;
    CaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    Graph graph = {};
    /// The streams that take part, each with what its next node depends on.
    std::map<Stream *, Frontier> members = {};
    /// Why it is invalid, if it is.
    std::string fault = {};
  };

  struct Stream {
    uint64_t lane;
    std::string name;
    /// Whether it keeps its order with the legacy default stream.
    bool isBlocking;
    /// What its next operation comes after.
    Frontier frontier = {};
    Capture *capture = nullptr;
  };

  struct Event {
    Frontier frontier;
    bool isRecorded = false, isCaptured = false;
    /// It expires when the capture ends.
    std::weak_ptr<Capture> capture;
  };

  Stream &find(void *handle);
  /// Finds a stream that is about to be used, and applies its implicit order.
  Stream &enter(void *handle);
  /// Makes what the stream has been given known to the legacy stream.
  void leave(const Stream &stream);
  Capture *findBlockingCapture() const;
  bool wait(const Frontier &frontier, bool onlyAsks);
  void addPending(Stream &stream, const std::string &name, Touched touched);
  void addNode(Stream &stream, Operation operation);
  [[noreturn]] static void invalidate(Capture &capture, Status status,
                                      const std::string &reason);

  const GlobalMemory &memory;
  Status &stickyStatus;
  HandleTable<Stream> streams{"stream", uintptr_t(3) << 40};
  HandleTable<Event> events{"event", uintptr_t(4) << 40};
  Stream legacy{0, "the default stream", false};
  std::map<std::thread::id, Stream> perThread;
  /// Both count from 1.
  uint64_t lastLane = 0, lastNumber = 0;
  /// The work of all blocking streams, and the work that a query has met.
  Frontier blocking, asked;
  Pending pending;
  std::vector<std::shared_ptr<Capture>> captures;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_DRIVER_STREAMS_H
