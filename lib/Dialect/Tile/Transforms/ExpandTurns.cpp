//===- ExpandTurns.cpp - Warpgroups that take turns -----------------------===//
//
// The producer fills the rings for one work tile after another. With `pingpong`
// two consumers, which the IR calls `tile.team` 0 and 1, take alternate tiles:
//
//   consumer 0   main loop 0 | epilogue 0  | main loop 2 | epilogue 2
//   consumer 1               | main loop 1 | epilogue 1  | main loop 3
//
// With `staggered` the warpgroups share each tile, and alternate in every step.
//
//===----------------------------------------------------------------------===//

#include "Expand.h"

#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/Turns.h"

using namespace mlir;
using namespace mlir::tile;

/// Moves what computes `value` before `work`.
static Value hoist(Value value, scf::ForOp work) {
  if (work.isDefinedOutsideOfLoop(value))
    return value;
  for (Value operand : value.getDefiningOp()->getOperands())
    hoist(operand, work);
  value.getDefiningOp()->moveBefore(work);
  return value;
}

/// The slots of `ring` that `block` takes, computed before `work`.
static Int countSlots(ImplicitLocOpBuilder &b, Block &block, RingOp ring,
                      scf::ForOp work) {
  Int total = Int::i32(b, 0);
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!waitsFor(op, ring))
      continue;
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      total = total + countSlots(b, *branch.thenBlock(), ring, work);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      Value lower = hoist(loop.getLowerBound(), work);
      Int upper(b, hoist(loop.getUpperBound(), work));
      Int each = countSlots(b, *loop.getBody(), ring, work);
      total = total + each * (upper - lower).maxSigned(0).toI32();
    } else {
      total = total + 1;
    }
  }
  return total;
}

static SmallVector<Operation *> getReaders(Block &block) {
  return llvm::filter_to_vector(llvm::make_pointer_range(block),
                                [](Operation *op) { return waitsFor(*op); });
}

/// Passes the turn right after the last wait on each path through `block`.
static void passTurn(ImplicitLocOpBuilder &b, Block &block, Value hasNext) {
  SmallVector<Operation *> readers = getReaders(block);
  if (readers.empty()) {
    b.setInsertionPointToStart(&block);
  } else if (auto branch = dyn_cast<scf::IfOp>(readers.back())) {
    passTurn(b, *branch.thenBlock(), hasNext);
    return passTurn(b, *branch.elseBlock(), hasNext);
  } else {
    b.setInsertionPointAfter(readers.back());
  }
  PassTurnOp::create(b, hasNext);
}

void tile::alternateWork(scf::ForOp work) {
  ImplicitLocOpBuilder b(work.getLoc(), work);
  SmallVector<std::pair<RingOp, Int>> counts;
  for (RingOp ring : work->getParentOfType<KernelOp>().getOps<RingOp>())
    if (waitsFor(*work, ring))
      counts.emplace_back(ring, countSlots(b, *work.getBody(), ring, work));
  // Both consumers read a resident tile, but its mbarrier counts the releases
  // of one. No producer waits for them.
  for (ReleaseOp release :
       llvm::make_early_inc_range(work->getBlock()->getOps<ReleaseOp>()))
    release.erase();

  Int first(b, work.getLowerBound()), step(b, work.getStep());
  Int consumer(b, TeamOp::create(b));
  work.setLowerBound(first + consumer * step);
  work.setStep(step * kPingPongConsumers);
  for (auto [ring, slots] : counts)
    SkipOp::create(b, ring, consumer * slots);

  Int piece(b, work.getInductionVar());
  b.setInsertionPoint(getReaders(*work.getBody()).front());
  TakeTurnOp::create(b, first < piece);
  passTurn(b, *work.getBody(), piece + step < work.getUpperBound());

  b.setInsertionPoint(work.getBody()->getTerminator());
  for (auto [ring, slots] : counts)
    SkipOp::create(b, ring, slots);
}

/// The turn lasts from the first MMA of a trip to its first wait.
static void takeTurnInEachTrip(scf::ForOp loop) {
  auto b =
      ImplicitLocOpBuilder::atBlockTerminator(loop.getLoc(), loop.getBody());
  Value always = arith::ConstantIntOp::create(b, 1, 1);
  runBefore(TakeTurnOp::create(b, always), *loop.getOps<MmaOp>().begin());
  runBefore(PassTurnOp::create(b, always), *loop.getOps<MmaWaitOp>().begin());
}

void tile::staggerWarpgroups(Block &consumer) {
  SmallVector<scf::ForOp> loops;
  consumer.walk([&](scf::ForOp loop) {
    if (canStagger(loop))
      loops.push_back(loop);
  });
  if (loops.empty())
    return;
  llvm::for_each(loops, takeTurnInEachTrip);

  // The last warpgroup gives the first its first turn, and the first takes the
  // one that is left at the end.
  auto kernel = loops.front()->getParentOfType<KernelOp>();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &consumer);
  Int team(b, TeamOp::create(b));
  PassTurnOp::create(b, team.equals(kernel.getNumTeams() - 1));
  b.setInsertionPointToEnd(&consumer);
  TakeTurnOp::create(b, team.equals(0));
}
