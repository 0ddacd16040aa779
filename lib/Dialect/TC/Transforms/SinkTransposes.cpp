//===- SinkTransposes.cpp - Keep a chain channels last --------------------===//
//
// A channels-first convolution is a channels-last one between two transposes.
// Moving each later transpose down through the elementwise ops lets it meet the
// next convolution's, and the two cancel.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSINKTRANSPOSES
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

/// The convolution whose result `value` is, perhaps reshaped.
static std::optional<Gemm> findConvolution(Value value) {
  while (isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto op = value.getDefiningOp<GroupOp>();
  return op && Gemm(op).getWindow() ? std::optional(Gemm(op)) : std::nullopt;
}

namespace {
class Sinker {
public:
  void visit(GroupOp op) {
    if (op.isOnMemory() || !isElementwise(op) || op.getSchedule() ||
        !op.getBroadcasts().empty())
      return;
    if (llvm::any_of(op.getIns(),
                     [&](Value input) { return isFinal(input); })) {
      settled.insert(op.getResult(0));
      return;
    }
    for (auto [value, map, broadcasts] : getInputs(op)) {
      auto [source, order] = matchPermute(value);
      if (!source || !map.isPermutation() ||
          !(sunk.contains(source) || findConvolution(source)))
        continue;
      // The dimension of `op` that each dimension of `source` is.
      SmallVector<int64_t> dims(order.size());
      for (auto [index, dim] : llvm::enumerate(order))
        dims[dim] = map.getDimPosition(index);
      if (ArrayRef(applyPermutation(op.getOutputType().getShape(), dims)) ==
          cast<ShapedType>(source.getType()).getShape())
        return reorder(op, dims);
    }
  }

private:
  /// Whether `value` comes from a convolution that stores channels first. The
  /// ops behind it are its epilogue, and stay in that order.
  bool isFinal(Value value) const {
    std::optional<Gemm> conv = findConvolution(value);
    return conv ? conv->getImageDim().has_value() : settled.contains(value);
  }

  /// Makes dimension i of `op` what `dims[i]` was, and transposes its result
  /// back.
  void reorder(GroupOp op, ArrayRef<int64_t> dims) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    SmallVector<int64_t> back = invertPermutationVector(dims);
    AffineMap toOld = AffineMap::getPermutationMap(back, b.getContext());
    SmallVector<Mapped> inputs = getInputs(op);
    for (Mapped &input : inputs) {
      input.map = input.map.compose(toOld);
      if (Value source = matchPermute(input.value).first)
        input = {source,
                 getInputs(input.value.getDefiningOp<GroupOp>())[0].map.compose(
                     input.map)};
    }

    auto type = cast<RankedTensorType>(op.getOutputType());
    Value result =
        createGroup(b, type.clone(applyPermutation(type.getShape(), dims)),
                    applyPermutation(op.getMixedSizes(), dims), inputs,
                    [&](ValueRange elements) {
                      IRMapping mapping;
                      mapping.map(op.getBody()->getArguments(), elements);
                      for (Operation &nested :
                           op.getBody()->without_terminator())
                        b.clone(nested, mapping);
                      return mapping.lookupOrDefault(op.getYielded().front());
                    })
            .getResult(0);
    // If `op` was a transpose itself, it now only copies.
    if (auto [source, order] = matchPermute(result);
        source && isIdentityPermutation(order))
      result = source;
    sunk.insert(result);
    op.getResult(0).replaceAllUsesWith(permute(b, result, back));
    op.erase();
  }

  /// The values that are in a convolution's order.
  DenseSet<Value> sunk;
  /// Those that are final, by way of elementwise ops.
  DenseSet<Value> settled;
};

struct SinkTransposes : tc::impl::TCSinkTransposesBase<SinkTransposes> {
  void runOnOperation() override {
    Sinker sinker;
    for (GroupOp op : getHostOps<GroupOp>(getOperation()))
      sinker.visit(op);
  }
};
} // namespace
