//===- Counts.cpp - What the emulator says of a profiled launch -----------===//

#include "Counts.h"

#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tc;
namespace json = llvm::json;

namespace {
/// [line, opcode, target or -1, flops, wavefronts, asynchronous bytes].
struct Row {
  Instruction instruction;
  LaunchCounts::Work work{};
};
} // namespace

static bool fromJSON(const json::Value &value, Row &row, json::Path path) {
  const json::Array *cells = value.getAsArray();
  if (!cells || cells->size() != 6) {
    path.report("expected an array of 6");
    return false;
  }
  auto read = [&](unsigned index, auto &into) {
    return json::fromJSON((*cells)[index], into, path.index(index));
  };
  int64_t target = -1;
  bool isValid = read(0, row.instruction.line) &&
                 read(1, row.instruction.opcode) && read(2, target) &&
                 read(3, row.work.flops) && read(4, row.work.wavefronts) &&
                 read(5, row.work.asyncBytes);
  if (target >= 0)
    row.instruction.target = target;
  return isValid;
}

static bool readCode(const json::Array &code, LaunchCounts &counts,
                     json::Path path) {
  for (auto [index, value] : llvm::enumerate(code)) {
    Row row;
    if (!fromJSON(value, row, path.index(index)))
      return false;
    counts.ptx.push_back(std::move(row.instruction));
    counts.work.push_back(row.work);
  }
  return true;
}

static bool readBlocks(const json::Array &all, LaunchCounts &counts,
                       json::Path path) {
  for (auto [index, value] : llvm::enumerate(all)) {
    LaunchCounts::Blocks &blocks = counts.blocks.emplace_back();
    json::ObjectMapper members(value, path.index(index));
    if (!members || !members.map("count", blocks.count) ||
        !members.map("visits", blocks.visits))
      return false;
    if (blocks.count < 1 || blocks.visits.size() != counts.ptx.size()) {
      path.index(index).report("expected visits for each instruction");
      return false;
    }
  }
  return true;
}

llvm::Expected<LaunchCounts> LaunchCounts::parse(const json::Value &launch) {
  const json::Object *object = launch.getAsObject();
  const json::Array *code = object ? object->getArray("code") : nullptr;
  const json::Array *blocks = object ? object->getArray("blocks") : nullptr;
  if (!code || !blocks || blocks->empty())
    return llvm::createStringError(
        "it was not profiled; set TC_EMULATOR_PROFILE before the launch");

  LaunchCounts counts;
  json::Path::Root root("launch");
  json::Path path(root);
  json::ObjectMapper members(launch, path);
  std::vector<int> block;
  double read = 0, written = 0;
  if (!members.map("kernel", counts.kernel) || !members.map("block", block) ||
      !members.map("most_blocks_per_sm", counts.mostBlocksPerSm) ||
      !members.map("distinct_bytes_read", read) ||
      !members.map("distinct_bytes_written", written) ||
      !readCode(*code, counts, path.field("code")) ||
      !readBlocks(*blocks, counts, path.field("blocks")))
    return root.getError();

  int64_t threads = 1;
  for (int side : block)
    threads = std::clamp<int64_t>(threads * side, 1,
                                  kMaxWarpsPerBlock * kLanesPerWarp);
  counts.warpsPerBlock = llvm::divideCeilSigned(threads, kLanesPerWarp);
  counts.distinctBytes = read + written;
  return counts;
}
