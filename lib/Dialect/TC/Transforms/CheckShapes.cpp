//===- CheckShapes.cpp - Run-time checks of sizes -------------------------===//

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tc/Dialect/TC/Algorithms/Conv/Rewrites.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Matmul.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Runtime/HostAbi.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCCHECKSHAPES
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// Far more than any device holds, and few enough that no offset overflows.
static constexpr int64_t kMaxElements = int64_t{1} << 48;

/// Whether `value` only lists the sizes of reshapes, and so needs no memory.
static bool isShape(Value value) {
  return value.getDefiningOp<tensor::FromElementsOp>() &&
         llvm::all_of(value.getUses(), [](OpOperand &use) {
           auto reshape = dyn_cast<tensor::ReshapeOp>(use.getOwner());
           return reshape && &use == &reshape.getShapeMutable();
         });
}

static StringRef suggestElement(Type element) {
  if (element.isIndex())
    return "i32 or i64";
  if (isa<ComplexType>(element))
    return "complex<f16>, complex<bf16>, complex<f32> or complex<f64>";
  return element.isInteger() ? "the signless i1, i4, i8, i16, i32 or i64"
                             : "f8E4M3FN, f8E5M2, f16, bf16, f32 or f64";
}

static LogicalResult checkType(Value value) {
  if (!isa<TensorType>(value.getType()) || isShape(value))
    return success();
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.getRank() > TC_MAX_RANK || type.getEncoding())
    return emitError(value.getLoc(), "a tensor needs a rank of at most ")
           << int{TC_MAX_RANK} << " and no encoding, unlike " << value.getType()
           << (!type                ? "; write a ? for each unknown size"
               : type.getEncoding() ? "; use a dense tensor"
                                    : "; merge neighbouring dimensions");
  Type element = type.getElementType();
  auto complex = dyn_cast<ComplexType>(element);
  if (!(complex && isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(
                       complex.getElementType())) &&
      !isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type,
           Float32Type, Float64Type>(element) &&
      !(element.isSignlessInteger() &&
        llvm::is_contained({1u, 4u, 8u, 16u, 32u, 64u},
                           element.getIntOrFloatBitWidth())))
    return emitError(value.getLoc(), "tensors of ")
           << element << " are not supported; use " << suggestElement(element);
  uint64_t elements = 1;
  for (int64_t size : type.getShape())
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(size, 1));
  if (elements > kMaxElements)
    return emitError(value.getLoc()) << type << " has more than the limit of "
                                     << kMaxElements << " elements";
  return success();
}

namespace {
/// Emits the checks of one op, before it.
class Checker {
public:
  explicit Checker(Operation *op) : op(op), b(op->getLoc(), op) {}

  LogicalResult run() {
    llvm::TypeSwitch<Operation *>(op)
        .Case<MatmulOp, ConvOp, FftOp, linalg::LinalgOp, tensor::ExtractSliceOp,
              tensor::InsertSliceOp, tensor::ExpandShapeOp, tensor::CastOp,
              tensor::ConcatOp, tensor::PadOp, tensor::ReshapeOp>(
            [&](auto known) { check(known); })
        .Case<AttentionOp, AttentionBackwardOp, ConvTransposeOp,
              ConvWeightGradOp>([&](auto known) { check(known); })
        .Case<tensor::ExtractOp, tensor::ScatterOp, linalg::PackOp,
              linalg::UnPackOp, scf::ForOp>([&](auto known) { check(known); })
        .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto made) {
          requireCount(getMixedValues(made.getType().getShape(),
                                      made.getDynamicSizes(), b));
        })
        .Default([&](Operation *) {
          if (op->hasTrait<OpTrait::Elementwise>() ||
              isa<linalg::SoftmaxOp>(op))
            checkElementwise();
          else if (!isa<GroupOp, scf::IfOp>(op))
            refuseNestedTensors();
        });
    return success(ok);
  }

private:
  Int getSize(Value tensor, int64_t dim) {
    int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
    return {b,
            b.createOrFold<tensor::DimOp>(tensor, dim < 0 ? rank + dim : dim)};
  }
  Int getInt(OpFoldResult mixed) {
    return {b, getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed)};
  }

  void require(Value condition, const Twine &problem) {
    if (!ok || matchPattern(condition, m_One()))
      return;
    // An op in a loop or a branch may never run.
    if (matchPattern(condition, m_Zero()) && !isHostFlow(op->getParentOp())) {
      op->emitOpError("cannot run: ") << problem;
      ok = false;
      return;
    }
    cf::AssertOp::create(b, condition, describeFailure(op, problem));
  }

  void check(tensor::ScatterOp scatter) {
    int64_t outer = scatter.getIndicesType().getRank() - 1,
            rank = scatter.getType().getRank(), own = 0;
    auto requireNext = [&](Value tensor, int64_t dim, StringRef name) {
      require(getSize(scatter.getSource(), own).equals(getSize(tensor, dim)),
              "dimension " + Twine(own) + " of the source differs from " +
                  "dimension " + Twine(dim) + " of the " + name);
      ++own;
    };
    for (int64_t dim : llvm::seq(outer))
      requireNext(scatter.getIndices(), dim, "indices");
    for (int64_t dim : llvm::seq(rank))
      if (!llvm::is_contained(scatter.getScatterDims(), dim))
        requireNext(scatter.getDest(), dim, "destination");
      else if (scatter.getSourceType().getRank() == outer + rank)
        ++own;
  }

  void requireShape(ArrayRef<OpFoldResult> sizes, ArrayRef<int64_t> shape) {
    for (auto [dim, size, wanted] : llvm::enumerate(sizes, shape))
      if (ShapedType::isStatic(wanted))
        require(getInt(size).equals(wanted), "size " + Twine(dim) +
                                                 " of the result is not " +
                                                 Twine(wanted));
  }

  /// Divides instead of multiplying, so that no product can wrap around.
  void requireCount(ArrayRef<OpFoldResult> sizes) {
    Int room = getInt(b.getIndexAttr(kMaxElements));
    for (OpFoldResult size : sizes) {
      require(getInt(size) < room + 1,
              "a size is negative, or the tensor has too many elements");
      room = room / getInt(size).maxSigned(1);
    }
  }

  /// Folding could bring them out of their region later, unchecked.
  void refuseNestedTensors() {
    op->walk([&](Operation *nested) {
      if (ok && nested != op &&
          llvm::any_of(nested->getResultTypes(), llvm::IsaPred<TensorType>))
        ok = succeeded(refuseUnknown(op));
    });
  }

  void check(MatmulOp matmul) {
    Value lhs = matmul.getA(), rhs = matmul.getB();
    require(getSize(lhs, matmul.getTransposeA() ? -2 : -1)
                .equals(getSize(rhs, matmul.getTransposeB() ? -1 : -2)),
            "A and B differ in K");
    auto getSizeOrOne = [&](Value tensor, int64_t dim) {
      return -dim <= cast<ShapedType>(tensor.getType()).getRank()
                 ? getSize(tensor, dim)
                 : getInt(b.getIndexAttr(1));
    };
    SmallVector<Value> sizes = getMatmulSizes(b, matmul);
    for (auto [index, size] : llvm::enumerate(sizes)) {
      int64_t dim = static_cast<int64_t>(index) - std::ssize(sizes);
      auto broadcasts = [&](Value tensor) {
        Int own = getSizeOrOne(tensor, dim);
        return own.equals(size) | own.equals(1);
      };
      if (dim < -2)
        require(broadcasts(lhs) & broadcasts(rhs),
                "the batches of A and B do not broadcast");
      if (matmul.getC())
        require(broadcasts(matmul.getC()),
                "C does not broadcast to the result");
      if (!matmul.getType().isDynamicDim(index))
        require(Int(b, size).equals(matmul.getType().getDimSize(index)),
                "the operands do not give the result's shape");
    }
  }

  void check(ConvOp conv) {
    SmallVector<int64_t> order = conv.getChannelsLastOrder();
    auto groups = static_cast<int64_t>(conv.getGroups());
    Int channels = getSize(conv.getInput(), order.back()),
        filters = getSize(conv.getFilter(), 0);
    require((channels % groups).equals(0) & (filters % groups).equals(0),
            "the groups do not divide the channels");
    require((channels / groups).equals(getSize(conv.getFilter(), order.back())),
            "the input and the filter differ in their channels");
    if (conv.getBias())
      require(getSize(conv.getBias(), 0).equals(filters),
              "the bias does not have one value for each output channel");
    requireWindowFits(conv);
    requireConvResult(conv);
  }

  void check(ConvTransposeOp conv) {
    SmallVector<int64_t> order = conv.getChannelsLastOrder();
    SmallVector<Value> sizes = getConvSizes(b, conv);
    Int channels = getSize(conv.getInput(), order.back());
    require((channels % static_cast<int64_t>(conv.getGroups())).equals(0),
            "the groups do not divide the channels");
    require(channels.equals(getSize(conv.getFilter(), 0)),
            "the input and the filter differ in their channels");
    if (conv.getBias())
      require(getSize(conv.getBias(), 0).equals(sizes.back()),
              "the bias does not have one value for each output channel");
    for (auto [index, dim] : llvm::enumerate(conv.getWindow().getDims())) {
      Int positions = getSize(conv.getInput(), order[index + 1]),
          pixels(b, sizes[index + 1]);
      require((positions - 1 < tile::kMaxExtent) &
                  (pixels - 1 < tile::kMaxExtent),
              "the input or the result has no pixels, or too many");
      require(pixels + (dim.before + dim.getOverhang() - 1) -
                      (positions - 1) * dim.stride <
                  std::max(dim.stride, dim.dilation),
              "the input does not give a result of these sizes");
    }
    requireConvResult(conv);
  }

  void check(ConvWeightGradOp conv) {
    SmallVector<int64_t> order = conv.getChannelsLastOrder();
    Value image = conv.getInput(), gradient = conv.getGradient();
    require((getSize(gradient, order.back()) %
             static_cast<int64_t>(conv.getGroups()))
                .equals(0),
            "the groups do not divide the channels");
    requireWindowFits(conv);
    Int fits = getSize(gradient, 0).equals(getSize(image, 0));
    for (auto [dim, own] :
         llvm::zip(conv.getWindow().getDims(), llvm::drop_begin(order)))
      fits = fits & getSize(gradient, own)
                        .equals(dim.countPositions(getSize(image, own)));
    require(fits,
            "the gradient does not have the sizes of the convolution's result");
    requireConvResult(conv);
  }

  void requireWindowFits(ConvolutionOpInterface conv) {
    SmallVector<int64_t> order = conv.getChannelsLastOrder();
    for (auto [dim, own] :
         llvm::zip(conv.getWindow().getDims(), llvm::drop_begin(order)))
      require(
          getInt(b.getIndexAttr(
              std::max<int64_t>(dim.getReach() - dim.before - dim.after, 0))) <
              getSize(conv.getForwardTensors().image, own),
          "the image is empty, or with its padding smaller than the filter");
  }

  template <typename OpT>
  void requireConvResult(OpT conv) {
    SmallVector<OpFoldResult> sizes =
        applyPermutation(getAsOpFoldResult(getConvSizes(b, conv)),
                         invertPermutationVector(conv.getChannelsLastOrder()));
    requireCount(sizes);
    requireShape(sizes, conv.getType().getShape());
  }

  void requireSizes(Value tensor, StringRef name, ArrayRef<Int> wanted) {
    // The op's own results do not exist yet.
    if (tensor && tensor.getDefiningOp() == op)
      return requireShape(getAsOpFoldResult(llvm::to_vector_of<Value>(wanted)),
                          cast<ShapedType>(tensor.getType())
                              .getShape()
                              .take_front(wanted.size()));
    for (auto [dim, size] : llvm::enumerate(tensor ? wanted : ArrayRef<Int>()))
      require(getSize(tensor, dim).equals(size),
              "size " + Twine(dim) + " of " + name + " does not match");
  }

  template <typename OpT>
  void checkAttention(OpT attention, Value pages) {
    Value q = attention.getQuery(), k = attention.getKey();
    Int batch = getSize(q, 0), keys = getSize(k, 2);
    requireSizes(pages ? pages : k, pages ? "the page table" : "K", batch);
    requireSizes(attention.getValue(), "V",
                 {getSize(k, 0), getSize(k, 1), keys});
    SmallVector<Int> scores{batch, getSize(q, 1), getSize(q, 2)};
    requireSizes(attention.getOutput(), "the output", scores);
    requireSizes(attention.getLse(), "the log-sum-exp", scores);
    scores.push_back(pages ? keys * getSize(pages, 1) : keys);
    require(scores.back() < tile::kMaxExtent + 1,
            "it has more than the limit of " + Twine(tile::kMaxExtent) +
                " keys");
    Value mask = attention.getMask();
    for (int64_t dim = mask ? -cast<ShapedType>(mask.getType()).getRank() : 0;
         dim < 0; ++dim)
      require(getSize(mask, dim).equals(scores.end()[dim]) |
                  getSize(mask, dim).equals(1),
              "the mask does not broadcast to the scores");
  }

  void check(AttentionOp attention) {
    checkAttention(attention, attention.getPages());
    requireSizes(attention.getLengths(), "the lengths",
                 getSize(attention.getQuery(), 0));
  }

  void check(AttentionBackwardOp backward) {
    checkAttention(backward, /*pages=*/Value());
    auto getAll = [&](Value tensor) {
      return SmallVector<Int>{getSize(tensor, 0), getSize(tensor, 1),
                              getSize(tensor, 2)};
    };
    requireSizes(backward.getOutputGradient(), "the output's gradient",
                 getAll(backward.getQuery()));
    for (auto [result, operand] :
         llvm::zip(backward.getResults(), backward.getOperands()))
      requireSizes(result, "a gradient", getAll(operand));
  }

  void check(FftOp fft) {
    // The verifier has checked the axes.
    SmallVector<int64_t> shape(fft.getType().getShape());
    for (int64_t axis : fft.getTransformAxes())
      shape[axis] = ShapedType::kDynamic;
    requireShape(tensor::getMixedSizes(b, b.getLoc(), fft.getInput()), shape);
  }

  /// The value of a sum of multiples of loops, at their ends.
  std::optional<Int> getLastIndex(AffineExpr expr,
                                  const DenseMap<AffineExpr, Value> &loops) {
    if (Value size = loops.lookup(expr))
      return Int(b, size) - 1;
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      return getInt(b.getIndexAttr(constant.getValue()));
    if (expr.getKind() != AffineExprKind::Add &&
        expr.getKind() != AffineExprKind::Mul)
      return std::nullopt;
    std::optional<Int> lhs = getLastIndex(
                           cast<AffineBinaryOpExpr>(expr).getLHS(), loops),
                       rhs = getLastIndex(
                           cast<AffineBinaryOpExpr>(expr).getRHS(), loops);
    if (!lhs || !rhs)
      return std::nullopt;
    return expr.getKind() == AffineExprKind::Add ? *lhs + *rhs : *lhs * *rhs;
  }

  /// A launch checks the sizes of its operands, but a row may have none.
  void requireRowLength(linalg::LinalgOp structured,
                        const DenseMap<AffineExpr, Value> &loops) {
    Int room = getInt(b.getIndexAttr(tile::kMaxExtent));
    for (auto [loop, type] :
         llvm::enumerate(structured.getIteratorTypesArray())) {
      Value size = loops.lookup(b.getAffineDimExpr(loop));
      if (!size || type != utils::IteratorType::reduction)
        continue;
      require(Int(b, size) < room + 1, "it reduces more than the limit of " +
                                           Twine(tile::kMaxExtent) +
                                           " elements");
      room = room / Int(b, size).maxSigned(1);
    }
  }

  void check(linalg::LinalgOp structured) {
    if (!structured.hasPureTensorSemantics())
      return;
    DenseMap<AffineExpr, Value> loops;
    for (OpOperand &operand : op->getOpOperands()) {
      for (auto [dim, expr] : llvm::enumerate(
               structured.getMatchingIndexingMap(&operand).getResults())) {
        Int size = getSize(operand.get(), dim);
        if (isa<AffineDimExpr>(expr))
          require(size.equals(loops.try_emplace(expr, size).first->second),
                  "the operands' sizes differ");
        else if (expr == 0)
          require(size.equals(0).equals(0),
                  "an operand that is broadcast is empty");
      }
    }

    requireRowLength(structured, loops);
    // The index of a convolution is largest where all loops end.
    for (OpOperand &operand : op->getOpOperands())
      for (auto [dim, expr] : llvm::enumerate(
               structured.getMatchingIndexingMap(&operand).getResults()))
        if (std::optional<Int> last = getLastIndex(expr, loops);
            last && expr.getKind() == AffineExprKind::Add)
          require(last->lessSigned(getSize(operand.get(), dim)),
                  "the image is too small for the result");
  }

  template <typename OpT>
  void checkTiles(OpT relayout, Value plain, Value packed, bool mayPad) {
    if (!isa<TensorType>(plain.getType()))
      return;
    int64_t rank = cast<ShapedType>(plain.getType()).getRank();
    SmallVector<Int> tiles(rank, getInt(b.getIndexAttr(1)));
    for (auto [inner, dim, mixed] : llvm::enumerate(relayout.getInnerDimsPos(),
                                                    relayout.getMixedTiles())) {
      Int tile = getInt(mixed);
      require((tile - 1 < tile::kMaxExtent) &
                  tile.equals(getSize(packed, rank + inner)),
              "a tile size is not positive, or not that of the packed tensor");
      tiles[dim] = tile.maxSigned(1);
    }
    ArrayRef<int64_t> order = relayout.getOuterDimsPerm();
    for (int64_t outer : llvm::seq(rank)) {
      int64_t dim = order.empty() ? outer : order[outer];
      Int size = getSize(plain, dim), tile = tiles[dim];
      require(getSize(packed, outer).equals((size + tile - 1) / tile),
              "the packed tensor has another number of tiles than dimension " +
                  Twine(dim) + " needs");
      if (!mayPad)
        require((size % tile).equals(0), "the tile does not divide dimension " +
                                             Twine(dim) +
                                             "; give a padding_value");
    }
  }

  void check(linalg::PackOp pack) {
    checkTiles(pack, pack.getSource(), pack.getDest(),
               pack.getPaddingValue() != nullptr);
  }

  void check(linalg::UnPackOp unpack) {
    checkTiles(unpack, unpack.getDest(), unpack.getSource(), /*mayPad=*/true);
  }

  void checkElementwise() {
    Value first;
    for (Value operand : op->getOperands()) {
      auto type = dyn_cast<RankedTensorType>(operand.getType());
      if (!type)
        continue;
      first = first ? first : operand;
      for (int64_t dim : llvm::seq(type.getRank()))
        require(getSize(operand, dim).equals(getSize(first, dim)),
                "the operands' sizes differ");
    }
  }

  void checkSlice(OffsetSizeAndStrideOpInterface slice, Value whole) {
    for (auto [dim, mixedOffset, mixedSize, mixedStep] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                         slice.getMixedStrides())) {
      Int offset = getInt(mixedOffset), size = getInt(mixedSize),
          step = getInt(mixedStep), extent = getSize(whole, dim);
      require(step.lessSigned(1).equals(0),
              "a step is less than 1; to reverse a tensor, index it with "
              "tensor.extract in a linalg.generic");
      Int fits = (offset < extent) &
                 (size - 1 < (extent - offset - 1) / step.maxSigned(1) + 1);
      require(size.equals(0) | fits,
              "the slice is out of bounds in dimension " + Twine(dim));
    }
  }

  void check(tensor::ExtractSliceOp slice) {
    checkSlice(slice, slice.getSource());
  }

  void check(tensor::InsertSliceOp slice) {
    checkSlice(slice, slice.getDest());
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t kept = 0;
    for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
      if (!dropped[dim])
        require(getSize(slice.getSource(), kept++).equals(getInt(size)),
                "the source's sizes are not the slice's");
  }

  void check(tensor::ExpandShapeOp expand) {
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    requireCount(sizes);
    for (auto [dim, group] :
         llvm::enumerate(expand.getReassociationIndices())) {
      Int product = getInt(b.getIndexAttr(1));
      for (int64_t part : group)
        product = product * getInt(sizes[part]);
      require(product.equals(getSize(expand.getSrc(), dim)),
              "the new sizes do not multiply to the old one");
    }
  }

  void check(tensor::ReshapeOp reshape) {
    // tc-normalize has listed the sizes.
    auto shape = reshape.getShape().getDefiningOp<tensor::FromElementsOp>();
    if (!shape || !shape.getType().getElementType().isIndex())
      return;
    auto count = [&](ArrayRef<OpFoldResult> sizes) {
      Int product = getInt(b.getIndexAttr(1));
      for (OpFoldResult size : sizes)
        product = product * getInt(size);
      return product;
    };
    SmallVector<OpFoldResult> sizes = getAsOpFoldResult(shape.getElements());
    requireCount(sizes);
    requireShape(sizes, reshape.getType().getShape());
    require(count(sizes).equals(count(
                tensor::getMixedSizes(b, b.getLoc(), reshape.getSource()))),
            "the new shape has another number of elements than the old one");
  }

  void check(tensor::ExtractOp extract) {
    for (auto [dim, index] : llvm::enumerate(extract.getIndices()))
      require(Int(b, index) < getSize(extract.getTensor(), dim),
              "the index is out of bounds in dimension " + Twine(dim));
  }

  /// The host function tests any other step as it enters the loop.
  void check(scf::ForOp loop) {
    if (std::optional<int64_t> step = getConstantIntValue(loop.getStep()))
      require(arith::ConstantIntOp::create(
                  b, loop.getUnsignedCmp() ? *step != 0 : *step > 0, 1),
              "the step is " + Twine(*step) + ", and must be positive");
    b.setInsertionPoint(loop.getBody()->getTerminator());
    for (auto [index, init, yielded] :
         llvm::enumerate(loop.getInitArgs(), loop.getYieldedValues()))
      if (auto type = dyn_cast<RankedTensorType>(init.getType()))
        for (int64_t dim : llvm::seq(type.getRank()))
          require(getSize(yielded, dim).equals(getSize(init, dim)),
                  "a trip changes size " + Twine(dim) +
                      " of iteration argument " + Twine(index) +
                      "; carry a tensor of the largest size, and update its "
                      "slices");
  }

  void check(tensor::CastOp cast) {
    requireShape(tensor::getMixedSizes(b, b.getLoc(), cast.getSource()),
                 cast.getType().getShape());
  }

  void check(tensor::ConcatOp concat) {
    SmallVector<OpFoldResult> sizes =
        tensor::getMixedSizes(b, b.getLoc(), concat.getInputs().front());
    for (Value input : concat.getInputs().drop_front()) {
      for (auto [dim, size] : llvm::enumerate(sizes)) {
        if (dim == concat.getDim())
          size = Value(getInt(size) + getSize(input, dim));
        else
          require(getSize(input, dim).equals(getInt(size)),
                  "the operands' sizes differ");
      }
    }
    requireShape(sizes, concat.getType().getShape());
  }

  void check(tensor::PadOp pad) {
    SmallVector<OpFoldResult> sizes;
    for (auto [dim, low, high] :
         llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
      // A negative amount crops.
      for (OpFoldResult amount : {low, high})
        require(getInt(amount) + kMaxElements < 2 * kMaxElements,
                "the padding is too large");
      sizes.push_back(
          Value(getInt(low) + getSize(pad.getSource(), dim) + getInt(high)));
    }
    requireCount(sizes);
    requireShape(sizes, pad.getType().getShape());
  }

  Operation *op;
  ImplicitLocOpBuilder b;
  bool ok = true;
};

struct CheckShapes : tc::impl::TCCheckShapesBase<CheckShapes> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    auto areSupported = [](ValueRange values) {
      return llvm::all_of(
          values, [](Value value) { return succeeded(checkType(value)); });
    };
    if (!function.getBody().hasOneBlock()) {
      (void)refuse(function, "it has more than one block",
                   "write its branches as scf.if, and its loops as scf.for");
      return signalPassFailure();
    }
    if (!areSupported(function.getArguments()))
      return signalPassFailure();
    for (Operation *op : getHostOps(function))
      if (!areSupported(op->getResults()) || failed(Checker(op).run()))
        return signalPassFailure();
  }
};
} // namespace
