//===- Strategy.cpp - Kernels around a GEMM -------------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Strategy.h"

#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/ScheduleMemory.h"
#include "tc/Dialect/TC/Scheduling/SmallImages.h"
#include "tc/Dialect/TC/Scheduling/SplitK.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Strategies/Gemm/Concatenation.h"
#include "tc/Dialect/TC/Strategies/Gemm/LowParts.h"
#include "tc/Dialect/TC/Strategies/Gemm/Variants.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;

//===----------------------------------------------------------------------===//
// What one kernel can hold
//===----------------------------------------------------------------------===//

/// Two GEMMs share a kernel if they share A, as under SwiGLU's gate.
static llvm::Error checkSiblings(const Gemm &gemm, const GroupDims &dims) {
  if (gemm.getContractions().size() == 1)
    return llvm::Error::success();
  ContractOp first = gemm.front(), second = gemm.getContractions().back();
  if (gemm.getContractions().size() > 2 || gemm.getWindow() ||
      first.getLhs() != second.getLhs() ||
      first->getAttrDictionary() != second->getAttrDictionary() ||
      first.getRhs().getType() != second.getRhs().getType() ||
      dims.of(first.getRhs()) != dims.of(second.getRhs()) ||

      llvm::any_of(dims.of(first.getRhs()).list(), [&](unsigned dim) {
        return ShapedType::isDynamic(gemm.getGroup().getStaticSizes()[dim]);
      }))
    return makeError("a kernel holds two GEMMs at most, which share A and have "
                     "Bs of one static shape");
  return llvm::Error::success();
}

static llvm::Error checkPrologues(const Gemm &gemm) {
  for (unsigned index : llvm::seq(gemm.getNumOperands())) {
    for (Value value : getPrologue(gemm, index)) {
      auto primitive = value.getDefiningOp<PrimitiveOpInterface>();
      if (primitive && (!primitive.getAlong().empty() ||
                        hasEffect<MemoryEffects::Write>(primitive)))
        return makeError("a GEMM's prologue must be elementwise, but has {0}",
                         primitive->getName().getStringRef());
    }
  }
  return llvm::Error::success();
}

/// A primitive may sweep M or N of the accumulator. A reduction that does not
/// need the accumulator may also sweep other dimensions, in tiles of its own.
static llvm::Error checkEpilogue(const Gemm &gemm, const GroupDims &dims,
                                 const GemmDims &roles) {
  GroupOp group = gemm.getGroup();
  DimSet sides = roles.own[0] | roles.own[1];
  if (roles.swept.size() > 1 || !sides.contains(roles.swept))
    return makeError("an epilogue can sweep one dimension, which is M or N");
  if (guessElements(group, roles.swept) == 0)
    return makeError("the GEMM is empty, so no block would run its epilogue");
  if (!dims.getSwept().empty() && isBatchInvariant(group))
    return makeError("the order of a reduction beside a GEMM would depend on "
                     "the size of the batch");

  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    if (auto axes = primitive.getRequiredAxes();
        axes && primitive != gemm.getWindow() &&
        primitive != gemm.getWindowOf(1) &&
        llvm::none_of(group.getPrimitives(), [&](PrimitiveOpInterface other) {
          return other.sweeps() && other.getAlong().back() == (*axes)[1] &&
                 !roles.work.contains((*axes)[1]);
        }))
      return makeError("two ops need their tiles along different dimensions");
    if (primitive.fetchesOperands())
      continue;
    DimSet along = dims.of(primitive.getAlong());
    if (gemm.getGroups() > 1 &&
        (along | dims.of(primitive.getOnto()))
            .contains(gemm.getWindow().getOnto().back()))
      return makeError("the channels of a grouped convolution are not in one "
                       "dimension of its tiles");
    if (along == roles.swept || along.empty())
      continue;
    bool needsAccumulator = llvm::any_of(
        getBackwardSlice(primitive->getOperands()),
        [](Value value) { return value.getDefiningOp<ContractOp>(); });
    if (along.meets(roles.work) || needsAccumulator ||
        !primitive.isDecomposable())
      return makeError("an epilogue can sweep one dimension, which is M or N");
  }

  if (dims.ofResults().meets(roles.depth))
    return makeError("a result cannot vary along the GEMM's K");
  if (llvm::Error error = checkResults(group, roles.work - roles.swept))
    return error;
  for (Operation *member : getUnusedEffects(group))
    if (!roles.work.contains(dims.of(member->getResult(0))))
      return makeError("an assertion is not on the way to a result");
  return llvm::Error::success();
}

/// The rows and the columns of an implicit GEMM are fixed.
static llvm::Error checkConvolution(const Gemm &gemm, const GemmDims &roles) {
  DimSet own{gemm.getWindow().getPositionDim(),
             gemm.getWindowedDims(1).front()};
  if (std::optional<unsigned> images = gemm.getImageDim())
    own.insert(*images);
  if (!own.contains(roles.work))
    return makeError("a convolution would be repeated for each batch");
  if (hasTailOverImages(gemm) && !llvm::all_of(gemm.getGroup().getPrimitives(),
                                               [](PrimitiveOpInterface each) {
                                                 return each.fetchesOperands();
                                               }))
    return makeError("a tail needs tiles that span images, whose epilogue must "
                     "be elementwise");
  return llvm::Error::success();
}

//===----------------------------------------------------------------------===//
// What it costs
//===----------------------------------------------------------------------===//

/// Each block computes the reductions beside its GEMM for itself.
static double estimateSideReductions(const Gemm &gemm, const Chip &chip) {
  // A block has about so many elements in flight.
  constexpr double kLoadAndAdd = 3, kInFlight = 8192;
  GroupOp group = gemm.getGroup();
  GroupDims dims(group);
  GemmDims roles(gemm, dims);
  double clocks = 0;
  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    if (!primitive.sweeps() || dims.of(primitive.getAlong()).meets(roles.work))
      continue;
    double each = kLoadAndAdd;
    for (Value value : getBackwardSlice(primitive->getOperands()))
      if (Operation *member = value.getDefiningOp())
        each += static_cast<double>(countInstructions(member));
    DimSet own =
        dims.of(primitive->getResult(0)) | dims.of(primitive.getAlong());
    double tiles =
               guessElements(group, roles.work - roles.own[0] - roles.own[1]),
           elements = guessElements(group, own - roles.work);
    for (DimSet side : roles.own) {
      tiles *= std::ceil(guessElements(group, side) / kUsualTileSide);
      elements *= std::min(guessElements(group, side & own), kUsualTileSide);
    }
    // Its loop is not pipelined, so few tiles wait for their loads.
    double waves =
        std::ceil(tiles / static_cast<double>(chip.card.multiprocessors));
    clocks += std::max(getIssueClocks(chip, each * tiles * elements),
                       waves * elements / kInFlight * kLoadLatency);
  }
  return clocks;
}

namespace {
struct BestSchedule {
  Schedule schedule;
  double clocks;
};
} // namespace

static llvm::Expected<BestSchedule>
findBestSchedule(const Gemm &gemm, const MatmulProblem &problem) {
  llvm::Expected<SmallVector<Schedule>> ranked = rankSchedules(gemm, problem);
  if (!ranked)
    return ranked.takeError();
  return BestSchedule{
      ranked->front(),
      estimate(problem, getDeviceChip(gemm.getGroup()), ranked->front())
          .clocks};
}

/// A convolution repacks an image or a filter whose channels are not
/// contiguous.
static double estimateRepacking(const Gemm &gemm, const Chip &chip) {
  double bytes = 0;
  for (unsigned index : llvm::seq(2U))
    if ((gemm.getWindow() || gemm.getWindowOf(index)) &&
        gemm.getDepthPosition(index) + 1 !=
            gemm.getInput(index).map.getNumResults())
      bytes +=
          guessBytes(gemm.getGroup(), gemm.getElement(index).getArgNumber());
  return getMemoryClocks(chip, bytes);
}

//===----------------------------------------------------------------------===//
// The strategy
//===----------------------------------------------------------------------===//

/// The partial results of an epilogue that sweeps more than its tile, or null.
static Value countPartials(ImplicitLocOpBuilder &b, const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  DimSet swept = GemmDims(gemm, GroupDims(group)).swept;
  if (swept.empty() ||
      finishesInSum(getChip(group), Schedule::of(group.getScheduleAttr())))
    return {};
  GemmSpace space(b, gemm);
  unsigned dim = swept.list().front();
  int64_t side = group.getSchedule()->getTile()[dim == space.getAxes()[1]];
  // A dynamic size may be 0, and then only the second group has any work.
  if (getConstantIntValue(space.sizes[dim]).value_or(INT64_MAX) <= side)
    return {};
  return tile::Int(b, space.sizes[dim]).ceilDiv(side);
}

/// Whether the passes before emission have seen to the memory of `gemm`.
static bool isPrepared(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  ScratchBuilder b(group);
  Value count = countPartials(b, gemm), scratch = group.getScratch();
  auto partials = findPartials(group);
  if (partials ? !count || getStaticValue(count) !=
                               group.getStaticSizes()[partials->first]
               : count != nullptr)
    return false;
  if (!addsInScratch(getChip(group), group.getSchedule()->getNumPartials()))
    return !scratch || scratch.getType() == getLowPartsType(gemm);
  return scratch && scratch.getType() == getPartsType(gemm);
}

namespace {
class GemmStrategy : public KernelStrategy {
public:
  llvm::Error check(GroupOp group) const override {
    Gemm gemm(group);
    if (gemm.isConcatenated())
      return checkConcatenation(gemm);
    GroupDims dims(group);
    if (llvm::Error error = checkSiblings(gemm, dims))
      return error;
    if (llvm::Error error = checkPrologues(gemm))
      return error;
    GemmDims roles(gemm, dims);
    if (llvm::Error error = checkEpilogue(gemm, dims, roles))
      return error;
    return gemm.getWindow() ? checkConvolution(gemm, roles)
                            : llvm::Error::success();
  }

  llvm::Expected<double> estimateOverhead(GroupOp group) const override {
    Gemm gemm(group);
    if (gemm.isConcatenated())
      return estimateConcatenation(gemm);
    Chip chip = getDeviceChip(group);
    double clocks =
        estimateRepacking(gemm, chip) + estimateSideReductions(gemm, chip);
    MatmulProblem problem = guessMatmulProblem(gemm), bare = problem;
    bare.hasPrologue = bare.needsWhole = bare.reduces = {};
    bare.prologueInputs = {};
    bare.prologueInstructions = {};
    bool isBare = problem.hasPrologue == bare.hasPrologue &&
                  problem.needsWhole == bare.needsWhole &&
                  problem.reduces == bare.reduces;
    bool needsRoom = problem.products > 1 || group.getNumOutputs() > 1;
    if (isBare && !(needsRoom && group.getSchedule()))
      return clocks;
    if (gemm.isDepthwise() && !isBare)
      return makeError("a depthwise convolution has no reduction beside it");
    for (unsigned dim : GemmDims(gemm, GroupDims(group)).swept.list())
      if (problem.needsWhole != bare.needsWhole &&
          ShapedType::isDynamic(group.getStaticSizes()[dim]))
        return makeError("a tile must cover the rows, whose length is dynamic");

    llvm::Expected<BestSchedule> with = findBestSchedule(gemm, problem);
    if (!with || isBare)
      return with ? llvm::Expected<double>(clocks) : with.takeError();
    llvm::Expected<BestSchedule> without = findBestSchedule(gemm, bare);
    if (!without)
      return without.takeError();
    // Where the partials are added anyway, a norm saves a launch by joining
    // their sum. Elsewhere it only trades its launch for that one.
    if (canSumWholeRows(problem) && finishesInSum(chip, with->schedule) &&
        !finishesInSum(chip, without->schedule))
      with->clocks *= kClearGain;
    // It is never free, so that an op which could be an epilogue becomes that.
    return clocks + std::max({with->clocks - without->clocks,
                              estimateRepeatedPrologues(problem, chip), 1.0});
  }

  Variants specialize(GroupOp group) const override {
    return specializeGemm(Gemm(group));
  }

  FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t count) const override {
    if (failed(verifyProductSchedule(group, group.getScheduleAttr())))
      return failure();
    Gemm gemm(group);
    MatmulProblem problem = getMatmulProblem(gemm);
    llvm::Expected<SmallVector<Schedule>> ranked =
        tc::rankSchedules(gemm, problem);
    // Fusion knew no strides, so there may be more tiles than it guessed, and
    // too many for split-K to be tried. A long row has no other schedule.
    if (Schedule given = Schedule::of(group.getScheduleAttr());
        !ranked && canSumWholeRows(problem) && !given.split && !given.tile &&
        !given.warps) {
      llvm::consumeError(ranked.takeError());
      Chip chip = getDeviceChip(group);
      given.split = chip.maxClusterSize + 1;
      ranked = tc::rankSchedules(problem, chip, given);
    }
    if (!ranked)
      return emitError(group.getLoc(), "impossible schedule: ")
             << llvm::toString(ranked.takeError());
    return llvm::map_to_vector(ArrayRef(*ranked).take_front(count),
                               [&](const Schedule &schedule) {
                                 return schedule.getAttr(group.getContext());
                               });
  }

  std::optional<ProblemNames> nameProblem(GroupOp group) const override {
    Gemm gemm(group);
    ProblemNames names;
    names.dims = llvm::to_vector(llvm::seq(group.getNumDims()));
    for (unsigned index : llvm::seq(gemm.getNumOperands()))
      if (BlockArgument element = gemm.getElement(index))
        names.operands.push_back(element.getArgNumber());
    for (PrimitiveOpInterface primitive : group.getPrimitives())
      if (primitive.fetchesOperands())
        names.members[primitive] = "";

    llvm::raw_string_ostream stream(names.attributes);
    if (gemm.front().getTf32())
      stream << "; tf32";
    if (gemm.front().getUnsignedLhs() || gemm.front().getUnsignedRhs())
      stream << "; unsigned";
    if (WindowOp window = gemm.getWindowOf(1))
      stream << "; all taps of " << window.getWindowAttr();
    if (WindowOp window = gemm.getWindow()) {
      stream << "; " << window.getWindowAttr() << " groups "
             << window.getGroups();
      // A tap is named like the dimension of the image that it runs along.
      for (unsigned index : llvm::seq(2U))
        for (auto [place, dim] : llvm::enumerate(gemm.getWindowedDims(index)))
          if (index == 0 || place > 0)
            names.dims[dim] = 2 + place;
    }
    return names;
  }

  void explain(GroupOp op) const override;

  GroupOp prepare(GroupOp group) const override {
    Gemm gemm(group);
    ImplicitLocOpBuilder b(group.getLoc(), group);
    if (!group.getScratch() &&
        addsInScratch(getChip(group), group.getSchedule()->getNumPartials()))
      group.getScratchMutable().assign(memref::AllocOp::create(
          b, getPartsSizes(b, gemm), gemm.front().getType()));
    if (MemRefType type = group.getScratch() ? nullptr : getLowPartsType(gemm))
      group.getScratchMutable().assign(memref::AllocOp::create(b, type));
    Value count = findPartials(group) ? Value() : countPartials(b, gemm);
    if (!count)
      return nullptr;
    return splitIntoPartials(group, GemmDims(gemm, GroupDims(group)).swept,
                             getAsOpFoldResult(count));
  }

  LogicalResult emit(GroupOp group, LaunchSite &site) const override {
    Gemm gemm(group);
    if (!group.getSchedule() || !group.getSchedule()->isComplete())
      return group.emitOpError(
          "cannot be lowered yet; run tc-select-schedule first");
    if (site.isAligned() && failed(rankSchedules(group, 1)))
      return failure();
    if (!isPrepared(gemm))
      return group.emitOpError("needs the memory for partial results that "
                               "tc-select-schedule gives it");
    GemmSpace space(site.b, gemm);
    if (failed(checkSizes(group.getLoc(), space.sizes)))
      return failure();
    emitGemmKernels(gemm, space, site);
    return success();
  }
};
} // namespace

void GemmStrategy::explain(GroupOp op) const {
  Gemm gemm(op);
  if (gemm.isDepthwise())
    return;
  MatmulProblem problem = getMatmulProblem(gemm);
  Chip chip = getDeviceChip(op);
  Schedule schedule = Schedule::of(op.getScheduleAttr());
  KernelMemory memory(problem, chip, schedule);
  Estimate cost = estimate(problem, chip, schedule);
  if (cost.usefulProducts == 0)
    return;
  emitRemark(op.getLoc(), "chose ")
      << op.getScheduleAttr()
      << llvm::formatv(" for M = {0}, N = {1}, K = {2}{3}: ", problem.m,
                       problem.n,
                       problem.k * std::max<int64_t>(problem.taps, 1),
                       problem.isDynamic ? " (guessed)" : "")
      << llvm::formatv("{0} blocks of {1} shared bytes{2} ", cost.blocks,
                       memory.getBytes(),
                       memory.isPersistent() ? " (persistent)" : "")
      << (memory.getResidence() == Residence::None ? "" : "and a resident B ")
      << llvm::formatv("in {0} wave{1} use {2:P0} of {3} multiprocessors, ",
                       cost.waves, cost.waves == 1 ? "" : "s",
                       cost.waveEfficiency, chip.card.multiprocessors)
      << llvm::formatv("{0:P0} of the work is padding, and by an estimate it "
                       "is bound by {1}",
                       1 - cost.usefulProducts / cost.paddedProducts,
                       cost.limit);
}

const KernelStrategy &tc::getGemmStrategy() {
  static const GemmStrategy strategy;
  return strategy;
}
