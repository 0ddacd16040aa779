//===- SassVisits.cpp - How often machine code runs -----------------------===//
//
// Each SASS instruction names the line of PTX that it came from, and so votes
// on how often its basic block runs. The votes disagree, since ptxas unrolls,
// hoists and predicates:
//
// - A line with four copies in a block votes for a quarter of its visits. What
//   that block has taken is no longer there for the line's other copies, and
//   the most unrolled blocks take first.
// - Memory accesses, MMAs and barriers are never hoisted or speculated. If a
//   block has such anchors, their median decides.
// - Any other block takes a low vote, but no more than flows into it, nor than
//   the iterations of its loop.
//
//===----------------------------------------------------------------------===//

#include "Sass.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// The copies of a line of PTX are the instructions with one line and opcode.
using Origin = std::pair<int64_t, StringRef>;

struct BasicBlock {
  struct Voter {
    double copies = 0;
    bool isAnchor = false, isPredicated = false;
  };

  size_t begin = 0, end = 0;
  std::map<Origin, Voter> voters;
  SmallVector<size_t> predecessors;
  /// The loops around it, and the most copies that it has of one anchor.
  int depth = 0;
  double unrolling = 0;
  bool isAnchored = false, isLoopHeader = false;
  /// ptxas moves the retries of a wait for an mbarrier to a loop of their own.
  bool isRetry = false;
  /// The header of the innermost loop around it.
  std::optional<size_t> loop;
  double visits = 0;
  /// What its predicated anchors prove, whatever seems to flow into it.
  double least = 0;
};
} // namespace

static bool isAnchor(const Instruction &instruction) {
  // ptxas gives several wgmma the line of one, so their fence votes for them.
  if (instruction.getMnemonic().ends_with("GMMA"))
    return false;
  return llvm::is_contained({"tensor", "global", "shared"},
                            instruction.getKind()) ||
         llvm::is_contained({"BAR", "SYNCS", "WARPGROUP"},
                            instruction.getMnemonic());
}

static bool endsBlock(const Instruction &instruction) {
  return instruction.target ||
         llvm::is_contained({"EXIT", "RET"}, instruction.getMnemonic());
}

static std::vector<BasicBlock> cutIntoBlocks(const Listing &sass) {
  std::vector<bool> isLeader(sass.size() + 1);
  isLeader[0] = true;
  for (auto [index, instruction] : llvm::enumerate(sass)) {
    if (endsBlock(instruction))
      isLeader[index + 1] = true;
    isLeader[instruction.target.value_or(0)] = true;
  }
  std::vector<BasicBlock> blocks;
  for (auto [index, instruction] : llvm::enumerate(sass)) {
    if (isLeader[index])
      blocks.emplace_back().begin = index;
    BasicBlock &block = blocks.back();
    block.end = index + 1;
    BasicBlock::Voter &voter =
        block.voters[{instruction.line, instruction.opcode}];
    voter = {voter.copies + 1, isAnchor(instruction), instruction.isPredicated};
    if (voter.isAnchor)
      block.unrolling = std::max(block.unrolling, voter.copies);
  }
  return blocks;
}

static void connect(MutableArrayRef<BasicBlock> blocks, const Listing &sass) {
  for (auto [index, block] : llvm::enumerate(blocks)) {
    const Instruction &last = sass[block.end - 1];
    if (index + 1 < blocks.size() && (!endsBlock(last) || last.isPredicated))
      blocks[index + 1].predecessors.push_back(index);
    size_t target = last.target.value_or(sass.size());
    if (target == sass.size())
      continue;
    size_t to = llvm::partition_point(blocks,
                                      [&](const BasicBlock &other) {
                                        return other.begin < target;
                                      }) -
                blocks.begin();
    if (to > index) {
      blocks[to].predecessors.push_back(index);
    } else if (to == index && block.end - block.begin <= 4 &&
               llvm::any_of(ArrayRef(sass).slice(target, block.end - target),
                            std::mem_fn(&Instruction::isPoll))) {
      block.isRetry = true;
    } else if (to == index && !last.isPredicated &&
               block.predecessors.empty()) {
      // This is the endless loop that ends every kernel, and never runs.
      continue;
    } else if (!blocks[index - (index > 0)].isRetry || last.isPredicated) {
      blocks[to].isLoopHeader = true;
      for (BasicBlock &inside : blocks.slice(to, index + 1 - to)) {
        ++inside.depth;
        inside.loop = std::max(inside.loop.value_or(0), to);
      }
    }
  }
}

/// The vote that `share` of `votes` lie below, or 0.
static double pick(MutableArrayRef<double> votes, double share) {
  llvm::sort(votes);
  return votes.empty() ? 0 : votes[size_t(share * double(votes.size() - 1))];
}

static void vote(BasicBlock &block, const std::map<int64_t, double> &byLine,
                 std::map<Origin, double> &taken) {
  SmallVector<double> anchors, predicatedAnchors, others;
  for (const auto &[origin, voter] : block.voters) {
    auto found = byLine.find(origin.first);
    if (found == byLine.end())
      continue;
    if (block.isRetry && taken[origin] > 0)
      return;
    double left = std::max(found->second - taken[origin], 0.0) / voter.copies;
    if (voter.isAnchor)
      (voter.isPredicated ? predicatedAnchors : anchors).push_back(left);
    else
      others.push_back(left);
  }
  // A predicated anchor is issued at least as often as its line was visited.
  block.least = pick(predicatedAnchors, 0.5);
  block.isAnchored = !anchors.empty();
  block.visits = block.isAnchored ? pick(anchors, 0.5)
                                  : std::max(block.least, pick(others, 0.25));
  for (const auto &[origin, voter] : block.voters)
    taken[origin] += block.visits * voter.copies;
}

Visits tc::carryVisits(const Listing &ptx, const Visits &visits,
                       const Listing &sass) {
  std::map<int64_t, double> byLine;
  for (auto [instruction, count] : llvm::zip_equal(ptx, visits))
    byLine[instruction.line] = std::max(byLine[instruction.line], count);

  std::vector<BasicBlock> blocks = cutIntoBlocks(sass);
  connect(blocks, sass);
  auto order = llvm::to_vector(llvm::make_pointer_range(blocks));
  llvm::sort(order, [](const BasicBlock *a, const BasicBlock *b) {
    return std::tuple(!a->isRetry, a->unrolling, a->depth, b->begin) >
           std::tuple(!b->isRetry, b->unrolling, b->depth, a->begin);
  });
  std::map<Origin, double> taken;
  for (BasicBlock *block : order)
    vote(*block, byLine, taken);

  // Every warp runs the first block once, and the first line of PTX too.
  double warps = visits.empty() ? 0 : visits[0];
  std::map<std::optional<size_t>, double> iterations{{std::nullopt, warps}};
  for (const BasicBlock &block : blocks)
    if (block.loop && (block.isAnchored || block.isLoopHeader))
      iterations[block.loop] = std::max(iterations[block.loop], block.visits);

  Visits result;
  for (BasicBlock &block : blocks) {
    double inflow = block.begin == 0 ? warps : 0;
    for (size_t predecessor : block.predecessors)
      inflow += blocks[predecessor].visits;
    if (!block.isAnchored && !block.isLoopHeader)
      block.visits =
          block.begin == 0
              ? inflow
              : std::max(block.least, std::min({block.visits, inflow,
                                                iterations[block.loop]}));
    result.resize(block.end, block.visits);
  }
  return result;
}
