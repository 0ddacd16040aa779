//===- Bufferize.cpp - Tensors to places in memory ------------------------===//

#include "tc/Dialect/TC/Bufferization/ControlFlow.h"
#include "tc/Dialect/TC/Bufferization/DeviceSlices.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

namespace mlir::tc {
#define GEN_PASS_DEF_TCBUFFERIZE
#include "tc/Dialect/TC/Transforms/Passes.h.inc"
} // namespace mlir::tc

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

/// On a result of a function: the argument whose memory it should share.
static constexpr llvm::StringLiteral kOverwritesAttrName = "tc.overwrites";

static MemRefType getMemRefType(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return MemRefType::get(tensor.getShape(),
                         getStorageType(tensor.getElementType()));
}

/// Whether `op`, or an op in it, takes or makes a tensor.
static bool touchesTensors(Operation *op) {
  auto visit = [](Operation *nested) {
    return llvm::any_of(nested->getOperandTypes(), llvm::IsaPred<TensorType>) ||
                   llvm::any_of(nested->getResultTypes(),
                                llvm::IsaPred<TensorType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return op->walk(visit).wasInterrupted();
}

/// The group, such as an FFT, that alone reads `value` and may overwrite it; or
/// null.
static GroupOp getOverwriter(Value value) {
  auto uses = llvm::make_filter_range(value.getUses(), [](OpOperand &use) {
    return !isa<tensor::DimOp>(use.getOwner());
  });
  if (!llvm::hasSingleElement(uses))
    return nullptr;
  OpOperand &use = *uses.begin();
  auto op = dyn_cast<GroupOp>(use.getOwner());
  if (!op || !getStrategy(op).overwritesInput() ||
      op->getBlock() != value.getParentBlock() ||
      op.getOutputType() != value.getType() ||
      !isReadInPlace(op, use.getOperandNumber()))
    return nullptr;
  return op;
}

namespace {
/// Rewrites a function in order, giving each tensor a view of memory.
class Bufferizer : public FlowBufferizer {
public:
  explicit Bufferizer(func::FuncOp function)
      : FlowBufferizer(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                                          &function.front())),
        function(function), inPlace(function.getNumResults(), -1) {}

  LogicalResult run() {
    Block &body = function.front();
    if (!llvm::all_of(function.getResultTypes(),
                      llvm::IsaPred<RankedTensorType>))
      return refuse(function, "its results must all be tensors",
                    "return a scalar as a tensor.splat of rank 0");
    if (failed(checkOverwrites()))
      return failure();
    restoreBranches(function);
    SmallVector<Operation *> ops = getHostOps(function);
    for (Operation *op : llvm::reverse(ops)) {
      if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
        producers[op] = cast_if_present<GroupOp>(getInPlaceProducer(insert));
      if (goesToSlice(op)) {
        op->moveBefore(*op->user_begin());
        inSlices.insert(op);
      }
    }
    updates.emplace(function);

    // The new arguments stand beside the old ones until those are unused.
    unsigned inputs = body.getNumArguments();
    b.setInsertionPointToStart(&body);
    for (BlockArgument old : llvm::to_vector(body.getArguments())) {
      bool isTensor = isa<TensorType>(old.getType());
      Value argument = body.addArgument(isTensor ? getMemRefType(old.getType())
                                                 : old.getType(),
                                        old.getLoc());
      if (isTensor)
        views[old] = Strided::of(b, argument);
      else
        old.replaceAllUsesWith(argument);
    }
    for (OpOperand &returned : body.getTerminator()->getOpOperands()) {
      results.push_back(body.addArgument(
          getMemRefType(returned.get().getType()), function.getLoc()));
      exits[&returned] = results.back();
    }

    if (failed(convert(body)))
      return failure();
    for (auto [use, table] : tables)
      use->set(table);
    replaceFlow();
    for (Operation *op : converted)
      op->dropAllReferences();
    for (Operation *op : converted)
      op->erase();
    body.eraseArguments(0, inputs);
    setSignature(inputs);
    return predictSizes(function);
  }

private:
  LogicalResult checkOverwrites() {
    for (auto [index, type] : llvm::enumerate(function.getResultTypes())) {
      Attribute wish = function.getResultAttr(index, kOverwritesAttrName);
      auto argument = dyn_cast_if_present<IntegerAttr>(wish);
      if (wish &&
          (!argument || argument.getValue().uge(function.getNumArguments()) ||
           function.getArgumentTypes()[argument.getValue().getZExtValue()] !=
               type))
        return function.emitError()
               << "'" << kOverwritesAttrName << "' of result " << index
               << " is " << wish
               << ", but must be the position of an argument of type " << type;
    }
    return success();
  }

  void setSignature(unsigned inputs) {
    function->setAttr(kSignatureAttrName, function.getFunctionTypeAttr());
    function->removeAttr(kInPlaceAttrName);
    if (llvm::any_of(inPlace, [](int64_t input) { return input >= 0; }))
      function->setAttr(kInPlaceAttrName, b.getDenseI64ArrayAttr(inPlace));
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setType(
        b.getFunctionType(function.front().getArgumentTypes(), {}));
    for (unsigned index : llvm::seq(inputs, function.getNumArguments()))
      function.setArgAttr(index, kResultAttrName, b.getUnitAttr());
  }

  SmallVector<Value> getValues(ArrayRef<OpFoldResult> mixed) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), mixed);
  }

  LogicalResult convert(Block &block) override {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      if (!isa<scf::YieldOp>(op) && failed(convert(op)))
        return failure();
    }
    return success();
  }

  LogicalResult convert(Operation *op) {
    if (isHostFlow(op) && touchesTensors(op)) {
      converted.push_back(op);
      return convertFlow(op);
    }
    // Its tensor.insert_slice computes such an op.
    bool isKnown = inSlices.contains(op) ||
                   llvm::TypeSwitch<Operation *, bool>(op)
                       .Case<GroupOp, TableOp, func::ReturnOp, tensor::CastOp,
                             tensor::CollapseShapeOp, tensor::EmptyOp,
                             tensor::ExpandShapeOp, tensor::ExtractSliceOp,
                             tensor::InsertSliceOp>([&](auto known) {
                         rewrite(known);
                         return true;
                       })
                       .Case<tensor::DimOp, tensor::ExtractOp>(
                           [&](auto scalar) { return rewrite(scalar); })
                       .Default(false);
    if (isKnown) {
      converted.push_back(op);
      return success();
    }
    return touchesTensors(op) ? refuseUnknown(op) : success();
  }

  //===--------------------------------------------------------------------===//
  // Where values are computed
  //===--------------------------------------------------------------------===//

  /// The memory in which `value` leaves its block, if it does.
  std::optional<Strided> getExitPlace(Value value, ValueRange sizes) {
    Value base = exits.lookup(findExit(value));
    if (!base)
      return std::nullopt;
    reshaped.insert(base);
    return Strided::dense(b, base, sizes);
  }

  Strided allocate(Type type, ValueRange sizes) override {
    MemRefType memref = getMemRefType(type);
    SmallVector<Value> dynamic;
    for (auto [dim, size] : llvm::enumerate(sizes))
      if (memref.isDynamicDim(dim))
        dynamic.push_back(size);
    return Strided::dense(b, memref::AllocOp::create(b, memref, dynamic),
                          sizes);
  }

  Strided getDestination(Value value, ValueRange sizes) override {
    if (views.contains(value))
      return views[value];
    if (std::optional<Strided> place = getExitPlace(value, sizes))
      return views[value] = *place;
    // Only one of its inputs can lie where a transform's result will. One that
    // is computed into a slice has no memory of its own.
    if (GroupOp op = getOverwriter(value);
        op && !inSlices.contains(op) && overwriting.insert(op).second) {
      Strided shared = getDestination(op.getResult(0), sizes);
      return views[value] = shared;
    }
    if (Value successor = updates->getSuccessor(value)) {
      Strided shared = getDestination(successor, sizes);
      return views[value] = shared;
    }
    return views[value] = allocate(value.getType(), sizes);
  }

  /// The memref of `tensor`: its whole buffer, where it is just that.
  Value getMemRef(Value tensor) {
    const Strided &view = views[tensor];
    Operation *op = tensor.getDefiningOp();
    bool isView = op && (isReshape(op) || isa<tensor::ExtractSliceOp>(op));
    bool isAddress = cast<MemRefType>(view.base.getType()).getRank() == 0;
    return isView || isAddress || reshaped.contains(view.base) ? view.build(b)
                                                               : view.base;
  }

  void compute(GroupOp op, ValueRange destinations) {
    auto operands = llvm::map_to_vector(
        op.getIns(), [&](Value tensor) { return getMemRef(tensor); });
    for (Operation &member : *op.getBody())
      for (OpOperand &table : member.getOpOperands())
        if (isa<TensorType>(table.get().getType()))
          tables.push_back({&table, getMemRef(table.get())});
    auto onMemory = GroupOp::create(
        b, op.getLoc(), TypeRange(), operands, op.getSizes(),
        /*scratch=*/Value(), destinations, op.getStaticSizesAttr(),
        op.getMaps(), op.getBroadcastsAttr(), op.getScheduleAttr());
    onMemory.getRegion().takeBody(op.getRegion());
  }

  void rewrite(GroupOp op) {
    for (OpResult result : op.getResults())
      getDestination(result,
                     getValues(op.getResultSizes(result.getResultNumber())));
    offerInPlace(op);
    for (OpResult result : op.getResults())
      grantOverwrite(result);
    compute(op, llvm::map_to_vector(op.getResults(), [&](Value result) {
              return getMemRef(result);
            }));
  }

  /// Lets the caller give a transform's input as the result that it is computed
  /// in, unless something is there already.
  void offerInPlace(GroupOp op) {
    const Value *result = llvm::find(results, views[op.getResult(0)].base);
    if (result == results.end() || overwriting.contains(op) ||
        op->getParentOp() != function)
      return;
    for (Value input : op.getIns())
      if (auto argument = dyn_cast<BlockArgument>(input);
          argument && getOverwriter(input) == op &&
          function.getResultTypes()[result - results.begin()] ==
              input.getType())
        inPlace[result - results.begin()] = argument.getArgNumber();
  }

  /// The same for the argument that the function's result names.
  void grantOverwrite(OpResult value) {
    const Value *result = llvm::find(results, views[value].base);
    auto op = cast<GroupOp>(value.getOwner());
    if (result == results.end() || overwriting.contains(op) ||
        op->getParentOp() != function || !findExit(value))
      return;
    unsigned index = result - results.begin();
    auto wish =
        function.getResultAttrOfType<IntegerAttr>(index, kOverwritesAttrName);
    if (!wish)
      return;
    unsigned argument = wish.getValue().getZExtValue();
    if (!llvm::is_contained(inPlace, argument) &&
        mayOverwrite(value, function.getArgument(argument)))
      inPlace[index] = argument;
  }

  void rewrite(TableOp op) {
    views[op] = Strided::of(
        b, TableOp::create(b, getMemRefType(op.getValue().getShapedType()),
                           op.getValue()));
  }

  void rewrite(tensor::EmptyOp op) {
    getDestination(op, getValues(op.getMixedSizes()));
  }

  void rewrite(tensor::InsertSliceOp op) {
    Strided whole = startUpdate(op);
    GroupOp producer = producers.at(op);
    if (producer && hasDeviceOffset(op))
      bindPositions(b, op, producer, whole);
    Strided slice = getSlice(whole, op);
    if (producer)
      return compute(producer, undoReshapes(slice, op.getSource()).build(b));
    Strided source = views[op.getSource()];
    // Two slices of one tensor may overlap.
    if (source.base == slice.base) {
      Strided staged = allocate(op.getSourceType(), source.sizes);
      copy(std::exchange(source, staged), staged);
    }
    copy(source, slice);
  }

  Strided startUpdate(Value result) override {
    Value source = updates->getSource(result);
    Strided old = views[source], whole = getDestination(result, old.sizes);
    if (old.base != whole.base && !source.getDefiningOp<tensor::EmptyOp>())
      copyUnlessInPlace(result, old, whole);
    return whole;
  }

  void copyUnlessInPlace(Value update, const Strided &old,
                         const Strided &whole) {
    auto input = dyn_cast<BlockArgument>(updates->getSource(update));
    const Value *result = llvm::find(results, whole.base);
    if (!input || update.getParentBlock() != &function.front() ||
        result == results.end() || result->getType() != old.base.getType() ||
        !updates->isInPlace(update))
      return copy(old, whole);
    inPlace[result - results.begin()] = input.getArgNumber();
    Int from(b, memref::ExtractAlignedPointerAsIndexOp::create(b, old.base));
    Int to(b, memref::ExtractAlignedPointerAsIndexOp::create(b, whole.base));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(
        scf::IfOp::create(b, from.equals(to).equals(0)).thenBlock());
    copy(old, whole);
  }

  void rewrite(func::ReturnOp op) {
    for (auto [value, result] : llvm::zip(op.getOperands(), results)) {
      Strided view = views[value];
      if (view.base != result)
        copy(view, Strided::dense(b, result, view.sizes));
      if (!cast<MemRefType>(result.getType()).hasStaticShape())
        DeclareResultOp::create(b, result, view.sizes);
    }
    func::ReturnOp::create(b);
  }

  //===--------------------------------------------------------------------===//
  // Views
  //===--------------------------------------------------------------------===//

  /// The place of the op that makes `value`, if `value` lies at `view`.
  Strided undoReshapes(Strided view, Value value) {
    for (Operation *op = value.getDefiningOp(); keepsSizes(op);
         op = op->getOperand(0).getDefiningOp()) {
      view = withStaticSizes(view, op->getResult(0).getType());
      if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
        view = *view.collapse(b, expand.getReassociationIndices());
      view = withStaticSizes(view, op->getOperand(0).getType());
    }
    return view;
  }

  Strided withStaticSizes(Strided view, Type type) {
    for (auto [size, known] :
         llvm::zip(view.sizes, cast<ShapedType>(type).getShape()))
      if (ShapedType::isStatic(known))
        size = arith::ConstantIndexOp::create(b, known);
    return view;
  }

  template <typename SliceOpT>
  Strided getSlice(const Strided &whole, SliceOpT op) {
    Strided slice{whole.base, whole.offset};
    llvm::SmallBitVector dropped = op.getDroppedDims();
    for (auto [dim, offset, size, step] : llvm::enumerate(
             getValues(op.getMixedOffsets()), getValues(op.getMixedSizes()),
             getValues(op.getMixedStrides()))) {
      Int stride(b, whole.strides[dim]);
      slice.offset = stride * offset + slice.offset;
      if (dropped[dim])
        continue;
      slice.sizes.push_back(size);
      slice.strides.push_back(stride * step);
    }
    return slice;
  }

  void rewrite(tensor::ExtractSliceOp op) {
    Strided slice = getSlice(views[op.getSource()], op);
    views[op] = slice;
  }

  void rewrite(tensor::CastOp op) {
    Strided view = withStaticSizes(views[op.getSource()], op.getType());
    views[op] = view;
  }

  void rewrite(tensor::ExpandShapeOp op) {
    Strided source = views[op.getSrc()];
    Strided view =
        Strided::dense(b, source.base, getValues(op.getMixedOutputShape()));
    view.offset = source.offset;
    for (auto [inner, group] :
         llvm::zip(source.strides, op.getReassociationIndices())) {
      Int stride(b, inner);
      for (int64_t dim : llvm::reverse(group))
        view.strides[dim] = std::exchange(stride, stride * view.sizes[dim]);
    }
    views[op] = view;
  }

  void rewrite(tensor::CollapseShapeOp op) {
    Strided source = views[op.getSrc()];
    std::optional<Strided> view =
        source.collapse(b, op.getReassociationIndices(), isDense(op.getSrc()));
    if (!view) {
      std::optional<Strided> place = getExitPlace(op, source.sizes);
      Strided packed = place ? *place : allocate(op.getSrcType(), source.sizes);
      copy(source, packed);
      view = packed.collapse(b, op.getReassociationIndices(), /*isDense=*/true);
    }
    views[op] = *view;
  }

  bool rewrite(tensor::DimOp op) {
    std::optional<int64_t> dim = op.getConstantIndex();
    ArrayRef<Value> sizes = views[op.getSource()].sizes;
    if (!dim || *dim < 0 || *dim >= std::ssize(sizes))
      return false;
    op.replaceAllUsesWith(sizes[*dim]);
    return true;
  }

  /// The host reads an integer. Kernels have taken over all other extracts.
  bool rewrite(tensor::ExtractOp op) {
    if (!op.getType().isInteger() || op.getType().isInteger(4))
      return false;
    Strided whole = views[op.getTensor()], element{whole.base, whole.offset};
    for (auto [index, stride] : llvm::zip(op.getIndices(), whole.strides))
      element.offset = Int(b, index) * stride + element.offset;
    Int word(b, memref::LoadOp::create(b, element.build(b), ValueRange()));
    op.replaceAllUsesWith(
        Value(op.getType().isInteger(1) ? word.equals(0).equals(0) : word));
    return true;
  }

  func::FuncOp function;
  SmallVector<Value> results;
  /// The group that each `tensor.insert_slice` computes, if any, and the ops
  /// that go into slices so. Both are found before any group loses its region.
  DenseMap<Operation *, GroupOp> producers;
  DenseSet<Operation *> inSlices;
  /// The buffers whose own sizes may not be those of a tensor in them.
  DenseSet<Value> reshaped;
  SmallVector<int64_t> inPlace;
  /// The transforms that have an input where their result will be.
  DenseSet<Operation *> overwriting;
  SmallVector<Operation *> converted;
  /// The memref that each look-up will read. They change last, because the uses
  /// of a tensor decide where it is computed.
  SmallVector<std::pair<OpOperand *, Value>> tables;
};

struct Bufferize : tc::impl::TCBufferizeBase<Bufferize> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal() || !function.getBody().hasOneBlock())
      return;
    bool takesMemRefs = llvm::any_of(function.getArgumentTypes(),
                                     llvm::IsaPred<BaseMemRefType>);
    // A function on memrefs alone is written for the tile level already.
    if (takesMemRefs && !touchesTensors(function))
      return;
    if (failed(takesMemRefs
                   ? refuse(function, "it has both memrefs and tensors",
                            "write the function on tensors")
                   : Bufferizer(function).run()))
      signalPassFailure();
  }
};
} // namespace
