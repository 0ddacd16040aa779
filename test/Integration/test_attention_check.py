"""tc-run --check accepts the attention kernels. CheckTest.cpp shows what it rejects."""

import numpy as np
import pytest
from test_imported_attention import Model

from support import tools
from support.attention import ALIBI, PREFIX, SWISH, Attention

RANDOM = np.random.default_rng(0)
SMALL = {"heads": 4, "kv_heads": 2, "queries": 70, "keys": 150, "depth": 32, "width": 48}
OPTIONS = {
    "plain": {"element": "bf16", "batch": 2, "dynamic": "bqk"},
    "causal": {"causal": "upper_left", "softcap": 2.0},
    "window": {"causal": "lower_right", "window": (20, -1), "score": ALIBI, "element": "bf16"},
    "empty rows": {"mask": RANDOM.random((4, 70, 1)) < 0.8, "score": PREFIX},
    "bias": {"mask": RANDOM.standard_normal((1, 150), np.float32), "score": SWISH},
    "least bias": {"mask": np.finfo(np.float32).min * np.tri(70, 150, -9, np.float32)[::-1]},
    "f32": {"element": "f32", "window": (9, 30), "scale": -0.3},
    "tf32": {"element": "f32", "attributes": ['precision = "tf32"']},
}


def check(source, chip, *flags):
    return tools.call("tc-run", source, "--device=emulator", f"--chip={chip}", "--check", *flags)


@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
@pytest.mark.parametrize(("index", "name"), list(enumerate(OPTIONS)))
def test_options(index, name, backward):
    chip = ("sm_80", "sm_90a")[(index + backward) % 2]
    Attention(**SMALL, **OPTIONS[name]).run(chip, "--check", "--exact", backward=backward)


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_repeated_tokens_whose_weights_round_alike(element):
    problem = Attention(queries=16, keys=2048, element=element)
    for name in "kv":
        problem.arrays[name] = np.tile(problem.get(name)[:, :, :2], (1, 1, 1024, 1))
    problem.run("sm_80", "--check", "--exact")


@pytest.mark.parametrize(
    ("score", "element", "precision"),
    [
        ("none", "f16", "f32"),
        ("causal_by_least", "f16", "f32"),
        ("padded_and_causal", "bf16", "f32"),
        ("capped", "f32", "tf32"),
    ],
)
def test_several_ops_that_become_one_kernel(score, element, precision):
    model = Model(score, element=element, attributes=f', precision = "{precision}"')
    source = str(model).replace("%p, %v :", f'%p, %v {{precision = "{precision}"}} :')
    # The factor of Q joins the scale, and is no longer rounded.
    scaling = """%c = arith.constant dense<0.7> : !q
        %scaled = arith.mulf %q, %c : !q
        %r = tc.matmul %scaled,"""
    run = tools.run(source.replace("%r = tc.matmul %q,", scaling), "sm_90a", [], "--check")
    assert len(run.launches) == 1


@pytest.mark.parametrize(
    ("element", "precision"), [("f16", "f32"), ("bf16", "f32"), ("f32", "tf32"), ("f32", "f32")]
)
def test_error(element, precision):
    """Prints a row of the table in docs/numerics.md."""
    attributes = [f'precision = "{precision}"']
    problem = Attention(queries=128, keys=1024, element=element, attributes=attributes)

    def measure(results, exact):
        pairs = zip(results, exact, strict=True)
        return max(np.linalg.norm(x.astype(float) - y) / np.linalg.norm(y) for x, y in pairs)

    for backward, count in ((False, 1), (True, 3)):
        exact, unfused = (problem.compute(backward, each)[:count] for each in (False, True))
        ours = measure(problem.run("sm_90a", "--exact", backward=backward).results[:count], exact)
        theirs = measure(unfused, exact)
        print(f"{element}, {precision=}, {backward=}: {ours:.1e}, and unfused {theirs:.1e}")
        assert ours <= (2.0**-10 if precision == "tf32" else 2 * theirs)


def test_huge_scores():
    Attention(**SMALL, scale=1e4).run("sm_90a", "--check")


def test_what_lies_past_a_length_or_outside_the_pool():
    problem = Attention(4, 4, 2, 3, 192, lengths=[-5, 70, 130, 999], page_size=64)
    pages = problem.get("pages")
    problem.get("v")[pages[1, 1], :, 6:] = problem.get("k")[pages[1, 2]] = np.nan
    pages[2, 0], pages[3, 1] = -1, problem.count_pages()
    problem.run("sm_90a", "--check")


@pytest.mark.parametrize("page_size", [0, 64])
def test_random_lengths_and_pages_lie_in_the_cache(page_size, tmp_path):
    problem = Attention(6, 4, 1, 1, 512, causal="lower_right", lengths=[], page_size=page_size)
    paths = [tmp_path / "o.npy", tmp_path / "lse.npy"]
    check(problem.source(lse=True), "sm_80", *(f"--output=@{path}" for path in paths))
    output, lse = map(np.load, paths)
    assert np.abs(output).max(-1).min() > 0
    # A score is about standard normal, so this estimates each length.
    lengths = np.exp(lse - 0.5).mean((1, 2))
    assert lengths.min() < 0.6 * lengths.max()


@pytest.mark.parametrize("score", [None, SWISH], ids=["plain", "region"])
def test_a_backward_op_on_random_results(score):
    heads, rows = "tensor<1x2x80x32xbf16>", "tensor<1x2x80xf32>"
    region = ""
    if score:
        region = f"""{{ ^bb0(%s: f32, %b: index, %h: index, %i: index, %j: index):
          {score.body}
          tc.yield %y : f32 }}"""
    source = f"""!h = {heads}
    func.func @f(%q: !h, %k: !h, %v: !h, %o: !h, %lse: {rows}, %do: !h) -> (!h, !h) {{
      %dq, %dk, %dv = tc.attention_backward %q, %k, %v, %o, %lse, %do
          : (!h, !h, !h, !h, {rows}, !h) -> (!h, !h, !h) {region}
      return %dq, %dk : !h, !h
    }}"""
    assert check(source, "sm_90a").count("matches the reference") == 2
