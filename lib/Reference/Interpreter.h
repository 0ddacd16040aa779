//===- Interpreter.h - What the ops' references share -----------*- C++ -*-===//
//
// To add an op, write a function for it in a file of its own, and name the op
// in the switch of Interpreter.cpp.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_REFERENCE_INTERPRETER_H
#define TC_LIB_REFERENCE_INTERPRETER_H

#include "tc/Reference/Reference.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace mlir::scf {
class ForOp;
class IfOp;
} // namespace mlir::scf

namespace mlir::linalg {
class PackOp;
class UnPackOp;
} // namespace mlir::linalg

namespace mlir::tc {
class AttentionOp;
class AttentionBackwardOp;
class CumsumOp;
class FftOp;
class ConvOp;
class ConvTransposeOp;
class ConvWeightGradOp;
class MatmulOp;
} // namespace mlir::tc

namespace mlir::tc::reference {

using Real = Interval<double>;
using Integer = Interval<int64_t>;

class Trial;

/// One execution of an op: the calls that lead to it, and then the op.
using Site = std::vector<Operation *>;

/// What a run on intervals learns beside its results.
struct Survey {
  /// Notes that a sum of `op` may be off by `error`, where one step of it adds
  /// `step`.
  void noteSum(Operation *op, bool isProduct, double error, double step);

  /// The values of which some element is not exact.
  DenseSet<Value> inDoubt;
  /// The values of `findUnfusedAttention`.
  DenseSet<Value> mayBeFused;
  double blur = 0;
  Operation *blurredProduct = nullptr;
  /// The products of which only a run can tell whether a lost step would show.
  SetVector<Site, std::vector<Site>, std::set<Site>> products;
};

/// The values of one call of a function.
class Frame {
public:
  /// A run is on intervals, and fills in `survey`; or it is a `trial`; or it
  /// shows what becomes of the results if the product `faulty` loses a step.
  Frame(Survey *survey, Trial *trial, const Site *faulty)
      : survey(survey), trial(trial), faulty(faulty) {}

  const ReferenceTensor &operator[](Value value) const {
    return known.at(value);
  }
  /// `value` as an operand of a product, which may round it to tf32.
  ReferenceTensor getOperand(Value value, bool tf32) const;
  Site getSite(Operation *op) const;
  int64_t getIndex(OpFoldResult index) const;
  SmallVector<int64_t> getIndices(ArrayRef<OpFoldResult> indices) const;

  /// Runs `block`, and gives the operands of its terminator. In the body of a
  /// structured op, each scalar is a tensor of its values at many points.
  FailureOr<ReferenceTensors> run(Block &block, ReferenceTensors arguments);
  /// Runs the ops of `block` that `isNeeded`, and gives the values `wanted`.
  FailureOr<ReferenceTensors> run(Block &block, ReferenceTensors arguments,
                                  ValueRange wanted,
                                  function_ref<bool(Operation *)> isNeeded);

  Survey *survey;
  Trial *trial;
  const Site *faulty;
  /// What linalg.index gives for each loop of the body being run.
  SmallVector<ReferenceTensor> loopIndices;
  /// The calls that are under way. The first is null, for the entry function.
  Site calls;
  /// Whether this is a branch that a kernel may not take.
  bool isSpeculative = false;

private:
  DenseMap<Value, ReferenceTensor> known;
};

/// The format of the elements of `value`, which the frame has checked.
NumberFormat getFormat(Value value);

/// The error for an op, or a form of it, that has no reference.
LogicalResult refuse(Operation *op);

/// Fails if a result of `shape` would not fit in memory.
LogicalResult checkSize(Operation *op, ArrayRef<int64_t> shape);

/// The shape that NumPy's broadcasting gives to both, or an error at `op`.
FailureOr<SmallVector<int64_t>>
broadcastShapes(Operation *op, ArrayRef<int64_t> a, ArrayRef<int64_t> b);

/// The steps through a tensor of shape `from` that broadcast it to `rank`.
SmallVector<int64_t> getBroadcastStrides(ArrayRef<int64_t> from, size_t rank);

/// Visits `offset + index·strides` for each index in `shape`, in row-major
/// order.
void forEachOffset(ArrayRef<int64_t> shape, ArrayRef<int64_t> strides,
                   int64_t offset, function_ref<void(int64_t)> visit);

/// The elements of `source` at those offsets.
ReferenceTensor gather(const ReferenceTensor &source, ArrayRef<int64_t> shape,
                       ArrayRef<int64_t> strides, int64_t offset = 0);

/// A tensor of `shape` in which each element is its own index along `axis`,
/// counted from `first`.
ReferenceTensor getPositions(ArrayRef<int64_t> shape, size_t axis,
                             int64_t first = 0);

/// The same values with no bounds, for where a kernel may have taken others.
Element loosen(const NumberFormat &format, Element element);
ReferenceTensor loosen(const ReferenceTensor &tensor);

/// `whenTrue` or `whenFalse`, with the bounds of both if `condition` is in
/// doubt.
Element selectElement(const NumberFormat &format, Integer condition,
                      Element whenTrue, Element whenFalse);

/// Rounds as an op does. Rounding is monotonic, so the ends can be rounded
/// alone. An fp8 format saturates.
Real roundTo(const NumberFormat &format, Real exact);
Disc roundDisc(const NumberFormat &format, Disc exact);

/// The inverse of getRadius.
Real getInterval(double value, double radius);

/// The values on the way from a product, through a softmax, to a product. A
/// kernel may round them elsewhere than their ops do, or not at all.
DenseSet<Value> findUnfusedAttention(func::FuncOp function);
/// `tensor`, with bounds that allow for that in a format of this `epsilon`.
ReferenceTensor allowOtherRounding(const ReferenceTensor &tensor,
                                   double epsilon);

/// The results of `map` for its dimensions and then its symbols. Null if it
/// divides by a number that is not positive.
std::optional<SmallVector<int64_t>> applyMap(AffineMap map,
                                             ArrayRef<int64_t> operands);

/// What an elementwise op makes of one element of each operand.
using ElementRule = std::function<Element(ArrayRef<Element>)>;
/// Each gives null for the result of an op that is not its own.
ElementRule getFloatRule(OpResult result);
ElementRule getComplexRule(OpResult result);
ElementRule getIntegerRule(OpResult result);
ElementRule getConversionRule(OpResult result);
ElementRule getAffineRule(OpResult result);
/// Whichever of those knows the op.
ElementRule getRule(OpResult result);

/// `alpha * a·b + beta * c` for stacks of matrices, with broadcasting.
struct Product {
  ReferenceTensor a, b;
  std::optional<ReferenceTensor> c = std::nullopt;
  Real alpha = Real::exactly(1), beta = Real::exactly(1);
  bool transposeA = false, transposeB = false, tf32 = false, strassen = false;
  /// Whether K stands for several loops, which a kernel may nest in any order.
  bool isReordered = false;
  /// Where a sum of integers wraps.
  unsigned accumulatorWidth = 32;
};
FailureOr<ReferenceTensor>
evaluateProduct(Operation *op, const Product &product, Frame &frame);

FailureOr<ReferenceTensor> evaluateMatmul(MatmulOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateFft(FftOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateConv(ConvOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateConv(ConvTransposeOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateConv(ConvWeightGradOp op, Frame &frame);
FailureOr<ReferenceTensors> evaluateAttention(AttentionOp op, Frame &frame);
FailureOr<ReferenceTensors> evaluateAttentionBackward(AttentionBackwardOp op,
                                                      Frame &frame);
FailureOr<ReferenceTensors> evaluateStructured(linalg::LinalgOp op,
                                               Frame &frame);
FailureOr<ReferenceTensor> evaluatePack(linalg::PackOp op, Frame &frame);
FailureOr<ReferenceTensor> evaluateUnpack(linalg::UnPackOp op, Frame &frame);
FailureOr<ReferenceTensors> evaluateFor(scf::ForOp op, Frame &frame);
FailureOr<ReferenceTensors> evaluateIf(scf::IfOp op, Frame &frame);
/// Any op of the tensor dialect.
FailureOr<ReferenceTensor> evaluateTensorOp(Operation *op, Frame &frame);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_INTERPRETER_H
