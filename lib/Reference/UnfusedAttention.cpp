//===- UnfusedAttention.cpp - Attention that is written as several ops ----===//
//
// The compiler may make one kernel of a product, a softmax and a product. That
// keeps the scores in f32, and rounds the weights before they are normalised,
// so no op between the products rounds as it is written. Nor does a factor of Q
// or K, which may join the scale.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"
#include "Trials.h"

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Runner/LookUps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

namespace {
/// How far a value has come: it is a scaled operand of the first product, or
/// follows from that product, from its row maxima, or from their exponential.
enum Progress : unsigned { Scaled, Score, Maximum, Weight };
using Node = std::pair<Value, unsigned>;
} // namespace

static bool isProduct(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return isa<MatmulOp>(op) ||
         (structured && structured.getNumReductionLoops() > 0 &&
          structured.getNumDpsInputs() > 1 &&
          !structured.getBlock()->getOps<arith::MulFOp>().empty());
}

static unsigned advance(unsigned progress, Operation *op) {
  if (progress == Scaled)
    return progress;
  auto parent = op->getParentOfType<linalg::LinalgOp>();
  if (isa<arith::MaximumFOp, arith::MaxNumFOp>(op) && parent &&
      parent.getNumReductionLoops() > 0)
    return std::max<unsigned>(progress, Maximum);
  if (isa<linalg::SoftmaxOp>(op) ||
      (isa<math::ExpOp, math::Exp2Op>(op) && progress == Maximum))
    return Weight;
  return progress;
}

DenseSet<Value> reference::findUnfusedAttention(func::FuncOp function) {
  SetVector<Node> reached, between;
  function->getParentOp()->walk([&](Operation *op) {
    if (isProduct(op) && op->getNumResults() == 1)
      reached.insert({op->getResult(0), Score});
    else if (isa<arith::MulFOp, arith::DivFOp>(op))
      reached.insert({op->getResult(0), Scaled});
  });
  DenseMap<Node, SmallVector<Node, 2>> sources;
  for (size_t next = 0; next < reached.size(); ++next) {
    Node node = reached[next];
    for (OpOperand &use : node.first.getUses()) {
      Operation *user = use.getOwner();
      if (isProduct(user)) {
        if (node.second == Weight)
          between.insert(node);
        else if (node.second == Scaled && user->getNumResults() == 1)
          sources[{user->getResult(0), Score}].push_back(node);
        continue;
      }
      if (node.second == Scaled && rounds(user) &&
          !isa<arith::MulFOp, arith::DivFOp>(user))
        continue;
      for (Value value :
           followIntoRegions(use, function)
               .value_or(SmallVector<Value>(user->getResults()))) {
        if (!getElementTypeOrSelf(value).isFloat())
          continue;
        Node later{value, advance(node.second, user)};
        reached.insert(later);
        sources[later].push_back(node);
      }
    }
  }
  DenseSet<Value> values;
  for (size_t next = 0; next < between.size(); ++next) {
    Node node = between[next];
    values.insert(node.first);
    between.insert_range(sources[node]);
  }
  return values;
}

ReferenceTensor reference::allowOtherRounding(const ReferenceTensor &tensor,
                                              double epsilon) {
  const NumberFormat &format = tensor.getFormat();
  double units = 2 * epsilon, largest = format.getLargest(),
         smallest = format.getSmallestNormal();
  auto move = [&](double end, double side) {
    if (end == 0 || !std::isfinite(end))
      return end;
    return std::clamp(end + side * units * std::max(std::abs(end), smallest),
                      -largest, largest);
  };
  std::vector<Element> elements(tensor.size());
  for (int64_t index : llvm::seq(tensor.size())) {
    Real x = tensor[index].real;
    elements[index].real = {x.value, move(x.low, -1), move(x.high, 1)};
  }
  return {format, tensor.getShape(), std::move(elements)};
}
