//===- Groups.h - Building and editing groups -------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_UTILS_GROUPS_H
#define TC_DIALECT_TC_UTILS_GROUPS_H

#include "tc/Dialect/TC/IR/GroupDims.h"
#include "tc/Dialect/TC/Utils/Scalars.h"

namespace mlir::tc {

/// An input or a result of a group, with its map.
struct Mapped {
  Value value;
  /// When a group takes it, the map may lack the group's last dimensions.
  AffineMap map;
  /// A bit for each of its own dimensions whose dynamic size may be 1.
  uint64_t broadcasts = 0;

  ShapedType getType() const { return cast<ShapedType>(value.getType()); }
  bool mayBroadcast(size_t dim) const { return (broadcasts >> dim & 1) != 0; }
  bool operator==(const Mapped &) const = default;
};

/// `array` with the identity as its map.
Mapped whole(Value array);
/// `input`, where each dynamic size may be 1, as in NumPy.
Mapped broadcasting(Mapped input);
/// `input`, with 0 as the index of each size of 1.
Mapped withoutUnitDims(Mapped input);
/// The map from `count` dimensions onto `dims`.
AffineMap pickDims(MLIRContext *context, unsigned count,
                   ArrayRef<int64_t> dims);

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// Computes the results' elements from the inputs' elements.
using BodyBuilder = function_ref<Value(ValueRange)>;
using MultiBodyBuilder = function_ref<SmallVector<Value>(ValueRange)>;

/// A group on tensors with `types`, or on memrefs with `into`. `sizes` has all
/// its dimensions, and `resultMaps` a map for each result.
GroupOp createGroup(ImplicitLocOpBuilder &b, TypeRange types, ValueRange into,
                    ArrayRef<AffineMap> resultMaps,
                    ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> inputs,
                    MultiBodyBuilder body);
/// A group with one result of `type`, which has the first of `sizes`.
GroupOp createGroup(ImplicitLocOpBuilder &b, RankedTensorType type,
                    ArrayRef<OpFoldResult> sizes, ArrayRef<Mapped> inputs,
                    BodyBuilder body);
/// The result of such a group over all of `like`, with `element`s.
Value createLike(ImplicitLocOpBuilder &b, Value like, Type element,
                 ArrayRef<Mapped> inputs, BodyBuilder body);
/// A group over all of the memref `into`.
GroupOp createGroupInto(ImplicitLocOpBuilder &b, Value into,
                        ArrayRef<Mapped> inputs, BodyBuilder body);
/// A group that copies one memref to another of the same sizes.
void createCopy(ImplicitLocOpBuilder &b, Value from, Value to);

//===----------------------------------------------------------------------===//
// Editing
//===----------------------------------------------------------------------===//

/// The group whose region `b` is in.
GroupOp getEnclosingGroup(OpBuilder &b);

Mapped getInput(GroupOp op, unsigned index);
SmallVector<Mapped> getInputs(GroupOp op);
SmallVector<AffineMap> getResultMaps(GroupOp op);
/// The arguments of the region are the caller's to keep in step.
void setInputs(GroupOp op, ArrayRef<Mapped> inputs);
void setArrays(GroupOp op, ArrayRef<Mapped> inputs,
               ArrayRef<AffineMap> resultMaps);
void setMixedSizes(GroupOp op, ArrayRef<OpFoldResult> sizes);
/// Returns the element of the new input, which by default is the last.
BlockArgument addInput(GroupOp op, Mapped input,
                       std::optional<unsigned> position = std::nullopt);
/// Returns the number of the new dimension.
unsigned addDim(GroupOp op, OpFoldResult size);
/// Gives dimension i of `primitive` the number `numbers[i]`.
void renumberDims(PrimitiveOpInterface primitive, ArrayRef<int64_t> numbers);

/// Drops unused members, unused and repeated inputs and unused dimensions, and
/// numbers the dimensions of the first result first.
void simplify(GroupOp op);

//===----------------------------------------------------------------------===//
// Asking
//===----------------------------------------------------------------------===//

/// `value` as the element of an input of a group. Null for a member's result,
/// and for a scalar from outside the region.
BlockArgument asInput(Value value);
/// The last dimension of an input or a result that has more than one position.
std::optional<unsigned> getMinorDim(GroupOp op, unsigned array);
/// Whether a primitive reads `element` from memory itself.
bool isFetched(BlockArgument element);
/// Whether `op` has one result over all its dimensions, and no primitive.
bool isElementwise(GroupOp op);
/// Whether each user had better compute `op` again than read its result: it
/// only rearranges an input, repeats a scalar, makes a pattern such as a causal
/// mask from its positions, or is a short formula for one scalar.
bool isRematerializable(GroupOp op);
/// Whether a primitive of `op` sweeps a dimension, as a reduction does.
bool sweeps(GroupOp op);
/// Whether a primitive of `op` fetches its operands, as a contraction does.
bool fetches(GroupOp op);
/// Whether each block of `op` reads just the part of an input that it then
/// writes of its only result.
bool isReadInPlace(GroupOp op, unsigned input);
/// The tensors that the members of `op` read for themselves.
SetVector<Value> getTables(GroupOp op);
/// The members with a side effect that nothing uses, which a kernel must still
/// emit.
SmallVector<Operation *> getUnusedEffects(GroupOp op);
/// `roots` and what they are computed from. The
/// search does not go behind a member for which `stop` holds.
SetVector<Value> getBackwardSlice(ValueRange roots,
                                  function_ref<bool(Operation *)> stop = {});

} // namespace mlir::tc

#endif // TC_DIALECT_TC_UTILS_GROUPS_H
