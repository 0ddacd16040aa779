"""tc.matmul against NumPy. Small integers make every comparison exact."""

import math

import ml_dtypes
import numpy as np
import pytest
import tc_mlir as tc
from numpy.testing import assert_allclose, assert_array_equal

from support.arrays import DTYPES, gemm_f64, small_integers
from support.cuda_arrays import CupyArray


def operands(*shapes, element="f16"):
    return [small_integers(seed, shape, element) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize(
    ("element", "result"),
    [(x, x) for x in ("f16", "bf16", "f32", "f64")] + [("s8", "s32"), ("e4m3", "f32")],
)
def test_dtypes(element, result):
    a, b, c = operands((20, 32), (32, 24), (24,), element=element)
    d = tc.matmul(a, b, c, alpha=2, beta=-1)
    assert type(d) is np.ndarray and d.dtype == DTYPES[result] and d.flags.writeable
    assert_array_equal(d, (2 * gemm_f64(a, b) - c.astype("f8")).astype(d.dtype))


def complex_operands(*shapes, dtype="c8"):
    parts = operands(*((2, *shape) for shape in shapes), element="f32")
    return [(real + 1j * imaginary).astype(dtype) for real, imaginary in parts]


@pytest.mark.parametrize(("alpha", "beta"), [(2, -1), (1 - 2j, np.complex64(3j)), (1j, 0)])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex(dtype, alpha, beta):
    a, b, c = complex_operands((2, 10, 12), (24, 12), (24,), dtype=dtype)
    expected = alpha * (a @ b.T) + beta * c
    d = tc.matmul(a, b.T, c if beta else c * np.nan, alpha=alpha, beta=beta)
    assert d.dtype == dtype
    assert_array_equal(d, expected)


def test_complex_vectors_and_a_real_c():
    a, b = complex_operands((12,), (12, 5))
    assert_array_equal(tc.matmul(a, b, b[0].real, precision="tf32"), a @ b + b[0].real)
    assert tc.matmul(a, a) == a @ a


def test_float64_alpha_and_beta_keep_their_precision():
    a, b, c = operands((20, 32), (32, 24), (24,), element="f64")
    assert_allclose(tc.matmul(a, b, c, alpha=0.1, beta=0), 0.1 * (a @ b), rtol=1e-15)


def test_integers_are_scaled_to_floats():
    a, b = operands((20, 32), (32, 24), element="s8")
    assert_array_equal(tc.matmul(a, b, alpha=0.25, out_dtype="float32"), gemm_f64(a, b) / 4)
    with pytest.raises(ValueError, match="whole factors"):
        tc.matmul(a, b, a[0, :24], alpha=0.25)


def test_precision():
    a, b = np.full((16, 8), 1 + 2**-15, "f4"), np.eye(8, dtype="f4")
    assert_array_equal(tc.matmul(a, b), a)
    assert_array_equal(tc.matmul(a, b, precision="tf32"), np.ones_like(a))


@pytest.mark.parametrize(
    ("activation", "formula"),
    [
        ("relu", lambda x: np.maximum(x, 0)),
        ("gelu", lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))),
        ("gelu_tanh", lambda x: x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))),
        ("silu", lambda x: x / (1 + np.exp(-x))),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("tanh", np.tanh),
    ],
)
def test_activations_are_fused(activation, formula, launched):
    a, b = operands((16, 16), (16, 8))
    d = tc.matmul(a, b, alpha=0.125, activation=activation, out_dtype=np.float32)
    assert_allclose(d, formula(gemm_f64(a, b) / 8), rtol=1e-6, atol=1e-6)
    assert len(launched()) == 1


@pytest.mark.parametrize(
    "shapes",
    [
        [(16,), (16,)],
        [(16,), (3, 16, 8), (8,)],
        [(3, 5, 16), (16,), (3, 1)],
        [(2, 3, 5, 16), (16, 8), (8,)],
        [(2, 3, 5, 16), (16, 8), (3, 1, 8)],
        [(2, 1, 5, 16), (3, 16, 8), ()],
        [(7, 1), (1, 9), (7, 1)],
        [(5, 0), (0, 8), (5, 8)],
        [(5, 0), (0, 8)],
        [(0, 16), (16, 8)],
    ],
    ids=str,
)
def test_shapes(shapes):
    a, b, *c = operands(*shapes)
    assert_array_equal(tc.matmul(a, b, *c), (gemm_f64(a, b) + sum(c)).astype("f2"), strict=True)


def test_a_zero_beta_does_not_read_c():
    a, b = operands((20, 32), (32, 24))
    assert_array_equal(tc.matmul(a, b, np.full(24, np.nan, "f2"), beta=0), gemm_f64(a, b))


# Each takes a 24 x 24 view of a 50 x 51 or 50 x 56 array.
VIEWS = {
    "corner": lambda x: x[:24, :24],
    "inside": lambda x: x[3:27, 1:25],
    "last rows": lambda x: x[-24:, -24:],
    "transposed": lambda x: x[:24, 8:32].T,
    "stepped": lambda x: x[1:49:2, 2:50:2],
    "misaligned": lambda x: x.ravel()[3 : 3 + 576].reshape(24, 24),
    "reversed": lambda x: x[23::-1, 30:6:-1],
    "misaligned with gaps": lambda x: x.ravel()[3 : 3 + 24 * 48].reshape(24, 48)[:, 1::2],
    "windows": lambda x: np.lib.stride_tricks.as_strided(x, (24, 24), (5 * x.itemsize, x.itemsize)),
    "broadcast": lambda x: np.lib.stride_tricks.as_strided(x, (24, 24), (0, x.itemsize)),
}


@pytest.mark.parametrize("width", [51, 56])
@pytest.mark.parametrize("name", VIEWS)
def test_views_on_the_device(name, width, cupy):
    view = VIEWS[name]
    hosts = operands((50, width), (50, width), (50, width))
    a, b, c = (CupyArray(host).view(view) for host in hosts)
    expected = gemm_f64(view(hosts[0]), view(hosts[1])) + view(hosts[2])
    if name in ("windows", "broadcast"):
        assert_array_equal(tc.matmul(a, b, c).get(), expected)
        return
    # In place, and nothing around the view changes.
    assert tc.matmul(a, b, c, out=c) is c
    view(hosts[2])[...] = expected
    c.get()
    assert_array_equal(c.whole, hosts[2])


@pytest.mark.parametrize(
    "view",
    [
        *VIEWS.values(),
        lambda x: x[:24, :24].astype(">f2"),
    ],
)
def test_views_on_the_host(view):
    [a] = operands((50, 51))
    assert_array_equal(tc.matmul(view(a), view(a)), gemm_f64(view(a), view(a)))


def test_out_on_the_host_may_overlap_anything():
    [x] = operands((24, 48))
    a, b, expected = x[:, :24], x[:, 24:], x.copy()
    expected[:, ::-2] = gemm_f64(a, b)
    out = x[:, ::-2]
    assert tc.matmul(a, b, out=out) is out
    assert_array_equal(x, expected)


@pytest.mark.parametrize("transposed", [False, True])
def test_nothing_is_copied(transposed, cupy, launched):
    a, w = operands((2, 40, 128), (72, 64), element="bf16")
    b = CupyArray(w).transpose() if transposed else CupyArray(w.T)
    d = tc.matmul(CupyArray(a)[:, :, 64:], b, out_dtype="float32")
    assert_array_equal(d.get(), gemm_f64(a[:, :, 64:], w.T))
    assert len(launched()) == 1 and cupy.allocations == [80 * 72 * 4]


def test_overlaps_on_the_device():
    [host] = operands((24, 48))
    x, b = CupyArray(host), CupyArray(host[:, :24])
    for out, c, name in [(x[:, :24], None, "a"), (b, None, "b"), (x[:, 24:], x[:, 23:47], "c")]:
        with pytest.raises(ValueError, match=f"out overlaps {name}"):
            tc.matmul(x[:, :24], b, c, out=out)
    # Interleaved rows do not overlap.
    tc.matmul(x[:, :24], b, out=x[:, 24:])
    assert_array_equal(x.get()[:, 24:], gemm_f64(host[:, :24], host[:, :24]))
    # The plan for that is not reused where only the distance between the two differs.
    with pytest.raises(ValueError, match="out overlaps a"):
        tc.matmul(x[:, :24], b, out=x[:, 16:40])


SQUARE = np.ones((8, 8), "f2")
COMPLEX = SQUARE.astype("c8")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"b": SQUARE.astype("f4")}, TypeError, "b is float32.*cast it to float16"),
        ({"a": SQUARE.astype("i8")}, TypeError, "a is int64.*cast it to float64"),
        ({"a": SQUARE.astype("c8")}, TypeError, "b is float16.*cast it to complex64"),
        ({"b": COMPLEX}, TypeError, "a is float16.*cast it to complex64"),
        ({"c": COMPLEX}, TypeError, "c is complex64.*real and imaginary"),
        ({"alpha": 1j}, TypeError, "alpha and beta must be real, since a is float16"),
        ({"a": COMPLEX, "b": COMPLEX, "out_dtype": "f4"}, TypeError, "the result is float32"),
        ({"a": COMPLEX, "b": COMPLEX, "activation": "relu"}, TypeError, "needs a float result"),
        ({"a": "text"}, TypeError, "no type for str"),
        ({"out_dtype": np.int32}, TypeError, "the result is int32"),
        ({"out": SQUARE.copy(), "out_dtype": ml_dtypes.bfloat16}, TypeError, "out is float16"),
        ({"out": [0]}, TypeError, "out must be a mutable array"),
        ({"alpha": "1"}, TypeError, "must be real number"),
        ({"b": SQUARE[:7]}, ValueError, "K is 8 and 7"),
        ({"a": SQUARE[0, 0]}, ValueError, "at least one dimension"),
        ({"a": np.ones((2, 8, 8), "f2"), "b": np.ones((3, 8, 8), "f2")}, ValueError, "batches"),
        ({"a": np.ones((1,) * 8 + (8,), "f2")}, ValueError, "at most 8 dimensions"),
        ({"c": SQUARE[:7]}, ValueError, "cannot broadcast c"),
        ({"out": SQUARE[:7].copy()}, ValueError, r"out has the shape \(7, 8\)"),
        ({"out": np.broadcast_to(SQUARE[0], (8, 8))}, ValueError, "read-only"),
        ({"out": np.ndarray((8, 8), "f2", SQUARE.copy(), 0, (2, 2))}, ValueError, "overlap itself"),
        ({"activation": "swish"}, ValueError, "activation is 'swish'"),
        ({"precision": "low"}, ValueError, "precision is 'low'"),
    ],
)
def test_errors(arguments, error, message):
    with pytest.raises(error, match=message):
        tc.matmul(**{"a": SQUARE, "b": SQUARE, **arguments})


def test_a_host_out_may_be_an_operand():
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 32, 32)).astype("f2")
    expected = a @ b
    assert tc.matmul(a, b, out=a) is a and (a == expected).all()
