//===- Host.h - The host's side of any kernel -------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TCTOTILE_HOST_H
#define TC_LIB_CONVERSION_TCTOTILE_HOST_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::tc {

/// Fails, with an error, if a static one of `sizes` is too large for a view.
LogicalResult checkSizes(Location loc, ValueRange sizes);

/// A constant `memref` with `contents`, at the place of `host`.
Value createTable(ImplicitLocOpBuilder &host, SymbolTable &symbols,
                  const Twine &name, ElementsAttr contents);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_TCTOTILE_HOST_H
