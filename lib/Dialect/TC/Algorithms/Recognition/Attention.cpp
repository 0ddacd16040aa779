//===- Attention.cpp - Attention among groups -----------------------------===//

#include "tc/Dialect/TC/Algorithms/Recognition/Attention.h"

#include "Matchers.h"
#include "ScoreFunction.h"
#include "Softmax.h"
#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/Tile/Utils/Real.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::Real;

namespace {
/// Q, K or V, as `factor` times an element of some tensor.
struct Source {
  Element element;
  double factor = 1;

  Type getType() const { return getElementTypeOrSelf(element.tensor); }
};

class Recognizer {
public:
  Recognizer(const ProductPair &pair, Extents &extents)
      : first(pair.first), second(pair.second),
        group(cast<GroupOp>(second->getParentOp())), side(pair.weights),
        axes(extents),
        positions(llvm::map_to_vector(
            group.getMixedSizes(),
            [&](OpFoldResult size) { return axes.create(extents.of(size)); })),
        layout{.key = positions[second.getAlong().front()]},
        formula(axes, extents, first, pair.chain, layout.key) {}

  LogicalResult match();
  void rewrite(Location loc);

private:
  std::optional<Source> skipScaling(const Source &source);
  SmallVector<Source> findSources(const Element &operand, bool mayScale);
  LogicalResult chooseSources(const Element &q, const Element &k,
                              const Element &v);
  Digits findQuery(const Digits &rows, const SetVector<Axis> &shared);
  void assignAxes(const Digits &rows);
  bool fitsOp() const;
  Value buildOperand(ImplicitLocOpBuilder &b, const Source &source,
                     ArrayRef<Digits> indices) const;
  Value spoilEmptyRows(ImplicitLocOpBuilder &b, AttentionOp op) const;

  ContractOp first, second;
  GroupOp group;
  unsigned side;
  Axes axes;
  /// Along the dimensions of the second product's group.
  SmallVector<Digits> positions;
  AttentionAxes layout;
  Formula formula;

  Softmax softmax;
  Digits depth, width;
  Source query, key, value;
  Type type;
};
} // namespace

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

/// What a group scales by a constant or extends, to give `source`.
std::optional<Source> Recognizer::skipScaling(const Source &source) {
  auto producer = source.element.tensor.getDefiningOp<GroupOp>();
  if (!producer || !isElementwise(producer) || producer.getSchedule())
    return std::nullopt;
  SmallVector<Digits> own = Axes::getPositions(source.element);
  auto getNumber = [&](Value member) {
    Value traced = formula.trace(member, own);
    return traced ? getFloatConstant(traced) : std::nullopt;
  };
  double factor = source.factor;
  Value member = skipExtensions(producer.getYielded().front());
  if (Operation *op = member.getDefiningOp();
      isa_and_present<arith::MulFOp, arith::DivFOp>(op) &&
      op->getParentOp() == producer) {
    bool isLeft = isa<arith::MulFOp>(op) && !getNumber(op->getOperand(1));
    double number = getNumber(op->getOperand(!isLeft)).value_or(0);
    factor = isa<arith::MulFOp>(op) ? factor * number : factor / number;
    member = skipExtensions(op->getOperand(isLeft));
  }
  // Without a factor that is more extreme, the product might overflow.
  bool isModerate = std::abs(factor) >= 0x1p-16 && std::abs(factor) <= 0x1p16;
  std::optional<Element> element =
      isModerate ? axes.getRead(member, own) : std::nullopt;
  return element ? std::optional(Source{*element, factor}) : std::nullopt;
}

/// The forms of `operand`, back to the last one that is seen.
SmallVector<Source> Recognizer::findSources(const Element &operand,
                                            bool mayScale) {
  SmallVector<Source> sources;
  for (std::optional<Source> next = Source{operand};
       next && isAttentionType(next->getType());) {
    Source source = sources.emplace_back(*next);
    Operation *op = source.element.tensor.getDefiningOp();
    if (std::optional<Element> moved = op && isReshape(op)
                                           ? axes.skipView(source.element)
                                           : axes.skipMove(source.element))
      next = {*moved, source.factor};
    else
      next = mayScale ? skipScaling(source) : std::nullopt;
  }
  return sources;
}

LogicalResult Recognizer::chooseSources(const Element &q, const Element &k,
                                        const Element &v) {
  std::array<SmallVector<Source>, 3> all{
      findSources(q, true), findSources(k, true), findSources(v, false)};
  for (SmallVector<Source> &sources : all) {
    llvm::erase_if(sources, [&](const Source &source) {
      return !axes.canArrange(source.element);
    });
    if (sources.empty())
      return failure();
  }
  // The kernel rounds the weights to the type of its operands, which must then
  // be no narrower than that of the second product.
  type = all[2].back().getType();
  auto hasType = [&](const Source &source) { return source.getType() == type; };
  if (llvm::none_of(all[0], hasType) || llvm::none_of(all[1], hasType))
    type = Float32Type::get(type.getContext());
  auto choose = [&](ArrayRef<Source> sources) {
    auto found = llvm::find_if(llvm::reverse(sources), hasType);
    return found == sources.rend() ? sources.back() : *found;
  };
  query = choose(all[0]);
  key = choose(all[1]);
  value = choose(all[2]);
  return success();
}

//===----------------------------------------------------------------------===//
// Axes
//===----------------------------------------------------------------------===//

/// Of the first product's `rows`, those digits that count queries. The others
/// count heads, which some front ends put there.
Digits Recognizer::findQuery(const Digits &rows,
                             const SetVector<Axis> &shared) {
  auto isRow = [&](Axis axis) {
    return llvm::is_contained(rows, axis) && !shared.contains(axis);
  };
  // What a mask calls a row comes first. Otherwise any neighbours in Q will do.
  SmallVector<Digits> candidates;
  SetVector<Value> needed = formula.getSlice(softmax.score);
  for (const auto &[position, digits] : formula.getPositions())
    if (needed.contains(position) && llvm::all_of(axes.flatten(digits), isRow))
      candidates.push_back(axes.flatten(digits));
  if (candidates.empty()) {
    candidates.emplace_back();
    for (Axis axis : axes.getFree(query.element.indices))
      if (isRow(axis))
        candidates.back().push_back(axis);
      else
        candidates.emplace_back();
  }
  auto guess = [&](const Digits &digits) {
    Extent size = axes.getSize(digits);
    return std::pair(size.symbols.size(), size.constant);
  };
  return *llvm::max_element(candidates, [&](const auto &lhs, const auto &rhs) {
    return guess(lhs) < guess(rhs);
  });
}

void Recognizer::assignAxes(const Digits &rows) {
  SetVector<Axis> shared = axes.getFree(key.element.indices);
  shared.insert_range(axes.getFree(value.element.indices));
  layout.query = findQuery(rows, shared);

  // The axes that are left keep the order that they have in Q.
  SetVector<Axis> rest = axes.getFree(query.element.indices);
  rest.insert_range(axes.getFree(positions));
  rest.set_subtract(
      axes.flatten(join({layout.query, layout.key, depth, width})));
  auto takeLast = [&](bool mustBeOwn) -> Digits {
    for (Axis axis : llvm::reverse(rest))
      if (axes.getSize(axis).isStatic() &&
          !(mustBeOwn && shared.contains(axis))) {
        rest.remove(axis);
        return {axis};
      }
    return {};
  };
  layout.member = takeLast(/*mustBeOwn=*/true);
  if (rest.size() > 1)
    layout.kvHead = takeLast(/*mustBeOwn=*/false);
  // Heads that are one dimension of Q stay one, though a reshape has split
  // them.
  for (const Digits &digits : query.element.indices) {
    Digits own = axes.flatten(digits);
    for (int64_t inner = std::ssize(own) - 1; inner > 0; --inner)
      if (rest.size() > 1 && !layout.kvHead.empty() &&
          own[inner] == layout.kvHead.front() &&
          own[inner - 1] == rest.back() && axes.getSize(rest.back()).isStatic())
        layout.kvHead.insert(layout.kvHead.begin(), rest.pop_back_val());
  }
  layout.batch.assign(rest.begin(), rest.end());
}

bool Recognizer::fitsOp() const {
  auto isWithin = [&](const Digits &digits, int64_t least, int64_t most) {
    Extent size = axes.getSize(digits);
    return !size.isStatic() ||
           (size.constant >= least && size.constant <= most);
  };
  // A head size of 1 is no work for Tensor Cores.
  auto isHeadSize = [&](const Digits &digits) {
    return axes.getSize(digits).isStatic() && isWithin(digits, 2, kMaxHeadSize);
  };
  return isHeadSize(depth) && isHeadSize(width) &&
         llvm::all_of(
             ArrayRef{layout.batch, layout.getHead(), layout.query, layout.key},
             [&](const Digits &digits) {
               return isWithin(digits, 1, tile::kMaxExtent);
             }) &&
         !llvm::errorToBool(tile::checkOperands(getChip(group), type, type));
}

LogicalResult Recognizer::match() {
  Element weights = *axes.getRead(second->getOperand(side), positions);
  Value weight = formula.trace(weights);
  std::optional<Softmax> found = weight ? Softmax::match(weight) : std::nullopt;
  if (!found || !isScoreFunction(formula, found->score))
    return failure();
  softmax = *found;

  const Formula::Product &product = formula.getProduct();
  depth = product.depth;
  Element q = *axes.getRead(first.getLhs(), product.positions),
          k = *axes.getRead(first.getRhs(), product.positions),
          v = *axes.getRead(second->getOperand(1 - side), positions);
  auto hasKeys = [&](const Element &element) {
    SetVector<Axis> own = axes.getFree(element.indices);
    return llvm::any_of(axes.flatten(layout.key),
                        [&](Axis axis) { return own.contains(axis); });
  };
  if (hasKeys(q))
    std::swap(q, k);
  if (hasKeys(q) || failed(chooseSources(q, k, v)))
    return failure();

  SetVector<Axis> columns = axes.getFree(positions);
  columns.set_subtract(axes.getFree(weights.indices));
  columns.set_subtract(axes.flatten(layout.key));
  width.assign(columns.begin(), columns.end());
  // The rows of a product are the last dimension of Q that K lacks.
  Digits rows;
  SetVector<Axis> ofKeys = axes.getFree(k.indices);
  for (const Digits &digits : product.positions)
    if (SetVector<Axis> own = axes.getFree(digits);
        !own.empty() && !ofKeys.contains(own.front()))
      rows.assign(own.begin(), own.end());
  assignAxes(rows);
  return success(fitsOp());
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

Value Recognizer::buildOperand(ImplicitLocOpBuilder &b, const Source &source,
                               ArrayRef<Digits> indices) const {
  Element element = source.element;
  if (source.getType() != type)
    element.tensor = createLike(b, element.tensor, type, whole(element.tensor),
                                [&](ValueRange elements) {
                                  return convertScalar(b, elements[0], type);
                                });
  return axes.arrange(b, element, indices);
}

/// The output, with NaN in place of the zeros of a fully masked row.
Value Recognizer::spoilEmptyRows(ImplicitLocOpBuilder &b,
                                 AttentionOp op) const {
  // With no keys at all, the second product is an empty sum.
  Value hasKeys = Int(b, axes.getSize(layout.key).build(b)).equals(0).equals(0);
  return createLike(
      b, op.getOutput(), b.getF32Type(),
      {whole(op.getOutput()), whole(op.getLse())}, [&](ValueRange elements) {
        Int isEmpty = Real(b, elements[1]).equals(-INFINITY);
        return Real(b, elements[0]).unless(isEmpty & hasKeys, NAN);
      });
}

void Recognizer::rewrite(Location loc) {
  ImplicitLocOpBuilder b(loc, group);
  SmallVector<Digits> indices{layout.batch, layout.getHead(), layout.query,
                              depth};
  Value q = buildOperand(b, query, indices);
  Value k =
      buildOperand(b, key, {layout.batch, layout.kvHead, layout.key, depth});
  Value v =
      buildOperand(b, value, {layout.batch, layout.kvHead, layout.key, width});

  indices.back() = width;
  auto shape = llvm::map_to_vector(indices, [&](const Digits &digits) {
    Extent size = axes.getSize(digits);
    return size.isStatic() ? size.constant : ShapedType::kDynamic;
  });
  SmallVector<Type> types{RankedTensorType::get(shape, b.getF32Type())};
  if (!softmax.isSafe)
    types.push_back(
        RankedTensorType::get(ArrayRef(shape).drop_back(), b.getF32Type()));
  AttentionOp::Properties properties;
  properties.operandSegmentSizes = {1, 1, 1};
  auto op = AttentionOp::create(b, types, {q, k, v}, properties);
  auto allowsTf32 = [](ContractOp product) {
    return product.getTf32() || !product.getLhs().getType().isF32();
  };
  if (type.isF32() && allowsTf32(first) && allowsTf32(second))
    op.setPrecision("tf32");
  setScoring(op, formula, layout, softmax.score, query.factor * key.factor);

  // What is left of the second group is its epilogue.
  Value output = softmax.isSafe ? op.getOutput() : spoilEmptyRows(b, op);
  auto wanted = llvm::map_to_vector(
      group.getResultDims(), [&](int64_t dim) { return positions[dim]; });
  second.replaceAllUsesWith(
      addInput(group, {axes.arrange(b, {output, indices}, wanted),
                       group.getResultMap()}));
  second.erase();
  simplify(group);
}

LogicalResult tc::replaceByAttention(const ProductPair &pair,
                                     Extents &extents) {
  Recognizer recognizer(pair, extents);
  if (failed(recognizer.match()))
    return failure();
  // The cost report lists a kernel's source ops by their locations.
  SmallVector<Location> steps;
  for (Operation *op : pair.chain)
    if (isa<GroupOp>(op))
      steps.push_back(op->getLoc());
  steps.push_back(ContractOp(pair.second).getLoc());
  recognizer.rewrite(FusedLoc::get(steps.front().getContext(), steps));
  return success();
}
