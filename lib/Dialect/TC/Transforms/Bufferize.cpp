//===- Bufferize.cpp - Tensors to places in memory ------------------------===//

#include "tc/Dialect/TC/IR/Refusal.h"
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

static bool isReshape(Operation *op) {
  return isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(
      op);
}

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

/// Whether `op` is a cast, or a reshape that only adds sizes of 1.
static bool keepsSizes(Operation *op) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  if (!expand)
    return isa<tensor::CastOp>(op);
  return llvm::all_of(expand.getReassociationIndices(), [&](auto &group) {
    return llvm::count_if(group, [&](int64_t dim) {
             return expand.getType().getDimSize(dim) != 1;
           }) <= 1;
  });
}

/// The op that computes the source of `insert` straight into its slice, if any.
static GroupOp getInPlaceProducer(tensor::InsertSliceOp insert) {
  Operation *op = insert.getSource().getDefiningOp();
  while (op && op->hasOneUse() && keepsSizes(op))
    op = op->getOperand(0).getDefiningOp();
  return op && op->hasOneUse() && op->getNumResults() == 1 ? dyn_cast<GroupOp>(op) : nullptr;
}

/// Whether `op` is such a producer, or lies between one and its slice.
static bool goesToSlice(Operation *op) {
  Operation *user = op;
  do
    user = user->hasOneUse() ? *user->user_begin() : nullptr;
  while (user && keepsSizes(user));
  auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(user);
  if (!insert || !getInPlaceProducer(insert))
    return false;
  Operation *source = insert.getSource().getDefiningOp();
  while (source != op && keepsSizes(source))
    source = source->getOperand(0).getDefiningOp();
  return source == op;
}

/// Whether each block of `op` reads just the part of an input that it writes of its
/// result, and reads it first.
static bool isReadInPlace(GroupOp op, unsigned input) {
  return op.getNumResults() == 1 && op.getMap(input) == op.getResultMap() &&
         llvm::none_of(op.getPrimitives(), [&](PrimitiveOpInterface primitive) {
           return primitive.fetchesOperands() &&
                  getBackwardSlice(primitive->getOperands()).contains(op.getBody()->getArgument(input));
         });
}

/// Whether `use` reads just the element that `insert` then overwrites with it.
static bool readsWhatItWrites(OpOperand &use, tensor::InsertSliceOp insert) {
  // Reshapes keep the order of the elements.
  Operation *view = use.get().getDefiningOp();
  while (view && isReshape(view))
    view = view->getOperand(0).getDefiningOp();
  auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(view);
  auto producer = cast<GroupOp>(use.getOwner());
  return slice && slice.getSource() == insert.getDest() &&
         slice.isSameAs(insert, isEqualConstantIntOrValue) &&
         isReadInPlace(producer, use.getOperandNumber());
}

/// Whether nothing reads `value`, or a view of it, once `insert` starts
/// writing.
static bool isDeadAt(Value value, tensor::InsertSliceOp insert) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isReshape(user) || isa<tensor::ExtractSliceOp>(user))
      return isDeadAt(user->getResult(0), insert);
    // A look-up reads when the op around it runs.
    Operation *reader = insert->getBlock()->findAncestorOpInBlock(*user);
    if (reader == getInPlaceProducer(insert))
      return user == reader && readsWhatItWrites(use, insert);
    return &use == &insert.getDestMutable() || isa<tensor::DimOp>(user) ||
           reader->isBeforeInBlock(insert);
  });
}

/// The Fourier transform that alone reads `value` and may overwrite it, or
/// null. A block reads all of its transforms before it writes any.
static GroupOp getOverwriter(Value value) {
  auto uses = llvm::make_filter_range(value.getUses(), [](OpOperand &use) {
    return !isa<tensor::DimOp>(use.getOwner());
  });
  if (!llvm::hasSingleElement(uses))
    return nullptr;
  OpOperand &use = *uses.begin();
  auto op = dyn_cast<GroupOp>(use.getOwner());
  if (!op || op.getOps<DftOp>().empty() || op.getOutputType() != value.getType() || !isReadInPlace(op, use.getOperandNumber()))
    return nullptr;
  // One that is computed into a slice has no memory of its own.
  return goesToSlice(op) ? nullptr : op;
}

namespace {
/// Rewrites a function in order, giving each tensor a view of memory.
class Bufferizer {
public:
  explicit Bufferizer(func::FuncOp function)
      : function(function), b(ImplicitLocOpBuilder::atBlockBegin(
                                function.getLoc(), &function.front())),
        inPlace(function.getNumResults(), -1) {}

  LogicalResult run() {
    Block &body = function.front();
    if (!llvm::all_of(function.getResultTypes(),
                      llvm::IsaPred<RankedTensorType>))
      return refuse(function, "its results must all be tensors",
                    "return a scalar as a tensor.splat of rank 0");
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(llvm::reverse(body))))
      if (goesToSlice(op))
        op->moveBefore(*op->user_begin());
    auto ops = llvm::to_vector(llvm::make_pointer_range(body));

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
    for (Type type : function.getResultTypes())
      results.push_back(
          body.addArgument(getMemRefType(type), function.getLoc()));

    for (Operation *op : ops) {
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      if (failed(convert(op)))
        return failure();
    }
    for (auto [use, table] : tables)
      use->set(table);
    for (Operation *op : llvm::reverse(converted))
      op->erase();
    body.eraseArguments(0, inputs);
    setSignature(inputs);
    return success();
  }

private:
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

  LogicalResult convert(Operation *op) {
    // Its tensor.insert_slice computes such an op.
    bool isKnown = goesToSlice(op) ||
                   llvm::TypeSwitch<Operation *, bool>(op)
                       .Case<GroupOp, TableOp, func::ReturnOp, tensor::CastOp,
                             tensor::CollapseShapeOp, tensor::EmptyOp,
                             tensor::ExpandShapeOp, tensor::ExtractSliceOp,
                             tensor::InsertSliceOp>([&](auto known) {
                         rewrite(known);
                         return true;
                       })
                       .Case([&](tensor::DimOp dim) { return rewrite(dim); })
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

  /// The result that `value` is, perhaps after reshapes.
  static std::optional<unsigned> findResult(Value value) {
    for (OpOperand &use : value.getUses())
      if (isa<func::ReturnOp>(use.getOwner()))
        return use.getOperandNumber();
    for (Operation *user : value.getUsers())
      if (std::optional<unsigned> index =
              isReshape(user) ? findResult(user->getResult(0)) : std::nullopt)
        return index;
    return std::nullopt;
  }

  Strided allocate(Type type, ValueRange sizes) {
    MemRefType memref = getMemRefType(type);
    SmallVector<Value> dynamic;
    for (auto [dim, size] : llvm::enumerate(sizes))
      if (memref.isDynamicDim(dim))
        dynamic.push_back(size);
    return Strided::dense(b, memref::AllocOp::create(b, memref, dynamic),
                          sizes);
  }

  /// Dense memory for `value`: where it will be needed, if that is known.
  Strided getDestination(Value value, ValueRange sizes) {
    if (views.contains(value))
      return views[value];
    if (std::optional<unsigned> index = findResult(value))
      return views[value] = Strided::dense(b, results[*index], sizes);
    // Only one of its inputs can lie where a transform's result will.
    if (GroupOp op = getOverwriter(value);
        op && overwriting.insert(op).second) {
      Strided shared = getDestination(op.getResult(0), sizes);
      return views[value] = shared;
    }
    for (Operation *user : value.getUsers()) {
      auto insert = dyn_cast<tensor::InsertSliceOp>(user);
      if (insert && insert.getDest() == value && isDeadAt(value, insert)) {
        Strided shared = getDestination(insert, sizes);
        return views[value] = shared;
      }
    }
    return views[value] = allocate(value.getType(), sizes);
  }

  void copy(const Strided &from, const Strided &to) {
    createCopy(b, from.build(b), to.build(b));
  }

  /// The memref of `tensor`: its whole buffer, where it is just that.
  Value getMemRef(Value tensor) {
    const Strided &view = views[tensor];
    Operation *op = tensor.getDefiningOp();
    bool isView = op && (isReshape(op) || isa<tensor::ExtractSliceOp>(op));
    // The sizes of a result are not known from outside.
    return isView || llvm::is_contained(results, view.base) ? view.build(b)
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
        b, op.getLoc(), TypeRange(), operands, op.getSizes(), /*scratch=*/Value(),
        destinations, op.getStaticSizesAttr(), op.getMaps(), op.getBroadcastsAttr(), op.getScheduleAttr());
    onMemory.getRegion().takeBody(op.getRegion());
  }

  void rewrite(GroupOp op) {
    for (OpResult result : op.getResults())
      getDestination(result, getValues(op.getResultSizes(result.getResultNumber())));
    offerInPlace(op);
    compute(op, llvm::map_to_vector(op.getResults(), [&](Value result) { return getMemRef(result); }));
  }

  /// Lets the caller give a transform's input as the result that it is computed
  /// in, unless something is there already.
  void offerInPlace(GroupOp op) {
    const Value *result = llvm::find(results, views[op.getResult(0)].base);
    if (result == results.end() || overwriting.contains(op))
      return;
    for (Value input : op.getIns())
      if (auto argument = dyn_cast<BlockArgument>(input);
          argument && getOverwriter(input) == op &&
          function.getResultTypes()[result - results.begin()] ==
              input.getType())
        inPlace[result - results.begin()] = argument.getArgNumber();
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
    Strided old = views[op.getDest()], whole = getDestination(op, old.sizes);
    if (old.base != whole.base &&
        !op.getDest().getDefiningOp<tensor::EmptyOp>())
      copyUnlessInPlace(op, old, whole);
    Strided slice = getSlice(whole, op);
    if (GroupOp producer = getInPlaceProducer(op))
      compute(producer, undoReshapes(slice, op.getSource()).build(b));
    else
      copy(views[op.getSource()], slice);
  }

  void copyUnlessInPlace(tensor::InsertSliceOp op, const Strided &old,
                         const Strided &whole) {
    auto input = dyn_cast<BlockArgument>(op.getDest());
    const Value *result = llvm::find(results, whole.base);
    if (!input || result == results.end() ||
        result->getType() != old.base.getType() || !isDeadAt(input, op))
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

  static bool isDense(Value value) {
    Operation *op = value.getDefiningOp();
    return op && isReshape(op) ? isDense(op->getOperand(0))
                               : !isa_and_present<tensor::ExtractSliceOp>(op);
  }

  void rewrite(tensor::CollapseShapeOp op) {
    Strided source = views[op.getSrc()];
    std::optional<Strided> view =
        source.collapse(b, op.getReassociationIndices(), isDense(op.getSrc()));
    if (!view) {
      std::optional<unsigned> index = findResult(op);
      Strided packed = index ? Strided::dense(b, results[*index], source.sizes)
                             : allocate(op.getSrcType(), source.sizes);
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

  func::FuncOp function;
  ImplicitLocOpBuilder b;
  DenseMap<Value, Strided> views;
  SmallVector<Value> results;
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
