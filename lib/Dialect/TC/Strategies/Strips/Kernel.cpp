//===- Kernel.cpp - The walk down a strip ---------------------------------===//
//
// Each piece of work is one strip. Its loop has the copies of the new image
// rows, the window's arithmetic, and the epilogue of one row of the result. The
// tile passes pipeline those copies as they do a GEMM's.
//
//===----------------------------------------------------------------------===//

#include "SlidingWindow.h"
#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Strategies/Gemm/Convolution.h"
#include "tc/Dialect/TC/Strategies/Strips.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;
using Access = GroupKernel::Access;
using Kind = StripProblem::Kind;

KernelOperand Strip::getFilter(std::array<unsigned, 2> last) const {
  ArrayRef<int64_t> taps = gemm.getWindow().getTapDims();
  SmallVector<unsigned> dims(taps.begin(), taps.end());
  llvm::append_range(dims, last);
  return kernel.getOperand(gemm.getElement(1).getArgNumber(), dims,
                           Access::LoadImage);
}

Value tc::concatenate(ImplicitLocOpBuilder &b, ArrayRef<Value> tiles) {
  if (tiles.size() == 1)
    return tiles.front();
  Value left = concatenate(b, tiles.take_front(tiles.size() / 2)),
        right = concatenate(b, tiles.drop_front(tiles.size() / 2));
  auto [rows, columns] = getTileShape(left.getType());
  return ConcatOp::create(
      b, cast<RankedTensorType>(left.getType()).clone({rows, 2 * columns}),
      left, right);
}

/// Makes the pixels of each image row part of its channels.
static void foldRows(ImplicitLocOpBuilder &b, const Gemm &gemm,
                     KernelSpace &space) {
  Strided &image = space.arrays[gemm.getElement(0).getArgNumber()];
  ArrayRef<int64_t> dims = gemm.getWindow().getAlong();
  image.sizes[dims[3]] = Int(b, image.sizes[dims[2]]) * image.sizes[dims[3]];
  image.strides[dims[3]] = arith::ConstantIndexOp::create(b, 1);
}

/// Keeps the NaNs of one packed group from its neighbours in `sums`, which are
/// those of a `row` of the result.
static Value isolateGroups(const Strip &strip, Value row, Value sums) {
  GroupKernel &kernel = strip.kernel;
  ImplicitLocOpBuilder &b = kernel.b;
  const Gemm &gemm = strip.gemm;
  auto getSize = [&](size_t place) {
    return kernel.getSize(b, kernel.space.sizes[kernel.space.order[place]]);
  };
  Int first = (Int(b, strip.image) * getSize(1) + row) * getSize(2) +
              Int(b, strip.across) * strip.shape[0];
  KernelOperand image =
      kernel.getOperand(gemm.getElement(0).getArgNumber(),
                        gemm.getWindowedDims(0), Access::LoadImage);
  image.window = gemm.getWindow().getWindow();
  return isolateDiagonalBlocks(
      b, gemm, image,
      strip.getFilter({gemm.getDepthDim(), kernel.space.order.back()}),
      ConvWork(first, strip.column), sums);
}

/// Emits the steps for so many `rows` of the result, from `first` on.
static void walk(const Strip &strip, const StripSpace &space, Int first,
                 Int rows) {
  GroupKernel &kernel = strip.kernel;
  ImplicitLocOpBuilder &b = kernel.b;
  const StripProblem &problem = strip.problem;
  std::unique_ptr<SlidingWindow> window = problem.kind == Kind::Folded
                                              ? createFoldedWindow(strip)
                                              : createPartialSums(strip);
  Int steps = rows + problem.getLag();
  auto emitStep = [&](Value counter, ValueRange carried) {
    // A pipeline runs on past the last step. Row -1 costs it no traffic.
    Int step(b, counter);
    auto buffers = llvm::map_to_vector(problem.getNewRows(), [&](int64_t row) {
      Int padded = (first + step) * problem.down.stride + row;
      return window->copyRow(
          (step < steps).select(padded - problem.down.before, -1));
    });
    Int isComplete = step - problem.getLag() < rows;
    Value row = isComplete.select(first + step - problem.getLag(), -1);

    bool transposed = space.isChannelsFirst;
    TileScope work(kernel, strip.shape,
                   {strip.image, row, strip.across, strip.column});
    TileScope scope(work, b, {work.axes[transposed], work.axes[!transposed]},
                    {strip.shape[transposed], strip.shape[!transposed]});
    for (unsigned input : space.fetched)
      scope.fetch(input);
    SmallVector<Value> next = window->slide(buffers, carried);

    auto branch = scf::IfOp::create(b, isComplete);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(branch.thenYield());
    scope.b.setInsertionPoint(branch.thenYield());
    Value sums = window->getSums();
    ContractOp contraction = strip.gemm.front();
    if (!contraction.getDiagonalBlocks().empty())
      sums = isolateGroups(strip, row, sums);
    if (transposed)
      sums =
          SwapDimsOp::create(b, scope.getTileType(contraction.getType()), sums);
    scope.bind(contraction, {sums});
    scope.emitResults();
    return next;
  };
  SmallVector<Value> start = window->start();
  scf::ForOp::create(
      b, Int::i32(b, 0), steps, Int::i32(b, 1), start,
      [&](OpBuilder &inside, Location, Value counter, ValueRange carried) {
        OpBuilder::InsertionGuard guard(b);
        b.restoreInsertionPoint(inside.saveInsertionPoint());
        scf::YieldOp::create(b, emitStep(counter, carried));
      });
}

LogicalResult tc::emitStripKernel(const Gemm &gemm, const StripProblem &problem,
                                  LaunchSite &site) {
  GroupOp group = gemm.getGroup();
  StripSpace space(site.b, gemm);
  if (failed(checkSizes(group.getLoc(), group.getStaticSizes())))
    return failure();
  if (problem.kind == Kind::Folded && !problem.isPlanar)
    foldRows(site.b, gemm, space);

  GroupKernel kernel(site, group, space, "_strips");
  ImplicitLocOpBuilder &b = kernel.b;
  Coord shape{kernel.schedule.getTile()[0], kernel.schedule.getTile()[1]};
  int64_t length = *kernel.schedule.getStrip();
  SmallVector<Value> extents;
  for (unsigned dim : space.order) {
    kernel.shared.insert(dim);
    extents.push_back(kernel.countTiles(dim, shape));
  }
  Int height(b, extents[1]);
  extents[1] = height.ceilDiv(length);

  ValueRange work = kernel.beginWork(extents);
  Int first = Int(b, work[1]) * length;
  walk({gemm, problem, kernel, shape, work[0], work[2], work[3]}, space, first,
       problem.height > 0 && problem.height % length == 0
           ? Int::i32(b, length)
           : (height - first).minSigned(length));
  kernel.launch();
  return success();
}
