//===- Problem.cpp - What a schedule is chosen for ------------------------===//

#include "tc/Dialect/TC/Scheduling/Problem.h"

#include "tc/Dialect/TC/Utils/LoopNest.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tc;

/// A dynamic number is "?", followed for a size by the guess that stands for
/// it.
static void printOperand(raw_ostream &stream, const Strided &operand) {
  stream << operand.getElementType() << '[';
  llvm::interleaveComma(llvm::seq(operand.getRank()), stream, [&](size_t dim) {
    Value size = operand.sizes[dim];
    stream << (getConstantIntValue(size) ? "" : "?") << guessSize(size) << ':';
    if (std::optional<int64_t> step = getConstantIntValue(operand.strides[dim]))
      stream << *step;
    else
      stream << '?';
  });
  stream << ']';
  Alignment start = Alignment::of(operand.offset, operand.getElementBytes());
  if (start.proven < kVectorBytes)
    stream << '@' << start.proven;
}

std::string tc::describeProblem(FusedOp op) {
  ScratchBuilder b(op);
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (auto [index, operand, map] :
       llvm::enumerate(op.getMappedOperands(), op.getIndexingMaps())) {
    stream << (index < op.getFactors().size() ? "factor " : "in ");
    printOperand(stream, Strided::of(b, operand));
    stream << " (";
    llvm::interleaveComma(map.getResults(), stream);
    stream << "); ";
  }
  stream << "into ";
  printOperand(stream, Strided::of(b, op.getInto()));

  // Attributes at their defaults are left out, so new ones change no old text.
  if (op.getTf32())
    stream << "; tf32";
  if (op.getWindow())
    stream << "; " << op.getWindowAttr() << " groups " << op.getGroups();
  if (wantsFewestLaunches(op))
    stream << "; fewest launches";
  if (op.getSchedule())
    stream << "; " << op.getScheduleAttr();

  stream << ';';
  for (Operation &nested : op.getBody()->without_terminator()) {
    stream << ' ' << nested.getName().stripDialect();
    if (auto transform = dyn_cast<DftOp>(nested))
      stream << "(d" << transform.getDim() << ", " << transform.getLength()
             << (transform.getInverse() ? ", inverse)" : ")");
  }
  return StringRef(text).rtrim(';').str();
}

Problems tc::getProblems(Operation *root) {
  Problems problems;
  root->walk([&](FusedOp op) {
    if ((op.getNumProducts() || !op.getTransforms().empty()) &&
        !isBatchInvariant(op))
      problems[describeProblem(op)].push_back(op);
  });
  return problems;
}
