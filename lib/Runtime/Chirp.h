//===- Chirp.h - The table of Bluestein's algorithm -------------*- C++ -*-===//

#ifndef TC_LIB_RUNTIME_CHIRP_H
#define TC_LIB_RUNTIME_CHIRP_H

#include "tc/Runtime/Status.h"

#include <complex>
#include <cstdint>
#include <vector>

namespace tcrt {

/// What `tc.chirp_spectrum` describes, computed in a wider type and rounded
/// once. `Part` is `float` or `double`.
template <typename Part>
Result<std::vector<std::complex<Part>>>
computeChirpSpectrum(int64_t length, const std::vector<int64_t> &factors);

} // namespace tcrt

#endif // TC_LIB_RUNTIME_CHIRP_H
