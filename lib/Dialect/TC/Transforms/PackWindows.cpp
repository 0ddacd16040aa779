//===- PackWindows.cpp - Convolutions that would waste a tile -------------===//
//
// A step of an implicit GEMM multiplies at least 32 bytes of one tap's
// channels. Where a tap has fewer, these rewrites give it more.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/StripProblem.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCPACKWINDOWS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::WindowAttr;
using tile::WindowDim;

/// The channels that a packed tap aims at, unless one step takes more.
static constexpr int64_t kPackedChannels = 16;

static int64_t roundUp(int64_t value, int64_t unit) {
  return llvm::divideCeilSigned(value, unit) * unit;
}

namespace {
class Packer {
public:
  explicit Packer(const Gemm &gemm)
      : gemm(gemm), op(gemm.getGroup()), b(op.getLoc(), op),
        window(gemm.getWindow().getWindow()), image(getChannelsLast(0)),
        filter(getChannelsLast(1)), bytes(image.getElementBytes()),
        channels(getStaticValue(filter.sizes.back())) {}

  void run() {
    if (foldsTapsInStrips(gemm))
      return makeRowsDense();
    if (gemm.getGroups() == 1 && window.isPointwise())
      return dropWindow();
    if (channels < 1 || channels >= std::max(kPackedChannels, getStepK()) ||
        getStaticValue(filter.sizes.front()) < 1)
      return;
    if (gemm.getGroups() == 1)
      foldTaps();
    else if (!gemm.isDepthwise())
      packGroups();
  }

private:
  int64_t getStepK() const { return tile::kMmaStepBytes / bytes; }
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }

  Strided allocate(ValueRange sizes) {
    Int count(b, constant(1));
    for (Value size : sizes)
      count = count * size;
    return Strided::dense(
        b,
        memref::AllocOp::create(b, ArrayRef(getAsOpFoldResult(Value(count))),
                                image.getElementType()),
        sizes);
  }

  Strided getChannelsLast(unsigned index) {
    Mapped operand = gemm.getInput(index);
    auto order = llvm::map_to_vector(
        gemm.getWindowedDims(index), [&](unsigned dim) -> int64_t {
          return *operand.map.getResultPosition(b.getAffineDimExpr(dim));
        });
    Strided view = Strided::of(b, operand.value);
    applyPermutationToVector(view.sizes, order);
    applyPermutationToVector(view.strides, order);
    return view;
  }

  /// Replaces the contraction by what `build` makes, given the group's
  /// dimensions along the positions and the output channels.
  ContractOp
  replace(function_ref<ContractOp(unsigned rows, unsigned columns)> build) {
    ContractOp old = gemm.front();
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(old);
    ContractOp sum = build(gemm.getWindow().getPositionDim(),
                           gemm.getWindowedDims(1).front());
    sum->setLoc(old.getLoc());
    sum.setTf32(old.getTf32());
    sum.setNibbles(old.getNibbles());
    sum.setUnsignedLhs(old.getUnsignedLhs());
    sum.setUnsignedRhs(old.getUnsignedRhs());
    old.replaceAllUsesWith(sum.getResult());
    old.erase();
    simplify(op);
    return sum;
  }

  ContractOp replaceOperands(int64_t groups) {
    Value pixels = image.build(b), weights = filter.build(b);
    return replace([&](unsigned rows, unsigned columns) {
      return createConvolution(b, pixels, weights, window, groups, rows,
                               columns, gemm.getImageDim());
    });
  }

  /// With one tap at every pixel, evenly spaced pixels are a plain matrix.
  void dropWindow() {
    auto pixels = llvm::to_vector<2>(llvm::seq(window.getRank() + 1));
    SmallVector<ReassociationIndices> groups{pixels, {window.getRank() + 1}};
    std::optional<Strided> lhs = image.collapse(b, groups),
                           rhs = filter.collapse(b, groups);
    std::optional<unsigned> images = gemm.getImageDim();
    // Only the rows of a window run on from one image into the next.
    if (ScratchBuilder scratch(op);
        images && !llvm::is_contained(GemmSpace(scratch, gemm).order, *images))
      return;
    if (images)
      lhs = image.collapse(
          b, {{0}, {pixels.begin() + 1, pixels.end()}, groups.back()});
    if (!lhs || !rhs || (op.getSchedule() && op.getSchedule()->hasHalo()))
      return;
    // The rows of a channels-first A run along M, which a given tile may not
    // cut into whole vectors.
    if (ArrayRef<int64_t> tile = op.getSchedule() ? op.getSchedule()->getTile()
                                                  : ArrayRef<int64_t>();
        !tile.empty() && getStaticValue(lhs->strides.back()) != 1 &&
        tile.front() * bytes % kVectorBytes != 0)
      return;
    Value left = lhs->build(b), right = rhs->build(b);
    replace([&](unsigned rows, unsigned columns) {
      unsigned k = op.getNumDims();
      SmallVector<int64_t> dims{rows, k};
      if (images)
        dims.insert(dims.begin(), *images);
      return createContraction(
          b, {left, pickDims(b.getContext(), k + 1, dims)},
          {right, pickDims(b.getContext(), k + 1, {columns, k})});
    });
  }

  /// A kernel that takes strips pads and folds dense rows as it reads them.
  void makeRowsDense() {
    if (hasDenseRows(gemm) || hasPlanarRows(gemm) || window.getRank() != 2)
      return;
    Strided dense = allocate(image.sizes);
    createCopy(b, image.build(b), dense.build(b));
    image = dense;
    replaceOperands(/*groups=*/1);
    emitRemark(op.getLoc(), "the image is repacked with dense, channels-last "
                            "rows; that costs one more launch");
  }

  /// A dense copy with `pitch` channels, and with zeros around each row of
  /// pixels up to a multiple of 16 bytes.
  Strided padRows(const Strided &source, int64_t before, int64_t after,
                  int64_t pitch) {
    SmallVector<Value> sizes = source.sizes;
    // For a dynamic width, the host picks a kernel that suits the rows'
    // alignment.
    if (std::optional<int64_t> own = getConstantIntValue(sizes.end()[-2]))
      after = roundUp(before + *own + after,
                      kVectorBytes / std::gcd(kVectorBytes, pitch * bytes)) -
              before - *own;
    sizes.end()[-2] = Int(b, sizes.end()[-2]) + (before + after);
    sizes.back() = constant(pitch);
    Strided padded = allocate(sizes);

    SmallVector<WindowDim> dims(window.getRank());
    dims.back() = {.before = before, .after = after};
    auto padding = WindowAttr::get(b.getContext(), dims);
    Value pixels = source.build(b);
    createGroupInto(
        b, Strided::dense(b, padded.base, flattenPixels(b, sizes)).build(b), {},
        [&](ValueRange) { return createWindow(b, pixels, padding, 0, 1); });
    return padded;
  }

  /// The channels to pad each pixel to: enough for the widest copies, unless
  /// that triples the work.
  int64_t choosePitch(const WindowDim &dim) const {
    constexpr int64_t kMostWaste = 3, kNarrowestCopy = 4;
    for (int64_t alignment = kVectorBytes;; alignment /= 2) {
      int64_t pitch = roundUp(
          channels, alignment / std::gcd(alignment, dim.stride * bytes));
      if (alignment == kNarrowestCopy ||
          roundUp(dim.filter * pitch, getStepK()) <=
              kMostWaste * dim.filter * channels)
        return pitch;
    }
  }

  /// The taps along a row read neighbouring pixels, so they are one run of
  /// memory. Seen as the channels of one tap, the runs of the positions
  /// overlap.
  void foldTaps() {
    SmallVector<WindowDim> dims(window.getDims());
    WindowDim last = std::exchange(dims.back(), WindowDim());
    size_t across = dims.size();
    Int width(b, image.sizes[across]);
    if (channels * bytes % kVectorBytes == 0 || last.filter == 1 ||
        last.dilation != 1 ||
        getConstantIntValue(Value(width)).value_or(0) + last.before +
                last.after >
            tile::kMaxWindowExtent / 2)
      return;

    int64_t pitch = choosePitch(last);
    image = padRows(image, last.before, last.after, pitch);
    filter = padRows(filter, 0, 0, pitch);
    image.sizes[across] = last.countPositions(width);
    image.strides[across] = constant(last.stride * pitch);
    filter.sizes[across] = constant(1);
    image.sizes.back() = filter.sizes.back() = constant(last.filter * pitch);
    window = WindowAttr::get(b.getContext(), dims);
    replaceOperands(/*groups=*/1);
    emitRemark(op.getLoc(), "the image and the filter are repacked with ")
        << pitch << " channels in each pixel, and " << last.filter
        << " taps become one; that costs two more launches";
  }

  /// How many groups to make one: the fewest that fill a step with aligned
  /// channels, or else the most that fit it.
  int64_t choosePacking() {
    int64_t groups = gemm.getGroups();
    int64_t wanted = std::max(kPackedChannels, getStepK()), best = 1;
    for (int64_t count = 1; count * channels <= 4 * wanted; ++count) {
      if (groups % count != 0)
        continue;
      if (count * channels >= wanted && count * channels % getStepK() == 0)
        return count;
      if (count * channels <= wanted)
        best = count;
    }
    return best;
  }

  /// Neighbouring groups become one, whose filter has theirs along its diagonal
  /// and zeros elsewhere.
  void packGroups() {
    int64_t count = choosePacking();
    if (count == 1)
      return;
    int64_t groups = gemm.getGroups() / count;
    // [groups, count, filters, taps..., channels], and then with `count` again
    // before the channels.
    Strided source = filter.split(b, 0, groups).split(b, 1, count);
    SmallVector<Value> sizes = source.sizes;
    sizes.insert(sizes.end() - 1, constant(count));
    Strided blocks = allocate(sizes);

    SmallVector<int8_t> identity(count * count);
    for (int64_t index : llvm::seq(count))
      identity[index * (count + 1)] = 1;
    Value table = TableOp::create(
        b, MemRefType::get({count, count}, b.getI8Type()),
        DenseElementsAttr::get(
            RankedTensorType::get({count, count}, b.getI8Type()),
            ArrayRef(identity)));
    unsigned rank = sizes.size();
    createGroupInto(
        b, blocks.build(b),
        {{source.build(b), b.getMultiDimIdentityMap(rank).dropResult(rank - 2)},
         {table, AffineMap::getMultiDimMapWithTargets(rank, {1, rank - 2},
                                                      b.getContext())}},
        [&](ValueRange elements) -> Value {
          Value zero = arith::ConstantOp::create(
              b, b.getZeroAttr(elements[0].getType()));
          return arith::SelectOp::create(
              b, arith::TruncIOp::create(b, b.getI1Type(), elements[1]),
              elements[0], zero);
        });

    filter.sizes.back() = constant(count * channels);
    filter = Strided::dense(b, blocks.base, filter.sizes);
    replaceOperands(groups).setDiagonalBlocksAttr(
        b.getDenseI64ArrayAttr({getStaticValue(source.sizes[2]), channels}));
    emitRemark(op.getLoc(), "each ")
        << count << " groups are packed into one of " << count * channels
        << " channels; that costs one more launch, which repacks the filter";
  }

  const Gemm &gemm;
  GroupOp op;
  ImplicitLocOpBuilder b;
  WindowAttr window;
  /// Channels last.
  Strided image, filter;
  /// The channels are those of one group.
  int64_t bytes, channels;
};

struct PackWindows : tc::impl::TCPackWindowsBase<PackWindows> {
  void runOnOperation() override {
    for (GroupOp op : getHostOps<GroupOp>(getOperation()))
      if (Gemm gemm(op);
          op.isOnMemory() && gemm.getWindow() &&
          gemm.front().getDiagonalBlocks().empty() &&
          !llvm::is_contained(op.getOutputType().getShape(), 0) &&
          !llvm::errorToBool(checkGroup(op)))
        Packer(gemm).run();
  }
};
} // namespace
