//===- Rule.cpp - When two groups share a kernel --------------------------===//

#include "tc/Dialect/TC/Fusion/Rule.h"

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Ragged.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

/// The most ops between a producer with several users and a consumer, which
/// keeps the time linear in the program.
static constexpr size_t kMaxDistance = 1024;

//===----------------------------------------------------------------------===//
// Further results
//===----------------------------------------------------------------------===//

/// The ops between `producer` and `consumer` that need the producer, in order.
/// It fails if the consumer needs one of them.
static llvm::Expected<SetVector<Operation *>>
findUsersBetween(GroupOp producer, GroupOp consumer) {
  SetVector<Operation *> dependents;
  auto needs = [&](Operation *op, Operation *also) {
    return op
        ->walk([&](Operation *nested) {
          return llvm::any_of(nested->getOperands(),
                              [&](Value operand) {
                                Operation *maker = operand.getDefiningOp();
                                return maker && (maker == also ||
                                                 dependents.contains(maker));
                              })
                     ? WalkResult::interrupt()
                     : WalkResult::advance();
        })
        .wasInterrupted();
  };
  size_t distance = 0;
  for (Operation *op = producer->getNextNode(); op != consumer;
       op = op->getNextNode()) {
    if (++distance > kMaxDistance)
      return makeError("the producer has other users, and is far away");
    if (needs(op, producer))
      dependents.insert(op);
  }
  if (needs(consumer, nullptr))
    return makeError("the consumer also needs the producer through another op");
  return dependents;
}

/// Stores are coalesced only if all results order their dimensions alike.
static bool haveOneOrder(GroupOp group) {
  GroupDims dims(group);
  auto order = [&](unsigned result, DimSet shared) {
    return llvm::filter_to_vector(
        group.getResultDims(result),
        [&](int64_t dim) { return shared.contains(dim); });
  };
  for (unsigned first : llvm::seq(group.getNumOutputs()))
    for (unsigned second : llvm::seq(first))
      if (DimSet shared = dims.ofResult(first) & dims.ofResult(second);
          order(first, shared) != order(second, shared))
        return false;
  return true;
}

//===----------------------------------------------------------------------===//
// Fitting and paying
//===----------------------------------------------------------------------===//

size_t tc::countArrays(GroupOp group) {
  return group.getNumOutputs() +
         llvm::divideCeil(getTables(group).size(), kTablesPerArray) +
         llvm::count_if(group.getBody()->getArguments(),
                        [](BlockArgument each) { return !isFetched(each); });
}

int64_t tc::getLength(GroupOp group) {
  int64_t length = 0;
  for (Operation &member : group.getBody()->without_terminator())
    length += std::max<int64_t>(countInstructions(&member), 1);
  return length;
}

/// Gives the merged group the schedule and the location of the part that it is
/// built around.
static llvm::Error inherit(GroupOp merged, GroupOp consumer, GroupOp producer) {
  // A schedule may decide the strategy.
  merged.setScheduleAttr(
      producer.getSchedule().value_or(consumer.getScheduleAttr()));
  const KernelStrategy *strategy = &getStrategy(merged);
  bool isStreaming = strategy == &getStreamingStrategy();
  std::optional<ScheduleAttr> schedule;
  for (GroupOp part : {consumer, producer}) {
    ScheduleAttr own = part.getScheduleAttr();
    bool leads = &getStrategy(part) == strategy;
    if (!own && (isStreaming || !leads))
      continue;
    if (!leads || schedule.value_or(own) != own)
      return makeError("the two have different schedules");
    schedule = own;
    if (!isStreaming)
      merged->setLoc(part.getLoc());
  }
  merged.setScheduleAttr(schedule.value_or(nullptr));
  return llvm::Error::success();
}

/// Whether the kernel of `group` can end its loop after each row's last term.
static bool isRagged(GroupOp group) {
  return sweeps(group) && !fetches(group) &&
         &getStrategy(group) == &getStreamingStrategy() &&
         findRaggedEnd(group, GroupDims(group));
}

static llvm::Error checkFits(const Merged &merged, GroupOp consumer,
                             GroupOp producer) {
  GroupOp group = merged.group;
  if (llvm::Error error = inherit(group, consumer, producer))
    return error;
  if (countArrays(group) > kMaxArrays &&
      group.getMaps().size() + getTables(group).size() >
          consumer.getMaps().size() + getTables(consumer).size())
    return makeError("the kernel would take more than {0} tensors", kMaxArrays);
  if (!getStrategy(group).storesResultsApart() && !haveOneOrder(group))
    return makeError("the results would lie in different orders");
  if ((isRagged(consumer) || isRagged(producer)) && !isRagged(group))
    return makeError("a ragged reduction would run over all of its loop");
  // A strategy prices the repeats of a reduction that it holds beside its own
  // work. Nothing prices repeats of that work itself.
  if (merged.repeatsProducer && &getStrategy(group) == &getStrategy(producer) &&
      llvm::any_of(producer.getPrimitives(), [](PrimitiveOpInterface each) {
        return !each.getAlong().empty();
      }))
    return makeError("the consumer reads each element many times, which would "
                     "repeat the producer's work");
  return checkGroup(group);
}

static llvm::Error checkPays(GroupOp merged, GroupOp consumer, GroupOp producer,
                             double saved, Overheads &overheads) {
  llvm::Expected<double> added = overheads.estimate(merged);
  if (!added)
    return added.takeError();
  for (GroupOp part : {consumer, producer})
    if (*added > saved)
      *added -= llvm::expectedToOptional(overheads.estimate(part)).value_or(0);
  if (*added <= saved)
    return llvm::Error::success();
  double clocksPerMicrosecond = getChip(merged).card.gigahertz * 1000;
  return makeError("by an estimate it would add {0:F1} us, and save {1:F1} us",
                   *added / clocksPerMicrosecond, saved / clocksPerMicrosecond);
}

/// Whether a merge is sure to cost something, which spares its estimate.
static bool addsWork(GroupOp consumer, GroupOp producer, unsigned edge) {
  return (isFetched(consumer.getBody()->getArgument(edge)) &&
          !isRematerializable(producer)) ||
         ((sweeps(consumer) || sweeps(producer)) &&
          &getStrategy(consumer) != &getStrategy(producer) &&
          !isElementwise(producer));
}

/// The clocks of a launch, and of `bytes` of traffic.
static double estimateSaving(GroupOp group, double bytes) {
  const Chip &chip = getChip(group);
  return getLaunchClocks(chip) + kLoadLatency + getMemoryClocks(chip, bytes);
}

/// The merged group, if it fits and costs no more than the clocks `saved`.
static llvm::Expected<Merged> tryMerge(GroupOp consumer, GroupOp producer,
                                       const Link &link, double saved,
                                       Overheads &overheads) {
  if (!isRematerializable(producer) &&
      producer->getBlock() != consumer->getBlock())
    return makeError("a loop or a branch lies between the two");
  if (int64_t added = getLength(producer);
      added > 0 && getLength(consumer) + added > kMaxLength)
    return makeError(
        "the kernel would have more than {0} instructions for each element",
        kMaxLength);
  if (!link.kept.empty()) {
    if (llvm::any_of(getTables(consumer), [&](Value table) {
          return table.getDefiningOp() == producer;
        }))
      return makeError("the consumer also reads the producer at other indices");
    if (goesToSlice(consumer))
      return makeError("a result that is computed into a slice must be its "
                       "kernel's only one");
    if (llvm::Error error = findUsersBetween(producer, consumer).takeError())
      return std::move(error);
  }

  llvm::Expected<Merged> merged = mergeGroups(consumer, producer, link);
  if (!merged)
    return merged;
  llvm::Error error = checkFits(*merged, consumer, producer);
  if (!error)
    error = checkPays(merged->group, consumer, producer, saved, overheads);
  if (!error)
    return merged;
  merged->group.erase();
  return std::move(error);
}

llvm::Expected<Merged> tc::tryFusion(GroupOp consumer, unsigned edge,
                                     FusionPhase phase, Overheads &overheads) {
  auto producer = consumer.getIns()[edge].getDefiningOp<GroupOp>();

  bool isCopied = isRematerializable(producer);
  SmallVector<unsigned> edges;
  for (auto [index, input] : llvm::enumerate(consumer.getIns()))
    if (index == edge || (!isCopied && input.getDefiningOp() == producer))
      edges.push_back(index);
  auto kept = llvm::filter_to_vector(producer.getResults(), [&](Value result) {
    return !isCopied && llvm::any_of(result.getUsers(), [&](Operation *user) {
      return user != consumer;
    });
  });

  // A transpose takes its producer only in the second phase. Before that, the
  // producer may become an epilogue of a kernel that could not transpose.
  if (phase == FusionPhase::Free &&
      (!kept.empty() || (isRematerializable(consumer) && !isCopied) ||
       addsWork(consumer, producer, edge)))
    return makeError("it is not free");
  // The intermediate no longer has to reach memory before the consumer starts.
  double saved = 0;
  if (phase == FusionPhase::Paying && (!isCopied || producer->hasOneUse()))
    saved = estimateSaving(consumer,
                           guessBytes(consumer, edge) * (kept.empty() ? 2 : 1));
  return tryMerge(consumer, producer, {edges, kept}, saved, overheads);
}

llvm::Expected<Merged> tc::trySiblingFusion(GroupOp later, GroupOp earlier,
                                            unsigned input,
                                            Overheads &overheads) {
  auto isEarlier = [&](Value tensor) {
    return tensor.getDefiningOp() == earlier;
  };
  auto kept = llvm::filter_to_vector(
      earlier.getResults(), [](Value result) { return !result.use_empty(); });
  if (kept.empty() || llvm::any_of(later.getIns(), isEarlier))
    return makeError("the two are no siblings");
  if (goesToSlice(earlier))
    return makeError("the earlier one is computed into a slice");
  return tryMerge(later, earlier, {{}, kept, later.getIns()[input]},
                  estimateSaving(later, guessBytes(later, input)), overheads);
}

void tc::commitFusion(const Merged &merged, GroupOp consumer,
                      GroupOp producer) {
  if (merged.replaces.back().getDefiningOp() == producer) {
    SetVector<Operation *> users =
        llvm::cantFail(findUsersBetween(producer, consumer));
    for (Operation *op : llvm::reverse(users))
      op->moveAfter(consumer);
  }
  for (auto [old, result] :
       llvm::zip(merged.replaces, merged.group->getResults()))
    Value(old).replaceAllUsesWith(result);

  bool isCopied = isRematerializable(producer);
  SmallVector<Value> operands(consumer.getOperands());
  consumer.erase();
  // The merged group has the producer's side effects now.
  if (!isCopied) {
    llvm::erase_if(operands, [&](Value operand) {
      return operand.getDefiningOp() == producer;
    });
    llvm::append_range(operands, producer.getOperands());
    producer.erase();
  }
  eraseUnused(operands);
}

void tc::eraseUnused(ValueRange values) {
  SetVector<Operation *> worklist;
  auto push = [&](ValueRange operands) {
    for (Value operand : operands)
      if (Operation *producer = operand.getDefiningOp())
        worklist.insert(producer);
  };
  push(values);
  while (!worklist.empty()) {
    Operation *next = worklist.pop_back_val();
    if (!isOpTriviallyDead(next))
      continue;
    push(next->getOperands());
    if (auto group = dyn_cast<GroupOp>(next))
      push(getTables(group).getArrayRef());
    next->erase();
  }
}
