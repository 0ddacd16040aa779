//===- ControlFlow.cpp - scf.for and scf.if -------------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

FailureOr<ReferenceTensors> reference::evaluateFor(scf::ForOp op,
                                                   Frame &frame) {
  // In the body of a structured op, each point may have bounds of its own.
  ValueRange bounds = op->getOperands().take_front(op.getNumControlOperands());
  if (!llvm::all_of(bounds, [&](Value x) { return frame[x].isSplat(); }))
    return refuse(op);
  bool isCertain =
      llvm::all_of(bounds, [&](Value x) { return frame[x].isExact(); });
  NumberFormat format = getFormat(op.getInductionVar());
  // 128 bits hold either kind of bound, and an index that has passed it.
  auto getBound = [&](Value bound) -> __int128 {
    int64_t bits = frame.getIndex(bound);
    if (op.getUnsignedCmp())
      return bits & llvm::maxUIntN(format.getWidth());
    return bits;
  };
  __int128 first = getBound(op.getLowerBound()),
           end = getBound(op.getUpperBound()), step = getBound(op.getStep());
  if (step <= 0)
    return op.emitError("has a step of ")
           << frame.getIndex(op.getStep()) << ", but needs one of 1 or more";

  llvm::SaveAndRestore speculative(frame.isSpeculative,
                                   frame.isSpeculative || !isCertain);
  ReferenceTensors carried = llvm::map_to_vector<1>(
      op.getInitArgs(), [&](Value value) { return frame[value]; });
  for (__int128 at = first; at < end; at += step) {
    Element index{
        .integer = Integer::exactly(wrapTo(format, static_cast<uint64_t>(at)))};
    carried.insert(carried.begin(), ReferenceTensor(format, {}, {index}));
    FailureOr<ReferenceTensors> yielded =
        frame.run(*op.getBody(), std::move(carried));
    if (failed(yielded))
      return failure();
    carried = std::move(*yielded);
  }
  if (!isCertain)
    for (ReferenceTensor &result : carried)
      result = loosen(result);
  return carried;
}

/// Takes each element from `whenTrue` or `whenFalse`. A scalar goes with every
/// element of the others.
static ReferenceTensor merge(const ReferenceTensor &condition,
                             const ReferenceTensor &whenTrue,
                             const ReferenceTensor &whenFalse) {
  ArrayRef<int64_t> shape;
  for (const ReferenceTensor *each : {&condition, &whenTrue, &whenFalse}) {
    if (each->getShape().empty())
      continue;
    if (!shape.empty() && shape != each->getShape())
      return loosen(condition[0].integer.value ? whenTrue : whenFalse);
    shape = each->getShape();
  }
  const NumberFormat &format = whenTrue.getFormat();
  std::vector<Element> elements(ShapedType::getNumElements(shape));
  for (int64_t i : llvm::seq(std::ssize(elements)))
    elements[i] =
        selectElement(format, condition[i].integer, whenTrue[i], whenFalse[i]);
  return {format, shape, std::move(elements)};
}

FailureOr<ReferenceTensors> reference::evaluateIf(scf::IfOp op, Frame &frame) {
  auto run = [&](Region &branch) -> FailureOr<ReferenceTensors> {
    if (branch.empty())
      return ReferenceTensors();
    return frame.run(branch.front(), {});
  };
  // A copy, since running a branch moves the frame's values.
  ReferenceTensor condition = frame[op.getCondition()];
  if (condition.isSplat() && condition.isExact())
    return run(condition[0].integer.value ? op.getThenRegion()
                                          : op.getElseRegion());

  // The condition is in doubt, or differs among the points of a body.
  llvm::SaveAndRestore speculative(frame.isSpeculative, true);
  FailureOr<ReferenceTensors> results = run(op.getThenRegion());
  if (failed(results))
    return failure();
  FailureOr<ReferenceTensors> others = run(op.getElseRegion());
  if (failed(others))
    return failure();
  for (auto [result, other] : llvm::zip_equal(*results, *others))
    result = merge(condition, result, other);
  return results;
}
