//===- Strategy.cpp - Kernels around Fourier transforms -------------------===//

#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Scheduling/FftCandidates.h"
#include "tc/Dialect/TC/Strategies/Fft.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;

/// A kernel may take each input twice, and all must fit 4 KiB of parameters.
static constexpr size_t kMaxInputs = 8;

/// Whether one block can hold all the transforms of `group`.
static bool fitTogether(GroupOp group) {
  // The data is taken to be row-major. Only its contiguous batch changes what
  // fits.
  SmallVector<int64_t> sizes{1};
  llvm::append_range(sizes, group.getOutputType().getShape());
  unsigned minor = sizes.size() - 1;
  while (minor > 0 && sizes[minor] == 1)
    --minor;
  fft::Problem problem{SmallVector<int64_t>(sizes.size(), 1),
                       fft::getTransforms(group), minor, minor};
  problem.sizes[minor] =
      ShapedType::isDynamic(sizes[minor]) ? fft::kSectorBytes : sizes[minor];
  fft::describeArithmetic(group, problem);
  // Only 16-bit parts allow tf32.
  DftOp first = *group.getOps<DftOp>().begin();
  problem.inputBytes = problem.outputBytes =
      problem.pointBytes / (first.getTf32() ? 2 : 1);
  for (fft::Transform &transform : problem.transforms)
    ++transform.dim;
  for (const fft::Transform &transform : problem.transforms) {
    if (problem.find(transform.dim)->length != transform.length)
      return false;
    problem.sizes[transform.dim] = transform.length;
  }
  llvm::Expected<fft::Choice> given = fft::getChoice(group.getScheduleAttr());
  if (llvm::errorToBool(given.takeError()))
    return false;
  // A second axis must not narrow the strip to less than a sector.
  if (!given->strip && !problem.hasOneAxis() && !problem.find(minor))
    given->strip = std::min<int64_t>(fft::kSectorBytes / problem.inputBytes,
                                     llvm::PowerOf2Ceil(problem.sizes[minor]));
  return fft::fitsOneBlock(problem, getChip(group), *given);
}

namespace {
class FftStrategy : public KernelStrategy {
public:
  /// A barrier follows the first stage. A lone stage, like an epilogue, reads
  /// only the positions that it writes.
  bool overwritesInput() const override { return true; }

  llvm::Error check(GroupOp group) const override {
    auto transforms = llvm::to_vector(group.getOps<DftOp>());
    if (transforms.size() != group.getPrimitives().size())
      return makeError("a Fourier transform shares its kernel only with "
                       "elementwise ops and other transforms");
    if (group.getNumOutputs() != 1 ||
        !llvm::equal(group.getResultDims(),
                     llvm::seq(group.getOutputType().getRank())) ||
        group.getIns().size() > kMaxInputs)
      return makeError("the kernel of a Fourier transform has one result, and "
                       "up to {0} inputs",
                       kMaxInputs);
    // Only one value at a time can be in a block's memory.
    Operation *next = group.getBody()->getTerminator();
    for (DftOp transform : llvm::reverse(transforms)) {
      if (!llvm::equal(fft::getSegmentEnds(transform), ArrayRef(next)))
        return makeError("a transform must be used by the next one, or else by "
                         "the result, and by nothing later");
      if (transform.getTf32() != transforms.front().getTf32() ||
          transform.getPartType() != transforms.front().getPartType())
        return makeError("the transforms differ in precision");
      next = transform;
    }
    for (const fft::Transform &transform : fft::getTransforms(group))
      if (transform.dim >= group.getOutputType().getRank())
        return makeError("a transform is along a dimension that the result "
                         "lacks");
    return llvm::Error::success();
  }

  llvm::Expected<double> estimateOverhead(GroupOp group) const override {
    if (llvm::hasSingleElement(group.getOps<DftOp>()) || fitTogether(group))
      return 0;
    return makeError("one block cannot hold the data of all the transforms");
  }

  FailureOr<SmallVector<ScheduleAttr>>
  rankSchedules(GroupOp group, size_t count) const override {
    return fft::listSchedules(group, count);
  }

  std::optional<ProblemNames> nameProblem(GroupOp group) const override {
    ProblemNames names;
    names.dims = fft::getAxes(group);
    for (DftOp transform : group.getOps<DftOp>()) {
      names.attributes = transform.getTf32() ? "; tf32" : "";
      names.members[transform] = llvm::formatv(
          "dft(d{0}, {1}{2}{3})", names.dims[transform.getOnto().front()],
          transform.getLength(), transform.getInverse() ? ", inverse" : "",
          transform.getHalfScale() ? ", half" : "");
    }
    // A scale in two terms, x·high + x·low, has the name of one product.
    for (auto sum : group.getOps<math::FmaOp>()) {
      auto low = sum.getC().getDefiningOp<arith::MulFOp>();
      if (!low || low.getLhs() != sum.getA())
        continue;
      names.members[sum] = "";
      // A dynamic scale is multiplied by each term.
      if (auto scale = low.getRhs().getDefiningOp<arith::MulFOp>())
        names.members[scale] = "";
    }
    return names;
  }

  GroupOp prepare(GroupOp group) const override {
    ImplicitLocOpBuilder b(group.getLoc(), group);
    fft::Nest nest = fft::Nest::of(b, group);
    FailureOr<fft::Plan> plan = fft::planOrDiagnose(group, nest.problem);
    if (succeeded(plan) && plan->needsScratch() && !group.getScratch()) {
      Value points = nest.getScratch(b, *plan, Value()).second;
      group.getScratchMutable().assign(memref::AllocOp::create(
          b, ArrayRef(getAsOpFoldResult(points)),
          b.getIntegerType(8 * nest.problem.pointBytes)));
    }
    return nullptr;
  }

  LogicalResult emit(GroupOp group, LaunchSite &site) const override {
    fft::Nest nest = fft::Nest::of(site.b, group);
    if (failed(checkSizes(group.getLoc(), nest.output.sizes)))
      return failure();
    FailureOr<fft::Plan> plan = fft::planOrDiagnose(group, nest.problem);
    if (failed(plan))
      return failure();
    if (!group.getSchedule() || group.getSchedule()->getWarps().empty() ||
        (plan->needsScratch() && !group.getScratch()))
      return group.emitOpError(
          "cannot be lowered yet; run tc-select-schedule first");
    fft::emitKernels(group, nest, *plan, site);
    return success();
  }
};
} // namespace

const KernelStrategy &tc::getFftStrategy() {
  static const FftStrategy strategy;
  return strategy;
}
