"""A rehearsal of the GPU kit's parts that need PyTorch."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from kit.harness import contest, cuda_tensors
from kit.harness.session import FailedError
from kit.suites import SUITES, cublas_lt, peers
from kit.suites.layer import layer
from kit.suites.matmul import Gemm
from kit.suites.overlap import overlap


def test_the_checks_that_need_no_gpu(capsys):
    status, output = cuda_tensors.main("cpu"), capsys.readouterr().out
    assert status == 0, output
    assert output.count(": passed") >= 8


def test_a_layer_in_pytorch_passes_the_check_that_a_wrong_one_fails():
    [problem] = layer(tiny=True)
    (arguments, memory), eager = contest.make_operands(problem, "cpu"), peers.eager(problem)
    assert contest.is_right(problem, eager(arguments, memory), arguments)
    # Reversed tokens are what a mask on the wrong side would give.
    x, *weights = arguments
    wrong = torch.flip(eager([x.flip(1), *weights], memory), [1])
    assert not contest.is_right(problem, wrong, arguments)


@pytest.mark.parametrize("name", ["training 2x72 d64", "training 2x72 d64 causal"])
def test_each_gradient_of_attention_is_checked(name):
    [problem] = [each for each in SUITES["attention"].problems(True) if each.name == name]
    arguments, memory = contest.make_operands(problem, "cpu")
    theirs = peers.MAKERS["flash"](problem)(arguments, memory)
    assert contest.is_right(problem, theirs, arguments)
    ours = contest.enter_ours(problem, contest.tc.compile(problem.source), [(arguments, memory)])
    assert contest.is_right(problem, ours(0), arguments)
    for place in range(3):
        wrong = [x.clone() for x in memory]
        wrong[place][-1, -1, 5] = 0
        assert not contest.is_right(problem, tuple(wrong), arguments)


def test_the_overlapping_kernels_are_held_to_every_element():
    [problem] = overlap(tiny=True)
    arguments, result = contest.make_operands(problem, "cpu")
    contest.tc.compile(problem.source)(*arguments, out=result)
    assert contest.is_right(problem, result, arguments) and len(result.unique()) == 256
    result[5, 7] += 1
    assert not contest.is_right(problem, result, arguments)


@pytest.mark.parametrize(
    ("suite", "name", "peer"),
    [
        ("square", "int8 256", "_int_mm"),
        ("vocabulary", "331 as K", "cuBLAS"),
        ("decoder", "16 x 64 GELU", "eager"),
        ("decoder", "16 x 64 SwiGLU", "eager"),
        ("decoder", "1 x 64 residual", "eager"),
        ("fft2d", "half 120", "cuFFT"),
        ("fft1d", "3 x 6000", "cuFFT"),
        ("conv", "2x10 32>64 3x3/2 g2", "cuDNN"),
        ("conv", "2x10 32>64 3x3/2 g2 fused", "unfused"),
        ("gradients", "2x10 32>64 3x3/2 g2 data", "cuDNN"),
        ("gradients", "2x10 32>64 3x3/2 g2 weights", "cuDNN"),
        ("attention", "forward 2x72 d64 causal", "flash"),
        ("attention", "decode 2x300 d64", "flash"),
        ("elementwise", "bias_gelu bf16 5x200", "eager"),
        ("elementwise", "swiglu bf16 5x200", "eager"),
        ("transpose", "f16 2x72x40", "eager"),
        ("softmax", "f16 3x16411", "eager"),
        ("softmax", "log bf16 3x16411", "eager"),
        ("norm", "layer bf16 3x200", "eager"),
        ("norm", "RMS bf16 3x200", "eager"),
    ],
)
def test_a_peer_is_right_and_one_unwritten_element_is_not(monkeypatch, suite, name, peer):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)  # A peer sets it.
    [problem] = [each for each in SUITES[suite].problems(True) if each.name == name]
    arguments, memory = contest.make_operands(problem, "cpu")
    result = peers.MAKERS[peer](problem)(arguments, memory)
    assert result.shape == memory.shape and contest.is_right(problem, result, arguments)
    contest.poison(result[(-1,) * result.ndim])
    assert not contest.is_right(problem, result, arguments)


class HostClock:
    """Its replays repeat the calls, which can tell that they are being replayed."""

    is_replaying = False

    def record(self, work):
        work()

        def replay(count):
            self.is_replaying = True
            work()
            self.is_replaying = False
            return [1e-3] * count

        return replay

    def rest(self, seconds):
        pass


@pytest.fixture
def compete(monkeypatch):
    """compete(name) has that contender's graph leave the last copy's result unwritten."""
    problem, clock = Gemm("square", "", 16, 16, 16), HostClock()
    copies = [contest.make_operands(problem, "cpu") for _ in range(3)]

    def run(lazy):
        def multiply(name, a, b, out):
            is_skipped = name == lazy and clock.is_replaying and out is copies[-1][1]
            return out if is_skipped else torch.mm(a, b.T, out=out)

        monkeypatch.setitem(
            peers.MAKERS, "cuBLAS", lambda _: lambda x, d: multiply("cuBLAS", *x, d)
        )
        monkeypatch.setitem(peers.MAKERS, "Triton", lambda _: 1 / 0)
        ours, steps = {"tc": lambda a, b, out: multiply("tc", a, b, out)}, []
        figures = contest.compete(
            contest.Contest(problem, copies, clock, steps.append), ours, {}, ""
        )
        assert {step.name for step in steps if step.is_peer} == {"cuBLAS", "Triton"}
        return figures

    return run


def test_the_graph_that_is_timed_is_checked(compete):
    figures = compete(None)
    assert list(figures["times"]) == ["tc", "cuBLAS"]
    assert figures["absent"] == {"Triton": "ZeroDivisionError: division by zero"}

    figures = compete("cuBLAS")
    assert list(figures["times"]) == ["tc"]
    assert figures["absent"]["cuBLAS"] == "its result is wrong in the replay of its graph"

    with pytest.raises(FailedError, match="the result of tc is wrong in the replay"):
        compete("tc")


class HostCublasLt:
    """The real library keeps the descriptors, from which this multiplies in host memory."""

    def __init__(self):
        self.real = cublas_lt.library()

    def __getattr__(self, name):
        return getattr(self.real, name)

    def get(self, kind, handle, attribute, value):
        size, written = ctypes.c_size_t(ctypes.sizeof(value)), ctypes.c_size_t()
        getter = getattr(self.real, f"cublasLt{kind}GetAttribute")
        assert getter(handle, attribute, ctypes.byref(value), size, ctypes.byref(written)) == 0
        return value.value

    def matrix(self, address, layout):
        element = {3: ctypes.c_int8, 10: ctypes.c_int32}[
            self.get("MatrixLayout", layout, 0, ctypes.c_uint32())
        ]
        rows, columns, pitch = (
            self.get("MatrixLayout", layout, x, ctypes.c_int64()) for x in (2, 3, 4)
        )
        pointer = ctypes.cast(address, ctypes.POINTER(element))
        return np.ctypeslib.as_array(pointer, (columns, pitch)).T[:rows]

    def cublasLtCreate(self, handle):
        return 0

    def cublasLtMatmulAlgoGetHeuristic(self, *arguments):
        *_, preference, _, choice, found = arguments
        self.workspace = self.get("MatmulPreference", preference, 1, ctypes.c_uint64())
        self.choice, found._obj.value = choice, 1
        return 0

    def cublasLtMatmul(self, handle, operation, alpha, *arguments):
        a, a_layout, b, b_layout, beta, _, _, d, d_layout, choice, _, size, _ = arguments
        assert choice is self.choice and size.value == self.workspace > 0 and beta._obj.value == 0
        left, right = (
            x.T if self.get("MatmulDesc", operation, attribute, ctypes.c_int32()) == 1 else x
            for x, attribute in [(self.matrix(a, a_layout), 3), (self.matrix(b, b_layout), 4)]
        )
        self.matrix(d, d_layout)[:] = alpha._obj.value * left.astype("i4") @ right
        return 0


def test_the_int8_peer_describes_its_gemm_to_cublas_lt(monkeypatch):
    library = HostCublasLt()
    monkeypatch.setattr(cublas_lt, "library", lambda: library)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0))
    problem = Gemm("square", "", 16, 32, 48, format_name="int8")
    arguments, memory = contest.make_operands(problem, "cpu")
    result = cublas_lt.Int8Gemm(16, 32, 48, "cpu")(arguments, memory)
    assert contest.is_right(problem, result, arguments)
