//===- SharedAccess.h - Threads and buffers ---------------------*- C++ -*-===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_SHAREDACCESS_H
#define TC_LIB_CONVERSION_TILETONVGPU_SHAREDACCESS_H

#include "Lowering.h"

#include <map>

namespace mlir::tile {

/// The rows that a `tile.read` picks. Without an expression, each is itself.
struct RowMap {
  AffineExpr expr;
  ValueRange symbols;
};

/// Offsets in a buffer, for a thread's coordinate plus various constants.
///
/// A swizzle is not linear, but it repeats every eight rows and every panel. So
/// the thread computes one offset for each constant modulo that period, outside
/// any loop, and the rest becomes the immediate of the instruction.
class BufferAddresses {
public:
  BufferAddresses(Emitter &b, BufferType type, Value base,
                  std::array<Int, 2> thread, RowMap rows = {})
      : b(b), type(type), base(base), thread(thread), rows(rows) {}

  /// The offset in shared memory of the element at the thread's coordinate plus
  /// `constant`.
  Int at(Coord constant);

private:
  Emitter &b;
  BufferType type;
  Value base;
  std::array<Int, 2> thread;
  RowMap rows;
  std::map<Coord, Value> residues;
};

/// A buffer that starts at the offset `base`, and a register tile that lies
/// over it from `origin`.
struct SharedAccess {
  const KernelContext &context;
  BufferType buffer;
  Value base;
  RankedTensorType tile;
  Coord origin{0, 0};
  RowMap rows = {};

  /// Both use matrix instructions where the layouts allow, and vectors if not.
  SmallVector<Value> read(Emitter &b) const;
  void write(Emitter &b, ValueRange words) const;
};

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_SHAREDACCESS_H
