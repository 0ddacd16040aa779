//===- Views.cpp - Reading and writing through views ----------------------===//

#include "tc/Dialect/TC/Fusion/Views.h"

#include "tc/Dialect/TC/Fusion/Rule.h"
#include "tc/Dialect/TC/Strategies/Strategy.h"
#include "tc/Dialect/TC/Utils/Axes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"
#include "tc/Dialect/TC/Utils/Reshape.h"

using namespace mlir;
using namespace mlir::tc;

/// The use by which one elementwise group alone reads `value`, after any
/// reshapes; or null.
static OpOperand *findEpilogue(Value value) {
  while (value.hasOneUse() && isReshape(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  if (value.use_empty() || !llvm::all_equal(value.getUsers()))
    return nullptr;
  auto user = dyn_cast<GroupOp>(*value.user_begin());
  return user && isElementwise(user) && !user.getSchedule() &&
                 user->getBlock() == value.getParentBlock()
             ? &*value.use_begin()
             : nullptr;
}

namespace {
class ViewBypass {
public:
  explicit ViewBypass(Block &block) : extents(&block) {}

  void run(GroupOp group) {
    for (LookupOp lookup : llvm::to_vector(group.getOps<LookupOp>()))
      mapLookup(group, lookup);
    simplify(group);
    for (unsigned input : llvm::seq<unsigned>(group.getIns().size()))
      readFromSource(group, input);
    for (Value result : group.getResults())
      while (result)
        result = liftEpilogue(result);
  }

  /// The tensors that may have lost their last use.
  SmallVector<Value> bypassed;

private:
  SmallVector<Digits> createAxes(Axes &axes, ArrayRef<OpFoldResult> sizes) {
    return llvm::map_to_vector(sizes, [&](OpFoldResult size) {
      return axes.create(extents.of(size));
    });
  }

  void mapLookup(GroupOp group, LookupOp lookup) {
    Axes axes(extents);
    SmallVector<Digits> positions = createAxes(axes, group.getMixedSizes());
    std::optional<Element> element = axes.getRead(lookup, positions);
    if (!element || !axes.canRead(*element, positions) ||
        countArrays(group) >= kMaxArrays)
      return;
    ImplicitLocOpBuilder b(lookup.getLoc(), group);
    lookup.replaceAllUsesWith(
        addInput(group, axes.read(b, *element, positions)));
    lookup.erase();
  }

  /// Makes an input skip as many transposes and broadcasts as it can.
  void readFromSource(GroupOp group, unsigned input) {
    Axes axes(extents);
    SmallVector<Digits> positions = createAxes(axes, group.getMixedSizes());
    SmallVector<Element> sources;
    bool isHidden = false;
    for (std::optional<Element> element =
             axes.getRead(group.getBody()->getArgument(input), positions);
         element;) {
      std::optional<Element> viewed = axes.skipView(*element);
      isHidden |= viewed.has_value();
      element = viewed ? viewed : axes.skipMove(*element);
      if (element && !viewed && isHidden)
        sources.push_back(*element);
    }

    ImplicitLocOpBuilder b(group.getLoc(), group);
    SmallVector<Mapped> inputs = getInputs(group);
    Mapped old = inputs[input];
    for (const Element &source : llvm::reverse(sources)) {
      Element element = axes.cut(b, source);
      bypassed.push_back(element.tensor);
      if (!axes.canRead(element, positions))
        continue;
      inputs[input] = axes.read(b, element, positions);
      bypassed.append({old.value, inputs[input].value});
      setInputs(group, inputs);
      if (!llvm::errorToBool(checkGroup(group)))
        return;
      inputs[input] = old;
      setInputs(group, inputs);
    }
  }

  /// Gives the only user of `result` the dimensions of that, so that no reshape
  /// lies between the two. Returns the result of that user, or null.
  Value liftEpilogue(Value result) {
    OpOperand *use = findEpilogue(result);
    if (!use)
      return nullptr;
    auto user = cast<GroupOp>(use->getOwner());
    if (use->get() == result)
      return user.getResult(0);

    Axes axes(extents);
    SmallVector<Digits> own =
        createAxes(axes, result.getDefiningOp<GroupOp>().getResultSizes(
                             cast<OpResult>(result).getResultNumber()));
    std::optional<SmallVector<Digits>> seen =
        axes.regroup(own, extents.ofShape(use->get()));
    if (!seen)
      return nullptr;
    SmallVector<Digits> old(user.getNumDims());
    for (auto [expr, digits] :
         llvm::zip(user.getMap(use->getOperandNumber()).getResults(), *seen))
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        old[dim.getPosition()] = digits;
    for (auto [digits, size] : llvm::zip(old, user.getMixedSizes()))
      if (axes.getSize(digits) != extents.of(size))
        return nullptr;

    // The new dimensions keep the order in which the result lies in memory.
    SmallVector<Digits> positions;
    for (Axis axis : axes.flatten(join(old)))
      for (const Digits &digits : own)
        if (!digits.empty() && axes.flatten(digits).front() == axis)
          positions.push_back(digits);
    if (positions.empty() || !axes.areSame(join(positions), join(old)))
      return nullptr;
    SmallVector<Element> elements;
    for (Value argument : user.getBody()->getArguments()) {
      Element element = *axes.getRead(argument, old);
      if (std::optional<Element> source = axes.skipView(element);
          source && axes.canRead(*source, positions))
        element = *source;
      if (!axes.canRead(element, positions))
        return nullptr;
      elements.push_back(element);
    }
    return replace(user, axes, elements, positions, old);
  }

  Value replace(GroupOp user, const Axes &axes, ArrayRef<Element> elements,
                ArrayRef<Digits> positions, ArrayRef<Digits> old) {
    ImplicitLocOpBuilder b(user.getLoc(), user);
    auto sizes = llvm::map_to_vector(positions, [&](const Digits &digits) {
      return axes.getSize(digits).build(b);
    });
    auto inputs = llvm::map_to_vector(elements, [&](const Element &element) {
      return axes.read(b, element, positions);
    });
    GroupOp lifted = createGroup(
        b, getTensorType(sizes, user.getOutputType().getElementType()),
        getAsOpFoldResult(sizes), inputs, [&](ValueRange arguments) {
          IRMapping mapping;
          mapping.map(user.getBody()->getArguments(), arguments);
          for (Operation &member : user.getBody()->without_terminator())
            b.clone(member, mapping);
          return mapping.lookupOrDefault(user.getYielded().front());
        });
    Value result = lifted.getResult(0);
    user.getResult(0).replaceAllUsesWith(
        castTo(b, axes.arrange(b, {result, llvm::to_vector(positions)}, old),
               user.getOutputType()));
    llvm::erase(bypassed, user.getResult(0));
    llvm::append_range(bypassed, user.getIns());
    user.erase();
    return result;
  }

  Extents extents;
};
} // namespace

void tc::bypassViews(Block &block) {
  auto groups =
      llvm::filter_to_vector(block.getOps<GroupOp>(), [](GroupOp group) {
        return !group.isOnMemory() && fetches(group) && !Gemm(group);
      });
  ViewBypass bypass(block);
  for (GroupOp group : groups)
    bypass.run(group);
  eraseUnused(bypass.bypassed);
}
