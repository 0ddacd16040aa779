//===- Host.cpp - The host's side of any kernel ---------------------------===//

#include "Host.h"
#include "tc/Dialect/TC/Utils/Strided.h"
#include "tc/Dialect/Tile/IR/TileOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

LogicalResult tc::checkSizes(Location loc, ValueRange sizes) {
  for (int64_t size : llvm::map_range(sizes, getStaticValue))
    if (size > tile::kMaxExtent)
      return emitError(loc, "this op has a size of ")
             << size << ", but the limit is " << tile::kMaxExtent;
  return success();
}

Value tc::createTable(ImplicitLocOpBuilder &host, SymbolTable &symbols,
                      const Twine &name, ElementsAttr contents) {
  auto type = MemRefType::get(contents.getShapedType().getShape(),
                              contents.getElementType());
  OpBuilder detached(host.getContext());
  auto global = memref::GlobalOp::create(
      detached, host.getLoc(), name.str(), host.getStringAttr("private"), type,
      contents, /*constant=*/true, IntegerAttr());
  return memref::GetGlobalOp::create(
      host, type,
      symbols.insert(global, symbols.getOp()->getRegion(0).front().begin()));
}
