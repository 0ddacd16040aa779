//===- QuadPairs.cpp - Volta's fragments ----------------------------------===//

#include "tc/Dialect/Tile/Utils/QuadPairs.h"

using namespace mlir;
using namespace mlir::tile;
using enum Owner;

/// The bits of a lane's number that say which quad pair it is in, by row and by
/// column, and the bit that says which of its quads.
static constexpr std::array<Digit, 2> kPair{{{2, Lane, 4}, {2, Lane, 8}}};
static constexpr Digit kQuad{2, Lane, 16};

static Digit getWarpDigit(Coord warps, int dim) {
  return {warps[dim], Warp, dim == 0 ? 1 : warps[0]};
}

LayoutAttr tile::getQuadPairAccumulatorLayout(MLIRContext *context, Coord shape,
                                              Coord warps) {
  int64_t down = shape[0] / kQuadPairAtom[0] / warps[0];
  int64_t across = shape[1] / kQuadPairAtom[1] / warps[1];
  return LayoutAttr::getNormalized(context,
                                   {{down, Register, 8 * across},
                                    getWarpDigit(warps, 0),
                                    kQuad,
                                    kPair[0],
                                    {2, Register, 2},
                                    {2, Lane, 1}},
                                   {{across, Register, 8},
                                    getWarpDigit(warps, 1),
                                    {2, Register, 4},
                                    kPair[1],
                                    {2, Lane, 2},
                                    {2, Register, 1}});
}

LayoutAttr tile::getQuadPairOperandLayout(int operand, Type tile, Coord warps,
                                          bool isKMajor) {
  Coord shape = getTileShape(tile);
  int64_t depth = shape[1 - operand];
  Digit lanes{kQuadPairDepth, Lane, 1}, run{kQuadPairDepth, Register, 1};
  std::array<SmallVector<Digit>, 2> digits;
  digits[operand] = {{shape[operand] / kQuadPairAtom[operand] / warps[operand],
                      Register, depth},
                     getWarpDigit(warps, operand),
                     kQuad,
                     kPair[operand],
                     isKMajor ? lanes : run};
  digits[1 - operand] = {{depth / kQuadPairDepth, Register, kQuadPairDepth},
                         isKMajor ? run : lanes};
  return LayoutAttr::getNormalized(tile.getContext(), digits[0], digits[1]);
}
