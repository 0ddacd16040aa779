//===- Join.cpp - Independent kernels in one launch -----------------------===//

#include "tc/Dialect/Tile/Utils/Join.h"

#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::tile;

/// Moves the arguments and the ops of `part` to the end of `kernel`.
static void absorb(KernelOp kernel, KernelOp part, SymbolTable &symbols) {
  Block *body = kernel.getBody();
  for (BlockArgument argument : part.getBody()->getArguments())
    argument.replaceAllUsesWith(
        body->addArgument(argument.getType(), argument.getLoc()));
  body->getOperations().splice(body->end(), part.getBody()->getOperations());
  symbols.erase(part);
}

/// The work of `nest` in 64 bits. It saturates, so that too much work cannot
/// wrap around to look like little.
static Int countWork(ImplicitLocOpBuilder &b, ForWorkOp nest) {
  Int count = Int::i64(b, 1);
  for (Value extent : nest.getExtents())
    count = (count * Int(b, extent).toI64()).minSigned(kMaxExtent + 1);
  return count;
}

static void joinNests(KernelOp kernel) {
  auto parts = llvm::to_vector(kernel.getOps<ForWorkOp>());
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  SmallVector<Int> counts, starts;
  Int total = Int::i64(b, 0);
  for (ForWorkOp part : parts) {
    Int count = countWork(b, part);
    counts.push_back(count.toI32());
    starts.push_back(std::exchange(total, total + count).toI32());
  }
  auto nest = ForWorkOp::create(
      b, Value(total.minSigned(kMaxExtent + 1).toI32()), /*band=*/1);

  for (auto [part, start, count] : llvm::zip(parts, starts, counts)) {
    b.setInsertionPointToEnd(nest.getBody());
    Int own = Int(b, nest.getBody()->getArgument(0)) - start;
    auto branch = scf::IfOp::create(b, own < count);
    b.setInsertionPoint(branch.thenYield());
    auto radices =
        llvm::map_to_vector(part.getExtents().drop_front(),
                            [&](Value extent) { return Int(b, extent); });
    IRRewriter(b).inlineBlockBefore(
        part.getBody(), branch.thenYield(),
        llvm::to_vector_of<Value>(delinearize(own, radices)));
    part.erase();
  }
}

void tile::joinLaunches(ArrayRef<LaunchOp> launches, SymbolTable &symbols) {
  if (launches.size() < 2)
    return;
  LaunchOp last = launches.back();
  KernelOp kernel;
  SmallVector<Value> arguments;
  SmallVector<Location> locations;
  for (LaunchOp launch : launches) {
    auto part = symbols.lookup<KernelOp>(launch.getKernel());
    if (kernel)
      absorb(kernel, part, symbols);
    else
      kernel = part;
    llvm::append_range(arguments, launch.getArguments());
    locations.push_back(launch.getLoc());
    if (launch != last)
      launch.erase();
  }
  joinNests(kernel);
  last.setKernel(kernel.getSymName());
  last.getArgumentsMutable().assign(arguments);
  last->setLoc(FusedLoc::get(last.getContext(), locations));
}

Value tile::getPartSize(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  auto nest = dyn_cast<ForWorkOp>(op->getParentOp());
  auto test =
      branch ? branch.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!nest || !test || branch.elseBlock() || nest.getExtents().size() != 1 ||
      test.getPredicate() != arith::CmpIPredicate::ult)
    return {};
  Value own = test.getLhs();
  if (auto shifted = own.getDefiningOp<arith::SubIOp>())
    own = shifted.getLhs();
  return own == nest.getBody()->getArgument(0) ? test.getRhs() : Value();
}
