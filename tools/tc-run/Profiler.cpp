//===- Profiler.cpp - The emulator's side of --profile --------------------===//

#include "Profiler.h"

#include "tc/Profile/Profile.h"
#include "tc/Support/RuntimeError.h"

using namespace mlir;
using namespace mlir::tc;
namespace json = llvm::json;

static llvm::Expected<json::Object> readStatistics(const tcrt::Device &device) {
  llvm::Expected<std::string> text = toExpected(device.driver.emulatorStats());
  if (!text)
    return text.takeError();
  llvm::Expected<json::Value> parsed = json::parse(*text);
  if (!parsed)
    return parsed.takeError();
  return std::move(*parsed->getAsObject());
}

llvm::Expected<std::optional<json::Object>>
tc::profile(Invocation &invocation, const tcrt::Device &device,
            const Chip &chip) {
  json::Object statistics;
  if (llvm::Error error = readStatistics(device).moveInto(statistics))
    return error;
  auto earlier = std::ssize(*statistics.getArray("launches"));

  bool samples = !invocation.needsResults;
  setenv("TC_EMULATOR_PROFILE", samples ? "2" : "1", /*replace=*/1);
  tcrt::Status status = execute(invocation, device);
  unsetenv("TC_EMULATOR_PROFILE");
  if (llvm::Error error = readStatistics(device).moveInto(statistics))
    return error;
  // The driver's own failures have a code, and leave the context unusable.
  bool wasMisled = statistics.erase("needs_all_blocks");
  if (samples && wasMisled && (!status.failed() || status.code <= 0))
    return std::nullopt;
  if (llvm::Error error = toError(status))
    return error;

  json::Array &launches = *statistics.getArray("launches");
  launches = json::Array(llvm::drop_begin(launches, earlier));
  if (llvm::Error error =
          addBounds(statistics, invocation.executable->getProgram().ptx, chip))
    return error;
  return statistics;
}
