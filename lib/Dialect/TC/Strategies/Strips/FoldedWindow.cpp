//===- FoldedWindow.cpp - A window that slides as operands of MMAs --------===//
//
// With few channels, the taps along a row read one short run of the image, and
// the runs of neighbouring positions overlap. Each row is copied as it lies in
// memory, where the copy's zeros are its padding, and the threads gather their
// fragments of A from it. For 3 channels, 7 taps and a stride of 2:
//
//     position 0    0 [ 0  1  2 ... 20 ] 0 0
//     position 1    0 [ 6  7  8 ... 26 ] 0 0
//
// A channels-first row is a run for each channel, and K has them side by side:
//
//     position 0    0 [ 0 ... 6 ]  0 [ 0 ... 6 ]  0 [ 0 ... 6 ]
//     position 1    0 [ 2 ... 8 ]  0 [ 2 ... 8 ]  0 [ 2 ... 8 ]
//
// Each row is padded to whole pieces of 8 elements, and the pieces of all the
// filter's rows make the K. A zero in front of a run makes its pairs aligned
// words. A piece stays in registers until the window has passed its row.
//
//===----------------------------------------------------------------------===//

#include "SlidingWindow.h"
#include "tc/Dialect/TC/Strategies/Gemm/Products.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

/// The K of a piece, and the pieces that one `tile.mma` takes at most.
static constexpr int64_t kPiece = 8, kPiecesAtOnce = 4;

namespace {
class FoldedWindow : public SlidingWindow {
public:
  explicit FoldedWindow(const Strip &strip)
      : strip(strip), problem(strip.problem), b(strip.kernel.b),
        runs(problem.getRuns()), depth(problem.getFoldedDepth()),
        pieces(depth / kPiece) {
    int64_t all = problem.getFoldedK();
    for (int64_t k = 0; k < all; k += kPiece * kPiecesAtOnce)
      weights.push_back(
          storeWeights(k, std::min(all - k, kPiece * kPiecesAtOnce)));
    // Each warp of `mma.sync` would read them again in every step.
    if (!usesWgmma(problem, getChip(strip.gemm.getGroup())))
      for (Value &filter : weights)
        filter = readWhole(b, filter);

    Int zero = Int::i32(b, 0);
    Int left = Int(b, strip.across) *
                   (strip.shape[0] * problem.across.stride * runs.pixel) -
               (problem.across.before * runs.pixel + runs.lead);
    SmallVector<unsigned> dims = strip.gemm.getWindowedDims(0);
    if (problem.isPlanar)
      std::swap(dims[2], dims[3]);
    else
      dims.erase(dims.begin() + 2);
    image = strip.kernel
                .getOperand(strip.gemm.getElement(0).getArgNumber(), dims,
                            GroupKernel::Access::FetchImage)
                .view(b, problem.getRowShape(strip.shape));
    SmallVector<Value> origin(dims.size(), zero);
    origin.back() = left;
    image.getOriginMutable().assign(origin);
  }

  Value copyRow(Value row) override {
    SmallVector<Value> place{strip.image, row};
    place.resize(image.getRank(), Int::i32(b, 0));
    return copyToBuffer(b, image, place, /*tf32=*/false);
  }

  SmallVector<Value> start() override {
    return SmallVector<Value>(problem.getLag() * problem.getNewRows().size() *
                                  pieces,
                              getZeroPiece());
  }

  SmallVector<Value> slide(ValueRange rows, ValueRange carried) override {
    window.assign(carried.begin(), carried.end());
    for (Value buffer : rows)
      for (int64_t piece : llvm::seq(pieces))
        window.push_back(gather(buffer, piece * kPiece));
    return SmallVector<Value>(ArrayRef(window).take_back(carried.size()));
  }

  Value getSums() override {
    SmallVector<Value> all, operands;
    for (int64_t row : llvm::seq(problem.down.filter)) {
      auto [step, place] = problem.locate(row);
      int64_t first = step * std::ssize(problem.getNewRows()) + place;
      llvm::append_range(all, ArrayRef(window).slice(first * pieces, pieces));
    }
    all.resize(problem.getFoldedK() / kPiece, getZeroPiece());
    for (size_t first = 0; first < all.size(); first += kPiecesAtOnce)
      operands.push_back(concatenate(
          b, ArrayRef(all).drop_front(first).take_front(kPiecesAtOnce)));

    Value sums = getZeroSum(b, strip.shape, problem.operand);
    for (auto [pixels, filter] : llvm::zip_equal(operands, weights))
      sums = MmaOp::create(b, pixels, filter, sums, /*async=*/false,
                           /*promote=*/false, /*per_warp=*/false,
                           /*nibbles=*/false, /*unsigned_a=*/false,
                           /*unsigned_b=*/false);
    return sums;
  }

private:
  RankedTensorType getType(Coord shape) const {
    return RankedTensorType::get(shape, problem.operand);
  }
  Value getZeroPiece() {
    return arith::ConstantOp::create(
        b, b.getZeroAttr(getType({strip.shape[0], kPiece})));
  }
  Int iota(Coord shape, int dim) {
    return {b, IotaOp::create(b, getType(shape).clone(b.getI32Type()), dim)};
  }

  /// Puts `count` of K from `start` on in a buffer, and returns that as a B.
  /// A tap that the filter lacks is looked up outside it, and so is zero.
  Value storeWeights(int64_t start, int64_t count) {
    Coord shape{strip.shape[1], count};
    Int k = iota(shape, 1) + start, inRow = k % depth,
        inRun = inRow % runs.slot - runs.shift;
    Int first(b, tensor::SplatOp::create(b, Int(b, strip.column) * shape[0],
                                         Value(k).getType()));
    SmallVector<Value> indices;
    for (Int index : {k / depth, inRun / runs.pixel, first + iota(shape, 0),
                      inRow / runs.slot * runs.pixel + inRun % runs.pixel})
      indices.push_back(index.toI64());
    KernelOperand filter = strip.getFilter(
        {strip.kernel.space.order.back(), strip.gemm.getDepthDim()});
    Value tile = tile::LookupOp::create(b, getType(shape),
                                        filter.view(b, shape), indices);
    Value buffer =
        AllocOp::create(b, BufferType::get(b.getContext(), shape[0], shape[1],
                                           problem.operand, {}));
    WriteOp::create(b, tile, buffer);
    return TransposeOp::create(b, buffer);
  }

  /// The piece from `start` on of each position's runs in one image row.
  Value gather(Value buffer, int64_t start) {
    int64_t unit = runs.hasWords ? 2 : 1, slot = runs.slot / unit;
    Coord shape{strip.shape[0], kPiece}, part{shape[0], kPiece / unit};
    Int at = iota(part, 1) + start / unit;
    Int offsets = iota(part, 0) * (problem.across.stride * runs.pixel / unit) +
                  (at / slot).minSigned(runs.count - 1) *
                      (image.getType().getColumns() / unit) +
                  at % slot + (runs.lead - runs.shift) / unit;
    ValueRange parts =
        GatherOp::create(b, SmallVector<Type>(unit, getType(part)), buffer,
                         offsets, /*mask=*/Value(), /*block=*/Value())
            .getValues();
    Value piece = unit == 1 ? parts[0]
                            : ConcatOp::create(b, getType(shape), parts[0],
                                               parts[1], /*interleaved=*/true);

    // What lies beside a run has weights of zero, but may be an infinity.
    int64_t length = problem.across.filter * runs.pixel,
            end = runs.count * runs.slot,
            first = start % runs.slot - runs.shift;
    if (start < end && first >= 0 && first + kPiece <= length)
      return piece;
    Int k = iota(shape, 1) + start;
    return ((k % runs.slot - runs.shift < length) & (k < end))
        .select(Int(b, piece), getZeroPiece());
  }

  const Strip &strip;
  const StripProblem &problem;
  ImplicitLocOpBuilder &b;
  StripProblem::Runs runs;
  /// The K of one row, and its pieces.
  int64_t depth, pieces;
  ViewOp image;
  /// The B of each MMA.
  SmallVector<Value> weights;
  /// The pieces of the rows of all steps that the window covers, oldest first.
  SmallVector<Value> window;
};
} // namespace

std::unique_ptr<SlidingWindow> tc::createFoldedWindow(const Strip &strip) {
  return std::make_unique<FoldedWindow>(strip);
}
