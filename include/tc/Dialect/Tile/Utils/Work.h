//===- Work.h - What a kernel can say of its work tiles ---------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_UTILS_WORK_H
#define TC_DIALECT_TILE_UTILS_WORK_H

#include "llvm/ADT/StringRef.h"

namespace mlir::tile {

/// On a `tile.for_work` whose tiles differ in length, like the rows of a
/// triangle: two that are equally far from the first and from the last take
/// about as long together as any other such pair.
inline constexpr llvm::StringLiteral kPairedAttrName = "tile.paired";

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_WORK_H
