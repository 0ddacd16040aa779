//===- Registers.cpp - One thread's part of a tile ------------------------===//

#include "Registers.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tile;

static int64_t getNumElements(Type tile) {
  return getLayout(tile).getCount(Owner::Register);
}

int64_t tile::getPacking(Type tile) {
  unsigned bits = getTileElementType(tile).getIntOrFloatBitWidth();
  return bits == 8 || bits == 16
             ? std::gcd<int64_t>(32 / bits, getNumElements(tile))
             : 1;
}

SmallVector<Type> tile::getWordTypes(Type tile) {
  int64_t packing = getPacking(tile);
  Type element = getTileElementType(tile);
  return SmallVector<Type>(getNumElements(tile) / packing,
                           packing == 1 ? element
                                        : VectorType::get(packing, element));
}

SmallVector<Value> tile::unpack(Emitter &b, ValueRange words) {
  SmallVector<Value> elements;
  for (Value word : words) {
    if (auto made = word.getDefiningOp<vector::FromElementsOp>())
      llvm::append_range(elements, made.getElements());
    else if (isa<VectorType>(word.getType()))
      llvm::append_range(elements,
                         vector::ToElementsOp::create(b, word).getElements());
    else
      elements.push_back(word);
  }
  return elements;
}

Value tile::makeVector(Emitter &b, ValueRange elements) {
  auto type = VectorType::get(std::ssize(elements), elements.front().getType());
  return b.createOrFold<vector::FromElementsOp>(type, elements);
}

SmallVector<Value> tile::pack(Emitter &b, ValueRange elements, Type tile) {
  int64_t packing = getPacking(tile);
  if (packing == 1)
    return elements;
  SmallVector<Value> words;
  for (; !elements.empty(); elements = elements.drop_front(packing))
    words.push_back(makeVector(b, elements.take_front(packing)));
  return words;
}

static llvm::Align getAlignment(VectorType type) {
  return llvm::Align(type.getNumElements() * getElementBytes(type));
}

Value tile::loadVector(Emitter &b, VectorType type, Value memref, Int index) {
  return vector::LoadOp::create(b, type, memref, Value(index.toIndex()),
                                /*nontemporal=*/false, getAlignment(type));
}

void tile::storeVector(Emitter &b, Value vector, Value memref, Int index) {
  vector::StoreOp::create(b, vector, memref, Value(index.toIndex()),
                          /*nontemporal=*/false,
                          getAlignment(cast<VectorType>(vector.getType())));
}

Value tile::packStruct(Emitter &b, ValueRange fields) {
  Value result = LLVM::PoisonOp::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(),
                                          llvm::to_vector(fields.getTypes())));
  for (auto [index, field] : llvm::enumerate(fields))
    result = LLVM::InsertValueOp::create(b, result, field,
                                         static_cast<int64_t>(index));
  return result;
}

SmallVector<Value> tile::unpackStruct(Emitter &b, Value structure) {
  int64_t count =
      std::ssize(cast<LLVM::LLVMStructType>(structure.getType()).getBody());
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t index) -> Value {
    return LLVM::ExtractValueOp::create(b, structure, index);
  });
}

SmallVector<Value> tile::bitcastToI32(Emitter &b, ValueRange words) {
  return llvm::map_to_vector(words, [&](Value word) -> Value {
    if (!isa<VectorType>(word.getType()))
      return b.createOrFold<arith::BitcastOp>(b.getI32Type(), word);
    return unpack(b, b.createOrFold<vector::BitCastOp>(
                         VectorType::get(1, b.getI32Type()), word))[0];
  });
}

SmallVector<Value> tile::getWordsAt(ValueRange words, Type tile, Coord origin,
                                    ArrayRef<Coord> offsets) {
  return llvm::map_to_vector(offsets, [&](Coord offset) -> Value {
    return words[getLayout(tile).getRegister(origin + offset) /
                 getPacking(tile)];
  });
}

SmallVector<Value> tile::roundToTf32(Emitter &b, const tc::Chip &chip,
                                     ValueRange values) {
  // Ties go to even only on the chips whose TMA rounds that way too.
  auto mode =
      chip.hasTma ? NVVM::FPRoundingMode::RN : NVVM::FPRoundingMode::RNA;
  return llvm::map_to_vector(values, [&](Value value) -> Value {
    return arith::BitcastOp::create(
        b, b.getF32Type(),
        NVVM::ConvertFloatToTF32Op::create(b, b.getI32Type(), value, mode));
  });
}

static SmallVector<Value> splat(Emitter &b, Value scalar, Type tile) {
  int64_t packing = getPacking(tile);
  Value word = pack(b, SmallVector<Value>(packing, scalar), tile).front();
  return SmallVector<Value>(getNumElements(tile) / packing, word);
}

namespace {
struct LowerConstant : TilePattern<arith::ConstantOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, arith::ConstantOp op, Adaptor) const override {
    auto value =
        cast<SplatElementsAttr>(op.getValue()).getSplatValue<TypedAttr>();
    return {splat(b, arith::ConstantOp::create(b, value), op.getType())};
  }
};

struct LowerSplat : TilePattern<tensor::SplatOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, tensor::SplatOp op,
                Adaptor adaptor) const override {
    return {splat(b, adaptor.getInput().front(), op.getType())};
  }
};

struct LowerSlice : TilePattern<SliceOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, SliceOp op, Adaptor adaptor) const override {
    LayoutAttr whole = getLayout(op.getSource().getType()),
               piece = getLayout(op.getType());
    Coord origin{op.getOffsets()[0], op.getOffsets()[1]};
    SmallVector<Value> source = unpack(b, adaptor.getSource()), elements;
    for (int64_t reg : llvm::seq(getNumElements(op.getType())))
      elements.push_back(
          source[whole.getRegister(origin + piece.getCoord(reg))]);
    return {pack(b, elements, op.getType())};
  }
};

/// Each thread has all that it needs for a broadcast or a local relayout.
template <typename OpT>
struct LowerLocalMove : TilePattern<OpT> {
  using TilePattern<OpT>::TilePattern;
  typename TilePattern<OpT>::Results
  lower(Emitter &b, OpT op,
        typename TilePattern<OpT>::Adaptor adaptor) const override {
    LayoutAttr from = getLayout(op.getSource().getType()),
               to = getLayout(op.getType());
    auto [rows, columns] = from.getShape();
    SmallVector<Value> source = unpack(b, adaptor.getSource()), elements;
    for (int64_t reg : llvm::seq(getNumElements(op.getType()))) {
      auto [row, column] = to.getCoord(reg);
      elements.push_back(
          source[from.getRegister({row % rows, column % columns})]);
    }
    return {pack(b, elements, op.getType())};
  }
};

struct LowerReshape : TilePattern<ReshapeOp> {
  using TilePattern::TilePattern;
  Results lower(Emitter &, ReshapeOp, Adaptor adaptor) const override {
    return {adaptor.getSource()};
  }
};

struct LowerRoundTf32 : TilePattern<RoundTf32Op> {
  using TilePattern::TilePattern;
  Results lower(Emitter &b, RoundTf32Op, Adaptor adaptor) const override {
    return {roundToTf32(b, context.getChip(), adaptor.getSource())};
  }
};

/// Repeats any elementwise op for each of the thread's elements.
struct LowerElementwise : OpTraitConversionPattern<OpTrait::Elementwise> {
  using OpTraitConversionPattern::OpTraitConversionPattern;

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<ValueRange> words,
                  ConversionPatternRewriter &rewriter) const override {
    if (isa<TileDialect>(op->getDialect()))
      return failure();
    Emitter b(op->getLoc(), rewriter);
    auto operands = llvm::map_to_vector(
        words, [&](ValueRange range) { return unpack(b, range); });
    auto types = llvm::map_to_vector(op->getResultTypes(), getTileElementType);
    NamedAttrList attributes(op->getAttrDictionary());

    SmallVector<SmallVector<Value>> results(op->getNumResults());
    for (int64_t reg : llvm::seq(getNumElements(op->getResult(0).getType()))) {
      // The condition of a select may be one scalar.
      auto scalars = llvm::map_to_vector(
          operands, [&](ArrayRef<Value> all) { return all[reg % all.size()]; });
      Operation *scalar =
          rewriter.create(op->getLoc(), op->getName().getIdentifier(), scalars,
                          types, attributes.getAttrs());
      for (auto [elements, result] : llvm::zip(results, scalar->getResults()))
        elements.push_back(result);
    }
    for (auto [elements, type] : llvm::zip(results, op->getResultTypes()))
      elements = pack(b, elements, type);
    rewriter.replaceOpWithMultiple(op, std::move(results));
    return success();
  }
};
} // namespace

void tile::populateRegisterPatterns(const TypeConverter &converter,
                                    const KernelContext &context,
                                    RewritePatternSet &patterns) {
  patterns
      .add<LowerConstant, LowerSplat, LowerSlice, LowerLocalMove<BroadcastOp>,
           LowerLocalMove<RelayoutOp>, LowerReshape, LowerRoundTf32>(converter,
                                                                     context);
  patterns.add<LowerElementwise>(converter, patterns.getContext());
}
