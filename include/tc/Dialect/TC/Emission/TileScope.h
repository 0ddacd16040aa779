//===- TileScope.h - The walk that emits a group ----------------*- C++ -*-===//
//
// A kernel is emitted by one walk from the group's results. A scope stands for
// one tile: it says which dimensions lie along the tile's rows and columns, and
// where the tile is along every dimension. Asked for a value, it loads an
// input, computes an elementwise op from its operands' tiles, or lets a
// primitive emit itself. The primitive asks for its operands in turn, in the
// same scope or in one of its own:
//
//   store (m, n)                 the scope of the kernel's work
//     addf
//       tc.contract              opens a scope (m, k) for each K step
//         mulf                   a prologue
//           load (m, k)
//       load (n)
//
// Every value is a whole tile. One that lacks an axis repeats along it.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_EMISSION_TILESCOPE_H
#define TC_DIALECT_TC_EMISSION_TILESCOPE_H

#include "tc/Dialect/TC/Emission/GroupKernel.h"
#include "tc/Dialect/TC/Emission/RegionTiles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tc {

class Sweep;

class TileScope {
public:
  /// A tile of the kernel's work, at the kernel's builder. `place` has an index
  /// for each dimension in the order of its space.
  TileScope(GroupKernel &kernel, tile::Coord shape, ValueRange place);
  /// A tile along other axes, at `at`. It starts with the indices of `outer`.
  TileScope(TileScope &outer, const OpBuilder &at, std::array<unsigned, 2> axes,
            tile::Coord shape);
  TileScope(const TileScope &) = delete;

  //===--------------------------------------------------------------------===//
  // Where the tile is
  //===--------------------------------------------------------------------===//

  /// 0 if `dim` lies along the rows, 1 if along the columns.
  std::optional<int> getAxis(unsigned dim) const;
  /// The number of the tile along an axis, and the position along any other
  /// dimension.
  Value getIndex(unsigned dim);
  void setIndex(unsigned dim, Value index) { indices[dim] = index; }
  /// Starts the tiles along the columns `lead` elements early, which is an
  /// `i32`, so that they are aligned in memory.
  void peel(Value lead) { peeled = lead; }
  bool isPeeled() const { return peeled != nullptr; }
  /// The position of each element along `dim`, as a tile of `i32`.
  Value getPositions(unsigned dim);
  /// `tile`, with `fill` where it lies outside `dim`. The kernel visits
  /// a multiple of `tiles` tiles there.
  Value maskTail(Value tile, unsigned dim, function_ref<Value()> fill,
                 int64_t tiles = 1);
  /// Those of `dims` that take more than this tile.
  DimSet getUncovered(DimSet dims) const;
  /// The loop that this scope is a step of, or null.
  Sweep *getSweep() const { return sweep; }

  //===--------------------------------------------------------------------===//
  // Values
  //===--------------------------------------------------------------------===//

  RankedTensorType getTileType(Type element) const {
    return RankedTensorType::get(shape, element);
  }
  Numbers get(Value value) { return region.get(value); }
  void bind(Value value, Numbers tile) { region.bind(value, tile); }
  bool isBound(Value value) const { return region.isBound(value); }
  Numbers fromStorage(Value stored, Type element) {
    return region.fromStorage(stored, element);
  }

  /// Copies this tile of `input` to shared memory here, from where it is read
  /// when it is needed.
  void fetch(unsigned input);
  /// Emits the side effects of the group, and stores its results.
  void emitResults();
  /// Stores just one result, which needs no sweep.
  void emitResult(unsigned result);

  GroupKernel &kernel;
  ImplicitLocOpBuilder b;
  const std::array<unsigned, 2> axes;
  const tile::Coord shape;
  /// Whether inputs come through shared memory, so that their copies can be
  /// pipelined.
  bool stagesInputs = false;
  /// Which of the schedule's split-K partials the block computes, or null.
  Value partial;

private:
  friend class Sweep;

  /// A result or a side effect, and the swept dimensions that it has.
  struct Root {
    DimSet swept;
    Value value;
    std::optional<unsigned> result;
  };

  void emitRoots(Sweep &steps, function_ref<bool(const Root &)> isDue);
  bool needsNoSweep(Value value) const;
  std::optional<Numbers> provide(Value value);
  bool isKnownOutside(Value value) const;
  Numbers emitPrimitive(PrimitiveOpInterface primitive);
  /// The position of the tile's first element along an axis.
  tile::Int getStart(int axis);
  tile::ViewOp getView(unsigned array, const KernelOperand &operand);
  Value load(unsigned input);
  void loadInputsOf(ValueRange values);
  void store(unsigned result);
  /// The tile's place in `array`, whose own index is 0 where it has one
  /// position.
  SmallVector<Value> getBoundedIndices(unsigned array, ArrayRef<unsigned> dims);

  RegionTiles region;
  SmallVector<Value> indices;
  /// The buffers of the inputs that have been fetched.
  DenseMap<unsigned, Value> buffers;
  Sweep *sweep = nullptr;
  Value peeled;
  /// Those that are still to be emitted.
  SmallVector<Root, 2> roots;
};

/// A loop over the tiles along some dimensions. If the tile of the outer scope
/// covers them, there is no loop, and that scope is the only step.
///
/// What does not vary along those dimensions and needs a loop of its own is
/// emitted before this one, whenever a step first asks for it.
class Sweep {
public:
  Sweep(TileScope &outer, DimSet dims);
  Sweep(const Sweep &) = delete;

  bool isLoop() const { return inner.has_value(); }
  TileScope &getStep() { return inner ? *inner : outer; }

  /// In a loop: the number of the step.
  Value getCounter() { return loop.getInductionVar(); }
  /// In a loop: a tile that passes from step to step. `start` builds its first
  /// value, and `update` gives the next.
  Value carry(function_ref<Value(ImplicitLocOpBuilder &)> start);
  void update(Value carried, Value next);
  /// Ends the loop. Results that need no other loop are first stored in it.
  void close();
  /// After that: what the last step left of `carried`.
  Value getFinal(Value carried);

private:
  friend class TileScope;

  TileScope &outer;
  /// All that it covers, and those of them that take a loop.
  DimSet along, dims;
  std::optional<TileScope> inner;
  scf::ForOp loop;
  OpBuilder::InsertPoint after;
  SmallVector<Value> starts, updates;
};

} // namespace mlir::tc

#endif // TC_DIALECT_TC_EMISSION_TILESCOPE_H
