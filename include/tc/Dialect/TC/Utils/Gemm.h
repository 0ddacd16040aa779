//===- Gemm.h - The contractions of a group ---------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_GEMM_H
#define TC_DIALECT_TC_UTILS_GEMM_H

#include "tc/Dialect/TC/Utils/Groups.h"

namespace mlir::tc {

/// The contractions of a group, as the operands of a GEMM: number 0 is the A
/// that all share, and each contraction adds a B.
class Gemm {
public:
  /// It converts to false if `group` has no contraction.
  explicit Gemm(GroupOp group);
  explicit operator bool() const { return !contractions.empty(); }

  GroupOp getGroup() const { return group; }
  ArrayRef<ContractOp> getContractions() const { return contractions; }
  ContractOp front() const { return contractions.front(); }
  /// Null unless A is an image.
  WindowOp getWindow() const { return window; }
  int64_t getGroups() const;
  /// The window through which an operand is read, or null. That of a B has all
  /// its taps along N and its positions along K, as in a weight gradient.
  WindowOp getWindowOf(unsigned index) const;

  /// The dimension along the images, if the window's positions are those of one
  /// image. The images are then a batch of the GEMM.
  std::optional<unsigned> getImageDim() const;

  /// Whether each B has an N of its own, as those of Q, K and V do. The
  /// contractions then have no tile in common.
  bool isConcatenated() const { return concatenated; }
  /// In that case: the N of B number `index`.
  unsigned getColumnDim(unsigned index = 1) const;
  /// What is multiplied for a tile of `contraction`. In that case it is that
  /// contraction alone, and otherwise all of them.
  Gemm getProduct(ContractOp contraction) const;

  unsigned getNumOperands() const { return 1 + contractions.size(); }
  /// The use by which the GEMM reads an operand. For an image it is the
  /// window's.
  OpOperand &getUse(unsigned index) const;
  /// The input that the operand is, or null if a prologue computes it.
  BlockArgument getElement(unsigned index) const {
    return asInput(getUse(index).get());
  }
  /// Whether a copy engine takes the operand straight to the Tensor Cores. One
  /// that is computed passes through registers instead, and so does one that
  /// they need with K contiguous, and that has not been repacked.
  bool isFetched(unsigned index) const;
  Mapped getInput(unsigned index) const {
    return tc::getInput(group, getElement(index).getArgNumber());
  }
  /// Makes the GEMM alone read `input` in place of that operand.
  void setInput(unsigned index, Mapped input) const;

  Type getOperandType() const { return front().getLhs().getType(); }
  /// K, or the channels of a convolution's filter.
  unsigned getDepthDim() const { return front().getAlong().back(); }
  /// The operand's own dimension along K, or along the channels.
  size_t getDepthPosition(unsigned index) const;
  /// The dimensions of a convolution's image or filter, channels last.
  SmallVector<unsigned> getWindowedDims(unsigned index) const;

  /// Whether its operands are f32, and keep their precision by 3xTF32.
  bool splitsF32() const {
    return getOperandType().isF32() && !front().getTf32();
  }
  /// Whether each of several groups has one input and one output channel.
  bool isDepthwise() const;

private:
  mutable GroupOp group;
  SmallVector<ContractOp, 2> contractions;
  mutable WindowOp window;
  bool concatenated = false;
};

// These build in the region of a group, and give it the inputs and the
// dimensions that they need.

/// The last dimension of both maps is K, and the others are the group's.
ContractOp createContraction(ImplicitLocOpBuilder &b, Mapped lhs, Mapped rhs);
/// Reads the channels-last `image` through `window`, with its positions along
/// the dimension `rows` and its channels along `channels`.
WindowOp createWindow(ImplicitLocOpBuilder &b, Value image,
                      tile::WindowAttr window, unsigned rows, unsigned channels,
                      std::optional<unsigned> images = std::nullopt);
/// The same with the channels of all taps along `columns`. With `batch`, the
/// image has that dimension before its channels.
WindowOp createWindowOfAllTaps(ImplicitLocOpBuilder &b, Value image,
                               tile::WindowAttr window, unsigned rows,
                               unsigned columns, std::optional<unsigned> batch);
/// An implicit GEMM of a channels-last image and filter, with its positions
/// along the dimension `rows` and its output channels along `columns`. With
/// `images`, the positions are those of each image along that dimension.
ContractOp createConvolution(ImplicitLocOpBuilder &b, Value image, Value filter,
                             tile::WindowAttr window, int64_t groups,
                             unsigned rows = 0, unsigned columns = 1,
                             std::optional<unsigned> images = std::nullopt);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_GEMM_H
