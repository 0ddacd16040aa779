//===- Bounds.h - Conditions as affine bounds -------------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_BOUNDS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_BOUNDS_H

#include "tc/Dialect/TC/Utils/Attention.h"

namespace mlir::tc {

/// `rows` times the row, plus `columns` times the column, plus multiples of
/// uniform values, plus a number from `least` to `most`.
struct AffineSum {
  int64_t rows = 0, columns = 0, least = 0, most = 0;
  SmallVector<std::pair<Value, int64_t>, 2> uniforms;
};

/// A comparison of positions, as the claim that `excess` is not negative.
struct Bound {
  /// The comparison, or its opposite. An equality gives two bounds, and any
  /// condition that is not affine none.
  static SmallVector<Bound, 2> of(const Attention &attention,
                                  arith::CmpIOp test, bool holds);

  AffineSum excess;

  /// Integers wrap, so the bound is right only while each of these values stays
  /// in its range.
  struct Limit {
    AffineSum value;
    int64_t least, most;
  };
  SmallVector<Limit, 0> limits;
};

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_STRATEGIES_ATTENTION_BOUNDS_H
