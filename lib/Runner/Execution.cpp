//===- Execution.cpp - Running and timing a function ----------------------===//

#include "tc/Runner/Execution.h"
#include "tc/Runtime/Graph.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"

#include <chrono>
#include <thread>

using namespace mlir;
using namespace mlir::tc;
using namespace tcrt;

/// Each tensor's sizes, with its address on the host.
static std::vector<TcTensor> describe(const Invocation &invocation) {
  std::vector<TcTensor> tensors;
  for (const Tensor &tensor :
       llvm::concat<const Tensor>(invocation.arguments, invocation.results)) {
    tensors.push_back({const_cast<char *>(tensor.getBytes().data()), {}});
    llvm::copy(tensor.getType().getShape(), tensors.back().sizes);
  }
  return tensors;
}

llvm::Expected<Invocation> Invocation::create(const Executable &executable,
                                              std::vector<Tensor> arguments) {
  Invocation invocation{&executable, std::move(arguments), {}};
  ArrayRef<Type> types = executable.getSignature().getResults();
  std::vector<TcTensor> tensors = describe(invocation);
  tensors.resize(tensors.size() + types.size());
  if (llvm::Error error = toExpected(executable.query(tensors))
                              .moveInto(invocation.workspaceBytes))
    return error;

  for (auto [index, type, answer] :
       llvm::enumerate(types, ArrayRef(tensors).take_back(types.size()))) {
    auto declared = cast<RankedTensorType>(type);
    llvm::Expected<Tensor> result = Tensor::create(
        declared.clone(ArrayRef<int64_t>(answer.sizes, declared.getRank())));
    if (!result)
      return withContext("result " + Twine(index), result.takeError());
    invocation.results.push_back(std::move(*result));
  }
  return invocation;
}

llvm::Error Invocation::retarget(const Executable &other) {
  executable = &other;
  std::vector<TcTensor> tensors = describe(*this);
  return toExpected(other.query(tensors)).moveInto(workspaceBytes);
}

static bool isPacked(const Tensor &tensor) {
  return tensor.getFormat().getWidth() == 4;
}

static size_t getDeviceBytes(const Tensor &tensor) {
  return llvm::divideCeil(tensor.getBytes().size(), isPacked(tensor) ? 2 : 1);
}

static Status uploadSpan(const Tensor &tensor, Span span, Buffer &buffer) {
  ArrayRef<char> bytes = tensor.getBytes();
  if (!isPacked(tensor)) {
    size_t each = tensor.getFormat().getBytes();
    return buffer.upload(span.first * each, bytes.data() + span.first * each,
                         span.count * each);
  }
  // The first of two elements goes in the low half of their byte.
  std::vector<uint8_t> packed;
  for (int64_t i = span.first / 2 * 2; i < span.first + span.count; i += 2)
    packed.push_back((bytes[i] & 15) |
                     (i + 1 < tensor.size() ? (bytes[i + 1] & 15) << 4 : 0));
  return buffer.upload(span.first / 2, packed.data(), packed.size());
}

namespace {
/// The device memory of one call.
class Operands {
public:
  static Result<Operands> upload(const Invocation &invocation,
                                 const Device &device);

  Status enqueue(const Executable &executable, const Stream &stream) const {
    return executable.enqueue(tensors, workspace, stream.handle());
  }
  Status download(Invocation &invocation) const {
    if (!invocation.needsResults)
      return {};
    for (auto [buffer, result] : llvm::zip_equal(results, invocation.results))
      TCRT_TRY(buffer->download(result.data()));
    return {};
  }

private:
  Result<Buffer *> allocate(const Device &device, size_t bytes) {
    Result<Buffer> buffer = Buffer::allocate(device, bytes);
    TCRT_TRY(buffer.status());
    buffers.push_back(std::make_unique<Buffer>(std::move(*buffer)));
    return buffers.back().get();
  }

  std::vector<std::unique_ptr<Buffer>> buffers;
  std::vector<Buffer *> results;
  std::vector<TcTensor> tensors;
  Workspace workspace;
};
} // namespace

Result<Operands> Operands::upload(const Invocation &invocation,
                                  const Device &device) {
  const Executable &executable = *invocation.executable;
  Operands operands;
  operands.tensors = describe(invocation);
  std::vector<Buffer *> arguments(invocation.arguments.size());
  for (auto [index, tensor] : llvm::enumerate(invocation.arguments)) {
    if (!isa<TensorType>(executable.getSignature().getInput(index)))
      continue;
    Result<Buffer *> buffer = operands.allocate(device, getDeviceBytes(tensor));
    TCRT_TRY(buffer.status());
    arguments[index] = *buffer;
    for (Span span : tensor.getSpans())
      TCRT_TRY(uploadSpan(tensor, span, **buffer));
    operands.tensors[index].data = arguments[index]->address();
  }

  for (auto [index, tensor] : llvm::enumerate(invocation.results)) {
    size_t bytes = tensor.getBytes().size();
    std::optional<unsigned> shared = executable.getInPlaceArgument(index);
    if (invocation.inPlace && shared &&
        invocation.arguments[*shared].getBytes().size() == bytes) {
      operands.results.push_back(arguments[*shared]);
    } else {
      Result<Buffer *> buffer = operands.allocate(device, bytes);
      TCRT_TRY(buffer.status());
      if (invocation.needsResults)
        TCRT_TRY((*buffer)->fill(0xff));
      operands.results.push_back(*buffer);
    }
    operands.tensors[arguments.size() + index].data =
        operands.results.back()->address();
  }

  Result<Buffer *> scratch =
      operands.allocate(device, invocation.workspaceBytes);
  TCRT_TRY(scratch.status());
  // The emulator does better than a NaN: it reports the use of unwritten bytes.
  if (!device.isEmulator())
    TCRT_TRY((*scratch)->fill(0xff));
  operands.workspace = {(*scratch)->address(), invocation.workspaceBytes};
  return operands;
}

Status tc::execute(Invocation &invocation, const Device &device) {
  Result<Stream> stream = Stream::create(device);
  TCRT_TRY(stream.status());
  Result<Operands> operands = Operands::upload(invocation, device);
  TCRT_TRY(operands.status());
  TCRT_TRY(operands->enqueue(*invocation.executable, *stream));
  TCRT_TRY(stream->synchronize());
  return operands->download(invocation);
}

static double median(MutableArrayRef<double> values) {
  llvm::sort(values);
  return values[values.size() / 2];
}

/// How many steps of `each` seconds fill `total`, within limits.
static int countSteps(double total, double each, int fewest, int most) {
  return static_cast<int>(std::clamp<double>(
      std::ceil(total / std::max(each, 1e-9)), fewest, most));
}

namespace {
/// Calls of a function that take turns with several copies of their tensors.
class Stopwatch {
public:
  static Result<Stopwatch> create(const Invocation &invocation,
                                  const Device &device,
                                  int64_t maxCopies = 256);

  /// Captures one call on each copy, and gives the seconds of each of `count`
  /// replays that follow an untimed one.
  Result<std::vector<double>> timeRound(int count) const;

  /// What it costs to enqueue a call.
  Result<double> timeHost() const;
  /// Records the graph that the next two replay.
  Status prepare();
  Result<double> timeBurst() const { return time(0.02, 3, 100, 0); }
  Result<double> timeSustained() const { return time(2, 6, 4000, 0.5); }

  int64_t bytes = 0;
  std::vector<Operands> copies;

private:
  Stopwatch(const Executable &executable, Stream stream)
      : executable(executable), stream(std::move(stream)) {}

  Status enqueue(size_t call) const {
    return copies[call % copies.size()].enqueue(executable, stream);
  }
  Result<Graph> capture(size_t count) const;
  /// The median for a call in about `seconds` of samples, but for the first
  /// `skipped` share of them.
  Result<double> time(double seconds, int fewest, int most,
                      double skipped) const;

  const Executable &executable;
  Stream stream;
  std::optional<Graph> sample;
  size_t calls = 0;
  double sampleSeconds = 0;
};
} // namespace

Result<Stopwatch> Stopwatch::create(const Invocation &invocation,
                                    const Device &device, int64_t maxCopies) {
  Result<Stream> stream = Stream::create(device);
  TCRT_TRY(stream.status());
  Stopwatch watch(*invocation.executable, std::move(*stream));
  for (const Tensor &tensor :
       llvm::concat<const Tensor>(invocation.arguments, invocation.results))
    watch.bytes += getDeviceBytes(tensor);

  // Three times the L2 passes through it before a copy is used again.
  int64_t count = std::min<int64_t>(
      maxCopies, 1 + llvm::divideCeil(3 * int64_t{device.l2Bytes},
                                      std::max<int64_t>(watch.bytes, 1)));
  for (int64_t i = 0; i < count; ++i) {
    Result<Operands> operands = Operands::upload(invocation, device);
    TCRT_TRY(operands.status());
    watch.copies.push_back(std::move(*operands));
  }
  return watch;
}

Result<double> Stopwatch::timeHost() const {
  // Too few calls to fill the driver's queue, so none waits. They warm up too.
  std::vector<double> times(15);
  for (auto [call, seconds] : llvm::enumerate(times)) {
    auto start = std::chrono::steady_clock::now();
    TCRT_TRY(enqueue(call));
    seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }
  TCRT_TRY(stream.synchronize());
  return median(times);
}

Result<Graph> Stopwatch::capture(size_t count) const {
  return Graph::capture(stream, [&]() -> Status {
    for (size_t call = 0; call < count; ++call)
      TCRT_TRY(enqueue(call));
    return {};
  });
}

Result<std::vector<double>> Stopwatch::timeRound(int count) const {
  Result<Graph> round = capture(copies.size());
  TCRT_TRY(round.status());
  return round->time(stream, count);
}

Status Stopwatch::prepare() {
  // A sample is whole rounds over the copies, and lasts about a millisecond.
  Result<std::vector<double>> probe = timeRound(1);
  TCRT_TRY(probe.status());
  int rounds = countSteps(1e-3, probe->front(), 1, 1024 / copies.size());
  calls = rounds * copies.size();
  sampleSeconds = rounds * probe->front();
  Result<Graph> graph = capture(calls);
  TCRT_TRY(graph.status());
  sample.emplace(std::move(*graph));
  return {};
}

Result<double> Stopwatch::time(double seconds, int fewest, int most,
                               double skipped) const {
  int count = countSteps(seconds, sampleSeconds, fewest, most);
  Result<std::vector<double>> times = sample->time(stream, count);
  TCRT_TRY(times.status());
  return median(MutableArrayRef(*times).drop_front(count * skipped)) / calls;
}

Result<Timing> tc::benchmark(const Invocation &invocation,
                             const Device &device) {
  Result<Stopwatch> watch = Stopwatch::create(invocation, device);
  TCRT_TRY(watch.status());
  Result<double> host = watch->timeHost();
  TCRT_TRY(host.status());
  TCRT_TRY(watch->prepare());
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  Result<double> burst = watch->timeBurst();
  TCRT_TRY(burst.status());
  Result<double> sustained = watch->timeSustained();
  TCRT_TRY(sustained.status());
  return Timing{*burst, *sustained, *host, watch->bytes,
                std::ssize(watch->copies)};
}

Result<double> tc::timeBurst(const Invocation &invocation,
                             const Device &device) {
  Result<Stopwatch> watch = Stopwatch::create(invocation, device);
  TCRT_TRY(watch.status());
  TCRT_TRY(watch->prepare());
  return watch->timeBurst();
}

Status tc::rehearseBenchmark(Invocation &invocation, const Device &device) {
  Result<Stopwatch> watch =
      Stopwatch::create(invocation, device, /*maxCopies=*/2);
  TCRT_TRY(watch.status());
  TCRT_TRY(watch->timeRound(0).status());
  return watch->copies.back().download(invocation);
}
