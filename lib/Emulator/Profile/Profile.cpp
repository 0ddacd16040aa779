//===- Profile.cpp - The counts from which a launch is profiled -----------===//

#include "Profile/Profile.h"

#include "Profile/Slice.h"

#include <numeric>

namespace tc::emulator {

Profile::Profile(Launch launch, bool samples)
    : tally(launch.kernel->code.size()) {
  launch.footprint = &footprint;
  launch.isSample = samples;
  if (samples) {
    runSample(launch);
  } else {
    tally = launch.run();
    blocksRun = launch.grid.volume();
  }
}

/// Runs all clusters, in steps of the golden ratio. The operands that blocks
/// share are then soon covered, after which touching them costs little.
static Tally runScattered(const Launch &launch) {
  uint64_t count = launch.clusters().volume();
  auto step = uint64_t(0.618 * double(count));
  while (std::gcd(step, count) != 1)
    ++step;
  return launch.run(count, [&](uint64_t turn) {
    return uint64_t(__uint128_t(turn) * step % count);
  });
}

static bool visitsMore(const Visits &visits, const Visits &known) {
  for (size_t i = 0; i < visits.size(); ++i)
    if (visits[i] && !known[i])
      return true;
  return false;
}

void Profile::runSample(const Launch &launch) {
  Tally sample(launch.kernel->code.size());
  std::vector<uint64_t> numbers;
  Kernel counting = dropArithmetic(*launch.kernel);
  Launch counted = launch;
  counted.kernel = &counting;
  auto addCluster = [&](uint64_t number) {
    numbers.push_back(number);
    sample += counted.run(1, [&](uint64_t) { return number; });
    blocksRun += launch.cluster.volume();
  };
  addCluster(0);

  Slice slice(*launch.kernel, sample, needsAllBlocks);
  Launch sliced = launch;
  sliced.kernel = &slice.kernel;
  sliced.usesPdl = false;
  sliced.isSlice = true;
  Tally skimmed = runScattered(sliced);
  for (const auto &[visits, alike] : skimmed.blocks)
    tally.addBlocks(slice.expand(visits), alike);

  // The sample must also cover the code that only some blocks reach.
  for (const auto &[visits, alike] : tally.blocks)
    if (alike.firstCluster && visitsMore(visits, sample.totalVisits()))
      addCluster(alike.firstCluster);

  // Both sides of the ratio are the slice's, whose lanes may meet elsewhere.
  Tally own =
      sliced.run(numbers.size(), [&](uint64_t i) { return numbers[i]; });
  Visits all = tally.totalVisits(), sampled = slice.expand(own.totalVisits());
  for (size_t i = 0; i < all.size(); ++i)
    if (sampled[i])
      tally.instructions[i] = sample.instructions[i].scaled(all[i], sampled[i]);
}

std::string Profile::describe(const Kernel &kernel) const {
  std::string code, blocks;
  for (size_t i = 0; i < kernel.code.size(); ++i) {
    const Instruction &inst = kernel.code[i];
    const Counters &counters = tally.instructions[i];
    code += concat(i ? ", [" : "[", inst.line, ", \"", inst.name, "\", ",
                   inst.label ? int64_t(kernel.targets[*inst.label]) : -1, ", ",
                   counters.mmaFlops, ", ", counters.sharedWavefronts, ", ",
                   counters.sharedAsyncBytes, "]");
  }
  for (const auto &[visits, alike] : tally.blocks) {
    blocks += concat(blocks.empty() ? "" : ", ", R"({"count": )", alike.count,
                     R"(, "visits": [)");
    for (size_t i = 0; i < visits.size(); ++i)
      blocks += (i ? "," : "") + std::to_string(visits[i]);
    blocks += "]}";
  }
  return concat(R"("blocks_run": )", blocksRun, R"(, "distinct_bytes_read": )",
                footprint.bytes(/*isWrite=*/false),
                R"(, "distinct_bytes_written": )",
                footprint.bytes(/*isWrite=*/true), R"(, "code": [)", code,
                R"(], "blocks": [)", blocks, "]");
}

} // namespace tc::emulator
