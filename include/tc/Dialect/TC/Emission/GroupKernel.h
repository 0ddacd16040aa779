//===- GroupKernel.h - A kernel of a group ----------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_EMISSION_GROUPKERNEL_H
#define TC_DIALECT_TC_EMISSION_GROUPKERNEL_H

#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Scheduling/KernelSpace.h"

namespace mlir::tc {

/// A `memref` argument of a kernel: batches, rows and columns, as it is stored.
struct KernelOperand {
  Value memref;
  /// Whether its last two dimensions are the kernel's in the other order.
  bool transposed = false;
  /// The promises of `tile.view`, in bytes.
  int64_t alignment = 1, rowAlignment = 1;
  /// Null unless it is an image, whose rows are the window's positions.
  tile::WindowAttr window = {};
  /// Whether such rows have the channels of all taps.
  bool hasAllTaps = false;

  ArrayRef<int64_t> getShape() const {
    return cast<MemRefType>(memref.getType()).getShape();
  }
  Type getElementType() const {
    return tile::getTileElementType(memref.getType());
  }

  /// A view whose tiles have `shape` in the kernel, and the other if it is
  /// stored transposed.
  tile::ViewOp view(ImplicitLocOpBuilder &b, tile::Coord shape) const;
  /// Copies such a tile to a buffer in shared memory, and returns that.
  /// `indices` are the batches, and then the kernel's row and column.
  Value fetch(ImplicitLocOpBuilder &b, tile::Coord shape,
              SmallVector<Value> indices, bool tf32 = false) const;
};

/// Copies a tile of `view` to a new buffer, and returns that.
Value copyToBuffer(ImplicitLocOpBuilder &b, tile::ViewOp view,
                   ValueRange indices, bool tf32);

/// One kernel of a group, which takes the group's arrays as it asks for them.
class GroupKernel : public KernelFrame {
public:
  GroupKernel(LaunchSite &site, GroupOp group, const KernelSpace &space,
              StringRef kind, StringRef stage = "");

  /// How a kernel reaches an array.
  enum class Access {
    /// Threads load it, and it repeats along the dimensions that it lacks.
    Load,
    /// The same through shared memory, with its rows along the tile's columns.
    LoadTransposed,
    /// A copy engine fetches it along whichever axis is contiguous.
    Fetch,
    /// It is read through a window, with its channels along the columns.
    FetchImage,
    /// Threads load it through such a window.
    LoadImage,
    Store
  };
  /// An input or a result along `dims`, of which the last two are the axes.
  KernelOperand getOperand(unsigned array, ArrayRef<unsigned> dims,
                           Access access);
  /// The dimensions of such an operand for tiles along `axes`.
  SmallVector<unsigned> getOperandDims(unsigned array,
                                       std::array<unsigned, 2> axes) const;
  /// The primitive that says where `result` is stored, or null. The result's
  /// operand then has that one's places as its first dimensions.
  PrimitiveOpInterface getPlacer(unsigned result);
  /// A scalar of the host without which `input` has no effect, or null.
  Value getUseCondition(unsigned input);
  /// The array that `argument` was passed for, if any.
  std::optional<unsigned> findArray(Value argument) const;

  /// How many tiles of `shape`, or batches, cover `dim` of the space's order.
  Value countTiles(unsigned dim, tile::Coord shape);
  /// Opens the loop over the kernel's work, moves `b` into it, and returns its
  /// indices.
  ValueRange beginWork(ValueRange extents, int64_t band = 1);

  GroupOp group;
  const KernelSpace &space;
  const GroupDims dims;
  const ScheduleAttr schedule;
  /// The dimensions whose tiles the blocks share out, so that no block sweeps
  /// them.
  DimSet shared;
  /// Whether its tiles were chosen for all that the group sweeps. If they are a
  /// GEMM's, a sweep along other dimensions needs tiles of its own.
  bool isTiledForSweeps = false;

private:
  Strided selectInput(unsigned input, ArrayRef<unsigned> along, size_t minor);
  KernelOperand pass(Strided view, bool transposed, bool needsWholeRows);

  struct Passed {
    unsigned array;
    SmallVector<unsigned> dims;
    Access access;
    KernelOperand operand;
  };
  SmallVector<Passed, 0> operands;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_GROUPKERNEL_H
