//===- GroupKernel.cpp - A kernel of a group ------------------------------===//

#include "tc/Dialect/TC/Emission/GroupKernel.h"

#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Coord;
using tile::Int;

tile::ViewOp KernelOperand::view(ImplicitLocOpBuilder &b, Coord shape) const {
  auto type = tile::ViewType::get(b.getContext(), shape[transposed],
                                  shape[!transposed], getElementType());
  auto view =
      tile::ViewOp::create(b, type, memref, Value(), alignment, rowAlignment);
  view.setWindowAttr(window);
  view.setAllTaps(hasAllTaps);
  return view;
}

Value KernelOperand::fetch(ImplicitLocOpBuilder &b, Coord shape,
                           SmallVector<Value> indices, bool tf32) const {
  if (transposed)
    std::swap(indices[indices.size() - 2], indices.back());
  if (hasAllTaps)
    indices.insert(indices.end() - 2, window.getRank(), Int::i32(b, 0));
  Value buffer = copyToBuffer(b, view(b, shape), indices, tf32);
  return transposed ? tile::TransposeOp::create(b, buffer) : buffer;
}

Value tc::copyToBuffer(ImplicitLocOpBuilder &b, tile::ViewOp view,
                       ValueRange indices, bool tf32) {
  auto [rows, columns] = view.getType().getShape();
  Value buffer = tile::AllocOp::create(
      b, tile::BufferType::get(b.getContext(), rows, columns,
                               view.getType().getElementType(), {}));
  tile::CopyInOp::create(b, view, indices, buffer, tile::Engine::Threads,
                         ArrayRef<int64_t>(), tf32, /*slots=*/IntegerAttr());
  return buffer;
}

GroupKernel::GroupKernel(LaunchSite &site, GroupOp group,
                         const KernelSpace &space, StringRef kind,
                         StringRef stage)
    : KernelFrame(site, group.getScheduleAttr(), kind, stage), group(group),
      space(space), dims(group), schedule(group.getScheduleAttr()) {}

Value GroupKernel::getUseCondition(unsigned input) {
  Value element = group.getBody()->getArgument(input);
  for (; element.hasOneUse() && element.user_begin()->getNumResults() == 1;
       element = element.user_begin()->getResult(0)) {
    Operation *user = *element.user_begin();
    if (hasEffect<MemoryEffects::Write>(user))
      return {};
    auto select = dyn_cast<arith::SelectOp>(user);
    if (select && select.getTrueValue() == element &&
        select.getCondition().getParentBlock() != select->getBlock())
      return select.getCondition();
  }
  return {};
}

Strided GroupKernel::selectInput(unsigned input, ArrayRef<unsigned> along,
                                 size_t minor) {
  // A dynamic size of 1 gets a stride of 0.
  Strided view = space.select(input, along);
  for (auto [place, dim] : llvm::enumerate(along)) {
    Value full = space.sizes[dim], &stride = view.strides[place];
    if (!space.broadcasts[input].contains(dim) ||
        isSameSize(view.sizes[place], full))
      continue;
    Int isFull = Int(host, std::exchange(view.sizes[place], full)).equals(full);
    if (site.isAligned() && place == minor && getStaticValue(stride) == 1)
      site.require(isFull);
    else
      stride = Int(host, stride) * isFull.toIndex();
  }

  // An input that is not used shrinks to nothing, which a view never reads.
  Value isUsed = getUseCondition(input);
  for (auto [size, stride] : llvm::zip(view.sizes, view.strides)) {
    if (isUsed && getStaticValue(stride) != 0) {
      size = Int(host, size) * Int(host, isUsed).toIndex();
      break;
    }
  }
  return view;
}

KernelOperand GroupKernel::pass(Strided view, bool transposed,
                                bool needsWholeRows) {
  size_t minor = view.getRank() - 1;
  if (transposed) {
    std::swap(view.sizes[minor], view.sizes[minor - 1]);
    std::swap(view.strides[minor], view.strides[minor - 1]);
  }
  int64_t element = view.getElementBytes();
  int64_t alignment = site.promise(
      view.getRowStarts(minor), element,
      getStaticValue(view.strides[minor]) == 1 ? kVectorBytes : element);
  bool isRowDynamic = needsWholeRows && !getConstantIntValue(view.sizes[minor]);
  return {addArgument(view.build(host)), transposed, alignment,
          isRowDynamic ? site.promise(view.sizes[minor], element, alignment)
                       : 1};
}

KernelOperand GroupKernel::getOperand(unsigned array, ArrayRef<unsigned> along,
                                      Access access) {
  for (const Passed &known : operands)
    if (known.array == array && ArrayRef(known.dims) == along &&
        known.access == access)
      return known.operand;

  size_t last = along.size() - 1;
  KernelOperand operand;
  if (access == Access::Load || access == Access::LoadTransposed) {
    bool transposed = access == Access::LoadTransposed;
    operand = pass(selectInput(array, along, last - transposed), transposed,
                   /*needsWholeRows=*/true);
  } else {
    std::optional<size_t> minor =
        access == Access::Fetch ? space.select(array, along).getContiguousDim()
                                : last;
    Strided view = space.selectBounded(array, along, minor);
    if (PrimitiveOpInterface placer =
            access == Access::Store ? getPlacer(array - group.getIns().size())
                                    : nullptr) {
      Strided places = Strided::of(host, placer.getPlaces());
      for (size_t dim : llvm::seq(places.getRank()))
        view.insertDim(dim, places.sizes[dim], places.strides[dim]);
    }
    operand = pass(view, minor == last - 1,
                   access == Access::Store || access == Access::LoadImage);
  }
  operands.push_back({array, llvm::to_vector(along), access, operand});
  return operand;
}

SmallVector<unsigned>
GroupKernel::getOperandDims(unsigned array,
                            std::array<unsigned, 2> axes) const {
  SmallVector<unsigned> along(space.getBatches());
  for (unsigned dim : llvm::seq<unsigned>(space.sizes.size()))
    if (space.has(array, dim) && !llvm::is_contained(along, dim) &&
        !llvm::is_contained(axes, dim))
      along.push_back(dim);
  llvm::append_range(along, axes);
  return along;
}

PrimitiveOpInterface GroupKernel::getPlacer(unsigned result) {
  auto primitive =
      group.getYielded()[result].getDefiningOp<PrimitiveOpInterface>();
  return primitive && primitive.getPlaces() ? primitive : nullptr;
}

std::optional<unsigned> GroupKernel::findArray(Value argument) const {
  for (const Passed &known : operands)
    if (known.operand.memref == argument)
      return known.array;
  return std::nullopt;
}

Value GroupKernel::countTiles(unsigned dim, Coord shape) {
  std::array<unsigned, 2> axes = space.getAxes();
  int64_t side = dim == axes[0] ? shape[0] : dim == axes[1] ? shape[1] : 1;
  // A result brings its sizes along, which spares the kernel an argument.
  for (unsigned array :
       llvm::seq<unsigned>(group.getIns().size(), space.arrays.size())) {
    if (getConstantIntValue(space.sizes[dim]) || !space.has(array, dim))
      continue;
    SmallVector<unsigned> along = getOperandDims(array, axes);
    tile::ViewOp view = getOperand(array, along, Access::Store).view(b, shape);
    return b.createOrFold<tile::NumTilesOp>(
        view, view.getRank() - (along.end() - llvm::find(along, dim)));
  }
  return getSize(b, Int(host, space.sizes[dim]).ceilDiv(side));
}

ValueRange GroupKernel::beginWork(ValueRange extents, int64_t band) {
  Block *body = tile::ForWorkOp::create(b, extents, band).getBody();
  b.setInsertionPointToStart(body);
  return body->getArguments();
}
