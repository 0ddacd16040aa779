//===- Passes.td - Passes on tile IR -----------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_TRANSFORMS_PASSES_TD
#define TC_DIALECT_TILE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string flag> : Pass<flag, "::mlir::tile::KernelOp">;

def TileCheckSequential : KernelPass<"tile-check-sequential"> {
  let summary = "Refuse a kernel that is not in sequential tile IR";
  let description = [{
    The passes that follow assume a kernel as a front end writes it: views,
    buffers, copies, loads, stores and MMAs; elementwise ops and splats;
    and `scf.for` and `scf.if` that carry only scalars and register tiles. It
    has no layouts, engines, addresses or concurrent ops yet.

    It may have presets, which the later passes keep or refuse: a `tile.role` on
    a copy in, and a `tile.stage` on a copy in, an MMA, a load, or a broadcast,
    a splat or an elementwise op on tiles. A stage that could change a result is
    an error.
  }];
}

def TileMergeKernels : Pass<"tile-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of equal kernels";
  let description = [{
    The layers of a model then compile once. Kernels may differ in their names,
    their locations and the offsets of their arguments. An offset on which the
    launches disagree becomes dynamic.
  }];
  let dependentDialects = ["memref::MemRefDialect"];
}

def TileSelectEngines : KernelPass<"tile-select-engines"> {
  let summary = "Choose TMA, cp.async or ordinary accesses for each copy";
  let description = [{
    A copy takes the fastest engine that the chip has and the view's alignment
    allows. A copy in is asynchronous only if it can become part of a ring: it
    is its buffer's one writer, and all readers follow it in its own block.

    The alignment of a view with `from` or `to` is proved from the arithmetic that
    computes them. TMA cannot stop at `to` or store from `from`, and only ordinary
    accesses can pad with anything but zero.

    Operands of `mma.sync` come by TMA only if the MMA is `per_warp`. Nothing does
    in a kernel that gathers from other blocks, or after a `tile.read_peer`.
    Nor does a window that feeds no MMA, in a kernel of one stage. `cp.async`
    cannot round to tf32, so the readers of its buffer do that.

    A copy with `tile.role = 0` never takes TMA. It is an error if a copy with any
    other role cannot, or if one with a negative `tile.stage` cannot be asynchronous.
  }];
}

def TileDistribute : Pass<"tile-distribute", "::mlir::ModuleOp"> {
  let summary = "Rasterize tile.for_work over clusters and blocks";
  let description = [{
    A cluster takes a rectangle of neighbouring iterations. Clusters visit the
    last two loops in rasterization groups of `band` rows, and reverse direction
    in every other group. Clusters that run together then share operands in the
    L2 cache.

    A kernel that loads by TMA, or that fills buffers before its work, becomes
    persistent: as many clusters as fit the device loop over all the work. Any
    other gets one block for each iteration. If the nest is `tile.paired`, a
    persistent cluster follows each tile with the one that is as far from the end,
    which evens out the rows of a triangle.

    A copy or a load that is `tile.resident` moves before the persistent loop. Each
    cluster then keeps one index of the nest's last loop, and `band` has no effect.
    The kernel's `tile.grid_multiple` makes the host launch equally many clusters
    for each such index.

    A TMA copy whose indices are the same for several blocks of a cluster
    becomes a multicast. A block beyond the edge of the nest still takes part in
    those, and only skips its stores.
  }];
  let dependentDialects = ["gpu::GPUDialect", "memref::MemRefDialect", "scf::SCFDialect"];
}

def TileAssignLayouts : KernelPass<"tile-assign-layouts"> {
  let summary = "Give every register tile and buffer a layout";
  let description = [{
    Tiles that meet in an elementwise op or a loop share a layout, and every other
    op gives its own rule through `LayoutRuleOpInterface`. MMAs anchor layouts:
    first their accumulators, then their operands. The tiles that no anchor
    reaches get the layout that coalesces global accesses, the largest first.

    Where two layouts meet, the pass inserts a `tile.relayout`. An MMA operand in
    the wrong layout goes through a buffer, and one that `wgmma` cannot transpose
    goes through registers.

    A buffer gets the widest swizzle that divides its rows, or none if it is only
    read in order or by offsets.
  }];
}

def TileSplitReductions : KernelPass<"tile-split-reductions"> {
  let summary = "Split reductions and scans that cross warps";
  let description = [{
    Each warp reduces what it holds. A `tile.relayout` brings the partial results
    of a row into one warp, which reduces them. For a scan that warp takes their
    prefixes instead, and a second relayout returns those. What is left needs
    only shuffles.
  }];
}

def TileExpandRelayouts : KernelPass<"tile-expand-relayouts"> {
  let summary = "Send the elements that change threads through shared memory";
  let description = [{
    A `tile.relayout` becomes a write to a swizzled buffer and a read of it, or a
    scatter and a gather if no swizzle fits the shape. A large tile goes in
    pieces, as far as both layouts can be cut. A relayout that only renumbers
    registers stays.
  }];
}

def TileSplitMma : KernelPass<"tile-split-mma"> {
  let summary = "Unroll MMAs along K, into steps of one instruction on registers";
  let description = [{
    `mma.sync` takes its operands from registers, so each step reads its pieces
    of the buffers first, and repeats any elementwise ops on just those pieces.
    The steps of neighbouring MMAs are interleaved. `wgmma` needs none of this.
    This is not split-K: all steps stay in one block and one accumulator. An
    `mma.sync` with `tile.stage = 1` is an error.
  }];
}

def TilePipeline : KernelPass<"tile-pipeline"> {
  let summary = "Turn asynchronous copies and their buffers into circular buffers";
  let description = [{
    Neighbouring copies share a circular buffer, a `tile.ring`. It has the
    kernel's `stages` in an innermost loop, at most two slots in an outer one,
    and one outside loops. A TMA copy that follows an inner loop gets one too.
    TMA copies in branches that exclude each other share a ring, if their slots
    are equal. A copy's `slots` overrides the depth, and so does a `tile.stage` of
    s, which takes 1 - s slots. Its `tile.role` names the warp that is to issue it
    by TMA, by default 1.

    The result is still in order: each step produces a slot, waits for it, uses
    it and releases it. A role, or a stage from `tile-run-ahead`, makes
    `tile-expand-stages` move the two ends apart.
  }];
}

def TileStageStores : KernelPass<"tile-stage-stores"> {
  let summary = "Send stores through shared memory, in chunks";
  let description = [{
    An accumulator's layout gives each thread only a few neighbouring elements.
    Such a store is cut into chunks, which alternate between two small buffers and
    leave them in whole rows. The elementwise ops and loads that feed the store
    are cut with it, so that only one chunk of them needs registers at a time.
    So are the reads of a TMA ring's slot, which is then released after the store.
  }];
}

def TileTakeTurns : KernelPass<"tile-take-turns"> {
  let summary = "Decide whether two ping-pong consumers can take alternate work tiles";
  let description = [{
    That needs a persistent kernel whose rings are all filled by TMA, equally
    often for each work tile. Any other loses its `pingpong`, with a remark. It is
    an error if two consumers would be short of warps or registers.
  }];
}

def TileRunAhead : KernelPass<"tile-run-ahead"> {
  let summary = "Multistage software pipelining of a loop's cp.async copies";
  let description = [{
    With a ring of n slots, the `tile.produce` gets stage 1 - n, so step i
    produces step i + n - 1 once `tile-expand-stages` has run. The last steps copy past the loop's end,
    which a view makes harmless, so the loop needs no branch. A short loop skips
    those copies.

    In a persistent kernel they copy for the next work tile instead, if the
    loop has a constant length and the ring can keep its memory meanwhile.

    A copy that cannot run early gets a remark, or an error if its stage was preset.
  }];
}

def TilePrefetchReads : KernelPass<"tile-prefetch-reads"> {
  let summary = "Double-buffer operand fragments in registers";
  let description = [{
    The operands of each MMA are read before the previous MMA, which hides the
    latency of shared memory. The wait for the next slot, and the first reads of
    it, get stage -1. In a short loop they keep stage 0 and the other ops move one
    stage later, so that nothing is read past the loop's end.
  }];
  let dependentDialects = ["scf::SCFDialect"];
}

def TileJoinMma : KernelPass<"tile-join-mma"> {
  let summary = "Make one wgmma of two that share A";
  let description = [{
    Each `wgmma` reads its A from shared memory. Where two in a loop have the same
    A, and Bs that are neighbours in a ring, one of twice the columns does their
    work and reads A once. The loop then carries one accumulator for both.
  }];
  let dependentDialects = ["arith::ArithDialect"];
}

def TileOverlapMma : KernelPass<"tile-overlap-mma"> {
  let summary = "Keep one step's wgmma in flight across a loop";
  let description = [{
    In a loop that only accumulates, the wait for a step's MMAs and the release of
    their slots get stage 1. The first step then ends up in the prologue, where it
    can overwrite a zero accumulator without clearing it.

    A loop may also compute on the results of some MMAs, and multiply the outcome
    into accumulators that it carries, as attention does. If the registers allow,
    those second MMAs get stage 1, and are in flight while the next step computes.
    A kernel keeps its `staggered` only if its warpgroups can take turns in such a loop.

    A preset stage of 0 keeps an MMA in its own trip. One of 1 makes it late
    whatever the registers, and is an error in any other kind of loop.

    Elsewhere, MMAs that follow each other share one wait.
  }];
  let dependentDialects = ["scf::SCFDialect"];
}

def TileExpandStages : KernelPass<"tile-expand-stages"> {
  let summary = "Expand roles into warp-specialised partitions, and stages into pipelined loops";
  let description = [{
    The passes before this one leave a single program, whose attributes say who
    runs each op and when.

    Each `tile.produce` of a TMA ring has a `tile.role` from 1 to 4. They move to a
    new partition, a region of `tile.roles`, which has a warp for each role. One thread
    of it repeats the kernel's control flow, and keeps only the ops of that role. Where
    registers are scarce the partition gives most of its own to the computing warps.

    In a `pingpong` kernel the computing warps are doubled. One consumer reads
    the rings while the other finishes its work tile, so an epilogue hides
    behind the next main loop. Each consumer, which the IR calls a team, has its
    own buffers, and skips the slots that the other one reads. In a `staggered`
    kernel the warpgroups take turns to start the MMAs of each loop with late ones.

    An op with `tile.stage = s` runs s trips of its loop later than the rest of its
    iteration, or earlier if s is negative. `tile.order` gives its place in a trip.
    The pass writes the prologue and the epilogue, and carries each value from its
    stage to its users'. `include/tc/Dialect/Tile/Utils/Stages.h` draws this.

    An early op also runs past the end of the loop, so the loop needs no branch.
    A `tile.produce` with `tile.continues` runs for the next work tile instead.
    It is an error if an op would run before one of its operands is computed.
  }];
  let dependentDialects = ["scf::SCFDialect"];
}

def TileAllocateShared : KernelPass<"tile-allocate-shared"> {
  let summary = "Give buffers and rings their places in shared memory";
  let description = [{
    Those that are never live together may share bytes. Warp-specialised
    partitions run at the same time, so their buffers never do. It is an error if
    the rest do not fit the chip.
  }];
}

def TileSynchronize : KernelPass<"tile-synchronize"> {
  let summary = "Insert the barriers, fences and waits that shared memory needs";
  let description = [{
    Each op declares its accesses. In each warp-specialised partition, a forward
    analysis tracks the bytes that may have been read or written since the last
    barrier, and that TMA may still be reading. Before an access that conflicts,
    it inserts the least that orders the two.

    A `tile.independent` loop is ordered as a whole, before it starts. Reading
    another block's buffer needs barriers across the cluster.

    TMA rings order their own slots. They need only a barrier after their
    mbarriers are set up and, with multicast, a drain before the block exits.

    What the pass cannot order is an error: an op that takes a buffer and declares
    no access to it, an access under control flow other than `scf.for` and
    `scf.if`, and bytes that two partitions share other than through a TMA ring.
  }];
}

def TileLaunchEarly : KernelPass<"tile-launch-early"> {
  let summary = "Overlap consecutive kernels by programmatic dependent launch (PDL)";
  let description = [{
    A kernel's launch, the set-up of its mbarriers and the prefetch of its tensor
    maps need nothing from earlier kernels. A `tile.await_grid` goes after those,
    and before the first access to global memory. A `tile.admit_grid` follows the
    producer's last copy or, without a producer, the wait.

    It does nothing to a `serial` kernel, or on a chip without PDL.
  }];
}

def TileBindTensorMaps : Pass<"tile-bind-tensor-maps", "::mlir::ModuleOp"> {
  let summary = "Pass each TMA copy a tensor map from the host";
  let description = [{
    Each distinct tensor, box and swizzle becomes one more argument of the
    kernel, and a `tile.tensor_map` at each launch.
  }];
}

def TilePrintAccesses : KernelPass<"tile-print-accesses"> {
  let summary = "Print the accesses that tile-synchronize orders";
  let description = [{
    Each access to shared memory gets a remark with its kind, its bytes and who
    makes it. The kernel needs the offsets of `tile-allocate-shared`.
  }];
}

def TilePrintBufferUses : KernelPass<"tile-print-buffer-uses"> {
  let summary = "Print which allocation each buffer aliases, and the ops that use it";
  let description = [{
    Each op that gives a buffer gets a remark. Allocations are numbered in the
    order of their `tile.alloc` and `tile.ring` ops.
  }];
}

def TilePrintSharedMemory : KernelPass<"tile-print-shared-memory"> {
  let summary = "Print the liveness and the placement of buffers and rings";
  let description = [{
    Each allocation gets a remark with the bytes that `tile-allocate-shared` would
    give it, and the allocations that are live at the same time. The kernel gets
    one with its footprint, even if that does not fit the chip.
  }];
}

#endif // TC_DIALECT_TILE_TRANSFORMS_PASSES_TD
