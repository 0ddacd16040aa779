//===- Layout.cpp - The arithmetic of register layouts --------------------===//

#include "tc/Dialect/Tile/IR/Layout.h"
#include "tc/Target/Chip.h"

using namespace mlir;
using namespace mlir::tile;

static SmallVector<Digit> normalize(ArrayRef<Digit> digits) {
  SmallVector<Digit> result;
  for (Digit digit : digits) {
    if (digit.size == 1)
      continue;
    if (!result.empty() && result.back().owner == digit.owner &&
        result.back().stride == digit.stride * digit.size)
      digit.size *= result.pop_back_val().size;
    result.push_back(digit);
  }
  return result;
}

LayoutAttr LayoutAttr::getNormalized(MLIRContext *context, ArrayRef<Digit> rows,
                                     ArrayRef<Digit> columns) {
  return get(context, normalize(rows), normalize(columns));
}

Coord LayoutAttr::getShape() const {
  Coord shape{1, 1};
  for (int dim : {0, 1})
    for (Digit digit : getDigits(dim))
      shape[dim] *= digit.size;
  return shape;
}

int64_t LayoutAttr::getCount(Owner owner) const {
  int64_t count = 1;
  for (Digit digit : llvm::concat<const Digit>(getRows(), getColumns()))
    if (digit.owner == owner)
      count *= digit.size;
  return count;
}

Coord LayoutAttr::getCoord(int64_t reg, int64_t lane, int64_t warp) const {
  std::array<int64_t, 3> owners{reg, lane, warp};
  Coord coord{0, 0};
  for (int dim : {0, 1})
    for (Digit digit : getDigits(dim))
      coord[dim] =
          coord[dim] * digit.size +
          owners[llvm::to_underlying(digit.owner)] / digit.stride % digit.size;
  return coord;
}

int64_t LayoutAttr::getRegister(Coord coord) const {
  int64_t reg = 0;
  for (int dim : {0, 1}) {
    for (Digit digit : llvm::reverse(getDigits(dim))) {
      int64_t value = coord[dim] % digit.size;
      assert((digit.owner == Owner::Register || value == 0) &&
             "another thread holds this element");
      reg += value * digit.stride;
      coord[dim] /= digit.size;
    }
  }
  return reg;
}

int64_t LayoutAttr::getVectorWidth(int dim) const {
  if (getDigits(dim).empty())
    return 1;
  Digit last = getDigits(dim).back();
  return last.owner == Owner::Register && last.stride == 1 ? last.size : 1;
}

LayoutAttr LayoutAttr::withDigits(int dim, ArrayRef<Digit> digits) const {
  std::array all{llvm::to_vector(getRows()), llvm::to_vector(getColumns())};
  all[dim].assign(digits);
  int64_t stride = 1;
  for (int next : {dim, 1 - dim})
    for (Digit &digit : llvm::reverse(all[next]))
      if (digit.owner == Owner::Register)
        digit.stride = std::exchange(stride, stride * digit.size);
  return getNormalized(getContext(), all[0], all[1]);
}

bool LayoutAttr::agreesAlong(LayoutAttr other, int dim) const {
  static_assert(tc::kLanesPerWarp == tc::kMaxWarpsPerBlock);
  return getShape()[dim] == other.getShape()[dim] &&
         llvm::all_of(llvm::seq(tc::kLanesPerWarp), [&](int64_t i) {
           return getCoord(0, i, 0)[dim] == other.getCoord(0, i, 0)[dim] &&
                  getCoord(0, 0, i)[dim] == other.getCoord(0, 0, i)[dim];
         });
}

LayoutAttr LayoutAttr::slice(Coord shape) const {
  // Keep the low digits. What is cut off may only select registers.
  std::array<SmallVector<Digit>, 2> kept;
  for (int dim : {0, 1}) {
    int64_t rest = shape[dim];
    for (Digit digit : llvm::reverse(getDigits(dim))) {
      if (rest % digit.size != 0) {
        if (digit.owner != Owner::Register || digit.size % rest != 0)
          return {};
        digit.size = rest;
      }
      rest /= digit.size;
      kept[dim].insert(kept[dim].begin(), digit);
    }
    if (rest != 1)
      return {};
  }

  // Number the remaining registers without gaps, in their old order.
  SmallVector<Digit *> registers;
  for (Digit &digit : llvm::concat<Digit>(kept[0], kept[1]))
    if (digit.owner == Owner::Register)
      registers.push_back(&digit);
  llvm::sort(registers,
             [](Digit *a, Digit *b) { return a->stride < b->stride; });
  int64_t stride = 1;
  for (Digit *digit : registers)
    digit->stride = std::exchange(stride, stride * digit->size);
  return getNormalized(getContext(), kept[0], kept[1]);
}
