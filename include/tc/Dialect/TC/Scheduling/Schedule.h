//===- Schedule.h - Choosing a schedule -------------------------*- C++ -*-===//
//
// Selection has three steps, and needs neither IR nor a GPU. Schedule.cpp
// enumerates candidates, ScheduleFit.cpp drops those that the chip cannot hold,
// and ScheduleCost.cpp scores the rest. Both ask ScheduleMemory.cpp what the
// tile passes will allocate.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_SCHEDULE_H
#define TC_DIALECT_TC_SCHEDULING_SCHEDULE_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Halo.h"
#include "tc/Dialect/TC/Utils/Patches.h"
#include "tc/Target/Chip.h"

#include <array>
#include <optional>

namespace mlir::tc {

/// The chip of `op`, with the module's `tc.multiprocessors` on its card.
Chip getDeviceChip(Operation *op);

/// A tensor that a prologue loads to compute an operand. Packed int4 weights
/// are `{4}`, and a scale for each of their columns is `{16, true, false}`.
struct PrologueInput {
  /// For each element of the operand that it spans.
  int64_t bits;
  /// Whether it varies along the operand's M or N, and along K. One that spans
  /// both is copied to shared memory, and pipelined.
  bool spansSide = true, spansK = true;
  /// The fastest engine that its strides and alignment allow.
  tile::Engine reader = tile::Engine::Tma;
  /// Whether it is contiguous along K, or else along the side. One that is
  /// neither goes straight to registers.
  std::optional<bool> isKMajor = true;
};

/// A size that is only known at run time is a guess here.
struct MatmulProblem {
  int64_t batch, m, n, k;
  /// The element type of A.
  Type operand;
  /// Whether f32 operands keep their precision by 3xTF32, or are rounded to
  /// tf32.
  bool splitF32;
  /// How many Bs share one A, each with an accumulator of the tile's shape.
  int64_t products;
  /// Whether the result's sizes are guesses. Its bounds and pitches then take
  /// registers of their own.
  bool isDynamic = false;
  /// Whether `k` is a guess.
  bool isKDynamic = false;
  /// Whether `m` is one, and `n`.
  std::array<bool, 2> isSideDynamic{};

  /// A convolution accumulates over `k` once for each filter tap. A GEMM that
  /// is no convolution has 0.
  int64_t taps = 0;
  /// The pixels of its image that it reads for each row, which a stride raises.
  int64_t pixelsEach = 1;
  /// Present if the convolution can copy its pixels once for all taps.
  std::optional<Halo> halo = std::nullopt;
  /// Present if it can have a halo with swapped operands.
  std::optional<Patches> patches = std::nullopt;
  /// Whether a convolution's batch is its images, and not its groups.
  bool batchesAreImages = false;
  /// If its tiles run on from one channels-first image into the next: the
  /// positions of each. The epilogue then runs for every image of a tile.
  int64_t spannedPositions = 0;
  /// Whether TMA's im2col mode can express the convolution's window.
  bool fitsIm2col = true;

  /// How often B has each element of its memory. A window of all taps repeats
  /// its pixels.
  double repeatsInB = 1;

  /// Whether the rows of A and of B run along K in memory.
  std::array<bool, 2> isKMajor{true, true};
  /// For A and then each B, the fastest engine that its strides and alignment
  /// allow, whatever the chip. One that is left out allows TMA.
  SmallVector<tile::Engine, 3> readers{};
  /// For each element of the result: its bytes, those of the inputs that are as
  /// large as it, and roughly the instructions that compute it from its
  /// accumulators. `resultBytes` is 0 if only reductions of it are stored.
  int64_t resultBytes = 4, inputBytes = 0, epilogueInstructions = 0;
  /// Those of the instructions that wait for no load.
  int64_t eagerInstructions = 0;
  /// The widest access that the result's rows allow. TMA stores only the widest
  /// of all.
  int64_t resultVectorBytes = kVectorBytes;
  /// Whether the epilogue transposes its tiles, since the result is contiguous
  /// along M.
  bool isResultTransposed = false;
  /// Whether the result has a stride of 1 along the rows of those tiles. No
  /// other is staged in shared memory.
  bool isResultRowMajor = true;
  /// Whether the order of accumulation must not depend on `batch` and `m`.
  bool isBatchInvariant = false;
  /// Whether a tail, or a split-K reduction through the workspace, may be
  /// chosen.
  bool mayAddLaunches = true;

  /// Whether elementwise ops compute A, and B, in registers. Each K step then
  /// loads a tile of each of `prologueInputs`, in place of the operand's.
  std::array<bool, 2> hasPrologue{};
  /// The tensors that those ops load, for A and for all Bs together.
  std::array<SmallVector<PrologueInput, 2>, 2> prologueInputs{};
  /// Roughly the instructions that compute one element of the operand.
  std::array<int64_t, 2> prologueInstructions{};

  /// Whether the epilogue needs all of M, and of N, in one tile.
  std::array<bool, 2> needsWhole{};
  /// Whether the epilogue reduces along M, and along N. If a tile does not
  /// cover that dimension, a further launch combines the tiles' partial
  /// results.
  std::array<bool, 2> reduces{};
  /// Whether a reduction that needs no accumulator gives a value for each row,
  /// and for each column, as the sums for zero points do.
  std::array<bool, 2> reducesBeside{};
  /// How many of the results that are as large as the GEMM's are stored before
  /// the first reduction.
  size_t resultsBeforeReduction = 0;
  /// The element bytes of the widest of all those reductions.
  int64_t reducedBytes = 4;
  /// The element bytes of further results that are as large as the first.
  SmallVector<int64_t, 1> moreResultBytes{};
  /// The element bytes of those inputs among `inputBytes` that TMA can fetch.
  SmallVector<int64_t, 1> fetchableBytes{};
  /// For concatenated products, the N of each, of which `n` is the sum. A tile
  /// belongs to one of them, so all else describes a single product.
  SmallVector<int64_t, 3> widths{};

  /// The tiles of `side` columns that cover N.
  int64_t countColumnTiles(int64_t side) const;
  bool hasStaticSide() const { return !isSideDynamic[0] || !isSideDynamic[1]; }
  bool isGrouped() const { return taps > 0 && batch > 1 && !batchesAreImages; }
  tile::Engine getReader(size_t index) const {
    return index < readers.size() ? readers[index] : tile::Engine::Tma;
  }
  /// Whether TMA could fetch all operands, which ping-pong and multicast need.
  bool suitsTma() const;
  /// Whether the epilogue is elementwise. Split-K finishes a tile in pieces,
  /// which no other epilogue can take.
  bool hasElementwiseEpilogue() const {
    return !needsWhole[0] && !needsWhole[1] && !reduces[0] && !reduces[1];
  }
  /// The element bytes of each result that is as large as the GEMM's.
  SmallVector<int64_t, 2> getAllResultBytes() const;
};

/// A `#tc.schedule` without its attribute. Empty fields are still to be chosen.
struct Schedule {
  std::optional<std::array<int64_t, 3>> tile;
  std::optional<int64_t> stages;
  std::optional<std::array<int64_t, 2>> warps, cluster;
  /// The rows of tiles in a rasterization group.
  std::optional<int64_t> band;
  /// Stays empty for a GEMM that is no convolution.
  std::optional<bool> halo = std::nullopt;
  /// In a complete schedule, an empty one of these is off.
  std::optional<bool> swap = std::nullopt, pingpong = std::nullopt;
  std::optional<int64_t> split = std::nullopt, tail = std::nullopt;
  std::optional<std::array<int64_t, 3>> evict = std::nullopt;
  /// Programmatic dependent launch (PDL). It is on wherever the chip has it,
  /// unless this says otherwise.
  std::optional<bool> earlyLaunch = std::nullopt;

  /// `attribute` may be null.
  static Schedule of(ScheduleAttr attribute);
  ScheduleAttr getAttr(MLIRContext *context) const;

  bool isSwapped() const { return swap.value_or(false); }
  /// Which kind of halo it has: that of Halo.h, or that of Patches.h.
  bool readsHalo() const { return halo.value_or(false) && !isSwapped(); }
  bool hasPatches() const { return halo.value_or(false) && isSwapped(); }
  /// The groups of consumer warps, which work on alternate tiles in ping-pong.
  int64_t getNumConsumers() const { return pingpong.value_or(false) ? 2 : 1; }
  /// The split-K partials of each tile.
  int64_t getNumPartials() const { return split.value_or(1); }
  bool hasTail() const { return tail.value_or(0) > 0; }
  /// The schedule of the launch that computes the split-K partials.
  Schedule getSplitKLaunch() const {
    Schedule partials = *this;
    partials.tail.reset();
    return partials;
  }

  /// A pair for M and N, in the order of the instructions' rows and columns.
  /// The same turns it back.
  std::array<int64_t, 2> orient(std::array<int64_t, 2> pair) const {
    return {pair[isSwapped()], pair[!isSwapped()]};
  }
};

/// Fails if the given fields contradict each other, the problem or the chip.
llvm::Error checkSchedule(const MatmulProblem &problem, const Chip &chip,
                          const Schedule &given);

/// The best complete schedules that agree with `given`, cheapest first. If none
/// fits the chip, the error names the limit that the likeliest one breaks.
llvm::Expected<SmallVector<Schedule>>
rankSchedules(const MatmulProblem &problem, const Chip &chip,
              const Schedule &given);

/// The first of those.
llvm::Expected<Schedule> completeSchedule(const MatmulProblem &problem,
                                          const Chip &chip,
                                          const Schedule &given);

/// The same for a depthwise convolution of `m` positions and `n` channels.
llvm::Expected<Schedule> completeDepthwiseSchedule(const MatmulProblem &problem,
                                                   const Chip &chip,
                                                   const Schedule &given);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SCHEDULE_H
