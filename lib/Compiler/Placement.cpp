//===- Placement.cpp - Where a program runs -------------------------------===//

#include "tc/Compiler/Placement.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"

using namespace mlir;
using namespace mlir::tc;
using tcrt::Device;

llvm::Expected<const Chip *> tc::chooseChip(const Device &device,
                                            const Chip *chip) {
  if (!chip)
    if (llvm::Error error =
            lookupChip("sm_" + std::to_string(device.computeCapability))
                .moveInto(chip))
      return makeError("cannot compile for the {0}: {1}. Name an earlier chip "
                       "with --chip (in Python, TC_CHIP), or use the emulator",
                       device.name, toString(std::move(error)));
  if (llvm::Error error =
          toError(device.checkRuns(chip->name, chip->computeCapability)))
    return error;
  return chip;
}

llvm::Expected<Placement> tc::place(StringRef deviceName, const Chip *chip) {
  std::unique_ptr<Device> device;
  if (llvm::Error error =
          toExpected(Device::open(deviceName, chip ? chip->name : ""))
              .moveInto(device))
    return error;
  if (llvm::Error error = chooseChip(*device, chip).moveInto(chip))
    return error;
  return Placement{std::move(device), chip};
}
