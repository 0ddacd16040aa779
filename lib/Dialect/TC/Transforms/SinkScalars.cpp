//===- SinkScalars.cpp - Scalars that only kernels can read ---------------===//
//
// The host reads device memory only for its control flow. Any other
// `tensor.extract` outside a kernel becomes a broadcast input of each kernel
// that uses it, and the arithmetic in between is repeated there. A slice at
// such an offset becomes a kernel's to read or to write.
//
//===----------------------------------------------------------------------===//

#include "tc/Dialect/TC/Bufferization/DeviceSlices.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCSINKSCALARS
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;

static bool isScalarArithmetic(Operation *op) {
  return isScalarComputation(op) || (op->hasTrait<OpTrait::Elementwise>() &&
                                     op->getResult(0).getType().isIndex());
}

/// Makes the element that `extract` reads a new input of `op`.
static Value addElement(GroupOp op, tensor::ExtractOp extract) {
  ImplicitLocOpBuilder b(extract.getLoc(), op);
  Value element = extract.getTensor();
  size_t rank = extract.getIndices().size();
  if (rank > 0) {
    SmallVector<OpFoldResult> ones(rank, b.getIndexAttr(1));
    element = b.createOrFold<tensor::ExtractSliceOp>(
        element, getAsOpFoldResult(extract.getIndices()), ones, ones);
  }
  SmallVector<AffineExpr> zeros(rank, b.getAffineConstantExpr(0));
  BlockArgument argument =
      addInput(op, {element, AffineMap::get(0, 0, zeros, b.getContext())});
  argument.setLoc(extract.getLoc());
  return argument;
}

namespace {
class Sinker {
public:
  LogicalResult run(func::FuncOp function) {
    for (Operation *op : getHostOps(function)) {
      places.try_emplace(op, places.size());
      if (!op->hasTrait<OpTrait::IsTerminator>() && failed(visit(op)))
        return failure();
    }
    for (cf::AssertOp check : checks)
      checkInKernel(check);
    SmallVector<Operation *> ops = getHostOps(function);
    for (Operation *op : llvm::reverse(ops))
      if (origins.erase(op) && op->use_empty())
        op->erase();
    return success();
  }

private:
  /// A `tensor.extract` that `value` depends on, or null.
  Operation *getOrigin(Value value) const {
    return origins.lookup(value.getDefiningOp());
  }

  LogicalResult visit(Operation *op) {
    Operation *origin = nullptr;
    for (Value operand : op->getOperands())
      origin = origin ? origin : getOrigin(operand);
    if (!origin) {
      if (isa<tensor::ExtractOp>(op) && !op->hasAttr(kOnHostAttrName))
        origins[op] = op;
      else if (auto group = dyn_cast<GroupOp>(op); group && !group.isOnMemory())
        sinkInto(group);
    } else if (isScalarArithmetic(op)) {
      origins[op] = origin;
    } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
      checks.push_back(check);
    } else if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op);
               slice && hasShapeOnHost(slice)) {
      sinkOffsets(slice);
    } else {
      InFlightDiagnostic error = emitError(
          op->getLoc(),
          "this op cannot be compiled: one of its sizes or steps "
          "is held in a tensor, which only kernels can read; pass that as a "
          "scalar argument, or index with tensor.extract in a linalg.generic");
      error.attachNote(origin->getLoc()) << "the value is read here";
      return error;
    }
    return success();
  }

  bool hasShapeOnHost(OffsetSizeAndStrideOpInterface slice) const {
    auto isOnDevice = [&](Value value) { return getOrigin(value) != nullptr; };
    return isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(slice) &&
           llvm::none_of(slice.getSizes(), isOnDevice) &&
           llvm::none_of(slice.getStrides(), isOnDevice);
  }

  /// The kernel of a slice also makes the checks of its bounds.
  void sinkOffsets(OffsetSizeAndStrideOpInterface slice) {
    std::string subject = describeFailure(slice, "");
    SmallVector<cf::AssertOp> own;
    while (!checks.empty() && checks.back()->getBlock() == slice->getBlock() &&
           checks.back().getMsg().starts_with(subject))
      own.push_back(checks.pop_back_val());
    auto onDevice =
        llvm::map_to_vector(slice.getMixedOffsets(), [&](OpFoldResult offset) {
          return isa<Value>(offset) && getOrigin(cast<Value>(offset));
        });
    for (GroupOp group : convertDeviceSlice(slice, onDevice, own))
      sinkInto(group);
    for (cf::AssertOp check : own)
      check.erase();
  }

  void checkInKernel(cf::AssertOp check) {
    ImplicitLocOpBuilder b(check.getLoc(), check);
    sinkInto(createGroup(
        b, RankedTensorType::get({}, b.getI1Type()), {}, {}, [&](ValueRange) {
          return createAssert(b, check, check.getArg(), check.getArg());
        }));
    check.erase();
  }

  /// The ops of `origins` that the region of `op` needs, in order.
  SmallVector<Operation *> getNeeded(GroupOp op) const {
    SetVector<Value> values;
    getUsedValuesDefinedAbove(op.getRegion(), values);
    SetVector<Operation *> found;
    for (size_t next = 0; next < values.size(); ++next) {
      Operation *definition = values[next].getDefiningOp();
      if (origins.contains(definition) && found.insert(definition))
        values.insert_range(definition->getOperands());
    }
    SmallVector<Operation *> needed = found.takeVector();
    llvm::sort(needed, [&](Operation *a, Operation *b) {
      return places.at(a) < places.at(b);
    });
    return needed;
  }

  void sinkInto(GroupOp op) {
    SmallVector<Operation *> needed = getNeeded(op);
    if (needed.empty())
      return;
    auto users = llvm::to_vector(llvm::make_pointer_range(*op.getBody()));
    auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
    IRMapping mapping;
    for (Operation *scalar : needed) {
      if (auto extract = dyn_cast<tensor::ExtractOp>(scalar))
        mapping.map(extract.getResult(), addElement(op, extract));
      else
        cloneWithoutIndex(b, scalar, mapping);
    }
    for (Operation *user : users) {
      // A region only casts an index, and its own copy of one is an i64.
      if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(user) &&
          mapping.contains(user->getOperand(0))) {
        cloneWithoutIndex(b, user, mapping);
        user->getResult(0).replaceAllUsesWith(
            mapping.lookup(user->getResult(0)));
        user->erase();
        continue;
      }
      for (OpOperand &operand : user->getOpOperands())
        operand.set(mapping.lookupOrDefault(operand.get()));
    }
  }

  /// The scalar ops that depend on device memory, each with its extract.
  DenseMap<Operation *, Operation *> origins;
  /// The assertions on such scalars that have no kernel yet.
  SmallVector<cf::AssertOp> checks;
  /// The order of the ops in the text.
  DenseMap<Operation *, size_t> places;
};

struct SinkScalars : tc::impl::TCSinkScalarsBase<SinkScalars> {
  void runOnOperation() override {
    if (getOperation().getBody().hasOneBlock() &&
        failed(Sinker().run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
