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

static void encodeSteps(TensorMap &map, const uint32_t *steps) {
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    uint32_t step = (&deref(steps))[axis];
    require(step >= 1 && step <= 8, "elementStrides[", axis, "] is ", step,
            ", but must be from 1 to 8");
    map.steps[axis] = axis ? step : 1;
  }
}

static void encodeBox(TensorMap &map, const uint32_t *box) {
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    uint32_t side = (&deref(box))[axis];
    require(side >= 1 && side <= 256, "boxDim[", axis, "] is ", side,
            ", but must be from 1 to 256");
    map.box[axis] = side;
  }
}

/// The corners come innermost first, as CUTLASS passes them, although cuda.h
/// lists them as {D, H, W}.
static void encodeIm2col(TensorMap &map, const int *lower, const int *upper,
                         uint32_t channels, uint32_t pixels) {
  require(map.rank >= 3, "the rank is ", map.rank,
          ", but im2col needs 3, 4 or 5");
  require(channels >= 1 && channels <= 256, "channelsPerPixel is ", channels,
          ", but must be from 1 to 256");
  require(pixels >= 1 && pixels <= 1024, "pixelsPerColumn is ", pixels,
          ", but must be from 1 to 1024");
  map.box[0] = channels;
  map.pixels = pixels;
  int limit = 1 << (im2colBits(map.rank) - 1);
  for (unsigned axis = 1; axis + 1 < map.rank; ++axis) {
    auto take = [&](const char *name, const int *corner) {
      int value = (&deref(corner))[axis - 1];
      require(value >= -limit && value < limit, name, "[", axis - 1, "] is ",
              value, ", but must be from ", -limit, " to ", limit - 1);
      return int16_t(value);
    };
    map.lower[axis - 1] = take("pixelBoxLowerCorner", lower);
    map.upper[axis - 1] = take("pixelBoxUpperCorner", upper);
    require(map.firstPosition(axis) <= map.lastPosition(axis),
            "the bounding box is empty along dimension ", axis);
  }
}

static void encodeSwizzle(TensorMap &map, unsigned swizzleMode) {
  unsigned rowBytes = map.box[0] * map.elementBytes;
  require(rowBytes % 16 == 0, "the box's inner side is ", rowBytes,
          " bytes, but must be a multiple of 16");
  require(swizzleMode <= 3, "this chip has no swizzle mode ", swizzleMode);
  map.swizzleBytes = swizzleMode ? 16 << swizzleMode : 0;
  require(!swizzleMode || rowBytes <= map.swizzleBytes,
          "the box's inner side of ", rowBytes,
          " bytes is wider than the swizzle of ", map.swizzleBytes);
}

namespace {
/// The arguments that both kinds of map take.
struct MapArguments {
  void *result;
  unsigned dataType, rank;
  void *address;
  const uint64_t *extents, *strides;
  const uint32_t *steps;
  unsigned interleave, swizzleMode, l2Promotion, fill;
};
} // namespace

template <typename EncodeShape>
static Status encode(const char *name, const MapArguments &given,
                     EncodeShape encodeShape) {
  return call(name, Needs::Context, [&](Driver &driver) {
    if (driver.device.chip.capability < 90)
      fail(Status::NotSupported,
           "tensor maps need sm_90, but the emulated chip is ",
           driver.device.chip.name);
    require(given.result && reinterpret_cast<uintptr_t>(given.result) % 64 == 0,
            "the tensor map itself must be aligned to 64 bytes");
    require(given.l2Promotion <= 3, "unknown L2 promotion ", given.l2Promotion);
    require(given.interleave <= 2, "unknown interleave ", given.interleave);
    require(!given.interleave || given.rank >= 3,
            "an interleaved tensor needs rank 3 or more");
    require(given.interleave != 2 || given.swizzleMode == 1,
            "the 32-byte interleave needs the 32-byte swizzle");
    if (given.interleave)
      fail(Status::NotSupported,
           "the emulator does not model interleaved tensors");

    TensorMap map{};
    encodeElement(map, given.dataType, given.fill);
    encodeTensor(map, given.rank, reinterpret_cast<uintptr_t>(given.address),
                 given.extents, given.strides);
    encodeShape(map);
    encodeSteps(map, given.steps);
    encodeSwizzle(map, given.swizzleMode);
    map.checksum = map.computeChecksum();
    std::memcpy(given.result, &map, sizeof(map));
  });
}

TC_EXPORT Status cuTensorMapEncodeTiled(
    void *result, unsigned dataType, uint32_t rank, void *address,
    const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
    const uint32_t *steps, unsigned interleave, unsigned swizzleMode,
    unsigned l2Promotion, unsigned fill) {
  return encode(__func__,
                {result, dataType, rank, address, extents, strides, steps,
                 interleave, swizzleMode, l2Promotion, fill},
                [&](TensorMap &map) { encodeBox(map, box); });
}

TC_EXPORT Status cuTensorMapEncodeIm2col(
    void *result, unsigned dataType, uint32_t rank, void *address,
    const uint64_t *extents, const uint64_t *strides, const int *lower,
    const int *upper, uint32_t channels, uint32_t pixels, const uint32_t *steps,
    unsigned interleave, unsigned swizzleMode, unsigned l2Promotion,
    unsigned fill) {
  return encode(__func__,
                {result, dataType, rank, address, extents, strides, steps,
                 interleave, swizzleMode, l2Promotion, fill},
                [&](TensorMap &map) {
                  encodeIm2col(map, lower, upper, channels, pixels);
                });
}

} // namespace tc::emulator
