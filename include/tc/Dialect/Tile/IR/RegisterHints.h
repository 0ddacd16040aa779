//===- RegisterHints.h - Attributes against spills --------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_IR_REGISTERHINTS_H
#define TC_DIALECT_TILE_IR_REGISTERHINTS_H

#include "llvm/ADT/StringRef.h"

namespace mlir::tile {

/// On a `tile.kernel`: the most registers that the producer keeps where
/// `setmaxnreg` hands the others to the computing warps.
inline constexpr llvm::StringLiteral kProducerRegistersAttrName =
    "tile.producer_registers";
/// The least is that of `setmaxnreg`. Schedules are planned for the usual one.
inline constexpr int64_t kLeastProducerRegisters = 24,
                         kUsualProducerRegisters = 40;

/// On a `tile.mma`: ptxas moves no instruction across the start of the MMA.
inline constexpr llvm::StringLiteral kScheduleBarrierAttrName =
    "tile.schedule_barrier";

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_IR_REGISTERHINTS_H
