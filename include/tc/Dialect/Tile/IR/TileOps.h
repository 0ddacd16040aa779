//===- TileOps.h - The tile dialect -----------------------------*- C++ -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEOPS_H
#define TC_DIALECT_TILE_IR_TILEOPS_H

#include "tc/Dialect/Tile/IR/Access.h"
#include "tc/Dialect/Tile/IR/Layout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "tc/Dialect/Tile/IR/LayoutInterface.h.inc"
#include "tc/Dialect/Tile/IR/TileDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "tc/Dialect/Tile/IR/TileTypes.h.inc"

namespace mlir::tile {

/// Swizzles work on absolute addresses, and the widest repeats at this period.
inline constexpr int64_t kBufferAlignment = 1024;
/// The rows after which a swizzle repeats.
inline constexpr int64_t kSwizzleRows = 8;
/// Each slot of a TMA ring has two of these: "full" and then "empty".
inline constexpr int64_t kMbarrierBytes = 8;
inline constexpr int64_t kTensorMapBytes = 128;
inline constexpr int64_t kTensorMapAlignment = 64;
/// The longest K of one Tensor Core instruction, in bytes of an operand.
inline constexpr int64_t kMmaStepBytes = 32;
/// The most elements in a row of an unswizzled panel, which is one TMA box.
inline constexpr int64_t kMaxPanelWidth = 256;
inline constexpr int64_t kMaxTileSide = 1 << 16;
/// The largest size of a viewed tensor, and the most work tiles of a
/// kernel. It leaves room to count past the end in 32 bits.
inline constexpr int64_t kMaxExtent = int64_t{1} << 30;

/// The attribute of a loop whose rows and iterations share no element.
inline constexpr llvm::StringLiteral kIndependentAttrName = "tile.independent";
/// On a `tile.for_work` whose tiles differ in length, like the rows of a
/// triangle: two that are equally far from the first and from the last take
/// about as long together as any other such pair.
inline constexpr llvm::StringLiteral kPairedAttrName = "tile.paired";

/// When an op of a pipelined loop runs. `Utils/Stages.h` explains them.
inline constexpr llvm::StringLiteral kStageAttrName = "tile.stage";
inline constexpr llvm::StringLiteral kOrderAttrName = "tile.order";
inline constexpr llvm::StringLiteral kContinuesAttrName = "tile.continues";
/// A later stage would need a branch around each trip of the prologue.
inline constexpr int64_t kFirstStage = -32, kLastStage = 1;

/// The warp that runs an op. Role 0 is the computing warps, and each further
/// one is a warp that produces. `tile-pipeline` gives a `tile.produce` the role
/// of its TMA copies, or role 1. `tile-expand-stages` then gives each role a
/// `tile.elect` with this attribute.
inline constexpr llvm::StringLiteral kRoleAttrName = "tile.role";
inline constexpr int64_t kLastRole = 4;

/// A register tile like `tile`, of integers with `bits`.
Type getIntegerTileType(Type tile, unsigned bits);

/// The shape of a register tile, a buffer or a view's tile.
Coord getTileShape(Type type);
Type getTileElementType(Type type);
/// The bytes of a scalar, or of one element of a tile.
int64_t getElementBytes(Type type);
/// The type in which Tensor Cores sum products of `a` and `b`, or null.
Type getAccumulatorType(Type a, Type b);
/// The type of a view whose tiles are like `tile`.
ViewType getViewType(Type tile);
/// The layout of a register tile, or null.
LayoutAttr getLayout(Type type);
RankedTensorType getRegisterType(LayoutAttr layout, Type elementType);

} // namespace mlir::tile

#define GET_OP_CLASSES
#include "tc/Dialect/Tile/IR/TileOps.h.inc"

namespace mlir::tile {

/// Each kernel of `module`, with its launches.
llvm::MapVector<KernelOp, SmallVector<LaunchOp>> getLaunches(ModuleOp module);

} // namespace mlir::tile

#endif // TC_DIALECT_TILE_IR_TILEOPS_H
