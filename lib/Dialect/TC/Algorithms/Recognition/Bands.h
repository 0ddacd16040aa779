//===- Bands.h - Causal masks and sliding windows ---------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_BANDS_H
#define TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_BANDS_H

#include "Formula.h"
#include "Tables.h"

namespace mlir::tc {

/// Where `condition` is `holds`, if that is a band of the matrix that `rows`
/// and `columns` span.
std::optional<Diagonals> matchBand(const Formula &formula, Value condition,
                                   bool holds, const Digits &rows,
                                   const Digits &columns);

/// Whether `band` is sure to have an element in each row.
bool coversAllRows(Diagonals band, const Extent &rows, const Extent &columns);

/// The elements that are in both.
Diagonals intersect(Diagonals first, Diagonals second);

} // namespace mlir::tc

#endif // TC_LIB_DIALECT_TC_ALGORITHMS_RECOGNITION_BANDS_H
