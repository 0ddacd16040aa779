//===- Chunk.cpp - A tile of points, and where they are -------------------===//

#include "Chunk.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

Value Index::isBelow(int64_t limit) const {
  if (least >= 0 && most < limit)
    return {};
  if (least >= limit || most < 0)
    return (base * 0).equals(1);
  return get() < limit;
}

Value Index::differsFrom(int64_t position) const {
  if (position < least || position > most)
    return {};
  return get().equals(position).equals(0);
}

Chunk Chunk::within(unsigned dim, int64_t limit) const {
  Chunk narrower = *this;
  const Index &position = positions[dim];
  narrower.mask =
      combineMasks(position.base.getBuilder(), mask, position.isBelow(limit));
  return narrower;
}

Chunk Chunk::movedTo(unsigned dim, const Index &position) const {
  Chunk moved = *this;
  moved.positions[dim] = position;
  moved.offset.reset();
  moved.held.reset();
  return moved;
}
