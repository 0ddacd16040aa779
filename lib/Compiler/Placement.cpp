//===- Placement.cpp - Where a program runs -------------------------------===//

#include "tc/Compiler/Placement.h"
#include "tc/Support/Error.h"
#include "tc/Support/RuntimeError.h"

#include <cstdlib>

using namespace mlir;
using namespace mlir::tc;
using tcrt::Device;
using tcrt::DriverKind;

static llvm::Expected<std::unique_ptr<Device>> openDevice(StringRef name,
                                                          const Chip *chip) {
  StringRef rest = name;
  int ordinal = 0;
  if (name == "cuda" ||
      (rest.consume_front("cuda:") && !rest.getAsInteger(10, ordinal)))
    return toExpected(Device::open(DriverKind::Cuda, ordinal));

  if (name == "auto") {
    // Once there is a driver, a GPU that cannot be opened is an error.
    tcrt::Result<const tcrt::Driver *> cuda =
        tcrt::Driver::get(DriverKind::Cuda);
    if (!cuda.failed())
      return toExpected(Device::open(DriverKind::Cuda, 0));
    llvm::errs() << "note: running on the emulator, as there is no GPU ("
                 << cuda.status().message << ")\n";
  } else if (name != "emulator") {
    return makeError(
        "unknown device '{0}'; expected auto, cuda, cuda:N or emulator", name);
  }
  if (chip)
    setenv("TC_EMULATOR_CHIP", chip->name.str().c_str(), /*replace=*/0);
  return toExpected(Device::open(DriverKind::Emulator, 0));
}

/// Code runs on later chips too, unless an "a" ties it to one architecture.
static bool canRun(const Device &device, const Chip &chip) {
  return chip.name.ends_with("a")
             ? device.computeCapability == chip.computeCapability
             : device.computeCapability >= chip.computeCapability;
}

llvm::Expected<Placement> tc::place(StringRef deviceName, const Chip *chip) {
  std::unique_ptr<Device> device;
  if (llvm::Error error = openDevice(deviceName, chip).moveInto(device))
    return error;

  std::string own = "sm_" + std::to_string(device->computeCapability);
  if (!chip)
    if (llvm::Error error = lookupChip(own).moveInto(chip))
      return makeError("cannot compile for the {0}: {1}. Name an earlier chip "
                       "with --chip, or use --device=emulator",
                       device->name, toString(std::move(error)));
  if (!canRun(*device, *chip))
    return makeError("the {0} is {1}, and cannot run code for {2}",
                     device->name, own, chip->name);
  return Placement{std::move(device), chip};
}
