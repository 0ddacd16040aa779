//===- UpstreamPasses.h - MLIR's linalg and tensor passes -------*- C++ -*-===//

#ifndef TC_TOOLS_TC_OPT_UPSTREAMPASSES_H
#define TC_TOOLS_TC_OPT_UPSTREAMPASSES_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::tc {

/// Gives a flag to each of upstream's linalg and tensor passes, so that a user
/// can rewrite a program before it is lowered. The interfaces that they ask of
/// ops go into `registry`. The compiler's own pipeline needs none of this.
void registerUpstreamPasses(DialectRegistry &registry);

} // namespace mlir::tc

#endif // TC_TOOLS_TC_OPT_UPSTREAMPASSES_H
