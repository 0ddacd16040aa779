//===- Wgmma.cpp - Products by wgmma --------------------------------------===//
//
// This builds `nvvm` ops with its own descriptors. `nvgpu.warpgroup.mma` steps
// them correctly for one layout only, and cannot keep a group in flight.
//
//===----------------------------------------------------------------------===//

#include "BasicBlocks.h"
#include "InlinePtx.h"
#include "Registers.h"
#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

using namespace mlir;
using namespace mlir::tile;

static constexpr int64_t kWgmmaRows = tc::kWarpsPerWarpgroup * kMmaAtom[0];

namespace {
/// The descriptors of an operand in shared memory. All their fields count 16
/// bytes: the address at bit 0, the leading offset at 16, and the stride offset
/// at 32. The swizzle is at bit 62.
class Descriptors {
public:
  /// Operand 0 is A and 1 is B. The warpgroup takes the `share`th run of
  /// `extent` along M or N.
  Descriptors(Emitter &b, const KernelContext &context, int operand,
              BufferType type, Value base, Int share, int64_t extent)
      : b(b), type(type), transposed(type.getLayout().getMinor() == operand) {
    SharedAttr layout = type.getLayout();
    int64_t leading = type.getShape()[layout.getMajor()] * layout.getSwizzle();
    int64_t stride = kSwizzleRows * layout.getSwizzle();
    // Without a swizzle the leading offset always runs along K.
    if (transposed && layout.getSwizzle() == tc::kVectorBytes)
      std::swap(leading, stride);
    // 1 is 128 bytes, 2 is 64, 3 is 32, and 0 is none.
    uint64_t swizzle = (8 - llvm::Log2_64(layout.getSwizzle())) % 4;
    high = static_cast<int64_t>(swizzle << 62 |
                                static_cast<uint64_t>(stride >> 4) << 32);

    // An address also names its block of the cluster, above bit 18.
    Coord run{0, 0};
    run[operand] = extent;
    Int fixed = (context.getSharedAddress(b, Int::i32(b, 0)) & 0x3FFFF) +
                share * type.getUnswizzledOffset(run);
    low = (fixed >> 4) + (leading >> 4 << 16) + (Int(b, base) >> 4);
  }

  Value at(Coord corner) const {
    return (Int(b, low) + (type.getUnswizzledOffset(corner) >> 4)).toI64() |
           high;
  }
  /// Whether M or N is the minor dimension, and not K.
  bool isTransposed() const { return transposed; }

private:
  Emitter &b;
  BufferType type;
  bool transposed;
  Value low;
  int64_t high;
};
} // namespace

static NVVM::WGMMATypes getWgmmaType(MmaOp op, unsigned operand) {
  return *NVVM::symbolizeWGMMATypes(getPtxType(op, operand));
}

/// Whether the accumulator may belong to an MMA that is still in flight.
static bool mayBePending(MmaOp op) {
  Operation *source = op.getAcc().getDefiningOp();
  auto previous = dyn_cast_if_present<MmaOp>(source);
  // What a loop carries is in flight only if the step does not wait for it.
  if (!source)
    return op.getAsync() &&
           llvm::none_of(op->getUsers(), llvm::IsaPred<MmaWaitOp>);
  return op.getAsync() && previous && previous.getAsync();
}

static bool startsFromZero(MmaOp op) {
  return op.getPromote() || matchPattern(op.getAcc(), m_PosZeroFloat()) ||
         matchPattern(op.getAcc(), m_Zero());
}

/// The address of a buffer that `op` reads. If a loop never changes it, LLVM
/// would keep the descriptors of all its steps along K in registers.
static Value getBase(Emitter &b, MmaOp op, Value buffer, Value address) {
  return buffer.getParentBlock() == op->getBlock() ? address
                                                   : pin(b, address).front();
}

namespace {
/// The instructions of one `tile.mma`. A slab is the part of the accumulator
/// that one of them covers: 64 rows of the warpgroup's columns.
class Slabs {
public:
  Slabs(Emitter &b, const KernelContext &context, MmaOp op,
        ValueRange lhsValues, Value rhsBase)
      : b(b), op(op), warps(context.getKernel().getWarpGrid()),
        columns(getTileShape(op.getType())[1] / warps[1]),
        rhs(b, context, 1, cast<BufferType>(op.getB().getType()),
            getBase(b, op, op.getB(), rhsBase),
            context.getWarp(b) / warps[0] % warps[1], columns) {
    if (auto buffer = dyn_cast<BufferType>(op.getA().getType()))
      lhs.emplace(
          b, context, 0, buffer, getBase(b, op, op.getA(), lhsValues.front()),
          context.getWarp(b) % warps[0] / tc::kWarpsPerWarpgroup, kWgmmaRows);
    else
      lhsWords = pin(b, bitcastToI32(b, lhsValues));
  }

  /// The registers of one slab.
  int64_t getSize() const { return kMmaAtom[0] * columns / tc::kLanesPerWarp; }

  /// Starts the MMAs of the slab of `acc` that begins at register `first`.
  SmallVector<Value> start(ValueRange acc, int64_t first) {
    auto shape = NVVM::MMAShapeAttr::get(b.getContext(), kWgmmaRows, columns,
                                         op.getStepK());
    int64_t m = getLayout(op.getType()).getCoord(first)[0],
            half = op.getStepK() / 2;
    int64_t n = getFirstColumn(op).value_or(0);
    SmallVector<Value> slab(acc.slice(first, getSize()));
    // The first instruction can overwrite the registers without reading them.
    if (startsFromZero(op))
      slab.assign(slab.size(),
                  LLVM::UndefOp::create(b, slab.front().getType()));
    Value packed = lhs ? packStruct(b, slab) : Value();
    for (int64_t k = 0; k < op.getK(); k += op.getStepK()) {
      bool accumulate = k > 0 || !startsFromZero(op);
      if (!lhs) {
        auto a = getWordsAt(lhsWords, op.getA().getType(), {m, k},
                            {{0, 0}, {8, 0}, {0, half}, {8, half}});
        slab = emitWgmmaFromRegisters(b, op, shape, a, rhs.at({k, n}),
                                      rhs.isTransposed(), slab, accumulate);
        continue;
      }
      using enum NVVM::MMALayout;
      packed = NVVM::WgmmaMmaAsyncOp::create(
          b, packed.getType(), packed, lhs->at({m, k}), rhs.at({k, n}), shape,
          getWgmmaType(op, 0), getWgmmaType(op, 1), getWgmmaType(op, 2),
          accumulate ? NVVM::WGMMAScaleOut::one : NVVM::WGMMAScaleOut::zero,
          NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
          lhs->isTransposed() ? col : row, rhs.isTransposed() ? row : col,
          NVVM::MMAIntOverflowAttr());
    }
    return lhs ? unpackStruct(b, packed) : slab;
  }

private:
  Emitter &b;
  MmaOp op;
  Coord warps;
  int64_t columns;
  Descriptors rhs;
  std::optional<Descriptors> lhs;
  SmallVector<Value> lhsWords;
};
} // namespace

/// Each slab is added before the next starts, so only one needs registers. The
/// other warpgroup keeps the Tensor Cores busy meanwhile.
static SmallVector<Value> emitPromoted(Emitter &b, Slabs &slabs,
                                       ValueRange acc) {
  SmallVector<Value> totals;
  for (int64_t first = 0; first < std::ssize(acc); first += slabs.getSize()) {
    NVVM::WgmmaFenceAlignedOp::create(b);
    SmallVector<Value> slab = slabs.start(acc, first);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
    slab = pin(b, slab);
    for (auto [sum, total] : llvm::zip(slab, acc.drop_front(first)))
      sum = arith::AddFOp::create(b, total, sum);
    totals.append(pin(b, slab));
  }
  return totals;
}

namespace {
struct LowerWgmma : TilePattern<MmaOp> {
  using TilePattern::TilePattern;

  bool accepts(MmaOp op) const override { return usesWgmma(op); }

  Results lower(Emitter &b, MmaOp op, Adaptor adaptor) const override {
    Slabs slabs(b, context, op, adaptor.getA(), adaptor.getB().front());
    SmallVector<Value> acc(adaptor.getAcc());
    if (op.getPromote())
      return {emitPromoted(b, slabs, acc)};
    if (!startsFromZero(op) && !mayBePending(op))
      acc = pin(b, acc);

    NVVM::WgmmaFenceAlignedOp::create(b);
    for (int64_t first = 0; first < std::ssize(acc); first += slabs.getSize())
      llvm::copy(slabs.start(acc, first), acc.begin() + first);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    if (op.getAsync())
      return {acc};
    NVVM::WgmmaWaitGroupSyncOp::create(b, 0);
    return {pin(b, acc)};
  }
};

struct LowerMmaWait : TilePattern<MmaWaitOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, MmaWaitOp op, Adaptor adaptor) const override {
    // ptxas hoists a wait to the top of its basic block, above the work that
    // was to run beside the MMAs.
    if (op.getAfterWork())
      endBasicBlock(b);
    NVVM::WgmmaWaitGroupSyncOp::create(b, op.getPending());
    return llvm::map_to_vector(adaptor.getAccs(),
                               [&](ValueRange acc) { return pin(b, acc); });
  }
};
} // namespace

void tile::populateWgmmaPatterns(const TypeConverter &converter,
                                 const KernelContext &context,
                                 RewritePatternSet &patterns) {
  patterns.add<LowerWgmma, LowerMmaWait>(converter, context);
}
