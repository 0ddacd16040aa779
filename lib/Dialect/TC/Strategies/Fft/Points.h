//===- Points.h - The points that a block holds -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H

#include "Frame.h"

namespace mlir::tc::fft {

/// One step of a sweep: a tile of a block's positions, in natural order.
class Chunk {
public:
  /// `work` numbers the block's part along each dimension.
  Chunk(Frame &kernel, const BlockPlan &plan, ArrayRef<Value> work,
        ArrayRef<int64_t> extents, const ChunkShape &shape, Int step);

  Coord getShape() const { return shape.sides; }
  /// The position of each element in the block, and in the whole problem.
  Int getPosition(unsigned dim) const;
  Int getIndex(unsigned dim) const;
  /// Which elements lie within `extents`; null if all do.
  Value getMask(ArrayRef<int64_t> extents) const;

  /// The chunk of a tensor in global memory. `fetch` takes it through a ring.
  Value load(const Strided &operand, Value mask = {}) const;
  Value fetch(const Strided &operand) const;
  void store(Value tile, const Strided &operand, Value mask = {}) const;

private:
  /// In the order of a view's dimensions.
  SmallVector<Value> getTileIndices() const;

  Frame &kernel;
  const BlockPlan &plan;
  ArrayRef<Value> work;
  ChunkShape shape;
  /// How many chunks the sweep has along each dimension, and which this is.
  SmallVector<int64_t> counts;
  SmallVector<Value> steps;
};

/// The points of a block, as they go through a kernel.
///
/// They lie in a buffer, or are still to be computed from what lies there or in
/// global memory. Pointwise steps pile up until a stage needs the points, and
/// then share one sweep.
class Points {
public:
  using Source = std::function<Numbers(const Chunk &)>;

  /// How the buffer is read. Only a packed axis has the last two forms.
  enum class Form {
    Complex,
    /// Each complex point counts as two real ones.
    Real,
    /// The spare point follows the others.
    HalfSpectrum
  };

  /// The points are what `source` gives.
  Points(Frame &kernel, const BlockPlan &plan, ArrayRef<Value> work,
         Source source);
  Points(const Points &) = delete;

  /// Replaces each point by a function of it and its position.
  void map(const std::function<Numbers(const Chunk &, Numbers)> &change);
  /// Puts the points in the buffer.
  void flush();
  /// Runs the plan's next stages, which are along `dim`.
  void runStages(unsigned dim, bool inverse);
  /// Gives all points to `sink`, in the order of the output.
  void drain(function_ref<void(const Chunk &, Numbers)> sink);

  /// Visits the positions within `extents`.
  void sweep(ArrayRef<int64_t> extents,
             function_ref<void(const Chunk &)> visit);
  /// Takes what the buffer holds as `extent` points along `dim`.
  void reinterpret(unsigned dim, int64_t extent, Form newForm = Form::Complex);

  /// Accesses the buffer at a position along each dimension, in this block or
  /// in another of the cluster.
  Complex read(ArrayRef<Int> positions, Value mask, Value block = {}) const;
  void write(Complex points, ArrayRef<Int> positions, Value mask) const;
  SmallVector<Int> getPositions(const Chunk &chunk) const;

  Frame &kernel;
  const BlockPlan &plan;
  /// How many points there are along each dimension.
  SmallVector<int64_t> extents;

private:
  void sweep(ArrayRef<int64_t> extents, const ChunkShape &shape,
             function_ref<void(const Chunk &)> visit);
  Int getOffset(ArrayRef<Int> positions) const;
  Int getRealOffset(SmallVector<Int> positions) const;

  SmallVector<Value> work;
  Value buffer, tables;
  SmallVector<Digits> digits;
  size_t nextRun = 0;
  Form form = Form::Complex;
  Source source;
  bool isFirstSweep = true, isInBuffer = false;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H
