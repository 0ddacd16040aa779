//===- PlaceScalars.cpp - Which side holds the scalars of control flow ----===//
//
// A scalar belongs to the device if it comes from a tensor, or from an op that
// the host lacks. Such a scalar crosses a loop or a branch as a tensor of rank
// 0, so that nothing waits for it. Only a bound or a condition has to reach the
// host.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCPLACESCALARS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static bool isHostArithmetic(Operation *op) {
  return isa_and_present<arith::ArithDialect>(op->getDialect()) &&
         llvm::all_of(op->getOperandTypes(), isHostType) &&
         llvm::all_of(op->getResultTypes(), isHostType);
}

static DenseSet<Value> findDeviceScalars(func::FuncOp function) {
  SmallVector<Value> seeds;
  walkHostOps(function, [&](Operation *op) {
    if (isa<tensor::ExtractOp>(op) ||
        (isScalarComputation(op) && !isHostArithmetic(op)))
      llvm::append_range(seeds, op->getResults());
  });
  return findDependents(seeds, /*throughControl=*/false);
}

/// No tensor holds an `index`.
static RankedTensorType getHolderType(Type scalar) {
  return RankedTensorType::get(
      {},
      scalar.isIndex() ? IntegerType::get(scalar.getContext(), 64) : scalar);
}

/// Makes `operand` a tensor that holds its scalar.
static void wrap(OpOperand &operand) {
  ImplicitLocOpBuilder b(operand.getOwner()->getLoc(), operand.getOwner());
  Value scalar = operand.get();
  RankedTensorType type = getHolderType(scalar.getType());
  if (scalar.getType().isIndex())
    scalar = arith::IndexCastOp::create(b, type.getElementType(), scalar);
  operand.set(tensor::SplatOp::create(b, scalar, type));
}

/// Makes `value` such a tensor, from which its users take the scalar.
static void unwrap(Value value) {
  ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
  b.setInsertionPointAfterValue(value);
  Type type = value.getType();
  value.setType(getHolderType(type));
  auto extract = tensor::ExtractOp::create(b, value, ValueRange());
  Value scalar = extract;
  if (type.isIndex())
    scalar = arith::IndexCastOp::create(b, type, scalar);
  value.replaceAllUsesExcept(scalar, extract);
}

static void carryInTensor(OpResult result) {
  Operation *flow = result.getOwner();
  unsigned index = result.getResultNumber();
  for (Region &region : flow->getRegions())
    wrap(region.front().getTerminator()->getOpOperand(index));
  if (auto loop = dyn_cast<scf::ForOp>(flow)) {
    wrap(loop.getInitsMutable()[index]);
    unwrap(loop.getRegionIterArg(index));
  }
  unwrap(result);
}

namespace {
/// Gives the host copies of the device's integers.
class HostCopies {
public:
  explicit HostCopies(func::FuncOp function)
      : onDevice(findDeviceScalars(function)) {}

  /// The copy is made where `value` is, so one that a loop does not change
  /// costs one wait.
  Value get(Value value) {
    if (!onDevice.contains(value) || !value.getDefiningOp())
      return value;
    if (Value known = copies.lookup(value))
      return known;
    ImplicitLocOpBuilder b(value.getLoc(), value.getContext());
    b.setInsertionPointAfterValue(value);
    Value copy = create(b, cast<OpResult>(value));
    return copies[value] = copy;
  }

private:
  /// The integers that fill whole bytes of a tensor, and `index`.
  static bool isWord(Type type) {
    return type.isIndex() ||
           (type.isInteger() && isHostType(type) && !type.isInteger(4));
  }

  Value create(ImplicitLocOpBuilder &b, OpResult value) {
    Operation *op = value.getOwner();
    if (isHostArithmetic(op) && llvm::all_of(op->getOperandTypes(), isWord)) {
      Operation *copy = b.clone(*op);
      for (OpOperand &operand : copy->getOpOperands())
        operand.set(get(operand.get()));
      return copy->getResult(value.getResultNumber());
    }
    auto extract = dyn_cast<tensor::ExtractOp>(op);
    if (extract && isWord(value.getType()) &&
        llvm::none_of(extract.getIndices(),
                      [&](Value index) { return onDevice.contains(index); }))
      return read(b, extract.getTensor(), extract.getIndices());

    // A kernel computes it, and so all floats round as they do elsewhere.
    Value wide =
        getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getI64Type(), value);
    Value holder =
        tensor::SplatOp::create(b, wide, getHolderType(wide.getType()));
    return Int(b, read(b, holder, {})).to(value.getType());
  }

  static Value read(ImplicitLocOpBuilder &b, Value tensor, ValueRange indices) {
    if (matchPattern(tensor, m_Constant())) {
      Value element = b.createOrFold<tensor::ExtractOp>(tensor, indices);
      if (!element.getDefiningOp<tensor::ExtractOp>())
        return element;
    }
    auto extract = tensor::ExtractOp::create(b, tensor, indices);
    extract->setAttr(kOnHostAttrName, b.getUnitAttr());
    emitRemark(b.getLoc(),
               "a loop or a branch depends on this value, so the host waits "
               "here for the device, and no CUDA graph can capture the call");
    return extract;
  }

  DenseSet<Value> onDevice;
  DenseMap<Value, Value> copies;
};

struct PlaceScalars : tc::impl::TCPlaceScalarsBase<PlaceScalars> {
  void runOnOperation() override {
    auto flows = llvm::filter_to_vector(getHostOps(getOperation()), isHostFlow);
    // A function on memrefs is written for the tile level already.
    if (flows.empty() || llvm::any_of(getOperation().getArgumentTypes(),
                                      llvm::IsaPred<BaseMemRefType>))
      return;
    DenseSet<Value> onDevice = findDeviceScalars(getOperation());
    for (Operation *flow : flows)
      for (OpResult result : flow->getResults())
        if (onDevice.contains(result))
          carryInTensor(result);

    HostCopies copies(getOperation());
    for (Operation *flow : flows)
      for (OpOperand &operand : getControlOperands(flow))
        operand.set(copies.get(operand.get()));
  }
};
} // namespace
