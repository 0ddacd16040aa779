//===- Rewrites.h - A convolution in terms of other ops ---------*- C++ -*-===//

#ifndef TC_DIALECT_TC_ALGORITHMS_CONV_REWRITES_H
#define TC_DIALECT_TC_ALGORITHMS_CONV_REWRITES_H

#include "tc/Dialect/TC/Algorithms/Conv/Algorithms.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

namespace mlir::tc {

/// A convolution without its bias, channels last.
struct Convolution {
  ConvProblem problem;
  Value image, filter;
  /// Those of the result.
  SmallVector<Value> sizes;
  ScheduleAttr schedule;
};

/// Both give the sums in f32, and need a problem that they apply to.
Value emitWinograd(ImplicitLocOpBuilder &b, const Convolution &conv);
Value emitFftConv(ImplicitLocOpBuilder &b, const Convolution &conv,
                  const FftConvPlan &plan);

/// The sizes of the result of a gradient, channels last.
SmallVector<Value> getConvSizes(ImplicitLocOpBuilder &b, ConvTransposeOp op);
SmallVector<Value> getConvSizes(ImplicitLocOpBuilder &b, ConvWeightGradOp op);

/// Both give the result of `op`, in its layout. The first is made of a
/// `tc.conv` for each phase.
Value emitPhases(ImplicitLocOpBuilder &b, ConvTransposeOp op);
Value emitWeightGradient(ImplicitLocOpBuilder &b, ConvWeightGradOp op);

/// The circular cross-correlation of `signals`, [N, samples, C], with `taps`,
/// [K, taps, 1], which zeros extend to `length`. The window starts `delay`
/// samples early. The result is [N, positions, K] in f32. One block must hold a
/// transform of that length.
Value correlateOnChip(ImplicitLocOpBuilder &b, Value signals, Value taps,
                      int64_t length, int64_t delay, int64_t positions);

/// The image with its padding before, and zeros after up to the spatial sizes
/// `sizes`, as `element`s.
Value padImage(ImplicitLocOpBuilder &b, const Convolution &conv,
               ArrayRef<int64_t> sizes, Type element);

/// The batched product of `pixels`, [batch, rows, C], and `weights`, [batch, K,
/// C / groups], within each group. It is [batch, rows, K] in f32.
Value multiplyGroups(ImplicitLocOpBuilder &b, const Convolution &conv,
                     Value pixels, Value weights, bool tf32);

/// The result of a group over all of `sizes`.
Value createTensor(ImplicitLocOpBuilder &b, ValueRange sizes, Type element,
                   ArrayRef<Mapped> inputs, BodyBuilder body);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_ALGORITHMS_CONV_REWRITES_H
