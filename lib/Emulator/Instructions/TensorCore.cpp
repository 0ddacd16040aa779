//===- TensorCore.cpp - The arithmetic behind mma and wgmma ---------------===//

#include "Instructions/TensorCore.h"

#include <cmath>

namespace tc::emulator {

constexpr unsigned tileSize = tileRows * tileColumns;

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

/// Converts `size` bytes of elements, a multiple of 256.
TC_MULTIVERSION static void widen(const Type &type,
                                  const uint8_t *__restrict from, unsigned size,
                                  float *__restrict to) {
  if (type.format == &bf16Format)
    for (size_t i = 0; i < size / 2; ++i)
      to[i] = bf16ToFloat(loadAs<uint16_t>(from + 2 * i));
  else if (type.format == &f16Format)
    for (size_t i = 0; i < size / 2; ++i)
      to[i] = f16ToFloat(loadAs<uint16_t>(from + 2 * i));
  else if (type.format == &tf32Format)
    for (size_t i = 0; i < size / 4; ++i)
      to[i] = std::bit_cast<float>(loadAs<uint32_t>(from + 4 * i) & 0xffffe000);
  else if (type.format == &e5m2Format)
    for (size_t i = 0; i < size; ++i)
      to[i] = f16ToFloat(from[i] << 8);
  else if (type.format == &e4m3Format)
    for (size_t i = 0; i < size; ++i)
      to[i] =
          (from[i] & 0x7f) == 0x7f
              ? NAN
              : 256 * f16ToFloat((from[i] & 0x80) << 8 | (from[i] & 0x7f) << 7);
  else if (type.count == 2)
    // The first element of a byte is in its low half.
    for (size_t i = 0; i < size_t(2) * size; ++i) {
      int bits = from[i / 2] >> i % 2 * 4 & 15;
      to[i] = type.isSigned() && bits >= 8 ? bits - 16 : bits;
    }
  else
    for (size_t i = 0; i < size; ++i)
      to[i] = type.isSigned() ? int(int8_t(from[i])) : int(from[i]);
}

void TensorCore::unpack(const RawOperand<tileRows> &raw, TileA &tile,
                        bool negate) const {
  widen(a, raw.bytes[0], sizeof(raw.bytes), tile.values);
  if (negate)
    for (unsigned i = 0; i < sizeof(raw.bytes) / a.bytes; ++i)
      tile.values[i] = -tile.values[i];
  tile.undefined = raw.undefined;
  tile.origin = raw.origin;
}

void TensorCore::unpack(const RawOperand<tileColumns> &raw, TileB &tile) const {
  float columns[tileColumns * maxDepth];
  widen(b, raw.bytes[0], sizeof(raw.bytes), columns);
  unsigned pitch = maxDepthBytes / b.bytes * b.count;
  for (unsigned k = 0; k < depth; ++k)
    for (unsigned column = 0; column < tileColumns; ++column)
      tile.values[k * tileColumns + column] = columns[column * pitch + k];
  tile.undefined = raw.undefined;
  tile.origin = raw.origin;
}

//===----------------------------------------------------------------------===//
// Accumulation
//===----------------------------------------------------------------------===//

using Row = float __attribute__((vector_size(4 * tileColumns)));

/// Adds the products one by one in f32. They are exact, so it makes no
/// difference whether the host fuses them.
TC_MULTIVERSION static void addProducts(const float *a, unsigned pitch,
                                        const float *b, unsigned depth,
                                        float *accumulators) {
  for (unsigned top = 0; top < tileRows; top += 8) {
    Row rows[8];
    std::memcpy(rows, accumulators + top * tileColumns, sizeof(rows));
    for (size_t k = 0; k < depth; ++k) {
      Row right;
      std::memcpy(&right, b + k * tileColumns, sizeof(right));
#pragma GCC unroll 8
      for (size_t row = 0; row < 8; ++row)
        rows[row] += a[(top + row) * pitch + k] * right;
    }
    std::memcpy(accumulators + top * tileColumns, rows, sizeof(rows));
  }
}

/// Zero takes no part in choosing the largest exponent.
constexpr int noExponent = -400;

static inline int exponentOf(float value, int least) {
  int field = std::bit_cast<uint32_t>(value) >> 23 & 0xff;
  return value == 0 ? noExponent : std::max(field - 127, least);
}

static inline double powerOfTwo(int exponent) {
  return std::bit_cast<double>(uint64_t(exponent + 1023) << 52);
}

/// Adds one block of products to a row of accumulators as the hardware does:
/// aligns all terms to the largest exponent, cuts them, adds exactly and cuts
/// the sum.
TC_MULTIVERSION static void addBlock(const float *a, const int *aExponents,
                                     const float *b, const int *bExponents,
                                     unsigned count, Adder adder,
                                     float *accumulators) {
  int largest[tileColumns];
  for (unsigned n = 0; n < tileColumns; ++n)
    largest[n] = exponentOf(accumulators[n], -126);
  for (size_t k = 0; k < count; ++k)
    for (unsigned n = 0; n < tileColumns; ++n)
      largest[n] =
          std::max(largest[n], aExponents[k] + bExponents[k * tileColumns + n]);

  // Infinities and NaNs pass through the truncations as they should.
  double scale[tileColumns], total[tileColumns];
  for (unsigned n = 0; n < tileColumns; ++n) {
    scale[n] = powerOfTwo(int(adder.fractionBits) - largest[n]);
    total[n] = std::trunc(accumulators[n] * scale[n]) + 0.0;
  }
  for (size_t k = 0; k < count; ++k)
    for (unsigned n = 0; n < tileColumns; ++n)
      total[n] += std::trunc(double(a[k]) * b[k * tileColumns + n] * scale[n]);

  for (unsigned n = 0; n < tileColumns; ++n) {
    auto bits = std::bit_cast<uint64_t>(total[n] / scale[n]);
    auto sum = std::bit_cast<double>(bits & ~lowBits(52 - adder.resultBits));
    accumulators[n] =
        std::fabs(sum) < 0x1p-126 ? std::trunc(sum * 0x1p149) * 0x1p-149 : sum;
  }
}

void TensorCore::multiply(const Device &device, const TileA &left,
                          const TileB &right, float *accumulators) const {
  unsigned pitch = maxDepthBytes / a.bytes * a.count;
  if (!device.exact || !a.isFloat())
    return addProducts(left.values, pitch, right.values, depth, accumulators);

  Adder adder = a.bytes == 1   ? device.chip.fp8Adder
                : a.bytes == 2 ? device.chip.halfAdder
                               : device.chip.tf32Adder;
  int aExponents[maxDepthBytes], bExponents[maxDepthBytes * tileColumns];
  for (unsigned i = 0; i < depth * tileColumns; ++i)
    bExponents[i] = exponentOf(right.values[i], b.format->minExponent());
  for (unsigned row = 0; row < tileRows; ++row) {
    const float *values = left.values + row * pitch;
    for (unsigned k = 0; k < depth; ++k)
      aExponents[k] = exponentOf(values[k], a.format->minExponent());
    for (unsigned k = 0; k < depth; k += adder.products)
      addBlock(values + k, aExponents + k, right.values + k * tileColumns,
               bExponents + k * tileColumns,
               std::min(adder.products, depth - k), adder,
               accumulators + row * tileColumns);
  }
}

//===----------------------------------------------------------------------===//
// Accumulators
//===----------------------------------------------------------------------===//

// Element 2 * lane + column of each 8x8 half of the tile belongs to `lane`.

TC_MULTIVERSION static void interleave(const uint8_t *__restrict even,
                                       const uint8_t *__restrict odd,
                                       float *__restrict half) {
  for (size_t lane = 0; lane < warpSize; ++lane) {
    half[2 * lane] = loadAs<float>(even + 4 * lane);
    half[2 * lane + 1] = loadAs<float>(odd + 4 * lane);
  }
}

TC_MULTIVERSION static void deinterleave(const float *__restrict half,
                                         uint8_t *__restrict even,
                                         uint8_t *__restrict odd) {
  for (size_t lane = 0; lane < warpSize; ++lane) {
    float pair[] = {canonicalize(half[2 * lane]),
                    canonicalize(half[2 * lane + 1])};
    std::memcpy(even + 4 * lane, &pair[0], 4);
    std::memcpy(odd + 4 * lane, &pair[1], 4);
  }
}

/// The lanes whose element of one half and one column parity has an undefined
/// row of A or column of B behind it.
static Mask spoiledLanes(uint32_t rows, uint32_t columns, unsigned element) {
  Mask lanes = 0;
  if (rows | columns)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      if (hasLane(rows, element / 2 * 8 + lane / 4) ||
          hasLane(columns, lane % 4 * 2 + element % 2))
        lanes |= laneBit(lane);
  return lanes;
}

void TensorCore::multiply(const Device &device, Registers &regs,
                          const TileA &left, const TileB &right,
                          std::span<const Reg> from,
                          std::span<const Reg> to) const {
  // A lane has four elements, or two if the tile has only eight rows.
  unsigned elements = to.size() * (4 / d.bytes);
  auto holder = [](std::span<const Reg> list, Type type, unsigned element) {
    return list[type.bytes == 2 ? element / 2 : element];
  };
  auto placeOf = [](unsigned element, unsigned lane) {
    return element / 2 * 64 + 2 * lane + element % 2;
  };

  Mask undefined[4];
  uint32_t origin = left.undefined ? left.origin : right.origin;
  for (unsigned i = 0; i < elements; ++i) {
    undefined[i] = spoiledLanes(left.undefined, right.undefined, i);
    if (!from.empty() && regs.undefinedLanes(holder(from, c, i))) {
      undefined[i] |= regs.undefinedLanes(holder(from, c, i));
      origin = regs.origin(holder(from, c, i));
    }
  }

  alignas(32) float accumulators[tileSize];
  if (from.empty() || !c.isFloat() || elements < 4)
    std::ranges::fill(accumulators, 0);
  for (unsigned i = 0; i < elements && !from.empty() && c.isFloat(); i += 2)
    if (c.bytes == 4)
      interleave(regs.data(from[i]), regs.data(from[i + 1]),
                 accumulators + 32 * i);
    else
      for (unsigned at = 0; at < 64; ++at)
        accumulators[32 * i + at] =
            f16ToFloat(loadAs<uint16_t>(regs.data(from[i / 2]) + 2 * at));

  multiply(device, left, right, accumulators);

  if (!d.isFloat()) {
    // The products add up exactly in f32, but the accumulator would not.
    Lanes<uint32_t> results[4] = {};
    for (unsigned i = 0; i < from.size(); ++i)
      results[i] = regs.read<uint32_t>(from[i]);
    for (unsigned i = 0; i < elements; ++i) {
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        int64_t sum = int64_t(int32_t(results[i][lane])) +
                      int32_t(accumulators[placeOf(i, lane)]);
        results[i][lane] =
            saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
      }
      regs.write(to[i], allLanes, results[i]);
    }
  }
  for (unsigned i = 0; i < elements && d.isFloat(); i += 2)
    if (d.bytes == 4)
      deinterleave(accumulators + 32 * i, regs.data(to[i]),
                   regs.data(to[i + 1]));
    else
      for (unsigned lane = 0; lane < warpSize; ++lane)
        regs.set(to[i / 2], lane,
                 floatToF16(accumulators[placeOf(i, lane)]) |
                     uint32_t(floatToF16(accumulators[placeOf(i + 1, lane)]))
                         << 16);

  for (Reg reg : to)
    regs.define(reg, allLanes);
  for (unsigned i = 0; i < elements; ++i)
    regs.undefine(holder(to, d, i), undefined[i], origin);
}

} // namespace tc::emulator
