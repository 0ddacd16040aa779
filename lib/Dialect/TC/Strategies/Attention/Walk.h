//===- Walk.h - The steps of a block along the columns ----------*- C++ -*-===//
//
// Step s takes the columns from s times the width of a tile. In a KV cache, a
// tile must not reach past the end of its sequence or of its page, since what
// lies there may be NaN, and 0 * NaN would spoil the row. TMA cannot stop at a
// length that only the device knows. So such a tile moves back until it ends
// there, and its first columns, which another step has or which TMA fills with
// zeros, are masked:
//
//     a sequence of 11 keys    0 1 2 3 4 5 6 7 8 9 10 | NaN ...
//     steps 0 and 1            [     ] [     ]
//     step 2                                 [- x x x ]
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_WALK_H
#define TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_WALK_H

#include "Spans.h"

namespace mlir::tc {

class Walk {
public:
  /// Computes the bounds of the loop over `needed`, or over the block's part of
  /// that, in steps of `width` columns.
  Walk(const Attention &attention, TileScope &work, int64_t width, Span needed);

  /// Where one step is. All its values are `i32`.
  struct Step {
    /// The position of the tile's first column.
    Value start;
    /// The columns of the tile that count. It has nulls if all always do.
    Span valid;
    /// The tile to copy. In a cache it is tile 0 from row `origin`, in any
    /// `page`.
    Value tile, origin, page;
  };
  /// Moves `scope`, a tile of scores in the loop, to the step of `counter`.
  Step enter(TileScope &scope, Value counter) const;

  Value first, end;

private:
  tile::Int getStep(tile::Int position) const;

  const Attention &attention;
  int64_t width;
  /// The columns and the steps of a page, or 0 without pages.
  int64_t pageSize = 0, pageSteps = 0;
  /// The sizes of the other dimensions that it walks, at each tile of columns.
  SmallVector<int64_t, 1> repeats;
  Value length;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_WALK_H
