//===- SelectEngines.cpp - TMA, cp.async or threads -----------------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"
#include "tc/Dialect/Tile/Utils/Copies.h"
#include "tc/Dialect/Tile/Utils/Roles.h"
#include "tc/Dialect/Tile/Utils/Stages.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

namespace mlir::tile {
#define GEN_PASS_DEF_TILESELECTENGINES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// The largest power of two, up to the elements of the widest access, that is
/// known to divide the integer `value`.
static int64_t getKnownMultiple(Value value, DenseMap<Value, int64_t> &known) {
  if (int64_t multiple = known.lookup(value))
    return multiple;
  auto of = [&](Value other) { return getKnownMultiple(other, known); };
  int64_t multiple = 1;
  Operation *op = value.getDefiningOp();
  if (std::optional<int64_t> constant = getConstantIntValue(value)) {
    multiple = *constant % tc::kVectorBytes;
  } else if (scf::ForOp loop = scf::getForInductionVarOwner(value)) {
    multiple = std::min(of(loop.getLowerBound()), of(loop.getStep()));
  } else if (isa_and_present<arith::MulIOp>(op)) {
    multiple = of(op->getOperand(0)) * of(op->getOperand(1));
  } else if (auto shift = dyn_cast_if_present<arith::ShLIOp>(op)) {
    multiple = of(shift.getLhs()) << std::clamp<int64_t>(
                   getConstantIntValue(shift.getRhs()).value_or(0), 0, 31);
  } else if (isa_and_present<arith::AndIOp>(op)) {
    multiple = std::max(of(op->getOperand(0)), of(op->getOperand(1)));
  } else if (isa_and_present<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                             arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp,
                             arith::SelectOp>(op)) {
    ValueRange terms = op->getOperands().take_back(2);
    multiple = std::min(of(terms[0]), of(terms[1]));
  } else if (isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
                             arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
    multiple = of(op->getOperand(0));
  }
  return known[value] = std::gcd(multiple, tc::kVectorBytes);
}

/// Records what divides the column at which `view` starts, and that at which it
/// ends.
static void proveColumnMultiple(ViewOp view) {
  if (!view.hasRange())
    return;
  DenseMap<Value, int64_t> known;
  int64_t multiple = tc::kVectorBytes;
  for (ValueRange bounds :
       {ValueRange(view.getOrigin()), ValueRange(view.getEnd())})
    if (!bounds.empty())
      multiple = std::min(multiple, getKnownMultiple(bounds.back(), known));
  view.setColumnMultiple(
      std::max<uint64_t>(view.getColumnMultiple(), multiple));
}

/// Makes the readers of a buffer round what they get from it.
static void roundInReaders(Value buffer) {
  for (OpOperand &use : llvm::make_early_inc_range(buffer.getUses())) {
    Operation *user = use.getOwner();
    ImplicitLocOpBuilder b(user->getLoc(), user);
    if (auto transpose = dyn_cast<TransposeOp>(user)) {
      roundInReaders(transpose);
    } else if (isa<MmaOp>(user)) {
      use.set(RoundTf32Op::create(b, readWhole(b, buffer)));
    } else if (auto read = dyn_cast<ReadOp>(user)) {
      b.setInsertionPointAfter(read);
      auto rounded = RoundTf32Op::create(b, read);
      read.getResult().replaceAllUsesExcept(rounded, rounded);
    }
  }
}

/// Whether the cluster may meet at a barrier before `copy` is made. A producer
/// warp takes part in those only by exiting.
static bool followsClusterBarrier(CopyInOp copy) {
  Operation *own = getOutermost(copy);
  return copy->getParentOfType<KernelOp>()
      .walk([&](Operation *op) -> WalkResult {
        if (auto gather = dyn_cast<GatherOp>(op))
          return success(!gather.getBlock());
        return success(!isa<ReadPeerOp>(op) ||
                       (own->getBlock() == getOutermost(op)->getBlock() &&
                        own->isBeforeInBlock(getOutermost(op))));
      })
      .wasInterrupted();
}

namespace {
/// The fastest engine that a copy can have, and what rules out a faster one.
struct Limit {
  Engine engine;
  StringRef reason;
};
} // namespace

static Limit findLimit(CopyInOp copy) {
  if (!isStreamable(copy))
    return {Engine::Threads,
            "its buffer is transposed, has another writer, or has a reader "
            "that does not follow it in its block"};
  Engine fastest = getFastestReader(copy.getViewOp());
  if (fastest == Engine::Threads)
    return {fastest, "its view pads with more than zeros, or has rows that "
                     "start on no multiple of 4 bytes"};
  if (!tc::getChip(copy).hasTma)
    return {fastest, "the chip has no TMA"};
  if (fastest != Engine::Tma || !hasTmaShape(copy.getBuffer().getType()))
    return {Engine::Async, "no tensor map can describe its view and its tile"};
  if (followsClusterBarrier(copy))
    return {Engine::Async, "it may follow a barrier across the cluster"};
  // `mma.sync` wants a swizzle that TMA lacks, and reads that run ahead. A
  // kernel that asks for it by name multiplies too little to care.
  for (OperandUse use : getOperandUses(copy.getBuffer()))
    if (!usesWgmma(use.mma) && !use.mma.getPerWarp())
      return {Engine::Async, "it feeds an mma.sync that is not per_warp"};
  return {Engine::Tma, {}};
}

/// With one slot a persistent block could not load while it computes, but
/// several blocks that gather or transpose for themselves can take turns.
static bool prefersOwnThreads(CopyInOp copy) {
  return (copy.getViewOp().getWindow() ||
          llvm::any_of(copy.getBuffer().getUsers(),
                       llvm::IsaPred<TransposeOp>)) &&
         getOperandUses(copy.getBuffer()).empty() &&
         copy->getParentOfType<KernelOp>().getStages() == 1;
}

static LogicalResult selectReader(CopyInOp copy) {
  auto [engine, reason] = findLimit(copy);
  if (engine != Engine::Tma && getRoleNumber(copy) > 0)
    return copy.emitOpError("has a producer warp as its tile.role, which needs "
                            "TMA, but ")
           << reason;
  if (engine == Engine::Threads && getStage(copy) < 0)
    return copy.emitOpError("cannot run early, because ") << reason;
  if (!isStreamable(copy)) {
    emitRemark(copy.getLoc(), "this copy is not pipelined: ") << reason;
    return success();
  }
  if (getRoleNumber(copy, prefersOwnThreads(copy) ? 0 : 1) == 0) {
    engine = std::min(engine, Engine::Async);
    copy->removeAttr(kRoleAttrName);
  }
  copy.setEngine(engine);
  if (engine == Engine::Async && copy.getTf32()) {
    copy.setTf32(false);
    roundInReaders(copy.getBuffer());
  }
  return success();
}

namespace {
struct SelectEngines : tile::impl::TileSelectEnginesBase<SelectEngines> {
  void runOnOperation() override {
    getOperation().walk(proveColumnMultiple);
    auto select = [](CopyInOp copy) -> WalkResult {
      return selectReader(copy);
    };
    if (getOperation().walk(select).wasInterrupted())
      return signalPassFailure();
    getOperation().walk([](CopyOutOp copy) {
      // TMA cannot transpose.
      if (copy.getBuffer().getDefiningOp<AllocOp>() &&
          hasTmaShape(copy.getBuffer().getType()))
        copy.setEngine(getFastestWriter(copy.getViewOp()));
    });
  }
};
} // namespace
