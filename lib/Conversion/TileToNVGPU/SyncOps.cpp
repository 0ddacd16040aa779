//===- SyncOps.cpp - Barriers, fences and copy waits ----------------------===//

#include "Lowering.h"

using namespace mlir;
using namespace mlir::tile;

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
      // Barrier 0 is the block's.
      NVVM::BarrierOp::create(b, Type(), Int::i32(b, *role.index + 1),
                              Int::i32(b, role.warps * tc::kLanesPerWarp), {},
                              Value());
    } else {
      NVVM::Barrier0Op::create(b);
    }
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
  patterns.add<LowerBarrier, LowerFence, LowerCopyWait>(converter, context);
}
