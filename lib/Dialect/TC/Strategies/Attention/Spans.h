//===- Spans.h - The tiles that a mask leaves empty, or full ----*- C++ -*-===//
//
// A mask is an `arith.select` between a score and a constant. Where its
// condition compares affine functions of the positions, it gives two spans of
// columns for each tile of rows. For rows 8 to 11 under a causal mask with a
// window of 6:
//
//     column   0 1 2 3 4 5 6 7 8 9 . .
//     row 8        x x x x x x x
//     row 9          x x x x x x x
//     row 10           x x x x x x x
//     row 11             x x x x x x x
//     some         [                   )     the walk skips all the others
//     all                [       )           a tile in here needs no mask code
//
// The spans err on the safe side. A condition that is not affine has all
// columns in `some`, and none in `all`.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_SPANS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_SPANS_H

#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/TC/Utils/Attention.h"

namespace mlir::tc {

/// The columns from `begin` up to `end`, which are `i32` and not negative. It
/// is empty unless `begin` is the smaller.
struct Span {
  Value begin, end;
};

/// A mask that is `kept` in all rows and the columns of `full`.
struct Guard {
  arith::SelectOp select;
  Value kept;
  Span full;
};

struct Spans {
  /// Computes them for the `height` rows of the tile of `work`.
  static Spans emit(const Attention &attention, TileScope &work,
                    int64_t height);

  /// Whether later rows have more columns, as under a causal mask.
  static bool growWithRows(const Attention &attention);

  /// Outside it, no weight adds anything to the totals.
  Span needed;
  /// In the order of the group's region.
  SmallVector<Guard> guards;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_SPANS_H
