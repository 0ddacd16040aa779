//===- SmallImages.h - Channels-first results of few pixels -----*- C++ -*-===//
//
// A channels-first result is a matrix for each image. Tiles that end with a
// small image are partly padding, so they span images instead:
//
//     M         0         49        98        147
//     images    |    0    |    1    |    2    |    3 ...
//     tiles     |         0               |         1 ...
//
// The K loop is then that of a channels-last layer. The epilogue runs once for
// each image of the tile, through views that drop the positions of the others.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H
#define TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

namespace mlir::tc {

/// With so many positions in an image, its last tile pads it little.
inline constexpr int64_t kManyPositions = 512;

/// Whether tiles should span images of so many `positions`.
bool wantsSpanningTiles(int64_t positions);

/// Whether `gemm` is a convolution whose `tail` counts the tiles of the whole
/// batch, which must then span the images. It does if those are small, or have
/// no more tiles than the tail.
bool hasTailOverImages(const Gemm &gemm);

/// An epilogue that reduces needs tiles which end with the image. Whether those
/// are estimated to beat one GEMM for all images and a pass over its result.
bool repaysTilesPerImage(ConvOp op, int64_t positions);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SMALLIMAGES_H
