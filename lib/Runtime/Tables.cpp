//===- Tables.cpp - A program's constants on a device ---------------------===//

#include "tc/Runtime/Tables.h"
#include "Chirp.h"
#include "OutsideCapture.h"

using namespace tcrt;

Result<Buffer> Tables::upload(const void *data, size_t bytes) const {
  OutsideCapture outside(device.driver);
  Result<Buffer> buffer = Buffer::allocate(device, bytes);
  if (buffer.failed() || bytes == 0)
    return buffer;
  // A stream that has no order with any other, so it disturbs no capture.
  Result<Stream> stream = Stream::create(device, /*isBlocking=*/false);
  TCRT_TRY(stream.status());
  TCRT_TRY(device.call(&Driver::memcpyHtoDAsync,
                       reinterpret_cast<cu::DevicePointer>(buffer->address()),
                       data, bytes, stream->handle()));
  TCRT_TRY(device.call(&Driver::streamSynchronize, stream->handle()));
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
                                        const std::vector<int64_t> &factors,
                                        bool inF64) {
  std::lock_guard lock(mutex);
  std::tuple key(length, factors, inF64);
  if (auto known = spectra.find(key); known != spectra.end())
    return known->second.address();
  auto uploadTable = [&](auto table) -> Result<Buffer> {
    TCRT_TRY(table.status());
    return upload(table->data(), table->size() * sizeof(table->front()));
  };
  Result<Buffer> buffer =
      inF64 ? uploadTable(computeChirpSpectrum<double>(length, factors))
            : uploadTable(computeChirpSpectrum<float>(length, factors));
  TCRT_TRY(buffer.status());
  return spectra.emplace(key, std::move(*buffer)).first->second.address();
}
