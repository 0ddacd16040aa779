//===- Uniforms.cpp - Values that a whole tile shares ---------------------===//

#include "Uniforms.h"

#include "tc/Dialect/TC/Utils/Groups.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

static bool isInGroup(Value value) {
  return isa<GroupOp>(value.getParentBlock()->getParentOp());
}

bool tc::isUniform(const Attention &attention, Value value) {
  DimSet tile = attention.dims.of(attention.walked) | DimSet{attention.rows};
  return llvm::all_of(getBackwardSlice(value), [&](Value each) {
    if (!isInGroup(each))
      return each.getType().isIntOrIndex();
    Operation *op = each.getDefiningOp();
    return !attention.dims.of(each).meets(tile) && each.getType().isInteger() &&
           !each.getType().isInteger(4) &&
           (op ? isa<IndexOp>(op) || !isa<PrimitiveOpInterface>(op)
               : !each.getType().isInteger(1));
  });
}

static Value loadElement(TileScope &scope, unsigned input) {
  GroupKernel &kernel = scope.kernel;
  // A view has two dimensions at least. Along those it lacks, the input
  // repeats.
  SmallVector<unsigned> dims =
      kernel.getOperandDims(input, kernel.space.getAxes());
  KernelOperand operand =
      kernel.getOperand(input, dims, GroupKernel::Access::Load);
  return tile::LoadElementOp::create(
      scope.b, operand.getElementType(), operand.view(scope.b, {1, 1}),
      llvm::map_to_vector(dims,
                          [&](unsigned dim) { return scope.getIndex(dim); }));
}

static Value emit(TileScope &scope, Value value, IRMapping &known) {
  if (known.contains(value))
    return known.lookup(value);
  Operation *op = value.getDefiningOp();
  if (!isInGroup(value) && !matchPattern(value, m_Constant())) {
    known.map(value, scope.kernel.getArgument(value));
  } else if (!op) {
    known.map(value,
              loadElement(scope, cast<BlockArgument>(value).getArgNumber()));
  } else if (auto index = dyn_cast<IndexOp>(op)) {
    known.map(value, scope.kernel.space.isUnit(index.getDim())
                         ? Value(Int::i32(scope.b, 0))
                         : scope.getIndex(index.getDim()));
  } else {
    for (Value operand : op->getOperands())
      emit(scope, operand, known);
    scope.b.clone(*op, known);
  }
  return known.lookup(value);
}

Int tc::emitUniform(TileScope &scope, Value value) {
  IRMapping known;
  return {scope.b, emit(scope, value, known)};
}
