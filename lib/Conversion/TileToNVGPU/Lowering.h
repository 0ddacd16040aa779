//===- Lowering.h - What the patterns share ---------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_LOWERING_H
#define TC_LIB_CONVERSION_TILETONVGPU_LOWERING_H

#include "StagedSlot.h"
#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tile {

using Emitter = ImplicitLocOpBuilder;

/// Where one end of a ring stands. Both are `i32` variables, which LLVM moves
/// into registers, so that no loop needs to carry them by hand.
struct Cursor {
  Value slot, parity;
};

struct RingCursors {
  Cursor produce, wait, release;
  /// Present if the ring is filled through registers.
  std::optional<StagedSlot> staged;
};

/// The kernel that is being lowered, and the values made once at its entry.
class KernelContext {
public:
  /// Emits those values at `b`. `sharedMemory` is all of it, as bytes.
  KernelContext(Emitter &b, KernelOp kernel, Value sharedMemory);

  const tc::Chip &getChip() const { return chip; }
  KernelOp getKernel() const { return kernel; }
  Int getLane(Emitter &b) const { return {b, lane}; }
  /// The index of a computing warp in its ping-pong consumer, and of any warp
  /// in the block.
  Int getWarp(Emitter &b) const;
  Int getBlockWarp(Emitter &b) const { return {b, warp}; }
  Int getConsumer(Emitter &b) const;
  RingCursors getCursors(RingOp ring) const { return cursors.at(ring); }

  /// The row and column of the first register in `layout` of this thread, or of
  /// its warp's lane 0.
  std::array<Int, 2> getThreadCoord(Emitter &b, LayoutAttr layout,
                                    bool withLane = true) const;
  /// Whether this thread holds the first copy of its elements.
  Int isFirstHolder(Emitter &b, LayoutAttr layout) const;

  /// A byte offset in shared memory, as an address, a pointer or a `memref`.
  Int getSharedAddress(Emitter &b, Value offset) const;
  Value getSharedPointer(
      Emitter &b, Value offset,
      NVVM::NVVMMemorySpace space = NVVM::NVVMMemorySpace::Shared) const;
  Value getSharedMemRef(Emitter &b, Value offset, int64_t size,
                        Type element) const;

  /// That pointer as it is seen in the block of the cluster with rank `block`.
  Value getPeerPointer(Emitter &b, Value offset, Value block) const;

  /// Emits `body` for one thread of the role or consumer that holds `op`,
  /// always the same.
  void elect(Emitter &b, Operation *op, function_ref<void()> body) const;

private:
  KernelOp kernel;
  const tc::Chip &chip;
  int64_t consumers;
  Value sharedMemory, sharedBase, lane, warp;
  DenseMap<Operation *, RingCursors> cursors;
};

/// The warps that run an op.
struct Role {
  /// Empty outside `tile.roles`.
  std::optional<int64_t> index;
  int64_t firstWarp, warps;
  /// How many ping-pong consumers the warps form.
  int64_t consumers = 1;

  static Role of(Operation *op);
};

/// Emits `body` under `condition`, with no branch if that is constant.
void emitIf(Emitter &b, Value condition, function_ref<void()> body);

/// The base of the patterns. `lower` sees each operand as the values of one
/// thread, and appends those of each result.
template <typename OpT>
class TilePattern : public OpConversionPattern<OpT> {
public:
  using Adaptor = typename OpConversionPattern<OpT>::OneToNOpAdaptor;
  using Results = SmallVector<SmallVector<Value>>;

  TilePattern(const TypeConverter &converter, const KernelContext &context)
      : OpConversionPattern<OpT>(converter, context.getKernel().getContext()),
        context(context) {}

  LogicalResult
  matchAndRewrite(OpT op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const final {
    if (!accepts(op))
      return failure();
    Emitter b(op.getLoc(), rewriter);
    rewriter.replaceOpWithMultiple(op, lower(b, op, adaptor));
    return success();
  }

protected:
  virtual bool accepts(OpT) const { return true; }
  virtual Results lower(Emitter &b, OpT op, Adaptor adaptor) const = 0;

  const KernelContext &context;
};

/// Resets the cursors of `ring`, and initialises its mbarriers.
void emitRingSetup(Emitter &b, const KernelContext &context, RingOp ring);

/// Each file of this library adds its patterns with one of these.
using PopulatePatterns = void(const TypeConverter &, const KernelContext &,
                              RewritePatternSet &);
PopulatePatterns populateRegisterPatterns, populateMemoryPatterns,
    populateIndexedPatterns, populateReductionPatterns,
    populateReplaceNansPatterns, populateSyncPatterns, populateRingPatterns,
    populateMmaSyncPatterns, populateWgmmaPatterns;

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_LOWERING_H
