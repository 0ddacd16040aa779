//===- LayoutClasses.h - Solving the ops' layout rules ----------*- C++ -*-===//
//
// A class is a set of register tiles with one layout. An op that keeps its
// layout ties its operands to the class of its result. An op that changes it,
// such as a reduction, links two classes, and a layout that one of them gets
// passes to the other. There is no backtracking: the first layout that reaches
// a class stays, and a tie or a link that it breaks costs a `tile.relayout`.
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TILE_UTILS_LAYOUTCLASSES_H
#define TC_DIALECT_TILE_UTILS_LAYOUTCLASSES_H

#include "tc/Dialect/Tile/IR/TileOps.h"

#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::tile {

inline bool isRegisterTile(Value value) {
  return isa<RankedTensorType>(value.getType());
}

class LayoutClasses {
public:
  /// Collects the rules. No operand is tied to its user until `joinUses`.
  explicit LayoutClasses(KernelOp kernel);

  /// Gives the class of `tile` a layout unless it has one, and returns its own.
  LayoutAttr propose(Value tile, LayoutAttr layout);
  /// The layout of the class of `tile`, or null.
  LayoutAttr find(Value tile) const;
  SmallVector<Value> getClass(Value tile) const;
  /// All tiles, in program order.
  ArrayRef<Value> getTiles() const { return tiles.getArrayRef(); }

  /// Joins the classes that ops tie together, unless their layouts differ.
  void joinUses();
  /// Passes layouts along links to the classes that have none.
  void propagate();
  /// Writes the layouts into the types, and inserts the relayouts. Every class
  /// must have a layout.
  LogicalResult apply();

private:
  /// An operand that needs the layout of another tile.
  struct Tie {
    OpOperand *use;
    Value tile;
  };

  void collect(Operation *op);
  void add(Value tile);
  void join(Value first, Value second);

  SetVector<Value> tiles;
  SmallVector<Tie> ties;
  SmallVector<LayoutRuleOpInterface> links;
  llvm::EquivalenceClasses<mlir::detail::ValueImpl *> classes;
  /// By the leader of the class.
  DenseMap<mlir::detail::ValueImpl *, LayoutAttr> layouts;
};

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_UTILS_LAYOUTCLASSES_H
