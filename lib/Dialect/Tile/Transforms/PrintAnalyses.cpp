//===- PrintAnalyses.cpp - The analyses' results, as remarks --------------===//

#include "tc/Dialect/Tile/Analysis/BufferUses.h"
#include "tc/Dialect/Tile/Analysis/SharedAccesses.h"
#include "tc/Dialect/Tile/Analysis/SharedMemory.h"
#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Buffers.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEPRINTACCESSES
#define GEN_PASS_DEF_TILEPRINTBUFFERUSES
#define GEN_PASS_DEF_TILEPRINTSHAREDMEMORY
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

using Kind = MemoryAccess::Kind;
using Agent = MemoryAccess::Agent;

static StringRef getWord(Kind kind) {
  switch (kind) {
  case Kind::Read:
    return "read";
  case Kind::Write:
    return "write";
  case Kind::Fill:
    return "fill";
  case Kind::Take:
    return "take";
  case Kind::Release:
    return "release";
  case Kind::Drain:
    return "drain";
  case Kind::Skip:
    return "skip";
  }
  llvm_unreachable("an access has one of those kinds");
}

static StringRef getWord(Agent agent) {
  switch (agent) {
  case Agent::Threads:
    return "threads";
  case Agent::Wgmma:
    return "wgmma";
  case Agent::Tma:
    return "TMA";
  }
  llvm_unreachable("an access has one of those agents");
}

/// The position of each op of `kernel` that is one of `OpTs`, or of every op.
template <typename... OpTs>
static DenseMap<Operation *, int64_t> numberOps(KernelOp kernel) {
  DenseMap<Operation *, int64_t> numbers;
  int64_t next = 0;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (sizeof...(OpTs) == 0 || (isa<OpTs>(op) || ...))
      numbers[op] = next++;
  });
  return numbers;
}

namespace {
struct PrintAccesses : tile::impl::TilePrintAccessesBase<PrintAccesses> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    if (failed(requireOffsets(kernel)))
      return signalPassFailure();
    for (const PlacedAccess &access : getSharedAccesses(kernel.getRegion())) {
      InFlightDiagnostic remark = emitRemark(access.op->getLoc());
      remark << getWord(access.kind) << " [" << access.range.begin << ", "
             << access.range.end << ")";
      if (access.kind == Kind::Read || access.kind == Kind::Write)
        remark << " by " << getWord(access.agent);
      remark << (access.isAsync ? ", asynchronous" : "")
             << (access.offsets ? ", indexed" : "")
             << (access.isRemote ? ", remote" : "")
             << (access.isInLockstep ? ", in lockstep" : "");
      if (Region *role = getRole(access.op))
        remark << ", in partition " << role->getRegionNumber();
    }
    markAllAnalysesPreserved();
  }
};

struct PrintBufferUses : tile::impl::TilePrintBufferUsesBase<PrintBufferUses> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto allocations = numberOps<AllocOp, RingOp>(kernel);
    auto positions = numberOps<>(kernel);
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (OpResult buffer : op->getResults()) {
        if (!isa<BufferType>(buffer.getType()))
          continue;
        SmallVector<Operation *> users = getAccesses(buffer);
        llvm::sort(users, [&](Operation *a, Operation *b) {
          return positions.at(a) < positions.at(b);
        });
        InFlightDiagnostic remark = emitRemark(op->getLoc());
        remark << "result " << buffer.getResultNumber() << " is in allocation "
               << allocations.at(getAllocation(buffer)) << ", used by [";
        llvm::interleaveComma(users, remark, [&](Operation *user) {
          remark << user->getName().getStringRef();
        });
        remark << "]";
      }
    });
    markAllAnalysesPreserved();
  }
};

struct PrintSharedMemory
    : tile::impl::TilePrintSharedMemoryBase<PrintSharedMemory> {
  void runOnOperation() override {
    KernelOp kernel = getOperation();
    auto numbers = numberOps<AllocOp, RingOp>(kernel);
    SmallVector<Allocation> plan = planSharedMemory(kernel);
    llvm::sort(plan, [&](const Allocation &a, const Allocation &b) {
      return numbers.at(a.op) < numbers.at(b.op);
    });
    emitRemark(kernel.getLoc()) << "needs " << getFootprint(plan) << " bytes";
    for (auto [number, allocation] : llvm::enumerate(plan)) {
      SmallVector<size_t> together;
      for (auto [otherNumber, other] : llvm::enumerate(plan))
        if (otherNumber != number && allocation.isLiveWith(other))
          together.push_back(otherNumber);
      InFlightDiagnostic remark = emitRemark(allocation.op->getLoc());
      remark << "allocation " << number << " has [" << allocation.offset << ", "
             << allocation.offset + allocation.bytes << "), live with [";
      llvm::interleaveComma(together, remark);
      remark << "]";
      if (allocation.consumerStride)
        remark << ", and a second copy at "
               << allocation.offset + allocation.consumerStride;
    }
    markAllAnalysesPreserved();
  }
};
} // namespace
