//===- Gemm.cpp - The contractions of a group -----------------------------===//

#include "tc/Dialect/TC/Utils/Gemm.h"

#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tc;

Gemm::Gemm(GroupOp group)
    : group(group), contractions(group.getOps<ContractOp>()) {
  // Fusion puts a producer's ops first. The consumer's GEMM keeps its number.
  std::reverse(contractions.begin(), contractions.end());
  if (!contractions.empty())
    window = front().getLhs().getDefiningOp<WindowOp>();
  if (contractions.size() < 2)
    return;
  GroupDims dims(group);
  concatenated = llvm::any_of(contractions, [&](ContractOp each) {
    return dims.of(each.getRhs()) != dims.of(front().getRhs());
  });
}

unsigned Gemm::getColumnDim(unsigned index) const {
  DimSet own = GroupDims(group).of(getUse(index).get());
  return (own - DimSet{getDepthDim()}).list().front();
}

Gemm Gemm::getProduct(ContractOp contraction) const {
  Gemm product = *this;
  if (concatenated)
    product.contractions = {contraction};
  return product;
}

int64_t Gemm::getGroups() const {
  return window ? static_cast<int64_t>(window.getGroups()) : 1;
}

std::optional<unsigned> Gemm::getImageDim() const {
  if (!window ||
      !llvm::is_contained(window.getOnto(), window.getAlong().front()))
    return std::nullopt;
  return window.getAlong().front();
}

WindowOp Gemm::getWindowOf(unsigned index) const {
  if (index == 0)
    return window;
  auto own = contractions[index - 1]->getOperand(1).getDefiningOp<WindowOp>();
  return own && own.getAllTaps() ? own : nullptr;
}

OpOperand &Gemm::getUse(unsigned index) const {
  if (WindowOp own = getWindowOf(index))
    return own.getImageMutable();
  return index > 0 ? contractions[index - 1]->getOpOperand(1)
                   : front().getLhsMutable();
}

bool Gemm::isFetched(unsigned index) const {
  // The Bs all take one way.
  if (index > 0 &&
      llvm::any_of(llvm::seq(1U, getNumOperands()),
                   [&](unsigned each) { return !getElement(each); }))
    return false;
  if (!getElement(index) || window || !group.isOnMemory() ||
      !needsKMajor(getChip(group), getOperandType()))
    return getElement(index) != nullptr;
  if (getWindowOf(index))
    return false;
  auto type = cast<MemRefType>(getInput(index).value.getType());
  return llvm::is_contained(type.getShape(), 0) ||
         type.getStridesAndOffset().first[getDepthPosition(index)] == 1;
}

void Gemm::setInput(unsigned index, Mapped input) const {
  BlockArgument old = getElement(index);
  BlockArgument element = addInput(group, input, old.getArgNumber());
  getUse(index).set(element);
  if (index == 0 && !window)
    for (ContractOp contraction : contractions)
      contraction.getLhsMutable().set(element);
  if (!old.use_empty())
    return;
  SmallVector<Mapped> inputs = getInputs(group);
  inputs.erase(inputs.begin() + old.getArgNumber());
  group.getBody()->eraseArgument(old.getArgNumber());
  setInputs(group, inputs);
}

size_t Gemm::getDepthPosition(unsigned index) const {
  WindowOp own = getWindowOf(index);
  unsigned dim = own ? own.getAlong().back() : getDepthDim();
  return *getInput(index).map.getResultPosition(
      getAffineDimExpr(dim, group.getContext()));
}

SmallVector<unsigned> Gemm::getWindowedDims(unsigned index) const {
  if (index == 0)
    return llvm::to_vector_of<unsigned>(window.getAlong());
  SmallVector<unsigned> dims;
  for (AffineExpr expr : getInput(index).map.getResults())
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && !llvm::is_contained(front().getAlong(), dim.getPosition()))
      dims.push_back(dim.getPosition());
  llvm::append_range(dims, front().getAlong());
  return dims;
}

bool Gemm::isDepthwise() const {
  ArrayRef<int64_t> sizes = group.getStaticSizes();
  return getGroups() > 1 && sizes[window.getOnto().back()] == getGroups() &&
         sizes[getDepthDim()] == 1;
}

/// The sizes of a tensor or a memref, computed before `group`.
static SmallVector<OpFoldResult> getSizesBefore(GroupOp group, Value array) {
  ImplicitLocOpBuilder b(group.getLoc(), group);
  return isa<TensorType>(array.getType())
             ? tensor::getMixedSizes(b, b.getLoc(), array)
             : getAsOpFoldResult(Strided::of(b, array).sizes);
}

static ContractOp contract(ImplicitLocOpBuilder &b, Value lhs, Value rhs,
                           ArrayRef<int64_t> along) {
  return ContractOp::create(b, getAccumulatorType(lhs.getType()), lhs, rhs,
                            along);
}

ContractOp tc::createContraction(ImplicitLocOpBuilder &b, Mapped lhs,
                                 Mapped rhs) {
  GroupOp group = getEnclosingGroup(b);
  AffineExpr given = b.getAffineDimExpr(lhs.map.getNumDims() - 1);
  auto getDepth = [&](Mapped operand) {
    return getSizesBefore(group,
                          operand.value)[*operand.map.getResultPosition(given)];
  };
  OpFoldResult depth = getDepth(rhs);
  unsigned k = addDim(group, isa<Attribute>(depth) ? depth : getDepth(lhs));
  for (Mapped *operand : {&lhs, &rhs})
    operand->map = operand->map.replace(given, b.getAffineDimExpr(k),
                                        group.getNumDims(), 0);
  Value left = addInput(group, lhs, 0), right = addInput(group, rhs, 1);
  return contract(b, left, right, k);
}

WindowOp tc::createWindow(ImplicitLocOpBuilder &b, Value image,
                          tile::WindowAttr window, unsigned rows,
                          unsigned channels, std::optional<unsigned> images) {
  GroupOp group = getEnclosingGroup(b);
  SmallVector<int64_t> along, onto{rows};
  for (OpFoldResult size : getSizesBefore(group, image))
    along.push_back(images && along.empty() ? *images : addDim(group, size));
  for (const tile::WindowDim &dim : window.getDims())
    onto.push_back(addDim(group, b.getIndexAttr(dim.filter)));
  onto.push_back(channels);
  if (images)
    onto.push_back(*images);
  Value pixel = addInput(
      group, {image, pickDims(b.getContext(), group.getNumDims(), along)}, 0);
  return WindowOp::create(b, pixel.getType(), pixel, along, onto, window);
}

WindowOp tc::createWindowOfAllTaps(ImplicitLocOpBuilder &b, Value image,
                                   tile::WindowAttr window, unsigned rows,
                                   unsigned columns,
                                   std::optional<unsigned> batch) {
  GroupOp group = getEnclosingGroup(b);
  SmallVector<OpFoldResult> sizes = getSizesBefore(group, image);
  if (batch)
    sizes.erase(sizes.end() - 2);
  SmallVector<int64_t> along, dims;
  for (OpFoldResult size : sizes)
    along.push_back(addDim(group, size));
  dims = along;
  if (batch)
    dims.insert(dims.end() - 1, *batch);
  Value pixel = addInput(
      group, {image, pickDims(b.getContext(), group.getNumDims(), dims)});
  return WindowOp::create(b, pixel.getType(), pixel, along,
                          ArrayRef<int64_t>{rows, columns}, window,
                          /*groups=*/1, /*all_taps=*/true);
}

ContractOp tc::createConvolution(ImplicitLocOpBuilder &b, Value image,
                                 Value filter, tile::WindowAttr window,
                                 int64_t groups, unsigned rows,
                                 unsigned columns,
                                 std::optional<unsigned> images) {
  GroupOp group = getEnclosingGroup(b);
  WindowOp pixels =
      createWindow(b, image, window, rows,
                   addDim(group, getSizesBefore(group, filter).back()), images);
  SmallVector<int64_t> dims(pixels.getOnto().take_front(window.getRank() + 2));
  if (groups > 1) {
    SmallVector<int64_t> onto(pixels.getOnto());
    onto.push_back(columns);
    pixels.setOnto(onto);
    pixels.setGroups(groups);
  }
  dims.front() = columns;
  Value weights = addInput(
      group, {filter, pickDims(b.getContext(), group.getNumDims(), dims)}, 1);
  return contract(b, pixels, weights, ArrayRef(dims).drop_front());
}
