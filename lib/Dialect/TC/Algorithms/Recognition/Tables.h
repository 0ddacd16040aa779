//===- Tables.h - Constant tensors that are formulas ------------*- C++ -*-===//
//
// Models keep a causal mask as a triangular buffer, and some front ends fold
// `arange` into a constant.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_TABLES_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_TABLES_H

#include "tc/Dialect/TC/IR/TCOps.h"

namespace mlir::tc {

/// The elements whose column - row is within some limits.
struct Diagonals {
  std::optional<int64_t> least = std::nullopt, most = std::nullopt;
};

struct BandMatrix {
  Diagonals band;
  TypedAttr inside, outside;
};

/// Succeeds if `table` repeats one such matrix of `rows` x `columns`.
std::optional<BandMatrix> matchBandMatrix(TableOp table, int64_t rows,
                                          int64_t columns);

/// The first of `count` consecutive `i32` or `i64`, if `table` repeats those.
std::optional<int64_t> matchCounting(TableOp table, int64_t count);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_TABLES_H
