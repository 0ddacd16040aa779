//===- Pad.cpp - Pitches that the fast copies can use ---------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/StripProblem.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Strategies/Gemm/Concatenation.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include <numeric>

namespace mlir::tc {
#define GEN_PASS_DEF_TCPAD
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// "rows of 50257 elements padded to 50304, in 77266944 bytes of workspace".
static std::string describePadding(const Strided &padded, size_t minor) {
  auto type = cast<MemRefType>(padded.base.getType());
  if (!type.hasStaticShape())
    return "rows padded to a multiple of 16 bytes, in the workspace";
  int64_t rows = 1;
  for (size_t dim : llvm::seq(padded.getRank()))
    rows *= dim == minor ? 1 : getStaticValue(padded.sizes[dim]);
  return llvm::formatv(
      "rows of {0} elements padded to {1}, in {2} bytes of workspace",
      getStaticValue(padded.sizes[minor]), type.getNumElements() / rows,
      type.getNumElements() * padded.getElementBytes());
}

static bool isEmpty(Value memref) {
  return llvm::is_contained(cast<MemRefType>(memref.getType()).getShape(), 0);
}

/// The bytes that a copy of operand `index` takes at once, if its rows allow.
/// None reaches from one tap of a window of all taps into the next.
static int64_t getWidestCopy(const Gemm &gemm, unsigned index) {
  WindowOp window = index > 0 ? gemm.getWindowOf(index) : nullptr;
  if (!window)
    return kVectorBytes;
  return std::gcd(kVectorBytes,
                  gemm.getGroup().getStaticSizes()[window.getAlong().back()] *
                      tile::getElementBytes(window.getType()));
}

/// Rounds the pitch of an intermediate that Tensor Cores read or write whole.
static void roundPitch(memref::AllocOp alloc) {
  auto multiplies = [](Operation *user) {
    return &getStrategy(cast<GroupOp>(user)) != &getStreamingStrategy();
  };
  auto needsDenseRows = [&](Operation *user) {
    Gemm gemm(cast<GroupOp>(user));
    if (gemm && getWidestCopy(gemm, 1) < kVectorBytes &&
        gemm.getInput(1).value == alloc)
      return true;
    return gemm && gemm.getElement(0) && gemm.getInput(0).value == alloc &&
           foldsTapsInStrips(gemm);
  };
  if (alloc.getType().getRank() < 2 || alloc.getType().getShape().back() == 1 ||
      isEmpty(alloc) ||
      !llvm::all_of(alloc->getUsers(), llvm::IsaPred<GroupOp>) ||
      llvm::none_of(alloc->getUsers(), multiplies) ||
      llvm::any_of(alloc->getUsers(), needsDenseRows))
    return;
  ImplicitLocOpBuilder b(alloc.getLoc(), alloc);
  Strided dense = Strided::of(b, alloc);
  size_t minor = dense.getRank() - 1;
  if (Alignment::of(dense.getRowStarts(minor), dense.getElementBytes())
          .proven == kVectorBytes)
    return;
  Strided padded = allocatePadded(b, dense, minor);
  alloc.replaceAllUsesWith(padded.build(b));
  emitRemark(alloc.getLoc(), "this intermediate has ")
      << describePadding(padded, minor) << ", at no cost in time";
  alloc.erase();
}

/// Whether a pass over the factor costs less than reading it slowly.
///
/// Ordinary loads cannot be pipelined, so anything but a small factor repays
/// the launch. Where `cp.async` is the fast engine too, its narrow forms lose
/// little, and repacking pays only if each element is multiplied many times.
static bool repays(const Chip &chip, int64_t elements, int64_t depth,
                   int64_t reuse, bool hasNarrowAsync) {
  constexpr int64_t kSmallElements = 1 << 15, kSmallDepth = 1024,
                    kHighReuse = 1024;
  if (elements < kSmallElements && depth < kSmallDepth)
    return false;
  return chip.hasTma || !hasNarrowAsync || reuse >= kHighReuse;
}

/// `direct` if `condition` holds and `copy` if not. Both have aligned rows
/// then.
static Strided choose(ImplicitLocOpBuilder &b, Int condition,
                      const Strided &direct, const Strided &copy,
                      size_t minor) {
  int64_t unit = kVectorBytes / direct.getElementBytes();
  // Dividing and multiplying changes nothing, but shows the alignment.
  auto pick = [&](Value ifDirect, Value ifCopy) -> Value {
    return condition.select(Int(b, ifDirect), ifCopy) / unit * unit;
  };
  auto getMemory = [&](const Strided &view) {
    return memref::ExtractStridedMetadataOp::create(b, view.base)
        .getBaseBuffer();
  };
  Strided chosen = copy;
  chosen.base =
      arith::SelectOp::create(b, condition, getMemory(direct), getMemory(copy));
  chosen.offset = pick(direct.offset, copy.offset);
  for (size_t dim : llvm::seq(chosen.getRank()))
    if (dim != minor)
      chosen.strides[dim] = pick(direct.strides[dim], copy.strides[dim]);
  return chosen;
}

/// Whether the kernel had better make an operand K-major in its registers, as a
/// prologue does. That is tried for bytes of integers, and beside another
/// prologue.
static bool transposesInRegisters(const Gemm &gemm, unsigned index) {
  GroupOp op = gemm.getGroup();
  if (gemm.isFetched(index) || gemm.getWindowOf(index) || op.getSchedule() ||
      gemm.front().getNibbles() || gemm.getNumOperands() > 2 ||
      isBatchInvariant(op) ||
      (!gemm.getOperandType().isInteger() && gemm.getElement(1 - index)))
    return false;
  MatmulProblem problem = getMatmulProblem(gemm), repacked = problem;
  repacked.hasPrologue[index] = false;
  repacked.prologueInputs[index].clear();
  std::optional<double> with = llvm::expectedToOptional(
                            estimateBestClocks(gemm, problem)),
                        without = llvm::expectedToOptional(
                            estimateBestClocks(gemm, repacked));
  if (!with || !without)
    return false;
  // A thread loads each element by itself, and shifts it into a word.
  constexpr int64_t kInstructionsEach = 2;
  problem.prologueInstructions = {};
  problem.prologueInstructions[index] = kInstructionsEach;
  Chip chip = getDeviceChip(op);
  double bytes = guessBytes(op, gemm.getElement(index).getArgNumber());
  return std::max(*with - *without, estimateRepeatedPrologues(problem, chip)) <
         getLaunchClocks(chip) + getMemoryClocks(chip, 2 * bytes);
}

static void repackOperand(const Gemm &gemm, unsigned index) {
  GroupOp op = gemm.getGroup();
  Mapped operand = gemm.getInput(index);
  Value memref = operand.value;
  AffineMap map = operand.map;
  size_t k = gemm.getDepthPosition(index);
  // Ordinary cores read each element about once, so no copy would repay.
  if (isEmpty(memref) || llvm::all_of(op.getInto(), isEmpty) ||
      (gemm.isDepthwise() && (index == 1 || k + 1 == map.getNumResults())))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  const Chip &chip = getChip(op);
  Strided source = Strided::of(b, memref);
  GroupDims dims(op);
  GemmDims roles(gemm.getProduct(gemm.getContractions()[index ? index - 1 : 0]),
                 dims);

  // Rows may run along K or, for some formats, along a dimension of this side.
  auto isOwn = [&](size_t place) {
    auto dim = dyn_cast<AffineDimExpr>(map.getResult(place));
    if (gemm.getWindow())
      return dim.getPosition() == gemm.getWindowedDims(index).front();
    return !dim || op.getStaticSizes()[dim.getPosition()] == 1 ||
           roles.own[index > 0].contains(dim.getPosition());
  };
  std::optional<size_t> contiguous = source.getContiguousDim();
  bool required = contiguous != k && needsKMajor(chip, source.getElementType());
  if (required && transposesInRegisters(gemm, index))
    return;
  bool keepsOrder =
      contiguous == k || (contiguous && isOwn(*contiguous) && !required &&
                          !prefersKMajor(chip, source.getElementType()));
  size_t minor = keepsOrder ? *contiguous : k;
  SmallVector<Value> starts = source.getRowStarts(minor);
  Alignment alignment = Alignment::of(starts, source.getElementBytes());
  // A copy would store rows that overlap many times.
  bool overlaps =
      gemm.getWindow() &&
      llvm::any_of(llvm::drop_begin(starts), [&](Value stride) {
        return getStaticValue(stride) > 0 &&
               getStaticValue(stride) < getStaticValue(source.sizes[minor]);
      });
  if (keepsOrder &&
      (alignment.proven >= getWidestCopy(gemm, index) || overlaps))
    return;

  auto multiply = [](int64_t product, OpFoldResult size) {
    return std::min(product * std::min(guessSize(size), tile::kMaxExtent),
                    tile::kMaxExtent);
  };
  int64_t elements = 1, reuse = 1;
  for (Value size : source.sizes)
    elements = multiply(elements, size);
  for (unsigned dim : roles.work.list())
    if (!map.isFunctionOfDim(dim))
      reuse = multiply(reuse, op.getMixedSizes()[dim]);
  // A small filter may still be read for very many tiles.
  if (gemm.getWindow())
    elements = std::max(elements, reuse);
  bool hasNarrowAsync = keepsOrder && alignment.proven >= 4;
  if (!required && ((hasNarrowAsync && wantsFewestLaunches(op)) ||
                    !repays(chip, elements, guessSize(source.sizes[k]), reuse,
                            hasNarrowAsync)))
    return;

  InFlightDiagnostic remark =
      emitRemark(op.getLoc())
      << (gemm.getWindow()      ? std::array{"the image", "the filter"}
          : gemm.getWindowOf(1) ? std::array{"the gradient", "the image"}
                                : std::array{"A", "B"})[index != 0]
      << " is repacked";
  Strided packed;
  if (keepsOrder && alignment.possible == kVectorBytes) {
    Int aligned(
        b, areMultiples(b, starts, kVectorBytes / source.getElementBytes()));
    Strided copy = allocatePadded(b, source, minor, aligned.equals(0));
    packed = choose(b, aligned, source, copy, minor);
    Value destination = copy.build(b);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(
        scf::IfOp::create(b, aligned.equals(0)).thenBlock());
    createCopy(b, memref, destination);
    remark << " in calls where its rows do not start at multiples of 16 bytes";
  } else {
    packed = allocatePadded(b, source, minor);
    createCopy(b, memref, packed.build(b));
    remark << (keepsOrder ? " with " : " with K contiguous and ")
           << describePadding(packed, minor);
  }
  remark << "; that costs one more launch, which reads and writes it once";
  operand.value = packed.build(b);
  gemm.setInput(index, operand);
}

namespace {
struct Pad : tc::impl::TCPadBase<Pad> {
  void runOnOperation() override {
    llvm::for_each(getHostOps<memref::AllocOp>(getOperation()), roundPitch);
    for (GroupOp op : getHostOps<GroupOp>(getOperation())) {
      Gemm gemm(op);
      if (!gemm || !op.isOnMemory() || llvm::errorToBool(checkGroup(op)) ||
          foldsTapsInStrips(gemm))
        continue;
      for (unsigned index : llvm::seq(gemm.getNumOperands()))
        if (gemm.getElement(index))
          repackOperand(gemm, index);
      separateUnlikeProducts(op);
    }
  }
};
} // namespace
