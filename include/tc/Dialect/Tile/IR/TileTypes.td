//===- TileTypes.td - Types of the tile dialect ------------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILETYPES_TD
#define TC_DIALECT_TILE_IR_TILETYPES_TD

include "mlir/IR/CommonTypeConstraints.td"
include "tc/Dialect/Tile/IR/TileAttrs.td"

class Tile_Type<string name, string typeMnemonic> : TypeDef<Tile_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def Tile_ViewType : Tile_Type<"View", "view"> {
  let summary = "a tensor in global memory, cut into tiles";
  let description = [{
    The shape is that of one tile, as in `!tile.view<128x64xf16>`. Only
    `tile.view` makes a value of this type.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns, "Type":$elementType);
  let assemblyFormat = "`<` custom<Tile>($rows, $columns, $elementType) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    Coord getShape() const { return {getRows(), getColumns()}; }
  }];
}

def Tile_BufferType : Tile_Type<"Buffer", "buffer"> {
  let summary = "a tile in shared memory";
  let description = [{
    As in `!tile.buffer<128x64xf16>`, with a `#tile.shared` after the element
    type once layouts are assigned. A layout needs a multiple of 16 bytes along
    its minor dimension, and unless it is unswizzled a multiple of 8 elements
    along the other.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns, "Type":$elementType,
                        OptionalParameter<"SharedAttr">:$layout);
  let assemblyFormat = [{
    `<` custom<Tile>($rows, $columns, $elementType) (`,` qualified($layout)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    Coord getShape() const { return {getRows(), getColumns()}; }
    int64_t getBytes() const;
    BufferType withLayout(SharedAttr layout) const;
    BufferType transpose() const;

    /// The elements in one row of a panel.
    int64_t getPanelWidth() const;
    /// The byte offset of an element before, and after, the swizzle.
    int64_t getUnswizzledOffset(Coord coord) const;
    int64_t getOffset(Coord coord) const;
  }];
}

def Tile_RingType : Tile_Type<"Ring", "ring"> {
  let summary = "a circular buffer of slots in shared memory";
  let description = [{
    `!tile.ring<4, [!tile.buffer<128x64xf16>, !tile.buffer<64x256xf16>]>` has
    four slots of two buffers each. Only `tile.ring` makes a value of this type.
  }];
  let parameters = (ins "int64_t":$depth, ArrayRefParameter<"Type">:$buffers);
  let assemblyFormat = "`<` $depth `,` `[` $buffers `]` `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Where a buffer starts in its slot.
    int64_t getBufferOffset(size_t index) const;
    int64_t getSlotBytes() const { return getBufferOffset(getBuffers().size()); }
    /// What the mbarriers of so many slots take.
    static int64_t getMbarrierBytes(int64_t depth);
  }];
}

def Tile_TensorMapType : Tile_Type<"TensorMap", "tensor_map"> {
  let summary = "TMA's description of a tensor";
}

def Tile_Registers : StaticShapeTensorOf<[AnyType]> {
  let summary = "register tile";
  let predicate = And<[IsRankedTensorTypePred, HasStaticShapePred,
                       HasAnyRankOfPred<[2]>]>;
}

#endif // TC_DIALECT_TILE_IR_TILETYPES_TD
