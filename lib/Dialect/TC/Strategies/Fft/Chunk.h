//===- Chunk.h - A tile of points, and where they are -----------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_CHUNK_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_CHUNK_H

#include "Tiles.h"

namespace mlir::tc::fft {

/// A tile of positions, as a part that all points of a butterfly share and a
/// part that is a constant for each register. Addresses keep the two apart, so
/// that a thread computes one for each butterfly.
struct Index {
  Int base, shift;
  /// The range of the sum, in the elements that exist.
  int64_t least, most;
  /// A part of `shift` that takes only a few values in a butterfly.
  int64_t fine = 0;

  static Index of(Int value, int64_t most) {
    return {value, value * 0, 0, most};
  }
  Int get() const { return base + shift; }

  Index operator+(const Index &rhs) const {
    return {base + rhs.base, shift + rhs.shift, least + rhs.least,
            most + rhs.most, fine + rhs.fine};
  }
  Index operator+(int64_t rhs) const {
    return {base, shift + rhs, least + rhs, most + rhs, fine};
  }
  Index operator*(int64_t rhs) const {
    return {base * rhs, shift * rhs, std::min(least * rhs, most * rhs),
            std::max(least * rhs, most * rhs), fine * rhs};
  }
  /// Counts back from `length`.
  Index mirror(int64_t length) const { return *this * -1 + length; }

  /// Masks, which are null if they hold everywhere. Nothing negative is below a
  /// limit.
  Value isBelow(int64_t limit) const;
  Value differsFrom(int64_t position) const;
};

/// The points that a block's threads take at once.
struct Chunk {
  Coord shape;
  /// Along each dimension.
  SmallVector<Index, 3> positions;
  /// Which of them exist; null if all do.
  Value mask;

  /// Where they lie in the block's buffer, if a stage has worked that out.
  std::optional<Index> offset;
  /// What the buffer would hold there, if that is still in registers.
  std::optional<Complex> held;
  /// The block of the cluster whose buffer has them; null for this one.
  Value block;

  /// For real points that are packed in pairs: which of the two they are, and
  /// where a store of the first can wait for the second.
  std::optional<int> half;
  Value *firstHalf = nullptr;

  bool isEmpty() const { return mask && matchPattern(mask, m_Zero()); }
  /// Only those before `limit` along `dim`.
  Chunk within(unsigned dim, int64_t limit) const;
  /// The points at `position` along `dim`.
  Chunk movedTo(unsigned dim, const Index &position) const;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_CHUNK_H
