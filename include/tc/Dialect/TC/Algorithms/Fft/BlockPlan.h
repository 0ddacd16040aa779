//===- BlockPlan.h - Transforms inside one block ----------------*- C++ -*-===//
//
// A block holds whole transforms in shared memory, and works on them in place.
// It writes an index as mixed-radix digits, and each digit has a stride of its
// own there. With the radices 20, 15, 20, a row of 6000 points is an array:
//
//     j = 300·a + 20·b + c    lies at    301·a + 20·b + c
//
// A stage transforms one digit for all values of the others, and multiplies by
// twiddle factors. It starts with the most significant digit. Afterwards the
// digits count in the opposite order, so nothing has to move:
//
//     k = a + 20·b + 300·c    lies at    301·a + 20·b + c
//
// The strides are padded so that no access meets in a bank. Data comes in and
// goes out in sweeps, which visit the points in natural order, chunk by chunk.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H
#define TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H

#include "tc/Dialect/TC/Algorithms/Fft/Radices.h"
#include "tc/Dialect/Tile/IR/Layout.h"
#include "tc/Target/Chip.h"

#include <optional>

namespace mlir::tc::fft {

/// The bytes of a point in shared memory, which is complex f32 in any format.
inline constexpr int64_t kPointBytes = 8;
/// The least that an access to global memory moves.
inline constexpr int64_t kSectorBytes = 32;

/// The most points in one step of a sweep.
inline constexpr int64_t kChunkPoints = 2048;

/// A `tc.dft`.
struct Transform {
  unsigned dim;
  int64_t length;
  bool inverse = false, realInput = false, realOutput = false;

  bool isReal() const { return realInput || realOutput; }
  int64_t getInputSize() const { return realOutput ? length / 2 + 1 : length; }
  int64_t getOutputSize() const { return realInput ? length / 2 + 1 : length; }
};

struct Problem {
  /// Along a dimension that is transformed, its length. At least one is not. A
  /// size that is only known at run time is a guess.
  SmallVector<int64_t> sizes;
  /// In order. Those along one dimension have one length.
  SmallVector<Transform> transforms;
  /// The dimensions along which the input and the output are contiguous.
  unsigned inputMinor, outputMinor;
  int64_t inputBytes = kPointBytes, outputBytes = kPointBytes;
  /// Whether f32 keeps its precision, in three products for each one in tf32.
  bool split = true;
  /// Whether there is an input that a ring can fetch.
  bool canPrefetch = true;

  /// The first transform along `dim`, or null.
  const Transform *find(unsigned dim) const;
  bool hasOneAxis() const;
  /// Whether its n real points along `dim` are transformed as n / 2 complex
  /// ones.
  bool isPacked(unsigned dim) const;
};

struct Digit {
  int64_t size, stride;
};
/// Least significant first.
using Digits = SmallVector<Digit, 4>;

/// The sum of each digit of `index` times its stride. `IntT` is a number, or
/// the values of a kernel. Digits that are contiguous need no division.
template <typename IntT>
IntT applyDigits(IntT index, ArrayRef<Digit> digits) {
  IntT sum = index * (digits.empty() ? 0 : digits.front().stride);
  int64_t weight = 1;
  for (auto [low, high] :
       llvm::zip(digits, llvm::drop_begin(digits, !digits.empty()))) {
    weight *= low.size;
    if (int64_t gap = high.stride - low.size * low.stride)
      sum = sum + index / weight * gap;
  }
  return sum;
}

/// One dimension of the problem, as a block holds it.
struct Axis {
  /// In the order of the input. A batch has one, unless a block takes only one
  /// position along it.
  Digits digits;
  /// As in `Problem`. The spectrum then has one more point, which lies at
  /// `spare`.
  bool isPacked = false;
  int64_t spare = 0;
  /// Whether the points are padded for Bluestein's algorithm.
  bool isPadded = false;

  int64_t getPoints() const;
};

/// Where the twiddle factors of a stage lie among the tables. That of output k
/// in butterfly j is `fine[j % fineRows][k] * coarse[j / fineRows][k]`.
struct Twiddles {
  int64_t fine = 0, fineRows = 1, pitch = 0;
  std::optional<int64_t> coarse;
};

struct Stage {
  /// The digit that it transforms.
  Digit radix;
  /// All others, in the order that numbers the butterflies.
  Digits butterflies;
  /// The same, with strides that give j: the number that the digits of this
  /// axis make which are still to be transformed. It is less than `span`.
  Digits twiddleIndex;
  int64_t span = 1;
  /// Rows that meet in an access take butterflies this far apart.
  int64_t rowStep = 1;
  /// Where its matrix lies among the tables.
  int64_t matrix = 0;
  Twiddles twiddles;
  /// The wavefronts that an access takes, for each one that it needs.
  double dataWavefronts = 1, twiddleWavefronts = 1;

  int64_t countButterflies() const;

  /// The butterfly of a row of the products.
  template <typename IntT>
  IntT getButterfly(IntT row) const {
    if (rowStep == 1)
      return row;
    return row / (4 * rowStep) * (4 * rowStep) + row % 4 * rowStep +
           row / 4 % rowStep;
  }
};

/// The tile of one step of a sweep, and the dimensions that it lies along.
struct ChunkShape {
  std::array<unsigned, 2> dims;
  tile::Coord sides;

  int64_t getSide(unsigned dim) const {
    return dim == dims[0] ? sides[0] : dim == dims[1] ? sides[1] : 1;
  }
};

/// The decisions for one block. Those that are empty are still to be made.
struct BlockChoice {
  /// For each dimension that is transformed in turn, in the order of its
  /// stages.
  Factors radices;
  std::optional<int64_t> strip, warps, stages;
};

struct BlockPlan {
  Problem problem;
  /// The batch dimension along which a block takes `strip` transforms.
  unsigned stripDim = 0;
  int64_t strip = 1, warps = 0;
  /// The slots of the input's ring. With 1 there is none.
  int64_t stages = 1;
  SmallVector<Axis> axes;
  /// The stages of each transform in turn. Bluestein's algorithm takes two
  /// runs.
  SmallVector<SmallVector<Stage, 0>> runs;
  /// The sizes of the two buffers.
  int64_t workPoints = 0, tablePoints = 0;
  ChunkShape inputChunk{};
  /// As in `Stage`, for the first sweep and the last.
  double inputWavefronts = 1, outputWavefronts = 1;

  Factors getRadices() const;
  /// What the first sweep and the last cover along each dimension.
  SmallVector<int64_t> getInputExtents() const;
  SmallVector<int64_t> getOutputExtents() const;
  /// The chunk for a sweep over `extents` of data that is contiguous along
  /// `minor`.
  ChunkShape chooseChunk(ArrayRef<int64_t> extents, unsigned minor,
                         int64_t leastColumns = 1,
                         int64_t mostPoints = kChunkPoints) const;
  /// No less than the shared memory of the kernel.
  int64_t getSharedBytes() const;
};

/// Fails unless `chip` has Tensor Cores that butterflies can use. The error
/// names the chips that have.
llvm::Error checkChip(const Chip &chip, MLIRContext *context);

/// How much of a chip a block may use, and how hard to look.
struct BlockLimits {
  const Chip &chip;
  int64_t sharedBytes = chip.sharedBytes;
  /// Whether to order the radices and pad the strides, which takes most of the
  /// time. A plan without that is good for its cost and its size only.
  bool avoidsConflicts = true;
};

/// The cheapest plan that agrees with `given`, or an error that names the
/// limit.
llvm::Expected<BlockPlan> planBlock(const Problem &problem,
                                    const BlockLimits &limits,
                                    const BlockChoice &given);

/// The time of the whole problem, in clocks. It is an estimate from counts of
/// instructions, wavefronts and bytes.
double estimateClocks(const BlockPlan &plan, const Chip &chip);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H
