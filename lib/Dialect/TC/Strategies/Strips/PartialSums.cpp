//===- PartialSums.cpp - A window that slides as unfinished sums ----------===//
//
// Each tile of pixels is read from its buffer once, and multiplied by a whole
// column of the filter. Its products go to the sums of as many rows of the
// result, of which the oldest is then complete. So a 3x3 filter reads three
// tiles for each row, and not nine.
//
//===----------------------------------------------------------------------===//

#include "SlidingWindow.h"
#include "tc/Dialect/TC/Strategies/Gemm/Convolution.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

namespace {
/// A tile is cut into groups of columns, each with its own pixels, weights and
/// sums. A depthwise tile is one such group, whose products are elementwise.
class PartialSums : public SlidingWindow {
public:
  explicit PartialSums(const Strip &strip)
      : strip(strip), problem(strip.problem), b(strip.kernel.b),
        isDepthwise(problem.kind == StripProblem::Kind::Depthwise),
        groups(isDepthwise ? 1 : strip.shape[1] / problem.filters),
        channels(isDepthwise ? strip.shape[1] : problem.channels),
        sumShape{strip.shape[0], strip.shape[1] / groups} {
    for (int64_t group : llvm::seq(groups))
      for (int64_t row : llvm::seq(problem.down.filter))
        for (int64_t tap : llvm::seq(problem.across.filter))
          weights.push_back(loadWeights(group, row, tap));

    Int zero = Int::i32(b, 0);
    Int left = Int(b, strip.across) * (strip.shape[0] * problem.across.stride) -
               problem.across.before;
    const Gemm &gemm = strip.gemm;
    image = strip.kernel
                .getOperand(gemm.getElement(0).getArgNumber(),
                            gemm.getWindowedDims(0),
                            GroupKernel::Access::FetchImage)
                .view(b, problem.getRowShape(strip.shape));
    image.getOriginMutable().assign({zero, zero, left, zero});
  }

  Value copyRow(Value row) override {
    return copyToBuffer(b, image,
                        {strip.image, row, Int::i32(b, 0), strip.column},
                        /*tf32=*/false);
  }

  SmallVector<Value> start() override {
    return SmallVector<Value>(groups * problem.getLag(), getZero());
  }

  SmallVector<Value> slide(ValueRange rows, ValueRange carried) override {
    int64_t lag = problem.getLag();
    SmallVector<Value> next;
    for (int64_t group : llvm::seq(groups)) {
      // A sum's place is the number of steps that it has had.
      SmallVector<Value> sums{getZero()};
      llvm::append_range(sums, carried.slice(group * lag, lag));
      for (auto [place, buffer] : llvm::enumerate(rows))
        addRow(group, static_cast<int64_t>(place), buffer, sums);
      complete.push_back(sums.pop_back_val());
      next.append(sums);
    }
    return next;
  }

  Value getSums() override { return concatenate(b, complete); }

private:
  Value getZero() { return getZeroSum(b, sumShape, problem.operand); }

  /// A row of channels for a depthwise filter, or else the B of an MMA.
  Value loadWeights(int64_t group, int64_t row, int64_t tap) {
    unsigned k = strip.gemm.getDepthDim(), n = strip.kernel.space.order.back();
    SmallVector<Value> place{Int::i32(b, row), Int::i32(b, tap), Int::i32(b, 0),
                             Int(b, strip.column) * groups + group};
    auto load = [&](std::array<unsigned, 2> dims, Coord shape) -> Value {
      return LoadOp::create(b, RankedTensorType::get(shape, problem.operand),
                            strip.getFilter(dims).view(b, shape), place);
    };
    if (isDepthwise)
      return widenFactor(b, strip.gemm, 1, load({k, n}, {1, channels}));
    std::swap(place[2], place[3]);
    return SwapDimsOp::create(
        b, RankedTensorType::get({channels, sumShape[1]}, problem.operand),
        load({n, k}, {sumShape[1], channels}));
  }

  /// Adds the products of the new row at `place` to all sums that have it.
  void addRow(int64_t group, int64_t place, Value buffer,
              MutableArrayRef<Value> sums) {
    const WindowDim &across = problem.across;
    auto type = RankedTensorType::get({sumShape[0], channels}, problem.operand);
    for (int64_t tap : llvm::seq(across.filter)) {
      auto shifted = AffineMap::get(
          1, 0, b.getAffineDimExpr(0) * across.stride + tap * across.dilation);
      Value pixels = ReadOp::create(b, type, buffer, Coord{0, group * channels},
                                    AffineMapAttr::get(shifted), ValueRange());
      if (isDepthwise)
        pixels = widenFactor(b, strip.gemm, 0, pixels);
      // The oldest sum comes first, so that the next can take its registers.
      for (int64_t row : llvm::reverse(llvm::seq(problem.down.filter)))
        if (auto [age, own] = problem.locate(row); own == place)
          sums[age] = multiply(
              pixels,
              weights[(group * problem.down.filter + row) * across.filter +
                      tap],
              sums[age]);
    }
  }

  Value multiply(Value pixels, Value filter, Value sum) {
    if (isDepthwise)
      return multiplyAdd(b, pixels, BroadcastOp::create(b, filter, sumShape),
                         sum);
    // A `wgmma` would read the weights from shared memory each time.
    return MmaOp::create(b, pixels, filter, sum, /*async=*/false,
                         /*promote=*/false, /*per_warp=*/true,
                         /*nibbles=*/false, /*unsigned_a=*/false,
                         /*unsigned_b=*/false);
  }

  const Strip &strip;
  const StripProblem &problem;
  ImplicitLocOpBuilder &b;
  bool isDepthwise;
  /// The groups of a tile, and the input channels and the sums of each.
  int64_t groups, channels;
  Coord sumShape;
  ViewOp image;
  /// By group, and then by tap.
  SmallVector<Value> weights;
  SmallVector<Value> complete;
};
} // namespace

std::unique_ptr<SlidingWindow> tc::createPartialSums(const Strip &strip) {
  return std::make_unique<PartialSums>(strip);
}
