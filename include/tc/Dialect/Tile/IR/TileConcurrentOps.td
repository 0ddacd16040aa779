//===- TileConcurrentOps.td - What the passes add ----------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILECONCURRENTOPS_TD
#define TC_DIALECT_TILE_IR_TILECONCURRENTOPS_TD

include "tc/Dialect/Tile/IR/TileSequentialOps.td"

def Tile_RingOp : Tile_Op<"ring"> {
  let summary = "A circular buffer that decouples copies from their readers";
  let description = [{
    `tile.produce` fills the next slot. `tile.wait` takes the oldest filled slot,
    and `tile.release` gives back the oldest taken one. Each of the three keeps
    its own position, which runs on through all loops.

    A `tma` ring has two mbarriers for each slot, and its two ends may be in
    different warp-specialised partitions. Any other ring is filled by the
    threads that read it.
    `tile-synchronize` sets `warps_per_arrival`, the number of warps for which
    one thread signals a release.

    ```mlir
    %ring = tile.ring by tma : !tile.ring<4, [!tile.buffer<128x64xf16>]>
    ```
  }];
  let arguments = (ins Tile_Engine:$engine, UnitAttr:$multicast,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositivePowerOf2, IntMaxValue<4>]>, "1">:$warps_per_arrival,
      OptionalAttr<I64Attr>:$offset);
  let results = (outs Tile_RingType:$result);
  let builders = [OpBuilder<(ins "RingType":$type, "Engine":$engine, "bool":$multicast), [{
    build($_builder, $_state, type, engine, multicast, 1, IntegerAttr());
  }]>];
  let assemblyFormat = [{
    `by` $engine (`multicast` $multicast^)? attr-dict `:` qualified(type($result))
  }];
  let extraClassDeclaration = [{
    bool hasMbarriers() { return getEngine() == Engine::Tma; }
    /// Where the mbarriers start: after the slots.
    int64_t getMbarrierOffset() { return getType().getDepth() * getType().getSlotBytes(); }
    int64_t getBytes();
  }];
}

class Tile_RingAccessOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Tile_DeclaresAccesses]> {
  let hasVerifier = 1;
  let extraClassDeclaration = "RingOp getRingOp();";
  let extraClassDefinition = [{
    RingOp $cppClass::getRingOp() { return getRing().getDefiningOp<RingOp>(); }
  }];
}

def Tile_ProduceOp : Tile_RingAccessOp<"produce", [SingleBlock, NoTerminator]> {
  let summary = "Starts the copies that fill a ring's next slot";
  let description = [{
    It waits until the slot is free. The region holds one `tile.copy_in` for each
    of the slot's buffers, which are its arguments.

    A ring without mbarriers may have a condition. If that is false, the slot is
    taken but not filled.

    ```mlir
    tile.produce %ring : !tile.ring<4, [!tile.buffer<128x64xf16>]> {
    ^bb0(%slot: !tile.buffer<128x64xf16>):
      tile.copy_in %view[%i, %k] to %slot by tma : !tile.buffer<128x64xf16>
    }
    ```
  }];
  let arguments = (ins Tile_RingType:$ring, Optional<I1>:$condition);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $ring (`if` $condition^)? attr-dict `:` qualified(type($ring)) $region
  }];
}

def Tile_WaitOp : Tile_RingAccessOp<"wait", [
    DeclareOpInterfaceMethods<InferTypeOpInterface>]> {
  let summary = "Takes a ring's oldest filled slot";
  let description = [{
    `ahead` says how many later slots these same threads have produced already.
    Their copies need not be waited for.

    ```mlir
    %a = tile.wait %ring ahead 2 : !tile.ring<4, [!tile.buffer<128x64xf16>]>
    ```
  }];
  let arguments = (ins Tile_RingType:$ring,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$ahead);
  let results = (outs Variadic<Tile_BufferType>:$buffers);
  let assemblyFormat = "$ring (`ahead` $ahead^)? attr-dict `:` qualified(type($ring))";
}

def Tile_JoinOp : Tile_Op<"join", [Pure, SameTypeOperands,
    TypesMatchWith<"the result has twice the columns", "left", "result",
                   "getJoinedType($_self)">]> {
  let summary = "Two neighbours in a ring's slot, as one buffer of twice the columns";
  let description = [{
    Nothing moves: `right` must already lie where the further columns would.

    ```mlir
    %both = tile.join %left, %right : !tile.buffer<64x128xf16, #shared>
    ```
  }];
  let arguments = (ins Tile_BufferType:$left, Tile_BufferType:$right);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat = "$left `,` $right attr-dict `:` qualified(type($left))";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether `right` continues the columns of `left` in shared memory.
    static bool canJoin(Value left, Value right);
    static BufferType getJoinedType(Type half);
  }];
}

def Tile_ReleaseOp : Tile_RingAccessOp<"release"> {
  let summary = "Gives back a ring's oldest taken slot";
  let description = [{
    ```mlir
    tile.release %ring : !tile.ring<4, [!tile.buffer<128x64xf16>]>
    ```
  }];
  let arguments = (ins Tile_RingType:$ring);
  let assemblyFormat = "$ring attr-dict `:` qualified(type($ring))";
}

def Tile_DrainOp : Tile_RingAccessOp<"drain"> {
  let summary = "Waits until nothing can touch a ring any more";
  let description = [{
    The producer's last use of a ring. It waits for the `async` copies that no
    one will read, or for the releases that other blocks still owe.

    ```mlir
    tile.drain %ring : !tile.ring<4, [!tile.buffer<128x64xf16>]>
    ```
  }];
  let arguments = (ins Tile_RingType:$ring);
  let assemblyFormat = "$ring attr-dict `:` qualified(type($ring))";
}

def Tile_RolesOp : Tile_Op<"roles", [HasParent<"KernelOp">, SingleBlock, NoTerminator]> {
  let summary = "Gives each role, a warp-specialised partition, its own program";
  let description = [{
    The regions run at the same time, on consecutive ranges of `warps`, and the
    first has the computing warps. `registers` redistributes the block's
    registers: each thread of a role gets that many.

    ```mlir
    tile.roles warps [8, 4] registers [232, 40] {
    }, {
    }
    ```
  }];
  let arguments = (ins
      ConfinedAttr<DenseI64ArrayAttr, [DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>:$warps,
      OptionalAttr<DenseI64ArrayAttr>:$registers);
  let regions = (region VariadicRegion<SizedRegion<1>>:$roles);
  let assemblyFormat = "`warps` $warps (`registers` $registers^)? attr-dict-with-keyword $roles";
  let hasVerifier = 1;
}

def Tile_ElectOp : Tile_Op<"elect", [SingleBlock, NoTerminator]> {
  let summary = "Runs its region on one thread of its warp-specialised partition";
  let description = [{
    ```mlir
    tile.elect {
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Tile_MmaWaitOp : Tile_Op<"mma_wait", [
    RangedTypesMatchWith<"the results are the operands", "accs", "results",
                         "llvm::make_range($_self.begin(), $_self.end())">]> {
  let summary = "Ends all asynchronous MMAs but the latest few";
  let description = [{
    Accumulators whose MMAs have ended pass through it to become usable. With
    `after_work`, the ops before it are meant to run beside those MMAs, and ptxas
    is kept from moving the wait above them.

    ```mlir
    tile.mma_wait pending 1
    %done = tile.mma_wait pending 0 for %acc : tensor<128x256xf32>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending,
                       Variadic<Tile_Registers>:$accs, UnitAttr:$after_work);
  let results = (outs Variadic<Tile_Registers>:$results);
  let assemblyFormat = "`pending` $pending (`for` $accs^ `:` type($accs))? attr-dict";
}

def Tile_CopyWaitOp : Tile_Op<"copy_wait"> {
  let summary = "Waits until TMA has read all buffers but the latest few";
  let description = [{
    Only the thread that started the `tile.copy_out`s waits, so a barrier must
    follow before the others write.

    ```mlir
    tile.copy_wait pending 1
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

def Tile_FenceOp : Tile_Op<"fence"> {
  let summary = "Shows each thread's writes in shared memory to TMA and wgmma";
  let description = [{
    Both read through the asynchronous proxy, which a barrier alone does not
    order after ordinary writes.

    ```mlir
    tile.fence
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for all threads of its warp-specialised partition";
  let description = [{
    Outside `tile.roles` it waits for the block. With `cluster` it waits for the
    whole cluster, and publishes only the mbarriers of new rings, unless it has
    `publish`. With `warp` it waits only for the lanes of each warp.

    ```mlir
    tile.barrier cluster
    ```
  }];
  let arguments = (ins UnitAttr:$cluster, UnitAttr:$publish, UnitAttr:$warp);
  let assemblyFormat = [{
    (`cluster` $cluster^)? (`publish` $publish^)? (`warp` $warp^)? attr-dict
  }];
}

def Tile_AwaitGridOp : Tile_Op<"await_grid", [HasParent<"KernelOp">]> {
  let summary = "Waits for the stream's earlier kernels: PDL's griddepcontrol.wait";
  let description = [{
    A kernel with this op may be started while the one before it still runs, by
    programmatic dependent launch (PDL). Until this op it must not touch global
    memory.

    ```mlir
    tile.await_grid
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_AdmitGridOp : Tile_Op<"admit_grid"> {
  let summary = "Lets the stream's next kernel start: PDL's launch_dependents";
  let description = [{
    That kernel may start once a thread of each block has come here or ended,
    and only if it has a `tile.await_grid`. Nothing is published.

    ```mlir
    tile.admit_grid
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_TensorMapOp : Tile_Op<"tensor_map", [Pure]> {
  let summary = "Describes a tensor to TMA, in a host function";
  let description = [{
    `box` is the rows and columns that one instruction moves. With `tf32`, TMA
    rounds the f32 elements that it loads. With `window` it is an im2col
    map, of a source like that of a `tile.view` with that window.

    ```mlir
    %map = tile.tensor_map %a box [128, 64] swizzle 128 : memref<512x512xf16>
    ```
  }];
  let arguments = (ins AnyStridedMemRef:$source, Tile_Offsets:$box, I64Attr:$swizzle,
                       UnitAttr:$tf32,
                       OptionalAttr<Tile_WindowAttr>:$window);
  let results = (outs Tile_TensorMapType:$result);
  let assemblyFormat = "$source `box` $box `swizzle` $swizzle attr-dict `:` type($source)";
  let hasVerifier = 1;
}

#endif // TC_DIALECT_TILE_IR_TILECONCURRENTOPS_TD
