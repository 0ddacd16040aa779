//===- Strategy.cpp - Kernels that slide a window down an image -----------===//

#include "tc/Dialect/TC/Strategies/Gemm/Strategy.h"
#include "tc/Dialect/TC/Strategies/Strips.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

static LogicalResult verifyFields(GroupOp group) {
  ScheduleAttr given = group.getScheduleAttr();
  if (given && (hasGemmFields(given) || !given.getPasses().empty() ||
                !given.getRadices().empty() || given.getTensorCores() ||
                given.getTile().size() > 2))
    return emitError(group.getLoc(),
                     "impossible schedule: beside a strip it can have only "
                     "stages, warps, early_launch, and a tile of pixels and "
                     "channels");
  return success();
}

/// For a problem that `suitsStrips`, so that some schedule fits.
static ScheduleAttr chooseSchedule(const Gemm &gemm,
                                   const StripProblem &problem) {
  return llvm::cantFail(rankStripSchedules(problem,
                                           getDeviceChip(gemm.getGroup()),
                                           /*given=*/nullptr, /*count=*/1))
      .front();
}

/// A wide tile takes the fewest instructions, but would pad a narrow image.
static Variants specializeWidth(const Gemm &gemm, StripProblem problem) {
  Variants variants{static_cast<unsigned>(gemm.getWindow().getAlong()[2])};
  ScheduleAttr forAny = chooseSchedule(gemm, problem);
  const tile::WindowDim &across = problem.across;
  // These hold the later stages of a network on images of 224 pixels.
  for (int64_t widest : {16, 32, 56}) {
    problem.widest = widest;
    if (int64_t pixels =
            widest * across.stride - across.before - across.getOverhang();
        pixels > 0)
      variants.ranges.push_back({pixels, chooseSchedule(gemm, problem)});
  }
  variants.ranges.push_back({INT64_MAX, forAny});
  return variants;
}

/// Few images need short strips and small tiles to fill the card.
static Variants specializeBatch(const Gemm &gemm, StripProblem problem) {
  Variants variants{static_cast<unsigned>(gemm.getWindow().getAlong()[0])};
  for (auto [last, likely] :
       {std::pair<int64_t, int64_t>(6, 2), {48, 20}, {INT64_MAX, 192}}) {
    problem.likelyImages = likely;
    variants.ranges.push_back({last, chooseSchedule(gemm, problem)});
  }
  return variants;
}

namespace {
/// The group is that of an implicit GEMM, and has the same tuning record.
class StripStrategy : public KernelStrategy {
public:
  llvm::Error check(GroupOp group) const override {
    if (llvm::any_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
          return !each.fetchesOperands();
        }))
      return makeError("a convolution with a strip needs an elementwise "
                       "epilogue");
    return getGemmStrategy().check(group);
  }

  llvm::Expected<double> estimateOverhead(GroupOp) const override { return 0; }

  Variants specialize(GroupOp group) const override {
    Gemm gemm(group);
    std::optional<StripProblem> problem =
        llvm::expectedToOptional(StripProblem::of(gemm));
    if (!problem || group.getSchedule())
      return {};
    if (ShapedType::isDynamic(problem->width))
      return specializeWidth(gemm, *problem);
    if (ShapedType::isDynamic(problem->images))
      return specializeBatch(gemm, *problem);
    return {};
  }

  FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t count) const override {
    if (failed(verifyFields(group)))
      return failure();
    llvm::Expected<StripProblem> problem = StripProblem::of(Gemm(group));
    if (!problem)
      return emitError(group.getLoc(), "impossible schedule: for a strip, ")
             << llvm::toString(problem.takeError());
    llvm::Expected<SmallVector<ScheduleAttr>> ranked = rankStripSchedules(
        *problem, getDeviceChip(group), group.getScheduleAttr(), count);
    if (!ranked)
      return emitError(group.getLoc(), "impossible schedule: ")
             << llvm::toString(ranked.takeError());
    return *ranked;
  }

  std::optional<ProblemNames> nameProblem(GroupOp group) const override {
    return getGemmStrategy().nameProblem(group);
  }

  GroupOp prepare(GroupOp) const override { return nullptr; }

  LogicalResult emit(GroupOp group, LaunchSite &site) const override {
    ScheduleAttr schedule = group.getScheduleAttr();
    if (!schedule || !schedule.getStrip() || !schedule.getStages() ||
        schedule.getTile().empty() || schedule.getWarps().empty())
      return group.emitOpError(
          "cannot be lowered yet; run tc-select-schedule first");
    if (failed(rankSchedules(group, 1)))
      return failure();
    Gemm gemm(group);
    if (foldsTapsInStrips(gemm) && !hasDenseRows(gemm) && !hasPlanarRows(gemm))
      return group.emitOpError("needs an image with dense rows; "
                               "run tc-pack-windows first");
    return emitStripKernel(gemm, llvm::cantFail(StripProblem::of(gemm)), site);
  }
};
} // namespace

const KernelStrategy &tc::getStripStrategy() {
  static const StripStrategy strategy;
  return strategy;
}
