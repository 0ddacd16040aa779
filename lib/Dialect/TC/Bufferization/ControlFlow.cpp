//===- ControlFlow.cpp - Memory for loops and branches --------------------===//

#include "tc/Dialect/TC/Bufferization/ControlFlow.h"
#include "tc/Dialect/TC/IR/Refusal.h"
#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Dialect/TC/Utils/Rehearsal.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

static SmallVector<OpResult> getTensorResults(Operation *op) {
  return llvm::filter_to_vector(op->getResults(), isTensor);
}

static SmallVector<Value> withoutTensors(ValueRange values) {
  return llvm::filter_to_vector(values,
                                [](Value value) { return !isTensor(value); });
}

void FlowBufferizer::restoreBranches(Operation *function) {
  for (auto select : getHostOps<arith::SelectOp>(function)) {
    if (!isTensor(select) || isTensor(select.getCondition()))
      continue;
    ImplicitLocOpBuilder b(select.getLoc(), select);
    auto branch = scf::IfOp::create(b, select.getType(), select.getCondition(),
                                    /*withElseRegion=*/true);
    b.setInsertionPointToEnd(branch.thenBlock());
    scf::YieldOp::create(b, select.getTrueValue());
    b.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(b, select.getFalseValue());
    select->replaceAllUsesWith(branch);
    select.erase();
  }
}

void FlowBufferizer::copy(const Strided &from, const Strided &to) {
  createCopy(b, from.build(b), to.build(b));
}

void FlowBufferizer::copyTensor(Value tensor, Value base) {
  Strided view = views[tensor];
  if (view.base != base && !tensor.getDefiningOp<tensor::EmptyOp>())
    copy(view, Strided::dense(b, base, view.sizes));
}

Value FlowBufferizer::createPlaceholder(Type type) {
  return UnrealizedConversionCastOp::create(b, type, ValueRange()).getResult(0);
}

static void resolvePlaceholder(Value placeholder, Value value) {
  placeholder.replaceAllUsesWith(value);
  placeholder.getDefiningOp()->erase();
}

LogicalResult FlowBufferizer::convertFlow(Operation *flow) {
  for (Value result : getTensorResults(flow))
    if (getElementTypeOrSelf(result).isInteger(4))
      return refuse(flow, "it gives a tensor of i4", "extend that to i8");
  if (auto loop = dyn_cast<scf::ForOp>(flow))
    return convertLoop(loop);
  return convertBranch(cast<scf::IfOp>(flow));
}

/// Leaves the builder before the terminator, with each tensor in its place.
LogicalResult FlowBufferizer::convertBody(Block &block) {
  if (failed(convert(block)))
    return failure();
  Operation *yield = block.getTerminator();
  b.setInsertionPoint(yield);
  b.setLoc(block.getParentOp()->getLoc());
  for (OpOperand &operand : yield->getOpOperands())
    if (Value base = exits.lookup(&operand))
      copyTensor(operand.get(), base);
  return success();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

/// The iteration argument that the body yields as its result `index`, if any.
static std::optional<unsigned> getPassedOn(scf::ForOp loop, unsigned index) {
  auto argument = dyn_cast<BlockArgument>(loop.getYieldedValues()[index]);
  if (!argument || argument.getOwner() != loop.getBody())
    return std::nullopt;
  return argument.getArgNumber() - loop.getNumInductionVars();
}

/// For how many more trips the body can reach a tensor that it yields as its
/// result `index`, which is not one that is passed on.
static int64_t countTripsAlive(scf::ForOp loop, unsigned index) {
  int64_t trips = !loop.getRegionIterArg(index).use_empty();
  for (unsigned other : llvm::seq(loop.getNumResults()))
    if (getPassedOn(loop, other) == index)
      trips = std::max(trips, 1 + countTripsAlive(loop, other));
  return trips;
}

/// A memref of rank 0, so that all buffers of an element type have one type.
Value FlowBufferizer::getAddress(Value base) {
  if (cast<MemRefType>(base.getType()).getRank() == 0)
    return base;
  return memref::ExtractStridedMetadataOp::create(b, base).getBaseBuffer();
}

Value FlowBufferizer::getInitialAddress(Value init) {
  Strided view = views[init];
  if (isDense(init))
    return getAddress(view.base);
  Strided packed = allocate(init.getType(), view.sizes);
  copy(view, packed);
  return getAddress(packed.base);
}

/// The buffer to which a trip writes. The ring is made at the builder's
/// position, before the loop.
Value FlowBufferizer::pickFromRing(scf::ForOp loop, OpResult result,
                                   int64_t length) {
  Strided destination = views[result];
  SmallVector<Value> ring{getAddress(destination.base)};
  while (std::ssize(ring) < length)
    ring.push_back(
        getAddress(allocate(result.getType(), destination.sizes).base));

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Int tripsLeft = (Int(b, loop.getUpperBound()) - loop.getInductionVar() - 1) /
                  loop.getStep();
  Int turn = tripsLeft.toIndex() % length;
  Value picked = ring.front();
  for (int64_t index : llvm::seq<int64_t>(1, length))
    picked =
        arith::SelectOp::create(b, turn.equals(index), ring[index], picked);
  return picked;
}

LogicalResult FlowBufferizer::convertLoop(scf::ForOp loop) {
  Block &body = *loop.getBody();
  llvm::MapVector<unsigned, Address> addresses;
  for (OpResult result : getTensorResults(loop)) {
    unsigned index = result.getResultNumber();
    OpOperand &exit = body.getTerminator()->getOpOperand(index);
    Value init = loop.getInitArgs()[index],
          argument = loop.getRegionIterArg(index);
    SmallVector<Value> sizes = views[init].sizes;
    Value base;
    if (updates->getSource(result)) {
      base = exits[&exit] = startUpdate(result).base;
    } else {
      getDestination(result, sizes);
      Address &address = addresses[index];
      address.init = getInitialAddress(init);
      base = address.argument = createPlaceholder(address.init.getType());
      if (!getPassedOn(loop, index))
        address.next = exits[&exit] =
            pickFromRing(loop, result, countTripsAlive(loop, index) + 1);
    }
    views[argument] = Strided::dense(b, base, sizes);
  }
  if (failed(convertBody(body)))
    return failure();
  for (auto &[index, address] : addresses)
    if (!address.next)
      address.next = getAddress(views[loop.getYieldedValues()[index]].base);

  b.setInsertionPointAfter(loop);
  Converted converted{loop};
  for (auto &[index, address] : addresses) {
    address.result = createPlaceholder(address.init.getType());
    converted.addresses.push_back(address);
    if (loop.getResult(index).use_empty())
      continue;
    OpBuilder::InsertionGuard guard(b);
    Strided destination = views[loop.getResult(index)];
    if (getPassedOn(loop, index)) {
      copy(Strided::dense(b, address.result, destination.sizes), destination);
      continue;
    }
    Int runs(b, isBelowBound(b, loop, loop.getLowerBound()));
    b.setInsertionPointToStart(
        scf::IfOp::create(b, runs.equals(0)).thenBlock());
    copyTensor(loop.getInitArgs()[index], destination.base);
  }
  flows.push_back(std::move(converted));
  return success();
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

LogicalResult FlowBufferizer::convertBranch(scf::IfOp branch) {
  Converted converted{branch};
  // The result and the dimension of each of its sizes.
  SmallVector<std::pair<unsigned, size_t>> dims;
  SmallVector<std::pair<Value, Strided>> hidden;
  for (OpResult result : getTensorResults(branch)) {
    Strided destination;
    if (Value source = updates->getSource(result)) {
      // Within the branches, the source lies in the destination.
      destination = startUpdate(result);
      hidden.emplace_back(source, std::exchange(views[source], destination));
    } else {
      SmallVector<Value> sizes;
      for (auto [dim, size] :
           llvm::enumerate(cast<ShapedType>(result.getType()).getShape())) {
        if (ShapedType::isStatic(size)) {
          sizes.push_back(arith::ConstantIndexOp::create(b, size));
          continue;
        }
        sizes.push_back(createPlaceholder(b.getIndexType()));
        converted.sizes.push_back(sizes.back());
        dims.emplace_back(result.getResultNumber(), dim);
      }
      destination = getDestination(result, sizes);
    }
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      exits[&yield->getOpOperand(result.getResultNumber())] = destination.base;
  }

  for (Region &region : branch->getRegions()) {
    if (region.empty())
      continue;
    if (failed(convertBody(region.front())))
      return failure();
    if (dims.empty())
      continue;
    SmallVector<Value> sizes;
    for (auto [index, dim] : dims)
      sizes.push_back(
          views[region.front().back().getOperand(index)].sizes[dim]);
    converted.sizesInBlocks.push_back(
        UnrealizedConversionCastOp::create(b, TypeRange(), sizes));
  }
  for (auto &[source, view] : hidden)
    views[source] = view;
  flows.push_back(std::move(converted));
  return success();
}

/// With a condition that is late, the destination cannot wait for it. Both
/// blocks must then give the sizes of the first.
LogicalResult FlowBufferizer::predictSizes(const Converted &converted,
                                           bool isLate) {
  auto branch = cast<scf::IfOp>(converted.op);
  DenseSet<Value> late = findLateValues(branch);
  Operation *first = converted.sizes.front().getDefiningOp();
  b.setInsertionPoint(first);
  b.setLoc(branch.getLoc());
  auto twin = scf::IfOp::create(
      b, SmallVector<Type>(converted.sizes.size(), b.getIndexType()),
      isLate ? Value(arith::ConstantIntOp::create(b, 1, 1))
             : branch.getCondition(),
      /*withElseRegion=*/true);
  for (auto [index, region] : llvm::enumerate(twin->getRegions())) {
    b.setInsertionPointToEnd(&region.front());
    Rehearsal rehearsal(b, late);
    rehearsal.copy(branch->getRegion(index).front(), /*withChecks=*/false);
    SmallVector<Value> yielded;
    for (Value size : converted.sizesInBlocks[index]->getOperands()) {
      if (late.contains(size))
        return refuseLateSize(branch.getLoc());
      yielded.push_back(rehearsal.values.lookupOrDefault(size));
    }
    scf::YieldOp::create(b, yielded);
  }

  b.setInsertionPoint(branch.elseYield());
  for (auto [placeholder, predicted, inElse] :
       llvm::zip(converted.sizes, twin.getResults(),
                 converted.sizesInBlocks.back()->getOperands())) {
    if (isLate)
      cf::AssertOp::create(
          b, Int(b, predicted).equals(inElse),
          describeFailure(branch, "its condition comes from the device, so "
                                  "both branches must give the same sizes"));
    resolvePlaceholder(placeholder, predicted);
  }
  for (Operation *holder : converted.sizesInBlocks)
    holder->erase();
  eraseIfDead(twin);
  return success();
}

LogicalResult FlowBufferizer::predictSizes(Operation *function) {
  DenseSet<Value> late = findLateValues(function);
  for (const Converted &flow : flows)
    if (!flow.sizes.empty() &&
        failed(predictSizes(flow, late.contains(flow.op->getOperand(0)))))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// The ops without tensors
//===----------------------------------------------------------------------===//

/// An op like that of `flow` with empty blocks, which has its scalars and then
/// its addresses.
Operation *FlowBufferizer::createWithoutTensors(const Converted &flow) {
  if (auto branch = dyn_cast<scf::IfOp>(flow.op))
    return scf::IfOp::create(
        b, TypeRange(ValueRange(withoutTensors(branch.getResults()))),
        branch.getCondition(), /*addThenBlock=*/true,
        /*addElseBlock=*/!branch.getElseRegion().empty());
  auto loop = cast<scf::ForOp>(flow.op);
  SmallVector<Value> inits = withoutTensors(loop.getInitArgs());
  for (const Address &address : flow.addresses)
    inits.push_back(address.init);
  return scf::ForOp::create(
      b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(), inits,
      [](OpBuilder &, Location, Value, ValueRange) {}, loop.getUnsignedCmp());
}

void FlowBufferizer::replaceFlow() {
  // What `values` has for the scalars of `old`, and then for the addresses.
  auto replace = [](ValueRange old, ArrayRef<Address> addresses,
                    Value Address::*placeholder, ValueRange values) {
    for (auto [scalar, value] : llvm::zip(withoutTensors(old), values))
      scalar.replaceAllUsesWith(value);
    for (auto [address, value] :
         llvm::zip(addresses, values.take_back(addresses.size())))
      resolvePlaceholder(address.*placeholder, value);
  };
  for (Converted &flow : flows) {
    Operation *old = flow.op;
    b.setInsertionPoint(old);
    b.setLoc(old->getLoc());
    flow.op = createWithoutTensors(flow);
    for (auto [from, to] :
         llvm::zip(old->getRegions(), flow.op->getRegions())) {
      if (from.empty())
        continue;
      Block &source = from.front(), &target = to.front();
      target.getOperations().splice(target.end(), source.getOperations(),
                                    source.begin(), std::prev(source.end()));
      SmallVector<Value> yielded = withoutTensors(source.back().getOperands());
      for (const Address &address : flow.addresses)
        yielded.push_back(address.next);
      b.setInsertionPointToEnd(&target);
      scf::YieldOp::create(b, yielded);
      replace(source.getArguments(), flow.addresses, &Address::argument,
              target.getArguments());
    }
    replace(old->getResults(), flow.addresses, &Address::result,
            flow.op->getResults());
  }
}
