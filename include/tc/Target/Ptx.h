//===- Ptx.h - From a gpu.module to PTX -------------------------*- C++ -*-===//

#ifndef TC_TARGET_PTX_H
#define TC_TARGET_PTX_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir {
class DialectRegistry;
namespace gpu {
class GPUModuleOp;
} // namespace gpu
} // namespace mlir

namespace mlir::tc {

/// On a `tile.kernel`, and then on its LLVM function: its loops are short runs
/// of long arithmetic, whose addresses are a base and constants. Most of LLVM's
/// passes take long over such code and find nothing, so a module of only such
/// kernels gets just a few.
inline constexpr llvm::StringLiteral kStraightLineAttrName =
    "tile.straight_line";

/// Adds the translations to LLVM IR that `translateToPtx` needs.
void registerPtxTranslation(DialectRegistry &registry);

/// Optimises a module of `llvm` and `nvvm` ops and prints it as PTX for its
/// `#nvvm.target`. The module is changed on the way. Nothing is linked in, so
/// it may call no function that it does not define.
FailureOr<std::string> translateToPtx(gpu::GPUModuleOp module);

/// One module with the kernels of all `modules`, which come from
/// `translateToPtx` for one target.
std::string joinPtx(ArrayRef<std::string> modules);

} // namespace mlir::tc

#endif // TC_TARGET_PTX_H
