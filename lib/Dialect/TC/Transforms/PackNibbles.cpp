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
#include "tc/Dialect/TC/Utils/Fused.h"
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
static void widenRegion(FusedOp op) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
  auto elements = llvm::to_vector_of<Value>(op.getBody()->getArguments());
  op.walk([&](LookupOp lookup) { elements.push_back(lookup); });
  for (Value element : elements) {
    if (!element.getType().isInteger(4))
      continue;
    b.setInsertionPointAfterValue(element);
    element.setType(b.getI8Type());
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
  createFusedInto(b, into,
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
  createFusedInto(b, cut(packed, zero, pairs, 1).value,
                  {cut(wide, zero, pairs, 2), cut(wide, zero + 1, pairs, 2)},
                  [&](ValueRange elements) -> Value {
                    return (Int(b, elements[0]) & 15) | Int(b, elements[1])
                                                            << 4;
                  });
  if (Int odd = size % 2; !isZeroInteger(Value(odd)))
    createFusedInto(
        b, cut(packed, pairs, odd, 1).value, cut(wide, pairs * 2, odd, 1),
        [&](ValueRange elements) -> Value { return Int(b, elements[0]) & 15; });
  return packed;
}

namespace {
class Packer {
public:
  /// `operand` held i4, and holds i8 by now.
  void rewrite(OpOperand &operand) {
    Operation *user = operand.getOwner();
    bool isTable = isa<LookupOp>(user);
    auto op = cast<FusedOp>(isTable ? user->getParentOp() : user);
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Strided view = Strided::of(b, operand.get());
    unsigned index = operand.getOperandNumber();
    // A byte must not straddle two groups, so those are multiplied as i8.
    if (isTable || index >= op.getFactors().size() || op.getGroups() > 1)
      return operand.set(getWide(b, view).build(b));

    op.setNibbles(true);
    AffineMap map = op.getIndexingMaps()[index];
    size_t k = *map.getResultPosition(b.getAffineDimExpr(map.getNumDims() - 1));
    if (isPacked(view)) {
      if (std::optional<Strided> pairs = getPairs(b, view, k))
        return operand.set(pairs->build(b));
      emitRemark(op.getLoc())
          << (op.getWindow() ? std::array{"the image", "the filter"}
                             : std::array{"A", "B"})[index != 0]
          << " is widened and packed again, because its bytes are not known to "
             "hold pairs along K; that costs up to three more launches";
    }
    operand.set(pack(b, getWide(b, view), k).build(b));
  }

private:
  static bool isPacked(const Strided &view) {
    return isa<BlockArgument>(view.base);
  }

  Strided getWide(ImplicitLocOpBuilder &b, Strided view) {
    if (!isPacked(view))
      return view;
    Value &copy = copies[view.base];
    if (!copy)
      copy = widen(b, view.base);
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

  SmallVector<OpOperand *> operands;
  function.walk([&](Operation *op) {
    llvm::append_range(memrefs,
                       llvm::make_filter_range(op->getResults(), holdsNibbles));
    auto fused = dyn_cast<FusedOp>(op);
    if (!fused)
      return;
    widenRegion(fused);
    fused->walk([&](Operation *user) {
      for (OpOperand &operand : user->getOpOperands())
        if (holdsNibbles(operand.get()))
          operands.push_back(&operand);
    });
  });
  llvm::for_each(memrefs, retypeAsBytes);
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(),
                                     function.getResultTypes()));

  Packer packer;
  for (OpOperand *operand : operands)
    packer.rewrite(*operand);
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
