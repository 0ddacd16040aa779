//===- Layout.h - Layouts of tiles ------------------------------*- C++ -*-===//
//
// A register layout says which thread holds which element, by writing the row
// and the column as mixed-radix numbers. The 16x8 accumulator of `mma.sync` is
//
//     rows = (2, reg, 2)(8, lane, 4)    columns = (4, lane, 1)(2, reg, 1)
//
// so row = reg / 2 % 2 * 8 + lane / 4 % 8, and column = lane % 4 * 2 + reg % 2:
//
//               column 0     1        2        3       ...  7
//     row 0     L0 r0      L0 r1    L1 r0    L1 r1         L3 r1
//     row 1     L4 r0      L4 r1    L5 r0    L5 r1         L7 r1
//     ...
//     row 8     L0 r2      L0 r3    L1 r2    L1 r3         L3 r3
//
// A coordinate is therefore the sum of a part that depends on the thread and a
// constant for each register, which is what makes addresses cheap. Radices need
// not be powers of two, because tiles such as 128x208 are not.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_IR_LAYOUT_H
#define TC_DIALECT_TILE_IR_LAYOUT_H

#include "mlir/IR/Attributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TensorEncoding.h"
#include "tc/Dialect/Tile/IR/Window.h"

#include <array>

namespace mlir::tile {

/// A row and a column, or a number of each.
using Coord = std::array<int64_t, 2>;

inline Coord operator+(Coord lhs, Coord rhs) {
  return {lhs[0] + rhs[0], lhs[1] + rhs[1]};
}

enum class Owner { Register, Lane, Warp };

/// One digit of a coordinate, with the value `owner / stride % size`.
struct Digit {
  int64_t size;
  Owner owner;
  int64_t stride;

  bool operator==(const Digit &) const = default;
};

inline llvm::hash_code hash_value(const Digit &digit) {
  return llvm::hash_combine(digit.size, digit.owner, digit.stride);
}

} // namespace mlir::tile

#include "tc/Dialect/Tile/IR/TileEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tc/Dialect/Tile/IR/TileAttrs.h.inc"

#endif // TC_DIALECT_TILE_IR_LAYOUT_H
