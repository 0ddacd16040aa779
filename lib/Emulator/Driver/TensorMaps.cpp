//===- TensorMaps.cpp - Encoding tensor maps, by the rules of cuda.h ------===//

#include "Driver/Driver.h"
#include "Machine/TensorMap.h"

namespace tc::emulator {

template <typename... Parts>
static void require(bool holds, const Parts &...parts) {
  if (!holds)
    fail(Status::InvalidValue, parts...);
}

static void encodeElement(TensorMap &map, unsigned dataType, unsigned fill) {
  // In the order of CUtensorMapDataType. Its packed types need a later chip.
  constexpr uint8_t sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  constexpr unsigned firstFloat = 6, firstTf32 = 11;
  require(dataType < std::size(sizes), "this chip has no data type ", dataType);
  require(fill <= 1, "unknown fill mode ", fill);
  require(!fill || dataType >= firstFloat,
          "only a float type can be filled with NaN");
  map.elementBytes = sizes[dataType];
  map.fillsWithNan = fill;
  map.roundsToTf32 = dataType >= firstTf32;
}

static void encodeTensor(TensorMap &map, unsigned rank, uint64_t address,
                         const uint64_t *extents, const uint64_t *strides) {
  require(rank >= 1 && rank <= maxTensorRank, "the rank is ", rank,
          ", but must be from 1 to ", maxTensorRank);
  require(address && address % 16 == 0, "the tensor's address ", hex(address),
          " must be a multiple of 16, and not null");
  map.rank = rank;
  map.address = address;
  for (unsigned axis = 0; axis < rank; ++axis) {
    uint64_t extent = map.extents[axis] = (&deref(extents))[axis];
    require(extent >= 1 && extent <= uint64_t(1) << 32, "globalDim[", axis,
            "] is ", extent, ", but must be from 1 to 2^32");
  }
  for (unsigned axis = 0; axis + 1 < rank; ++axis) {
    uint64_t stride = map.strides[axis] = (&deref(strides))[axis];
    require(stride % 16 == 0 && stride < uint64_t(1) << 40, "globalStrides[",
            axis, "] is ", stride,
            " bytes, but must be a multiple of 16 below 2^40");
  }
}

static void encodeBox(TensorMap &map, const uint32_t *box,
                      const uint32_t *steps, unsigned swizzleMode) {
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    uint32_t side = (&deref(box))[axis], step = (&deref(steps))[axis];
    require(side >= 1 && side <= 256, "boxDim[", axis, "] is ", side,
            ", but must be from 1 to 256");
    require(step >= 1 && step <= 8, "elementStrides[", axis, "] is ", step,
            ", but must be from 1 to 8");
    map.box[axis] = side;
    map.steps[axis] = axis ? step : 1;
  }
  unsigned rowBytes = map.box[0] * map.elementBytes;
  require(rowBytes % 16 == 0, "the box's inner side is ", rowBytes,
          " bytes, but must be a multiple of 16");
  require(swizzleMode <= 3, "this chip has no swizzle mode ", swizzleMode);
  map.swizzleBytes = swizzleMode ? 16 << swizzleMode : 0;
  require(!swizzleMode || rowBytes <= map.swizzleBytes,
          "the box's inner side of ", rowBytes,
          " bytes is wider than the swizzle of ", map.swizzleBytes);
}

TC_EXPORT Status cuTensorMapEncodeTiled(
    void *result, unsigned dataType, uint32_t rank, void *address,
    const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
    const uint32_t *steps, unsigned interleave, unsigned swizzleMode,
    unsigned l2Promotion, unsigned fill) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    if (driver.device.chip.capability < 90)
      fail(Status::NotSupported,
           "tensor maps need sm_90, but the emulated chip is ",
           driver.device.chip.name);
    require(result && reinterpret_cast<uintptr_t>(result) % 64 == 0,
            "the tensor map itself must be aligned to 64 bytes");
    require(l2Promotion <= 3, "unknown L2 promotion ", l2Promotion);
    require(interleave <= 2, "unknown interleave ", interleave);
    require(!interleave || rank >= 3,
            "an interleaved tensor needs rank 3 or more");
    require(interleave != 2 || swizzleMode == 1,
            "the 32-byte interleave needs the 32-byte swizzle");
    if (interleave)
      fail(Status::NotSupported,
           "the emulator does not model interleaved tensors");

    TensorMap map{};
    encodeElement(map, dataType, fill);
    encodeTensor(map, rank, reinterpret_cast<uintptr_t>(address), extents,
                 strides);
    encodeBox(map, box, steps, swizzleMode);
    map.checksum = map.computeChecksum();
    std::memcpy(result, &map, sizeof(map));
  });
}

} // namespace tc::emulator
