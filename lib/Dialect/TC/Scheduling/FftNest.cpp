//===- FftNest.cpp - A tc.group, as the planner sees it -------------------===//

#include "tc/Dialect/TC/Scheduling/FftNest.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;
using tile::Int;

SmallVector<unsigned> fft::getAxes(GroupOp group) {
  auto axes = llvm::to_vector(llvm::seq(group.getNumDims()));
  auto transforms = llvm::to_vector(group.getOps<DftOp>());
  for (DftOp transform : llvm::reverse(transforms))
    axes[transform.getAlong().front()] = axes[transform.getOnto().front()];
  return axes;
}

SmallVector<Transform> fft::getTransforms(GroupOp group) {
  SmallVector<unsigned> axes = getAxes(group);
  return llvm::map_to_vector(group.getOps<DftOp>(), [&](DftOp op) {
    Transform transform{axes[op.getOnto().front()],
                        static_cast<int64_t>(op.getLength()), op.getInverse(),
                        op.hasRealInput(), op.hasRealResult()};
    if (FloatAttr scale = op.getHalfScaleAttr())
      transform.halfScale = scale.getValueAsDouble();
    if (transform.isReal())
      transform.realPoints =
          group.getStaticSizes()
              [(transform.realInput ? op.getAlong() : op.getOnto()).front()];
    return transform;
  });
}

void fft::describeArithmetic(GroupOp group, Problem &problem) {
  DftOp first = *group.getOps<DftOp>().begin();
  problem.pointBytes = 2 * tile::getElementBytes(first.getPartType());
  // One product rounds as f16 does, but nothing dithers it. That would leave a
  // result in f16 no room within its bound.
  problem.split =
      !first.getTf32() || llvm::none_of(*group.getBody(), [](Operation &op) {
        return isa<arith::TruncFOp>(op) && op.getResult(0).getType().isBF16();
      });
  problem.fusedInputs = std::max<int64_t>(std::ssize(group.getIns()) - 1, 0);
  // The stages count the conversions, and the parts of a number are free.
  for (Operation &op : group.getBody()->without_terminator())
    if (!isa<DftOp, arith::ExtFOp, arith::TruncFOp, complex::CreateOp,
             complex::ReOp, complex::ImOp>(op))
      problem.fusedInstructions += countInstructions(&op);
}

SmallVector<Operation *> fft::getSegmentEnds(Value value) {
  SetVector<Operation *> reached(value.user_begin(), value.user_end());
  SmallVector<Operation *> ends;
  for (size_t next = 0; next < reached.size(); ++next) {
    if (isa<DftOp, YieldOp>(reached[next]))
      ends.push_back(reached[next]);
    else
      reached.insert_range(reached[next]->getUsers());
  }
  return ends;
}

namespace {
class NestBuilder {
public:
  NestBuilder(ImplicitLocOpBuilder &b, GroupOp op) : b(b), axes(getAxes(op)) {
    DftOp first = *op.getOps<DftOp>().begin();
    nest.output = Strided::of(b, op.getInto().front());
    nest.problem.transforms = getTransforms(op);
    describeArithmetic(op, nest.problem);
    for (auto [input, element] :
         llvm::zip(getInputs(op), op.getBody()->getArguments()))
      addInput(input, llvm::is_contained(getSegmentEnds(element), first));
  }

  Nest run() {
    for (unsigned dim = nest.output.getRank(); dim-- > 0;)
      if (getStaticValue(nest.output.sizes[dim]) == 1 || mergeIntoNext(dim))
        eraseDim(dim);
    if (llvm::all_of(llvm::seq(nest.output.getRank()),
                     [&](size_t dim) { return nest.problem.find(dim); }))
      addBatch();

    Problem &problem = nest.problem;
    for (auto [dim, size] : llvm::enumerate(nest.output.sizes)) {
      const Transform *transform = problem.find(dim);
      problem.sizes.push_back(transform
                                  ? transform->length
                                  : std::max<int64_t>(guessSize(size), 1));
    }
    const Strided &input =
        nest.prefetched ? nest.inputs[*nest.prefetched] : nest.output;
    problem.inputMinor = findMinor(input);
    problem.outputMinor = findMinor(nest.output);
    problem.inputBytes = input.getElementBytes();
    problem.outputBytes = nest.output.getElementBytes();
    // Bluestein's algorithm has twice the stages, and three further factors. In
    // one term, complex64 would drift over twice as far as in a direct
    // transform.
    const Transform &first = problem.transforms.front();
    problem.wantsTwoTerms = problem.pointBytes == 8 &&
                            problem.outputBytes == 8 && !first.isReal() &&
                            !isSmooth(first.length) &&
                            hasModeratePrimes(first.length);
    problem.hasContiguousRows =
        nest.prefetched &&
        getStaticValue(input.strides[problem.inputMinor]) == 1;
    problem.canPrefetch = problem.hasContiguousRows &&
                          problem.inputBytes < kVectorBytes &&
                          Alignment::of(input.getRowStarts(problem.inputMinor),
                                        problem.inputBytes)
                                  .proven == kVectorBytes;
    return nest;
  }

private:
  Value getIndex(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }

  auto getOperands() {
    return llvm::concat<Strided>(nest.inputs, MutableArrayRef(nest.output));
  }

  void addInput(Mapped input, bool isTransformed) {
    Strided own = Strided::of(b, input.value);
    Strided mapped{own.base, own.offset, nest.output.sizes,
                   SmallVector<Value>(nest.output.getRank(), getIndex(0))};
    int64_t whole = 0;
    for (auto [place, expr, size, stride] :
         llvm::enumerate(input.map.getResults(), own.sizes, own.strides)) {
      auto dim = dyn_cast<AffineDimExpr>(expr);
      if (!dim || getStaticValue(size) == 1 ||
          axes[dim.getPosition()] >= mapped.getRank())
        continue;
      unsigned axis = axes[dim.getPosition()];
      bool mayBroadcast = input.mayBroadcast(place) &&
                          !getConstantIntValue(size) &&
                          !isSameSize(size, nest.output.sizes[axis]);
      mapped.strides[axis] =
          mayBroadcast
              ? Int(b, size).equals(1).select(Int(b, getIndex(0)), stride)
              : stride;
      whole += !mayBroadcast;
    }
    if (isTransformed && !nest.prefetched &&
        whole == llvm::count_if(nest.output.sizes, [](Value size) {
          return getStaticValue(size) != 1;
        }))
      nest.prefetched = nest.inputs.size();
    nest.inputs.push_back(mapped);
  }

  /// Makes the batch after `dim` take it in, if all operands allow that.
  bool mergeIntoNext(unsigned dim) {
    if (dim + 1 == nest.output.getRank() || nest.problem.find(dim) ||
        nest.problem.find(dim + 1))
      return false;
    int64_t outer = getStaticValue(nest.output.sizes[dim]),
            inner = getStaticValue(nest.output.sizes[dim + 1]);
    if (outer < 0 || inner < 0 || outer * inner > tile::kMaxExtent ||
        !llvm::all_of(
            getOperands(),
            [&](const Strided &operand) {
              int64_t stride = getStaticValue(operand.strides[dim + 1]);
              return stride >= 0 &&
                     getStaticValue(operand.strides[dim]) == stride * inner;
            }))
      return false;
    nest.output.sizes[dim + 1] = getIndex(outer * inner);
    return true;
  }

  void eraseDim(unsigned dim) {
    for (Strided &operand : getOperands())
      operand.eraseDim(dim);
    for (Transform &transform : nest.problem.transforms)
      transform.dim -= transform.dim > dim;
  }

  /// Adds a first dimension of size 1, with a stride that looks aligned.
  void addBatch() {
    for (Strided &operand : getOperands())
      operand.insertDim(0, getIndex(1), getIndex(kVectorBytes));
    for (Transform &transform : nest.problem.transforms)
      ++transform.dim;
  }

  /// The dimension with the smallest stride. A dynamic one is taken to be
  /// large.
  unsigned findMinor(const Strided &operand) {
    auto rank = [&](size_t dim) {
      int64_t stride = getStaticValue(operand.strides[dim]);
      return std::tuple(nest.problem.sizes[dim] == 1, stride <= 0, stride,
                        ~dim);
    };
    auto dims = llvm::to_vector(llvm::seq(operand.getRank()));
    return *llvm::min_element(
        dims, [&](size_t x, size_t y) { return rank(x) < rank(y); });
  }

  ImplicitLocOpBuilder &b;
  SmallVector<unsigned> axes;
  Nest nest;
};
} // namespace

Nest Nest::of(ImplicitLocOpBuilder &b, GroupOp op) {
  return NestBuilder(b, op).run();
}

std::pair<Strided, Value> Nest::getScratch(ImplicitLocOpBuilder &b,
                                           const Plan &plan, Value base) const {
  Strided scratch = output;
  scratch.base = base;
  scratch.offset = arith::ConstantIndexOp::create(b, 0);
  for (size_t factor = 1; factor < plan.factors.size(); ++factor)
    scratch.insertDim(problem.transforms.front().dim, Value(), Value());
  const BlockPlan &first = plan.passes.front().block;
  for (unsigned factor : llvm::seq<unsigned>(plan.factors.size())) {
    unsigned dim = problem.transforms.front().dim + factor;
    const Transform *own = first.problem.find(dim);
    scratch.sizes[dim] = arith::ConstantIndexOp::create(
        b, own ? own->getOutputSize() : first.problem.sizes[dim]);
  }

  // Rows start on sectors.
  int64_t sectorPoints = kSectorBytes / problem.pointBytes;
  unsigned minor = first.problem.outputMinor;
  scratch.strides[minor] = arith::ConstantIndexOp::create(b, 1);
  Int points =
      Int(b, scratch.sizes[minor]).ceilDiv(sectorPoints) * sectorPoints;
  for (unsigned dim = scratch.getRank(); dim-- > 0;)
    if (dim != minor)
      scratch.strides[dim] = std::exchange(points, points * scratch.sizes[dim]);
  return {scratch, points};
}

llvm::Expected<Choice> fft::getChoice(ScheduleAttr schedule) {
  Choice choice;
  if (!schedule)
    return choice;
  choice.radices.assign(schedule.getRadices());
  choice.passes.assign(schedule.getPasses());
  choice.strip = schedule.getStrip();
  choice.stages = schedule.getStages();
  if (BoolAttr tensorCores = schedule.getTensorCores())
    choice.tensorCores = tensorCores.getValue();
  for (auto [name, grid, count] :
       {std::tuple("warps", schedule.getWarps(), &choice.warps),
        {"cluster", schedule.getCluster(), &choice.cluster}}) {
    if (grid.empty())
      continue;
    if (grid[1] != 1)
      return makeError("a transform takes '{0}' as [n, 1], not [{1}, {2}]",
                       name, grid[0], grid[1]);
    *count = grid[0];
  }
  return choice;
}

static BoolAttr getEarlyLaunch(GroupOp op) {
  return op.getSchedule() ? op.getSchedule()->getEarlyLaunch() : nullptr;
}

ScheduleAttr fft::getSchedule(GroupOp op, const Choice &choice) {
  return ScheduleAttr::get(
      op.getContext(), {}, choice.stages, {choice.warps.value_or(1), 1},
      {choice.cluster.value_or(1), 1}, std::nullopt, choice.passes,
      choice.radices, choice.strip,
      BoolAttr::get(op.getContext(), choice.tensorCores.value_or(false)),
      /*halo=*/{}, /*swap=*/{}, /*pingpong=*/{},
      /*split=*/{}, /*tail=*/{}, getEarlyLaunch(op), /*evict=*/{});
}

FailureOr<Plan> fft::planOrDiagnose(GroupOp op, const Problem &problem) {
  for (const Transform &transform : problem.transforms)
    if (transform.length != problem.sizes[transform.dim])
      return op.emitOpError(
          "has transforms of two lengths along one dimension");
  if (BoolAttr early = getEarlyLaunch(op);
      early && early.getValue() && !getChip(op).hasEarlyLaunch)
    return emitError(op.getLoc(), "impossible schedule: ")
           << getChip(op).name << " cannot launch a kernel early";
  llvm::Expected<Choice> given = getChoice(op.getScheduleAttr());
  llvm::Expected<Plan> plan =
      given ? makePlan(problem, getDeviceChip(op), *given) : given.takeError();
  if (!plan)
    return emitError(op.getLoc(), "impossible schedule: ")
           << llvm::toString(plan.takeError());
  return *plan;
}
