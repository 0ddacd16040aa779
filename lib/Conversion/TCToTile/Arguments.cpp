//===- Arguments.cpp - What the host passes to a kernel -------------------===//

#include "Arguments.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Coord;

SmallVector<Value> KernelArguments::getValues() const {
  auto values = llvm::map_to_vector(
      operands, [](const KernelOperand &operand) { return operand.memref; });
  llvm::append_range(values, scalars);
  if (extra)
    values.push_back(extra);
  return values;
}

tile::KernelOp KernelArguments::beginKernel(ImplicitLocOpBuilder &b,
                                            const Twine &name,
                                            ScheduleAttr schedule) const {
  b.clearInsertionPoint();
  bool swap = schedule.isSwapped();
  auto kernel = tile::KernelOp::create(
      b, name.str(),
      Coord{schedule.getWarps()[swap], schedule.getWarps()[!swap]},
      schedule.getStages().value_or(1), /*cluster=*/Coord{1, 1},
      /*persistent=*/false, /*shared_bytes=*/IntegerAttr());
  kernel.setSerial(schedule.getEarlyLaunch() &&
                   !schedule.getEarlyLaunch().getValue());
  Block *body = b.createBlock(&kernel.getRegion());
  for (Value value : getValues())
    body->addArgument(value.getType(), llvm::is_contained(scalars, value)
                                           ? value.getLoc()
                                           : b.getLoc());
  return kernel;
}

tile::ViewOp KernelArguments::view(ImplicitLocOpBuilder &b,
                                   tile::KernelOp kernel, size_t index,
                                   Coord shape) const {
  auto [memref, transposed, alignment, rowAlignment] = operands[index];
  auto type =
      tile::ViewType::get(b.getContext(), shape[transposed], shape[!transposed],
                          tile::getTileElementType(memref.getType()));
  return tile::ViewOp::create(b, type, kernel.getBody()->getArgument(index),
                              Value(), alignment, rowAlignment);
}

void KernelArguments::bindScalars(RegionTiles &region,
                                  tile::KernelOp kernel) const {
  for (auto [scalar, argument] :
       llvm::zip(scalars,
                 kernel.getBody()->getArguments().drop_front(operands.size())))
    region.bindScalar(scalar, argument);
}
