//===- Bounds.cpp - The least time that each unit needs -------------------===//

#include "tc/Profile/Profile.h"

#include "Counts.h"
#include "Sass.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
namespace json = llvm::json;

// What one multiprocessor can do in a clock, on every chip.
static constexpr double kIssuesPerClock = 4, kWavefrontBytes = 128,
                        kSfuLanesPerClock = 16, kL2BytesPerClock = 64;
/// A multiprocessor has a register file for each of its schedulers.
static constexpr int64_t kSchedulers = 4;
static constexpr size_t kListedLoops = 3;

namespace {
/// The clocks that one unit of a multiprocessor needs for each block.
class Load {
public:
  void add(double clocks, int64_t blocks) {
    loads.emplace_back(clocks, blocks);
  }

  /// However the blocks are dealt out, some multiprocessor has the mean. And
  /// of the k * `multiprocessors` + 1 longest blocks, one has k + 1.
  double getBusiest(int64_t multiprocessors) {
    llvm::sort(loads, std::greater<>());
    double total = 0, busiest = 0;
    int64_t blocks = 0;
    for (auto [clocks, count] : loads) {
      total += clocks * double(count);
      blocks += count;
      busiest = std::max(busiest, clocks * double(llvm::divideCeilSigned(
                                               blocks, multiprocessors)));
    }
    return std::max(busiest, total / double(multiprocessors));
  }

private:
  SmallVector<std::pair<double, int64_t>> loads;
};
} // namespace

/// Of one multiprocessor, for the operands of an mma or a wgmma.
static double getFlopsPerClock(const Card &card, StringRef opcode) {
  auto has = [&](auto... types) { return (opcode.contains(types) || ...); };
  if (has(".f64"))
    return 2 * double(card.f64ProductsPerClock);
  double bits = has(".tf32")                          ? 32
                : has(".s4", ".u4")                   ? 4
                : has(".s8", ".u8", ".e4m3", ".e5m2") ? 8
                                                      : 16;
  return 2 * double(card.productsPerClock) * 16 / bits;
}

static void accumulate(Visits &total, const Visits &visits, int64_t blocks) {
  total.resize(visits.size());
  for (auto [sum, count] : llvm::zip_equal(total, visits))
    sum += count * double(blocks);
}

static json::Object toJson(const Mix &mix) {
  json::Object object;
  for (auto [kind, count] : mix)
    object[kind] = int64_t(std::llround(count));
  return object;
}

static json::Array describeLoops(const Listing &listing, const Visits &visits) {
  json::Array described;
  std::vector<Loop> loops = findLoops(listing, visits);
  for (const Loop &loop : ArrayRef(loops).take_front(kListedLoops))
    described.push_back(
        json::Object{{"first_line", loop.firstLine},
                     {"last_line", loop.lastLine},
                     {"iterations", int64_t(std::llround(loop.iterations))},
                     {"issued", toJson(loop.mix)}});
  return described;
}

static int64_t countResidentWarps(const LaunchCounts &counts,
                                  const SassKernel *sass, int64_t blocksPerSm) {
  int64_t blocks = std::min(blocksPerSm, counts.mostBlocksPerSm);
  if (sass && sass->registers > 0) {
    auto eachWarp = int64_t(llvm::alignTo(sass->registers, 8)) * kLanesPerWarp;
    int64_t warps =
        kRegistersPerMultiprocessor / kSchedulers / eachWarp * kSchedulers;
    blocks = std::min(blocks, warps / counts.warpsPerBlock);
  }
  return blocks * counts.warpsPerBlock;
}

/// Without `sass`, the instructions are counted in PTX.
static void describe(json::Object &launch, const LaunchCounts &counts,
                     const SassKernel *sass, const Card &card) {
  Visits ptxVisits, issues;
  int64_t blocks = 0;
  for (const auto &[count, visits] : counts.blocks) {
    accumulate(ptxVisits, visits, count);
    blocks += count;
  }

  const Listing &listing = sass ? sass->listing : counts.ptx;
  Load shared, issue, tensor, sfu;
  for (const auto &[count, visits] : counts.blocks) {
    double sharedClocks = 0, tensorClocks = 0;
    for (auto [instruction, work, own, all] :
         llvm::zip_equal(counts.ptx, counts.work, visits, ptxVisits)) {
      double share = own > 0 ? own / all : 0;
      sharedClocks +=
          share * (work.wavefronts + work.asyncBytes / kWavefrontBytes);
      if (work.flops > 0)
        tensorClocks +=
            share * work.flops / getFlopsPerClock(card, instruction.opcode);
    }
    shared.add(sharedClocks, count);
    tensor.add(tensorClocks, count);

    Visits issued = sass ? carryVisits(counts.ptx, visits, listing) : visits;
    accumulate(issues, issued, count);
    double all = 0, special = 0;
    for (auto [instruction, times] : llvm::zip_equal(listing, issued)) {
      all += times;
      if (!instruction.isPredicated && instruction.getKind() == "sfu")
        special += times;
    }
    issue.add(all / kIssuesPerClock, count);
    sfu.add(special * kLanesPerWarp / kSfuLanesPerClock, count);
  }

  int64_t sms = card.multiprocessors, busySms = std::min(blocks, sms);
  double boost = 1e3 * card.boostGigahertz;
  double bytesPerMicrosecond =
      std::min(1e3 * card.gigabytesPerSecond,
               double(busySms) * kL2BytesPerClock * boost);
  std::array<double, kProfiledUnits.size()> bounds{
      counts.distinctBytes / bytesPerMicrosecond,
      shared.getBusiest(sms) / boost, issue.getBusiest(sms) / boost,
      tensor.getBusiest(sms) / (1e3 * card.gigahertz),
      sfu.getBusiest(sms) / boost};
  json::Object byUnit;
  for (auto [unit, bound] : llvm::zip_equal(kProfiledUnits, bounds))
    byUnit[unit] = bound;

  launch["bounds_us"] = std::move(byUnit);
  launch["busiest"] =
      kProfiledUnits[llvm::max_element(bounds) - bounds.begin()];
  launch["busy_sms"] = busySms;
  launch["resident_warps"] =
      countResidentWarps(counts, sass, llvm::divideCeilSigned(blocks, sms));
  launch["registers"] = sass ? json::Value(sass->registers) : nullptr;
  launch["counted"] = sass ? "sass" : "ptx";
  launch["issued"] = toJson(getMix(listing, issues));
  launch["loops"] = describeLoops(listing, issues);
  for (StringRef raw : {"code", "blocks", "most_blocks_per_sm"})
    launch.erase(raw);
}

llvm::Error tc::addBounds(json::Object &statistics, StringRef ptx,
                          const Chip &chip) {
  json::Array *launches = statistics.getArray("launches");
  if (!launches)
    return makeError("the statistics have no array of launches");
  if (launches->empty())
    return llvm::Error::success();

  llvm::StringMap<SassKernel> kernels;
  if (llvm::Error error = disassemble(ptx, chip).moveInto(kernels))
    statistics["why_no_sass"] = json::fixUTF8(toString(std::move(error)));
  for (auto [index, launch] : llvm::enumerate(*launches)) {
    llvm::Expected<LaunchCounts> counts = LaunchCounts::parse(launch);
    if (!counts)
      return withContext("launch " + Twine(index), counts.takeError());
    auto found = kernels.find(counts->kernel);
    if (found == kernels.end() && !kernels.empty())
      return makeError("launch {0}: the PTX has no kernel '{1}'", index,
                       counts->kernel);
    describe(*launch.getAsObject(), *counts,
             kernels.empty() ? nullptr : &found->second, chip.card);
  }
  return llvm::Error::success();
}
