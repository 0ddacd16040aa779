//===- StripProblem.cpp - A convolution that walks down its image ---------===//

#include "tc/Dialect/TC/Scheduling/StripProblem.h"

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Coord;
using Kind = StripProblem::Kind;

/// The code of a step grows with the taps, and its registers with the lag.
static constexpr int64_t kMostTaps = 256, kMostLag = 32;
/// The K of one MMA on 16-bit operands, and the elements of a widest access.
static constexpr int64_t kStepK = 16, kVector = 8;

static int64_t roundUp(int64_t value, int64_t unit) {
  return llvm::divideCeilSigned(value, unit) * unit;
}

StripSpace::StripSpace(ImplicitLocOpBuilder &b, const Gemm &gemm)
    : KernelSpace(b, gemm.getGroup()) {
  splitPositions(b, gemm, *this);
  auto [positions, columns] = getAxes();
  unsigned rows = getRowDim();

  constexpr int64_t kMaxFetchedBytes = 4;
  GroupOp group = gemm.getGroup();
  isChannelsFirst = getContiguousDim(group.getIns().size()) == positions;
  for (BlockArgument element : group.getBody()->getArguments())
    if (unsigned input = element.getArgNumber();
        !element.use_empty() && !isFetched(element) && has(input, rows) &&
        has(input, columns) && broadcasts[input].empty() &&
        (getContiguousDim(input) == columns ||
         (isChannelsFirst && getContiguousDim(input) == positions)) &&
        arrays[input].getElementBytes() > 1 &&
        arrays[input].getElementBytes() <= kMaxFetchedBytes)
      fetched.push_back(input);
}

SmallVector<int64_t> StripProblem::getNewRows() const {
  SetVector<int64_t> rows;
  for (int64_t row : llvm::seq(down.filter))
    rows.insert(row * down.dilation % down.stride);
  return llvm::to_vector(rows);
}

std::pair<int64_t, int64_t> StripProblem::locate(int64_t row) const {
  SmallVector<int64_t> rows = getNewRows();
  int64_t offset = row * down.dilation;
  return {offset / down.stride,
          llvm::find(rows, offset % down.stride) - rows.begin()};
}

int64_t StripProblem::getFoldedDepth() const {
  return roundUp(across.filter * channels, kVector);
}

int64_t StripProblem::getFoldedK() const {
  return roundUp(down.filter * getFoldedDepth(), kStepK);
}

StripProblem::Runs StripProblem::getRuns() const {
  int64_t count = isPlanar ? channels : 1, pixel = channels / count,
          before = across.before * pixel;
  Runs runs{count, pixel, roundUp(before, kVector) - before,
            getFoldedDepth() / count};
  if (int64_t slot = runs.slot / 2 * 2, shift = runs.lead % 2;
      across.stride * pixel % 2 == 0 && shift + across.filter * pixel <= slot)
    std::tie(runs.slot, runs.shift, runs.hasWords) =
        std::tuple(slot, shift, true);
  return runs;
}

Coord StripProblem::getRowShape(Coord tile) const {
  int64_t last = (tile[0] - 1) * across.stride;
  if (kind != Kind::Folded)
    return {roundUp(last + across.getReach() + 1, tile::kSwizzleRows),
            tile[1] / filters * channels};
  // TMA's boxes must divide the run.
  constexpr int64_t kBoxSide = 256;
  Runs runs = getRuns();
  int64_t run = runs.lead - runs.shift + last * runs.pixel + runs.slot;
  return {runs.count, roundUp(run, run > kBoxSide ? kBoxSide : 8 * kVector)};
}

/// Fails unless the taps along a dense row of the image are one run of memory.
static llvm::Error checkFolding(const Gemm &gemm, const StripSpace &space,
                                const StripProblem &problem) {
  if (problem.channels >= kStepK || problem.channels % kVector == 0)
    return makeError("an image of one group needs fewer than {0} channels, "
                     "which are no multiple of {1}",
                     kStepK, kVector);
  const Strided &image = space.arrays[gemm.getElement(0).getArgNumber()];
  ArrayRef<int64_t> dims = gemm.getWindow().getAlong();
  if (problem.across.dilation != 1 ||
      getStaticValue(image.sizes[dims[3]]) != problem.channels)
    return makeError("an image of one group needs a static number of channels, "
                     "and no dilation along its rows");
  if (std::max<int64_t>(getStaticValue(image.sizes[dims[2]]), 0) +
          problem.across.before + problem.across.after >
      tile::kMaxWindowExtent / problem.channels)
    return makeError("a padded row has more than {0} elements",
                     tile::kMaxWindowExtent);
  return llvm::Error::success();
}

static llvm::Error checkMembers(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  WindowOp window = gemm.getWindow();
  if (window.getWindow().getRank() != 2)
    return makeError("the image needs 2 spatial dimensions, but has {0}",
                     window.getWindow().getRank());
  for (PrimitiveOpInterface primitive : group.getPrimitives())
    if ((primitive != window && primitive != gemm.front()) ||
        !primitive.checkOperands().empty())
      return makeError("the epilogue must be elementwise");
  for (unsigned result : llvm::seq(group.getNumOutputs()))
    if (llvm::is_contained(group.getOutputType(result).getShape(), 0))
      return makeError("the result is empty");
  return llvm::Error::success();
}

static void describeEpilogue(const Gemm &gemm, const StripSpace &space,
                             StripProblem &problem) {
  GroupOp group = gemm.getGroup();
  problem.isChannelsFirst = space.isChannelsFirst;
  for (const Strided &result :
       llvm::drop_begin(space.arrays, group.getIns().size()))
    problem.resultBytes += result.getElementBytes();
  for (unsigned input : space.fetched)
    problem.fetchedBytes += space.arrays[input].getElementBytes();
  for (Operation &member : group.getBody()->without_terminator())
    if (!isa<PrimitiveOpInterface>(member))
      problem.epilogueInstructions += countInstructions(&member);
}

/// Packing may have made one group of all.
static Kind getKind(const Gemm &gemm) {
  if (gemm.isDepthwise())
    return Kind::Depthwise;
  return gemm.getGroups() > 1 || !gemm.front().getDiagonalBlocks().empty()
             ? Kind::Grouped
             : Kind::Folded;
}

llvm::Expected<StripProblem> StripProblem::of(const Gemm &gemm) {
  if (llvm::Error error = checkMembers(gemm))
    return std::move(error);
  GroupOp group = gemm.getGroup();
  tile::WindowAttr window = gemm.getWindow().getWindow();
  ScratchBuilder b(group);
  StripSpace space(b, gemm);
  auto getSize = [&](unsigned dim) { return getStaticValue(space.sizes[dim]); };
  auto [pixels, columns] = space.getAxes();
  StripProblem problem{.kind = getKind(gemm),
                       .operand = gemm.getOperandType(),
                       .down = window.getDims().front(),
                       .across = window.getDims().back(),
                       .channels = getSize(gemm.getDepthDim()),
                       .filters = getSize(columns) / gemm.getGroups(),
                       .images = getSize(space.order.front()),
                       .height = getSize(space.getRowDim()),
                       .width = getSize(pixels),
                       .columns = getSize(columns)};
  if (problem.channels < 1 || problem.columns < 1)
    return makeError("the filter needs a static shape");
  if (window.getNumTaps() > kMostTaps || problem.getLag() > kMostLag)
    return makeError("the filter may have {0} taps, and reach over {1} rows of "
                     "the result",
                     kMostTaps, kMostLag);
  if (llvm::any_of(space.broadcasts,
                   [&](DimSet dims) { return dims.contains(pixels); }))
    return makeError("an input of the epilogue may broadcast along the pixels");
  if (gemm.front().getNibbles() || problem.operand.isInteger(4))
    return makeError("the operands must not be i4");
  if (problem.kind != Kind::Depthwise &&
      (!isa<Float16Type, BFloat16Type>(problem.operand) ||
       !getChip(group).hasLdmatrix))
    return makeError("a convolution that is not depthwise needs f16 or bf16, "
                     "and a chip with ldmatrix");
  if (problem.kind == Kind::Grouped &&
      (problem.channels % kStepK != 0 || problem.filters % kVector != 0))
    return makeError("a packed group has {0} channels and {1} filters, but "
                     "needs multiples of {2} and {3}",
                     problem.channels, problem.filters, kStepK, kVector);
  if (problem.kind == Kind::Folded)
    if (llvm::Error error = checkFolding(gemm, space, problem))
      return std::move(error);
  problem.isPlanar =
      problem.kind == Kind::Folded && problem.channels > 1 &&
      getStaticValue(space.arrays[gemm.getElement(0).getArgNumber()]
                         .strides[gemm.getWindow().getAlong()[2]]) == 1;
  describeEpilogue(gemm, space, problem);
  return problem;
}

bool tc::hasGemmFields(ScheduleAttr schedule) {
  return !schedule.getCluster().empty() || schedule.getBand() ||
         schedule.getHalo() || schedule.getSwap() || schedule.getPingpong() ||
         schedule.getSplit() || schedule.getTail() ||
         !schedule.getEvict().empty();
}

bool tc::takesStrips(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  ScheduleAttr given = group.getScheduleAttr();
  if (!gemm.getWindow())
    return false;
  if (given && (given.getStrip() || hasGemmFields(given) ||
                !given.getTile().empty() || !given.getWarps().empty()))
    return given.getStrip().has_value();
  if (!group.isOnMemory())
    return false;
  std::optional<StripProblem> problem =
      llvm::expectedToOptional(StripProblem::of(gemm));
  if (!problem)
    return false;
  // An image that no tile can take as it lies is repacked.
  problem->isPlanar = false;
  return suitsStrips(*problem, getChip(group));
}

bool tc::foldsTapsInStrips(const Gemm &gemm) {
  return takesStrips(gemm) && getKind(gemm) == Kind::Folded;
}

bool tc::hasDenseRows(const Gemm &gemm) {
  ScratchBuilder b(gemm.getGroup());
  KernelSpace space(b, gemm.getGroup());
  const Strided &image = space.arrays[gemm.getElement(0).getArgNumber()];
  ArrayRef<int64_t> dims = gemm.getWindow().getAlong().take_back(2);
  int64_t channels = getStaticValue(image.sizes[dims[1]]);
  return channels > 0 && getStaticValue(image.strides[dims[0]]) == channels &&
         (channels == 1 || getStaticValue(image.strides[dims[1]]) == 1);
}

bool tc::hasPlanarRows(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  std::optional<StripProblem> problem =
      llvm::expectedToOptional(StripProblem::of(gemm));
  return problem && problem->isPlanar &&
         llvm::expectedToOptional(rankStripSchedules(
             *problem, getChip(group), group.getScheduleAttr(), /*count=*/1));
}
