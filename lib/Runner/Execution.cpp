//===- Execution.cpp - Running and timing a function ----------------------===//

#include "tc/Runner/Execution.h"
#include "tc/Runtime/Graph.h"

#include <chrono>
#include <thread>

using namespace mlir;
using namespace mlir::tc;
using namespace tcrt;

namespace {
/// The device memory of one call: its arguments and then its results.
struct Operands {
  std::vector<Buffer> buffers;
  std::vector<void *> addresses;
};
} // namespace

static Result<Operands> upload(const Device &device, ArrayRef<Tensor> arguments,
                               ArrayRef<Tensor> results) {
  Operands operands;
  for (const Tensor &tensor : llvm::concat<const Tensor>(arguments, results)) {
    Result<Buffer> buffer = Buffer::allocate(device, tensor.getBytes().size());
    TCRT_TRY(buffer.status());
    bool isArgument = operands.buffers.size() < arguments.size();
    TCRT_TRY(isArgument ? buffer->upload(tensor.getBytes().data())
                        : buffer->fill(0xff));
    operands.addresses.push_back(buffer->address());
    operands.buffers.push_back(std::move(*buffer));
  }
  return operands;
}

Status tc::execute(const Executable &executable, const Device &device,
                   ArrayRef<Tensor> arguments,
                   MutableArrayRef<Tensor> results) {
  Result<Stream> stream = Stream::create(device);
  TCRT_TRY(stream.status());
  Result<Operands> operands = upload(device, arguments, results);
  TCRT_TRY(operands.status());
  TCRT_TRY(executable.enqueue(operands->addresses, stream->handle()));
  TCRT_TRY(stream->synchronize());
  for (auto [index, result] : llvm::enumerate(results))
    TCRT_TRY(
        operands->buffers[arguments.size() + index].download(result.data()));
  return {};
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

Result<Timing> tc::benchmark(const Executable &executable, const Device &device,
                             ArrayRef<Tensor> arguments,
                             ArrayRef<Tensor> results) {
  Timing timing{};
  for (const Tensor &tensor : llvm::concat<const Tensor>(arguments, results))
    timing.bytes += tensor.getBytes().size();
  // Three times the L2 passes through it before a copy is used again.
  constexpr int64_t maxCopies = 256;
  timing.copies = std::min<int64_t>(
      maxCopies, 1 + llvm::divideCeil(3 * int64_t{device.l2Bytes},
                                      std::max<int64_t>(timing.bytes, 1)));
  std::vector<Operands> copies;
  for (int64_t i = 0; i < timing.copies; ++i) {
    Result<Operands> operands = upload(device, arguments, results);
    TCRT_TRY(operands.status());
    copies.push_back(std::move(*operands));
  }

  Result<Stream> stream = Stream::create(device);
  TCRT_TRY(stream.status());
  auto enqueue = [&](int64_t call) {
    return executable.enqueue(copies[call % timing.copies].addresses,
                              stream->handle());
  };
  auto capture = [&](int64_t calls) {
    return Graph::capture(*stream, [&]() -> Status {
      for (int64_t call = 0; call < calls; ++call)
        TCRT_TRY(enqueue(call));
      return {};
    });
  };

  // Too few calls to fill the driver's queue, so none waits. They warm up too.
  std::vector<double> hostSeconds(15);
  for (auto [call, seconds] : llvm::enumerate(hostSeconds)) {
    auto start = std::chrono::steady_clock::now();
    TCRT_TRY(enqueue(call));
    seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
  }
  TCRT_TRY(stream->synchronize());
  timing.host = median(hostSeconds);

  // A sample is whole rounds over the copies, and lasts about a millisecond.
  Result<Graph> round = capture(timing.copies);
  TCRT_TRY(round.status());
  Result<std::vector<double>> probe = round->time(*stream, 1);
  TCRT_TRY(probe.status());
  int rounds = countSteps(1e-3, probe->front(), 1, 1024 / timing.copies);
  int64_t calls = rounds * timing.copies;
  double sampleSeconds = rounds * probe->front();
  Result<Graph> sample = capture(calls);
  TCRT_TRY(sample.status());

  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  Result<std::vector<double>> burst =
      sample->time(*stream, countSteps(0.02, sampleSeconds, 3, 100));
  TCRT_TRY(burst.status());
  timing.burst = median(*burst) / calls;

  Result<std::vector<double>> sustained =
      sample->time(*stream, countSteps(2, sampleSeconds, 6, 4000));
  TCRT_TRY(sustained.status());
  timing.sustained =
      median(MutableArrayRef(*sustained).drop_front(sustained->size() / 2)) /
      calls;
  return timing;
}
