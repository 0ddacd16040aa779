//===- Clock.h - A card's clock beside light work ---------------*- C++ -*-===//

#ifndef TC_TARGET_CLOCK_H
#define TC_TARGET_CLOCK_H

#include "tc/Target/Chip.h"

namespace mlir::tc {

/// The clock of `card` while its Tensor Cores are not the busiest unit. It is
/// above `Card::gigahertz` on the cards whose power limits their clock.
double getBoostGigahertz(const Card &card);

} // namespace mlir::tc

#endif // TC_TARGET_CLOCK_H
