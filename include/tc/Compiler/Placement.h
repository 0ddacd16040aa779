//===- Placement.h - Where a program runs -----------------------*- C++ -*-===//

#ifndef TC_COMPILER_PLACEMENT_H
#define TC_COMPILER_PLACEMENT_H

#include "tc/Runtime/Device.h"
#include "tc/Target/Chip.h"

namespace mlir::tc {

/// An open device, and a chip whose code it runs.
struct Placement {
  std::unique_ptr<tcrt::Device> device;
  const Chip *chip;
};

/// `chip` if `device` runs its code, or for a null one the device's own.
llvm::Expected<const Chip *> chooseChip(const tcrt::Device &device,
                                        const Chip *chip);

/// Opens `device`, which is "auto", "cuda", "cuda:N" or "emulator". A null
/// `chip` stands for the device's own. The emulator becomes the first chip that
/// the process asks of it, unless TC_EMULATOR_CHIP says otherwise.
llvm::Expected<Placement> place(StringRef device, const Chip *chip);

} // namespace mlir::tc

#endif // TC_COMPILER_PLACEMENT_H
