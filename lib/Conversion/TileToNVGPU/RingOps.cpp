//===- RingOps.cpp - Rings as mbarriers or copy groups --------------------===//
//
// A TMA ring has two mbarriers for each slot. "Full" completes a phase when the
// producer has arrived and all of the slot's bytes have landed; "empty" when
// all consumers have arrived, in every block that a multicast writes to. Each
// end flips the parity it waits for whenever it wraps around.
//
// Any other ring needs only `cp.async` groups, one for each slot. The barriers
// between its threads are explicit in the tile IR. Without `cp.async` it has a
// `StagedSlot`, which the next produce or the slot's own wait stores.
//
//===----------------------------------------------------------------------===//

#include "GlobalAccess.h"
#include "Tma.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tile;

namespace {
struct Position {
  Int slot, parity;
};
enum class Mbarrier { Full, Empty };
} // namespace

/// Returns the position of `cursor`, and moves it on by `count` slots.
static Position advance(Emitter &b, RingOp ring, Cursor cursor, Int count) {
  int64_t depth = ring.getType().getDepth();
  Int slot(b, LLVM::LoadOp::create(b, b.getI32Type(), cursor.slot));
  Int parity(b, LLVM::LoadOp::create(b, b.getI32Type(), cursor.parity));
  Int next = slot + count % depth, wraps = Int::i32(b, depth - 1) < next;
  // After one step, all that is beyond the end is the end itself.
  Int wrapped = isOneInteger(Value(count)) ? Int::i32(b, 0) : next - depth;
  LLVM::StoreOp::create(b, wraps.select(wrapped, next), cursor.slot);
  LLVM::StoreOp::create(b, parity ^ (count / depth & 1) ^ wraps.toI32(),
                        cursor.parity);
  return {slot, parity};
}

static Position advance(Emitter &b, RingOp ring, Cursor cursor) {
  return advance(b, ring, cursor, Int::i32(b, 1));
}

static Int getBufferOffset(RingOp ring, Int slot, size_t index) {
  return slot * ring.getType().getSlotBytes() +
         (*ring.getOffset() + ring.getType().getBufferOffset(index));
}

static Int getMbarrierOffset(RingOp ring, Int slot, Mbarrier which) {
  return slot * (2 * kMbarrierBytes) +
         (*ring.getOffset() + ring.getMbarrierOffset() +
          llvm::to_underlying(which) * kMbarrierBytes);
}

/// The blocks to which a consumer releases a slot.
static int64_t getPeers(const KernelContext &context, RingOp ring) {
  return ring.getMulticast() ? context.getKernel().getClusterSize() : 1;
}

static void waitForPhase(Emitter &b, const KernelContext &context, RingOp ring,
                         Position position, Mbarrier which) {
  // `try_wait` may give up after a while. The op with a loop of its own passes
  // a time hint, for which ptxas adds sleeps.
  Value mbarrier = context.getSharedPointer(
      b, getMbarrierOffset(ring, position.slot, which));
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&loop.getBefore());
  Int done(b, NVVM::MBarrierTryWaitOp::create(b, b.getI1Type(), mbarrier,
                                              position.parity, Value()));
  scf::ConditionOp::create(b, done.equals(0), ValueRange());
  b.createBlock(&loop.getAfter());
  scf::YieldOp::create(b);
}

void tile::emitRingSetup(Emitter &b, const KernelContext &context,
                         RingOp ring) {
  // A fresh mbarrier passes a wait on parity 1, so all slots start out empty.
  RingCursors cursors = context.getCursors(ring);
  for (auto [cursor, parity] : {std::pair(cursors.produce, 1),
                                {cursors.wait, 0},
                                {cursors.release, 0}}) {
    LLVM::StoreOp::create(b, Int::i32(b, 0), cursor.slot);
    LLVM::StoreOp::create(b, Int::i32(b, parity), cursor.parity);
  }
  if (cursors.staged)
    cursors.staged->clear(b);
  if (!ring.hasMbarriers())
    return;

  int64_t releases = context.getKernel().getComputeWarps() /
                     ring.getWarpsPerArrival() * getPeers(context, ring);
  context.elect(b, ring, [&] {
    for (int64_t slot : llvm::seq(ring.getType().getDepth()))
      for (auto [which, count] :
           {std::pair(Mbarrier::Full, int64_t{1}), {Mbarrier::Empty, releases}})
        NVVM::MBarrierInitOp::create(
            b,
            context.getSharedPointer(
                b, getMbarrierOffset(ring, Int::i32(b, slot), which)),
            Int::i32(b, count), Value());
  });
}

namespace {
struct LowerProduce : TilePattern<ProduceOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ProduceOp op, Adaptor adaptor) const override {
    RingOp ring = op.getRingOp();
    Position position = advance(b, ring, context.getCursors(ring).produce);
    auto copies = llvm::to_vector(op.getOps<CopyInOp>());
    if (!ring.hasMbarriers()) {
      Value fills = op.getCondition()
                        ? adaptor.getCondition().front()
                        : Value(arith::ConstantIntOp::create(b, 1, 1));
      if (std::optional<StagedSlot> staged = context.getCursors(ring).staged) {
        staged->flush(b, context);
        emitIf(b, fills, [&] {
          staged->load(b, context, copies,
                       getBufferOffset(ring, position.slot, 0));
        });
        return {};
      }
      emitIf(b, fills, [&] {
        for (auto [index, copy] : llvm::enumerate(copies)) {
          ViewOp view = copy.getViewOp();
          GlobalAccess(
              b, context, view, copy.getIndices(),
              getLayout(getCopyType(context, view, view.getVectorBytes())))
              .copyAsync(copy.getBuffer().getType(),
                         getBufferOffset(ring, position.slot, index));
        }
      });
      NVVM::CpAsyncCommitGroupOp::create(b);
      return {};
    }

    // The block expects every byte of its slot: its peers' parts and zeros too.
    int64_t bytes = 0;
    for (CopyInOp copy : copies)
      bytes += copy.getBuffer().getType().getBytes();
    waitForPhase(b, context, ring, position, Mbarrier::Empty);
    Int full = getMbarrierOffset(ring, position.slot, Mbarrier::Full);
    NVVM::MBarrierArriveExpectTxOp::create(
        b, b.getI64Type(), context.getSharedPointer(b, full),
        Int::i32(b, bytes), NVVM::MemScopeKind::CTA,
        /*relaxed=*/false, /*predicate=*/Value());
    for (auto [index, copy] : llvm::enumerate(copies))
      emitTmaLoad(b, context, copy, getBufferOffset(ring, position.slot, index),
                  full);
    return {};
  }
};

struct LowerWait : TilePattern<WaitOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, WaitOp op, Adaptor) const override {
    RingOp ring = op.getRingOp();
    Position position = advance(b, ring, context.getCursors(ring).wait);
    // Groups of other rings in between only make this wait longer.
    std::optional<StagedSlot> staged = context.getCursors(ring).staged;
    if (ring.hasMbarriers())
      waitForPhase(b, context, ring, position, Mbarrier::Full);
    else if (!staged)
      NVVM::CpAsyncWaitGroupOp::create(b, op.getAhead());
    else if (op.getAhead() == 0)
      staged->flush(b, context);
    Results buffers;
    for (size_t index : llvm::seq(op.getNumResults()))
      buffers.push_back({getBufferOffset(ring, position.slot, index)});
    return buffers;
  }
};

struct LowerRelease : TilePattern<ReleaseOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ReleaseOp op, Adaptor) const override {
    RingOp ring = op.getRingOp();
    if (!ring.hasMbarriers())
      return {};
    Int slot = advance(b, ring, context.getCursors(ring).release).slot;
    if (ring.getWarpsPerArrival() == 1)
      NVVM::SyncWarpOp::create(b, Int::i32(b, -1));

    // Lane i signals block i. The scope stays the block's even so: nothing is
    // published, and the cluster's scope would cost a full memory barrier.
    int64_t peers = getPeers(context, ring);
    Int lane = context.getLane(b);
    Int empty = getMbarrierOffset(ring, slot, Mbarrier::Empty);
    emitIf(b,
           (context.getWarp(b) % ring.getWarpsPerArrival()).equals(0) &
               (lane < peers),
           [&] {
             if (peers == 1)
               NVVM::MBarrierArriveOp::create(
                   b, b.getI64Type(), context.getSharedPointer(b, empty),
                   Value());
             else
               NVVM::MBarrierArriveOp::create(
                   b, Type(), context.getPeerPointer(b, empty, lane), Value());
           });
    return {};
  }
};

struct LowerSkip : TilePattern<SkipOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, SkipOp op, Adaptor) const override {
    RingCursors cursors = context.getCursors(op.getRingOp());
    for (Cursor cursor : {cursors.wait, cursors.release})
      advance(b, op.getRingOp(), cursor, Int(b, op.getSlots()));
    return {};
  }
};

struct LowerDrain : TilePattern<DrainOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, DrainOp op, Adaptor) const override {
    RingOp ring = op.getRingOp();
    if (std::optional<StagedSlot> staged = context.getCursors(ring).staged) {
      staged->clear(b);
      return {};
    }
    if (!ring.hasMbarriers()) {
      NVVM::CpAsyncWaitGroupOp::create(b, 0);
      return {};
    }
    // Go round once more, as if to fill every slot.
    auto loop = scf::ForOp::create(b, Int::i32(b, 0),
                                   Int::i32(b, ring.getType().getDepth()),
                                   Int::i32(b, 1));
    b.setInsertionPointToStart(loop.getBody());
    waitForPhase(b, context, ring,
                 advance(b, ring, context.getCursors(ring).produce),
                 Mbarrier::Empty);
    return {};
  }
};
} // namespace

void tile::populateRingPatterns(const TypeConverter &converter,
                                const KernelContext &context,
                                RewritePatternSet &patterns) {
  patterns.add<LowerProduce, LowerWait, LowerRelease, LowerSkip, LowerDrain>(
      converter, context);
}
