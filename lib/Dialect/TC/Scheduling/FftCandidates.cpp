//===- FftCandidates.cpp - Schedules worth timing -------------------------===//

#include "tc/Dialect/TC/Scheduling/FftCandidates.h"

#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

/// `best` with one decision changed, of those that `given` leaves open. The
/// planner chooses anew what depends on it.
static SmallVector<Choice> getNeighbours(const Choice &best,
                                         const Choice &given) {
  SmallVector<Choice> choices;
  auto add = [&]() -> Choice & {
    Choice &choice = choices.emplace_back(best);
    choice.warps = given.warps;
    choice.stages = given.stages;
    return choice;
  };
  for (auto field : {&Choice::strip, &Choice::warps}) {
    if (given.*field || !(best.*field))
      continue;
    if (field != &Choice::warps || *best.warps * 2 <= kMaxWarpsPerBlock)
      add().*field = *(best.*field) * 2;
    if (*(best.*field) > 1)
      add().*field = *(best.*field) / 2;
  }
  if (!given.stages)
    add().stages = best.stages == 1 ? 2 : 1;
  if (given.radices.empty() && best.passes.size() == 1) {
    // A real transform may be packed into half as many points.
    for (const Factors &set : getRadixSets(llvm::product_of(best.radices),
                                           best.tensorCores.value_or(false)))
      if (!std::ranges::is_permutation(set, best.radices))
        add().radices = set;
  }
  return choices;
}

FailureOr<SmallVector<ScheduleAttr>> fft::listSchedules(GroupOp op,
                                                        size_t count) {
  ScratchBuilder b(op);
  Problem problem = Nest::of(b, op).problem;
  FailureOr<Plan> best = planOrDiagnose(op, problem);
  if (failed(best))
    return failure();

  SetVector<ScheduleAttr> schedules;
  schedules.insert(getSchedule(op, best->getChoice()));
  Choice given = llvm::cantFail(getChoice(op.getScheduleAttr()));
  SmallVector<Choice> choices = getNeighbours(best->getChoice(), given);
  if (!given.tensorCores && problem.suitsTensorCores())
    choices.insert(choices.begin(), given)->tensorCores =
        !best->passes.front().block.tensorCores;
  for (const Choice &choice : choices) {
    if (schedules.size() >= count)
      break;
    if (std::optional<Plan> plan = llvm::expectedToOptional(
            makePlan(problem, getDeviceChip(op), choice)))
      schedules.insert(getSchedule(op, plan->getChoice()));
  }
  return SmallVector<ScheduleAttr>(schedules.getArrayRef());
}
