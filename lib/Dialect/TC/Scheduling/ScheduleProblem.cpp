//===- ScheduleProblem.cpp - Between IR and the search --------------------===//

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tc;

template <size_t Size>
static std::optional<std::array<int64_t, Size>>
toArray(ArrayRef<int64_t> values) {
  if (values.empty())
    return std::nullopt;
  std::array<int64_t, Size> array{};
  llvm::copy(values, array.begin());
  return array;
}

Schedule Schedule::of(ScheduleAttr attribute) {
  if (!attribute)
    return {};
  auto toFlag = [](BoolAttr flag) {
    return flag ? std::optional(flag.getValue()) : std::nullopt;
  };
  return {.tile = toArray<3>(attribute.getTile()),
          .stages = attribute.getStages(),
          .warps = toArray<2>(attribute.getWarps()),
          .cluster = toArray<2>(attribute.getCluster()),
          .band = attribute.getBand(),
          .halo = toFlag(attribute.getHalo()),
          .swap = toFlag(attribute.getSwap()),
          .pingpong = toFlag(attribute.getPingpong()),
          .split = attribute.getSplit(),
          .tail = attribute.getTail(),
          .evict = toArray<3>(attribute.getEvict()),
          .earlyLaunch = toFlag(attribute.getEarlyLaunch())};
}

ScheduleAttr Schedule::getAttr(MLIRContext *context) const {
  auto toList = [](const auto &list) {
    return list ? ArrayRef<int64_t>(*list) : ArrayRef<int64_t>();
  };
  auto toFlag = [&](std::optional<bool> flag) {
    return flag ? BoolAttr::get(context, *flag) : BoolAttr();
  };
  return ScheduleAttr::get(
      context, toList(tile), stages, toList(warps), toList(cluster), band,
      /*passes=*/{}, /*radices=*/{}, /*strip=*/std::nullopt, toFlag(halo),
      toFlag(swap), toFlag(pingpong), split, tail, toFlag(earlyLaunch),
      toList(evict));
}

Chip tc::getDeviceChip(Operation *op) {
  Chip chip = getChip(op);
  if (auto count = op->getParentOfType<ModuleOp>()->getAttrOfType<IntegerAttr>(
          kMultiprocessorsAttrName))
    chip.card.multiprocessors = count.getValue().getSExtValue();
  return chip;
}

/// Roughly the instructions of a scalar op.
static int64_t countInstructions(Operation &op) {
  constexpr int64_t kLongFunction = 48, kFunction = 14, kDivision = 8;
  if (op.hasTrait<OpTrait::ConstantLike>())
    return 0;
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(op))
    return kDivision;
  if (isa<math::SinOp, math::CosOp, math::TanOp, math::PowFOp, math::Atan2Op,
          arith::RemFOp>(op) ||
      isa<complex::ComplexDialect>(op.getDialect()))
    return kLongFunction;
  return isa<math::MathDialect>(op.getDialect()) &&
                 !isa<math::FmaOp, math::AbsFOp>(op)
             ? kFunction
             : 1;
}

/// As `tile::getFastestReader` will find for a view of `operand`.
static tile::Engine getFastestReader(const Strided &operand, bool isImage) {
  constexpr size_t kMaxTmaRank = 5;
  constexpr int64_t kMinAsyncBytes = 4;
  size_t minor = operand.getRank() - 1;
  if (!isImage && operand.getContiguousDim() == minor - 1)
    --minor;
  int64_t bytes = operand.getElementBytes();
  if (getStaticValue(operand.strides[minor]) == 1)
    bytes = Alignment::of(operand.getRowStarts(minor), bytes).possible;
  if (bytes == kVectorBytes && (isImage || operand.getRank() <= kMaxTmaRank))
    return tile::Engine::Tma;
  return bytes >= kMinAsyncBytes ? tile::Engine::Async : tile::Engine::Threads;
}

MatmulProblem MatmulProblem::of(FusedOp op) {
  ScratchBuilder b(op);
  LoopNest nest = LoopNest::of(b, op);

  auto guess = [](Value size) {
    return std::min(guessSize(size), tile::kMaxExtent);
  };
  auto sizes = llvm::map_to_vector(nest.output.sizes, guess);
  int64_t n = sizes.pop_back_val(), m = sizes.pop_back_val(), batch = 1;
  for (int64_t size : sizes)
    batch = std::min(batch * size, tile::kMaxExtent);
  const Strided &lhs = nest.factors[0], &rhs = nest.factors[1];
  MatmulProblem problem{batch,
                        m,
                        n,
                        guess(lhs.sizes.back()),
                        lhs.getElementType(),
                        op.splitsF32(),
                        op.getNumProducts(),
                        !op.getOutputType().hasStaticShape()};
  problem.isKDynamic = !getConstantIntValue(lhs.sizes.back());
  if (tile::WindowAttr window = op.getWindowAttr()) {
    problem.fitsIm2col = tile::fitsIm2col(window);
    problem.taps = window.getNumTaps();
    problem.halo = Halo::get(
        window,
        ArrayRef<int64_t>(op.getWindowedShape(0)).drop_front().drop_back());
  }

  problem.isKMajor = {lhs.getContiguousDim() != lhs.getRank() - 2 ||
                          problem.taps > 0,
                      rhs.getContiguousDim() == rhs.getRank() - 2};
  for (auto [index, factor] : llvm::enumerate(nest.factors))
    problem.readers.push_back(
        getFastestReader(factor, index == 0 && problem.taps > 0));
  problem.resultBytes = nest.output.getElementBytes();
  SmallVector<Value> counts = nest.output.getRowStarts(nest.getRank() - 1);
  counts.push_back(nest.output.sizes.back());
  problem.isResultRowMajor = getStaticValue(nest.output.strides.back()) == 1;
  problem.resultVectorBytes =
      problem.isResultRowMajor
          ? Alignment::of(counts, problem.resultBytes).possible
          : problem.resultBytes;
  for (const Strided &input : nest.inputs)
    if (llvm::none_of(ArrayRef(input.strides).take_back(2),
                      [](Value stride) { return getStaticValue(stride) == 0; }))
      problem.inputBytes += input.getElementBytes();
  for (Operation &nested : op.getBody()->without_terminator())
    problem.epilogueInstructions += countInstructions(nested);
  problem.isBatchInvariant = tc::isBatchInvariant(op);
  problem.mayAddLaunches = !wantsFewestLaunches(op);
  return problem;
}

static llvm::Expected<SmallVector<Schedule>> rank(FusedOp op) {
  MatmulProblem problem = MatmulProblem::of(op);
  Chip chip = getDeviceChip(op);
  Schedule given = Schedule::of(op.getScheduleAttr());

  if (!op.isDepthwise())
    return rankSchedules(problem, chip, given);
  llvm::Expected<Schedule> only =
      completeDepthwiseSchedule(problem, chip, given);
  if (!only)
    return only.takeError();
  return SmallVector<Schedule>{*only};
}

FailureOr<SmallVector<ScheduleAttr>> tc::rankSchedules(FusedOp op) {
  llvm::Expected<SmallVector<Schedule>> ranked = rank(op);
  if (!ranked)
    return emitError(op.getLoc(), "impossible schedule: ")
           << llvm::toString(ranked.takeError());
  return llvm::map_to_vector(*ranked, [&](const Schedule &schedule) {
    return schedule.getAttr(op.getContext());
  });
}
