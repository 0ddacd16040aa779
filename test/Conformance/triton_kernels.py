"""Kernels written in Triton and in Gluon, its dialect with explicit layouts."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma


@triton.jit
def matmul(a, b, d, m, n, k, a_k_major: tl.constexpr, b_k_major: tl.constexpr):
    """Pipelined with cp.async; the masks become zero fill."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    acc = tl.zeros((64, 64), d.dtype.element_ty)
    for start in range(0, k, 32):
        ka = start + tl.arange(0, 32)[None, :]
        kb = start + tl.arange(0, 32)[:, None]
        a_tile = a + (rows * k + ka if a_k_major else ka * m + rows)
        b_tile = b + (columns * k + kb if b_k_major else kb * n + columns)
        x = tl.load(a_tile, (rows < m) & (ka < k), 0.0)
        y = tl.load(b_tile, (kb < k) & (columns < n), 0.0)
        acc = tl.dot(x, y, acc, out_dtype=acc.dtype)
    tl.store(d + rows * n + columns, acc, (rows < m) & (columns < n))


@triton.jit
def persistent_matmul(a, b, d, m, n, k):
    """Pipelined with TMA and mbarriers; each block takes several tiles."""
    across = tl.cdiv(n, 64)
    for tile in range(tl.program_id(0), tl.cdiv(m, 128) * across, tl.num_programs(0)):
        row, column = tile // across * 128, tile % across * 64
        acc = tl.zeros((128, 64), tl.float32)
        for start in range(0, k, 64):
            acc = tl.dot(a.load([row, start]), b.load([start, column]), acc)
        d.store([row, column], acc.to(d.dtype))


@triton.jit
def dot_3xtf32(a, b, d):
    """3xTF32, on operands that are rounded and split in registers."""
    offsets = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    x, y = tl.load(a + offsets), tl.load(b + offsets)
    tl.store(d + offsets, tl.dot(x, y, input_precision="tf32x3"))


@triton.jit
def attention(q, k, v, out):
    """Two chained GEMMs with row reductions between them."""
    offsets = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    scores = tl.dot(tl.load(q + offsets), tl.load(k + offsets).T) / 32
    weights = tl.exp2(scores - tl.max(scores, 1)[:, None])
    result = tl.dot(weights.to(tl.float16), tl.load(v + offsets))
    tl.store(out + offsets, result / tl.sum(weights, 1)[:, None])


@gluon.jit
def offsets_of(rows: gl.constexpr, columns: gl.constexpr, layout: gl.constexpr):
    row = gl.arange(0, rows, gl.SliceLayout(1, layout))
    column = gl.arange(0, columns, gl.SliceLayout(0, layout))
    return row[:, None] * columns + column[None, :]


@gluon.constexpr_function
def operand_layout(rows, columns, bits, swizzle, transposed):
    if swizzle:
        return gl.NVMMASharedLayout(swizzle, bits, transposed=transposed)
    # Without a swizzle, wgmma needs slabs that are 16 bytes wide.
    down = [[1 << i, 0] for i in range(rows.bit_length() - 1)]
    across = [[0, 1 << i] for i in range(columns.bit_length() - 1)]
    inner, outer = (down, across) if transposed else (across, down)
    slab = (128 // bits).bit_length() - 1
    return gl.SharedLinearLayout(inner[:slab] + outer + inner[slab:])


@gluon.jit
def stage(
    source,
    rows: gl.constexpr,
    columns: gl.constexpr,
    swizzle: gl.constexpr,
    transposed: gl.constexpr,
):
    """Ordinary stores apply the swizzle, so an error in TMA's cannot cancel it."""
    element: gl.constexpr = source.dtype.element_ty
    blocked: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    shared: gl.constexpr = operand_layout(
        rows, columns, element.primitive_bitwidth, swizzle, transposed
    )
    tile = gl.load(source + offsets_of(rows, columns, blocked))
    return gl.allocate_shared_memory(element, [rows, columns], shared, tile)


@gluon.jit
def wgmma(
    a,
    b,
    d,
    k: gl.constexpr,
    swizzle: gl.constexpr,
    a_source: gl.constexpr,
    b_source: gl.constexpr,
):
    """A 64 x 128 tile, wide and deep enough to need both descriptor offsets."""
    bits: gl.constexpr = a.dtype.element_ty.primitive_bitwidth
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 128, 256 // bits])
    if a_source == "registers":
        x = gl.load(a + offsets_of(64, k, gl.DotOperandLayout(0, mma, 32 // bits)))
    else:
        x = stage(a, 64, k, swizzle, a_source == "MN-major")
    y = stage(b, k, 128, swizzle, b_source == "K-major")
    hopper.fence_async_shared()
    acc = gl.zeros([64, 128], d.dtype.element_ty, mma)
    gl.store(d + offsets_of(64, 128, mma), hopper.warpgroup_mma(x, y, acc))


@gluon.jit
def box_offsets(shape: gl.constexpr):
    """Row-major offsets of a box's elements, in a register layout of its rank."""
    layout: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    rows: gl.constexpr = shape[0] if len(shape) == 2 else shape[0] * shape[1]
    return offsets_of(rows, shape[len(shape) - 1], layout).reshape(shape)


@gluon.jit
def tma_load(source, out, z, y, x):
    """One box through TMA, then out through ordinary loads."""
    box = gl.allocate_shared_memory(source.dtype, source.block_shape, source.layout)
    full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(full, count=1)
    mbarrier.expect(full, source.block_type.nbytes)
    if len(source.block_shape) == 2:
        tma.async_load(source, [y, x], full, box)
    else:
        tma.async_load(source, [z, y, x], full, box)
    mbarrier.wait(full, 0)
    mbarrier.invalidate(full)
    offsets = box_offsets(source.block_shape)
    gl.store(out + offsets, box.load(offsets.type.layout))


@gluon.jit
def tma_store(target, values, z, y, x):
    """One box in through ordinary stores, then out through TMA."""
    tile = gl.load(values + box_offsets(target.block_shape))
    box = gl.allocate_shared_memory(tile.dtype, tile.shape, target.layout, tile)
    hopper.fence_async_shared()
    if len(target.block_shape) == 2:
        tma.async_store(target, [y, x], box)
    else:
        tma.async_store(target, [z, y, x], box)
    tma.store_wait(0)


@gluon.jit
def wgmma_width(a, b, d, n: gl.constexpr):
    """One instruction of any width, whose result leaves through shared memory."""
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, n, 16])
    x, y = stage(a, 64, 16, 32, False), stage(b, 16, n, 32, True)
    hopper.fence_async_shared()
    acc = hopper.warpgroup_mma(x, y, gl.zeros([64, n], gl.float32, mma), use_acc=False)
    unswizzled: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    result = gl.allocate_shared_memory(gl.float16, [64, n], unswizzled, acc.to(gl.float16))
    blocked: gl.constexpr = gl.BlockedLayout([1, 1], [4, 8], [4, 1], [1, 0])
    gl.store(d + offsets_of(64, n, blocked), result.load(blocked))


@gluon.jit
def load_fragments(source, out, rows: gl.constexpr, transposed: gl.constexpr):
    """A tile too small for four 8x8 matrices, from shared memory into mma's layout."""
    mma: gl.constexpr = gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8])
    blocked: gl.constexpr = gl.BlockedLayout([1, 1], [4, 8], [1, 1], [1, 0])
    unswizzled: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0, 1] if transposed else [1, 0])
    tile = gl.load(source + offsets_of(rows, 8, blocked))
    staged = gl.allocate_shared_memory(gl.float16, [rows, 8], unswizzled, tile)
    gl.store(out + offsets_of(rows, 8, mma), staged.load(mma))


@triton.jit
def dependent_copy(source, target):
    """Finds its addresses while the kernel before it may still run."""
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.extra.cuda.gdc_wait()
    values = tl.load(source + offsets)
    tl.extra.cuda.gdc_launch_dependents()
    tl.store(target + offsets, values)
