//===- Folding.cpp - Simplifying without changing a value -----------------===//

#include "tc/Dialect/TC/Utils/Folding.h"

#include "tc/Dialect/Tile/Utils/Stages.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

static bool isArithmetic(Dialect *dialect) {
  return isa_and_present<arith::ArithDialect, math::MathDialect,
                         complex::ComplexDialect>(dialect);
}

bool tc::hasExactFolder(Operation *op) {
  if (!isArithmetic(op->getDialect()))
    return true;
  if (isa<complex::ComplexDialect>(op->getDialect()))
    return isa<complex::CreateOp, complex::ReOp, complex::ImOp>(op);
  if (isa<math::Atan2Op>(op))
    return false;
  // The other folders follow IEEE 754, as kernels do from 16 bits up.
  auto saturates = [](Type type) {
    auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    return real && real.getWidth() <= 8;
  };
  return llvm::none_of(op->getOperandTypes(), saturates) &&
         llvm::none_of(op->getResultTypes(), saturates);
}

namespace {
struct FoldExactly : RewritePattern {
  /// As in the drivers, a fold comes before any other pattern.
  static constexpr unsigned kBenefit = 1000;

  explicit FoldExactly(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), kBenefit, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    SmallVector<Value> results;
    if (!tc::hasExactFolder(op) || failed(rewriter.tryFold(op, results)))
      return failure();
    if (results.empty())
      rewriter.modifyOpInPlace(op, [] {});
    else
      rewriter.replaceOp(op, results);
    return success();
  }
};

/// Drops a cast to `index` or from it, and back, if the type between them is
/// wide enough.
template <typename CastOp>
struct DropRoundTrip : OpRewritePattern<CastOp> {
  using OpRewritePattern<CastOp>::OpRewritePattern;

  LogicalResult matchAndRewrite(CastOp back,
                                PatternRewriter &rewriter) const override {
    auto getBits = [](Value value) {
      Type type = getElementTypeOrSelf(value);
      return type.isIndex() ? IndexType::kInternalStorageBitWidth
                            : type.getIntOrFloatBitWidth();
    };
    auto there = back.getIn().template getDefiningOp<CastOp>();
    if (!there || there.getIn().getType() != back.getType() ||
        getBits(there) < getBits(back))
      return failure();
    rewriter.replaceOp(back, there.getIn());
    return success();
  }
};

/// Drops an empty insertion. One whose constants put it out of bounds is empty,
/// or else its check has failed the call. Upstream would give its source the
/// constant sizes, refuse to do the same for the op, and leave the two in
/// conflict.
struct DropEmptyInsert : OpRewritePattern<tensor::InsertSliceOp> {
  explicit DropEmptyInsert(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(tensor::InsertSliceOp op,
                                PatternRewriter &rewriter) const override {
    auto fold = [](SmallVector<OpFoldResult> mixed) {
      (void)foldDynamicIndexList(mixed);
      return mixed;
    };
    if (llvm::none_of(op.getMixedSizes(), isZeroInteger) &&
        verifyInBoundsSlice(op.getType().getShape(), fold(op.getMixedOffsets()),
                            fold(op.getMixedSizes()),
                            fold(op.getMixedStrides()))
            .isValid)
      return failure();
    rewriter.replaceOp(op, op.getDest());
    return success();
  }
};

/// Upstream takes a reshape's one dynamic size to follow from the number of
/// elements, which it does not beside a size of 0.
struct DropEmptyExpand : OpRewritePattern<tensor::ExpandShapeOp> {
  explicit DropEmptyExpand(MLIRContext *context)
      : OpRewritePattern(context, FoldExactly::kBenefit + 1) {}

  LogicalResult matchAndRewrite(tensor::ExpandShapeOp op,
                                PatternRewriter &rewriter) const override {
    if (!llvm::is_contained(op.getType().getShape(), 0))
      return failure();
    SmallVector<Value> dynamic;
    for (auto [dim, size] : llvm::enumerate(op.getMixedOutputShape()))
      if (op.getType().isDynamicDim(dim))
        dynamic.push_back(
            getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), size));
    rewriter.replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(), dynamic);
    return success();
  }
};

/// Upstream replaces a loop of one trip by its body, whose stages would then
/// stand outside any loop, or in another.
struct DropStagesOfOneTrip : OpRewritePattern<scf::ForOp> {
  explicit DropStagesOfOneTrip(MLIRContext *context)
      : OpRewritePattern(context, FoldExactly::kBenefit + 1) {}

  LogicalResult matchAndRewrite(scf::ForOp loop,
                                PatternRewriter &rewriter) const override {
    std::optional<APInt> trips = loop.getStaticTripCount();
    if (!trips || !trips->isOne() || !tile::dropStages(loop))
      return failure();
    rewriter.modifyOpInPlace(loop, [] {});
    return success();
  }
};
} // namespace

template <typename... Ops>
static void addPatternsOf(RewritePatternSet &patterns) {
  (Ops::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

void tc::populateExactCanonicalizations(RewritePatternSet &patterns) {
  MLIRContext *context = patterns.getContext();
  for (Dialect *dialect : context->getLoadedDialects())
    if (!isArithmetic(dialect))
      dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (!isArithmetic(&name.getDialect()))
      name.getCanonicalizationPatterns(patterns, context);

  // These only regroup wrapping integer arithmetic, and move bits.
  addPatternsOf<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp,
                arith::OrIOp, arith::XOrIOp, arith::CmpIOp, arith::SelectOp,
                arith::ExtSIOp, arith::TruncIOp, arith::BitcastOp>(patterns);
  patterns.add<DropRoundTrip<arith::IndexCastOp>,
               DropRoundTrip<arith::IndexCastUIOp>, DropEmptyInsert>(context);
}

void tc::populateExactFolds(RewritePatternSet &patterns) {
  patterns.add<DropEmptyExpand, DropStagesOfOneTrip, FoldExactly>(
      patterns.getContext());
}

/// Upstream keeps these flags on sums that it has regrouped and that may then
/// overflow.
static void dropIntegerFlags(Operation *op) {
  if (auto flagged = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(flagged.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    op->getContext(), arith::IntegerOverflowFlags::none));
  llvm::TypeSwitch<Operation *>(op)
      .Case<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [](auto quotient) { quotient.setIsExact(false); });
}

void tc::applyPatternsExactly(Operation *root,
                              const FrozenRewritePatternSet &patterns) {
  root->walk(dropIntegerFlags);
  (void)applyPatternsGreedily(
      root, patterns,
      GreedyRewriteConfig()
          .enableFolding(false)
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal));
}
