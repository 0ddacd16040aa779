//===- GemmProblem.h - A GEMM for the scheduler -----------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_SCHEDULING_GEMMPROBLEM_H
#define TC_DIALECT_TC_SCHEDULING_GEMMPROBLEM_H

#include "tc/Dialect/TC/Scheduling/KernelSpace.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

namespace mlir::tc {

/// The dimensions of a group by their part in its GEMM.
struct GemmDims {
  GemmDims(const Gemm &gemm, const GroupDims &dims);

  /// Those that only A has, and those that only the Bs have.
  std::array<DimSet, 2> own;
  DimSet depth;
  /// Those that the blocks share out: the batches, M and N.
  DimSet work;
  /// Those of them that the epilogue sweeps, as a reduction of rows does.
  DimSet swept;
};

/// The space of a group with contractions: its rows are M and its columns N.
/// A convolution's batches are its images, if its tiles end with those, and
/// its groups, unless it is depthwise.
struct GemmSpace : KernelSpace {
  GemmSpace(ImplicitLocOpBuilder &b, const Gemm &gemm);

  /// Whether the first result that has both M and N is contiguous along M.
  bool hasColumnMajorResult() const;

  /// Whether the positions of all images are evenly spaced in `array`, as they
  /// are channels last.
  bool isEven(unsigned array) const;
  /// Gives such an array the positions of all images along M.
  void joinImages(unsigned array);

  /// See SmallImages.h. M has the positions of all images, but the arrays of
  /// the epilogue keep a dimension for the images, which is not in the order.
  struct Images {
    unsigned dim;
    int64_t positions;
  };
  /// Present if the tiles span such images.
  std::optional<Images> spanned;

private:
  void spanImages(const Gemm &gemm);

  ImplicitLocOpBuilder &b;
  unsigned inputs;
};

/// Cuts the positions of a 2D convolution into the images, their rows and the
/// pixels of a row, and makes those and the output channels the order.
void splitPositions(ImplicitLocOpBuilder &b, const Gemm &gemm,
                    KernelSpace &space);

/// The dimensions of a fetched operand, as the kernel of `space` takes them:
///
///   A, or B    batches, M, K       batches, K, N
///   an image   groups, images, spatial dimensions, channels
///   a filter   groups, taps, channels, N
///
/// A depthwise filter is one image, whose channels are N.
SmallVector<unsigned> getOperandDims(const Gemm &gemm, const KernelSpace &space,
                                     unsigned index);

/// The inputs of the epilogue that are as large as the result, and that TMA can
/// fetch, such as a residual.
SmallVector<unsigned> getFetchableInputs(const Gemm &gemm, GemmSpace space);

/// For a group on memrefs.
MatmulProblem getMatmulProblem(const Gemm &gemm);
/// For one on tensors, which are taken to be dense and aligned.
MatmulProblem guessMatmulProblem(const Gemm &gemm);

/// The members that compute operand `index` and the values that they read.
SetVector<Value> getPrologue(const Gemm &gemm, unsigned index);

/// The best complete schedules for a GEMM of any kind that agree with the one
/// that its group has.
llvm::Expected<SmallVector<Schedule>>
rankSchedules(const Gemm &gemm, const MatmulProblem &problem);

/// The time of the first of those.
llvm::Expected<double> estimateBestClocks(const Gemm &gemm,
                                          const MatmulProblem &problem);

/// The tile side by which a GEMM's repeats are counted before it has a
/// schedule.
inline constexpr double kUsualTileSide = 128;

/// The clocks for which tiles compute prologues that other tiles compute too.
/// The cost model may hide that behind the MMAs, but a prologue must pay even
/// if the chip does not.
double estimateRepeatedPrologues(const MatmulProblem &problem,
                                 const Chip &chip);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_SCHEDULING_GEMMPROBLEM_H
