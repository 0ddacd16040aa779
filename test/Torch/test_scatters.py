"""Scatters, and the gradients that are made of them."""

from contextlib import nullcontext

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from support.cuda_arrays import launches
from support.torch_compile import build, dynamic_at_once


def compare_gradients(function, x, *others, **options):
    compiled, report = build(function, **options)
    x.requires_grad_()
    ours, theirs = compiled(x, *others), function(x, *others)
    grad = torch.randn_like(theirs)
    assert_close(
        (ours, torch.autograd.grad(ours, x, grad)), (theirs, torch.autograd.grad(theirs, x, grad))
    )
    assert not report.left and not report.backward.left, report


@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize("shape", [(7,), (3, 43)])
def test_the_gradient_of_an_embedding(shape, is_dynamic):
    def embed(table, tokens):
        return functional.embedding(tokens, table, padding_idx=2)

    with dynamic_at_once() if is_dynamic else nullcontext():
        compare_gradients(
            embed, torch.randn(50, 24), torch.randint(9, shape) ** 2 % 50, dynamic=is_dynamic
        )


def test_a_wide_embedding_adds_in_the_order_of_its_tokens():
    """Nearly any other order would round these sums otherwise."""
    table, tokens = torch.zeros(600, 256, requires_grad=True), torch.randint(5, (100,)) * 100
    grad, expected = torch.randn(100, 256) * torch.rand(100, 1).mul(20).exp(), torch.zeros(600, 256)
    for token, row in zip(tokens, grad, strict=True):
        expected[token] += row
    build(functional.embedding)[0](tokens, table).backward(grad)
    assert torch.equal(table.grad, expected)


@pytest.mark.parametrize(
    "embed",
    [
        lambda table, tokens: table[tokens],
        lambda table, tokens: functional.embedding(tokens, table) * table[tokens // 2],
        lambda table, tokens: functional.embedding(tokens, table).sum(0, True) @ table.T,
    ],
    ids=["once", "twice", "tied weights"],
)
def test_the_work_of_an_embedding_gradient_is_about_linear(embed):
    def count_instructions(size):
        torch.compiler.reset()
        table, before = torch.zeros(size, 32, requires_grad=True), len(launches())
        build(embed)[0](table, torch.randint(size, (size,))).sum().backward()
        return sum(launch["warp_instructions"] for launch in launches()[before:])

    assert count_instructions(1024) < 6 * count_instructions(256)


def test_the_work_of_an_upsampling_gradient_is_about_linear():
    def count_instructions(rows):
        torch.compiler.reset()
        x, before = torch.zeros(1, 1, 32, rows, requires_grad=True), len(launches())
        upsample = build(lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear"))[0]
        upsample(x).sum().backward()
        return sum(launch["warp_instructions"] for launch in launches()[before:])

    assert count_instructions(256) < 6 * count_instructions(64)


GRADIENTS = {
    "nearest": lambda x: functional.interpolate(x, scale_factor=2),
    "bilinear": lambda x: functional.interpolate(x, (13, 5), mode="bilinear"),
    "linear": lambda x: functional.interpolate(x[0], scale_factor=1.5, mode="linear"),
    "replicate": lambda x: functional.pad(x, (2, 1, 0, 3), "replicate"),
    "adaptive average": lambda x: functional.adaptive_avg_pool2d(x, (4, 3)),
    "adaptive average, larger": lambda x: functional.adaptive_avg_pool2d(x, (14, 8)),
    "adaptive max": lambda x: functional.adaptive_max_pool2d(x, 2),
    "unfold": lambda x: functional.unfold(x, 2, stride=(1, 2)),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_the_gradient_of_a_resampling(name):
    compare_gradients(GRADIENTS[name], torch.randn(2, 3, 6, 8))


def test_the_gradient_of_an_upsampling_with_channels_last():
    x = torch.randn(2, 16, 5, 4).to(memory_format=torch.channels_last)
    compare_gradients(GRADIENTS["nearest"], x)


INDEXINGS = {
    "rows": lambda x, i: x[i - 2],
    "two dimensions apart": lambda x, i: x[i[:, :1], :, i[0]],
    "columns": lambda x, i: x.index_select(2, i[0]),
    "gather": lambda x, i: x.gather(1, i[:, :3, None].expand(-1, -1, 6)),
    "gather of whole rows": lambda x, i: x.gather(0, i.flatten()[:, None, None].expand(-1, 5, 6)),
}


@pytest.mark.parametrize("name", INDEXINGS)
def test_the_gradient_of_indexing(name):
    compare_gradients(INDEXINGS[name], torch.randn(4, 5, 6), torch.randint(4, (4, 10)))


def test_an_index_may_repeat_in_an_assignment():
    def clear(x, rows):
        return x.index_put((rows,), x.new_zeros(()))

    x, rows = torch.randn(8, 16), torch.tensor([1, 5, 1, -3])
    compiled, report = build(clear)
    assert torch.equal(compiled(x, rows), clear(x, rows)) and not report.left


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("index", [-1, 8, 1 << 32])
@pytest.mark.parametrize("function", [torch.index_add, torch.index_copy])
def test_a_bad_index_fails_the_call(function, index, count):
    indices = torch.tensor([index] + [0] * (count - 1))
    with pytest.raises(ValueError, match=r"an index .*is out of"):
        build(function)[0](torch.ones(8, 16), 0, indices, torch.ones(count, 16))
