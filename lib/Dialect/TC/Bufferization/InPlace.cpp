//===- InPlace.cpp - Which tensors may share their memory -----------------===//

#include "tc/Dialect/TC/Bufferization/InPlace.h"
#include "tc/Dialect/TC/Bufferization/DeviceSlices.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Groups.h"

using namespace mlir;
using namespace mlir::tc;

/// Whether `holds` for each use of the elements of `value`, through any views.
static bool allReads(Value value, function_ref<bool(OpOperand &)> holds) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isReshape(user) || isa<tensor::ExtractSliceOp>(user))
      return allReads(user->getResult(0), holds);
    return isa<tensor::DimOp>(user) || holds(use);
  });
}

/// Whether `use`, in `producer`, reads just the element that `insert` then
/// overwrites with it.
static bool readsWhatItWrites(OpOperand &use, Operation *producer,
                              tensor::InsertSliceOp insert) {
  if (auto lookup = dyn_cast<LookupOp>(use.getOwner()))
    return lookup->getParentOp() == producer && readsOwnPlace(lookup, insert);
  // Reshapes keep the order of the elements.
  auto slice =
      dyn_cast_if_present<tensor::ExtractSliceOp>(skipReshapes(use.get()));

  return use.getOwner() == producer && slice &&
         slice.getSource() == insert.getDest() &&
         slice.isSameAs(insert, isEqualConstantIntOrValue) &&
         isReadInPlace(cast<GroupOp>(producer), use.getOperandNumber());
}

static bool canWriteWhileReading(Operation *producer,
                                 tensor::InsertSliceOp insert) {
  return allReads(insert.getDest(), [&](OpOperand &use) {
    return !producer->isAncestor(use.getOwner()) ||
           readsWhatItWrites(use, producer, insert);
  });
}

/// Where a slice is made from other parts of its tensor, either the slice or
/// the whole tensor has to be copied. A loop copies the slice, if the host
/// knows where it goes.
static bool prefersCopyingSlice(tensor::InsertSliceOp insert) {
  return insert->getParentOfType<scf::ForOp>() && !hasDeviceOffset(insert);
}

Operation *tc::getInPlaceProducer(tensor::InsertSliceOp insert) {
  Operation *op = insert.getSource().getDefiningOp();
  while (op && op->hasOneUse() && keepsSizes(op))
    op = op->getOperand(0).getDefiningOp();
  if (!isa_and_present<GroupOp>(op) || op->getNumResults() != 1 ||
      !op->hasOneUse() || op->getBlock() != insert->getBlock() ||
      (prefersCopyingSlice(insert) && !canWriteWhileReading(op, insert)))
    return nullptr;
  return op;
}

bool tc::goesToSlice(Operation *op) {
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

OpOperand *tc::findExit(Value value) {
  Block *block = value.getParentBlock();
  for (OpOperand &operand : block->getTerminator()->getOpOperands())
    if (operand.get() == value)
      return &operand;
  for (Operation *user : value.getUsers())
    if (isReshape(user) && user->getBlock() == block)
      if (OpOperand *exit = findExit(user->getResult(0)))
        return exit;
  return nullptr;
}

/// In an elementwise group with several results, only a dependence keeps the
/// load of an element ahead of the store that replaces it.
static bool isReadBeforeReplaced(GroupOp op, unsigned input, unsigned result) {
  if (op.getNumOutputs() == 1)
    return isReadInPlace(op, input);
  return op.getPrimitives().empty() && op.getMap(input).isPermutation() &&
         op.getMap(input) == op.getResultMap(result) &&
         getBackwardSlice(op.getYielded()[result])
             .contains(op.getBody()->getArgument(input));
}

bool tc::mayOverwrite(OpResult result, Value tensor) {
  auto op = cast<GroupOp>(result.getOwner());
  unsigned reads = 0;
  return allReads(tensor, [&](OpOperand &use) {
    Operation *reader = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
    if (reader != op)
      return reader && reader->isBeforeInBlock(op);
    // Reshapes keep the order of the elements.
    Value source = use.get();
    while (source != tensor && source.getDefiningOp() &&
           isReshape(source.getDefiningOp()))
      source = source.getDefiningOp()->getOperand(0);
    return use.getOwner() == op && source == tensor && ++reads == 1 &&
           use.get().getType() == result.getType() &&
           isReadBeforeReplaced(op, use.getOperandNumber(),
                                result.getResultNumber());
  });
}

/// Whether the op of `result` still gets the right data through `use` while it
/// overwrites the tensor that it updates.
static bool isSafeWithin(OpResult result, OpOperand &use) {
  if (auto loop = dyn_cast<scf::ForOp>(result.getOwner()))
    return &use == loop.getTiedLoopInit(result);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(result.getOwner()))
    return &use == &insert.getDestMutable() || prefersCopyingSlice(insert);
  // The first update in each branch has been checked against that branch.
  return true;
}

/// Whether nothing in the block of `result` reads `source`, or a view of it,
/// once the update starts writing.
static bool isLastUse(OpResult result, Value source) {
  Operation *op = result.getOwner();
  auto insert = dyn_cast<tensor::InsertSliceOp>(op);
  Operation *producer = insert ? getInPlaceProducer(insert) : nullptr;
  return allReads(source, [&](OpOperand &use) {
    // A look-up reads when the op around it runs.
    Operation *reader = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
    if (!reader)
      return true;
    if (reader == producer)
      return readsWhatItWrites(use, producer, insert);
    return reader == op ? isSafeWithin(result, use)
                        : reader->isBeforeInBlock(op);
  });
}

Updates::Updates(Operation *function) {
  SmallVector<Block *> blocks = getHostBlocks(function);
  for (Block *block : llvm::reverse(blocks))
    analyze(*block);
}

void Updates::analyze(Block &block) {
  for (Operation &op : block) {
    for (OpResult result : op.getResults()) {
      Value source = findSource(result);
      if (!source)
        continue;
      sources[result] = source;
      if (isLastUse(result, source))
        inPlace.insert(result);
    }
  }
}

/// The tensor in whose memory operand `index` of the block's terminator can be
/// computed by updates in place, or null.
Value Updates::findChainStart(Block &block, unsigned index) const {
  OperandRange yielded = block.getTerminator()->getOperands();
  Value value = yielded[index];
  // Two results cannot lie in one place.
  if (llvm::is_contained(yielded.take_front(index), value))
    return nullptr;
  while (value.getParentBlock() == &block && isInPlace(value))
    value = getSource(value);
  return value;
}

Value Updates::findSource(OpResult result) const {
  Operation *op = result.getOwner();
  unsigned index = result.getResultNumber();
  if (!isa<TensorType>(result.getType()))
    return nullptr;
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return insert.getDest();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return findChainStart(*loop.getBody(), index) ==
                   loop.getRegionIterArg(index)
               ? loop.getInitArgs()[index]
               : nullptr;
  auto branch = dyn_cast<scf::IfOp>(op);
  if (!branch)
    return nullptr;
  Value start = findChainStart(*branch.thenBlock(), index);
  return start == findChainStart(*branch.elseBlock(), index) ? start : nullptr;
}

Value Updates::getSuccessor(Value value) const {
  for (Operation *user : value.getUsers())
    if (Operation *op = value.getParentBlock()->findAncestorOpInBlock(*user))
      for (Value result : op->getResults())
        if (getSource(result) == value && isInPlace(result))
          return result;
  return nullptr;
}
