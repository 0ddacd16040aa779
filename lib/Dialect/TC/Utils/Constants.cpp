//===- Constants.cpp - The data of constant tensors -----------------------===//

#include "tc/Dialect/TC/Utils/Constants.h"
#include "tc/Dialect/TC/Utils/Groups.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::tc;

std::optional<ArrayRef<char>> tc::getRawBytes(Attribute value) {
  if (auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value))
    return dense.getRawData();
  if (auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value))
    if (AsmResourceBlob *blob = resource.getRawHandle().getBlob())
      return blob->getData();
  return std::nullopt;
}

LogicalResult tc::checkConstant(Location loc, ElementsAttr value) {
  if (isa<DenseIntOrFPElementsAttr>(value))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  if (!resource)
    return emitError(loc, "a constant tensor must be 'dense' or "
                          "'dense_resource'; write out all its elements");
  StringRef name = resource.getRawHandle().getKey();
  std::optional<ArrayRef<char>> bytes = getRawBytes(resource);
  if (!bytes)
    return emitError(loc, "the file has no data for dense_resource<")
           << name
           << ">; save the module without eliding its constants or resources";
  Type stored = getStorageType(value.getElementType());
  uint64_t needed = llvm::SaturatingMultiply<uint64_t>(
      value.getNumElements(),
      stored.isIndex() ? sizeof(int64_t)
                       : llvm::divideCeil(stored.getIntOrFloatBitWidth(), 8));
  if (bytes->size() != needed)
    return emitError(loc, "dense_resource<")
           << name << "> has " << bytes->size() << " bytes, but a "
           << value.getType() << " needs " << needed;
  return success();
}

SplatElementsAttr tc::getSplat(ElementsAttr value) {
  if (!isa<DenseResourceElementsAttr>(value) || value.getNumElements() != 1)
    return dyn_cast<SplatElementsAttr>(value);
  ArrayRef<char> bytes = *getRawBytes(value);
  ShapedType type = value.getShapedType();
  return cast<SplatElementsAttr>(
      type.getElementType().isInteger(1)
          ? DenseElementsAttr::get(type, bytes.front() != 0)
          : DenseElementsAttr::getFromRawBuffer(type, bytes));
}

/// `value` with elements of `stored`. Only a dense `i1`, which MLIR packs into
/// bits, is copied, and a `complex<f64>`, since LLVM takes no resource of i128.
static ElementsAttr getStoredValue(ElementsAttr value, Type stored) {
  if (value.getElementType() == stored)
    return value;
  ShapedType type = value.getShapedType().clone(stored);
  if (stored.isInteger(128))
    return DenseElementsAttr::getFromRawBuffer(type, *getRawBytes(value));
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  auto dense = cast<DenseElementsAttr>(value);
  if (value.getElementType().isInteger(1))
    return dense.mapValues(stored,
                           [](const APInt &bit) { return bit.zext(8); });
  return DenseResourceElementsAttr::get(
      type, "table",
      UnmanagedAsmResourceBlob::allocateWithAlign(dense.getRawData(), 1));
}

Value tc::createConstantTensor(ImplicitLocOpBuilder &b, ElementsAttr value) {
  Type element = value.getElementType();
  if (!element.isInteger(4))
    return TableOp::create(b, value.getType(),
                           getStoredValue(value, getStorageType(element)));

  // An attribute gives each i4 a byte, and tc-pack-nibbles packs what needs it.
  ElementsAttr bytes = getStoredValue(value, b.getI8Type());
  Value table = TableOp::create(b, bytes.getType(), bytes);
  return createLike(b, table, element, whole(table), [&](ValueRange elements) {
    return convertScalar(b, elements[0], element);
  });
}
