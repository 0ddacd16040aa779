//===- AttentionSchedule.cpp - Tiles and splits for attention -------------===//

#include "tc/Dialect/TC/Scheduling/AttentionSchedule.h"

#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Support/Error.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using llvm::sum_of;
using tile::Coord;

/// The rows of a warp's MMA, and the K of one on 16 bits.
static constexpr int64_t kAtom = tile::kMmaAtom[0];

//===----------------------------------------------------------------------===//
// The problem
//===----------------------------------------------------------------------===//

static void describeWeights(const Attention &attention,
                            AttentionProblem &problem) {
  for (Value value : attention.getWeightsSlice()) {
    DimSet dims = attention.dims.of(value);
    Operation *op = value.getDefiningOp();
    if (!dims.contains(attention.columns) || isa_and_present<ScoresOp>(op))
      continue;
    bool isRead = !op || isa<LookupOp>(op);
    if (!dims.contains(attention.rows)) {
      if (isRead)
        problem.columnRegisters += value.getType().isInteger(64) ? 2 : 1;
      continue;
    }
    problem.readsTiles |= isRead;
    // Most tiles branch past a mask on positions.
    problem.isMasked |= isa_and_present<arith::CmpIOp>(op);
    if (isRead || value.getType().isFloat())
      problem.instructions += op ? countInstructions(op) : 1;
  }
}

/// Whether the rows of `operand` may start at multiples of 16 bytes.
static bool mayBeAligned(GroupOp group, Attention::Operand operand) {
  if (!group.isOnMemory())
    return true;
  ScratchBuilder b(group);
  Strided array =
      Strided::of(b, group.getArray(operand.getInput().getArgNumber()));
  for (size_t dim = array.getRank(); dim-- > 0;)
    if (getStaticValue(array.sizes[dim]) == 1)
      array.eraseDim(dim);
  std::optional<size_t> minor = array.getContiguousDim();
  return minor &&
         Alignment::of(array.getRowStarts(*minor), array.getElementBytes())
                 .possible == kVectorBytes;
}

AttentionProblem AttentionProblem::of(const Attention &attention) {
  GroupOp group = attention.group;
  SmallVector<OpFoldResult> sizes = group.getMixedSizes();
  auto guess = [&](unsigned dim) {
    return std::max<int64_t>(guessSize(sizes[dim]), 1);
  };
  AttentionProblem problem{getDeviceChip(group), attention.getElementType(),
                           attention.splitsF32(), attention.softmax != nullptr};
  for (Attention::Operand operand : attention.getResident())
    problem.depths.push_back(pad(guess(operand.depth)));
  for (AttendOp sum : attention.sums)
    problem.widths.push_back(pad(guess(Attention::getValues(sum).depth)));
  for (Attention::Operand operand : attention.getStreamed())
    problem.streamed.push_back(pad(guess(operand.depth)));

  for (const auto &operands :
       {attention.getResident(), attention.getStreamed()})
    for (Attention::Operand operand : operands)
      problem.isAligned &= mayBeAligned(group, operand);

  problem.rows = guess(attention.rows);
  problem.columns = guess(attention.columns);
  for (int64_t dim : ArrayRef(attention.walked).drop_back())
    problem.walks *= guess(dim);
  DimSet ofKeys = attention.dims.of(attention.getStreamed().front().value);
  for (unsigned dim : attention.getWorkDims().list()) {
    if (dim == attention.rows || dim == attention.getPartDim())
      continue;
    auto multiply = [&](int64_t &product) {
      product = std::min(product * std::min(guess(dim), tile::kMaxExtent),
                         tile::kMaxExtent);
    };
    multiply(problem.heads);
    if (isa<Attribute>(sizes[dim]))
      multiply(problem.staticHeads);
    if (!ofKeys.contains(dim))
      multiply(problem.sharers);
  }
  if (CacheOp cache = attention.cache; cache && cache.getPage())
    problem.pageSize = guess(cache.getAlong()[1]);
  describeWeights(attention, problem);
  problem.canSplit =
      attention.getPartDim() ||
      canSplitIntoPartials(group, attention.dims.of(attention.walked),
                           Attention::isTotal);
  // The tile must then not depend on the sizes of a call.
  constexpr int64_t kMany = 4096;
  if (isBatchInvariant(group))
    problem.heads = problem.rows = problem.columns = kMany;
  return problem;
}

int64_t AttentionProblem::pad(int64_t headSize) {
  return divideCeilSigned(headSize, kAtom) * kAtom;
}

int64_t AttentionProblem::getPieceWidth(int64_t width) const {
  // f32 values pass through registers, and split ones need more accumulators.
  return element.isF32() ? std::gcd<int64_t>(width, splitsF32 ? 16 : 64)
                         : width;
}

bool AttentionProblem::usesWgmma() const {
  // `wgmma` cannot transpose the f32 values, nor split its B.
  return chip.hasWgmma && !element.isF32();
}

int64_t AttentionProblem::countSharedBytes(Coord shape, int64_t stages,
                                           int64_t residentSlots) const {
  auto [height, step] = shape;
  auto count = [&](int64_t lines, ArrayRef<int64_t> lengths) {
    int64_t bytes = 0;
    for (int64_t length : lengths)
      bytes += static_cast<int64_t>(
          llvm::alignTo(lines * length * tile::getElementBytes(element),
                        tile::kBufferAlignment));
    return bytes;
  };
  int64_t bytes =
      residentSlots * count(height, depths) + stages * count(step, streamed);
  // The weights are no operand as they lie in registers.
  if (element.isF32() ? !splitsF32 : chip.findMmaSync(element)->hasQuadPairs)
    bytes += std::ssize(widths) * count(height, step);
  // A TMA ring keeps its memory, so a chunk of the result needs its own. The
  // mbarriers of each ring take up one alignment.
  if (chip.hasTma)
    bytes += std::min<int64_t>(height, 128) * 128 + 3 * tile::kBufferAlignment;
  return bytes;
}

int64_t AttentionProblem::countResidentSlots(Coord shape,
                                             int64_t stages) const {
  int64_t once = countSharedBytes(shape, stages),
          twice = countSharedBytes(shape, stages, 2);
  // Several blocks on a multiprocessor cover each other's waits.
  return chip.hasTma && 2 * once > chip.sharedBytes && twice <= chip.sharedBytes
             ? 2
             : 1;
}

//===----------------------------------------------------------------------===//
// One schedule
//===----------------------------------------------------------------------===//

namespace {
struct Candidate {
  const AttentionProblem *problem;
  Coord shape;
  int64_t warps, stages, split = 1;
  double clocks = 0;

  /// The registers of a thread for so many columns of f32.
  int64_t countRegisters(int64_t columns) const {
    return shape[0] * columns / (warps * kLanesPerWarp);
  }
  int64_t countAccumulators() const {
    return countRegisters(sum_of(problem->widths) +
                          std::ssize(problem->depths) * shape[1]);
  }
  /// With the weights of the step before.
  int64_t countOverlapRegisters() const {
    return countAccumulators() +
           countRegisters(std::ssize(problem->widths) * shape[1]) / 2;
  }
  bool overlaps() const {
    return problem->canOverlap() && stages > 1 && !problem->widths.empty() &&
           tile::hasRoomToOverlap(problem->chip, warps,
                                  countOverlapRegisters());
  }
  /// Roughly all that a thread needs.
  int64_t estimateRegisters() const;
  llvm::Error check(bool isGiven) const;
  void estimate();
  int64_t chooseBand() const;
};
} // namespace

int64_t Candidate::estimateRegisters() const {
  constexpr int64_t kAddresses = 32, kFragments = 28;
  int64_t registers =
      (overlaps() ? countOverlapRegisters() : countAccumulators()) +
      kAddresses + (problem->readsTiles ? countRegisters(shape[1]) : 0) +
      problem->columnRegisters * shape[1] / 16;
  if (problem->usesWgmma())
    return registers;
  // A second product has fragments and addresses of its own.
  registers += kFragments * (std::ssize(problem->depths) - 1);
  // So have the many copies of a step with wide heads.
  registers += std::max<int64_t>(sum_of(problem->streamed) - 256, 0) / 6;
  // Without `cp.async`, the next step's operands wait in registers.
  if (!problem->chip.hasAsyncCopy)
    registers +=
        shape[1] * sum_of(problem->streamed) / (2 * warps * kLanesPerWarp);
  if (problem->element.isF32())
    registers += countRegisters(std::max<int64_t>(shape[1], 64)) + 2 * shape[1];
  return registers + kFragments * shape[0] / (kAtom * warps);
}

bool AttentionProblem::isShortOfRegisters(ScheduleAttr schedule) const {
  constexpr int64_t kUncertainty = 16;
  Candidate candidate{this,
                      {schedule.getTile()[0], schedule.getTile()[1]},
                      schedule.getWarps()[0],
                      *schedule.getStages()};
  tile::RolePlan roles = tile::RolePlan::get(chip, candidate.warps);
  return roles.producerRegisters &&
         candidate.estimateRegisters() + kUncertainty >= roles.computeRegisters;
}

/// A schedule that was given may spill, unless its accumulators alone do.
llvm::Error Candidate::check(bool isGiven) const {
  const Chip &chip = problem->chip;
  if (shape[1] % kAtom != 0 || shape[1] > tile::kMaxWgmmaColumns)
    return makeError("the tile has {0} keys, but takes a multiple of {1} up to "
                     "{2}",
                     shape[1], kAtom, tile::kMaxWgmmaColumns);
  Chip products = chip;
  products.hasWgmma = problem->usesWgmma();
  tile::WarpTiling tiling(products, {warps, 1}, problem->element);
  for (int64_t columns : problem->widths)
    if (llvm::Error error = tiling.check({shape[0], columns}))
      return error;
  if (llvm::Error error = tiling.check(
          shape, 1, countAccumulators() - countRegisters(shape[1])))
    return error;
  if (int64_t bytes = problem->countSharedBytes(shape, stages);
      bytes > chip.sharedBytes)
    return makeError("it needs {0} bytes of shared memory, but {1} has {2}; "
                     "use fewer stages or a smaller tile",
                     bytes, chip.name, chip.sharedBytes);
  // ptxas needs far more spare registers for two `wgmma`s in each step.
  bool hasTwoSlabs = problem->usesWgmma() && shape[0] > kAtom * warps;
  if (!isGiven &&
      (hasTwoSlabs ||
       estimateRegisters() > tile::RolePlan::get(chip, warps).computeRegisters))
    return makeError("a thread would spill registers");
  return llvm::Error::success();
}

void Candidate::estimate() {
  constexpr double kSoftmax = 6, kLoopInstructions = 60, kStepLatency = 400;
  constexpr double kSharedBytesPerClock = 128, kSchedulers = 4;
  const AttentionProblem &p = *problem;
  const Card &card = p.chip.card;
  auto real = [](int64_t count) { return static_cast<double>(count); };
  auto [height, step] = shape;
  int64_t bytes = tile::getElementBytes(p.element);
  int64_t lengths = sum_of(p.depths) + sum_of(p.widths);
  int64_t rowTiles = divideCeilSigned(p.rows, height);

  // What one step of one block takes of each unit.
  double passes = p.element.isF32() ? (p.splitsF32 ? 6 : 2) : 1;
  double tensor =
      passes * real(height * step * lengths) / real(card.productsPerClock);
  // Each warp, or each warpgroup for every 64 rows, reads all of B.
  int64_t readers =
      p.usesWgmma() ? height / (kAtom * kWarpsPerWarpgroup) : warps;
  double shared =
      real(bytes * (readers * step * lengths + height * sum_of(p.depths))) /
      kSharedBytesPerClock;
  double issue = (real(height * step) * (kSoftmax + real(p.instructions)) +
                  real(p.hasSoftmax * height * sum_of(p.widths))) /
                     (kSchedulers * kLanesPerWarp) +
                 kLoopInstructions * real(warps) / kSchedulers;
  double fetched = real(bytes * step * sum_of(p.streamed));
  double memory =
      fetched * real(card.multiprocessors) *
      std::max(1 / real(card.l2BytesPerClock),
               getMemoryClocks(p.chip, 1) / real(rowTiles * p.sharers));

  int64_t blocks = p.heads * rowTiles * split;
  int64_t threads =
      tile::RolePlan::get(p.chip, warps).getBlockWarps() * kLanesPerWarp;
  int64_t resident = std::clamp<int64_t>(
      std::min(p.chip.sharedBytes / p.countSharedBytes(shape, stages),
               kRegistersPerMultiprocessor / threads / estimateRegisters()),
      1, divideCeilSigned(blocks, card.multiprocessors));
  if (p.usesWgmma() && warps > kWarpsPerWarpgroup)
    resident = 1;

  // A warp has one scheduler and one Tensor Core, and waits for its own MMAs.
  // A narrow tile of scores waits for shared memory, whatever the sums do.
  double share = real(sum_of(p.depths)) / real(lengths);
  double rereads =
      real(bytes * height * sum_of(p.depths)) / kSharedBytesPerClock;
  double products =
      std::max(tensor * share, (shared - rereads) * share + rereads) +
      std::max(tensor, shared - rereads) * (1 - share);
  double serial = (overlaps() ? std::max(products, issue) : products + issue) *
                      kSchedulers / real(warps) +
                  kStepLatency;
  double busiest = std::max({products, issue, memory});
  // The units never work fully side by side, least of all in a warp that waits.
  double exposed =
      (overlaps() ? 0.1 : 0.2) * (tensor + issue) + 0.1 * (shared + memory);
  double alone = std::max(serial, busiest + exposed) +
                 (stages == 1 ? kLoadLatency + memory : 0);
  double round = std::max({real(resident) * (busiest + exposed), alone,
                           2 * kLoadLatency / real(stages)});

  int64_t tiles = divideCeilSigned(p.columns, step);
  if (p.pageSize)
    tiles = p.columns / p.pageSize * divideCeilSigned(p.pageSize, step);
  double steps = real(divideCeilSigned(tiles, split));
  // About half of the tiles are empty, but not those that the diagonal crosses.
  if (p.isMasked && 2 * p.rows > p.columns) {
    double crossed = real(height + step - std::gcd(height, step)) / real(step);
    steps = std::min(steps, (steps + crossed) / 2);
  }
  double fixed = kLoadLatency + serial / 2;
  clocks = real(divideCeilSigned(blocks, card.multiprocessors * resident)) *
           (real(p.walks) * steps * round + fixed);
  // If every schedule spills, the one that spills least is the best.
  int64_t spilled =
      estimateRegisters() - tile::RolePlan::get(p.chip, warps).computeRegisters;
  clocks *= 1 + real(std::max<int64_t>(spilled, 0)) / 16;
  if (split > 1)
    clocks += getLaunchClocks(p.chip) +
              getMemoryClocks(p.chip, 8 * real(p.heads * split) *
                                          real(p.rows * sum_of(p.widths)));
}

/// As many heads as have their keys and values in half of the L2 cache.
int64_t Candidate::chooseBand() const {
  const AttentionProblem &p = *problem;
  int64_t bytes = p.columns * p.walks * sum_of(p.streamed) *
                  tile::getElementBytes(p.element);
  int64_t band = std::clamp<int64_t>(
      std::max<int64_t>(p.chip.card.l2Bytes / 2 / bytes, 1) * p.sharers, 1,
      std::min<int64_t>(p.staticHeads, 1024));
  while (p.staticHeads % band != 0)
    --band;
  return band;
}

//===----------------------------------------------------------------------===//
// Ranking
//===----------------------------------------------------------------------===//

static llvm::Error checkFields(const AttentionProblem &problem,
                               ScheduleAttr given) {
  if (!given.getCluster().empty() || !given.getPasses().empty() ||
      !given.getRadices().empty() || given.getStrip() ||
      given.getTensorCores() || given.getHalo() || given.getSwap() ||
      given.getTail() || !given.getEvict().empty())
    return makeError("attention has only a tile of queries and keys, stages, "
                     "warps, pingpong, split, band and early_launch");
  if (given.getTile().size() > 2)
    return makeError(
        "attention's tile has two values, the queries and the keys");
  if (!given.getWarps().empty() && given.getWarps()[1] != 1)
    return makeError("each warp of attention holds whole rows, so the second "
                     "value of 'warps' is 1, and not {0}",
                     given.getWarps()[1]);
  if (problem.staticHeads % given.getBand().value_or(1) != 0)
    return makeError("the band of {0} does not divide the {1} heads",
                     *given.getBand(), problem.staticHeads);
  if (given.getNumPartials() > 1 && !problem.canSplit)
    return makeError("a split needs more than one key, and a function that "
                     "allows a further launch");
  return llvm::Error::success();
}

static SmallVector<int64_t> getChoices(std::optional<int64_t> given,
                                       ArrayRef<int64_t> usual) {
  return given ? SmallVector<int64_t>{*given} : llvm::to_vector(usual);
}

static std::optional<int64_t> getEntry(ArrayRef<int64_t> list, size_t index) {
  return list.empty() ? std::nullopt : std::optional(list[index]);
}

/// Only a problem that leaves multiprocessors idle is worth a second launch.
static SmallVector<int64_t> getSplits(const Candidate &candidate) {
  const AttentionProblem &p = *candidate.problem;
  constexpr int64_t kLeastSteps = 2, kMostParts = 256;
  int64_t blocks = p.heads * divideCeilSigned(p.rows, candidate.shape[0]);
  SmallVector<int64_t> splits{1};
  for (int64_t waves : {1, 2, 3, 4, 6})
    if (int64_t parts = std::min({waves * p.chip.card.multiprocessors / blocks,
                                  p.columns / candidate.shape[1] / kLeastSteps,
                                  kMostParts});
        p.canSplit && parts > splits.back())
      splits.push_back(parts);
  return splits;
}

static bool canStagger(const Candidate &candidate) {
  return candidate.overlaps() && candidate.warps > kWarpsPerWarpgroup;
}

llvm::Expected<SmallVector<ScheduleAttr>>
tc::rankAttentionSchedules(const AttentionProblem &problem, ScheduleAttr given,
                           size_t count) {
  MLIRContext *context = problem.element.getContext();
  if (!given)
    given = Schedule().getAttr(context);
  if (llvm::Error error = checkFields(problem, given))
    return std::move(error);

  SmallVector<Candidate> candidates;
  std::string reason;
  auto consider = [&](Candidate candidate, bool maySpill) {
    llvm::Error error = candidate.check(maySpill);
    if (!error && given.isPingpong() && !canStagger(candidate))
      error = makeError("pingpong needs wgmma, rows that start at multiples of "
                        "16 bytes, two warpgroups or more, two stages, and "
                        "registers for the weights of two steps");
    // The first candidate is the smallest, so its reason is the telling one.
    if (std::string text = llvm::toString(std::move(error)); !text.empty()) {
      reason = reason.empty() ? text : reason;
      return;
    }
    for (int64_t split : getChoices(given.getSplit(), getSplits(candidate))) {
      candidate.split = split;
      candidates.emplace_back(candidate).estimate();
    }
  };
  for (bool maySpill : {false, true}) {
    if (!candidates.empty())
      break;
    reason.clear();
    for (int64_t warps :
         getChoices(getEntry(given.getWarps(), 0),
                    problem.usesWgmma() ? ArrayRef<int64_t>({4, 8, 12})
                                        : ArrayRef<int64_t>({1, 2, 4, 8})))
      for (int64_t height : getChoices(getEntry(given.getTile(), 0),
                                       {kAtom * warps, 2 * kAtom * warps}))
        for (int64_t step : getChoices(getEntry(given.getTile(), 1),
                                       {16, 32, 48, 64, 80, 96, 128}))
          for (int64_t stages : getChoices(given.getStages(), {1, 2, 3, 4}))
            consider({&problem, {height, step}, warps, stages}, maySpill);
  }
  if (candidates.empty())
    return makeError("{0}", reason);

  llvm::sort(candidates, [](const Candidate &a, const Candidate &b) {
    return std::tie(a.clocks, a.stages, a.split, a.warps, a.shape) <
           std::tie(b.clocks, b.stages, b.split, b.warps, b.shape);
  });
  return llvm::map_to_vector(
      ArrayRef(candidates).take_front(count), [&](const Candidate &best) {
        return ScheduleAttr::get(
            context, best.shape, best.stages, {best.warps, 1}, /*cluster=*/{},
            given.getBand().value_or(best.chooseBand()), /*passes=*/{},
            /*radices=*/{}, /*strip=*/std::nullopt, /*tensor_cores=*/{},
            /*halo=*/{}, /*swap=*/{},
            given.getPingpong() ? given.getPingpong()
                                : BoolAttr::get(context, canStagger(best)),
            best.split, /*tail=*/std::nullopt, given.getEarlyLaunch(),
            /*evict=*/{});
      });
}
