//===- SyncOps.cpp - Barriers, fences and copy waits ----------------------===//

#include "Lowering.h"

using namespace mlir;
using namespace mlir::tile;

/// Named barrier 0 is the block's, and role i has i + 1. From the top down,
/// each team has one for its turn, and each ping-pong consumer one for its own
/// warps.
static constexpr int64_t kNamedBarriers = 16, kFirstConsumerBarrier = 12;

static Int countThreads(Emitter &b, int64_t warps) {
  return Int::i32(b, warps * tc::kLanesPerWarp);
}

namespace {
struct LowerBarrier : TilePattern<BarrierOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, BarrierOp op, Adaptor) const override {
    Role role = Role::of(op);
    if (op.getWarp()) {
      NVVM::SyncWarpOp::create(b, Int::i32(b, -1));
    } else if (op.getCluster() && op.getPublish()) {
      NVVM::ClusterArriveOp::create(b, b.getUnitAttr());
      NVVM::ClusterWaitOp::create(b, b.getUnitAttr());
    } else if (op.getCluster()) {
      // This fence publishes the mbarriers at far less cost than a release.
      NVVM::FenceMbarrierInitOp::create(b);
      NVVM::ClusterArriveRelaxedOp::create(b, b.getUnitAttr());
      NVVM::ClusterWaitOp::create(b, b.getUnitAttr());
    } else if (role.index) {
      Int id = role.consumers > 1
                   ? context.getConsumer(b) + kFirstConsumerBarrier
                   : Int::i32(b, *role.index + 1);
      NVVM::BarrierOp::create(b, Type(), id,
                              countThreads(b, role.warps / role.consumers), {},
                              Value());
    } else {
      NVVM::Barrier0Op::create(b);
    }
    return {};
  }
};

/// The teams of the role around an op. Each waits for its turn at a barrier of
/// its own, where the one before it only arrives.
struct Teams {
  Teams(Emitter &b, const KernelContext &context, Operation *op)
      : count(context.getKernel().getNumTeams()),
        warps(Role::of(op).warps / count),
        own(Role::of(op).consumers > 1 ? context.getConsumer(b)
                                       : context.getWarp(b) / warps) {}

  Int getNext() const {
    return count == 2 ? own ^ 1 : (own < count - 1).select(own + 1, 0);
  }
  Int getBarrier(Int team) const { return team + (kNamedBarriers - count); }

  int64_t count, warps;
  Int own;
};

struct LowerTeam : TilePattern<TeamOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, TeamOp op, Adaptor) const override {
    return {{Teams(b, context, op).own}};
  }
};

struct LowerTakeTurn : TilePattern<TakeTurnOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, TakeTurnOp op, Adaptor) const override {
    emitIf(b, op.getCondition(), [&] {
      Teams teams(b, context, op);
      NVVM::BarrierOp::create(b, Type(), teams.getBarrier(teams.own),
                              countThreads(b, 2 * teams.warps), {}, Value());
    });
    return {};
  }
};

struct LowerPassTurn : TilePattern<PassTurnOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, PassTurnOp op, Adaptor) const override {
    emitIf(b, op.getCondition(), [&] {
      Teams teams(b, context, op);
      NVVM::BarrierArriveOp::create(b, teams.getBarrier(teams.getNext()),
                                    countThreads(b, 2 * teams.warps));
    });
    return {};
  }
};

struct LowerFence : TilePattern<FenceOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, FenceOp, Adaptor) const override {
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        NVVM::SharedSpaceAttr::get(b.getContext(),
                                   NVVM::SharedSpace::shared_cta));
    return {};
  }
};

struct LowerCopyWait : TilePattern<CopyWaitOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, CopyWaitOp op, Adaptor) const override {
    // Threads that have issued nothing pass at once, so none needs electing.
    NVVM::CpAsyncBulkWaitGroupOp::create(b, op.getPending(),
                                         /*read=*/b.getUnitAttr());
    return {};
  }
};
} // namespace

void tile::populateSyncPatterns(const TypeConverter &converter,
                                const KernelContext &context,
                                RewritePatternSet &patterns) {
  patterns.add<LowerBarrier, LowerTeam, LowerTakeTurn, LowerPassTurn,
               LowerFence, LowerCopyWait>(converter, context);
}
