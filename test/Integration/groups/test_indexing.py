"""Data movement as indexing of its consumer, and slices at offsets that lie in tensors."""

import re

import numpy as np
import pytest

from support import tools
from support.programs import Program, affine_map, names, tensor_type, types

CHIP = "sm_90a"
on_both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
static_and_dynamic = pytest.mark.parametrize("dynamic", [False, True])


def launches(p, chip=CHIP, **bounds):
    return len(p.check(chip, **bounds).launches)


def add(p, x, y):
    return p.elementwise("arith.addf", np.add, x, y)


def multiply(p, x, y):
    return p.elementwise("arith.mulf", np.multiply, x, y)


def negate(p, x):
    return p.elementwise("arith.negf", np.negative, x)


def concat(p, dim, *parts):
    shape = parts[0].shape
    sizes = [part.shape[dim] for part in parts]
    shape[dim] = None if None in sizes else sum(sizes)
    type_ = tensor_type(shape, parts[0].element)
    text = f"tensor.concat dim({dim}) {names(parts)} : ({types(parts)}) -> {type_}"
    return p.op(text, type_, np.concatenate([part.array for part in parts], dim))


def place(p, x, dim, start, count):
    """The text of a slice along `dim`, and its type."""
    rank, shape = x.array.ndim, x.shape
    offsets, sizes = ["0"] * rank, [p.size(x, each) for each in range(rank)]
    offsets[dim], sizes[dim], shape[dim] = str(start), str(count), count
    return f"[{', '.join(offsets)}] [{', '.join(sizes)}] {[1] * rank}", tensor_type(
        shape, x.element
    )


def cut(p, x, dim, start, count):
    at, offset = getattr(start, "name", start), int(getattr(start, "array", start))
    where, type_ = place(p, x, dim, at, count)
    array = x.array.take(range(offset, offset + count), dim, mode="clip")
    return p.op(f"tensor.extract_slice {x.name}{where} : {x.type} to {type_}", type_, array)


def update(p, part, x, dim, start):
    count = part.array.shape[dim]
    where, _ = place(p, x, dim, start.name, count)
    array = x.array.copy()
    if 0 <= start.array <= array.shape[dim] - count:
        array.swapaxes(0, dim)[start.array : start.array + count] = part.array.swapaxes(0, dim)
    text = f"tensor.insert_slice {part.name} into {x.name}{where} : {part.type} into {x.type}"
    return p.op(text, x.type, array)


def device_offset(p, value, element="i32"):
    holder = p.argument((), element, value)
    word = p.op(f"tensor.extract {holder.name}[] : {holder.type}", element)
    return p.op(f"arith.index_cast {word.name} : {element} to index", "index", value)


def widest_loads(p):
    """Whether every load of the first kernel takes 16 bytes."""
    kernel = tools.compile_ptx(str(p), CHIP).split(".entry")[1]
    loads = re.findall(r"ld\.global\S*", kernel)
    return loads and all(re.search(r"v4\.\w32|v2\.\w64", load) for load in loads)


def rope(dynamic):
    """As PyTorch models write it: x * cos + rotate_half(x) * sin, on heads that move forward."""
    p = Program()
    x = p.transpose(p.argument((2, 5, 3, 32), "f16", dynamic=(dynamic, dynamic, 0, 0)), 0, 2, 1, 3)
    cos, sin = (p.argument((5, 32), "f16", dynamic=(dynamic, False)) for _ in range(2))
    turned = concat(p, 3, negate(p, cut(p, x, 3, 16, 16)), cut(p, x, 3, 0, 16))
    body = """%a = arith.mulf %x0, %x1 : f16
              %b = arith.mulf %x2, %x3 : f16
              %y = arith.addf %a, %b : f16"""
    p.output(p.generic(body, lambda x, c, t, s: x * c + t * s, "f16", x, cos, turned, sin))
    return p


@on_both_chips
@static_and_dynamic
def test_rope_is_one_kernel(chip, dynamic):
    assert launches(rope(dynamic), chip) == 1


@static_and_dynamic
def test_rope_loads_whole_vectors(dynamic):
    assert widest_loads(rope(dynamic))


@pytest.mark.parametrize(("left", "dynamic"), [(8, False), (5, False), (8, True), (5, True)])
def test_a_concat_reads_each_element_once(left, dynamic):
    p = Program()
    a, b = (p.argument((7, size), "f32", dynamic=dynamic) for size in (left, 12))
    p.output(negate(p, concat(p, 1, negate(p, a), b)))
    run = p.check(CHIP)
    assert len(run.launches) == 1
    assert run.total("global_bytes_read") == 4 * (a.array.size + b.array.size)
    assert widest_loads(p) == (left == 8 or dynamic)


@on_both_chips
def test_a_roll_of_a_computed_tensor(chip):
    p = Program()
    x = negate(p, p.argument((6, 20), "f32"))
    for dim, shift in enumerate((2, 7)):
        rest = x.array.shape[dim] - shift
        x = concat(p, dim, cut(p, x, dim, rest, shift), cut(p, x, dim, 0, rest))
    p.output(add(p, x, p.argument((6, 20), "f32")))
    assert launches(p, chip) == 1


@on_both_chips
def test_a_pad_under_a_slice_and_a_reshape(chip):
    p = Program()
    padded = p.pad(negate(p, p.argument((5, 6), "f32")), (1, 2), (2, 1), 9)
    p.output(negate(p, p.reshape(p.extract(padded, slice(0, 8, 2), slice(1, 7)), 3, 8)))
    assert launches(p, chip) == 1


def test_interleaved_pieces():
    p = Program()
    whole = p.fill((3, 11), 9, "f32")
    for start in (0, 2):
        whole = p.insert(p.argument((3, 3), "f32"), whole, slice(None), slice(start, start + 7, 3))
    p.output(whole)
    assert launches(p) == 1


def test_gemms_still_store_into_their_pieces():
    p = Program()
    parts = [
        p.matmul(p.argument((16, 32), "f16"), p.argument((32, 16), "f16"), "f32") for _ in range(2)
    ]
    p.output(concat(p, 1, *parts))
    assert launches(p) == 2


def mapped(p, x, indices, out, array):
    """Negates `x` as it is read through a map with the results `indices`."""
    rank = out.array.ndim
    maps = affine_map(rank, indices), affine_map(rank, [f"d{dim}" for dim in range(rank)])
    iterators = ", ".join(['"parallel"'] * rank)
    text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
        iterator_types = [{iterators}]}}
        ins({x.name} : {x.type}) outs({out.name} : {out.type}) {{
      ^bb0(%x: f32, %unused: f32):
        %y = arith.negf %x : f32
        linalg.yield %y : f32
      }} -> {out.type}"""
    return p.op(text, out.type, -array)


@pytest.mark.parametrize(
    ("index", "function", "shape", "dynamic"),
    [
        ("11 - d0", lambda i: 11 - i, (12,), False),
        ("2 * d0 + d1", lambda i, j: 2 * i + j, (5, 3), True),
        ("(d0 + 5) mod 12", lambda i: (i + 5) % 12, (12,), False),
        ("d0 floordiv 3", lambda i: i // 3, (30,), True),
    ],
)
def test_a_map_that_computes_its_index(index, function, shape, dynamic):
    p = Program()
    x = p.argument((12,), "f32", np.arange(12), dynamic)
    x, out = multiply(p, x, x), p.argument(shape, "f32", dynamic=dynamic)
    p.output(mapped(p, x, [index], out, x.array[function(*np.indices(shape))]))
    assert launches(p) == 1


@pytest.mark.parametrize("index", ["11 - d0", "d0 mod 9"])
def test_a_map_out_of_bounds_fails_the_call(index):
    p = Program()
    x, out = p.argument((8,), "f32", dynamic=True), p.argument((12,), "f32", dynamic=True)
    p.output(mapped(p, x, [index], out, out.array))
    with pytest.raises(tools.ToolError, match="input 0 is out of bounds in dimension 0"):
        p.run(CHIP)


TILES = "outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 4]"


def tiled(array):
    rows, columns = array.shape
    padded = np.pad(array, [(0, -rows % 2), (0, -columns % 4)], constant_values=9)
    return padded.reshape(len(padded) // 2, 2, -1, 4).transpose(2, 0, 1, 3)


def packing(shape, dynamic, pads):
    p = Program()
    x = p.argument(shape, "f32", dynamic=dynamic)
    out = p.argument(tiled(x.array).shape, "f32", dynamic=(dynamic, dynamic, False, False))
    padding = f"padding_value({p.scalar(9).name} : f32)" if pads else ""
    text = f"linalg.pack {x.name} {padding} {TILES} into {out.name} : {x.type} -> {out.type}"
    p.output(negate(p, p.op(text, out.type, tiled(x.array))))
    return p


@static_and_dynamic
@pytest.mark.parametrize(("shape", "chip"), [((6, 8), "sm_80"), ((5, 10), "sm_90a")])
def test_pack(shape, chip, dynamic):
    assert launches(packing(shape, dynamic, pads=shape == (5, 10)), chip) == 1


def test_a_pack_that_needs_padding_fails_without_a_value():
    with pytest.raises(tools.ToolError, match="does not divide dimension 1; give a padding_value"):
        packing((6, 10), dynamic=True, pads=False).run(CHIP)


@static_and_dynamic
def test_unpack(dynamic):
    p = Program()
    out = p.argument((5, 10), "f32", dynamic=dynamic)
    array = tiled(out.array + 1)
    x = p.argument(array.shape, "f32", array, (dynamic, dynamic, False, False))
    text = f"linalg.unpack {x.name} {TILES} into {out.name} : {x.type} -> {out.type}"
    p.output(negate(p, p.op(text, out.type, out.array + 1)))
    assert launches(p) == 1


@on_both_chips
@pytest.mark.parametrize("dim", [0, 1])
def test_a_slice_at_a_device_offset(chip, dim):
    p = Program()
    x = p.argument((9, 16), "f32", dynamic=dim == 1)
    p.output(negate(p, cut(p, x, dim, device_offset(p, 5), 4)))
    assert launches(p, chip) == 1


def cache_update(position, dim=1, dynamic=False, element="i32"):
    p = Program()
    cache = p.argument((3, 9, 16), "f16", dynamic=(False, dynamic, False))
    shape = [2 if each == dim else size for each, size in enumerate(cache.array.shape)]
    part = negate(p, p.argument(shape, "f16"))
    p.output(update(p, part, cache, dim, device_offset(p, position, element)))
    return p, 2 * part.array.size


@on_both_chips
@pytest.mark.parametrize(
    ("position", "dim", "dynamic"), [(0, 1, False), (7, 1, True), (3, 2, False)]
)
def test_an_update_at_a_device_offset_writes_only_the_slice(chip, position, dim, dynamic):
    p, size = cache_update(position, dim, dynamic)
    run = p.check(chip)
    assert (len(run.launches), run.total("global_bytes_written")) == (1, size)


@on_both_chips
def test_a_gemm_stores_at_a_device_offset(chip):
    p = Program()
    cache, position = p.argument((40, 32), "f32"), device_offset(p, 13)
    new = p.matmul(p.argument((16, 32), "f16"), p.argument((32, 32), "f16"), "f32")
    p.output(update(p, new, cache, 0, position))
    assert launches(p, chip) == 1


@pytest.mark.parametrize("shape", [(9,), (9, 8)])
def test_a_slice_is_read_and_updated_in_place(shape):
    p = Program()
    x, position = p.argument(shape, "f32"), device_offset(p, 4)
    p.output(update(p, negate(p, cut(p, x, 0, position, 3)), x, 0, position))
    assert launches(p) == 1


def test_an_update_from_another_slice_reads_the_old_values():
    p = Program()
    x = p.argument((70, 256), "f32")
    p.output(update(p, cut(p, x, 0, device_offset(p, 0), 64), x, 0, device_offset(p, 5)))
    assert launches(p) == 2


@pytest.mark.parametrize("position", [-1, 8, 2**32])
def test_a_device_offset_out_of_bounds_fails_the_call(position):
    """The emulator would report a store outside the cache as a fault instead."""
    p, _ = cache_update(position, element="i64")
    with pytest.raises(tools.ToolError, match=r"insert_slice .* out of bounds in dimension 1"):
        p.run(CHIP)
    p = Program()
    p.output(cut(p, p.argument((9,), "f32"), 0, device_offset(p, position, "i64"), 2))
    with pytest.raises(tools.ToolError, match=r"extract_slice .* out of bounds in dimension 0"):
        p.run(CHIP)


def test_two_caches_share_a_position():
    p = Program()
    position = device_offset(p, 4)
    for _ in "kv":
        part = negate(p, p.argument((3, 1, 16), "f16"))
        p.output(update(p, part, p.argument((3, 9, 16), "f16"), 1, position))
    assert launches(p) == 1


@on_both_chips
def test_a_gemm_reads_at_a_device_offset(chip):
    p = Program()
    keys = cut(p, p.argument((90, 64), "f16"), 0, device_offset(p, 13), 40)
    p.output(p.matmul(p.argument((4, 64), "f16"), keys, "f32", transposes=(False, True)))
    assert launches(p, chip) == 1


def test_a_token_is_appended_at_a_device_offset():
    p = Program()
    tokens, token = p.argument((12,), "i64"), device_offset(p, 77)
    word = p.op(f"arith.index_cast {token.name} : index to i64", "i64")
    text = f"tensor.insert {word.name} into {tokens.name}[{device_offset(p, 5).name}]"
    p.output(
        p.op(f"{text} : {tokens.type}", tokens.type, np.r_[tokens.array[:5], 77, tokens.array[6:]])
    )
    assert launches(p, flags=["--check"]) == 1


def test_a_concat_of_many_pieces():
    p = Program()
    p.output(concat(p, 1, *(p.argument((3, 8), "f16") for _ in range(27))))
    assert launches(p) == 1
