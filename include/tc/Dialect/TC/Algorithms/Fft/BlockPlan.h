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
// The first stage reads global memory, and the last one writes it, so three
// stages pass through shared memory only twice:
//
//     stage    transforms    neighbouring lanes take    reads     writes
//     1        a             c, then b                  global    shared
//     2        b             any order                  shared    shared
//     3        c             a, then b                  shared    global
//
// Where that would use only a part of each sector, a sweep moves the points in
// their natural order. The strides are padded so that few accesses meet in a
// bank.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H
#define TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H

#include "tc/Dialect/TC/Algorithms/Fft/Radices.h"
#include "tc/Dialect/Tile/IR/Layout.h"
#include "tc/Target/Chip.h"

#include <optional>

namespace mlir::tc::fft {

/// The least that an access to global memory moves, and the most that a warp
/// moves in one wavefront.
inline constexpr int64_t kSectorBytes = 32, kWavefrontBytes = 128;

/// A `tc.dft`.
struct Transform {
  unsigned dim;
  int64_t length;
  bool inverse = false, realInput = false, realOutput = false;
  /// The op's `half_scale`.
  std::optional<double> halfScale;
  /// How many points its real side has. A real input is padded with zeros up to
  /// the length, and a real result is cut.
  int64_t realPoints = length;

  bool isReal() const { return realInput || realOutput; }
  int64_t getInputSize() const {
    return realOutput ? length / 2 + 1 : realPoints;
  }
  int64_t getOutputSize() const {
    return realInput ? length / 2 + 1 : realPoints;
  }
};

struct Problem {
  /// Along a dimension that is transformed, its length. At least one is not. A
  /// size that is only known at run time is a guess.
  SmallVector<int64_t> sizes;
  /// In order. Those along one dimension have one length.
  SmallVector<Transform> transforms;
  /// The dimensions along which the input and the output are contiguous.
  unsigned inputMinor, outputMinor;
  /// Of a complex number in the type of the arithmetic, f32 or f64.
  int64_t pointBytes = 8;
  /// Of an element of the input, and of the output.
  int64_t inputBytes = pointBytes, outputBytes = pointBytes;
  /// Whether Tensor Cores must keep the precision of f32, in three products for
  /// each one in tf32.
  bool split = true;
  /// Whether chirps and twiddle factors should be sums of two terms, since
  /// their rounding would make repeated transforms drift.
  bool wantsTwoTerms = false;
  /// Whether there is an input with contiguous rows, and whether they are
  /// aligned as a tensor map needs them.
  bool hasContiguousRows = true, canPrefetch = true;
  /// The instructions for each point of the ops that share the kernel, and how
  /// many further inputs they read.
  int64_t fusedInstructions = 0, fusedInputs = 0;
  /// Whether it continues a transform that another pass began.
  bool followsPass = false;
  /// Whether that pass is in the same cluster, and whether the next one is.
  bool readsCluster = false, feedsCluster = false;

  /// The first transform along `dim`, or null.
  const Transform *find(unsigned dim) const;
  bool hasOneAxis() const;
  /// Splitting f32 for the Tensor Cores takes more instructions than the whole
  /// transform in registers, and its low parts underflow near the smallest
  /// normal numbers. So that is only done on request.
  bool suitsTensorCores() const {
    return !split || transforms.front().halfScale;
  }
  /// Whether its n real points along `dim` are transformed as n / 2 complex
  /// ones.
  bool isPacked(unsigned dim) const;
  /// The dimensions in natural order for data that is contiguous along `minor`,
  /// with the fastest first.
  SmallVector<unsigned> orderDims(unsigned minor) const;
};

struct Digit {
  int64_t size, stride;
};
/// Least significant first.
using Digits = SmallVector<Digit, 6>;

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
  /// As in `Problem`.
  bool isPacked = false;
  /// Whether the points are padded for Bluestein's algorithm.
  bool isPadded = false;

  int64_t getPoints() const;
};

struct Stage {
  /// A digit that tells its butterflies apart.
  struct Place : Digit {
    unsigned dim;
    /// What it counts for in a position along that dimension.
    int64_t weight;
    /// Whether a later stage of this run transforms it.
    bool isPending;
  };

  /// The digit that it transforms, and its dimension.
  Digit radix;
  unsigned dim;
  /// All others, in the order that numbers the butterflies.
  SmallVector<Place, 4> places;
  /// The product of the pending digits' sizes. Those digits make a number j,
  /// and the twiddle factor of output k is exp(-2πi·jk / (radix·span)).
  int64_t span = 1;
  /// A further factor, which keeps f16 in range. Those of a run multiply to 1.
  double gain = 1;
  /// Whether the points that it takes, and those that it gives, are shifted by
  /// a fraction of a frequency, which dithers their rounding to f16.
  bool takesShifted = false, givesShifted = false;
  /// Whether it takes its points from the kernel's input, and gives them to the
  /// output, in place of shared memory.
  bool readsInput = false, writesOutput = false;
  /// Whether it ends a run, and its points stay in registers for the next one.
  bool feedsNext = false;
  /// Rows of an MMA that meet in an access take butterflies this far apart.
  int64_t rowStep = 1;
  /// The wavefronts that an access to shared memory takes, for each one that it
  /// needs.
  double wavefronts = 1;

  int64_t countButterflies() const;
  /// From a butterfly's number to the offset of its first point, to that
  /// point's position along `along`, and to j.
  Digits getOffsets() const;
  Digits getPositions(unsigned along) const;
  Digits getTwiddleIndices() const;
  /// How many butterflies in turn lie side by side along `minor`.
  int64_t countNeighbours(unsigned minor) const;

  /// The butterfly of a row.
  template <typename IntT>
  IntT getButterfly(IntT row) const {
    if (rowStep == 1)
      return row;
    return row / (4 * rowStep) * (4 * rowStep) + row % 4 * rowStep +
           row / 4 % rowStep;
  }
};

/// The decisions for one block. Those that are empty are still to be made.
struct BlockChoice {
  /// For each dimension that is transformed in turn, in the order of its
  /// stages.
  Factors radices;
  std::optional<int64_t> strip, warps, stages;
  std::optional<bool> tensorCores;
};

struct BlockPlan {
  Problem problem;
  /// The batch dimension along which a block takes `strip` transforms.
  unsigned stripDim = 0;
  int64_t strip = 1, warps = 0;
  /// The strips that shared memory holds: the one in work, and those that TMA
  /// fetches meanwhile.
  int64_t stages = 1;
  /// If there is no room for a second strip, TMA fetches only this many points
  /// of each transform. The first stage loads the others itself.
  std::optional<int64_t> fetchedPoints;
  /// Whether a butterfly is a row of an MMA, or else the work of one thread.
  bool tensorCores = false;
  /// Whether shared memory holds f16.
  bool isHalf = false;
  /// The blocks that can share a multiprocessor.
  int64_t residentBlocks = 1;
  SmallVector<Axis, 3> axes;
  /// The stages of each transform in turn. Bluestein's algorithm takes two
  /// runs.
  SmallVector<SmallVector<Stage, 0>> runs;
  /// The size of the buffer.
  int64_t workPoints = 0;
  /// As in `Stage`, for a sweep before the stages and for one after them.
  double inputWavefronts = 1, outputWavefronts = 1;

  Factors getRadices() const;
  int64_t countPoints() const;
  /// The butterflies that a warp takes at once.
  int64_t getRowsPerWarp() const { return tensorCores ? 16 : kLanesPerWarp; }
  /// Whether a thread's two rows of an MMA are butterflies equally far from the
  /// first and from the last.
  bool pairsRows() const { return tensorCores && isHalf; }
  /// Of a point in shared memory.
  int64_t getPointBytes() const { return isHalf ? 4 : problem.pointBytes; }
  bool sweepsIn() const { return !runs.front().front().readsInput; }
  bool sweepsOut() const {
    return !runs.back().back().writesOutput && !problem.feedsCluster;
  }
  /// Whether a table has all twiddle factors of `stage`. Otherwise most are the
  /// product of two entries.
  bool hasWholeTable(const Stage &stage) const;
  /// The constants of an MMA would drift more than any table.
  bool hasTwoTerms() const { return problem.wantsTwoTerms && !tensorCores; }
  /// Of an entry in a table of twiddle factors.
  int64_t getTwiddleBytes() const {
    return problem.pointBytes * (hasTwoTerms() ? 2 : 1);
  }
  /// The tile in which TMA can fetch the input of a strip, if there is one. Its
  /// columns lie along the input's contiguous dimension.
  std::optional<tile::Coord> getInputTile() const;
  /// No less than the shared memory of the kernel.
  int64_t getSharedBytes() const;
};

/// Fails unless `chip` has Tensor Cores that butterflies can use. The error
/// names the chips that have.
llvm::Error checkChip(const Chip &chip, MLIRContext *context);

/// How much of a chip a block may use, and how hard to look.
struct BlockLimits {
  const Chip &chip;
  /// The plans that share the block's memory.
  int64_t sharers = 1;
  /// Whether to order the radices and pad the strides, which takes most of the
  /// time. A plan without that is good for its cost and its size only.
  bool avoidsConflicts = true;
};

/// The cheapest plan that agrees with `given`, or an error that names the
/// limit.
llvm::Expected<BlockPlan> planBlock(const Problem &problem,
                                    const BlockLimits &limits,
                                    const BlockChoice &given);

/// The registers with which a thread is expected not to spill.
int64_t estimateRegisters(const BlockPlan &plan);

/// The time of the whole problem, in clocks. It is an estimate from counts of
/// instructions, wavefronts and bytes.
double estimateClocks(const BlockPlan &plan, const Chip &chip);

/// The strips of the whole problem.
double countStrips(const BlockPlan &plan);

} // namespace mlir::tc::fft

#endif // TC_DIALECT_TC_ALGORITHMS_FFT_BLOCKPLAN_H
