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

WindowAccess::WindowAccess(Emitter &b, ViewOp view, ValueRange indices,
                           ArrayRef<OpFoldResult> strides, Int threadRow)
    : b(b), window(view.getWindowAttr()),
      positions(b, window, view.getSource()),
      row(getFirstRow(b, view, indices) + threadRow),
      shifts(getTapShifts(b, view, indices)) {
  for (OpFoldResult stride :
       strides.drop_front(view.getNumBatches()).drop_back())
    this->strides.push_back(Int::i64(b, stride));
}

Int WindowAccess::getTapOffset() const {
  Int offset = Int::i64(b, 0);
  for (auto [shift, stride] : llvm::zip(shifts, llvm::drop_begin(strides)))
    offset = offset + shift.toI64() * stride;
  return offset;
}

WindowAccess::Pixel WindowAccess::getPixel(int64_t constant) {
  if (auto known = pixels.find(constant); known != pixels.end())
    return known->second;
  SmallVector<Int> at = positions.locate(row + constant);
  Int offset = Int::i64(b, 0);
  for (auto [coordinate, stride] : llvm::zip(at, strides))
    offset = offset + Int(b, b.createOrFold<arith::ExtSIOp>(b.getI64Type(),
                                                            coordinate)) *
                          stride;

  // As unsigned numbers, pixels before the image lie far beyond it. So does a
  // row past the last image, which then needs no test of its own.
  ArrayRef<Int> sizes = positions.getSizes();
  at[1] = (at[0] < sizes[0]).select(at[1], INT32_MIN);
  Int isInside = at[1] + shifts[0] < sizes[1];
  for (int64_t dim : llvm::seq<int64_t>(1, window.getRank()))
    if (window.getDims()[dim].before + window.getDims()[dim].after > 0)
      isInside = isInside & (at[dim + 1] + shifts[dim] < sizes[dim + 1]);
  return pixels.try_emplace(constant, Pixel{offset, isInside}).first->second;
}
