"""Attention as models write it, exported by torch-mlir, against PyTorch."""

import pytest
import torch
from torch.nn import functional
from torch_mlir import fx

from support import tools

LENGTH, HEADS, KV_HEADS, DEPTH = 72, 4, 2, 16
TRIANGLE = torch.ones(1, 1, 80, 80, dtype=torch.bool).tril()
BAND = torch.full((LENGTH, LENGTH), -torch.inf).masked_fill(
    TRIANGLE[0, 0, :LENGTH, :LENGTH].triu(-9), 0
)


def repeat_kv(x):
    batch, heads, length, depth = x.shape
    repeated = x[:, :, None].expand(batch, heads, HEADS // heads, length, depth)
    return repeated.reshape(batch, HEADS, length, depth)


def llama(model, q, k, v):
    length = q.shape[2]
    mask = torch.full((length, length), torch.finfo(q.dtype).min, dtype=q.dtype).triu(1)
    scores = q @ k.transpose(2, 3) * 0.25 + mask
    return scores.softmax(-1, dtype=torch.promote_types(q.dtype, torch.float32)).to(q.dtype) @ v


def gpt2(model, q, k, v):
    scores = q @ k.transpose(2, 3) / torch.full([], 4.0, dtype=q.dtype)
    least = torch.full([], torch.finfo(q.dtype).min, dtype=q.dtype)
    return torch.where(model.triangle[:, :, :LENGTH, :LENGTH], scores, least).softmax(-1) @ v


def sliding(model, q, k, v):
    return (q * 0.25 @ k.transpose(2, 3) + model.band.to(q.dtype)).softmax(-1) @ v


def guarded(model, q, k, v):
    """Row 0 is fully masked."""
    keep = torch.ones(LENGTH, LENGTH, dtype=torch.bool).tril(-1)
    scores = (q @ k.transpose(2, 3) / 4).masked_fill(~keep, -torch.inf)
    return scores.softmax(-1).masked_fill(~keep, 0) @ v


def gemma(model, q, k, v):
    scores = torch.tanh(q @ k.transpose(2, 3) / 20) * 5
    return (scores + model.slopes.to(q.dtype) * torch.arange(LENGTH).to(q.dtype)).softmax(-1) @ v


def sdpa(model, q, k, v):
    """Row 0 is fully masked."""
    keep = torch.ones(LENGTH, LENGTH, dtype=torch.bool).tril(-1)
    return functional.scaled_dot_product_attention(q, k, v, keep)


class Layer(torch.nn.Module):
    """From a packed projection to the joined heads."""

    def __init__(self, attend):
        super().__init__()
        self.attend = attend
        self.register_buffer("triangle", TRIANGLE)
        self.register_buffer("band", BAND)
        self.register_buffer("slopes", 2.0 ** -torch.arange(5.0, 5 + HEADS).view(-1, 1, 1))

    def forward(self, x):
        q, k, v = x.transpose(1, 2).split([HEADS, KV_HEADS, KV_HEADS], 1)
        return self.attend(self, q, repeat_kv(k), repeat_kv(v)).transpose(1, 2).flatten(2)


def run(attend, dtype, dynamic=None, length=LENGTH):
    """The text of the lowered groups, once one launch is found to give PyTorch's result."""
    layer, x = Layer(attend), torch.randn(2, length, HEADS + 2 * KV_HEADS, DEPTH, dtype=dtype)
    exported = torch.export.export(layer, (x,), dynamic_shapes=[dynamic])
    source = str(fx.export_and_import(exported, output_type="linalg-on-tensors"))
    done = tools.run(source, "sm_90a", [x.double().numpy()])
    exact = layer(x.double())
    ours, theirs = ((each - exact).norm() for each in (torch.tensor(done.results[0]), layer(x)))
    assert ours <= (2 if dtype == torch.float32 else 1) * theirs
    assert len(done.launches) == 1
    return tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tc explain=false")


@pytest.mark.parametrize(
    ("attend", "dtype"),
    [
        (llama, torch.bfloat16),
        (gpt2, torch.float16),
        (sliding, torch.float16),
        (guarded, torch.float16),
        (sdpa, torch.float32),
    ],
)
def test_no_mask_is_stored(attend, dtype):
    groups = run(attend, dtype)
    assert "tc.table" not in groups and "memref.alloc" not in groups


def test_a_capped_score_with_a_bias_for_each_head():
    run(gemma, torch.float16)


def test_few_queries_of_grouped_heads_take_no_copy():
    run(llama, torch.float16, length=8)


@pytest.mark.parametrize("dims", [[1], [0, 1]], ids=["length", "batch and length"])
def test_dynamic_sizes(dims):
    run(llama, torch.float16, {dim: torch.export.Dim(f"size{dim}", max=4096) for dim in dims})
