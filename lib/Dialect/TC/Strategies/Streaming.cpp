//===- Streaming.cpp - Kernels that memory bounds -------------------------===//
//
// Each piece of work is one tile of the results. If the group sweeps rows, it
// is a few whole rows. Rows that fit the registers are read once. Along longer
// ones the tile steps once for each reduction that needs the one before, unless
// that is an online sum, and once to store.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/StreamingSchedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

/// Each round of sweeps computes again all that comes before it. With this
/// limit, a chain of softmaxes has code in proportion to its length.
static constexpr unsigned kMaxRounds = 4;
/// What an access costs, in its bytes, where neighbouring threads are not
/// neighbours in memory.
static constexpr double kScatterPenalty = 4;

/// The dimension that the kernel's columns will follow: the contiguous one of
/// the swept input with the most dimensions.
static std::optional<unsigned> guessColumns(GroupOp group,
                                            const GroupDims &dims) {
  std::optional<unsigned> columns;
  size_t most = 0;
  for (BlockArgument element : group.getBody()->getArguments()) {
    DimSet own = dims.of(element);
    if (own.meets(dims.getSwept()) && own.size() > most) {
      most = own.size();
      columns = getMinorDim(group, element.getArgNumber());
    }
  }
  return columns;
}

/// For a block that loops along one misaligned row: by how many elements that
/// row starts after a multiple of 16 bytes. Null for any other block.
static Value findLead(GroupKernel &kernel, const StreamingSpace &space,
                      TileScope &scope) {
  // The order of a sum would depend on the row's place in the batch.
  unsigned row = scope.axes[1];
  if (space.swept != DimSet{row} || scope.shape[0] != 1 ||
      scope.shape[1] % kVectorBytes != 0 || scope.getUncovered({row}).empty() ||
      isBatchInvariant(kernel.group) ||
      llvm::any_of(kernel.group.getPrimitives(), [](PrimitiveOpInterface each) {
        return each.sweeps() && !each.isDecomposable();
      }))
    return {};

  // The tiles follow the array with the most dimensions, of those that need it.
  const Strided *followed = nullptr;
  int64_t most = 0, narrowest = kVectorBytes;
  for (auto [index, array] : llvm::enumerate(space.arrays)) {
    if (!space.has(index, row) || getStaticValue(array.strides[row]) != 1)
      continue;
    narrowest = std::min(narrowest, array.getElementBytes());
    SmallVector<Value> counts = array.getRowStarts(row);
    counts.push_back(array.sizes[row]);
    Alignment alignment = Alignment::of(counts, array.getElementBytes());
    int64_t rank = llvm::count_if(
        space.order, [&](unsigned dim) { return space.has(index, dim); });
    if (rank > most &&
        (kernel.site.isAligned() ? alignment.possible : alignment.proven) <
            kVectorBytes)
      std::tie(followed, most) = std::pair(&array, rank);
  }
  if (!followed)
    return {};

  int64_t vector = kVectorBytes / narrowest;
  auto getResidue = [&](Value count) -> tile::Int {
    return {scope.b, kernel.getSize(scope.b, tile::Int(kernel.host, count) &
                                                 (vector - 1))};
  };
  tile::Int start = getResidue(followed->offset);
  for (unsigned dim : ArrayRef(space.order).drop_back())
    start = start + getResidue(followed->strides[dim]) * scope.getIndex(dim);
  // An empty row takes no step.
  return (start % vector).minSigned(kernel.getSize(scope.b, space.sizes[row]));
}

namespace {
class Streaming : public KernelStrategy {
public:
  llvm::Error check(GroupOp group) const override {
    GroupDims dims(group);
    DimSet swept = dims.getSwept();
    std::optional<std::array<unsigned, 2>> axes;
    for (PrimitiveOpInterface primitive : group.getPrimitives()) {
      DimSet along = dims.of(primitive.getAlong());
      if (primitive.sweeps() && !along.empty() &&
          (along != swept || (swept.size() > 1 && !primitive.isDecomposable())))
        return makeError("a kernel's reductions and scans must all run along "
                         "the same dimensions");
      if (auto own = primitive.getRequiredAxes();
          own && std::exchange(axes, own).value_or(*own) != *own)
        return makeError("two ops need their tiles along different dimensions");
    }
    if (axes &&
        (swept.contains({(*axes)[0], (*axes)[1]}) ||
         llvm::any_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
           return each.sweeps() && !each.isDecomposable();
         })))
      return makeError("two ops need their tiles along different dimensions");
    DimSet work = dims.ofResults() - swept;
    if (llvm::Error error = checkResults(group, work))
      return error;
    for (Operation *member : getUnusedEffects(group))
      if (!(work | swept).contains(dims.of(member->getResult(0))))
        return makeError("an assertion is not on the way to a result");
    return llvm::Error::success();
  }

  llvm::Expected<double> estimateOverhead(GroupOp group) const override {
    GroupDims dims(group);
    DimSet swept = dims.getSwept();
    if (group.getSchedule() && group.getSchedule()->getNumPartials() > 1 &&
        !canSplitIntoPartials(group, swept))
      return makeError("the kernel could not have its schedule's 'split'");
    double scattered = 0;
    for (PrimitiveOpInterface primitive : group.getPrimitives())
      for (Value operand : primitive->getOperands())
        if (BlockArgument element = asInput(operand);
            element && primitive.fetchesOperands() &&
            group.getMap(element.getArgNumber()).getResults().back() !=
                getAffineDimExpr(primitive.getAlong().back(),
                                 group.getContext()))
          scattered += guessBytes(group, element.getArgNumber());
    Chip chip = getDeviceChip(group);
    if (swept.empty())
      return getMemoryClocks(chip, kScatterPenalty * scattered);

    std::optional<unsigned> columns = guessColumns(group, dims);
    bool isContiguous = !columns || swept.contains(*columns);
    int64_t length = group.getStaticSizes()[swept.list().front()];
    bool loops = swept.size() > 1 || ShapedType::isDynamic(length) ||
                 length > getLongestHeldRow(isContiguous);
    unsigned rounds = 0;
    for (Value value : group.getYielded())
      rounds = std::max(rounds, dims.getRound(value));
    if (loops && rounds > kMaxRounds)
      return makeError(
          "the rows do not fit the registers, and the kernel would "
          "compute them more than {0} times over",
          kMaxRounds + 1);
    // What is fused must not depend on the size of the batch.
    if (isBatchInvariant(group))
      return 0;

    // A kernel that sweeps does not transpose.
    for (unsigned result : llvm::seq(group.getNumOutputs()))
      if (unsigned array = group.getIns().size() + result;
          columns && dims.ofResult(result).meets(swept) &&
          dims.ofResult(result).contains(*columns) &&
          getMinorDim(group, array) != columns)
        scattered += guessBytes(group, array);

    double blocks = guessElements(group, dims.ofResults() - swept) /
                    (isContiguous ? 1 : kLanesPerWarp);
    double idle = loops && !canSplitIntoPartials(group, swept)
                      ? estimateIdleClocks(chip, guessBytes(group), blocks)
                      : 0;
    // To spread the rows over blocks would take two launches for each round.
    return getMemoryClocks(chip, kScatterPenalty * scattered) +
           std::max(idle - 2 * rounds * getLaunchClocks(chip), 0.0);
  }

  /// Rows of a dynamic length get a copy for each bound, and one for the rest.
  Variants specialize(GroupOp group) const override {
    ScratchBuilder b(group);
    StreamingSpace space(b, group);
    Variants variants{space.row.value_or(0)};
    for (int64_t bound : getShortRowBounds(group, space))
      variants.ranges.push_back({bound, nullptr});
    variants.ranges.push_back({INT64_MAX, nullptr});
    return variants;
  }

  FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t /*count*/) const override {
    ScratchBuilder b(group);
    FailureOr<ScheduleAttr> only =
        completeStreamingSchedule(group, StreamingSpace(b, group));
    if (failed(only))
      return failure();
    return SmallVector<ScheduleAttr>{*only};
  }

  GroupOp prepare(GroupOp group) const override {
    int64_t count = group.getSchedule()->getNumPartials();
    if (count == 1 || findPartials(group))
      return nullptr;
    return splitIntoPartials(group, GroupDims(group).getSwept(),
                             Builder(group).getIndexAttr(count));
  }

  LogicalResult emit(GroupOp group, LaunchSite &site) const override {
    StreamingSpace space(site.b, group);
    FailureOr<ScheduleAttr> schedule = completeStreamingSchedule(group, space);
    if (failed(checkSizes(group.getLoc(), space.sizes)) || failed(schedule))
      return failure();
    group.setScheduleAttr(*schedule);
    auto partials = findPartials(group);
    if (schedule->getNumPartials() !=
        (partials ? group.getStaticSizes()[partials->first] : 1))
      return group.emitOpError("needs the partial results that "
                               "tc-select-schedule gives it for its 'split'");

    GroupKernel kernel(site, group, space,
                       !space.swept.empty() ? "_reduce"
                       : fetches(group)     ? "_pad"
                                            : "_elementwise");
    kernel.isTiledForSweeps = true;
    tile::Coord shape{schedule->getTile()[0], schedule->getTile()[1]};
    SmallVector<Value> extents, place;
    for (unsigned dim : space.order) {
      if (dim == space.row)
        continue;
      kernel.shared.insert(dim);
      extents.push_back(kernel.countTiles(dim, shape));
    }
    const ValueRange work = kernel.beginWork(extents);
    auto next = work.begin();
    for (unsigned dim : space.order)
      place.push_back(dim == space.row ? Value() : *next++);
    TileScope scope(kernel, shape, place);
    scope.peel(findLead(kernel, space, scope));
    scope.emitResults();
    kernel.launch();
    return success();
  }
};
} // namespace

const KernelStrategy &tc::getStreamingStrategy() {
  static const Streaming strategy;
  return strategy;
}
