//===- ScalarValues.cpp - Values of a group without a tile ----------------===//

#include "tc/Dialect/TC/Emission/ScalarValues.h"

#include "tc/Dialect/TC/Utils/Ragged.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

bool ScalarValues::canCompute(TileScope &scope, Value value) {
  DimSet dims = scope.kernel.dims.of(value);
  for (auto [dim, size] : llvm::zip(scope.axes, scope.shape))
    if (size > 1 && dims.contains(dim))
      return false;
  return scope.kernel.isTiledForSweeps && isScalarFormula(value);
}

Int ScalarValues::get(Value value) {
  if (!known.contains(value))
    known.map(value, compute(value));
  return {scope.b, known.lookup(value)};
}

Value ScalarValues::compute(Value value) {
  if (value.getParentBlock() != scope.kernel.group.getBody())
    return scope.kernel.getArgument(value);
  Operation *member = value.getDefiningOp();
  if (auto position = dyn_cast_if_present<IndexOp>(member))
    return scope.getIndex(position.getDim());
  if (!member || isa<LookupOp>(member)) {
    Int stored(scope.b, member ? lookUp(cast<LookupOp>(member))
                               : load(cast<BlockArgument>(value)));
    return value.getType().isInteger(1) ? stored.equals(0).equals(0) : stored;
  }
  for (Value operand : member->getOperands())
    get(operand);
  scope.b.clone(*member, known);
  return known.lookup(value);
}

Value ScalarValues::load(BlockArgument element) {
  GroupKernel &kernel = scope.kernel;
  unsigned input = element.getArgNumber();
  SmallVector<unsigned> dims = kernel.getOperandDims(input, scope.axes);
  Value view = kernel.getOperand(input, dims, GroupKernel::Access::Load)
                   .view(scope.b, {1, 1});
  auto indices = llvm::map_to_vector(dims, [&](unsigned dim) -> Value {
    return kernel.space.has(input, dim) ? scope.getIndex(dim)
                                        : Int::i32(scope.b, 0);
  });
  return tile::LoadElementOp::create(scope.b, view, indices);
}

Value ScalarValues::lookUp(LookupOp lookup) {
  auto indices =
      llvm::map_to_vector(lookup.getIndices(), [&](Value index) -> Value {
        Int wide = get(index);
        return (wide < tile::kMaxExtent).select(wide.toI32(), tile::kMaxExtent);
      });
  KernelOperand table{scope.kernel.getTable(lookup.getTable())};
  table.alignment = tile::getElementBytes(table.getElementType());
  return tile::LoadElementOp::create(scope.b, table.view(scope.b, {1, 1}),
                                     indices);
}
