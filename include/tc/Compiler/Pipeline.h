//===- Pipeline.h - --lower-to-tensorcore -----------------------*- C++ -*-===//

#ifndef TC_COMPILER_PIPELINE_H
#define TC_COMPILER_PIPELINE_H

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::tc {

struct Chip;

/// The levels at which the pipeline can stop, in order. `Groups` is `TC` before
/// any schedule is chosen, and `Host` is `Pipeline` with lowered host
/// functions.
enum class Level { Groups, TC, Tile, Pipeline, Host, NVGPU, NVVM };

/// Adds the passes that take a module down to `last`. At `Level::NVVM` it holds
/// a `gpu.module` of kernels and the host functions that launch them.
void buildLowerToTensorCorePipeline(OpPassManager &pm, const Chip &chip,
                                    Level last = Level::NVVM);

/// Adds those that take a module on from the level `from`.
void addPassesBetween(OpPassManager &pm, Level from, Level to);

void registerLowerToTensorCorePipeline();

} // namespace mlir::tc

#endif // TC_COMPILER_PIPELINE_H
