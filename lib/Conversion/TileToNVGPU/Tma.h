//===- Tma.h - Bulk tensor copies -------------------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_TMA_H
#define TC_LIB_CONVERSION_TILETONVGPU_TMA_H

#include "Lowering.h"
#include "tc/Dialect/Tile/IR/TileHintOps.h"

namespace mlir::tile {

/// Brings tensor maps into TMA's cache before their first use.
void emitTensorMapPrefetches(Emitter &b, ArrayRef<BlockArgument> maps);

/// Issues this block's part of `copy` into the buffer at the offset `base`. It
/// completes on the mbarrier at `mbarrier`, in every block that receives it.
void emitTmaLoad(Emitter &b, const KernelContext &context, CopyInOp copy,
                 Value base, Value mbarrier);

/// Issues `copy` from the buffer at the offset `base`, as one bulk group.
void emitTmaStore(Emitter &b, const KernelContext &context, CopyOutOp copy,
                  Value base);

/// Issues `prefetch` as one bulk request, which needs no tensor map.
void emitTmaPrefetch(Emitter &b, PrefetchOp prefetch);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_TMA_H
