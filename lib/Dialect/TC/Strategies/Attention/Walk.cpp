//===- Walk.cpp - The steps of a block along the columns ------------------===//

#include "Walk.h"

#include "Uniforms.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

Int Walk::getStep(Int position) const {
  if (!pageSize)
    return position / width;
  return position / pageSize * pageSteps + position % pageSize / width;
}

Walk::Walk(const Attention &attention, TileScope &work, int64_t width,
           Span needed)
    : attention(attention), width(width) {
  ImplicitLocOpBuilder &b = work.b;
  const KernelSpace &space = work.kernel.space;
  length = work.kernel.getSize(b, space.sizes[attention.columns]);
  if (CacheOp cache = attention.cache) {
    length = emitUniform(work, cache.getLength()).minSigned(length);
    if (cache.getPage()) {
      pageSize = getStaticValue(space.sizes[cache.getAlong()[1]]);
      pageSteps = llvm::divideCeilSigned(pageSize, width);
    }
  }

  Int begin(b, needed.begin), stop = Int(b, needed.end).minSigned(length);
  Int from = getStep(begin);
  Int count = begin.lessSigned(stop).select(getStep(stop - 1) + 1 - from, 0);
  if (std::optional<unsigned> part = attention.getPartDim()) {
    int64_t parts = getStaticValue(space.sizes[*part]);
    // The first parts each take one of the steps that are left over.
    Int number(b, work.getIndex(*part)), rest = count % parts;
    from = from + count / parts * number + number.minSigned(rest);
    count = count / parts + (number < rest).toI32();
  }
  for (int64_t dim : ArrayRef(attention.walked).drop_back())
    repeats.push_back(getStaticValue(space.sizes[dim]));
  first = from * llvm::product_of(repeats);
  end = (from + count) * llvm::product_of(repeats);
}

Walk::Step Walk::enter(TileScope &scope, Value counter) const {
  ImplicitLocOpBuilder &b = scope.b;
  Int step(b, counter);
  for (auto [dim, size] : llvm::zip(attention.walked, repeats)) {
    scope.setIndex(dim, step % size);
    step = step / size;
  }
  scope.setIndex(attention.columns, step);

  // A software pipeline copies past the last step. Tile -1 lies outside memory.
  Int exists = Int(b, counter).lessSigned(end);
  Step place;
  CacheOp cache = attention.cache;
  if (!cache) {
    place.start = step * width;
    place.tile = exists.select(step, -1);
    if (getConstantIntValue(length).value_or(1) % width != 0)
      place.valid = {Int::i32(b, 0), Int(b, length) - place.start};
    return place;
  }

  Int base = Int::i32(b, 0), fresh = step * width, limit(b, length);
  if (pageSize) {
    scope.setIndex(cache.getAlong()[2], step / pageSteps);
    Int page = emitUniform(scope, cache.getPage());
    place.page = page.maxSigned(-1).minSigned(tile::kMaxExtent).toI32();
    base = step / pageSteps * pageSize;
    fresh = base + step % pageSteps * width;
    limit = limit.minSigned(base + pageSize);
  }
  Int start = (fresh + width).minSigned(limit) - width;
  scope.peel(step * width - start);
  place.start = start;
  place.valid = {fresh - start, Int::i32(b, width)};
  place.tile = Int::i32(b, 0);
  place.origin = exists.select(start - base, -width);
  return place;
}
