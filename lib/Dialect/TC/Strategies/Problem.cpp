//===- Problem.cpp - What a schedule is chosen for ------------------------===//

#include "tc/Dialect/TC/Strategies/Problem.h"

#include "tc/Dialect/TC/IR/GroupDims.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/TC/Utils/Strided.h"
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

std::optional<std::string> tc::describeProblem(GroupOp op) {
  std::optional<ProblemNames> names = getStrategy(op).nameProblem(op);
  if (!names)
    return std::nullopt;
  ScratchBuilder b(op);
  std::string text;
  llvm::raw_string_ostream stream(text);
  AffineMap rename = AffineMap::getMultiDimMapWithTargets(
      kMaxGroupDims, names->dims, op.getContext());
  auto print = [&](StringRef role, unsigned array, bool withMap) {
    stream << (text.empty() ? "" : "; ") << role << ' ';
    printOperand(stream, Strided::of(b, op.getArray(array)));
    if (!withMap)
      return;
    stream << " (";
    llvm::interleaveComma(op.getMap(array).compose(rename).getResults(),
                          stream);
    stream << ')';
  };
  unsigned inputs = op.getIns().size();
  for (unsigned input : names->operands)
    print("factor", input, /*withMap=*/true);
  for (unsigned input : llvm::seq(inputs))
    if (!llvm::is_contained(names->operands, input))
      print("in", input, /*withMap=*/true);
  for (unsigned result : llvm::seq(op.getNumOutputs()))
    print("into", inputs + result, /*withMap=*/result > 0);

  // Attributes at their defaults are left out, so new ones change no old text.
  stream << names->attributes;
  if (wantsFewestLaunches(op))
    stream << "; fewest launches";
  if (op.getSchedule())
    stream << "; " << op.getScheduleAttr();
  stream << ';';
  for (Operation &member : op.getBody()->without_terminator()) {
    if (auto named = names->members.find(&member);
        named != names->members.end()) {
      stream << (named->second.empty() ? "" : " ") << named->second;
      continue;
    }
    stream << ' ' << member.getName().stripDialect();
    if (auto primitive = dyn_cast<PrimitiveOpInterface>(member))
      for (int64_t dim : primitive.getAlong())
        stream << "(d" << names->dims[dim] << ')';
  }
  return StringRef(text).rtrim(';').str();
}

Problems tc::getProblems(Operation *root) {
  Problems problems;
  root->walk([&](GroupOp op) {
    if (isBatchInvariant(op) || !op.isOnMemory() ||
        llvm::errorToBool(checkGroup(op)))
      return;
    if (std::optional<std::string> text = describeProblem(op))
      problems[*text].push_back(op);
  });
  return problems;
}
