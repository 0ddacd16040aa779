//===- Ptxas.h - From PTX to a cubin ----------------------------*- C++ -*-===//

#ifndef TC_TARGET_PTXAS_H
#define TC_TARGET_PTXAS_H

#include "tc/Target/Chip.h"

#include <optional>
#include <string>

namespace mlir::tc {

/// The path in TC_PTXAS if that is set, where an empty value means no ptxas.
/// Otherwise the first ptxas that takes the PTX for `chip`: on PATH, in
/// CUDA_HOME, in NVIDIA's Python packages beside our own, in the project's
/// .venv or in /usr/local/cuda.
std::optional<std::string> findPtxas(const Chip &chip);

/// The first that `findPtxas` would try. That saves a run of it.
std::optional<std::string> guessPtxas();

/// How to get a ptxas for `chip`.
std::string describePtxas(const Chip &chip);

/// What `ptxas --version` prints, or why it does not. It is asked only once.
std::string getPtxasVersion(StringRef ptxas);

/// Runs `ptxas` on `ptx`. Its notes, which report lost performance, go to
/// stderr.
llvm::Expected<std::string> assemblePtx(StringRef ptxas, StringRef ptx,
                                        const Chip &chip);

} // namespace mlir::tc

#endif // TC_TARGET_PTXAS_H
