//===- Kernel.cpp - The kernel of a tc.fused ------------------------------===//
//
// Each piece of work is one tile of the output: its products, if the op has
// any, then the op's region on whole tiles, then a store. With a split K it
// is one part of a tile's products, and the rest follows their sum.
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "Convolution.h"
#include "Parts.h"
#include "Products.h"
#include "tc/Dialect/TC/Utils/Split.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tile;

namespace {
/// The output's tiles that a kernel covers: those before a tail, or all others.
enum class Span { Head, Rest };

class KernelBuilder {
public:
  KernelBuilder(FusedOp op, StringRef name, const KernelArguments &arguments)
      : op(op), name(name), arguments(arguments), operands(arguments.operands),
        b(op.getLoc(), op.getContext()), schedule(op.getScheduleAttr()),
        tileShape{schedule.getTile()[0], schedule.getTile()[1]} {}

  SmallVector<KernelOp> build() {
    if (schedule.getNumPartials() == 1 || schedule.hasTail())
      buildWhole();
    if (schedule.getNumPartials() > 1 && op.getScratch()) {
      buildParts();
      buildSum();
    } else if (schedule.getNumPartials() > 1) {
      buildClusterSplit();
    }
    for (KernelOp each : kernels) {
      setEvictions(each);
      each.walk([&](MmaOp mma) { mma.setNibbles(op.getNibbles()); });
    }
    return kernels;
  }

private:
  void buildWhole() {
    begin("", tileShape);
    if (!schedule.getCluster().empty())
      kernel.setCluster(schedule.getCluster());
    kernel.setPingpong(schedule.isPingpong());
    Work work = forEachTile(schedule.hasTail() ? Span::Head : Span::Rest,
                            schedule.getBand().value_or(1));
    finish(multiply(work), work.indices);
  }

  /// The parts are the last loop, which the blocks of a cluster share out.
  void buildClusterSplit() {
    begin(schedule.hasTail() ? "_tail" : "", tileShape);
    kernel.setCluster({1, schedule.getNumPartials()});
    Work work = forEachTile(Span::Rest, /*band=*/1, PartLoop::Last);
    addInCluster(b, kernel, work.part, multiply(work),
                 [&](Value strip, int64_t strips, ValueRange totals) {
                   shape = getTileShape(totals.front().getType());
                   Value &row = work.indices.end()[-2];
                   row = Int(b, row) * strips + strip;
                   finish(totals, work.indices);
                 });
  }

  void buildParts() {
    begin("_parts", tileShape);
    Work work = forEachTile(Span::Rest, *schedule.getBand(), PartLoop::First);
    storePart(b, getScratch(), work.part, work.inSpan, multiply(work));
  }

  /// Thin tiles spread the sums over the whole chip.
  void buildSum() {
    constexpr int64_t kWidest = 128, kElements = 1024;
    int64_t columns = std::gcd(tileShape[1], kWidest);
    begin("_sum", {std::gcd(tileShape[0], kElements / columns), columns});
    kernel.setWarps({tc::kWarpsPerWarpgroup, 1});
    Work work = forEachTile(Span::Rest, /*band=*/1);
    finish(addStoredParts(b, getScratch(), schedule.getNumPartials(), shape,
                          work.inSpan),
           work.indices);
  }

  void begin(StringRef suffix, Coord tile) {
    shape = tile;
    kernel =
        kernels.emplace_back(arguments.beginKernel(b, name + suffix, schedule));
  }

  Value getScratch() { return KernelArguments::getExtra(kernel); }

  void setEvictions(KernelOp built) {
    if (schedule.getEvict().empty())
      return;
    built.walk([&](ViewOp view) {
      size_t index = cast<BlockArgument>(view.getSource()).getArgNumber();
      bool isResult = index + 1 == operands.size();
      if (!isResult && index >= op.getFactors().size())
        return;
      if (int64_t when = schedule.getEvict()[isResult ? 2 : index > 0])
        view.setEvict(when < 0 ? Eviction::First : Eviction::Last);
    });
  }

  enum class PartLoop { None, First, Last };
  struct Work {
    /// The tile's batches, row and column in the output, and counted from the
    /// start of the span.
    SmallVector<Value> indices, inSpan;
    Value part;
  };

  /// Opens the nest over the tiles of `span`, and moves into it.
  Work forEachTile(Span span, int64_t band,
                   PartLoop partLoop = PartLoop::None) {
    ViewOp output = view(operands.size() - 1);
    auto extents =
        llvm::map_to_vector(llvm::seq(output.getRank()), [&](int64_t dim) {
          return b.createOrFold<NumTilesOp>(output, dim);
        });
    Tail tail = Tail::of(schedule, output.getSourceType().getShape());
    int64_t first = tail.first * (tileShape[tail.dim] / shape[tail.dim]);
    Value &cut = extents.end()[tail.dim - 2];
    cut = span == Span::Head ? Int::i32(b, first) : Int(b, cut) - first;
    if (partLoop != PartLoop::None)
      extents.insert(partLoop == PartLoop::First ? extents.begin()
                                                 : extents.end(),
                     Int::i32(b, schedule.getNumPartials()));

    Block *nest = ForWorkOp::create(b, extents, band).getBody();
    b.setInsertionPointToStart(nest);
    Work work;
    work.inSpan = llvm::to_vector_of<Value>(nest->getArguments().slice(
        partLoop == PartLoop::First, output.getRank()));
    if (partLoop != PartLoop::None)
      work.part =
          nest->getArgument(partLoop == PartLoop::First ? 0 : output.getRank());
    work.indices = work.inSpan;
    Value &moved = work.indices.end()[tail.dim - 2];
    moved = Int(b, moved) + (span == Span::Rest ? first : 0);
    return work;
  }

  /// Computes the op's region from the sums of a tile, and stores the result.
  void finish(ValueRange sums, ValueRange indices) {
    SmallVector<Value> tiles(sums);
    if (!op.getDiagonalBlocks().empty())
      tiles[0] = isolateDiagonalBlocks(b, {schedule, op.splitsF32()},
                                       getFactor(0), getFactor(1), indices,
                                       op.getDiagonalBlocks(), tiles[0]);
    for (size_t index : llvm::seq(op.getFactors().size(), operands.size() - 1))
      tiles.push_back(load(index, indices));
    RegionTiles region(b, shape, indices);
    for (auto [element, tile] : llvm::zip(op.getBody()->getArguments(), tiles))
      region.bind(element, region.fromStorage(tile, element.getType()));
    arguments.bindScalars(region, kernel);
    region.makeUnusedAssertions(op);
    Value result = region.toStorage(region.get(op.getYielded()));
    StoreOp::create(b, result, view(operands.size() - 1), indices);
  }

  RankedTensorType getTileType(Type element) {
    return RankedTensorType::get(shape, element);
  }

  ViewOp view(size_t index) { return arguments.view(b, kernel, index, shape); }

  ProductOperand getFactor(size_t index) {
    return {kernel.getBody()->getArgument(index), operands[index].transposed,
            operands[index].alignment,
            index == 0 ? op.getWindowAttr() : WindowAttr()};
  }

  SmallVector<Value> multiply(const Work &work) {
    auto factors =
        llvm::map_to_vector(llvm::seq(op.getFactors().size()),
                            [&](size_t index) { return getFactor(index); });
    if (factors.empty())
      return {};
    Summation summation{schedule, op.splitsF32(), work.part};
    if (!op.getWindow())
      return emitProducts(b, summation, factors[0],
                          ArrayRef(factors).drop_front(), work.indices);
    return {(op.isDepthwise() ? emitDepthwise : emitConvolution)(
        b, summation, factors[0], factors[1], work.indices)};
  }

  Value load(size_t index, SmallVector<Value> indices) {
    ViewOp source = view(index);
    Type element = source.getType().getElementType();
    if (index < op.getNumWindowed()) {
      source.setWindowAttr(op.getWindowAttr());
      indices.insert(indices.begin(), op.getWindow()->getRank(),
                     arith::ConstantIntOp::create(b, 0, 32));
    }
    if (!operands[index].transposed)
      return LoadOp::create(b, getTileType(element), source, indices);
    std::swap(indices.end()[-2], indices.end()[-1]);
    Value buffer = AllocOp::create(
        b, BufferType::get(b.getContext(), shape[1], shape[0], element, {}));
    CopyInOp::create(b, source, indices, buffer, Engine::Threads,
                     ArrayRef<int64_t>());
    return ReadOp::create(b, getTileType(element),
                          TransposeOp::create(b, buffer), Coord{0, 0});
  }

  FusedOp op;
  StringRef name;
  const KernelArguments &arguments;
  ArrayRef<KernelOperand> operands;
  ImplicitLocOpBuilder b;
  ScheduleAttr schedule;
  /// That of the schedule, and that of the tiles being built.
  Coord tileShape, shape{};
  SmallVector<KernelOp> kernels;
  /// The last of those.
  KernelOp kernel;
};
} // namespace

SmallVector<KernelOp> tc::buildKernels(FusedOp op, StringRef name,
                                       const KernelArguments &arguments) {
  return KernelBuilder(op, name, arguments).build();
}
