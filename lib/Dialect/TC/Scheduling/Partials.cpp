//===- Partials.cpp - Reductions over several blocks ----------------------===//

#include "tc/Dialect/TC/Scheduling/Partials.h"

#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// The members of a group, before and after the reductions along `swept`.
struct Halves {
  Halves(GroupOp group, const GroupDims &dims, DimSet swept) {
    for (Operation &member : group.getBody()->without_terminator()) {
      auto primitive = dyn_cast<PrimitiveOpInterface>(member);
      if (primitive && dims.of(primitive.getAlong()).meets(swept) &&
          !isa<CacheOp>(member))
        reductions.insert(&member);
      if (reductions.contains(&member) ||
          llvm::any_of(member.getOperands(),
                       [&](Value operand) { return isLate(operand); }))
        late.insert(&member);
    }
    for (Operation *member : late)
      llvm::append_range(roots, member->getResults());
    // Every part would store a result that lacks the swept dimensions.
    for (auto [index, value] : llvm::enumerate(group.getYielded())) {
      if (!isLate(value) && dims.ofResult(index).contains(swept))
        continue;
      lateResults.insert(index);
      roots.push_back(value);
    }
  }

  bool isLate(Value value) const {
    return late.contains(value.getDefiningOp());
  }

  SetVector<Operation *> reductions;
  /// The reductions, and all that depends on them.
  SetVector<Operation *> late;
  /// The results that the second group stores, and the values that it computes.
  SetVector<unsigned> lateResults;
  SmallVector<Value> roots;
};
} // namespace

bool tc::canSplitIntoPartials(GroupOp group, DimSet swept,
                              function_ref<bool(Operation *)> isCombined) {
  if (isBatchInvariant(group) || wantsFewestLaunches(group))
    return false;
  GroupDims dims(group);
  Halves halves(group, dims, swept);
  for (Operation *member : halves.reductions) {
    auto reduction = cast<PrimitiveOpInterface>(member);
    bool hasParts =
        isCombined ? isCombined(member)
                   : reduction.isDecomposable() && reduction.getOnto().empty();
    if (!hasParts || dims.of(reduction.getAlong()) != swept ||
        llvm::any_of(member->getOperands(),
                     [&](Value operand) { return halves.isLate(operand); }))
      return false;
  }
  for (unsigned index : halves.lateResults)
    if (dims.ofResult(index).meets(swept))
      return false;

  // The second group sees only the partial results, and is elementwise after
  // it has combined them.
  auto isReduction = [&](Operation *member) {
    return halves.reductions.contains(member);
  };
  return !halves.reductions.empty() &&
         llvm::none_of(
             getBackwardSlice(halves.roots, isReduction), [&](Value value) {
               auto primitive = value.getDefiningOp<PrimitiveOpInterface>();
               return dims.of(value).meets(swept) ||
                      (primitive && !primitive.getAlong().empty() &&
                       !isReduction(primitive));
             });
}

namespace {
/// What a group writes.
struct Outputs {
  void add(Mapped array, Value value) {
    into.push_back(array.value);
    maps.push_back(array.map);
    values.push_back(value);
  }

  SmallVector<Value> into, values;
  SmallVector<AffineMap> maps;
};
} // namespace

static SmallVector<Value> applyAgain(ImplicitLocOpBuilder &b,
                                     ArrayRef<Operation *> reductions,
                                     ValueRange partials, int64_t part) {
  SmallVector<Value> totals;
  for (auto [reduction, partial] : llvm::zip_equal(reductions, partials)) {
    Operation *copy = b.clone(*reduction);
    copy->setOperands(partial);
    cast<PrimitiveOpInterface>(copy).setDims(part, {});
    totals.push_back(copy->getResult(0));
  }
  return totals;
}

GroupOp tc::splitIntoPartials(GroupOp group, DimSet swept, OpFoldResult count,
                              PartialsCombiner combine) {
  GroupDims dims(group);
  Halves halves(group, dims, swept);
  int64_t part = addDim(group, count);
  ImplicitLocOpBuilder b(group.getLoc(), group);
  SmallVector<OpFoldResult> sizes = group.getMixedSizes();

  Outputs early, late;
  for (auto [index, value] : llvm::enumerate(group.getYielded()))
    (halves.lateResults.contains(index) ? late : early)
        .add({group.getInto()[index], group.getResultMap(index)}, value);

  // The parts lie in order of their numbers, each with all that is not swept,
  // and that no other reduction has for itself.
  DimSet shared = dims.ofResults() - swept;
  for (Operation *reduction : halves.reductions)
    shared = shared - dims.of(cast<PrimitiveOpInterface>(reduction).getOnto());
  SmallVector<Mapped> inputs = getInputs(group);
  for (Operation *reduction : halves.reductions) {
    SmallVector<int64_t> kept{part};
    llvm::append_range(kept, shared.list());
    llvm::append_range(kept, cast<PrimitiveOpInterface>(reduction).getOnto());
    Value total = reduction->getResult(0);
    Value memory = memref::AllocOp::create(
        b, llvm::map_to_vector(kept, [&](int64_t dim) { return sizes[dim]; }),
        total.getType());
    inputs.push_back({memory, pickDims(b.getContext(), sizes.size(), kept)});
    early.add(inputs.back(), total);
  }

  b.setInsertionPointAfter(group);
  GroupOp second = createGroup(
      b, {}, late.into, late.maps, sizes, inputs, [&](ValueRange elements) {
        IRMapping mapping;
        mapping.map(group.getBody()->getArguments(), elements);
        SmallVector<Value> totals =
            (combine ? combine : PartialsCombiner(applyAgain))(
                b, halves.reductions.getArrayRef(),
                elements.drop_front(group.getIns().size()), part);
        for (auto [reduction, total] : llvm::zip(halves.reductions, totals))
          mapping.map(reduction->getResult(0), total);
        SetVector<Value> needed =
            getBackwardSlice(halves.roots, [&](Operation *op) {
              return halves.reductions.contains(op);
            });
        for (Operation &member : group.getBody()->without_terminator())
          if (!halves.reductions.contains(&member) &&
              llvm::any_of(member.getResults(),
                           [&](Value made) { return needed.contains(made); }))
            b.clone(member, mapping);
        return llvm::map_to_vector(late.values, [&](Value value) {
          return mapping.lookupOrDefault(value);
        });
      });
  simplify(second);
  Schedule schedule{.split = 1};
  if (BoolAttr given = group.getSchedule()->getEarlyLaunch())
    schedule.earlyLaunch = given.getValue();
  second.setScheduleAttr(schedule.getAttr(b.getContext()));

  SmallVector<AffineMap> maps = llvm::map_to_vector(
      getInputs(group), [](const Mapped &input) { return input.map; });
  llvm::append_range(maps, early.maps);
  group.setMapsAttr(b.getAffineMapArrayAttr(maps));
  group.getIntoMutable().assign(early.into);
  group.getBody()->getTerminator()->setOperands(early.values);
  for (Operation *member : llvm::reverse(halves.late))
    if (auto reduction = dyn_cast<PrimitiveOpInterface>(member);
        halves.reductions.contains(member)) {
      SmallVector<int64_t> onto(reduction.getOnto());
      onto.push_back(part);
      reduction.setDims({}, onto);
    } else {
      member->erase();
    }
  simplify(group);
  return second;
}
