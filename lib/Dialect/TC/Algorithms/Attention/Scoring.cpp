//===- Scoring.cpp - From a product to a masked score ---------------------===//

#include "tc/Dialect/TC/Algorithms/Attention/Scoring.h"

#include "tc/Dialect/TC/Utils/Reshape.h"
#include "tc/Dialect/TC/Utils/Sizes.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;
using tile::Real;

/// The rows of a warpgroup's MMA, which fewer queries would not fill.
static constexpr int64_t kLeastRows = 64;

template <typename OpT>
void Scoring::describe(OpT op) {
  SmallVector<Value> q = getSizes(b, op.getQuery()),
                     k = getSizes(b, op.getKey());
  members = getStaticValue(q[1]) / getStaticValue(k[1]);
  sizes = {q[0],
           k[1],
           arith::ConstantIndexOp::create(b, members),
           q[2],
           k[2],
           q[3],
           getSizes(b, op.getValue())[3]};
  if (pages) {
    Value entries = getSizes(b, pages)[1];
    sizes[Key] = Int(b, entries) * k[2];
    sizes.append({k[0], k[2], entries});
  }
  queries = Int(b, sizes[Query]).toI32();
  keys = Int(b, sizes[Key]).toI32();

  maskTensor = op.getMask();
  if (!op.getScoreFunction().empty())
    function = &op.getScoreFunction().front();
  scale = static_cast<float>(op.getScaleAttr()
                                 ? op.getScaleAttr().getValueAsDouble()
                                 : 1 / std::sqrt(getStaticValue(q[3])));
  if (FloatAttr cap = op.getSoftcapAttr())
    softcap = static_cast<float>(cap.getValueAsDouble());
  tf32 = op.getPrecision() == "tf32" &&
         op.getQuery().getType().getElementType().isF32();
  isLowerRight = op.getCausal() == "lower_right";
  if (auto window = op.getWindow()) {
    before = std::min(window->front(), tile::kMaxExtent);
    after = std::min(window->back(), tile::kMaxExtent);
  }
  if (op.getCausal() != "none")
    after = 0;
}

/// Whether the queries of neighbouring heads are evenly spaced, in Q and in the
/// output. If not, packing them takes a copy.
static bool hasEvenRows(AttentionOp op) {
  return isDense(op.getQuery()) && !matchPermute(op.getQuery()).first &&
         llvm::none_of(op.getOutput().getUsers(), [](Operation *user) {
           return isa<GroupOp>(user) && matchPermute(user->getResult(0)).first;
         });
}

Scoring::Scoring(ImplicitLocOpBuilder &b, AttentionOp op)
    : b(b), lengths(op.getLengths()), pages(op.getPages()) {
  describe(op);
  // Reading so many keys once for each head costs more than two small copies.
  constexpr int64_t kManyKeys = 2048;
  bool repaysCopies = guessSize(sizes[Key]) >
                      kManyKeys / std::max<int64_t>(guessSize(sizes[Batch]), 1);
  if (int64_t count = getStaticValue(sizes[Query]);
      members > 1 && count > 1 && count < kLeastRows &&
      (repaysCopies || hasEvenRows(op))) {
    packedQueries = count;
    sizes[Query] = arith::ConstantIndexOp::create(b, members * count);
  }
}

Scoring::Scoring(ImplicitLocOpBuilder &b, AttentionBackwardOp op) : b(b) {
  describe(op);
}

//===----------------------------------------------------------------------===//
// Around a group
//===----------------------------------------------------------------------===//

SmallVector<int64_t> Scoring::getQueryDims(ArrayRef<int64_t> rest) const {
  SmallVector<int64_t> dims{Batch, KvHead};
  if (members > 1 && !packedQueries)
    dims.push_back(Member);
  dims.push_back(Query);
  llvm::append_range(dims, rest);
  return dims;
}

SmallVector<int64_t> Scoring::getKeyDims(Dim last) const {
  return {pages ? Page : Batch, KvHead, pages ? Slot : Key, last};
}

Scoring::Dim Scoring::getQueryAxis() const {
  return members > 1 && getStaticValue(sizes[Query]) == 1 ? Member : Query;
}

GroupOp Scoring::createGroup(ArrayRef<Type> elements,
                             ArrayRef<SmallVector<int64_t>> resultDims,
                             function_ref<SmallVector<Value>()> body) {
  SmallVector<Type> types;
  SmallVector<AffineMap> maps;
  for (auto [element, dims] : llvm::zip_equal(elements, resultDims)) {
    types.push_back(getTensorType(
        llvm::map_to_vector(dims, [&](int64_t dim) { return sizes[dim]; }),
        element));
    maps.push_back(pickDims(b.getContext(), sizes.size(), dims));
  }
  length = nullptr;
  GroupOp group = tc::createGroup(b, types, {}, maps, getAsOpFoldResult(sizes),
                                  {}, [&](ValueRange) { return body(); });
  simplify(group);
  return group;
}

/// How many dimensions each of `rank` becomes, if only `dim` becomes two.
static SmallVector<int64_t> countParts(int64_t rank, int64_t dim) {
  SmallVector<int64_t> counts(rank, 1);
  counts[dim] = 2;
  return counts;
}

/// `tensor` with dimension `dim` as two, of which the second has `inner`.
static Value splitDim(ImplicitLocOpBuilder &b, Value tensor, int64_t dim,
                      int64_t inner) {
  SmallVector<Value> own = getSizes(b, tensor);
  SmallVector<int64_t> counts = countParts(std::ssize(own), dim);
  own[dim] = Int(b, own[dim]) / inner;
  own.insert(own.begin() + dim + 1, arith::ConstantIndexOp::create(b, inner));
  return expand(b, tensor, counts, own);
}

Value Scoring::joinHeads(Value tensor, Type type) {
  if (packedQueries)
    tensor = splitDim(b, tensor, 2, packedQueries);
  if (members > 1)
    tensor =
        collapse(b, tensor, countParts(cast<ShapedType>(type).getRank(), 1));
  return castTo(b, tensor, type);
}

//===----------------------------------------------------------------------===//
// In a group
//===----------------------------------------------------------------------===//

Value Scoring::read(Value tensor, ArrayRef<int64_t> dims) {
  return addInput(getEnclosingGroup(b),
                  {tensor, pickDims(b.getContext(), sizes.size(), dims)});
}

Value Scoring::readForQuery(Value tensor, ArrayRef<int64_t> rest) {
  ImplicitLocOpBuilder outside(b.getLoc(), getEnclosingGroup(b));
  if (members > 1)
    tensor = splitDim(outside, tensor, 1, members);
  if (packedQueries)
    tensor = collapse(outside, tensor, countParts(3 + std::ssize(rest), 2));
  return read(tensor, getQueryDims(rest));
}

Int Scoring::getIndex(Dim dim) {
  return {b, IndexOp::create(b, b.getI32Type(), ArrayRef<int64_t>(dim))};
}

Int Scoring::getHead() {
  return getIndex(KvHead) * members +
         (packedQueries ? getIndex(Query) / packedQueries : getIndex(Member));
}

Int Scoring::getQuery() {
  return packedQueries ? getIndex(Query) % packedQueries : getIndex(Query);
}

Value Scoring::getLength() {
  if (!lengths)
    return keys;
  if (!length) {
    Int given(b, read(lengths, {Batch}));
    Int most = Int(b, keys).to(Value(given).getType());
    length = given.maxSigned(0).minSigned(most).toI32();
  }
  return length;
}

bool Scoring::mayShiftScores() const {
  return function || (maskTensor && getElementTypeOrSelf(maskTensor).isFloat());
}

Value Scoring::modify(Real score) {
  if (softcap)
    score = score.like(math::TanhOp::create(b, score * (1.0 / *softcap))) *
            *softcap;
  if (!function)
    return score;
  IRMapping mapping;
  mapping.map(function->getArguments(),
              SmallVector<Value>{score, getIndex(Batch).toI64(),
                                 getHead().toI64(), getQuery().toI64(),
                                 getIndex(Key).toI64()});
  for (Operation &op : function->without_terminator()) {
    if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
      auto indices = llvm::map_to_vector(extract.getIndices(), [&](Value at) {
        return lookupWithoutIndex(b, at, mapping);
      });
      mapping.map(extract.getResult(),
                  createLookup(b, extract.getTensor(), indices));
    } else if (auto constant = dyn_cast<arith::ConstantIndexOp>(op)) {
      mapping.map(constant.getResult(), Value(Int::i64(b, constant.value())));
    } else {
      cloneWithoutIndex(b, &op, mapping);
    }
  }
  return mapping.lookupOrDefault(function->getTerminator()->getOperand(0));
}

Value Scoring::readMask() {
  ImplicitLocOpBuilder outside(b.getLoc(), getEnclosingGroup(b));
  SmallVector<Value> own = getSizes(outside, maskTensor);
  auto varies = [&](size_t fromEnd) {
    return own.size() >= fromEnd &&
           getStaticValue(own[own.size() - fromEnd]) != 1;
  };
  bool hasQueries = varies(2), hasHeads = varies(3);
  // No map can express these.
  if ((packedQueries && (hasQueries || hasHeads)) ||
      (members > 1 && hasHeads && !getConstantIntValue(own[own.size() - 3]))) {
    SmallVector<Int> positions{getIndex(Batch), getHead(), getQuery(),
                               getIndex(Key)};
    SmallVector<Value> indices;
    for (auto [position, size] :
         llvm::zip(ArrayRef(positions).take_back(own.size()), own))
      indices.push_back(
          position.toI64().minSigned((Int(outside, size) - 1).toI64()));
    return createLookup(b, maskTensor, indices);
  }

  Value tensor = maskTensor;
  SmallVector<int64_t> dims{Batch, KvHead, Query, Key};
  if (members > 1 && hasHeads) {
    tensor = splitDim(outside, tensor, std::ssize(own) - 3, members);
    dims.insert(dims.begin() + 2, Member);
  }
  size_t rank = cast<ShapedType>(tensor.getType()).getRank();
  return addInput(
      getEnclosingGroup(b),
      broadcasting({tensor, pickDims(b.getContext(), sizes.size(),
                                     ArrayRef(dims).take_back(rank))}));
}

/// A float of a mask in f32. A finite one stays finite, since a row of such
/// biases is an average, where a row of -∞ is zero.
static Value toBias(Real element) {
  ImplicitLocOpBuilder &b = element.getBuilder();
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (element.getType().isF64())
    element = element.atMost(kLargest).atLeast(-kLargest).where(
        element.abs() < std::numeric_limits<double>::infinity(), element);
  return convertScalar(b, element, b.getF32Type());
}

Value Scoring::mask(Real score) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  if (maskTensor) {
    Value element = readMask();
    score = element.getType().isInteger() ? score.where(element, kHidden)
                                          : score + toBias({b, element});
  }
  if (before < 0 && after < 0)
    return score;
  Int diagonal = getQuery();
  if (isLowerRight)
    diagonal = diagonal + (Int(b, getLength()) - queries);
  Int key = getIndex(Key), isKept(b, arith::ConstantIntOp::create(b, 1, 1));
  auto require = [&](arith::CmpIPredicate predicate, Int bound) {
    isKept = Int(b, arith::CmpIOp::create(b, predicate, key, bound)) & isKept;
  };
  if (before >= 0)
    require(arith::CmpIPredicate::sge, diagonal - before);
  if (after >= 0)
    require(arith::CmpIPredicate::sle, diagonal + after);
  return score.where(isKept, kHidden);
}
