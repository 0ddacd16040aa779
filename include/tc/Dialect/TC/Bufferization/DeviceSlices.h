//===- DeviceSlices.h - Slices at offsets that lie in tensors ---*- C++ -*-===//
//
// The host makes a view of any other slice. These it cannot find without
// waiting for the device, so a kernel adds the offset instead:
//
//     tensor.extract_slice   becomes a group that reads with `tc.lookup`
//     tensor.insert_slice    takes a group that stores with `tc.place`
//
//===----------------------------------------------------------------------===//

#ifndef TC_DIALECT_TC_BUFFERIZATION_DEVICESLICES_H
#define TC_DIALECT_TC_BUFFERIZATION_DEVICESLICES_H

#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Utils/Strided.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::tc {

/// Rewrites a slice whose offsets are `onDevice` along some dimensions. The new
/// groups that it returns also make `checks`, and use those scalars as they
/// are.
SmallVector<GroupOp> convertDeviceSlice(OffsetSizeAndStrideOpInterface slice,
                                        ArrayRef<bool> onDevice,
                                        ArrayRef<cf::AssertOp> checks);

/// Whether `insert` has been so rewritten.
bool hasDeviceOffset(tensor::InsertSliceOp insert);

/// Whether `lookup`, in the producer of `insert`, reads just the element that
/// the producer then overwrites.
bool readsOwnPlace(LookupOp lookup, tensor::InsertSliceOp insert);

/// Tells `producer` where in `whole` its slice may lie, and leaves `insert`
/// with the first of those places.
void bindPositions(ImplicitLocOpBuilder &b, tensor::InsertSliceOp insert,
                   GroupOp producer, const Strided &whole);

} // namespace mlir::tc

#endif // TC_DIALECT_TC_BUFFERIZATION_DEVICESLICES_H
