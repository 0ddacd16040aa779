//===- Frame.h - A kernel and its arguments ---------------------*- C++ -*-===//

#ifndef TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H
#define TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H

#include "Chunk.h"
#include "tc/Dialect/TC/Algorithms/Fft/Codelet.h"
#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"
#include "tc/Dialect/TC/Emission/Frame.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Target/Ptx.h"

#include <map>

namespace mlir::tc::fft {

/// Constants in global memory. The L1 cache serves them as fast as shared
/// memory would, and a block needs neither the room nor the time to copy them.
struct Table {
  Value view;
  /// In elements of the view.
  int64_t start = 0;
  bool hasTwoTerms = false;

  /// The groups of `count` numbers at `index`.
  ValueRange lookUp(const Index &index, int64_t count, Value mask = {}) const;
  Factor getFactor(const Index &index, Value mask = {}) const;
};

/// The kernel of some passes of a transform.
class Frame : public KernelFrame {
public:
  Frame(LaunchSite &site, ScheduleAttr schedule, ArrayRef<MemoryPass> passes,
        int64_t cluster);

  /// Opens the loop over all work, with extents of the host, and gives its
  /// indices.
  ValueRange beginWork(ValueRange extents);
  /// Makes the tables, and launches the kernel.
  void finish();

  /// A view of `operand` with tiles of `shape`.
  Value getView(const Strided &operand, Coord shape = {1, 1});
  /// A buffer for gathers and scatters that lasts as long as the block.
  Value allocate(int64_t count, Type element);
  /// Equal tables share their memory.
  Table addTable(ArrayRef<double> numbers, Type element);
  /// The same for complex numbers with parts of `part`.
  Table addTable(ArrayRef<Root> points, bool hasTwoTerms = false);
  /// The first term of `point` in such a table.
  std::complex<double> round(Root point) const;

  /// Whether the transform's code is long enough to be slow to compile.
  bool isStraightLine() const { return kernel->hasAttr(kStraightLineAttrName); }

  /// The type of the arithmetic, f32 or f64.
  Type part;

private:
  /// All tables of one type of element.
  struct Tables {
    /// Stands for their view until their size is known.
    UnrealizedConversionCastOp placeholder;
    std::vector<double> numbers;
    std::map<std::vector<double>, int64_t> starts;
  };

  /// Stands before the loop over the work.
  ImplicitLocOpBuilder setUp;
  llvm::MapVector<Type, Tables> tables;
};

} // namespace mlir::tc::fft

#endif // TC_LIB_DIALECT_TC_STRATEGIES_FFT_FRAME_H
