//===- Frame.cpp - A kernel and its arguments -----------------------------===//

#include "Frame.h"

#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

ValueRange Table::lookUp(const Index &index, int64_t count, Value mask) const {
  return gather(view,
                extendSigned(index.base) +
                    (extendSigned(index.shift) + start / count),
                count, mask);
}

Factor Table::getFactor(const Index &index, Value mask) const {
  return Factor::of(index.base.getBuilder(),
                    lookUp(index, hasTwoTerms ? 4 : 2, mask));
}

Frame::Frame(LaunchSite &site, ScheduleAttr schedule,
             ArrayRef<MemoryPass> passes, int64_t cluster)
    : KernelFrame(site, schedule, "_fft"), setUp(b) {
  const BlockPlan &first = passes.front().block;
  part = first.problem.pointBytes == 8 ? Type(b.getF32Type()) : b.getF64Type();
  kernel.setWarps({first.warps, 1});
  // The strip in work is no slot of the ring.
  kernel.setStages(std::max<int64_t>(first.stages - 1, 1));
  kernel.setCluster({1, cluster});
  kernel.setMinBlocks(
      std::min(first.residentBlocks, passes.back().block.residentBlocks));
}

ValueRange Frame::beginWork(ValueRange extents) {
  auto counts = llvm::map_to_vector(
      extents, [&](Value extent) { return getSize(b, extent); });
  auto work = tile::ForWorkOp::create(b, counts, /*band=*/1);
  setUp.setInsertionPoint(work);
  b.setInsertionPointToStart(work.getBody());
  return work.getBody()->getArguments();
}

Value Frame::getView(const Strided &operand, Coord shape) {
  int64_t alignment = Alignment::of(operand.getRowStarts(operand.getRank() - 1),
                                    operand.getElementBytes())
                          .proven;
  auto type = tile::ViewType::get(b.getContext(), shape[0], shape[1],
                                  operand.getElementType());
  return tile::ViewOp::create(setUp, type, addArgument(operand.build(host)),
                              Value(), alignment);
}

Value Frame::allocate(int64_t count, Type element) {
  // One row could exceed the longest side of a tile.
  int64_t columns =
      std::min(tile::kMaxPanelWidth,
               tile::kBufferAlignment / tile::getElementBytes(element));
  return tile::AllocOp::create(
      setUp, tile::BufferType::get(b.getContext(),
                                   llvm::divideCeilSigned(count, columns),
                                   columns, element, {}));
}

Table Frame::addTable(ArrayRef<double> numbers, Type element) {
  Tables &all = tables[element];
  if (!all.placeholder)
    all.placeholder = UnrealizedConversionCastOp::create(
        setUp, tile::ViewType::get(b.getContext(), 1, 1, element),
        ValueRange());
  auto [known, isNew] =
      all.starts.try_emplace(numbers.vec(), std::ssize(all.numbers));
  if (isNew) {
    // Each table starts a cache line.
    llvm::append_range(all.numbers, numbers);
    all.numbers.resize(llvm::alignTo(
        all.numbers.size(), kWavefrontBytes / tile::getElementBytes(element)));
  }
  return {all.placeholder.getResult(0), known->second};
}

/// The neighbour of `exact` in f32 with the least error. That of its modulus
/// counts twice, since an inverse transform can only undo that of its angle.
static std::complex<double> roundRoot(std::complex<double> exact) {
  auto getNeighbours = [](double part) -> std::array<double, 2> {
    auto nearest = static_cast<float>(part);
    return {nearest,
            std::nextafter(nearest, nearest < part ? HUGE_VALF : -HUGE_VALF)};
  };
  std::complex<double> best;
  double least = HUGE_VAL;
  for (double re : getNeighbours(exact.real())) {
    for (double im : getNeighbours(exact.imag())) {
      std::complex<double> error =
          (std::complex(re, im) - exact) * std::conj(exact);
      if (double loss = std::norm(error) + error.real() * error.real();
          loss < least)
        std::tie(least, best) = std::pair(loss, std::complex(re, im));
    }
  }
  return best;
}

std::complex<double> Frame::round(Root point) const {
  std::complex<double> wide(point);
  return part.isF32() ? roundRoot(wide) : wide;
}

Table Frame::addTable(ArrayRef<Root> points, bool hasTwoTerms) {
  std::vector<double> parts;
  for (Root root : points) {
    std::complex<double> point = round(root);
    parts.insert(parts.end(), {point.real(), point.imag()});
    if (std::complex<double> rest(root - Root(point)); hasTwoTerms)
      parts.insert(parts.end(), {rest.real(), rest.imag()});
  }
  Table table = addTable(parts, part);
  table.hasTwoTerms = hasTwoTerms;
  return table;
}

/// One row of `numbers`, rounded to `element`.
static DenseElementsAttr makeRow(ArrayRef<double> numbers, Type element) {
  auto type = RankedTensorType::get({1, std::ssize(numbers)}, element);
  // The long tables have these types, and APFloat is slow.
  if (element.isF64())
    return DenseElementsAttr::get(type, numbers);
  if (element.isF32())
    return DenseElementsAttr::get(
        type, ArrayRef(std::vector<float>(numbers.begin(), numbers.end())));
  std::vector<APFloat> rounded;
  rounded.reserve(numbers.size());
  for (double number : numbers) {
    bool losesInfo = false;
    rounded.emplace_back(number).convert(
        cast<FloatType>(element).getFloatSemantics(),
        APFloat::rmNearestTiesToEven, &losesInfo);
  }
  return DenseElementsAttr::get(type, rounded);
}

void Frame::finish() {
  for (auto &[element, all] : tables) {
    Value source = addArgument(site.createTable(
        kernel.getSymName() + "_twiddles", makeRow(all.numbers, element)));
    Value view = all.placeholder.getResult(0);
    view.replaceAllUsesWith(
        tile::ViewOp::create(setUp, view.getType(), source, Value()));
    all.placeholder.erase();
  }
  // Folded positions leave as many unused ops as there are others. One walk
  // drops them far sooner than the canonicalizer would.
  kernel.getBody()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (op->getNumResults() > 0 && isOpTriviallyDead(op))
          op->erase();
      });
  launch();
}
