//===- AttentionSchedule.h - Tiles and splits for attention -----*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_ATTENTIONSCHEDULE_H
#define TC_DIALECT_TC_SCHEDULING_ATTENTIONSCHEDULE_H

#include "tc/Dialect/TC/Utils/Attention.h"
#include "tc/Dialect/Tile/IR/Layout.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

/// What the schedule of an attention group depends on.
struct AttentionProblem {
  /// With a guess for each dynamic size.
  static AttentionProblem of(const Attention &attention);

  /// The columns that tiles have for a head size: whole steps of an MMA.
  static int64_t pad(int64_t headSize);
  /// The columns of one accumulator. A wider sum has several.
  int64_t getPieceWidth(int64_t width) const;
  bool usesWgmma() const;
  /// Whether a product can run a step late, which needs `wgmma` and TMA.
  bool canOverlap() const { return usesWgmma() && isAligned; }
  /// The slots of the resident operands: two, if a block has room to fetch
  /// those of its next tile meanwhile.
  int64_t countResidentSlots(tile::Coord shape, int64_t stages) const;
  int64_t countSharedBytes(tile::Coord shape, int64_t stages,
                           int64_t residentSlots = 1) const;
  /// Whether the computing warps need all that a TMA producer can give up.
  bool isShortOfRegisters(ScheduleAttr schedule) const;

  Chip chip;
  Type element;
  bool splitsF32 = false, hasSoftmax = false;
  /// The padded head sizes of the products, of the sums, and of the operands
  /// that each step fetches.
  SmallVector<int64_t, 2> depths, widths, streamed;
  /// The matrices of scores, and their rows and columns.
  int64_t heads = 1, rows = 1, columns = 1;
  /// How often a block walks through the columns.
  int64_t walks = 1;
  /// A static factor of `heads`, and how many of those share their columns.
  int64_t staticHeads = 1, sharers = 1;
  /// The columns of a page, or 0.
  int64_t pageSize = 0;
  /// What a score costs in elementwise ops.
  int64_t instructions = 0;
  /// Whether those read a number for each score, as from a mask.
  bool readsTiles = false;
  /// The registers for the inputs that vary only along the columns, for each
  /// that a thread holds.
  int64_t columnRegisters = 0;
  bool isMasked = false, isAligned = true, canSplit = false;
};

/// Up to `count` complete schedules that agree with `given`, which may be null,
/// the best first; or why there is none.
llvm::Expected<SmallVector<ScheduleAttr>>
rankAttentionSchedules(const AttentionProblem &problem, ScheduleAttr given,
                       size_t count);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_ATTENTIONSCHEDULE_H
