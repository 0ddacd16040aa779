//===- Points.h - The points that a block holds -----------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H

#include "Butterflies.h"

namespace mlir::tc::fft {

/// The points of a block, as they go through a kernel.
///
/// They are a function of their position, which reads global memory or the
/// block's buffer. Pointwise steps pile up on that function, and cost no pass
/// of their own: the next stage evaluates it. The last stage of a run waits in
/// turn until it is known who takes its points.
class Points {
public:
  using Source = std::function<Numbers(const Chunk &)>;
  using Sink = function_ref<void(const Chunk &, Numbers)>;
  /// Gives the points of a chunk from the old ones there and at their mirror
  /// images.
  using Mixer =
      std::function<Complex(const Chunk &, Complex own, Complex image)>;

  /// The points are what `source` gives. Only `remaining` transforms of the
  /// strip exist, unless that is null.
  Points(Frame &kernel, const BlockPlan &plan, Value remaining, Source source);
  Points(const Points &) = delete;

  /// Replaces each point by a function of it and its position.
  void map(const std::function<Numbers(const Chunk &, Numbers)> &change);
  /// Makes each two real points along `dim` one complex point, and back.
  void pack(unsigned dim);
  void unpack(unsigned dim) { pairedDim = dim; }
  /// Repeats the first point along `dim` at `period`.
  void wrapAround(unsigned dim, int64_t period);
  /// Mixes the points at k and at `length` - k along `dim`, of which those from
  /// `extent` on are zero. If stages follow, `feedsStages` must say so.
  void mixPairs(unsigned dim, int64_t length, int64_t extent, bool feedsStages,
                const Mixer &mix);

  /// Runs the plan's next stages.
  void runStages(bool inverse);
  /// Puts the points of the last stage in the buffer.
  void settle();
  /// The points of a chunk, once they have settled.
  Numbers get(const Chunk &chunk) const { return source(chunk); }
  /// Gives all points of the result to `sink`.
  void drain(Sink sink);

  Frame &kernel;
  const BlockPlan &plan;

private:
  /// A stage, and where its points come from.
  struct Step {
    const Stage *stage;
    bool inverse;
    Source source;
    /// Unless `isFirst` holds, the same code runs this stage instead.
    const Stage *twin = nullptr;
    Value isFirst = {};
  };
  using Visitor = function_ref<void(const Chunk &)>;

  Complex read(const Chunk &chunk) const;
  void write(Complex points, const Chunk &chunk) const;
  Int getOffset(const Chunk &chunk) const;
  void readFromBuffer();

  SmallVector<int64_t> getExtents() const;
  Value findTransforms(const Chunk &chunk) const;
  /// Visits the positions within `extents`, in their natural order.
  void sweep(ArrayRef<int64_t> extents, unsigned minor, Visitor visit);
  Chunk locate(const Stage &stage, Int butterflies, bool isRagged) const;
  /// Gives `take` the chunks of the outputs, which hold their points.
  void emitStage(const Step &step, Visitor take);
  /// The same for a stage that leaves its points in the buffer.
  void emitInPlace(const Step &step);
  bool hasTwin(size_t run) const;
  void emitTwins(ArrayRef<Stage> run, bool inverse);

  Value remaining, buffer;
  SmallVector<Digits> digits;
  size_t nextRun = 0;
  Source source;
  /// Along this dimension, each point of `source` stands for two real ones.
  std::optional<unsigned> pairedDim;
  /// The last stage so far, if it has not been built yet.
  std::optional<Step> waiting;
  /// The one before it, if that waits for its twin in the next run.
  std::optional<Step> postponed;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_POINTS_H
