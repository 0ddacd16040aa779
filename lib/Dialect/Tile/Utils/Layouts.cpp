//===- Layouts.cpp - Layouts that hardware asks for -----------------------===//

#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/QuadPairs.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"
#include "tc/Support/Error.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tile;
using tc::makeError;
using enum Owner;

/// What ptxas needs beside the accumulator, for addresses and counters.
static constexpr int64_t kSpareRegisters = 26;

WarpTiling::WarpTiling(const tc::Chip &chip, Coord warps, Type operand)
    : chip(chip), warps(warps),
      accumulator(getAccumulatorType(operand, operand)),
      wgmma(usesWgmma(chip, operand)),
      quadPairs(chip.findMmaSync(operand) &&
                chip.findMmaSync(operand)->hasQuadPairs) {}

WarpTiling::WarpTiling(MmaOp mma)
    : WarpTiling(tc::getChip(mma),
                 mma->getParentOfType<KernelOp>().getWarpGrid(),
                 mma.getOperandElementType(0)) {
  wgmma = usesWgmma(mma);
}

int64_t WarpTiling::countRegisters(Coord shape) const {
  return shape[0] * shape[1] * getElementBytes(accumulator) / 4 /
         (warps[0] * warps[1] * tc::kLanesPerWarp);
}

llvm::Error WarpTiling::check(Coord shape, int64_t count, int64_t extra,
                              int64_t consumers) const {
  if (wgmma && warps[0] % tc::kWarpsPerWarpgroup != 0)
    return makeError(
        "wgmma needs a multiple of {0} warps along M, but there are {1}",
        tc::kWarpsPerWarpgroup, warps[0]);
  Coord atom = quadPairs ? kQuadPairAtom : kMmaAtom;
  for (int dim : {0, 1})
    if (shape[dim] % (atom[dim] * warps[dim]) != 0)
      return makeError("the tile's {0} is {1}, but {2} warps along it need a "
                       "multiple of {3}",
                       dim == 0 ? "M" : "N", shape[dim], warps[dim],
                       atom[dim] * warps[dim]);
  int64_t columns = shape[1] / warps[1];
  if (wgmma && columns > kMaxWgmmaColumns)
    return makeError(
        "a warpgroup would have {0} columns, but wgmma's limit is {1}", columns,
        kMaxWgmmaColumns);

  if (wgmma && accumulator.isInteger() && columns > 32 && columns % 16 != 0)
    return makeError("a warpgroup would have {0} columns, but above 32 an "
                     "integer wgmma needs a multiple of 16",
                     columns);

  RolePlan roles = RolePlan::get(chip, consumers * warps[0] * warps[1]);
  if (roles.getBlockWarps() > tc::kMaxWarpsPerBlock)
    return makeError("the block would have {0} warps, but the limit is {1}",
                     roles.getBlockWarps(), tc::kMaxWarpsPerBlock);
  auto checkRegisters = [&](int64_t needed, int64_t available) -> llvm::Error {
    if (needed + kSpareRegisters <= available)
      return llvm::Error::success();
    return makeError(
        "the accumulator needs {0} registers in each thread, but the limit "
        "with {1} warps is {2}; use a smaller tile or another number of warps",
        needed, roles.computeWarps, available - kSpareRegisters);
  };
  if (llvm::Error error = checkRegisters(count * countRegisters(shape) + extra,
                                         roles.computeRegisters))
    return error;
  // ptxas holds each single wgmma to the registers that the block starts with.
  if (wgmma)
    return checkRegisters(countRegisters({kMmaAtom[0] * warps[0], shape[1]}),
                          tc::getLaunchRegisters(roles.getBlockWarps()));
  return llvm::Error::success();
}

LayoutAttr WarpTiling::getAccumulatorLayout(MLIRContext *context,
                                            Coord shape) const {
  if (quadPairs)
    return getQuadPairAccumulatorLayout(context, shape, warps);
  int64_t down = shape[0] / kMmaAtom[0] / warps[0];
  int64_t across = shape[1] / kMmaAtom[1] / warps[1];
  SmallVector<Digit> columns{{across, Register, 4},
                             {warps[1], Warp, warps[0]},
                             {4, Lane, 1},
                             {2, Register, 1}};
  if (wgmma)
    std::swap(columns[0], columns[1]);
  return LayoutAttr::getNormalized(context,
                                   {{down, Register, 4 * across},
                                    {warps[0], Warp, 1},
                                    {2, Register, 2},
                                    {8, Lane, 4}},
                                   columns);
}

LayoutAttr WarpTiling::getOperandLayout(int operand, Type tile,
                                        bool isKMajor) const {
  if (quadPairs)
    return getQuadPairOperandLayout(operand, tile, warps, isKMajor);
  // Four neighbouring lanes hold 16 bytes of K, as one 32-bit word each.
  Coord shape = getTileShape(tile);
  int64_t word = std::max<int64_t>(4 / getElementBytes(tile), 1);
  int64_t quads = shape[1 - operand] / (4 * word);
  int64_t repeats = shape[operand] / kMmaAtom[operand] / warps[operand];
  if (operand == 0)
    return LayoutAttr::getNormalized(
        tile.getContext(),
        {{repeats, Register, 2 * word * quads},
         {warps[0], Warp, 1},
         {2, Register, word},
         {8, Lane, 4}},
        {{quads, Register, 2 * word}, {4, Lane, 1}, {word, Register, 1}});
  return LayoutAttr::getNormalized(
      tile.getContext(),
      {{quads, Register, word}, {4, Lane, 1}, {word, Register, 1}},
      {{repeats, Register, word * quads},
       {warps[1], Warp, warps[0]},
       {8, Lane, 4}});
}

LayoutAttr tile::getCoalescedLayout(MLIRContext *context, Coord shape,
                                    int64_t vector, int64_t warps) {
  // Digits are dealt from the least significant up. Each takes as much of its
  // owner as divides what is left of its dimension.
  std::array<SmallVector<Digit>, 2> digits;
  std::array<int64_t, 3> used{1, 1, 1};
  auto deal = [&](int dim, Owner owner, int64_t available) {
    int64_t &stride = used[llvm::to_underlying(owner)];
    int64_t size = std::gcd(shape[dim], available / stride);
    digits[dim].insert(digits[dim].begin(), {size, owner, stride});
    stride *= size;
    shape[dim] /= size;
  };
  deal(1, Register, vector);
  deal(1, Lane, tc::kLanesPerWarp);
  deal(0, Lane, tc::kLanesPerWarp);
  deal(0, Warp, warps);
  deal(1, Warp, warps);
  deal(1, Register, used[0] * shape[1]);
  deal(0, Register, used[0] * shape[0]);
  return LayoutAttr::getNormalized(context, digits[0], digits[1]);
}

LayoutAttr tile::getTransposedCoalescedLayout(MLIRContext *context, Coord shape,
                                              int64_t vector, int64_t warps) {
  return getCoalescedLayout(context, {shape[1], shape[0]}, vector, warps)
      .transpose();
}

Value tile::swapDims(ImplicitLocOpBuilder &b, Value tile) {
  Type type = tile.getType();
  return SwapDimsOp::create(
      b, getRegisterType(getLayout(type).transpose(), getTileElementType(type)),
      tile);
}

BufferType tile::getSwizzledType(Operation *op, BufferType type,
                                 int64_t columns, int64_t chunk) {
  int64_t swizzle =
      std::max(std::gcd<int64_t>(128, columns * getElementBytes(type)),
               tc::kVectorBytes);
  auto layout =
      SharedAttr::get(type.getContext(), 1, swizzle, std::min(chunk, swizzle));
  return BufferType::getChecked(
      [&] { return emitError(op->getLoc()); }, type.getContext(),
      type.getRows(), type.getColumns(), type.getElementType(), layout);
}
