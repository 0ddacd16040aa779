//===- ScheduleMemory.h - A schedule's shared memory ------------*- C++ -*-===//
//
// The search scores hundreds of schedules, and cannot build a kernel for each.
// So this lists the buffers that the tile passes would make, with their live
// ranges, and gives them to the allocator that those passes use. The
// differential test holds the result equal to that of the compiled kernel.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_SCHEDULING_SCHEDULEMEMORY_H
#define TC_DIALECT_TC_SCHEDULING_SCHEDULEMEMORY_H

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/Tile/Analysis/SharedMemory.h"

namespace mlir::tc {

/// One epilogue subtile is written while the other leaves.
inline constexpr int64_t kStagingBuffers = 2;

/// What 3xTF32 on `wgmma` adds to a K step by splitting an operand in shared
/// memory, with a read, a write and two barriers.
inline constexpr double kSplitShare = 0.1;
/// The clocks of a launch that splits B once instead.
double getSplitLaunchClocks(const MatmulProblem &problem, const Chip &chip);

/// A tensor that each K step loads, as an operand or for its prologue.
struct StepInput : PrologueInput {
  /// 0 for A, and 1 for a B.
  int operand;

  /// Whether it is copied to shared memory. Others go straight to registers.
  bool isCopied() const { return spansSide && spansK && isKMajor; }
  /// Its bytes for `side` rows or columns of the operand, and `k` of K.
  double getBytes(double side, double k) const {
    return (spansSide ? side : 1) * (spansK ? k : 1) *
           static_cast<double>(bits) / 8;
  }
};

SmallVector<StepInput> getStepInputs(const MatmulProblem &problem);

/// Where a block keeps its tile of B from one work tile to the next.
enum class Residence { None, Shared, Registers };

/// Whether `tile` leaves each block several tiles
/// of one column, and few multiprocessors without a column.
bool repaysResidence(const MatmulProblem &problem, const Chip &chip,
                     tile::Coord tile);

/// The first kernel that a schedule launches. The schedule needs a tile and
/// warps.
class KernelMemory {
public:
  KernelMemory(const MatmulProblem &problem, const Chip &chip,
               const Schedule &schedule);

  /// Whether TMA fetches any input. A producer warp then issues the copies.
  bool usesTma() const;
  /// Whether a block loops over work tiles, as `tile-distribute` decides.
  bool isPersistent() const {
    return (usesTma() && !reducesInCluster) || residence != Residence::None;
  }
  /// A tile that covers K is the same for a whole column of the result. It is
  /// fetched once if that repays, or if the stages have no room for it.
  Residence getResidence() const { return residence; }
  /// The consumers that the kernel gets. Ping-pong needs a persistent kernel
  /// without `cp.async`.
  int64_t getNumConsumers() const;
  /// Whether a launch before the kernel stores the low parts of an f32 B, which
  /// each stage then holds too.
  bool splitsOnce() const { return isSplitOnce; }
  bool hasKLoop() const;
  /// The taps that one slot of the ring serves. With patches they are a column
  /// of the filter, or all of a resident one.
  int64_t countTapsInStep() const;
  /// The epilogue subtiles of all results.
  int64_t countChunks() const;

  /// Whether TMA could fetch inputs of the epilogue during the K loop.
  bool canFetchInputs() const;
  /// Whether it does, which is wherever the schedule's stages leave room for
  /// those inputs and for `staging` buffers.
  bool fetchesInputs(int64_t staging = 1) const;

  /// The shared memory that a block allocates. The schedule needs stages.
  int64_t getBytes() const;

  /// How many stages, up to `most`, fit in `room` beside `staging` buffers for
  /// a result. It counts for a long K and aligned operands, which need the
  /// most, so that the schedule fits whatever a call turns out to have.
  int64_t countStages(int64_t most, int64_t staging, int64_t room,
                      bool withInputs = false) const;

private:
  using Plan = SmallVector<tile::Allocation, 8>;

  /// One K step's copy of an input to shared memory.
  struct Copy {
    int64_t bytes;
    tile::Engine engine;
    /// Whether it is made once for all taps.
    bool isHalo;
    /// Whether it is read into registers before the step's first MMA.
    bool isReadEarly;
    /// Copies of one engine share a ring, unless a read comes between them.
    int group;
  };
  /// A tile of `bytes` an element, stored in `count` chunks of `chunkBytes`.
  struct Store {
    int64_t count, chunkBytes;
    bool isStaged, usesTma;
  };

  tile::Engine getEngine(const StepInput &input, int64_t side) const;
  Store getStore(int64_t bytes, int64_t vectorBytes, int64_t consumers) const;
  SmallVector<Store> getStores() const;
  bool repaysSplittingOnce() const;
  Residence chooseResidence() const;
  void addResident(Plan &plan) const;
  bool hasTapLoop() const { return halo && problem.taps > 1; }
  tile::Allocation getInputRing(int64_t stages) const;
  int64_t getOperandBufferBytes() const;
  int64_t getReductionBytes() const;
  SmallVector<ArrayRef<Copy>> getGroups() const;
  void addCopies(Plan &plan, SmallVectorImpl<size_t> &extensible) const;
  void addEpilogue(Plan &plan) const;

  const MatmulProblem &problem;
  const Chip &chip;
  Schedule schedule;
  bool wgmma, halo, reducesInCluster, isSplitOnce = false;
  /// That of the accumulators, as the epilogue sees them.
  tile::LayoutAttr layout;
  /// Those of a K step.
  SmallVector<Copy> copies;
  Residence residence = Residence::None;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_SCHEDULEMEMORY_H
