//===- ScheduleMemory.cpp - A schedule's shared memory --------------------===//

#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Dialect/Tile/Utils/Windows.h"

using namespace mlir;
using namespace mlir::tc;
using llvm::divideCeilSigned;
using tile::Allocation;
using tile::Coord;
using tile::Engine;

/// The times of live ranges. A K step loads each group of copies in turn, and
/// then multiplies. Each chunk of a result takes one time from `kStores` on.
static constexpr int64_t kLoads = 0, kMmas = 1024, kReductions = kMmas + 1,
                         kStores = kMmas + 2, kEnd = INT64_MAX;
/// The most stages of a copy in a loop that holds another loop.
static constexpr int64_t kOuterStages = 2;

static int64_t align(int64_t bytes) {
  return divideCeilSigned(bytes, tile::kBufferAlignment) *
         tile::kBufferAlignment;
}

static int64_t place(ArrayRef<Allocation> allocations, int64_t consumers) {
  SmallVector<Allocation, 8> plan(allocations);
  tile::placeAllocations(plan, consumers);
  return tile::getFootprint(plan);
}

SmallVector<StepInput> tc::getStepInputs(const MatmulProblem &problem) {
  SmallVector<StepInput> inputs;
  int64_t bits = 8 * tile::getElementBytes(problem.operand);
  for (int operand : {0, 1}) {
    if (problem.hasPrologue[operand]) {
      for (const PrologueInput &input : problem.prologueInputs[operand])
        inputs.push_back({input, operand});
      continue;
    }
    for (int64_t index : llvm::seq<int64_t>(operand ? problem.products : 1))
      inputs.push_back({{.bits = bits,
                         .reader = problem.getReader(operand + index),
                         .isKMajor = problem.isKMajor[operand]},
                        operand});
  }
  return inputs;
}

KernelMemory::KernelMemory(const MatmulProblem &problem, const Chip &chip,
                           const Schedule &schedule)
    : problem(problem), chip(chip), schedule(schedule),
      wgmma(tile::usesWgmma(chip, problem.operand)), halo(schedule.readsHalo()),
      reducesInCluster(!schedule.hasTail() &&
                       addsInCluster(chip, schedule.getNumPartials())) {
  auto [m, n, k] = *schedule.tile;
  layout =
      tile::WarpTiling(chip, schedule.orient(*schedule.warps), problem.operand)
          .getAccumulatorLayout(problem.operand.getContext(),
                                schedule.orient({m, n}));
  // Split-K partials keep their order.
  if (schedule.isSwapped() !=
      (problem.isResultTransposed &&
       (schedule.hasTail() || schedule.getNumPartials() == 1)))
    layout = layout.transpose();

  int group = 0;
  for (const StepInput &input : getStepInputs(problem)) {
    if (!input.isCopied())
      continue;
    bool isHalo = halo && input.operand == 0;
    int64_t side =
        isHalo ? problem.halo->countRows(m) : (*schedule.tile)[input.operand];
    if (schedule.hasPatches() && input.operand == 0)
      side = problem.patches->countRows(m);
    // A buffer's rows are whole vectors. A prologue loads any other input.
    if (problem.hasPrologue[input.operand] &&
        (*input.isKMajor ? k : side) * input.bits % (8 * kVectorBytes) != 0)
      continue;
    Engine engine = getEngine(input, side);
    // `cp.async` cannot round to tf32, so its readers do.
    bool isRounded =
        problem.operand.isF32() && !problem.splitF32 && engine == Engine::Async;
    copies.push_back({side * k * input.bits / 8, engine, isHalo,
                      isRounded || problem.hasPrologue[input.operand], group});
    group += isHalo || problem.hasPrologue[input.operand];
  }

  if (schedule.hasPatches())
    copies.resize(1 + problem.patches->down.filter, Copy(copies.back()));
  residence = chooseResidence();
  if (residence != Residence::None)
    copies.assign(schedule.hasPatches() ? problem.patches->across.filter : 1,
                  Copy(copies.front()));

  if (!repaysSplittingOnce())
    return;
  // Each stage must have room for the low parts.
  isSplitOnce = true;
  copies.push_back(copies.back());
  if (int64_t stages = schedule.stages.value_or(kEnoughStages);
      countStages(stages, kStagingBuffers, chip.sharedBytes) < stages) {
    isSplitOnce = false;
    copies.pop_back();
  }
}

//===----------------------------------------------------------------------===//
// The K loop
//===----------------------------------------------------------------------===//

/// What `tile-select-engines` chooses for a tile of `side` rows or columns.
Engine KernelMemory::getEngine(const StepInput &input, int64_t side) const {
  int64_t k = (*schedule.tile)[2];
  int64_t row = *input.isKMajor ? k : side;
  bool suitsTma = wgmma && row * input.bits % (8 * kVectorBytes) == 0;
  // An im2col map takes a convolution's groups as further channels.
  if (input.operand == 0 && problem.taps > 0 && !schedule.hasPatches())
    suitsTma &=
        (halo ? tile::fitsIm2col(problem.halo->getPaddingWindow())
              : problem.fitsIm2col) &&
        (!problem.isGrouped() || (!problem.isKDynamic && problem.k % k == 0));
  return std::min(input.reader, suitsTma ? Engine::Tma : Engine::Async);
}

double tc::getSplitLaunchClocks(const MatmulProblem &problem,
                                const Chip &chip) {
  return getLaunchClocks(chip) +
         getMemoryClocks(chip, 2 * getOperandBytes(problem)[1]);
}

/// Whether a pass over B costs less than splitting it in each K step.
bool KernelMemory::repaysSplittingOnce() const {
  // With fewer rows, few tiles repeat the split.
  constexpr int64_t kLeastRows = 512, kLeastSide = 32;
  if (!wgmma || !problem.operand.isF32() || !problem.splitF32 ||
      !problem.mayAddLaunches || problem.isDynamic || problem.isKDynamic ||
      problem.isSideDynamic[0] || problem.isSideDynamic[1] ||
      problem.batch > 1 || problem.products > 1 || problem.taps > 0 ||
      problem.hasPrologue[1] || !problem.isKMajor[1] ||
      problem.m < kLeastRows || std::min(problem.n, problem.k) < kLeastSide ||
      schedule.isSwapped() || schedule.getNumPartials() > 1 ||
      copies.back().engine != Engine::Tma)
    return false;
  // A product takes three passes, each at half the rate of f16.
  double clocks = 6 * static_cast<double>(problem.m) *
                  static_cast<double>(problem.n * problem.k) /
                  static_cast<double>(chip.card.productsPerClock *
                                      chip.card.multiprocessors);
  return kSplitShare * clocks > getSplitLaunchClocks(problem, chip);
}

bool tc::repaysResidence(const MatmulProblem &problem, const Chip &chip,
                         Coord tile) {
  // Fewer rows do too little work for the barriers of a tile.
  constexpr int64_t kLeastRows = 64, kLeastTiles = 2, kIdleOneIn = 20;
  int64_t all = chip.card.multiprocessors,
          columns = divideCeilSigned(problem.n, tile[1]);
  return tile[0] >= kLeastRows && columns > 0 &&
         kIdleOneIn * (all % columns) <= all &&
         problem.batch * divideCeilSigned(problem.m, tile[0]) >=
             kLeastTiles * (all / columns);
}

Residence KernelMemory::chooseResidence() const {
  auto [m, n, k] = *schedule.tile;
  int64_t bytes = tile::getElementBytes(problem.operand);
  // The work must be one MMA of two copies that run ahead, and a plain
  // epilogue. All rows must have the same B.
  if (problem.k < 1 || problem.k > k || problem.isKDynamic ||
      problem.isSideDynamic[1] ||
      (problem.taps > 1 && !schedule.hasPatches()) || halo ||
      (problem.batch > 1 && !problem.batchesAreImages) ||
      problem.products > 1 || !problem.widths.empty() ||
      problem.hasPrologue[0] || problem.hasPrologue[1] || bytes > 2 ||
      needsPartialSums(problem.operand, problem.splitF32) ||
      schedule.getNumPartials() > 1 || !problem.hasElementwiseEpilogue() ||
      problem.reducesBeside[0] || problem.reducesBeside[1] ||
      problem.spannedPositions > 0 || !chip.hasAsyncCopy ||
      llvm::any_of(copies, [&](const Copy &copy) {
        return copy.engine != (wgmma ? Engine::Tma : Engine::Async);
      }))
    return Residence::None;
  if (int64_t stages = std::max<int64_t>(schedule.stages.value_or(0), 2);
      !repaysResidence(problem, chip, {m, n}) &&
      countStages(stages, 0, chip.sharedBytes) == stages)
    return Residence::None;

  // Only the first operand of a `wgmma` can be in registers.
  constexpr int64_t kSpareRegisters = 40;
  int64_t warps = llvm::product_of(*schedule.warps);
  int64_t registers = layout.getCount(tile::Owner::Register) +
                      std::max<int64_t>(problem.taps, 1) * n * k * bytes /
                          (4 * (*schedule.warps)[1] * kLanesPerWarp);
  if (wgmma && schedule.isSwapped() && problem.isKMajor[1] && bytes == 2 &&
      registers + kSpareRegisters <=
          tile::RolePlan::get(chip, schedule.getNumConsumers() * warps)
              .computeRegisters)
    return Residence::Registers;
  // A filter too large for that would leave no room for the patches of a step.
  return schedule.hasPatches() ? Residence::None : Residence::Shared;
}

int64_t KernelMemory::countTapsInStep() const {
  if (!schedule.hasPatches())
    return 1;
  return residence == Residence::None ? problem.patches->down.filter
                                      : problem.taps;
}

void KernelMemory::addResident(Plan &plan) const {
  auto [m, n, k] = *schedule.tile;
  if (residence == Residence::Shared)
    plan.push_back(Allocation::ofRing(
        1, align(n * k * tile::getElementBytes(problem.operand)), wgmma, kLoads,
        kEnd));
}

bool KernelMemory::usesTma() const {
  return problem.k > 0 && llvm::any_of(copies, [](const Copy &copy) {
           return copy.engine == Engine::Tma;
         });
}

int64_t KernelMemory::getNumConsumers() const {
  auto isAsync = [](const Copy &copy) { return copy.engine == Engine::Async; };
  return isPersistent() && llvm::none_of(copies, isAsync)
             ? schedule.getNumConsumers()
             : 1;
}

/// `wgmma` takes its second operand from shared memory only, so one that is in
/// registers passes through a buffer.
int64_t KernelMemory::getOperandBufferBytes() const {
  return (*schedule.tile)[!schedule.isSwapped()] * (*schedule.tile)[2] *
         tile::getElementBytes(problem.operand);
}

SmallVector<ArrayRef<KernelMemory::Copy>> KernelMemory::getGroups() const {
  SmallVector<ArrayRef<Copy>> groups;
  for (ArrayRef<Copy> rest = copies; !rest.empty();
       rest = rest.drop_front(groups.back().size()))
    groups.push_back(rest.take_while(
        [&](const Copy &copy) { return copy.group == rest.front().group; }));
  return groups;
}

/// A loop of one iteration is folded away.
bool KernelMemory::hasKLoop() const {
  int64_t steps =
      divideCeilSigned(problem.k, (*schedule.tile)[2]) *
      (halo ? 1 : std::max<int64_t>(problem.taps, 1) / countTapsInStep());
  return problem.isKDynamic ||
         steps > (schedule.hasTail() ? 1 : schedule.getNumPartials());
}

/// Adds what `tile-pipeline` makes of the copies. `extensible` gets the rings
/// that `tile-run-ahead` would like to keep filling during the epilogue.
void KernelMemory::addCopies(Plan &plan,
                             SmallVectorImpl<size_t> &extensible) const {
  for (ArrayRef<Copy> group : getGroups()) {
    bool isHalo = group.front().isHalo;
    int loops = hasKLoop() + (hasTapLoop() && !isHalo);
    int64_t depth = loops > 0 || isPersistent() ? *schedule.stages : 1;
    if (isHalo && hasTapLoop())
      depth = std::min(depth, kOuterStages);

    for (Engine engine : {Engine::Threads, Engine::Async, Engine::Tma}) {
      int64_t slotBytes = 0, first = kLoads + group.front().group, last = first;
      for (const Copy &copy : group) {
        if (copy.engine != engine)
          continue;
        bool isReadEarly = isHalo ? !hasTapLoop() : copy.isReadEarly;
        if (engine == Engine::Threads) {
          plan.push_back({copy.bytes, first, isReadEarly ? first : kMmas});
          continue;
        }
        slotBytes += align(copy.bytes);
        if (!isReadEarly)
          last = kMmas;
      }
      if (slotBytes == 0)
        continue;
      if (depth > 1 || engine == Engine::Tma)
        first = kLoads;
      if (depth > 1 || (engine == Engine::Tma && loops > 0))
        last = kMmas;
      if (isPersistent() && (engine == Engine::Tma || (depth > 1 && !loops)))
        last = kEnd;
      else if (isPersistent() && depth > 1 && loops == 1 && !problem.isKDynamic)
        extensible.push_back(plan.size());
      plan.push_back(Allocation::ofRing(depth, slotBytes, engine == Engine::Tma,
                                        first, last));
    }
  }

  // 3xTF32 computes its operands' low parts in registers.
  int second = !schedule.isSwapped();
  bool isComputed =
      problem.hasPrologue[second] ||
      (problem.operand.isF32() &&
       (problem.splitF32 ||
        llvm::any_of(second ? ArrayRef(copies).take_back(problem.products)
                            : ArrayRef(copies).take_front(),
                     [](const Copy &copy) { return copy.isReadEarly; })));
  if (wgmma && isComputed && !isSplitOnce)
    plan.append(second && problem.hasPrologue[1] ? problem.products : 1,
                {getOperandBufferBytes(), kMmas, kMmas});
}

//===----------------------------------------------------------------------===//
// The epilogue
//===----------------------------------------------------------------------===//

bool KernelMemory::canFetchInputs() const {
  // Split-K finishes a tile in pieces, or in another kernel.
  return !problem.fetchableBytes.empty() && usesTma() && isPersistent() &&
         (schedule.getNumPartials() == 1 || schedule.hasTail()) &&
         llvm::all_of(problem.fetchableBytes, [&](int64_t bytes) {
           return layout.getShape()[1] * bytes % kVectorBytes == 0;
         });
}

bool KernelMemory::fetchesInputs(int64_t staging) const {
  return canFetchInputs() &&
         countStages(*schedule.stages, staging, chip.sharedBytes,
                     /*withInputs=*/true) == *schedule.stages;
}

/// The ring for the inputs of the epilogue. Behind a loop it has one slot.
Allocation KernelMemory::getInputRing(int64_t stages) const {
  int64_t slotBytes = 0;
  for (int64_t bytes : problem.fetchableBytes)
    slotBytes += align(llvm::product_of(layout.getShape()) * bytes);
  return Allocation::ofRing(hasKLoop() || hasTapLoop() ? 1 : stages, slotBytes,
                            /*hasMbarriers=*/true, kLoads, kEnd);
}

/// The buffer in which `tile-split-reductions` combines the values of warps.
int64_t KernelMemory::getReductionBytes() const {
  if (finishesInSum(chip, schedule))
    return 0;
  int64_t values = 0;
  for (int dim : {0, 1})
    if (int64_t warps = (*schedule.warps)[dim];
        problem.reduces[dim] && warps > 1)
      values = std::max(values, warps * (*schedule.tile)[1 - dim]);
  // A reduction beside the GEMM has tiles of its own, and its totals then move.
  for (int side : {0, 1})
    if (problem.reducesBeside[side])
      values = std::max(values, (*schedule.tile)[side]);
  // A large relayout goes in halves.
  constexpr int64_t kPieceBytes = 16384;
  int64_t bytes = values * problem.reducedBytes;
  while (bytes > kPieceBytes)
    bytes /= 2;
  return bytes;
}

/// What `tile-stage-stores` makes of a result with elements of `bytes`.
KernelMemory::Store KernelMemory::getStore(int64_t bytes, int64_t vectorBytes,
                                           int64_t consumers) const {
  auto [m, n] = layout.getShape();
  int64_t elements =
      llvm::product_of(tile::chooseChunk(layout, bytes, consumers));
  bool isWide =
      std::min(layout.getVectorWidth(1) * bytes, vectorBytes) == kVectorBytes;
  return {m * n / elements, elements * bytes,
          !isWide && n * bytes % kVectorBytes == 0 &&
              layout !=
                  tile::getCoalescedLayout(layout.getContext(), {m, n},
                                           layout.getVectorWidth(1),
                                           llvm::product_of(*schedule.warps)),
          chip.hasTma && vectorBytes == kVectorBytes && bytes < kVectorBytes};
}

SmallVector<KernelMemory::Store> KernelMemory::getStores() const {
  // Split-K partials go to the workspace, whose rows are padded.
  if (finishesInSum(chip, schedule))
    return SmallVector<Store>(
        problem.products,
        getStore(tile::getElementBytes(getAccumulatorType(problem.operand)),
                 kVectorBytes, 1));
  return llvm::map_to_vector(problem.getAllResultBytes(), [&](int64_t bytes) {
    Store store = getStore(bytes, problem.resultVectorBytes, getNumConsumers());
    store.isStaged &= problem.isResultRowMajor;
    // TMA cannot start a store before an image.
    store.usesTma &= problem.spannedPositions == 0;
    return store;
  });
}

int64_t KernelMemory::countChunks() const {
  int64_t count = 0;
  for (int64_t bytes : problem.getAllResultBytes())
    count += llvm::product_of(layout.getShape()) /
             llvm::product_of(
                 tile::chooseChunk(layout, bytes, schedule.getNumConsumers()));
  return count;
}

/// Gives each store as many staging buffers as fit, and the reductions theirs.
void KernelMemory::addEpilogue(Plan &plan) const {
  int64_t start = kStores;
  // The buffer that a TMA store may read until the next one starts.
  std::optional<size_t> leaving;
  auto addStore = [&](const Store &store) {
    for (int64_t slots = std::min(kStagingBuffers, store.count); slots > 0;
         --slots) {
      Plan staged = plan;
      if (store.usesTma && leaving)
        staged[*leaving].last = start;
      for (int64_t slot : llvm::seq(slots)) {
        int64_t last = slot + (store.count - 1 - slot) / slots * slots;
        staged.push_back(
            {store.chunkBytes, start + slot,
             start + std::min(last + store.usesTma, store.count - 1)});
      }
      if (place(staged, getNumConsumers()) > chip.sharedBytes)
        continue;
      if (store.usesTma)
        leaving = plan.size() + (store.count - 1) % slots;
      plan = staged;
      start += store.count;
      return;
    }
  };

  SmallVector<Store> stores = getStores();
  for (size_t index : llvm::seq(stores.size() + 1)) {
    if (int64_t bytes = getReductionBytes();
        bytes &&
        index == std::min(problem.resultsBeforeReduction, stores.size())) {
      plan.push_back({bytes, start, start});
      ++start;
    }
    if (index < stores.size() && stores[index].isStaged)
      addStore(stores[index]);
  }
}

//===----------------------------------------------------------------------===//
// Totals
//===----------------------------------------------------------------------===//

int64_t KernelMemory::getBytes() const {
  Plan plan;
  SmallVector<size_t> extensible;
  if (problem.k > 0)
    addCopies(plan, extensible);
  addResident(plan);
  if (fetchesInputs())
    plan.push_back(getInputRing(*schedule.stages));
  if (reducesInCluster)
    plan.append(problem.products,
                {llvm::product_of(layout.getShape()) *
                     tile::getElementBytes(getAccumulatorType(problem.operand)),
                 kReductions, kReductions});
  else
    addEpilogue(plan);

  for (size_t ring : extensible) {
    int64_t last = std::exchange(plan[ring].last, kEnd);
    if (place(plan, getNumConsumers()) > chip.sharedBytes)
      plan[ring].last = last;
  }
  return place(plan, getNumConsumers());
}

int64_t KernelMemory::countStages(int64_t most, int64_t staging, int64_t room,
                                  bool withInputs) const {
  Plan rest;
  addResident(rest);
  if (wgmma && (problem.hasPrologue[!schedule.isSwapped()] ||
                (problem.operand.isF32() && problem.splitF32 && !isSplitOnce)))
    rest.append(problem.products,
                {align(getOperandBufferBytes()), kMmas, kMmas});
  if (int64_t bytes = getReductionBytes())
    rest.push_back({bytes, kReductions, kReductions});
  if (staging > 0) {
    for (auto [index, bytes] : llvm::enumerate(problem.getAllResultBytes())) {
      Store store = getStore(bytes, kVectorBytes, schedule.getNumConsumers());
      int64_t time = kStores + static_cast<int64_t>(index);
      rest.append(std::min(staging, store.count),
                  {store.chunkBytes, time, time});
    }
  }

  SmallVector<ArrayRef<Copy>> groups = getGroups();
  int64_t stages = most;
  for (; stages > 0; --stages) {
    // A ring that runs ahead into the next tile lives through the epilogue.
    int64_t last = (wgmma && !reducesInCluster) ||
                           (residence != Residence::None && stages > 1)
                       ? kEnd
                       : kMmas;
    Plan plan = rest;
    if (withInputs)
      plan.push_back(getInputRing(stages));
    for (ArrayRef<Copy> group : groups) {
      int64_t slotBytes = 0;
      for (const Copy &copy : group)
        slotBytes += align(copy.bytes);
      plan.push_back(Allocation::ofRing(
          group.front().isHalo ? std::min(stages, kOuterStages) : stages,
          slotBytes, wgmma, kLoads, last));
    }
    if (place(plan, reducesInCluster ? 1 : schedule.getNumConsumers()) <= room)
      break;
  }
  return stages;
}
