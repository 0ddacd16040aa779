//===- Axes.h - Following an element through views --------------*- C++ -*-===//
//
// An axis is a loop variable, and the index along a tensor's dimension is a
// number whose digits are axes. A reshape regroups the digits, and a transpose
// reorders the dimensions. So one element can be followed to where it lies:
//
//     %y = collapse %t    tensor<8x64x16>     [n]     [i]  [d]
//     %t = transpose %e   tensor<2x4x64x16>   [b] [h] [i]  [d]    n splits
//     %e = expand %x      tensor<2x64x4x16>   [b] [i] [h]  [d]
//     %x                  tensor<2x64x64>     [b] [i] [h d]
//
// An axis that splits stays valid, and stands for its parts from then on.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_UTILS_AXES_H
#define TC_DIALECT_TC_UTILS_AXES_H

#include "tc/Dialect/TC/Utils/Extents.h"
#include "tc/Dialect/TC/Utils/Groups.h"

namespace mlir::tc {

using Axis = unsigned;
/// The most significant digit comes first. A size of 1 has none.
using Digits = SmallVector<Axis, 4>;

struct Element {
  Value tensor;
  SmallVector<Digits> indices;
};

/// All digits of `indices`, in order.
Digits join(ArrayRef<Digits> indices);

class Axes {
public:
  /// An axis that is a function of others. It never splits.
  struct Derived {
    /// A slice is at `offset + step * base`. A broadcast has a dynamic size
    /// that is either that of `base`, or 1.
    enum Kind { Slice, Broadcast } kind;
    Digits base;
    Extent offset = {0}, step = {1};
  };

  explicit Axes(Extents &extents) : extents(extents) {}

  Digits create(const Extent &size);
  /// Each axis that has split as its parts.
  Digits flatten(ArrayRef<Axis> digits) const;
  bool areSame(ArrayRef<Digits> first, ArrayRef<Digits> second) const;
  Extent getSize(ArrayRef<Axis> digits) const;
  std::optional<Derived> getDerived(Axis axis) const {
    return axes[axis].derived;
  }
  /// The axes that `indices` vary along. None is split or derived.
  SetVector<Axis> getFree(ArrayRef<Digits> indices) const;

  //===--------------------------------------------------------------------===//
  // Following. Each step fails if no digits can express its result.
  //===--------------------------------------------------------------------===//

  /// The same position in row-major order, in a tensor of `sizes`.
  std::optional<SmallVector<Digits>> regroup(ArrayRef<Digits> indices,
                                             ArrayRef<Extent> sizes);
  /// The element before a slice, or before a run of reshapes.
  std::optional<Element> skipView(const Element &element);
  /// The element that a transpose or a broadcast copies.
  std::optional<Element> skipMove(const Element &element);

  /// The positions along all dimensions of the group that computes `element`.
  static SmallVector<Digits> getPositions(const Element &element);
  /// The element that `value` is at `positions` of its group, if it is an input
  /// or a look-up that only spells out a map.
  std::optional<Element> getRead(Value value, ArrayRef<Digits> positions);

  //===--------------------------------------------------------------------===//
  // Building
  //===--------------------------------------------------------------------===//

  /// `element` in a view of its tensor, with no slice among its digits.
  Element cut(ImplicitLocOpBuilder &b, Element element) const;
  /// Whether a group at `positions` can read `element` from a view.
  bool canRead(const Element &element, ArrayRef<Digits> positions) const;
  /// That view, as an input of the group.
  Mapped read(ImplicitLocOpBuilder &b, const Element &element,
              ArrayRef<Digits> positions) const;
  /// Whether `arrange` can make anything of `element`.
  bool canArrange(const Element &element) const;
  /// A tensor that has `element` at `indices`, which have all its free axes and
  /// at least one.
  Value arrange(ImplicitLocOpBuilder &b, const Element &element,
                ArrayRef<Digits> indices) const;

private:
  struct Facts {
    Extent size;
    Digits parts = {};
    std::optional<Derived> derived = std::nullopt;
  };

  Digits derive(const Extent &size, const Derived &derived);
  std::optional<Digits> parseIndex(Value index, ArrayRef<Digits> positions);
  /// The dimensions of the view that `read` makes, and the position of each.
  std::optional<SmallVector<std::pair<Digits, size_t>>>
  planRead(const Element &element, ArrayRef<Digits> positions) const;
  /// `indices` has the digits of `element`, in their order.
  Value reshape(ImplicitLocOpBuilder &b, const Element &element,
                ArrayRef<Digits> indices) const;

  Extents &extents;
  SmallVector<Facts, 0> axes;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_AXES_H
