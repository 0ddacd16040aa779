//===- TensorCore.h - The arithmetic behind mma and wgmma -----------------===//
//
// Both come down to 16x8 tiles: D = A B + C, where a row of A and a column of B
// are at most 32 bytes long. Across the warp, accumulator register i holds row
// lane/4 + 8(i/2) and column 2(lane%4) + i%2 of the tile. For f16, one register
// holds both columns.
//
//===----------------------------------------------------------------------===//

#ifndef TC_EMULATOR_INSTRUCTIONS_TENSORCORE_H
#define TC_EMULATOR_INSTRUCTIONS_TENSORCORE_H

#include "Machine/Device.h"
#include "Machine/Registers.h"
#include "Ptx/Type.h"

#include <span>

namespace tc::emulator {

constexpr unsigned tileRows = 16, tileColumns = 8, maxDepthBytes = 32;
/// The most elements in those bytes.
constexpr unsigned maxDepth = 2 * maxDepthBytes;

/// Rows of A or columns of B, as they are stored: 32 bytes along K each.
template <unsigned Count>
struct RawOperand {
  alignas(32) uint8_t bytes[Count][maxDepthBytes];
  /// One bit for each that has an undefined byte, and the line that read it.
  uint32_t undefined = 0, origin = 0;

  /// Takes a fragment: each register is 8 rows of 16 bytes, down and then
  /// across.
  void readFrom(Registers &regs, std::span<const Reg> fragment, unsigned rows) {
    for (unsigned i = 0; i < fragment.size(); ++i) {
      unsigned top = i * 8 % rows, left = i * 8 / rows * 16;
      for (unsigned row = 0; row < 8; ++row)
        std::memcpy(&bytes[top + row][left], regs.data(fragment[i]) + 16 * row,
                    16);
      for (unsigned lane : LanesOf{regs.undefinedLanes(fragment[i])}) {
        undefined |= 1 << (top + lane / 4);
        origin = regs.origin(fragment[i]);
      }
    }
  }
};

/// An operand's elements as floats, which hold every input type exactly.
template <unsigned Count>
struct Operands {
  alignas(32) float values[Count * maxDepth];
  uint32_t undefined, origin;
};
/// Row-major, with rows of 32 bytes' worth of elements.
using TileA = Operands<tileRows>;
/// Row-major, with rows of 8.
using TileB = Operands<tileColumns>;

class TensorCore {
public:
  TensorCore(Type d, Type a, Type b, Type c, unsigned depth, bool saturates)
      : d(d), a(a), b(b), c(c), depth(depth), saturates(saturates) {}

  void unpack(const RawOperand<tileRows> &raw, TileA &tile,
              bool negate = false) const;
  void unpack(const RawOperand<tileColumns> &raw, TileB &tile) const;

  /// Computes one tile from and to registers. An empty `from` stands for zero.
  void multiply(const Device &device, Registers &regs, const TileA &left,
                const TileB &right, std::span<const Reg> from,
                std::span<const Reg> to) const;

  /// The same on a row-major tile of floats.
  void multiply(const Device &device, const TileA &left, const TileB &right,
                float *accumulators) const;

  Type d, a, b, c;
  /// K, in elements.
  unsigned depth;
  bool saturates;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_INSTRUCTIONS_TENSORCORE_H
