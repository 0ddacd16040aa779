//===- Stages.h - Software pipelining as attributes -------------*- C++ -*-===//
//
// A kernel's author, or a pass that pipelines a loop, only says when each op
// runs, and `tile-expand-stages` does the rest. An op with `tile.stage = s`
// runs for iteration i in trip i + s of the new loop. Most ops have stage 0.
//
//                          stage    prologue    trip i      epilogue
//     tile.produce          -2      0, 1, 2     i + 2
//     S = Q·Kᵀ               0      0           i
//     O += P·V               1                  i - 1       n - 1
//     P = softmax(S)         0      0           i
//
// Within a trip the ops keep their order, unless one has `tile.order = k`,
// which puts it after the first k ops that have stage 0, no order and no role.
// That is how the product above comes before the softmax that it uses. Scalar
// arithmetic has no stage: it is repeated wherever it is needed.
//
// An early op also runs past the loop's end. A `tile.produce` with
// `tile.continues` then runs for the block's next work tile.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_STAGES_H
#define TC_DIALECT_TILE_UTILS_STAGES_H

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tile {

/// The stage that `op` has been given, if any. A pass must keep it, or fail.
std::optional<int64_t> getPresetStage(Operation *op);
int64_t getStage(Operation *op);
void setStage(Operation *op, int64_t stage);
bool hasLateOps(scf::ForOp loop);
/// Returns whether any op of the body of `loop` had a stage.
bool dropStages(scf::ForOp loop);
/// Runs `op` right before `anchor`, which has stage 0. The stages of all other
/// ops of the loop must be final.
void runBefore(Operation *op, Operation *anchor);

/// Whether `op` has no stage, and is repeated for each op that needs it.
bool isRepeatable(Operation *op);
/// The other ops of `body` but its terminator, in the order of a trip.
SmallVector<Operation *> getTrip(Block &body);

/// The kernel's persistent loop, if `loop` is that, or one of constant length
/// directly inside it. Otherwise null.
scf::ForOp getContinuedLoop(scf::ForOp loop);
/// The operands of `op`, and the values that its regions capture.
SetVector<Value> getInputs(Operation *op);

/// Whether all but the tiles that `op` needs from inside `outer` follows from
/// the indices of that and of `inner`, by repeatable ops for which `isSafe`
/// holds.
bool canRunEarly(Operation *op, scf::ForOp outer, scf::ForOp inner,
                 function_ref<bool(Operation *)> isSafe);

/// Whether so many `warps` have the `registers` of two steps' tiles, and enough
/// to compute beside them.
bool hasRoomToOverlap(const tc::Chip &chip, int64_t warps, int64_t registers);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_STAGES_H
