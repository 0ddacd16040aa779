//===- SplitK.h - Which tiles have a split K --------------------*- C++ -*-===//
//
// With `split = 4` and `tail = 1`, a product of 3 x 2 tiles takes two launches:
//
//   [ whole ][ whole ]    the head: one block for each tile
//   [ whole ][ whole ]
//   [ ||||| ][ ||||| ]    the tail: four blocks for each, and a sum
//
// Without `tail`, all tiles are split. A cluster adds its parts through shared
// memory. Where none is that large, a further launch adds them from `scratch`.
//
// That launch has tiles of its own. So they can be whole rows, and its epilogue
// a norm or a softmax, however narrow the tiles of the GEMM are.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_SPLITK_H
#define TC_DIALECT_TC_SCHEDULING_SPLITK_H

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Target/Chip.h"

#include <array>

namespace mlir::tc {

/// Where the parts of K are added. One part needs neither.
inline bool addsInCluster(const Chip &chip, int64_t parts) {
  return parts > 1 && parts <= chip.maxClusterSize;
}
inline bool addsInScratch(const Chip &chip, int64_t parts) {
  return parts > chip.maxClusterSize;
}

/// Whether the whole epilogue runs in the launch that adds the parts.
inline bool finishesInSum(const Chip &chip, const Schedule &schedule) {
  return !schedule.hasTail() && addsInScratch(chip, schedule.getNumPartials());
}
/// Whether the epilogue needs whole rows or columns, and a block of that launch
/// can hold one.
bool canSumWholeRows(const MatmulProblem &problem);

/// The tiles from `first` on along dimension `dim`: 0 is M, and 1 is N.
struct Tail {
  int dim = 0;
  int64_t first = 0;

  /// The last `count` rows of `tiles`, or columns if there are more of those. A
  /// dynamic count is negative, so its side is never cut.
  static Tail of(std::array<int64_t, 2> tiles, int64_t count) {
    int dim = tiles[1] > tiles[0];
    return {dim, tiles[dim] - count};
  }

  /// For a result whose last two `sizes` are M and N. Without a tail in
  /// `schedule` it is all tiles.
  static Tail of(ScheduleAttr schedule, ArrayRef<int64_t> sizes) {
    if (!schedule.hasTail())
      return {};
    auto count = [&](int dim) {
      int64_t size = sizes.take_back(2)[dim];
      return ShapedType::isDynamic(size)
                 ? size
                 : llvm::divideCeilSigned(size, schedule.getTile()[dim]);
    };
    return of({count(0), count(1)}, *schedule.getTail());
  }
};

/// The sizes of the scratch memory of an op with a complete schedule: the parts
/// of each product, then the batches, rows and columns of the tail.
SmallVector<OpFoldResult> getPartsSizes(ImplicitLocOpBuilder &b,
                                        const Gemm &gemm);
MemRefType getPartsType(const Gemm &gemm);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SPLITK_H
