//===- KernelSpace.cpp - A group's arrays as strides ----------------------===//

#include "tc/Dialect/TC/Scheduling/KernelSpace.h"

#include "tc/Dialect/TC/Utils/Groups.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::tc;

Value KernelSpace::getIndex(int64_t value) const {
  return arith::ConstantIndexOp::create(b, value);
}

KernelSpace::KernelSpace(ImplicitLocOpBuilder &b, GroupOp group)
    : sizes(getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                            group.getMixedSizes())),
      b(b) {
  // A copy engine needs the stride along K even where K is 1.
  DimSet fetched;
  for (PrimitiveOpInterface primitive : group.getPrimitives())
    if (primitive.fetchesOperands())
      for (int64_t dim : primitive.getAlong())
        fetched.insert(dim);

  Value zero = getIndex(0), one = getIndex(1);
  for (unsigned index : llvm::seq<unsigned>(group.getMaps().size())) {
    bool isInput = index < group.getIns().size();
    Mapped array = isInput ? getInput(group, index)
                           : Mapped{group.getArray(index), group.getMap(index)};
    bool keepsUnits = isInput && isFetched(group.getBody()->getArgument(index));
    Strided own = Strided::of(b, array.value);
    Strided &mapped = arrays.emplace_back(
        Strided{own.base, own.offset, SmallVector<Value>(sizes.size(), one),
                SmallVector<Value>(sizes.size(), zero)});
    DimSet &mayBeOne = broadcasts.emplace_back();
    for (auto [place, expr] : llvm::enumerate(array.map.getResults())) {
      auto named = dyn_cast<AffineDimExpr>(expr);
      if (!named)
        continue;
      unsigned dim = named.getPosition();
      Value size = own.sizes[place];
      bool isOne = getStaticValue(size) == 1 || isUnit(dim);
      if (isOne && !(keepsUnits && fetched.contains(dim)))
        continue;
      mapped.sizes[dim] = isOne ? one : size;
      mapped.strides[dim] = own.strides[place];
      if (array.mayBroadcast(place) && !getConstantIntValue(size))
        mayBeOne.insert(dim);
      // An array may say more of a size than the group does.
      else if (!isOne && getUpperBound(size) < getUpperBound(sizes[dim]))
        sizes[dim] = size;
    }
  }
}

bool KernelSpace::mergeIfContiguous(unsigned outer, unsigned inner) {
  auto merge = [&](ArrayRef<Value> own) -> std::optional<int64_t> {
    int64_t first = getStaticValue(own[outer]),
            second = getStaticValue(own[inner]);
    if (first < 0 || second < 0 || (first == 1) != (second == 1) ||
        llvm::SaturatingMultiply<uint64_t>(first, second) > tile::kMaxExtent)
      return std::nullopt;
    return first * second;
  };
  if (!merge(sizes) || !llvm::all_of(arrays, [&](const Strided &array) {
        int64_t stride = getStaticValue(array.strides[inner]);
        return merge(array.sizes) && stride >= 0 &&
               getStaticValue(array.strides[outer]) ==
                   stride * getStaticValue(array.sizes[inner]);
      }))
    return false;

  auto apply = [&](MutableArrayRef<Value> own) {
    own[inner] = getIndex(*merge(own));
    own[outer] = getIndex(1);
  };
  apply(sizes);
  for (Strided &array : arrays) {
    apply(array.sizes);
    array.strides[outer] = getIndex(0);
  }
  return true;
}

void KernelSpace::take(DimSet dims, DimSet apart) {
  order = llvm::filter_to_vector(dims.list(),
                                 [&](unsigned dim) { return !isUnit(dim); });
  for (size_t place = order.size(); place-- > 1;)
    if (!apart.meets({order[place - 1], order[place]}) &&
        mergeIfContiguous(order[place - 1], order[place]))
      order.erase(order.begin() + place - 1);
}

std::optional<unsigned>
KernelSpace::pickDim(std::optional<unsigned> preferred,
                     function_ref<bool(unsigned)> isEligible) const {
  if (preferred && llvm::is_contained(order, *preferred) &&
      isEligible(*preferred))
    return preferred;
  std::optional<unsigned> best;
  for (unsigned dim : llvm::make_filter_range(order, isEligible))
    if (!best || guessSize(sizes[dim]) >= guessSize(sizes[*best]))
      best = dim;
  return best;
}

void KernelSpace::setAxes(std::optional<unsigned> rows,
                          std::optional<unsigned> columns) {
  for (std::optional<unsigned> axis : {rows, columns}) {
    unsigned dim = axis ? *axis : addDim(1);
    llvm::erase(order, dim);
    order.push_back(dim);
  }
}

unsigned KernelSpace::addDim(int64_t size) {
  for (Strided &array : arrays)
    array.insertDim(sizes.size(), getIndex(1), getIndex(0));
  sizes.push_back(getIndex(size));
  return sizes.size() - 1;
}

void KernelSpace::split(unsigned dim, unsigned outer) {
  int64_t count = getStaticValue(sizes[outer]);
  for (auto [index, array] : llvm::enumerate(arrays)) {
    if (!has(index, dim))
      continue;
    array = array.split(b, dim, count);
    std::pair<Value, Value> cut = array.eraseDim(dim);
    std::tie(array.sizes[outer], array.strides[outer]) = cut;
  }
  sizes[dim] = b.createOrFold<arith::DivUIOp>(sizes[dim], sizes[outer]);
}

std::optional<unsigned> KernelSpace::getContiguousDim(unsigned array) const {
  return arrays[array].getContiguousDim();
}

Strided KernelSpace::select(unsigned array, ArrayRef<unsigned> dims) const {
  const Strided &all = arrays[array];
  Strided view{all.base, all.offset};
  for (unsigned dim : dims)
    view.insertDim(view.getRank(), all.sizes[dim], all.strides[dim]);
  return view;
}

Strided KernelSpace::selectBounded(unsigned array, ArrayRef<unsigned> dims,
                                   std::optional<size_t> minor) const {
  // The stride of a size of 1 is never used, so it should not look misaligned;
  // nor may it be 0, which a view takes to have no bounds.
  Strided view = select(array, dims);
  for (auto [place, dim] : llvm::enumerate(dims))
    if (!has(array, dim))
      view.strides[place] = getIndex(place == minor ? 1 : kVectorBytes);
  return view;
}
