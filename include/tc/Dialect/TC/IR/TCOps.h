//===- TCOps.h - The tc dialect ---------------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_IR_TCOPS_H
#define TC_DIALECT_TC_IR_TCOPS_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include "tc/Dialect/TC/IR/TCDialect.h.inc"

namespace mlir::tc {
inline constexpr llvm::StringLiteral kParameterAttrName = "tc.parameter";
inline constexpr llvm::StringLiteral kResultAttrName = "tc.result";
inline constexpr llvm::StringLiteral kInPlaceAttrName = "tc.in_place";
inline constexpr llvm::StringLiteral kSignatureAttrName = "tc.signature";
inline constexpr llvm::StringLiteral kAbiVersionAttrName = "tc.abi_version";

inline constexpr int64_t kMaxFftLength = int64_t{1} << 24;
/// The most points of one butterfly. They then just fit a thread's registers.
inline constexpr int64_t kMaxRadix = 32;
/// A row of attention's output then just fits the registers of four threads.
inline constexpr int64_t kMaxHeadSize = 256;

class KernelStrategy;
class ScheduleAttr;
class TileScope;

/// A tile of numbers in a kernel. A complex tile is a pair of real ones.
struct Numbers {
  Value re;
  /// Null if they are real.
  Value im = {};
};

/// On a `linalg`, `arith` or `math` op: the schedule of its kernel.
inline constexpr llvm::StringLiteral kScheduleAttrName = "tc.schedule";

/// On a module: the multiprocessors of the device, if not those of the table.
inline constexpr llvm::StringLiteral kMultiprocessorsAttrName =
    "tc.multiprocessors";
/// On a module or a function: a row's result must not depend on the batch.
inline constexpr llvm::StringLiteral kBatchInvariantAttrName =
    "tc.batch_invariant";
/// Likewise: the compiler must not choose a schedule with a further launch.
inline constexpr llvm::StringLiteral kFewestLaunchesAttrName =
    "tc.fewest_launches";
/// Whether an op around `op` has the one attribute, or the other.
bool isBatchInvariant(Operation *op);
bool wantsFewestLaunches(Operation *op);

/// A misspelt attribute would be ignored, and give a wrong number.
LogicalResult verifyNoUnknownAttributes(Operation *op);
/// Fails unless the string attribute `name` has one of `choices`.
LogicalResult verifyChoice(Operation *op, StringRef name, StringRef value,
                           ArrayRef<StringRef> choices);

/// Fails if `schedule` has a field that only Fourier transforms have.
LogicalResult verifyProductSchedule(Operation *op, ScheduleAttr schedule);
/// Checks the element types of an op's first two operands, its result and
/// `addend`. Errors call the three operands by `names`.
LogicalResult verifyProductTypes(Operation *op, Value addend,
                                 std::array<StringRef, 3> names);

/// The operands and the result of a convolution or of one of its gradients, by
/// their part in the forward convolution.
struct ForwardTensors {
  TypedValue<RankedTensorType> image, filter, output;
};
/// These implement `ConvolutionOpInterface`.
SmallVector<int64_t> getChannelsLastOrder(Operation *convolution);
SmallVector<int64_t> getChannelsLastShape(Operation *convolution, Value tensor);
tile::WindowAttr getWindow(Operation *convolution);

/// Whether each result of `map` is a dimension of its own, or 0.
bool isProjection(AffineMap map);
/// Whether `op` is elementwise arithmetic, which a `tc.group` may hold.
bool isScalarComputation(Operation *op);
/// The type that memory holds for an element: a byte for an `i1`, and an
/// integer for a complex number, with the real part in its low half.
Type getStorageType(Type element);

/// The type of each part of a complex `element`, or else `element` itself.
inline Type getPartType(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}
} // namespace mlir::tc

#define GET_ATTRDEF_CLASSES
#include "tc/Dialect/TC/IR/TCAttrs.h.inc"

#include "tc/Dialect/TC/IR/TCInterfaces.h.inc"

#define GET_OP_CLASSES
#include "tc/Dialect/TC/IR/TCOps.h.inc"

#endif // TC_DIALECT_TC_IR_TCOPS_H
