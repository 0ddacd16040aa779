//===- Print.cpp - The profile, for a person ------------------------------===//

#include "tc/Profile/Profile.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;
namespace json = llvm::json;

static double getNumber(const json::Object &object, StringRef key) {
  return object.getNumber(key).value_or(0);
}

static double getVolume(const json::Object &launch, StringRef key) {
  double volume = 1;
  for (const json::Value &side : *launch.getArray(key))
    volume *= side.getAsNumber().value_or(1);
  return volume;
}

static double getTotal(const json::Object &issued) {
  double total = 0;
  for (const auto &entry : issued)
    total += getNumber(issued, entry.first);
  return total;
}

static double getBound(const json::Object &launch) {
  return getNumber(*launch.getObject("bounds_us"),
                   launch.getString("busiest").value_or(""));
}

/// "57% tensor, 14% shared" or "128 tensor, 32 shared": counts in `unit`s.
static std::string listKinds(const json::Object &issued, double unit,
                             StringRef suffix) {
  SmallVector<std::pair<double, StringRef>> kinds;
  for (const auto &entry : issued)
    kinds.emplace_back(-getNumber(issued, entry.first) / unit, entry.first);
  llvm::sort(kinds);
  SmallVector<std::string> words;
  for (auto [negated, kind] : kinds)
    if (-negated >= 0.5)
      words.push_back(llvm::formatv("{0:F0}{1} {2}", -negated, suffix, kind));
  return llvm::join(words, ", ");
}

static void printBounds(raw_ostream &out, const json::Object &launch) {
  const json::Object &bounds = *launch.getObject("bounds_us");
  double bound = getBound(launch);
  out << llvm::formatv("  lower bound {0:F2} us, by {1}\n", bound,
                       launch.getString("busiest").value_or(""));
  for (StringRef unit : kProfiledUnits)
    out << llvm::formatv("    {0,-7} {1,12:F2} us {2,4:F0}%\n", unit,
                         getNumber(bounds, unit),
                         bound > 0 ? 100 * getNumber(bounds, unit) / bound : 0);
}

static void printInstructions(raw_ostream &out, const json::Object &launch) {
  const json::Object &issued = *launch.getObject("issued");
  double total = getTotal(issued);
  out << llvm::formatv("  {0:F0} warp instructions of {1}: {2}\n", total,
                       launch.getString("counted").value_or("").upper(),
                       listKinds(issued, total / 100, "%"));
  for (const json::Value &value : *launch.getArray("loops")) {
    const json::Object &loop = *value.getAsObject();
    const json::Object &own = *loop.getObject("issued");
    if (getTotal(own) < total / 100)
      continue;
    double iterations = std::max(getNumber(loop, "iterations"), 1.0);
    out << llvm::formatv(
        "    {0,3:F0}% in the loop at PTX lines {1:F0}-{2:F0}, "
        "{3:F0} an iteration: {4}\n",
        100 * getTotal(own) / total, getNumber(loop, "first_line"),
        getNumber(loop, "last_line"), getTotal(own) / iterations,
        listKinds(own, iterations, ""));
  }
}

/// All of a launch's lines, from the end of its kernel's name on.
static std::string describe(const json::Object &launch) {
  std::string text;
  llvm::raw_string_ostream out(text);
  double blocks = getVolume(launch, "grid");
  out << llvm::formatv(": {0:F0} x {1:F0} threads on {2:F0} SMs", blocks,
                       getVolume(launch, "block"),
                       getNumber(launch, "busy_sms"));
  if (double run = getNumber(launch, "blocks_run"); run < blocks)
    out << llvm::formatv(", from a sample of {0:F0}", run);
  out << "\n";
  printBounds(out, launch);
  double warps = getNumber(launch, "resident_warps");
  if (std::optional<int64_t> registers = launch.getInteger("registers"))
    out << llvm::formatv(
        "  {0:F0} resident warps an SM, {1} registers a thread\n", warps,
        *registers);
  else
    out << llvm::formatv("  at most {0:F0} resident warps an SM\n", warps);
  out << llvm::formatv(
      "  {0:F0} distinct bytes read and {1:F0} written; {2:F0} wavefronts, "
      "{3:F0} of them from bank conflicts\n",
      getNumber(launch, "distinct_bytes_read"),
      getNumber(launch, "distinct_bytes_written"),
      getNumber(launch, "shared_wavefronts"),
      getNumber(launch, "shared_conflict_wavefronts"));
  printInstructions(out, launch);
  return text;
}

void tc::printProfile(raw_ostream &stream, const json::Object &statistics,
                      const Chip &chip) {
  // The layers of a model repeat their launches, which then share an entry.
  llvm::MapVector<std::string, int64_t, std::map<std::string, unsigned>>
      entries;
  const json::Array &launches = *statistics.getArray("launches");
  double total = 0;
  for (const json::Value &value : launches) {
    const json::Object &launch = *value.getAsObject();
    ++entries[launch.getString("kernel").value_or("").str() + describe(launch)];
    total += getBound(launch);
  }
  for (const auto &[text, count] : entries)
    stream << (count > 1 ? std::to_string(count) + " launches of " : "") << text
           << "\n";

  const Card &card = chip.card;
  stream << llvm::formatv(
      "lower bound of {0} launch{1}: {2:F2} us\n"
      "These are lower bounds from the emulator's counts, not times. They are "
      "for the card of {3}:\n{4} SMs, {5:F0} GB/s, and {6:F3} GHz, or {7:F3} "
      "for the Tensor Cores.\n",
      launches.size(), launches.size() == 1 ? "" : "es", total, chip.ptxTarget,
      card.multiprocessors, card.gigabytesPerSecond, card.boostGigahertz,
      card.gigahertz);
  if (std::optional<StringRef> why = statistics.getString("why_no_sass"))
    stream << "The instruction counts are PTX and not SASS, so issue and sfu "
              "are only estimates: "
           << *why << ".\n";
}
