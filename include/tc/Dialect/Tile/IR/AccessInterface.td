//===- AccessInterface.td - What an op does to memory ------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_ACCESSINTERFACE_TD
#define TC_DIALECT_TILE_IR_ACCESSINTERFACE_TD

include "mlir/IR/OpBase.td"

def Tile_AccessOpInterface : OpInterface<"AccessOpInterface"> {
  let cppNamespace = "::mlir::tile";
  let description = [{
    For an op whose accesses need more than `MemRead` and `MemWrite` can say:
    those by TMA or `wgmma`, asynchronous ones, those to another block or at
    computed offsets, and the steps of a ring's protocol. `Access.h` has a table.
  }];
  let methods = [
    InterfaceMethod<"All of the op's accesses to shared and global memory.",
        "::llvm::SmallVector<::mlir::tile::MemoryAccess>", "declareAccesses">
  ];
}

defvar Tile_DeclaresAccesses = DeclareOpInterfaceMethods<Tile_AccessOpInterface>;

#endif // TC_DIALECT_TILE_IR_ACCESSINTERFACE_TD
