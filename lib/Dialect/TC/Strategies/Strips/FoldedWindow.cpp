//===- FoldedWindow.cpp - A window that slides as operands of MMAs --------===//
//
// With few channels, the taps along a row read one short run of the image, and
// the runs of neighbouring positions overlap. Each row is copied as it lies in
// memory, where the copy's zeros are its padding, and the threads gather their
// fragments of A from it. For 3 channels, 7 taps and a stride of 2:
//
//     position 0    [ 0  1  2 ... 20 ] 0 0 0
//     position 1    [ 6  7  8 ... 26 ] 0 0 0
//
// Two such rows make a K of 48. The fragments stay in registers until the
// window has passed their row.
//
//===----------------------------------------------------------------------===//

#include "SlidingWindow.h"
#include "tc/Dialect/TC/Strategies/Gemm/Products.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

namespace {
class FoldedWindow : public SlidingWindow {
public:
  explicit FoldedWindow(const Strip &strip)
      : strip(strip), problem(strip.problem), b(strip.kernel.b),
        depth(problem.getFoldedDepth()) {
    for (int64_t row = 0; row < problem.down.filter; row += 2)
      weights.push_back(storeWeights(row));
    // Each warp of `mma.sync` would read them again in every step.
    if (!usesWgmma(problem, getChip(strip.gemm.getGroup())))
      for (Value &pair : weights)
        pair = readWhole(b, pair);

    Int zero = Int::i32(b, 0);
    Int left =
        Int(b, strip.across) *
            (strip.shape[0] * problem.across.stride * problem.channels) -
        (problem.across.before * problem.channels + problem.getFoldedLead());
    SmallVector<unsigned> dims = strip.gemm.getWindowedDims(0);
    image = strip.kernel
                .getOperand(strip.gemm.getElement(0).getArgNumber(),
                            {dims[0], dims[1], dims[3]},
                            GroupKernel::Access::FetchImage)
                .view(b, problem.getRowShape(strip.shape));
    image.getOriginMutable().assign({zero, zero, left});
  }

  Value copyRow(Value row) override {
    return copyToBuffer(b, image, {strip.image, row, Int::i32(b, 0)},
                        /*tf32=*/false);
  }

  SmallVector<Value> start() override {
    return SmallVector<Value>(problem.getLag() * problem.getNewRows().size(),
                              getZeroRow());
  }

  SmallVector<Value> slide(ValueRange rows, ValueRange carried) override {
    window.assign(carried.begin(), carried.end());
    for (Value buffer : rows)
      window.push_back(gather(buffer));
    return SmallVector<Value>(ArrayRef(window).drop_front(rows.size()));
  }

  Value getSums() override {
    auto getPixels = [&](int64_t row) {
      auto [step, place] = problem.locate(row);
      return row < problem.down.filter
                 ? window[step * problem.getNewRows().size() + place]
                 : getZeroRow();
    };
    auto pairs = llvm::map_to_vector(
        llvm::seq<int64_t>(std::ssize(weights)), [&](int64_t pair) -> Value {
          return ConcatOp::create(b, getType({strip.shape[0], 2 * depth}),
                                  getPixels(2 * pair), getPixels(2 * pair + 1));
        });
    Value sums = getZeroSum(b, strip.shape, problem.operand);
    for (auto [pixels, filter] : llvm::zip_equal(pairs, weights))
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
  Value getZeroRow() {
    return arith::ConstantOp::create(
        b, b.getZeroAttr(getType({strip.shape[0], depth})));
  }
  Int iota(Coord shape, int dim) {
    return {b, IotaOp::create(b, getType(shape).clone(b.getI32Type()), dim)};
  }

  /// Puts the filter's `row` and the next in a buffer, and returns that as a B.
  /// A tap that the filter lacks is looked up outside it, and so is zero.
  Value storeWeights(int64_t row) {
    Coord shape{strip.shape[1], 2 * depth};
    Int k = iota(shape, 1), inRow = k % depth;
    Int first(b, tensor::SplatOp::create(b, Int(b, strip.column) * shape[0],
                                         Value(k).getType()));
    SmallVector<Value> indices;
    for (Int index : {k / depth + row, inRow / problem.channels,
                      first + iota(shape, 0), inRow % problem.channels})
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

  /// The run of each position in one image row.
  Value gather(Value buffer) {
    Coord shape{strip.shape[0], depth};
    Int k = iota(shape, 1);
    Int offsets = iota(shape, 0) * (problem.across.stride * problem.channels) +
                  k + problem.getFoldedLead();
    Value run = GatherOp::create(b, TypeRange(getType(shape)), buffer, offsets,
                                 /*mask=*/Value(), /*block=*/Value())
                    .getResult(0);
    // What follows the run has weights of zero, but may be an infinity.
    int64_t length = problem.across.filter * problem.channels;
    return length == depth ? run
                           : (k < length).select(Int(b, run), getZeroRow());
  }

  const Strip &strip;
  const StripProblem &problem;
  ImplicitLocOpBuilder &b;
  int64_t depth;
  ViewOp image;
  /// For each two rows of the filter.
  SmallVector<Value> weights;
  /// The image rows of all steps that the window covers, oldest first.
  SmallVector<Value> window;
};
} // namespace

std::unique_ptr<SlidingWindow> tc::createFoldedWindow(const Strip &strip) {
  return std::make_unique<FoldedWindow>(strip);
}
