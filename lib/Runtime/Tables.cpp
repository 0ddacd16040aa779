//===- Tables.cpp - A program's constants on a device ---------------------===//

#include "tc/Runtime/Tables.h"
#include "Chirp.h"

using namespace tcrt;

Result<Buffer> Tables::upload(const void *data, size_t bytes) const {
  Result<Buffer> buffer = Buffer::allocate(device, bytes);
  TCRT_TRY(buffer.status());
  TCRT_TRY(buffer->upload(0, data, bytes));
  // The copy may still be on its way, and not every stream waits for it.
  TCRT_TRY(device.call(&Driver::streamSynchronize, cu::Stream()));
  return buffer;
}

Result<void *> Tables::getConstant(const void *data, int64_t bytes) {
  std::lock_guard lock(mutex);
  if (auto known = constants.find(data); known != constants.end())
    return known->second.address();
  if (bytes < 0)
    return Status::error("a constant cannot have a negative size");
  Result<Buffer> buffer = upload(data, bytes);
  TCRT_TRY(buffer.status());
  return constants.emplace(data, std::move(*buffer)).first->second.address();
}

Result<void *> Tables::getChirpSpectrum(int64_t length,
                                        const std::vector<int64_t> &factors) {
  std::lock_guard lock(mutex);
  std::pair key(length, factors);
  if (auto known = spectra.find(key); known != spectra.end())
    return known->second.address();
  Result<std::vector<std::complex<float>>> table =
      computeChirpSpectrum(length, factors);
  TCRT_TRY(table.status());
  Result<Buffer> buffer =
      upload(table->data(), table->size() * sizeof(table->front()));
  TCRT_TRY(buffer.status());
  return spectra.emplace(key, std::move(*buffer)).first->second.address();
}
