"""tc.attention against NumPy in f64."""

from functools import partial
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_allclose, assert_array_equal

from support.cuda_arrays import CudaArray, CupyArray


def normal(*shapes, dtype="f2"):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape).astype(dtype) for shape in shapes]


def operands(queries=20, keys=37, batch=2, dtype="f2"):
    return normal((batch, 4, queries, 16), *[(batch, 2, keys, 16)] * 2, dtype=dtype)


def exact(q, k, v, rewrite=lambda score, *_: score, scale=None):
    """The output and the log-sum-exp. `rewrite` is a score_mod, here on whole arrays."""
    k, v = (np.repeat(x.astype("f8"), q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q.astype("f8") @ k.mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    powers = np.exp(rewrite(scores, *np.ix_(*map(range, scores.shape))))
    total = powers.sum(-1, keepdims=True)
    with np.errstate(divide="ignore"):
        return powers @ v / np.where(total, total, 1), np.log(total[..., 0])


def keeping(keeps):
    return lambda score, *place: np.where(keeps(*place), score, -np.inf)


def assert_near(actual, expected):
    """The weights and the result are each rounded once, and V is below 4."""
    unit = {"float16": 2**-11, "bfloat16": 2**-8, "float32": 2**-20}[actual.dtype.name]
    assert_allclose(actual.astype("f8"), expected, rtol=unit, atol=4 * unit)


@pytest.mark.parametrize("dtype", ["f2", ml_dtypes.bfloat16, "f4"])
def test_dtypes_and_the_log_sum_exp(dtype):
    q, k, v = normal((2, 4, 20, 16), (2, 2, 37, 16), (2, 2, 37, 24), dtype=dtype)
    out, lse = tc.attention(q, k, v, return_lse=True)
    assert (type(out), out.dtype, lse.dtype) == (np.ndarray, q.dtype, np.float32)
    assert_near(out, exact(q, k, v)[0])
    assert_allclose(lse, exact(q, k, v)[1], rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "rewrite"),
    [
        ({"causal": True}, keeping(lambda b, h, i, j: j <= i)),
        ({"causal": "lower_right"}, keeping(lambda b, h, i, j: j <= i + 17)),
        ({"window": 3, "causal": "lower_right"}, keeping(lambda b, h, i, j: (j - i + 2) // 4 == 4)),
        ({"window": 3, "causal": True}, keeping(lambda b, h, i, j: (i - 3 <= j) & (j <= i))),
        ({"softcap": 2, "scale": -0.5}, lambda score, *_: 2 * np.tanh(score / 2)),
    ],
)
def test_options(options, rewrite):
    q, k, v = operands()
    assert_near(tc.attention(q, k, v, **options), exact(q, k, v, rewrite, options.get("scale"))[0])


@pytest.mark.parametrize(
    ("window", "keeps"),
    [(3, lambda b, h, i, j: abs(i - j) <= 3), ([None, 2], lambda b, h, i, j: j <= i + 2)],
)
def test_a_window_without_causal(window, keeps):
    q, k, v = operands(queries=37)
    assert_near(tc.attention(q, k, v, window=window), exact(q, k, v, keeping(keeps))[0])


def test_masks_broadcast():
    q, k, v = operands()
    padding, bias = normal((2, 1, 1, 37), (37, 20), dtype="f4")
    keeps = np.broadcast_to(padding > 0, (2, 4, 20, 37))
    assert_near(tc.attention(q, k, v, keeps), exact(q, k, v, keeping(lambda *_: keeps))[0])
    assert_near(tc.attention(q, k, v, bias.T), exact(q, k, v, lambda s, *_: s + bias.T)[0])


def test_a_packed_projection_is_read_in_place(cupy, launched):
    [host] = normal((2, 20, 3, 4, 16))
    packed = CupyArray(host)
    q, k, v = (packed[:, :, part].transpose((0, 2, 1, 3)) for part in range(3))
    cupy.allocations.clear()
    out = tc.attention(q, k, v, causal=True)
    assert len(launched()) == len(cupy.allocations) == 1
    assert out.mirror.transpose(0, 2, 1, 3).flags.c_contiguous
    causal = keeping(lambda b, h, i, j: j <= i)
    assert_near(out.get(), exact(*host.transpose(2, 0, 3, 1, 4), causal)[0])


def test_an_unknown_framework_and_odd_strides():
    q, k, v = operands()
    views = CudaArray(q), CudaArray(k)[:, :, ::-1], CudaArray(np.repeat(v, 2, -1))[..., 1::2]
    out = CudaArray(np.zeros(q.shape, "f2"))
    assert tc.attention(*views, out=out) is out
    assert_near(out.get(), exact(q, k[:, :, ::-1], v)[0])


def test_out_may_be_a_view_in_another_dtype():
    q, k, v = operands()
    whole, lse = CupyArray(np.full((2, 20, 4, 24), 7, "f4")), CupyArray(np.zeros((2, 4, 20), "f4"))
    out = whole[..., 4:20].transpose((0, 2, 1, 3))
    assert tc.attention(*map(CupyArray, (q, k, v)), return_lse=True, out=(out, lse)) == (out, lse)
    assert_near(out.get().astype("f2"), exact(q, k, v)[0])
    assert_allclose(lse.get(), exact(q, k, v)[1], rtol=1e-5)
    assert_array_equal(np.delete(whole.get(), range(4, 20), -1), 7)


@pytest.mark.parametrize(("queries", "keys", "batch"), [(0, 5, 2), (5, 0, 2), (5, 5, 0)])
def test_empty(queries, keys, batch):
    out, lse = tc.attention(*operands(queries, keys, batch), return_lse=True)
    assert_array_equal(out, np.zeros((batch, 4, queries, 16), "f2"), strict=True)
    assert_array_equal(lse, np.full((batch, 4, queries), -np.inf, "f4"), strict=True)


def test_one_plan_serves_every_step_of_a_paged_cache():
    q, k, v = operands(queries=1, keys=48)
    table = np.array([[4, 0, 2], [1, 5, 3]])
    pools = [np.empty((6, 2, 16, 16), "f2") for _ in range(2)]
    for pool, x in zip(pools, (k, v), strict=True):
        pool[table] = x.reshape(2, 2, 3, 16, 16).swapaxes(1, 2)
    arrays, counts = [*map(CupyArray, (q, *pools))], set()
    for lengths in np.array([[48, 1], [17, 0]], "i4"):
        out = tc.attention(*arrays, kv_lengths=CupyArray(lengths), page_table=CupyArray(table))
        wanted = exact(q, k, v, keeping(lambda b, h, i, j, lengths=lengths: j < lengths[b]))[0]
        assert_near(out.get(), wanted)
        counts.add(tc.cache_info())
    assert len(counts) == 1


@pytest.mark.parametrize("kind", ["prefill", "decode"])
def test_many_lengths_compile_five_times_at_most(kind):
    [cache] = normal((2, 1, 2, 120, 16))
    before = tc.cache_info().compilations
    for length in (1, 2, 3, 5, 9, 33, 64, 100):
        k, v = CupyArray(cache)[0, :, :, :length], CupyArray(cache)[1, :, :, :length]
        [q] = normal((1, 4, length if kind == "prefill" else 1, 16))
        out = tc.attention(CupyArray(q), k, v, causal="lower_right")
        causal = keeping(lambda b, h, i, j: j - j.max() <= i - i.max())
        assert_near(out.get(), exact(q, *cache[..., :length, :], causal)[0])
    assert tc.cache_info().compilations - before <= 5


def test_precompile_covers_every_count_of_queries_on_a_paged_cache():
    [pool] = normal((2, 1, 32, 24))

    def serve(length):
        [q] = normal((1, 2, length, 24))
        cache = {"kv_lengths": np.array([length]), "page_table": np.array([[0, 1]])}
        return q, tc.attention(q, pool, pool, causal="lower_right", **cache)

    tc.precompile(serve)
    before = tc.cache_info().compilations
    for length in (*range(1, 14), 33, 64):
        q, out = serve(length)
        keys = pool.reshape(1, 1, 64, 24)[:, :, :length]
        assert_near(out, exact(q, keys, keys, keeping(lambda b, h, i, j: j <= i))[0])
    assert tc.cache_info().compilations == before


def test_draft_tokens_stay_static_among_prefills():
    for queries, keys in [(10, 11), (12, 13), (14, 15), (16, 17), (4, 50)]:
        q, k, v = normal((1, 2, queries, 8), *[(1, 1, keys, 8)] * 2)
        report = tc.explain(tc.attention, q, k, v, causal="lower_right")
        assert ("tensor<1x2x?x8xf16>" in report.mlir) == (queries == 16)


def test_explain_and_a_schedule():
    q, k, v = normal(*[(1, 2, 128, 64)] * 3)
    [launch] = tc.explain(tc.attention, q, k, v).launches
    assert "tc.attention" in launch.ops and launch.useful_flops >= 4 * 2 * 128 * 128 * 64
    assert tc.explain(tc.attention, q, k, v, schedule=launch.schedule).launches == [launch]
    for stages in ("stages = 2", "stages = 3"):
        assert stages in tc.explain(tc.attention, q, k, v, schedule=stages).launches[0].schedule
    with pytest.raises(tc.CompileError):
        tc.attention(q, k, v, schedule="stages = 1000")


SLOPES = 2.0 ** -np.arange(1, 5)
RELATIVE = np.linspace(-2, 2, 4 * 80, dtype="f2").reshape(4, 80)
DOCUMENTS = np.arange(74).reshape(2, 37) // 9


def alibi(score, b, h, i, j, slopes=SLOPES):
    return score - slopes[h] * abs(i - j)


def positions(score, b, h, i, j):
    keeps = ((j - i) % 3 != 1) & ~((j - i) // 4 == -2) | (j < 2)
    return np.where(keeps, np.clip(score, -1, 2) + np.minimum(b, h) / 2 + 2.0**-h, -np.inf)


def bits(score, b, h, i, j):
    shifted = ((i - j) >> h) % 5 + ((j - i) >> (j - 2) * 9) % 3 + (1 << (h - 1) * 70) / 2
    return score * np.sign(i - j) + np.sign((j - i) / 2) + (shifted + (j << b) % 3).astype("f4") / 4


def bools(score, b, h, i, j):
    x, y = j > i, j % 3 == 0
    logic = [x + y, x * y + x, ~(x * y), ~np.maximum(x, y), ~np.minimum(x, y), ~abs(x), y + True]
    return score + sum(each * (place + 1) / 4 for place, each in enumerate(logic)) + (1 - x - y)


@pytest.mark.parametrize(
    "score_mod",
    [
        partial(alibi, slopes=SLOPES[::-1]),
        positions,
        bools,
        bits,
        lambda s, b, h, i, j: np.tanh(alibi(s, b, h, i, j)) + RELATIVE[h, i - j],
        keeping(lambda b, h, i, j: DOCUMENTS[b, i] == DOCUMENTS[b, j]),
    ],
    ids=["alibi", "positions", "bools", "bits", "negative indices", "documents"],
)
def test_score_mod(score_mod):
    q, k, v = operands()
    assert_near(tc.attention(q, k, v, score_mod=score_mod), exact(q, k, v, score_mod)[0])


def test_arrays_of_a_score_mod_are_inputs_and_its_numbers_are_not_stale():
    q, k, v = operands()
    compilations = []

    def score_mod(score, b, h, i, j):
        return factor * score - on_device[h] * j

    for factor, slopes in [(1.0, SLOPES), (1.0, 3 * SLOPES), (-1.0, SLOPES)]:  # noqa: B007
        on_device = CupyArray(slopes)
        out = tc.attention(*map(CupyArray, (q, k, v)), score_mod=score_mod)
        on_device = slopes
        assert_near(out.get(), exact(q, k, v, score_mod)[0])
        compilations.append(tc.cache_info().compilations)
    assert compilations[0] == compilations[1]


def test_a_table_of_a_score_mod_may_grow():
    before = tc.cache_info().compilations
    for keys in range(5, 11):
        q, k, v, table = *operands(4, keys, batch=1), np.arange(keys, dtype="f4") / 4
        score_mod = partial(lambda s, b, h, i, j, table: s + table[i - j], table=table)
        assert_near(tc.attention(q, k, v, score_mod=score_mod), exact(q, k, v, score_mod)[0])
    assert tc.cache_info().compilations - before <= 4


MODEL = SimpleNamespace(slopes=SLOPES)


@pytest.mark.parametrize(
    ("score_mod", "message"),
    [
        (3, "must be a function"),
        (lambda s, b, h, i, j: s if i > j else 0, "cannot branch"),
        (lambda s, b, h, i, j: i > j, "gives a bool"),
        (lambda s, b, h, i, j: None, "real numbers, not with None"),
        (lambda s, b, h, i, j: np.arcsin(s), "cannot use arcsin"),
        (lambda s, b, h, i, j: float(s), "no Python number"),
        (lambda s, b, h, i, j: s & i, "to a float"),
        (lambda s, b, h, i, j: s >> 1, "to a float"),
        (lambda s, b, h, i, j: s.astype("f2"), "casts to float16"),
        (lambda s, b, h, i, j: s + [1, 2, 3, 4][h], "use an array"),
        (lambda s, b, h, i, j: s + ((i > j) - (j > 3)), "applies - to bools"),
        (lambda s, b, h, i, j: s * -(i > j), "applies - to bools"),
        (lambda s, b, h, i, j: s + SLOPES, r"shape \(4,\) one integer index"),
        (lambda s, b, h, i, j: s + RELATIVE[:, j], "one integer index"),
        (lambda s, b, h, i, j: s + SLOPES[h / 2], "with a float32"),
        (lambda s, b, h, i, j: s + MODEL.slopes[h], "an array that it names itself"),
    ],
)
def test_bad_score_mods(score_mod, message):
    with pytest.raises(TypeError, match=message):
        tc.attention(*operands(), score_mod=score_mod)


def zeros(*shape, dtype="f2"):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"q": zeros(4, 20, 16)}, ValueError, r"\(batch, heads, length, head size\)"),
        ({"q": zeros(2, 3, 20, 16)}, ValueError, "3 heads, which is no multiple of the 2"),
        ({"q": zeros(2, 4, 20, 8)}, ValueError, "one head size"),
        ({"q": zeros(1, 4, 20, 16)}, ValueError, "one batch size"),
        ({"v": zeros(2, 2, 37, 257)}, ValueError, "v has a head size of 257"),
        ({"v": zeros(2, 2, 36, 16)}, ValueError, "differ only in head size"),
        ({"q": zeros(2, 4, 20, 16, dtype="f8")}, TypeError, "q is float64.*cast it to float32"),
        ({"k": zeros(2, 2, 37, 16, dtype="f4")}, TypeError, "k is float32"),
        ({"mask": zeros(37, 20)}, ValueError, "cannot broadcast mask"),
        ({"mask": zeros(37, dtype="i4")}, TypeError, "mask is int32"),
        ({"causal": "left"}, ValueError, "causal is 'left'"),
        ({"scale": np.inf}, ValueError, "must be finite"),
        ({"scale": "1"}, TypeError, "scale must be a number"),
        ({"softcap": 0}, ValueError, "must be positive"),
        ({"window": 3}, ValueError, 'Lq is 20 and Lk is 37; give causal="lower_right"'),
        ({"window": (3, None), "page_table": zeros(2, 2, dtype="i4")}, ValueError, "Lk is 74"),
        ({"window": -2}, ValueError, "window is -2"),
        ({"window": (1, 2, 3)}, ValueError, "or a pair"),
        ({"window": 1.5}, ValueError, "window is 1.5"),
        ({"kv_lengths": zeros(3, dtype="i4")}, ValueError, r"must have \(2,\)"),
        ({"kv_lengths": zeros(2)}, TypeError, "kv_lengths is float16"),
        ({"page_table": zeros(2, dtype="i4")}, ValueError, r"must have \(2, entries\)"),
        ({"out": zeros(2, 4, 20, 8)}, ValueError, "out has the shape"),
        ({"out": zeros(2, 4, 20, 16), "return_lse": True}, TypeError, "must be a pair"),
    ],
)
def test_bad_arguments(changes, error, message):
    with pytest.raises(error, match=message):
        tc.attention(**dict(zip("qkv", operands(), strict=True)) | changes)


def test_out_may_not_overlap():
    q, k, v = map(CupyArray, operands())
    with pytest.raises(ValueError, match="out overlaps q"):
        tc.attention(q, k, v, out=q)
