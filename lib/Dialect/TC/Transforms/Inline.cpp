//===- Inline.cpp - One body for each public function ---------------------===//
//
// Upstream's inliner works from the leaves up, so it copies an op once for each
// call above it, and it unrolls recursion. This pass works from the public
// functions down: it copies each op straight to its final place, and it knows
// the size of the result before it starts. It folds nothing.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCINLINE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// Forty functions that each call the next one twice stand for 2^40 ops.
static constexpr int64_t kMaxInlinedOps = 1'000'000;
/// An inlined op's location names this many of the outermost calls.
static constexpr unsigned kMaxCallsInLocation = 8;

namespace {
class CallExpander {
public:
  explicit CallExpander(ModuleOp module) : symbols(module) {}

  /// Counts the ops that `expand` would copy, and refuses what it cannot do.
  LogicalResult measure(func::FuncOp root);
  void expand(func::FuncOp root);

private:
  func::FuncOp getCallee(func::CallOp call) {
    return symbols.lookup<func::FuncOp>(call.getCalleeAttr().getAttr());
  }

  /// A function on the path of the depth-first search.
  struct Visit {
    func::FuncOp function;
    SmallVector<func::CallOp> callsLeft = {};
    int64_t ownOps = 0, inlinedOps = 0;
  };
  Visit startVisit(func::FuncOp function);

  SymbolTable symbols;
  /// The ops of each function after inlining; none while it is being visited.
  DenseMap<Operation *, std::optional<int64_t>> sizes;
  int64_t totalInlinedOps = 0;
};
} // namespace

CallExpander::Visit CallExpander::startVisit(func::FuncOp function) {
  sizes[function] = std::nullopt;
  Visit visit{function};
  function.getBody().walk([&](Operation *op) {
    ++visit.ownOps;
    if (auto call = dyn_cast<func::CallOp>(op))
      visit.callsLeft.push_back(call);
  });
  std::ranges::reverse(visit.callsLeft);
  return visit;
}

static LogicalResult checkCallee(func::CallOp call, func::FuncOp callee) {
  if (!callee || callee.isExternal())
    return call.emitOpError("calls ")
           << call.getCalleeAttr()
           << ", which has no body; every call is inlined, so define the "
              "function in this module";
  Operation *terminator = callee.front().getTerminator();
  if (!isa<func::ReturnOp>(terminator))
    return terminator->emitOpError(
        "is control flow, which cannot be compiled; make the function one "
        "block, with 'scf.if' and 'scf.for' in it");
  return success();
}

LogicalResult CallExpander::measure(func::FuncOp root) {
  // The path is a vector, since calls may nest deeper than the stack allows.
  std::vector<Visit> path{startVisit(root)};
  while (!path.empty()) {
    Visit &visit = path.back();
    if (visit.callsLeft.empty()) {
      sizes[visit.function] = visit.ownOps + visit.inlinedOps;
      if (path.size() == 1)
        totalInlinedOps += visit.inlinedOps;
      path.pop_back();
      continue;
    }

    func::CallOp call = visit.callsLeft.back();
    func::FuncOp callee = getCallee(call);
    if (failed(checkCallee(call, callee)))
      return failure();
    auto known = sizes.find(callee);
    if (known == sizes.end()) {
      path.push_back(startVisit(callee));
      continue;
    }
    if (!known->second)
      return call.emitOpError("is recursive: ")
             << call.getCalleeAttr()
             << " leads back to this call; every call is inlined, so unroll "
                "the recursion";
    visit.inlinedOps += *known->second;
    if (totalInlinedOps + visit.inlinedOps > kMaxInlinedOps)
      return call.emitOpError("brings the program to at least ")
             << totalInlinedOps + visit.inlinedOps
             << " inlined ops, and the limit is " << kMaxInlinedOps
             << "; compile its parts as separate programs";
    visit.callsLeft.pop_back();
  }
  return success();
}

void CallExpander::expand(func::FuncOp root) {
  // Each call comes with the number of calls that it was inlined through.
  SmallVector<std::pair<func::CallOp, unsigned>> worklist;
  root.walk([&](func::CallOp call) { worklist.emplace_back(call, 0); });
  while (!worklist.empty()) {
    auto [call, depth] = worklist.pop_back_val();
    func::FuncOp callee = getCallee(call);
    for (StringRef name : {kBatchInvariantAttrName, kFewestLaunchesAttrName})
      if (Attribute request = callee->getAttr(name))
        root->setAttr(name, request);

    Location caller = depth < kMaxCallsInLocation
                          ? call.getLoc()
                          : cast<CallSiteLoc>(call.getLoc()).getCaller();
    IRMapping values;
    values.map(callee.getArguments(), call.getOperands());
    OpBuilder b(call);
    for (Operation &op : callee.front().without_terminator()) {
      b.clone(op, values)->walk([&](Operation *copy) {
        copy->setLoc(CallSiteLoc::get(copy->getLoc(), caller));
        if (auto inner = dyn_cast<func::CallOp>(copy))
          worklist.emplace_back(inner, depth + 1);
      });
    }
    for (auto [result, returned] : llvm::zip_equal(
             call.getResults(), callee.front().getTerminator()->getOperands()))
      result.replaceAllUsesWith(values.lookup(returned));
    call.erase();
  }
}

namespace {
struct Inline : tc::impl::TCInlineBase<Inline> {
  void runOnOperation() override {
    auto roots = llvm::filter_to_vector(
        getOperation().getOps<func::FuncOp>(),
        [](func::FuncOp function) { return function.isPublic(); });
    CallExpander expander(getOperation());
    for (func::FuncOp root : roots)
      if (failed(expander.measure(root)))
        return signalPassFailure();
    for (func::FuncOp root : roots)
      expander.expand(root);

    OpPassManager pm(ModuleOp::getOperationName());
    pm.addPass(createSymbolDCEPass());
    if (failed(runPipeline(pm, getOperation())))
      signalPassFailure();
  }
};
} // namespace
