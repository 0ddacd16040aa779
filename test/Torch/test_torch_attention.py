"""Attention from PyTorch. Its error may be twice that of the unfused ops in the same dtype."""

from functools import partial

import pytest
import tc_mlir as tc
import torch
from tc_mlir.torch import Report, explain
from torch import nn
from torch.nn.functional import scaled_dot_product_attention as sdpa
from torch.testing import assert_close

from support.cuda_arrays import launches


def scores_of(q, k, mask=None, is_causal=False, scale=None, enable_gqa=False):
    k = k.repeat_interleave(q.shape[-3] // k.shape[-3], -3) if enable_gqa else k
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    if is_causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is None:
        return scores
    return scores.where(mask, -torch.inf) if mask.dtype == torch.bool else scores + mask.to(q.dtype)


def unfused(q, k, v, mask=None, **options):
    v = v.repeat_interleave(q.shape[-3] // v.shape[-3], -3) if options.get("enable_gqa") else v
    return scores_of(q, k, mask, **options).softmax(-1) @ v


def check(ours, reference, *inputs, gradients=True):
    """Compares the results, and their gradients for each input."""

    def run(function, inputs):
        leaves = [x.detach().requires_grad_(gradients) for x in inputs]
        out = function(*leaves)
        weights = torch.randn(out.shape, generator=torch.Generator().manual_seed(1))
        weights = weights.to(inputs_dtype).to(out.dtype)
        return [out, *(torch.autograd.grad(out, leaves, weights) if gradients else ())]

    inputs_dtype = inputs[0].dtype
    exact = run(reference, [x.double() for x in inputs])
    for got, theirs, wanted in zip(run(ours, inputs), run(reference, inputs), exact, strict=True):
        assert (got.shape, got.dtype) == (theirs.shape, theirs.dtype)
        assert (got - wanted).abs().max() <= 2 * (theirs - wanted).abs().max()


def operands(*shapes, dtype=torch.float16):
    shapes = shapes or ((2, 4, 20, 16), (2, 2, 37, 16), (2, 2, 37, 24))
    return [torch.randn(shape, dtype=dtype) for shape in shapes]


def compiled(function, **options):
    """It must have taken its attention."""
    report = Report()
    inner = torch.compile(
        function, backend="tc", fullgraph=True, options={"report": report}, **options
    )

    def call(*arguments):
        result = inner(*arguments)
        assert report.count("attention_forward")[0] and not report.reasons, report
        assert not any("softmax" in name or "attention" in name for name in report.left), report
        return result

    return call


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_the_operator(dtype):
    reference = partial(unfused, is_causal=True, enable_gqa=True)
    check(partial(torch.ops.tc.attention, causal=True), reference, *operands(dtype=dtype))


def test_its_options_reach_the_backward_pass():
    bias, distance = torch.randn(4, 1, 37).half(), torch.arange(37) - torch.arange(20)[:, None] - 17

    def reference(q, k, v):
        scores = 3 * (scores_of(q, k, scale=0.5, enable_gqa=True) / 3).tanh() + bias
        scores = scores.where((distance >= -9) & (distance <= 0), -torch.inf)
        return scores.softmax(-1) @ v.repeat_interleave(2, 1)

    options = {"causal": "lower_right", "scale": 0.5, "window": 9, "softcap": 3}
    check(lambda *qkv: torch.ops.tc.attention(*qkv, bias, **options), reference, *operands())


def test_a_packed_projection_and_a_gradient_of_zero_strides():
    def attend(function, packed):
        return function(*packed.permute(2, 0, 3, 1, 4))

    [packed] = operands((2, 20, 3, 2, 16))
    before = len(launches())
    assert attend(torch.ops.tc.attention, packed).transpose(1, 2).is_contiguous()
    assert len(launches()) == before + 1
    gradients = []
    for function, x in [
        (torch.ops.tc.attention, packed),
        (unfused, packed),
        (unfused, packed.double()),
    ]:
        x = x.detach().requires_grad_()
        attend(function, x).sum().backward()
        gradients.append(x.grad)
    ours, theirs, exact = gradients
    assert (ours - exact).abs().max() <= 2 * (theirs - exact).abs().max()


def test_the_log_sum_exp_has_a_gradient():
    def ours(*qkv):
        out, lse = torch.ops.tc.attention_forward(*qkv)
        return out * lse[..., None].to(out.dtype)

    def reference(q, k, v):
        lse = scores_of(q, k, enable_gqa=True).logsumexp(-1, keepdim=True)
        return unfused(q, k, v, enable_gqa=True) * lse

    check(ours, reference, *operands())


def test_only_the_wanted_gradients_are_computed():
    counts = []
    for wanted in ("qkv", "v"):
        q, k, v = (
            x.requires_grad_(name in wanted) for name, x in zip("qkv", operands(), strict=True)
        )
        out, before = torch.ops.tc.attention(q, k, v), len(launches())
        out.backward(torch.ones_like(out))
        counts.append(sum(launch["mma_flops"] for launch in launches()[before:]))
    assert 0 < 2 * counts[1] < counts[0]


def test_what_has_no_gradient_says_so():
    q, k, v = operands()
    q.requires_grad_()
    with pytest.raises(NotImplementedError, match="mask"):
        torch.ops.tc.attention(q, k, v, torch.zeros(37, requires_grad=True)).sum().backward()
    with pytest.raises(NotImplementedError, match="kv_lengths"):
        torch.ops.tc.attention(q, k, v, kv_lengths=torch.tensor([5, 9])).sum().backward()


def test_the_fake_implementations():
    q, k, v = (x.requires_grad_() for x in operands())
    torch.library.opcheck(torch.ops.tc.attention_forward.default, (q, k, v))


def test_a_score_mod_in_pytorch():
    model = nn.Module()
    model.slopes, table = torch.rand(4), torch.randn(4, 64)

    def score_mod(score, b, h, i, j):
        score = torch.tanh(score) * 2 - model.slopes[h] * (i - j).abs() + table[h][j - i]
        return torch.where(i + 20 >= j, score.clamp(min=-9), -torch.inf)

    def reference(q, k, v):
        scores, (_, h, i, j) = scores_of(q, k, enable_gqa=True), places
        scores = torch.tanh(scores) * 2 - model.slopes[h] * (i - j).abs() + table[h, j - i]
        scores = torch.where(i + 20 >= j, scores.clamp(min=-9), -torch.inf)
        return scores.to(q.dtype).softmax(-1) @ v.repeat_interleave(2, 1)

    places = torch.meshgrid(*map(torch.arange, (2, 4, 20, 37)), indexing="ij")
    check(partial(tc.attention, score_mod=score_mod), reference, *operands(), gradients=False)


def test_the_methods_of_a_score_mod():
    def score_mod(score, b, h, i, j):
        steps = ((i - j) / 4).long() >> 1
        score = score + steps.to(score.dtype) / 4 + steps.to(torch.int32).sign() + steps.bool()
        return score.masked_fill(j > i + 20, -torch.inf) + h.masked_fill(j > 9, 2.5)

    def reference(q, k, v):
        places = torch.meshgrid(*map(torch.arange, (2, 4, 20, 37)), indexing="ij")
        scores = score_mod(scores_of(q, k, enable_gqa=True), *places)
        return scores.softmax(-1) @ v.repeat_interleave(2, 1)

    check(partial(tc.attention, score_mod=score_mod), reference, *operands(), gradients=False)


def test_a_score_mod_has_no_gradient():
    slopes = nn.Parameter(torch.ones(4))
    with pytest.raises(ValueError, match=r"has no backward pass; use torch\.no_grad"):
        tc.attention(*operands(), score_mod=lambda s, b, h, i, j: s + slopes[h])


@pytest.mark.parametrize(
    ("shapes", "mask", "options"),
    [
        ((), None, {"is_causal": True, "enable_gqa": True}),
        (((2, 2, 20, 16), (1, 1, 37, 16), (1, 1, 37, 16)), (2, 1, 1, 37), {"scale": 0.5}),
        (((20, 16),) * 3, None, {}),
        (((3, 20, 16),) * 3, (3, 20, 20), {}),
        (((4, 20, 16), (2, 9, 16), (2, 9, 16)), None, {"enable_gqa": True}),
        (((2, 3, 2, 9, 16), (3, 2, 20, 16), (3, 2, 20, 16)), (2, 1, 1, 9, 20), {}),
    ],
    ids=["causal", "broadcast", "2D", "3D", "3D in groups", "5D"],
)
def test_compiled(shapes, mask, options):
    masks = [] if mask is None else [torch.rand(mask) < 0.8]
    ours = compiled(lambda *qkv: sdpa(*qkv, *masks, **options))
    check(ours, lambda *qkv: unfused(*qkv, *masks, **options), *operands(*shapes))


@pytest.mark.parametrize("width", [16, 24], ids=["flash", "math"])
def test_the_result_has_eager_strides(width):
    q, k, v = (x.transpose(1, 2) for x in operands(*[(2, 9, 2, 16)] * 2, (2, 9, 2, width)))
    with torch.inference_mode():
        ours = compiled(lambda *qkv: sdpa(*qkv))(q, k, v)
    assert_close(ours, sdpa(q, k, v), check_stride=True, rtol=2e-3, atol=2e-3)


def after_a_store(q, k, v, cache):
    cache[:, :, 3:4] = k[:, :, :1]
    return sdpa(q, cache[:, :, :4], cache[:, :, :4])


def after_an_index_copy(q, k, v, cache):
    cache.index_copy_(2, torch.tensor([3]), k[:, :, :1])
    return sdpa(q, cache[:, :, :4], v[:, :, :4])


def after_an_update_of_the_bases(q, k, v, cache):
    x = q + 1
    view, mask = x.transpose(0, 1), cache[..., :9]
    x.mul_(2)
    cache.neg_()
    return sdpa(view, k, v, attn_mask=mask)


@pytest.mark.parametrize(
    "function", [after_a_store, after_an_index_copy, after_an_update_of_the_bases]
)
def test_views_of_updated_tensors(function):
    ours = operands(*[(2, 2, 9, 16)] * 4, dtype=torch.float32)
    theirs = [x.clone() for x in ours]
    assert_close(compiled(function)(*ours), function(*theirs))
    assert_close(ours, theirs, rtol=0, atol=0)


def test_autocast_and_a_float_mask():
    bias = torch.randn(20, 37).bfloat16().float()

    def attend(*qkv):
        with torch.autocast("cpu", torch.bfloat16):
            return sdpa(*(x.float() for x in qkv), bias, enable_gqa=True)

    reference = partial(unfused, mask=bias, enable_gqa=True)
    check(compiled(attend), reference, *operands(dtype=torch.bfloat16))


def test_dynamic_shapes_make_one_graph():
    attend = compiled(lambda *qkv: sdpa(*qkv, is_causal=True), dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for length in (9, 21):
            check(attend, partial(unfused, is_causal=True), *operands(*[(2, 3, length, 16)] * 3))


def test_within_a_module_of_pytorch():
    layer, x = nn.MultiheadAttention(32, 2), torch.randn(9, 2, 32)

    def attend(x):
        return layer(x, x, x, need_weights=False)[0]

    assert_close(compiled(attend)(x), attend(x))


@pytest.mark.parametrize(
    ("depth", "dtype", "options", "reason"),
    [
        (8, torch.float32, {"dropout_p": 0.5}, "it has dropout"),
        (8, torch.float32, {"attn_mask": torch.zeros(5, 5, requires_grad=True)}, "its mask needs"),
        (264, torch.float32, {}, "its head size is above 256"),
        (8, torch.float64, {}, "it is in torch.float64"),
    ],
)
def test_what_is_left_to_pytorch(depth, dtype, options, reason):
    qkv = operands(*[(1, 2, 5, depth)] * 3, dtype=dtype)
    report = explain(lambda *qkv: sdpa(*qkv, **options), *qkv)
    assert report.count("attention_forward") == (0, 0)
    assert f"scaled_dot_product_attention is left to PyTorch, as {reason}" in str(report)


def test_other_backends_keep_their_attention():
    qkv, graphs = operands(*[(1, 2, 5, 8)] * 3), []
    explain(lambda *qkv: sdpa(*qkv), *qkv)
    record = torch._dynamo.backends.common.aot_autograd(
        fw_compiler=lambda module, _: graphs.append(module.code) or module
    )
    torch.compile(lambda *qkv: sdpa(*qkv), backend=record)(*qkv)
    assert "flash_attention" in graphs[0] and "tc." not in graphs[0]
