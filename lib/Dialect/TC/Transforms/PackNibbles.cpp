//===- PackNibbles.cpp - From i4 to bytes ---------------------------------===//
//
// An argument holds two i4 in a byte, in row-major order and the first in the
// low half. No kernel addresses half a byte, so this pass leaves only bytes:
//
//     packed along K    what Tensor Cores take, as an i8 factor of half the
//     size one to a byte     what everything else takes, and every intermediate
//     is
//
// A widened copy of an argument has its shape, so any view of the argument is
// the same view of the copy.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCPACKNIBBLES
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static bool holdsNibbles(Value value) {
  return isa<MemRefType>(value.getType()) &&
         getElementTypeOrSelf(value).isInteger(4);
}

static void retypeAsBytes(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  memref.setType(
      type.cloneWith(std::nullopt, IntegerType::get(type.getContext(), 8)));
}

/// Makes the region of `op` take and give each i4 in a byte.
static void widenRegion(GroupOp op) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  auto elements = llvm::to_vector_of<Value>(op.getBody()->getArguments());
  op.walk([&](LookupOp lookup) { elements.push_back(lookup); });
  for (Value element : elements) {
    if (!element.getType().isInteger(4))
      continue;
    b.setInsertionPointAfterValue(element);
    element.setType(b.getI8Type());
    if (auto argument = dyn_cast<BlockArgument>(element);
        argument && isFetched(argument)) {
      for (Operation *user : element.getUsers())
        if (isa<WindowOp>(user))
          user->getResult(0).setType(b.getI8Type());
      continue;
    }
    auto narrow = arith::TruncIOp::create(b, b.getI4Type(), element);
    element.replaceAllUsesExcept(narrow, narrow);
  }
  Operation *yield = op.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  for (OpOperand &operand : yield->getOpOperands())
    if (operand.get().getType().isInteger(4))
      operand.set(arith::ExtSIOp::create(b, b.getI8Type(), operand.get()));
}

/// A copy of a packed argument, with a byte for each element.
static Value widen(ImplicitLocOpBuilder &b, Value argument) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Int count(b, arith::ConstantIndexOp::create(b, 1));
  for (Value size : Strided::of(b, argument).sizes)
    count = count * size;
  Value pairs = count.ceilDiv(2);
  Value copy = memref::AllocOp::create(
      b, ArrayRef(getAsOpFoldResult(Value(Int(b, pairs) * 2))), b.getI8Type());

  // Each byte becomes one i16, so that neighbours write neighbours.
  auto type = MemRefType::get(getStaticValue(pairs), b.getI16Type());
  Value into = memref::ViewOp::create(
      b, type, copy, zero, type.hasStaticShape() ? ValueRange() : pairs);
  createGroupInto(b, into,
                  Mapped{Strided::dense(b, argument, pairs).build(b),
                         b.getDimIdentityMap()},
                  [&](ValueRange elements) -> Value {
                    Int byte = Int(b, elements[0]).to(b.getI16Type());
                    Int halves = (byte | byte << 4) & 0x0f0f;
                    // This fills the high half of a byte with its sign.
                    return halves | (halves & 0x0808) * 30;
                  });
  return copy;
}

/// The bytes of a packed view, if each holds neighbours along `k`.
static std::optional<Strided> getPairs(ImplicitLocOpBuilder &b, Strided view,
                                       size_t k) {
  SmallVector<Value> counts = view.getRowStarts(k);
  counts.push_back(view.sizes[k]);
  if (getStaticValue(view.strides[k]) != 1 ||
      Alignment::of(counts, 1).proven % 2 != 0)
    return std::nullopt;
  view.offset = Int(b, view.offset) / 2;
  view.sizes[k] = Int(b, view.sizes[k]) / 2;
  for (size_t dim : llvm::seq(view.getRank()))
    if (dim != k)
      view.strides[dim] = Int(b, view.strides[dim]) / 2;
  return view;
}

/// A copy of `wide` that is packed along `k`. An odd row ends with a zero.
static Strided pack(ImplicitLocOpBuilder &b, const Strided &wide, size_t k) {
  Int size(b, wide.sizes[k]), pairs = size / 2,
                              zero(b, arith::ConstantIndexOp::create(b, 0));
  Strided like = wide;
  like.sizes[k] = size.ceilDiv(2);
  Strided packed = allocatePadded(b, like, k);

  auto cut = [&](Strided view, Int first, Int count, int64_t step) {
    view.offset = first * view.strides[k] + view.offset;
    view.sizes[k] = count;
    view.strides[k] = Int(b, view.strides[k]) * step;
    return Mapped{view.build(b), b.getMultiDimIdentityMap(view.getRank())};
  };
  createGroupInto(b, cut(packed, zero, pairs, 1).value,
                  {cut(wide, zero, pairs, 2), cut(wide, zero + 1, pairs, 2)},
                  [&](ValueRange elements) -> Value {
                    return (Int(b, elements[0]) & 15) | Int(b, elements[1])
                                                            << 4;
                  });
  if (Int odd = size % 2; !isZeroInteger(Value(odd)))
    createGroupInto(
        b, cut(packed, pairs, odd, 1).value, cut(wide, pairs * 2, odd, 1),
        [&](ValueRange elements) -> Value { return Int(b, elements[0]) & 15; });
  return packed;
}

namespace {
class Packer {
public:
  /// `operands` of `op`, or of its members, held i4 and hold i8 by now.
  void rewrite(GroupOp op, ArrayRef<OpOperand *> operands) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    // A byte must not straddle two groups, so those are multiplied as i8.
    Gemm gemm(op);
    SmallVector<OpOperand *> packed;
    for (unsigned index :
         llvm::seq(gemm && gemm.getGroups() == 1 ? gemm.getNumOperands() : 0))
      if (BlockArgument element = gemm.getElement(index))
        packed.push_back(&op.getInsMutable()[element.getArgNumber()]);
    bool hasNibbles =
        !packed.empty() && llvm::is_contained(operands, packed.front());
    for (OpOperand *operand : operands)
      if (!hasNibbles || !llvm::is_contained(packed, operand))
        operand->set(getWide(b, Strided::of(b, operand->get())).build(b));
    if (hasNibbles)
      packOperands(b, gemm);
  }

private:
  /// Pairs of i4 run along a dimension of their own, of half the size.
  void packOperands(ImplicitLocOpBuilder &b, const Gemm &gemm) {
    GroupOp op = gemm.getGroup();
    WindowOp window = gemm.getWindow();
    auto halve = [&](unsigned dim) {
      Value size = getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                                   op.getMixedSizes()[dim]);
      return addDim(op, Value(Int(b, size).ceilDiv(2)));
    };
    auto withLast = [](ArrayRef<int64_t> dims, int64_t last) {
      SmallVector<int64_t> all(dims);
      all.back() = last;
      return all;
    };
    unsigned depth = halve(gemm.getDepthDim()),
             channels = window ? halve(window.getAlong().back()) : depth;
    for (unsigned index : llvm::seq(gemm.getNumOperands())) {
      Mapped operand = gemm.getInput(index);
      size_t k = gemm.getDepthPosition(index);
      operand.value = getPacked(b, gemm, index, k).build(b);
      operand.map =
          operand.map.replace(operand.map.getResult(k),
                              b.getAffineDimExpr(index == 0 ? channels : depth),
                              op.getNumDims(), 0);
      gemm.setInput(index, operand);
    }
    if (window) {
      window.setAlong(withLast(window.getAlong(), channels));
      SmallVector<int64_t> onto(window.getOnto());
      llvm::replace(onto, int64_t{window.getChannelDim()}, int64_t{depth});
      window.setOnto(onto);
    }
    for (ContractOp sum : gemm.getContractions()) {
      sum.setAlong(withLast(sum.getAlong(), depth));
      sum.setNibbles(true);
    }
    simplify(op);
  }

  Strided getPacked(ImplicitLocOpBuilder &b, const Gemm &gemm, unsigned index,
                    size_t k) {
    Strided view = Strided::of(b, gemm.getInput(index).value);
    if (isPacked(view)) {
      if (std::optional<Strided> pairs = getPairs(b, view, k))
        return *pairs;
      emitRemark(b.getLoc())
          << (gemm.getWindow() ? std::array{"the image", "the filter"}
                               : std::array{"A", "B"})[index != 0]
          << " is widened and packed again, because its bytes are not known to "
             "hold pairs along K; that costs up to three more launches";
    }
    return pack(b, getWide(b, view), k);
  }

  static bool isPacked(const Strided &view) {
    return isa<BlockArgument>(view.base);
  }

  Strided getWide(ImplicitLocOpBuilder &b, Strided view) {
    if (!isPacked(view))
      return view;
    Value &copy = copies[view.base];
    if (!copy) {
      // Outside any loop or branch, so that all later ops can use it.
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(view.base.getParentBlock()->findAncestorOpInBlock(
          *b.getInsertionPoint()));
      copy = widen(b, view.base);
    }
    view.base = copy;
    return view;
  }

  DenseMap<Value, Value> copies;
};
} // namespace

static LogicalResult packNibbles(func::FuncOp function) {
  auto memrefs = llvm::to_vector_of<Value>(
      llvm::make_filter_range(function.getArguments(), holdsNibbles));
  for (Value argument : memrefs)
    if (function.getArgAttr(cast<BlockArgument>(argument).getArgNumber(),
                            kResultAttrName))
      return function.emitOpError(
          "cannot return a tensor of i4; extend it to i8");

  llvm::MapVector<GroupOp, SmallVector<OpOperand *>> operands;
  function.walk([&](Operation *op) {
    llvm::append_range(memrefs,
                       llvm::make_filter_range(op->getResults(), holdsNibbles));
    auto group = dyn_cast<GroupOp>(op);
    if (!group)
      return;
    widenRegion(group);
    group->walk([&](Operation *user) {
      for (OpOperand &operand : user->getOpOperands())
        if (holdsNibbles(operand.get()))
          operands[group].push_back(&operand);
    });
  });
  llvm::for_each(memrefs, retypeAsBytes);
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(),
                                     function.getResultTypes()));

  Packer packer;
  for (auto &[group, own] : operands)
    packer.rewrite(group, own);
  return success();
}

namespace {
struct PackNibbles : tc::impl::TCPackNibblesBase<PackNibbles> {
  void runOnOperation() override {
    // Only a function that was on tensors has a signature yet.
    if (getOperation()->hasAttr(kSignatureAttrName) &&
        !getOperation().isExternal() && failed(packNibbles(getOperation())))
      signalPassFailure();
  }
};
} // namespace
