//===- Costs.h - What a function costs --------------------------*- C++ -*-===//
//
// Counts are doubles, in which a NaN stands for one that depends on a dynamic
// size. It then spreads to all that is computed from it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_COMPILER_REPORT_COSTS_H
#define TC_LIB_COMPILER_REPORT_COSTS_H

#include "tc-c/Program.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace mlir::tc {

/// What one launch does, by its sequential tile IR.
struct KernelWork {
  /// Of Tensor Cores, with all padding.
  double flops = 0;
  /// Each operand counts once, as if the caches served all further reads.
  double bytesRead = 0, bytesWritten = 0;
  /// The roofline of the chip's card.
  double computeSeconds = 0, memorySeconds = 0;

  static KernelWork of(tile::LaunchOp launch, tile::KernelOp kernel);
};

/// A size of a product that misaligns the rows of an operand.
struct Padding {
  std::string operand;
  int64_t size, padded, multiple;
};

struct KernelCost {
  std::string name, location, schedule;
  /// The source ops that it computes, in their order.
  SmallVector<StringRef> ops;
  double usefulFlops = 0;
  KernelWork work;
  /// How often the loops around it launch it. Its other counts are for once.
  double launches = 1;
  /// Whether only some calls launch it.
  bool isConditional = false;
  SmallVector<Padding, 0> paddings;
};

/// A place where the host waits for the device, to read a bound or a condition.
struct HostWait {
  std::string location;
  double count;
};

struct FunctionCost {
  std::string name;
  const Chip *chip = nullptr;
  double flops = 0;
  double parameters = 0, matrixParameters = 0, parameterBytes = 0;
  double workspaceBytes = 0, activationBytes = 0;
  std::vector<KernelCost> kernels;
  std::vector<HostWait> waits;

  /// 16-bit weights and gradients, f32 master weights and two Adam moments.
  double getTrainingStateBytes() const {
    return parameters * (2 + 2 + 4 + 4 + 4);
  }
};

/// The most of `view`, as a share, that an access at `indices` reaches in all
/// its runs.
double getCoverage(tile::ViewOp view, ValueRange indices);

double toCount(int64_t size);
/// The elements of `type`, and their bytes.
double countElements(ShapedType type);
double countBytes(ShapedType type);

/// Lowers `module` to sequential tile IR, and counts each public function. For
/// a module with only one, the last two may be those of `reportCall`.
FailureOr<std::vector<FunctionCost>>
measure(ModuleOp module, const Chip &chip, ArrayRef<TcTensor> call = {},
        function_ref<LogicalResult(ModuleOp)> setSchedules = nullptr);

void printTable(raw_ostream &stream, const FunctionCost &cost);
void printJson(raw_ostream &stream, const FunctionCost &cost);

} // namespace mlir::tc

#endif // TC_LIB_COMPILER_REPORT_COSTS_H
