//===- Packs.h - linalg.pack and linalg.unpack as indexing ------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_LINALGTOTC_PACKS_H
#define TC_LIB_CONVERSION_LINALGTOTC_PACKS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tc {

Value importPack(ImplicitLocOpBuilder &b, linalg::PackOp op);
Value importUnpack(ImplicitLocOpBuilder &b, linalg::UnPackOp op);

} // namespace mlir::tc

#endif // TC_LIB_CONVERSION_LINALGTOTC_PACKS_H
