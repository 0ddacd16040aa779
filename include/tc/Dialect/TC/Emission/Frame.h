//===- Frame.h - A kernel and its launch ------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TC_EMISSION_FRAME_H
#define TC_DIALECT_TC_EMISSION_FRAME_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"

namespace mlir::tc {

/// The place in a host function where the kernels of one group are launched.
///
/// A group whose alignment depends on dynamic values is emitted twice. The
/// aligned variant assumes the best, and collects what the host must then
/// check. The general variant assumes only what is proven.
class LaunchSite {
public:
  LaunchSite(ImplicitLocOpBuilder &b, SymbolTable &symbols, bool isAligned);

  bool isAligned() const { return aligned; }
  /// For the aligned variant: it is right only where `holds`.
  void require(Value holds) { condition = condition & holds; }
  Value getCondition() const { return condition; }
  /// The bytes, up to `most`, that a kernel may take to divide all of `counts`.
  int64_t promise(ValueRange counts, int64_t elementBytes, int64_t most);

  /// A constant `memref` with `contents`.
  Value createTable(const Twine &name, ElementsAttr contents);

  ImplicitLocOpBuilder &b;
  SymbolTable &symbols;
  SmallVector<tile::LaunchOp> launches;

private:
  bool aligned;
  tile::Int condition;
};

/// A kernel that is being built. Values of the host become its arguments when
/// they are first needed.
class KernelFrame {
public:
  /// The kernel's name is that of the host function, then `kind`, the variant
  /// and `stage`. It has one warp and one block until it is told otherwise.
  KernelFrame(LaunchSite &site, ScheduleAttr schedule, StringRef kind,
              StringRef stage = "");
  KernelFrame(const KernelFrame &) = delete;

  /// The argument that holds `value`.
  Value getArgument(Value value);
  /// A further one, even if another holds it. Each view needs its own, since a
  /// later pass may put a tensor map in its place.
  Value addArgument(Value value);
  /// A size of the host as an `i32`, which is a constant or an argument.
  Value getSize(OpBuilder &at, Value size);
  /// The argument for a memref that the kernel indexes itself.
  Value getTable(Value memref);
  void launch();

  LaunchSite &site;
  ImplicitLocOpBuilder &host;
  /// It starts in the kernel's body.
  ImplicitLocOpBuilder b;
  tile::KernelOp kernel;

private:
  SmallVector<Value> arguments;
  /// What the host passes in place of a size or a table.
  DenseMap<Value, Value> passed;
};

/// Fails, with an error, if a static one of `sizes` is too large for a view.
LogicalResult checkSizes(Location loc, ArrayRef<int64_t> sizes);
LogicalResult checkSizes(Location loc, ValueRange sizes);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_FRAME_H
