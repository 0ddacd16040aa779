//===- Access.cpp - What an op does to memory -----------------------------===//

#include "tc/Dialect/Tile/IR/TileHintOps.h"

using namespace mlir;
using namespace mlir::tile;

#include "tc/Dialect/Tile/IR/AccessInterface.cpp.inc"

using Kind = MemoryAccess::Kind;
using Agent = MemoryAccess::Agent;

bool MemoryAccess::isShared() const {
  return isa<BufferType, RingType>(memory.getType());
}

SmallVector<MemoryAccess> tile::getDeclaredAccesses(Operation *op) {
  if (auto declaring = dyn_cast<AccessOpInterface>(op))
    return declaring.declareAccesses();

  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto effectful = dyn_cast<MemoryEffectOpInterface>(op))
    effectful.getEffects(effects);
  SmallVector<MemoryAccess> accesses;
  for (const MemoryEffects::EffectInstance &effect : effects) {
    Value memory = effect.getValue();
    if (memory && isa<MemoryEffects::Read>(effect.getEffect()))
      accesses.push_back({memory, Kind::Read});
    if (memory && isa<MemoryEffects::Write>(effect.getEffect()))
      accesses.push_back({memory, Kind::Write});
  }
  return accesses;
}

static SmallVector<MemoryAccess> declareCopy(Value from, Value to,
                                             Engine engine) {
  Agent agent = engine == Engine::Tma ? Agent::Tma : Agent::Threads;
  bool isAsync = engine != Engine::Threads;
  return {{from, Kind::Read, agent, isAsync},
          {to, Kind::Write, agent, isAsync}};
}

SmallVector<MemoryAccess> CopyInOp::declareAccesses() {
  return declareCopy(getView(), getBuffer(), getEngine());
}

SmallVector<MemoryAccess> CopyOutOp::declareAccesses() {
  return declareCopy(getBuffer(), getView(), getEngine());
}

SmallVector<MemoryAccess> MmaOp::declareAccesses() {
  // `tile-split-mma` gives any other instruction its operands in registers.
  SmallVector<MemoryAccess> accesses;
  for (Value operand : {getA(), getB()})
    if (isa<BufferType>(operand.getType()))
      accesses.push_back({operand, Kind::Read, Agent::Wgmma, getAsync()});
  return accesses;
}

SmallVector<MemoryAccess> LoadElementOp::declareAccesses() {
  // The op is pure, but it must still wait for the earlier kernels.
  return {{getView(), Kind::Read}};
}

SmallVector<MemoryAccess> PrefetchOp::declareAccesses() {
  return {{getView(), Kind::Read}};
}

SmallVector<MemoryAccess> ReadPeerOp::declareAccesses() {
  return {{.memory = getBuffer(), .kind = Kind::Read, .isRemote = true}};
}

SmallVector<MemoryAccess> GatherOp::declareAccesses() {
  bool isRemote = getBlock() != nullptr;
  return {{.memory = getMemory(),
           .kind = Kind::Read,
           .isRemote = isRemote,
           .isInLockstep = isRemote,
           .offsets = getOffsets()}};
}

SmallVector<MemoryAccess> ScatterOp::declareAccesses() {
  return {
      {.memory = getMemory(), .kind = Kind::Write, .offsets = getOffsets()}};
}

SmallVector<MemoryAccess> WhereOp::declareAccesses() {
  // No barrier can stand inside, so the region is ordered as one op.
  SmallVector<MemoryAccess> accesses;
  for (Operation &op : *getBody())
    for (const MemoryAccess &access : getDeclaredAccesses(&op))
      if (llvm::none_of(accesses, [&](const MemoryAccess &known) {
            return known.memory == access.memory && known.kind == access.kind &&
                   known.isRemote == access.isRemote;
          }))
        accesses.push_back(access);
  // Its offsets are many, and the mask has their layout.
  for (MemoryAccess &access : accesses)
    access.offsets = getMask();
  return accesses;
}

SmallVector<MemoryAccess> ProduceOp::declareAccesses() {
  return {{getRing(), Kind::Fill}};
}

SmallVector<MemoryAccess> WaitOp::declareAccesses() {
  return {{getRing(), Kind::Take}};
}

SmallVector<MemoryAccess> ReleaseOp::declareAccesses() {
  return {{getRing(), Kind::Release}};
}

SmallVector<MemoryAccess> DrainOp::declareAccesses() {
  return {{getRing(), Kind::Drain}};
}

SmallVector<MemoryAccess> SkipOp::declareAccesses() {
  return {{getRing(), Kind::Skip}};
}
