//===- StripProblem.h - A convolution that walks down its image -*- C++ -*-===//
//
// An implicit GEMM fetches each pixel once for every tap, which only many
// channels repay. A 2D convolution of few channels slides its window instead. A
// block takes a strip of the result, one tile wide, and walks down it. Each
// step copies the image rows that are new to the window, and finishes one row
// of the result. For a filter of 3 rows with a stride of 2:
//
//     step        0       1       2       3
//     copies    0   1   2   3   4   5   6   7     rows of the padded image
//     row 0     t0  t1  t2                        is finished by step 1
//     row 1             t0  t1  t2                by step 2
//     row 2                     t0  t1  t2        by step 3
//
// What a later step needs of a row stays in registers, and so do the weights.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_STRIPPROBLEM_H
#define TC_DIALECT_TC_SCHEDULING_STRIPPROBLEM_H

#include "tc/Dialect/TC/Scheduling/KernelSpace.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

/// The space of such a kernel. Its batches are the images and the rows of the
/// result, and its tiles lie along a row and the output channels.
struct StripSpace : KernelSpace {
  StripSpace(ImplicitLocOpBuilder &b, const Gemm &gemm);

  unsigned getRowDim() const { return order[1]; }

  /// Whether the first result is contiguous along its pixels.
  bool isChannelsFirst;
  /// The inputs of the epilogue that are as large as the result, such as a
  /// residual. Each step copies them along with its pixels.
  SmallVector<unsigned> fetched;
};

struct StripProblem {
  enum class Kind {
    /// Each channel has a filter of its own, and ordinary cores apply it.
    Depthwise,
    /// Each tap of each small group is one MMA.
    Grouped,
    /// A pixel has so few channels that all taps along a row make one K.
    Folded
  };

  /// Fails, saying why, unless a kernel of some kind can compute `gemm`.
  static llvm::Expected<StripProblem> of(const Gemm &gemm);

  /// The steps from a row's first tap to its last.
  int64_t getLag() const { return down.getReach() / down.stride; }
  /// The image rows that a step copies, counted from its first.
  SmallVector<int64_t> getNewRows() const;
  /// The step, from 0 to the lag, that copies the pixels of a filter's `row`,
  /// and their place among its new rows.
  std::pair<int64_t, int64_t> locate(int64_t row) const;

  /// The buffer for one image row. Folded taps see it as one run of elements,
  /// or as one for each channel if it is planar.
  tile::Coord getRowShape(tile::Coord tile) const;
  /// For folded taps: the K that one image row takes, with its padding.
  int64_t getFoldedDepth() const;
  /// The K of all rows, in whole MMAs.
  int64_t getFoldedK() const;
  /// For folded taps: where a window lies in those runs, and in the K of a row.
  struct Runs {
    int64_t count;
    /// The elements of a pixel in each.
    int64_t pixel;
    /// The elements from the start of the buffer, which is aligned, to the
    /// first pixel of the window.
    int64_t lead;
    /// Each run has a `slot` of K, whose first `shift` are padding.
    int64_t slot, shift = 0;
    /// Whether that makes every pair along K an aligned word of the buffer.
    bool hasWords = false;
  };
  Runs getRuns() const;

  Kind kind;
  Type operand;
  /// The window along the image's height and width.
  tile::WindowDim down, across;
  /// The input and output channels of one group.
  int64_t channels, filters;
  /// The sizes of the result. The first three may be dynamic.
  int64_t images, height, width, columns;

  /// For each element of the result: the bytes that are stored, those of the
  /// fetched inputs, and roughly the instructions of the epilogue.
  int64_t resultBytes = 0, fetchedBytes = 0, epilogueInstructions = 0;
  bool isChannelsFirst = false;
  /// For folded taps: whether the image is channels first.
  bool isPlanar = false;
  /// The guess for a dynamic number of images.
  int64_t likelyImages = 128;
  /// The most that a dynamic width can be, if that is known.
  std::optional<int64_t> widest = std::nullopt;
};

/// Whether `schedule` sets a field that only an implicit GEMM has.
bool hasGemmFields(ScheduleAttr schedule);

/// Whether the kernel of `gemm` walks down strips. It does if its schedule has
/// a `strip`, and if that suits it and the schedule asks for nothing else.
bool takesStrips(const Gemm &gemm);
/// Whether it does so with folded taps. Neither answer depends on strides.
bool foldsTapsInStrips(const Gemm &gemm);
/// Whether the pixels of each image row follow each other, channels last.
bool hasDenseRows(const Gemm &gemm);
/// Whether they do so for each channel, and some tile can take them so. Folded
/// taps need one of the two.
bool hasPlanarRows(const Gemm &gemm);

/// Whether the smallest tile fits `chip`, and mostly lies inside the result.
bool suitsStrips(const StripProblem &problem, const Chip &chip);

/// Up to `count` complete schedules that agree with `given`, which may be null,
/// cheapest first.
llvm::Expected<SmallVector<ScheduleAttr>>
rankStripSchedules(const StripProblem &problem, const Chip &chip,
                   ScheduleAttr given, size_t count);

/// Whether a kernel for `problem` multiplies by `wgmma`.
inline bool usesWgmma(const StripProblem &problem, const Chip &chip) {
  return problem.kind == StripProblem::Kind::Folded && chip.hasWgmma;
}

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_STRIPPROBLEM_H
