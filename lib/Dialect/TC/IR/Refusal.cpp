//===- Refusal.cpp - Errors for what TC does not compile ------------------===//

#include "tc/Dialect/TC/IR/Refusal.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

LogicalResult tc::refuse(Operation *op, const Twine &why,
                         const Twine &wayRound) {
  return op->emitOpError("cannot be compiled: ") << why << "; " << wayRound;
}

std::string tc::describeFailure(Operation *op, const Twine &problem) {
  std::string where;
  if (auto file = op->getLoc()->findInstanceOf<FileLineColLoc>())
    where = llvm::formatv(" at {0}:{1}:{2}", file.getFilename().getValue(),
                          file.getLine(), file.getColumn());
  return (op->getName().getStringRef() + where + ": " + problem).str();
}

LogicalResult tc::refuseUnknown(Operation *op) {
  using Advice = std::pair<StringRef, StringRef>;
  constexpr StringRef kNoKernel = "TC has no kernel for it";
  // Names, so that this library need not link the dialects that it refuses.
  auto [why, wayRound] =
      llvm::StringSwitch<Advice>(op->getName().getStringRef())
          .Cases(
              {"scf.forall", "scf.parallel", "affine.for", "affine.parallel"},
              {"TC's only loop is scf.for",
               "use that, or write the loop as a linalg op"})
          .Case("scf.while",
                {"TC's only loop is scf.for",
                 "give that the most trips that may be needed, and put its "
                 "body in an scf.if"})
          .Cases({"scf.index_switch", "affine.if"},
                 {"TC's only branch is scf.if", "nest one for each case"})
          .Cases({"func.call_indirect", "func.constant"},
                 {"a function is no value in TC", "use func.call"})
          .Case("tensor.bitcast", {kNoKernel, "use arith.bitcast"})
          .Case("tensor.dim",
                {"its dimension is not a constant below the tensor's rank",
                 "ask for each size with a constant, and pick one with "
                 "arith.select"})
          .Case("tensor.generate",
                {kNoKernel, "use a linalg.generic with linalg.index"})
          .Case("tensor.insert",
                {kNoKernel, "use tensor.insert_slice of a tensor.splat"})
          .StartsWith("ml_program.",
                      {"a program keeps no state between calls",
                       "pass the value as an argument, and return its update"})
          .StartsWith("memref.",
                      {"the host function cannot touch device memory",
                       "write the function on tensors"})
          .Default({kNoKernel,
                    "write it with linalg, arith and math ops on tensors, or "
                    "compute it in the caller and pass it as an argument"});
  return refuse(op, why, wayRound);
}
