//===- Registers.h - One thread's part of a tile ----------------*- C++ -*-===//
//
// A thread holds its elements in register order. Those narrower than 32 bits
// are packed into small vectors, so that a loop carries whole machine registers
// and not halves that would be repacked in every iteration.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_CONVERSION_TILETONVGPU_REGISTERS_H
#define TC_LIB_CONVERSION_TILETONVGPU_REGISTERS_H

#include "Lowering.h"

namespace mlir::tile {

/// The elements of `tile` in each of its values.
int64_t getPacking(Type tile);

/// The types of the values that stand for `tile`.
SmallVector<Type> getWordTypes(Type tile);

/// From the values of a tile, or any vectors, to their elements.
SmallVector<Value> unpack(Emitter &b, ValueRange words);
/// From a thread's elements to the values of `tile`.
SmallVector<Value> pack(Emitter &b, ValueRange elements, Type tile);

Value makeVector(Emitter &b, ValueRange elements);

/// Accesses that are aligned to the whole vector, at an element of a `memref`.
Value loadVector(Emitter &b, VectorType type, Value memref, Int index);
void storeVector(Emitter &b, Value vector, Value memref, Int index);

/// Several results of one `nvvm` op come as a structure.
Value packStruct(Emitter &b, ValueRange fields);
SmallVector<Value> unpackStruct(Emitter &b, Value structure);

/// The bits of 32-bit values as `i32`s, which is how `nvvm` ops take them.
SmallVector<Value> bitcastToI32(Emitter &b, ValueRange words);

/// Rounds f32 values to the nearest tf32.
SmallVector<Value> roundToTf32(Emitter &b, const tc::Chip &chip,
                               ValueRange values);

/// The values of `tile` that hold the elements at `origin` plus each offset.
SmallVector<Value> getWordsAt(ValueRange words, Type tile, Coord origin,
                              ArrayRef<Coord> offsets);

} // namespace mlir::tile

#endif // TC_LIB_CONVERSION_TILETONVGPU_REGISTERS_H
