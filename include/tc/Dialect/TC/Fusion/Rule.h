//===- Rule.h - When two groups share a kernel ------------------*- C++ -*-===//
//
// There is one rule. A producer joins its consumer if their dimensions
// correspond, if the strategy of the merged group can hold it in one kernel,
// and if what that kernel costs more is less than the launch and the traffic
// that it saves.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_FUSION_RULE_H
#define TC_DIALECT_TC_FUSION_RULE_H

#include "tc/Dialect/TC/Fusion/Merge.h"
#include "tc/Dialect/TC/Fusion/Overheads.h"

namespace mlir::tc {

/// With a GEMM's operands, these fit a kernel's 4 KiB of parameters.
inline constexpr size_t kMaxArrays = 16;
/// A table needs no tensor map, so it takes a part of an array's bytes.
inline constexpr size_t kTablesPerArray = 4;
/// A longer kernel is bound by its arithmetic, so sharing it saves little. Each
/// merge copies the group, so this also keeps the time linear in the program.
inline constexpr int64_t kMaxLength = 1024;

/// Roughly the instructions for one element of `group`, and at least its ops.
int64_t getLength(GroupOp group);
/// The results, the inputs that `group` does not fetch, and its tables.
size_t countArrays(GroupOp group);

/// How far the rule may go.
enum class FusionPhase {
  /// Only merges that cost nothing, and that leave no intermediate behind.
  /// These come first, so that an op between two GEMMs becomes the epilogue of
  /// the first, and not the prologue of the second.
  Free,
  /// Any merge that pays, also one with further results.
  Paying
};

/// The merged group for input `edge` of `consumer`, which a group computes; or
/// why there is none. It stands beside the two old groups, so the caller must
/// commit or erase it.
llvm::Expected<Merged> tryFusion(GroupOp consumer, unsigned edge,
                                 FusionPhase phase, Overheads &overheads);

/// The same for two groups that both read input `input` of `later`, and then do
/// so once. `earlier` takes the producer's part.
llvm::Expected<Merged> trySiblingFusion(GroupOp later, GroupOp earlier,
                                        unsigned input, Overheads &overheads);

/// Puts `merged` in the place of `consumer`, and erases what that leaves
/// unused. Users of its further results move behind it.
void commitFusion(const Merged &merged, GroupOp consumer, GroupOp producer);

/// Erases the ops that make `values` if nothing uses them, and so on upwards.
void eraseUnused(ValueRange values);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_RULE_H
