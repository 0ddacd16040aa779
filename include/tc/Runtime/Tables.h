//===- Tables.h - A program's constants on a device -------------*- C++ -*-===//

#ifndef TC_RUNTIME_TABLES_H
#define TC_RUNTIME_TABLES_H

#include "tc/Runtime/Device.h"

#include <cstdint>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

namespace tcrt {

/// Tables in device memory, each made when it is first asked for. Many threads
/// may ask at once.
class Tables {
public:
  explicit Tables(const Device &device) : device(device) {}

  /// A copy of `bytes` at `data`, remembered by that address.
  Result<void *> getConstant(const void *data, int64_t bytes);
  /// As `tcrtChirpSpectrum`.
  Result<void *> getChirpSpectrum(int64_t length,
                                  const std::vector<int64_t> &factors,
                                  bool inF64);

private:
  Result<Buffer> upload(const void *data, size_t bytes) const;

  const Device &device;
  std::mutex mutex;
  std::map<const void *, Buffer> constants;
  std::map<std::tuple<int64_t, std::vector<int64_t>, bool>, Buffer> spectra;
};

} // namespace tcrt

#endif // TC_RUNTIME_TABLES_H
