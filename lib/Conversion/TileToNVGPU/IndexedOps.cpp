//===- IndexedOps.cpp - Positions, gathers and scatters -------------------===//

#include "GlobalAccess.h"
#include "InlinePtx.h"
#include "Lowering.h"
#include "Registers.h"
#include "SharedAccess.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tile;

/// The thread's registers, row by row. Neighbours then tend to share their
/// mask, and LLVM joins their branches.
static SmallVector<int64_t> getRegistersByRow(LayoutAttr layout) {
  auto registers = llvm::to_vector(llvm::seq(layout.getCount(Owner::Register)));
  llvm::sort(registers, [&](int64_t a, int64_t b) {
    return layout.getCoord(a) < layout.getCoord(b);
  });
  return registers;
}

/// The elements that one offset of `op` names.
template <typename OpT>
static VectorType getGroupType(OpT op) {
  return VectorType::get(std::ssize(op.getValues()),
                         getTileElementType(op.getMemory().getType()));
}

static int64_t getBytes(VectorType group) {
  return group.getNumElements() * getElementBytes(group);
}

namespace {
struct LowerIota : TilePattern<IotaOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, IotaOp op, Adaptor) const override {
    LayoutAttr layout = getLayout(op.getType());
    Int thread = context.getThreadCoord(b, layout)[op.getDim()];
    // LLVM would hoist the positions out of a rare branch, into registers that
    // the MMAs beside it need.
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
        branch && branch.getNumResults() > 0 &&
        !branch->getBlock()->getOps<MmaOp>().empty())
      thread = Int(b, pin(b, Value(thread)).front());
    SmallVector<Value> elements;
    for (int64_t reg : llvm::seq(layout.getCount(Owner::Register)))
      elements.push_back(thread + layout.getCoord(reg)[op.getDim()]);
    return {elements};
  }
};

struct LowerConcat : TilePattern<ConcatOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ConcatOp op, Adaptor adaptor) const override {
    LayoutAttr whole = getLayout(op.getType()),
               part = getLayout(op.getFirst().getType());
    std::array parts{unpack(b, adaptor.getFirst()),
                     unpack(b, adaptor.getSecond())};
    int64_t size = part.getShape()[op.getDim()];
    SmallVector<Value> elements;
    for (int64_t reg : llvm::seq(whole.getCount(Owner::Register))) {
      Coord coord = whole.getCoord(reg);
      int64_t &at = coord[op.getDim()];
      int64_t which = op.getInterleaved() ? std::exchange(at, at / 2) % 2
                                          : std::exchange(at, at % size) / size;
      elements.push_back(parts[which][part.getRegister(coord)]);
    }
    return {pack(b, elements, op.getType())};
  }
};

struct LowerLookup : TilePattern<LookupOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, LookupOp op, Adaptor adaptor) const override {
    return {lookUp(b, op, adaptor.getIndices())};
  }
};

struct LowerAssert : TilePattern<AssertOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, AssertOp op, Adaptor adaptor) const override {
    Int holds(b, arith::ConstantIntOp::create(b, 1, 1));
    for (Value element : adaptor.getCondition())
      holds = holds & element;
    // Many threads may store at once, and the host reads the word meanwhile.
    emitIf(b, holds.equals(0), [&] {
      Int address(
          b, memref::ExtractAlignedPointerAsIndexOp::create(b, op.getFlag()));
      Value pointer = LLVM::IntToPtrOp::create(
          b,
          LLVM::LLVMPointerType::get(
              b.getContext(),
              static_cast<unsigned>(NVVM::NVVMMemorySpace::Global)),
          Value(address.toI64()));
      LLVM::StoreOp::create(b, Int::i32(b, 1), pointer, sizeof(int32_t))
          .setOrdering(LLVM::AtomicOrdering::monotonic);
    });
    return {};
  }
};

struct LowerSwapDims : TilePattern<SwapDimsOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &, SwapDimsOp, Adaptor adaptor) const override {
    return {adaptor.getSource()};
  }
};

struct LowerReadPeer : TilePattern<ReadPeerOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ReadPeerOp op, Adaptor adaptor) const override {
    LayoutAttr layout = getLayout(op.getType());
    BufferType buffer = op.getBuffer().getType();
    int64_t width = std::gcd(layout.getVectorWidth(1),
                             tc::kVectorBytes / getElementBytes(buffer));
    auto type = VectorType::get(width, buffer.getElementType());
    auto [row, column] = context.getThreadCoord(b, layout);
    BufferAddresses addresses(b, buffer, Int::i32(b, 0),
                              {row + op.getRow(), column});

    Value start =
        context.getPeerPointer(b, adaptor.getBuffer().front(), op.getBlock());
    SmallVector<Value> vectors;
    for (int64_t reg = 0; reg < layout.getCount(Owner::Register); reg += width)
      vectors.push_back(LLVM::LoadOp::create(
          b, type,
          LLVM::GEPOp::create(b, start.getType(), b.getI8Type(), start,
                              Value(addresses.at(layout.getCoord(reg)))),
          getBytes(type)));
    return {pack(b, unpack(b, vectors), op.getType())};
  }
};

struct LowerGather : TilePattern<GatherOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, GatherOp op, Adaptor adaptor) const override {
    VectorType group = getGroupType(op);
    auto load = [&](int64_t reg) -> Value {
      Int groups(b, adaptor.getOffsets()[reg]);
      if (auto view = op.getMemory().getDefiningOp<ViewOp>()) {
        auto [elements, first] = flatten(b, view);
        return loadVector(b, group, elements,
                          groups * group.getNumElements() + first);
      }
      Int offset = groups * getBytes(group) + adaptor.getMemory().front();
      Value pointer =
          op.getBlock()
              ? context.getPeerPointer(b, offset, adaptor.getBlock()[reg])
              : context.getSharedPointer(b, offset);
      return LLVM::LoadOp::create(b, group, pointer, getBytes(group));
    };
    auto loadOrZero = [&](int64_t reg) -> Value {
      auto guard = scf::IfOp::create(b, group, adaptor.getMask()[reg],
                                     /*withElseRegion=*/true);
      OpBuilder::InsertionGuard restore(b);
      b.setInsertionPointToStart(guard.thenBlock());
      scf::YieldOp::create(b, load(reg));
      b.setInsertionPointToStart(guard.elseBlock());
      scf::YieldOp::create(
          b, arith::ConstantOp::create(b, b.getZeroAttr(group)).getResult());
      return guard.getResult(0);
    };

    Results results(op.getNumResults(),
                    SmallVector<Value>(adaptor.getOffsets().size()));
    for (int64_t reg : getRegistersByRow(getLayout(op.getOffsets().getType())))
      for (auto [tile, element] : llvm::zip(
               results, unpack(b, op.getMask() ? loadOrZero(reg) : load(reg))))
        tile[reg] = element;
    for (auto [tile, type] : llvm::zip(results, op.getResultTypes()))
      tile = pack(b, tile, type);
    return results;
  }
};

struct LowerScatter : TilePattern<ScatterOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, ScatterOp op, Adaptor adaptor) const override {
    int64_t bytes = getBytes(getGroupType(op));
    LayoutAttr layout = getLayout(op.getOffsets().getType());
    auto tiles =
        llvm::map_to_vector(adaptor.getValues(),
                            [&](ValueRange words) { return unpack(b, words); });
    Int holds = context.isFirstHolder(b, layout);
    for (int64_t reg : getRegistersByRow(layout)) {
      Value group =
          makeVector(b, llvm::map_to_vector(tiles, [&](ArrayRef<Value> tile) {
                       return tile[reg];
                     }));
      Int groups(b, adaptor.getOffsets()[reg]);
      // Some lane nearly always stores. LLVM would otherwise move the store to
      // the top of its loop, away from where the other lanes wait.
      Value stores = holds;
      if (op.getMask())
        stores = LLVM::ExpectOp::create(b, holds & adaptor.getMask()[reg],
                                        arith::ConstantIntOp::create(b, 1, 1));
      emitIf(b, stores, [&] {
        if (auto view = op.getMemory().getDefiningOp<ViewOp>()) {
          auto [elements, first] = flatten(b, view);
          return storeVector(b, group, elements,
                             groups * std::ssize(tiles) + first);
        }
        LLVM::StoreOp::create(
            b, group,
            context.getSharedPointer(b, groups * bytes +
                                            adaptor.getMemory().front()),
            bytes);
      });
    }
    return {};
  }
};

struct LowerWhere : OpConversionPattern<WhereOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(WhereOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto branch =
        scf::IfOp::create(rewriter, op.getLoc(), adaptor.getMask().front());
    rewriter.inlineBlockBefore(op.getBody(), branch.thenYield());
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

void tile::populateIndexedPatterns(const TypeConverter &converter,
                                   const KernelContext &context,
                                   RewritePatternSet &patterns) {
  patterns.add<LowerIota, LowerConcat, LowerSwapDims, LowerReadPeer,
               LowerLookup, LowerAssert, LowerGather, LowerScatter>(converter,
                                                                    context);
  patterns.add<LowerWhere>(converter, patterns.getContext());
}
