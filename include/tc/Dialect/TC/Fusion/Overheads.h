//===- Overheads.h - What sharing a kernel costs ----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_FUSION_OVERHEADS_H
#define TC_DIALECT_TC_FUSION_OVERHEADS_H

#include "tc/Dialect/TC/IR/TCOps.h"

#include "llvm/Support/Error.h"

#include <map>
#include <variant>

namespace mlir::tc {

/// Remembers `KernelStrategy::estimateOverhead` for the groups of one function.
/// An estimate may search all schedules, and a model's layers repeat a few
/// groups.
class Overheads {
public:
  llvm::Expected<double> estimate(GroupOp group);

private:
  /// The clocks, or why there is no such kernel.
  std::map<SmallVector<intptr_t, 0>, std::variant<double, std::string>> known;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_FUSION_OVERHEADS_H
