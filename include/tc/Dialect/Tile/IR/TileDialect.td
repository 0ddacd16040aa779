//===- TileDialect.td - The tile dialect -------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEDIALECT_TD
#define TC_DIALECT_TILE_IR_TILEDIALECT_TD

include "mlir/IR/DialectBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::mlir::tile";
  let summary = "One thread block's algorithm, on tiles";
  let description = [{
    A tile kernel is written as if one processor ran it. It copies tiles between
    three places, and multiplies them:

    | Place | Type |
    |---|---|
    | global memory | `!tile.view<128x64xf16>`: a `memref` cut into tiles |
    | shared memory | `!tile.buffer<128x64xf16>` |
    | registers | `tensor<128x64xf16>` |

    Control flow is `scf.for` and `scf.if`, and arithmetic is `arith` and `math`,
    on scalars or elementwise on register tiles. A scalar may be loaded from
    global memory, but no op makes one from a tile. All threads therefore agree
    on every scalar, and take the same branches.

    An `scf.for` with the attribute `tile.independent` promises that what one row
    of its tiles scatters is gathered or scattered by no other row, in any
    iteration. Its iterations then need no barriers between them.

    Passes then add what the sequential form leaves out: layouts, circular
    buffers for software pipelining (rings), warp-specialised partitions (roles),
    addresses and barriers. These have ops too, so that every step can be printed
    and tested. Each op declares how it touches shared and global memory, and the
    barriers follow from those declarations.

    The dialect has no threads and no pointers, and it does not know which `tc`
    op a kernel came from. It does not use `vector` for register tiles, because
    a layout must be part of the type; nor `memref` for buffers, because a
    swizzle is not an affine map.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    void registerAttributes();
    void registerTypes();
  }];
}

#endif // TC_DIALECT_TILE_IR_TILEDIALECT_TD
