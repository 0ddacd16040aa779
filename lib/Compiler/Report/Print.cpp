//===- Print.cpp - The report as a table, and as JSON ---------------------===//

#include "Costs.h"

#include "tc/Dialect/TC/Scheduling/Traffic.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;
namespace json = llvm::json;

/// The same overhead that fusion weighs.
static double getLaunchSeconds(const Chip &chip) {
  return getLaunchClocks(chip) / (1e9 * chip.card.gigahertz);
}

static double getSeconds(const KernelWork &work, const Chip &chip) {
  return std::isnan(work.computeSeconds)
             ? NAN
             : std::max(work.memorySeconds, work.computeSeconds) +
                   getLaunchSeconds(chip);
}

/// Empty if that depends on a dynamic size.
static StringRef getBound(const KernelWork &work) {
  if (work.computeSeconds == 0 || work.computeSeconds <= work.memorySeconds)
    return "memory";
  return work.computeSeconds > work.memorySeconds ? "compute" : "";
}

static double getTotalSeconds(const FunctionCost &cost) {
  double seconds = 0;
  for (const KernelCost &kernel : cost.kernels)
    seconds += kernel.launches * getSeconds(kernel.work, *cost.chip);
  return seconds;
}

static std::string describeEstimate(const Chip &chip) {
  const Card &card = chip.card;
  return llvm::formatv(
      "Bounds and times are an estimate, not a measurement: "
      "{0:F1} us a launch, and the roofline of {1:F0} TFLOP/s in f16 and "
      "{2:F0} GB/s{3}.",
      1e6 * getLaunchSeconds(chip),
      2e-3 * card.getProductsPerByte() * card.gigabytesPerSecond,
      card.gigabytesPerSecond,
      chip.ptxTarget == chip.name
          ? ""
          : ", which is that of " + chip.ptxTarget.str());
}

static std::string describe(const Padding &padding) {
  return llvm::formatv("{0} has rows of {1} elements; it would be faster "
                       "padded to {2}, a multiple of {3}",
                       padding.operand, padding.size, padding.padded,
                       padding.multiple);
}

//===----------------------------------------------------------------------===//
// JSON
//===----------------------------------------------------------------------===//

static json::Value toReal(double value) {
  return std::isnan(value) ? json::Value(nullptr) : value;
}

static json::Value toInteger(double count) {
  return count < 0x1p62 ? json::Value(static_cast<int64_t>(std::llround(count)))
                        : toReal(count);
}

static json::Value toText(StringRef text) {
  return text.empty()         ? json::Value(nullptr)
         : json::isUTF8(text) ? text.str()
                              : json::fixUTF8(text);
}

static void printKernel(json::OStream &out, const KernelCost &kernel,
                        const Chip &chip) {
  const KernelWork &work = kernel.work;
  out.attribute("name", toText(kernel.name));
  out.attribute("location", toText(kernel.location));
  out.attribute("ops", json::Array(kernel.ops));
  out.attribute("schedule", kernel.schedule);
  out.attribute("launches", toInteger(kernel.launches));
  out.attribute("conditional", kernel.isConditional);
  out.attribute("useful_flops", toInteger(kernel.usefulFlops));
  out.attribute("padded_flops", toInteger(work.flops));
  out.attribute("bytes_read", toInteger(work.bytesRead));
  out.attribute("bytes_written", toInteger(work.bytesWritten));
  out.attribute("estimated_bound", toText(getBound(work)));
  out.attribute("estimated_seconds", toReal(getSeconds(work, chip)));
  out.attributeArray("padding", [&] {
    for (const Padding &padding : kernel.paddings)
      out.value(json::Object{{"operand", padding.operand},
                             {"size", padding.size},
                             {"padded", padding.padded}});
  });
}

void tc::printJson(raw_ostream &stream, const FunctionCost &cost) {
  json::OStream out(stream, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("function", toText(cost.name));
    out.attribute("chip", cost.chip->name);
    out.attribute("flops", toInteger(cost.flops));
    out.attribute("parameters", toInteger(cost.parameters));
    out.attribute("matrix_parameters", toInteger(cost.matrixParameters));
    out.attribute("parameter_bytes", toInteger(cost.parameterBytes));
    out.attribute("workspace_bytes", toInteger(cost.workspaceBytes));
    out.attribute("activation_bytes", toInteger(cost.activationBytes));
    out.attribute("training_state_bytes",
                  toInteger(cost.getTrainingStateBytes()));
    out.attribute("estimated_seconds", toReal(getTotalSeconds(cost)));
    out.attribute("launch_seconds", getLaunchSeconds(*cost.chip));
    out.attribute("estimate", describeEstimate(*cost.chip));
    out.attributeArray("host_waits", [&] {
      for (const HostWait &wait : cost.waits)
        out.value(json::Object{{"location", toText(wait.location)},
                               {"count", toInteger(wait.count)}});
    });
    out.attributeArray("kernels", [&] {
      for (const KernelCost &kernel : cost.kernels)
        out.object([&] { printKernel(out, kernel, *cost.chip); });
    });
  });
  stream << '\n';
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

/// "129 G", with three digits and a decimal prefix.
static std::string abbreviate(double value, StringRef unit = "") {
  constexpr std::array kPrefixes{"n", "u", "m", "",  "k",
                                 "M", "G", "T", "P", "E"};
  if (std::isnan(value))
    return "?";
  // A value that rounds up to 1000 takes the next prefix.
  double power =
      value > 0
          ? std::clamp(std::floor(std::log10(value / 0.9995) / 3), -3.0, 6.0)
          : 0;
  auto prefix = static_cast<size_t>(power + 3);
  value /= std::pow(1000, power);
  std::string text;
  llvm::raw_string_ostream(text)
      << llvm::format("%.3g ", value) << kPrefixes[prefix] << unit;
  return StringRef(text).rtrim().str();
}

static std::string spell(double count) {
  return std::isnan(count) ? "?" : llvm::formatv("{0:F0}", count).str();
}

/// "tc.matmul, 2 x arith.mulf".
static std::string listOps(ArrayRef<StringRef> ops) {
  llvm::MapVector<StringRef, int> counts;
  for (StringRef op : ops)
    ++counts[op];
  return llvm::join(
      llvm::map_to_vector(counts,
                          [](auto entry) {
                            return (entry.second > 1
                                        ? std::to_string(entry.second) + " x "
                                        : "") +
                                   entry.first.str();
                          }),
      ", ");
}

/// All of a kernel's lines, from the end of its name on.
static std::string describe(const KernelCost &kernel, const Chip &chip) {
  const KernelWork &work = kernel.work;
  StringRef bound = getBound(work);
  std::string text = llvm::formatv(
      "{0,13} {1,13} {2,12} {3,13} {4,12}\n{5,10}{6}\n{5,10}{7}\n",
      abbreviate(kernel.usefulFlops), abbreviate(work.flops),
      abbreviate(work.bytesRead + work.bytesWritten, "B"),
      bound.empty() ? "?" : bound, abbreviate(getSeconds(work, chip), "s"), "",
      listOps(kernel.ops), kernel.schedule);
  auto addNote = [&](StringRef note) {
    text += llvm::formatv("{0,10}note: {1}\n", "", note);
  };
  if (kernel.isConditional)
    addNote("only some calls launch it");
  for (const Padding &padding : kernel.paddings)
    addNote(kernel.location + ": " + describe(padding));
  return text;
}

void tc::printTable(raw_ostream &stream, const FunctionCost &cost) {
  // The layers of a model repeat their kernels, which then share a row.
  struct Row {
    StringRef name;
    double launches = 0;
  };
  llvm::MapVector<std::string, Row, std::map<std::string, unsigned>> rows;
  size_t width = StringRef("kernel").size();
  for (const KernelCost &kernel : cost.kernels) {
    Row &row = rows.insert({describe(kernel, *cost.chip), {kernel.name}})
                   .first->second;
    row.launches += kernel.launches;
    width = std::max(width, row.name.size());
  }
  auto printRow = [&](const auto &launches, StringRef name, StringRef rest) {
    stream << llvm::formatv("{0,8}  ", launches)
           << llvm::left_justify(name, width) << ' ' << rest;
  };
  stream << '@' << cost.name << " on " << cost.chip->name << "\n\n";
  printRow(
      "launches", "kernel",
      " useful FLOPs  padded FLOPs  bytes moved  est. bound by   est. time\n");
  for (const auto &[text, row] : rows)
    printRow(spell(row.launches), row.name, text);

  stream << '\n';
  auto printTotal = [&](StringRef key, double count, StringRef unit) {
    stream << llvm::formatv("{0,-20} {1,22}", key, spell(count));
    stream << (count >= 1000 ? "  (" + abbreviate(count, unit) + ")\n" : "\n");
  };
  printTotal("kernels", static_cast<double>(cost.kernels.size()), "");
  printTotal("flops", cost.flops, "");
  printTotal("parameters", cost.parameters, "");
  printTotal("matrix_parameters", cost.matrixParameters, "");
  printTotal("parameter_bytes", cost.parameterBytes, "B");
  printTotal("workspace_bytes", cost.workspaceBytes, "B");
  printTotal("activation_bytes", cost.activationBytes, "B");
  printTotal("training_state_bytes", cost.getTrainingStateBytes(), "B");
  stream << llvm::formatv("{0,-20} {1,22}\n\n", "estimated time",
                          abbreviate(getTotalSeconds(cost), "s"))
         << describeEstimate(*cost.chip) << '\n';
  for (const HostWait &wait : cost.waits)
    stream << wait.location << ": the host waits for the device "
           << (wait.count == 1 ? "once" : spell(wait.count) + " times")
           << ", to read a bound or a condition. The estimate leaves that out, "
              "and no CUDA graph can capture the call.\n";
  if (llvm::any_of(cost.kernels, [](const KernelCost &kernel) {
        return std::isnan(kernel.launches);
      }))
    stream << "A ? among the launches depends on a loop's bounds, which are no "
              "constants. The rest of a row is for one launch.\n";
  else if (std::isnan(getTotalSeconds(cost) + cost.flops + cost.parameters))
    stream << "A ? depends on a dynamic size. Give the arguments static sizes "
              "to see it.\n";
}
