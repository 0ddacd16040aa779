//===- Strategy.cpp - Kernels around attention ----------------------------===//

#include "tc/Dialect/TC/Strategies/Attention/Strategy.h"

#include "Uniforms.h"
#include "tc/Dialect/TC/Scheduling/AttentionSchedule.h"
#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Utils/Scalars.h"
#include "tc/Dialect/Tile/Utils/Real.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;
using tile::Real;

/// Combines the partial results of split keys. Under a softmax each part has
/// its own maximum and sum, which give its weight.
static SmallVector<Value> combineParts(ImplicitLocOpBuilder &b,
                                       ArrayRef<Operation *> totals,
                                       ValueRange partials, int64_t part) {
  auto reduce = [&](Value terms, Combiner combiner = Combiner::AddF) {
    return Real(b, ReduceOp::create(b, combiner, terms, part));
  };
  auto find = [&](auto isKind) {
    return llvm::find_if(totals, isKind) - totals.begin();
  };
  int64_t ofMax = find(llvm::IsaPred<SoftmaxMaxOp>),
          ofSum = find(llvm::IsaPred<SoftmaxSumOp>);
  if (ofMax == std::ssize(totals))
    return llvm::map_to_vector(
        partials, [&](Value partial) -> Value { return reduce(partial); });

  Real own(b, partials[ofMax]);
  Real top = reduce(own, Combiner::MaxNumF);
  Real base =
      top.unless(top.equals(-std::numeric_limits<double>::infinity()), 0);
  double factor =
      cast<SoftmaxMaxOp>(totals[ofMax]).getSoftmaxAttr().getValueAsDouble();
  Real weight =
      Real(b, math::ExpOp::create(b, (own - base) * factor)) * partials[ofSum];
  Real sum = reduce(weight);
  SmallVector<Value> combined(totals.size());
  combined[ofMax] = top;
  combined[ofSum] = sum;
  for (auto [whole, partial] : llvm::zip_equal(combined, partials))
    if (!whole)
      whole = sum.like(arith::DivFOp::create(b, reduce(weight * partial), sum))
                  .unless(sum.equals(0), 0);
  return combined;
}

namespace {
class AttentionStrategy : public KernelStrategy {
public:
  llvm::Error check(GroupOp group) const override {
    Attention attention(group);
    if (llvm::Error error = attention.check())
      return error;
    CacheOp cache = attention.cache;
    if (cache && !isUniform(attention, cache.getLength()))
      return makeError("a cache needs one length for each batch");
    if (cache && cache.getPage() &&
        (!isa<BlockArgument>(cache.getPage()) ||
         group.getStaticSizes()[cache.getAlong()[1]] < 1))
      return makeError("a cache reads its page table from memory, and has a "
                       "static page size");
    return llvm::Error::success();
  }

  llvm::Expected<double> estimateOverhead(GroupOp group) const override {
    // Sibling sums would take more registers than two that were made together.
    Attention attention(group);
    if (attention.products.size() > 2 ||
        llvm::sum_of(AttentionProblem::of(attention).widths) > kMaxHeadSize)
      return makeError("the accumulators would not fit a thread's registers");
    return 0;
  }

  bool storesResultsApart() const override { return true; }

  /// A small batch of few queries fills the card only with split keys.
  Variants specialize(GroupOp group) const override {
    Attention attention(group);
    auto dynamic = llvm::filter_to_vector(
        attention.getWorkDims().list(), [&](unsigned dim) {
          return ShapedType::isDynamic(group.getStaticSizes()[dim]);
        });
    constexpr int64_t kFewRows = 128;
    if (AttentionProblem problem = AttentionProblem::of(attention);
        dynamic.size() != 1 || problem.rows > kFewRows || !problem.canSplit ||
        group.getSchedule())
      return {};
    return {dynamic.front(), {{1}, {4}, {16}, {INT64_MAX}}};
  }

  FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t count) const override {
    llvm::Expected<SmallVector<ScheduleAttr>> ranked = rankAttentionSchedules(
        AttentionProblem::of(Attention(group)), group.getScheduleAttr(), count);
    if (!ranked)
      return emitError(group.getLoc(), "impossible schedule: ")
             << llvm::toString(ranked.takeError());
    return *ranked;
  }

  std::optional<ProblemNames> nameProblem(GroupOp group) const override {
    Attention attention(group);
    ProblemNames names;
    names.dims = llvm::to_vector(llvm::seq(group.getNumDims()));
    llvm::raw_string_ostream(names.attributes)
        << "; rows d" << attention.rows
        << (attention.products.front().getTf32() ? "; tf32" : "");
    return names;
  }

  void explain(GroupOp group) const override {
    AttentionProblem problem = AttentionProblem::of(Attention(group));
    emitRemark(group.getLoc(), "chose ")
        << group.getScheduleAttr() << " for " << problem.heads
        << " matrices of " << problem.rows << " x " << problem.columns
        << " scores" << (group.getSizes().empty() ? "" : " (guessed)");
  }

  GroupOp prepare(GroupOp group) const override {
    Attention attention(group);
    int64_t parts = group.getSchedule()->getNumPartials();
    if (parts == 1 || attention.getPartDim())
      return nullptr;
    ImplicitLocOpBuilder b(group.getLoc(), group.getBody()->getTerminator());
    auto ensure = [&]<typename OpT>(OpT total) {
      if (attention.softmax && !total)
        OpT::create(b, b.getF32Type(), attention.getTotals()[0]->getOperand(0),
                    b.getDenseI64ArrayAttr(attention.walked),
                    /*onto=*/DenseI64ArrayAttr(), attention.softmax);
    };
    ensure(attention.softmaxMax);
    ensure(attention.softmaxSum);
    return splitIntoPartials(group, attention.dims.of(attention.walked),
                             b.getIndexAttr(parts), combineParts);
  }

  LogicalResult emit(GroupOp group, LaunchSite &site) const override {
    ScheduleAttr schedule = group.getScheduleAttr();
    std::optional<unsigned> part = Attention(group).getPartDim();
    if (!schedule || schedule.getTile().empty() || !schedule.getStages() ||
        schedule.getWarps().empty() || !schedule.getBand() ||
        schedule.getNumPartials() != (part ? group.getStaticSizes()[*part] : 1))
      return group.emitOpError(
          "cannot be lowered yet; run tc-select-schedule first");
    if (failed(rankSchedules(group, 1)))
      return failure();
    return emitAttentionKernel(group, site);
  }
};
} // namespace

const KernelStrategy &tc::getAttentionStrategy() {
  static const AttentionStrategy strategy;
  return strategy;
}
