//===- Launch.cpp - One run of a kernel over a grid -----------------------===//

#include "Machine/Launch.h"

#include "Machine/Cluster.h"
#include "Machine/Interrupt.h"

#include <atomic>
#include <cfenv>
#include <mutex>
#include <thread>

namespace tc::emulator {
namespace {

/// The caller may flush subnormals or round in another direction.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved;
};

} // namespace

Tally Launch::run() const { return run(clusters().volume(), std::identity()); }

Tally Launch::run(uint64_t count,
                  const std::function<uint64_t(uint64_t)> &pick) const {
  std::atomic<uint64_t> next = 0, firstFailed = count;
  std::mutex mutex;
  std::exception_ptr failure;
  Tally total(kernel->code.size());

  auto work = [&, flag = interruptFlag] {
    interruptFlag = flag;
    DefaultFloatEnvironment environment;
    uint64_t number = 0;
    try {
      Cluster worker(*this);
      while ((number = next++) < firstFailed)
        worker.run(pick(number));
      std::lock_guard lock(mutex);
      total += worker.tally;
      if (touched)
        for (Use use : allUses)
          worker.touched[use].appendTo((*touched)[use]);
    } catch (...) {
      std::lock_guard lock(mutex);
      if (number < firstFailed) {
        firstFailed = number;
        failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min<uint64_t>(device->hostThreads, count))
      threads.emplace_back(work);
    work();
  }
  if (failure)
    std::rethrow_exception(failure);
  return total;
}

std::string Launch::describe(const Counters &counters) const {
  auto list = [](Dim3 extent) {
    return concat("[", extent[0], ", ", extent[1], ", ", extent[2], "]");
  };
  std::string json =
      concat(R"("kernel": ")", kernel->name, R"(", "grid": )", list(grid),
             R"(, "block": )", list(block), R"(, "cluster": )", list(cluster),
             R"(, "shared_bytes": )", sharedBytes(), R"(, "early": )",
             usesPdl ? "true" : "false");
#define TC_PRINT(member, name)                                                 \
  json += concat(", \"", name, "\": ", counters.member);
  TC_EMULATOR_COUNTERS(TC_PRINT)
#undef TC_PRINT
  return json;
}

} // namespace tc::emulator
