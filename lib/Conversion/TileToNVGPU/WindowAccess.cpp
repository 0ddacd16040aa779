//===- WindowAccess.cpp - Rows that are gathered through a window ---------===//

#include "WindowAccess.h"

using namespace mlir;
using namespace mlir::tile;

Int tile::getFirstRow(Emitter &b, ViewOp view, ValueRange indices) {
  return Int(b, indices.end()[-2]) *
         (view.getSliding() ? 1 : view.getType().getRows());
}

SmallVector<Int> tile::getTapShifts(Emitter &b, ViewOp view,
                                    ValueRange indices) {
  SmallVector<Int> shifts;
  for (auto [dim, tap] : llvm::zip(view.getWindowAttr().getDims(),
                                   indices.drop_front(view.getNumBatches())))
    shifts.push_back(Int(b, tap) * dim.dilation);
  return shifts;
}

TapColumn::TapColumn(Emitter &b, ViewOp view, Int column)
    : isInside(column < view.getDimSize(view.getRank() - 1)),
      channel(column % view.getSourceType().getShape().back()) {
  Int tap = column / view.getSourceType().getShape().back();
  for (const WindowDim &dim : llvm::reverse(view.getWindowAttr().getDims())) {
    shifts.insert(shifts.begin(), tap % dim.filter * dim.dilation);
    tap = tap / dim.filter;
  }
}

WindowAccess::WindowAccess(Emitter &b, ViewOp view, ValueRange indices,
                           ArrayRef<OpFoldResult> strides,
                           std::array<Int, 2> thread)
    : b(b), view(view), window(view.getWindowAttr()),
      positions(b, window, view.getSource()),
      row(getFirstRow(b, view, indices) + thread[0]),
      column(view.getAllTaps()
                 ? Int(b, indices.back()) * view.getType().getColumns() +
                       thread[1]
                 : thread[1]),
      shifts(getTapShifts(b, view, indices)) {
  for (OpFoldResult stride : strides.drop_front(view.getNumBatches()))
    this->strides.push_back(Int::i64(b, stride));
}

Int WindowAccess::getTapOffset() const { return getOffset(shifts); }

Int WindowAccess::getOffset(ArrayRef<Int> tapShifts) const {
  Int offset = Int::i64(b, 0);
  for (auto [shift, stride] : llvm::zip(tapShifts, llvm::drop_begin(strides)))
    offset = offset + shift.toI64() * stride;
  return offset;
}

WindowAccess::Pixel WindowAccess::getPixel(Coord constant) {
  if (!view.getAllTaps())
    constant[1] = 0;
  if (auto known = pixels.find(constant); known != pixels.end())
    return known->second;
  SmallVector<Int> at = positions.locate(row + constant[0]);
  Int offset = Int::i64(b, 0);
  for (auto [coordinate, stride] : llvm::zip(at, strides))
    offset = offset + Int(b, b.createOrFold<arith::ExtSIOp>(b.getI64Type(),
                                                            coordinate)) *
                          stride;

  Int exists = at[0] < positions.getSizes().front();
  SmallVector<Int> own = shifts;
  if (view.getAllTaps()) {
    TapColumn tap(b, view, column + constant[1]);
    own = tap.shifts;
    exists = exists & tap.isInside;
    offset = offset + (getOffset(own) + tap.channel.toI64() * strides.back());
  }

  // As unsigned numbers, pixels before the image lie far beyond it. So does a
  // row past the last image, which then needs no test of its own.
  ArrayRef<Int> sizes = positions.getSizes();
  at[1] = exists.select(at[1], INT32_MIN);
  Int isInside = at[1] + own[0] < sizes[1];
  for (int64_t dim : llvm::seq<int64_t>(1, window.getRank()))
    if (window.getDims()[dim].before + window.getDims()[dim].after > 0)
      isInside = isInside & (at[dim + 1] + own[dim] < sizes[dim + 1]);
  return pixels.try_emplace(constant, Pixel{offset, isInside}).first->second;
}
