//===- TileAttrs.td - Layouts of tiles ---------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILEATTRS_TD
#define TC_DIALECT_TILE_IR_TILEATTRS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/CommonTypeConstraints.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/TensorEncoding.td"
include "tc/Dialect/Tile/IR/TileDialect.td"

def Tile_Engine : I32EnumAttr<"Engine", "what moves a copy's bytes", [
    I32EnumAttrCase<"Threads", 0, "threads">,
    I32EnumAttrCase<"Async", 1, "async">,
    I32EnumAttrCase<"Tma", 2, "tma">]> {
  let cppNamespace = "::mlir::tile";
}

def Tile_Eviction : I32EnumAttr<"Eviction", "when the L2 cache drops a line", [
    I32EnumAttrCase<"Normal", 0, "normal">,
    I32EnumAttrCase<"First", 1, "first">,
    I32EnumAttrCase<"Last", 2, "last">]> {
  let cppNamespace = "::mlir::tile";
}

// The word that `tile.assert` and `tc.assert` raise.
def Tile_Flag : Type<MemRefRankOf<[I32], [0]>.predicate, "memref<i32>", "::mlir::MemRefType">,
    BuildableType<"::mlir::MemRefType::get({}, $_builder.getI32Type())">;

// The names are those of `arith::AtomicRMWKind`.
def Tile_Combiner : I32EnumAttr<"Combiner", "the arith op of a reduction", [
    I32EnumAttrCase<"AddF", 0, "addf">,
    I32EnumAttrCase<"AddI", 1, "addi">,
    I32EnumAttrCase<"AndI", 2, "andi">,
    I32EnumAttrCase<"MaximumF", 3, "maximumf">,
    I32EnumAttrCase<"MaxNumF", 4, "maxnumf">,
    I32EnumAttrCase<"MaxS", 5, "maxs">,
    I32EnumAttrCase<"MaxU", 6, "maxu">,
    I32EnumAttrCase<"MinimumF", 7, "minimumf">,
    I32EnumAttrCase<"MinNumF", 8, "minnumf">,
    I32EnumAttrCase<"MinS", 9, "mins">,
    I32EnumAttrCase<"MinU", 10, "minu">,
    I32EnumAttrCase<"MulF", 11, "mulf">,
    I32EnumAttrCase<"MulI", 12, "muli">,
    I32EnumAttrCase<"OrI", 13, "ori">,
    I32EnumAttrCase<"XOrI", 14, "xori">]> {
  let cppNamespace = "::mlir::tile";
}

def Tile_LayoutAttr : AttrDef<Tile_Dialect, "Layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "Which thread holds which element of a register tile";
  let description = [{
    The row and the column of an element are mixed-radix numbers, written most
    significant digit first. A digit `(size, owner, stride)` has the value
    `owner / stride % size`, where the owner is the index of the register in
    its thread, of the lane in its warp, or of the warp. Threads that differ
    only in what no digit reads hold copies.

    This is the 128x208 accumulator of eight warps:

    ```mlir
    #tile.layout<rows = (8, warp, 1)(2, reg, 2)(8, lane, 4),
                 columns = (26, reg, 4)(4, lane, 1)(2, reg, 1)>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"Digit">:$rows,
                        ArrayRefParameter<"Digit">:$columns);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Drops digits of size 1 and joins neighbours, so that equal layouts are
    /// the same attribute.
    static LayoutAttr getNormalized(MLIRContext *context, ArrayRef<Digit> rows,
                                    ArrayRef<Digit> columns);

    ArrayRef<Digit> getDigits(int dim) const {
      return dim == 0 ? getRows() : getColumns();
    }
    Coord getShape() const;

    /// How many different parts of the tile the values of `owner` select.
    int64_t getCount(Owner owner) const;

    /// The element that a register of a thread holds.
    Coord getCoord(int64_t reg, int64_t lane = 0, int64_t warp = 0) const;

    /// The register in which thread 0 holds `coord`.
    int64_t getRegister(Coord coord) const;

    /// How many consecutive registers hold neighbours along `dim`.
    int64_t getVectorWidth(int dim) const;

    /// The layout of each piece when the tile is cut into pieces of `shape`.
    /// Null unless every thread keeps its own elements.
    LayoutAttr slice(Coord shape) const;

    /// This layout with `digits` along `dim`. The registers are numbered anew,
    /// along `dim` first.
    LayoutAttr withDigits(int dim, ArrayRef<Digit> digits) const;

    /// Whether each thread has the same coordinates along `dim` in both layouts.
    bool agreesAlong(LayoutAttr other, int dim) const;

    /// The same registers, with rows and columns swapped.
    LayoutAttr transpose() const {
      return get(getContext(), getColumns(), getRows());
    }
  }];
}

def Tile_SharedAttr : AttrDef<Tile_Dialect, "Shared"> {
  let mnemonic = "shared";
  let summary = "Where the elements of a buffer lie in shared memory";
  let description = [{
    Neighbours along dimension `minor` are adjacent. That dimension is cut into
    panels `swizzle` bytes wide, which lie one after the other. In a panel, bits
    7 and up of an offset are XORed into its 16-byte chunk number, as TMA and
    `wgmma` do it, so that eight rows of one column fall in different banks.
    `swizzle` is 32, 64 or 128. A layout whose `chunk` is its whole panel
    is unswizzled: nothing is permuted, and the panel may have any width.

    With `chunk = 32` the chunks are 32 bytes wide. That suits warps which read
    32 bytes from each of four rows, but TMA and `wgmma` do not know it.

    ```mlir
    #tile.shared<minor = 1, swizzle = 128>
    ```
  }];
  let parameters = (ins "int":$minor, "int64_t":$swizzle,
                        DefaultValuedParameter<"int64_t", "16">:$chunk);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int getMajor() const { return 1 - getMinor(); }
    bool isUnswizzled() const { return getChunk() == getSwizzle(); }
    /// Whether TMA can read and write this layout.
    bool suitsTma() const { return isUnswizzled() || getChunk() == 16; }
    /// An offset is XORed with `offset >> getShift() & getMask()`.
    int64_t getShift() const {
      return isUnswizzled() ? 0 : 7 - llvm::Log2_64(getChunk());
    }
    int64_t getMask() const { return getSwizzle() - getChunk(); }
  }];
}

def Tile_WindowAttr : AttrDef<Tile_Dialect, "Window"> {
  let mnemonic = "window";
  let summary = "A filter that slides over an image";
  let description = [{
    Along each of one to three dimensions, position p of the window reads, at tap
    t, the pixel `p * stride + t * dilation - before`. `padding` has the zeros
    before and after each dimension in turn. Only `filter` is required.

    ```mlir
    #tile.window<filter = [3, 3], strides = [2, 2], padding = [1, 1, 1, 1]>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"WindowDim">:$dims);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// From the filter, strides, dilations and padding, as far as they are
    /// given. Null, after an error, if they are invalid.
    static WindowAttr
    fromLists(function_ref<InFlightDiagnostic()> emitError, MLIRContext *context,
              const std::array<std::optional<ArrayRef<int64_t>>, 4> &lists);

    int64_t getRank() const { return std::ssize(getDims()); }
    int64_t getNumTaps() const;
    /// Whether each position reads its own pixel, and no other.
    bool isPointwise() const;
    /// Fails unless the window fits an image with these spatial sizes.
    LogicalResult verifyImage(function_ref<InFlightDiagnostic()> emitError,
                              ArrayRef<int64_t> sizes) const;
    /// The positions over a batch and its spatial sizes; dynamic if any is.
    int64_t countPositions(ArrayRef<int64_t> sizes) const;
  }];
}

#endif // TC_DIALECT_TILE_IR_TILEATTRS_TD
