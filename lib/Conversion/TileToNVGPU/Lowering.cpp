//===- Lowering.cpp - What the patterns share -----------------------------===//

#include "Lowering.h"
#include "tc/Dialect/Tile/Utils/Roles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

KernelContext::KernelContext(Emitter &b, KernelOp kernel, Value sharedMemory)
    : kernel(kernel), chip(tc::getChip(kernel)),
      consumers(kernel.getNumConsumers()), sharedMemory(sharedMemory) {
  Type i32 = b.getI32Type();
  sharedBase =
      Int(b, memref::ExtractAlignedPointerAsIndexOp::create(b, sharedMemory))
          .toI32();
  auto range = LLVM::ConstantRangeAttr::get(
      b.getContext(), 32, 0, kernel.getBlockWarps() * tc::kLanesPerWarp);
  Int thread(b, NVVM::ThreadIdXOp::create(b, i32, range));
  lane = thread % tc::kLanesPerWarp;
  warp = thread / tc::kLanesPerWarp;
  // A shuffle tells ptxas that a warp agrees on a value, so that descriptors
  // and TMA operands can stay in uniform registers. The aligned start of shared
  // memory rides along: ptxas would otherwise derive it anew in each elected
  // thread, and then treat every wait on an mbarrier as divergent.
  if (chip.hasWgmma) {
    Int both(b, NVVM::ShflOp::create(b, i32, Int::i32(b, -1),
                                     Int(b, sharedBase) | warp, Int::i32(b, 0),
                                     Int::i32(b, tc::kLanesPerWarp - 1),
                                     NVVM::ShflKind::idx, UnitAttr()));
    warp = both % kBufferAlignment;
    sharedBase = both & -kBufferAlignment;
  }

  auto variable = [&]() -> Value {
    return LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                                  i32, Int::i32(b, 1));
  };
  kernel.walk([&](RingOp ring) {
    RingCursors &ends = cursors[ring];
    for (Cursor *cursor : {&ends.produce, &ends.wait, &ends.release})
      *cursor = {variable(), variable()};
    if (!ring.hasMbarriers() && !chip.hasAsyncCopy)
      ends.staged.emplace(b, *this, ring);
  });
}

Int KernelContext::getWarp(Emitter &b) const {
  return consumers == 1 ? getBlockWarp(b)
                        : getBlockWarp(b) % getKernel().getComputeWarps();
}

Int KernelContext::getConsumer(Emitter &b) const {
  return consumers == 1 ? Int::i32(b, 0)
                        : getBlockWarp(b) / getKernel().getComputeWarps();
}

static Int getDigitValue(const KernelContext &context, Emitter &b,
                         Digit digit) {
  Int owner =
      digit.owner == Owner::Lane ? context.getLane(b) : context.getWarp(b);
  return owner / digit.stride % digit.size;
}

std::array<Int, 2> KernelContext::getThreadCoord(Emitter &b, LayoutAttr layout,
                                                 bool withLane) const {
  std::array coord{Int::i32(b, 0), Int::i32(b, 0)};
  for (int dim : {0, 1}) {
    int64_t weight = 1;
    for (Digit digit : llvm::reverse(layout.getDigits(dim))) {
      if (digit.owner == Owner::Warp ||
          (digit.owner == Owner::Lane && withLane))
        coord[dim] = coord[dim] + getDigitValue(*this, b, digit) * weight;
      weight *= digit.size;
    }
  }
  return coord;
}

Int KernelContext::isFirstHolder(Emitter &b, LayoutAttr layout) const {
  // Such a thread's index can be rebuilt from the digits alone.
  Int result(b, arith::ConstantIntOp::create(b, 1, 1));
  auto require = [&](Owner owner, Int index, int64_t count) {
    if (layout.getCount(owner) == count)
      return;
    Int rebuilt = Int::i32(b, 0);
    for (Digit digit :
         llvm::concat<const Digit>(layout.getRows(), layout.getColumns()))
      if (digit.owner == owner)
        rebuilt = rebuilt + getDigitValue(*this, b, digit) * digit.stride;
    result = result & index.equals(rebuilt);
  };
  require(Owner::Lane, getLane(b), tc::kLanesPerWarp);
  require(Owner::Warp, getWarp(b), getKernel().getComputeWarps());
  return result;
}

Int KernelContext::getSharedAddress(Emitter &b, Value offset) const {
  return Int(b, sharedBase) + offset;
}

Value KernelContext::getSharedPointer(Emitter &b, Value offset,
                                      NVVM::NVVMMemorySpace space) const {
  auto type =
      LLVM::LLVMPointerType::get(b.getContext(), llvm::to_underlying(space));
  return LLVM::IntToPtrOp::create(b, type, Value(getSharedAddress(b, offset)));
}

Value KernelContext::getPeerPointer(Emitter &b, Value offset,
                                    Value block) const {
  auto type = LLVM::LLVMPointerType::get(
      b.getContext(),
      llvm::to_underlying(NVVM::NVVMMemorySpace::SharedCluster));
  return NVVM::MapaOp::create(b, type, getSharedPointer(b, offset), block);
}

Value KernelContext::getSharedMemRef(Emitter &b, Value offset, int64_t size,
                                     Type element) const {
  auto type = MemRefType::get(
      {size}, element, MemRefLayoutAttrInterface(),
      cast<MemRefType>(sharedMemory.getType()).getMemorySpace());
  return memref::ViewOp::create(b, type, sharedMemory, Int(b, offset).toIndex(),
                                ValueRange());
}

void KernelContext::elect(Emitter &b, Operation *op,
                          function_ref<void()> body) const {
  Role role = Role::of(op);
  auto inOneLane = [&] {
    emitIf(b, NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()), body);
  };
  // A lone producer needs no index, which would take a register in all warps.
  if (role.index && role.warps == 1)
    return inOneLane();
  Int index = role.consumers > 1 ? getWarp(b) : getBlockWarp(b);
  emitIf(b, index.equals(role.firstWarp + getRoleNumber(op, 1) - 1), inOneLane);
}

Role Role::of(Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  auto roles = op->getParentOfType<RolesOp>();
  if (!roles)
    return {std::nullopt, 0, kernel.getBlockWarps()};
  while (op->getParentOp() != roles)
    op = op->getParentOp();
  int64_t index = op->getParentRegion()->getRegionNumber();
  return {index, llvm::sum_of(roles.getWarps().take_front(index)),
          roles.getWarps()[index], index == 0 ? kernel.getNumConsumers() : 1};
}

void tile::emitIf(Emitter &b, Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(scf::IfOp::create(b, condition).thenBlock());
  body();
}
