//===- Schedule.h - Choosing a schedule -------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_TRANSFORMS_SCHEDULE_H
#define TC_DIALECT_TC_TRANSFORMS_SCHEDULE_H

#include "tc/Dialect/TC/Utils/Halo.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/Types.h"

#include <array>
#include <optional>

namespace mlir::tc {

/// A size that is only known at run time is a guess here.
struct MatmulProblem {
  int64_t batch, m, n, k;
  /// The element type of A.
  Type operand;
  /// Whether f32 operands keep their precision, or are rounded to tf32.
  bool splitF32;
  /// How many Bs share one A, each with an accumulator of the tile's shape.
  int64_t products;
  /// Whether the result's sizes are guesses. Its bounds and pitches then take
  /// registers of their own.
  bool isDynamic = false;

  /// A convolution sums over `k` once for each tap. 0 for a plain product.
  int64_t taps = 0;
  /// Present if the convolution can copy its pixels once for all taps.
  std::optional<Halo> halo = std::nullopt;
};

/// A `#tc.schedule` without its attribute. Empty fields are still to be chosen.
struct Schedule {
  std::optional<std::array<int64_t, 3>> tile;
  std::optional<int64_t> stages;
  std::optional<std::array<int64_t, 2>> warps, cluster;
  std::optional<int64_t> band;
  /// Stays empty for a plain product.
  std::optional<bool> halo = std::nullopt;
};

/// The cheapest complete schedule that agrees with `given`. If none fits the
/// chip, the error names the limit that the likeliest one breaks.
llvm::Expected<Schedule> completeSchedule(const MatmulProblem &problem,
                                          const Chip &chip,
                                          const Schedule &given);

/// The same for a depthwise convolution of `m` positions and `n` channels.
llvm::Expected<Schedule> completeDepthwiseSchedule(const MatmulProblem &problem,
                                                   const Chip &chip,
                                                   const Schedule &given);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_TRANSFORMS_SCHEDULE_H
