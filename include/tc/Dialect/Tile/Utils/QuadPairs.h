//===- QuadPairs.h - Volta's fragments --------------------------*- C++ -*-===//
//
// Volta's `mma.sync` is four products of 8x8x4. Each takes a quad pair: lanes
// 4q to 4q + 3, and the same 16 higher. The instruction fixes which lane holds
// which of a product's eight rows and columns, but not where those lie in the
// tile. Here the four make 16x16, and are interleaved four rows or columns at a
// time:
//
//                   columns 0-3    4-7    8-11   12-15
//     rows  0-3        q = 0        2       0      2       lanes below 16
//           4-7            1        3       1      3
//           8-11           0        2       0      2       the others
//          12-15           1        3       1      3
//
// Eight neighbouring lanes then read eight neighbouring rows of A, which a
// swizzle keeps in different banks.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_QUADPAIRS_H
#define TC_DIALECT_TILE_UTILS_QUADPAIRS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

namespace mlir::tile {

/// The rows and columns of one instruction, and its K.
inline constexpr Coord kQuadPairAtom{16, 16};
inline constexpr int64_t kQuadPairDepth = 4;

/// Each run of eight registers is the accumulator of one instruction.
LayoutAttr getQuadPairAccumulatorLayout(MLIRContext *context, Coord shape,
                                        Coord warps);

/// There is no `ldmatrix` to transpose an operand, so the instruction takes it
/// either way: a thread holds runs along K, or runs of four across it.
LayoutAttr getQuadPairOperandLayout(int operand, Type tile, Coord warps,
                                    bool isKMajor);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_QUADPAIRS_H
