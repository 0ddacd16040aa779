"""Two matmuls around a softmax become one attention kernel, and give what they gave."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import tc_mlir as tc

from support import tools
from support.arrays import DTYPES

each_chip = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
CAUSAL = "%keep = arith.cmpi sle, %j, %i : index"
# Each is the body of a generic on a score %s, with the NumPy function of (s, i, j, bias).
SCORES = {
    "none": ("%t = arith.mulf %s, %one : !e", lambda s, i, j, bias: s),
    "causal": (
        f"{CAUSAL}\n%t = arith.select %keep, %s, %hidden : !e",
        lambda s, i, j, bias: np.where(j <= i, s, -np.inf),
    ),
    "strictly_causal": (
        "%keep = arith.cmpi slt, %j, %i : index\n%t = arith.select %keep, %s, %hidden : !e",
        lambda s, i, j, bias: np.where(j < i, s, -np.inf),
    ),
    # Row 0 keeps nothing, so it weighs all keys alike.
    "strictly_causal_by_least": (
        "%keep = arith.cmpi slt, %j, %i : index\n%t = arith.select %keep, %s, %least : !e",
        lambda s, i, j, bias: np.where(j < i, s, -65504),
    ),
    "causal_by_least": (
        f"""{CAUSAL}
        %term = arith.select %keep, %zero, %least : !e
        %t = arith.addf %s, %term : !e""",
        lambda s, i, j, bias: np.where(j <= i, s, -np.inf),
    ),
    "capped": ("%t = math.tanh %s : !e", lambda s, i, j, bias: np.tanh(s)),
    "biased": ("%t = arith.addf %s, %bias : !e", lambda s, i, j, bias: s + bias),
    "padded_and_causal": (
        f"""{CAUSAL}
        %sum = arith.addf %s, %bias : !e
        %t = arith.select %keep, %sum, %least : !e""",
        lambda s, i, j, bias: np.where(j <= i, s + bias, -65504),
    ),
}


@dataclass(frozen=True)
class Model:
    score: str = "none"
    batch: tuple[int, ...] = (2, 2)
    queries: int = 40
    keys: int = 72
    depth: int = 32
    element: str = "f16"
    dynamic: tuple[int, ...] = ()
    """The dimensions of the scores that have no static size."""
    attributes: str = ""
    returns_weights: bool = False

    def __str__(self):
        shape = [*self.batch, self.queries, self.keys]
        *batch, queries, keys = ("?" if d in self.dynamic else n for d, n in enumerate(shape))
        rank = len(shape)

        def tensor(*sizes):
            return f"tensor<{'x'.join(map(str, [*batch, *sizes]))}x!e>"

        dims = ", ".join(f"d{dim}" for dim in range(rank))
        hidden = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000"}[self.element]
        results = ("%o, %p", "!q, !s") if self.returns_weights else ("%o", "!q")
        return f"""!e = {self.element}
        !q = {tensor(queries, self.depth)}
        !k = {tensor(keys, self.depth)}
        !s = {tensor(queries, keys)}
        #all = affine_map<({dims}) -> ({dims})>
        func.func @f(%q: !q, %k: !k, %v: !k, %b: !s) -> ({results[1]}) {{
          %zero = arith.constant 0.0 : !e
          %one = arith.constant 1.0 : !e
          %least = arith.constant -65504.0 : !e
          %hidden = arith.constant {hidden} : !e
          %r = tc.matmul %q, %k {{transpose_b, alpha = 0.25 : f32 {self.attributes}}}
              : (!q, !k) -> !s
          %x = linalg.generic {{indexing_maps = [#all, #all],
                                iterator_types = {json.dumps(["parallel"] * rank)}}}
              ins(%b : !s) outs(%r : !s) {{
          ^bb0(%bias: !e, %s: !e):
            %i = linalg.index {rank - 2} : index
            %j = linalg.index {rank - 1} : index
            {SCORES[self.score][0]}
            linalg.yield %t : !e
          }} -> !s
          %p = linalg.softmax dimension({rank - 1}) ins(%x : !s) outs(%x : !s) -> !s
          %o = tc.matmul %p, %v : (!s, !k) -> !q
          return {results[0]} : {results[1]}
        }}"""

    def make_inputs(self):
        random = np.random.default_rng(0)
        sides = [(self.queries, self.depth), *[(self.keys, self.depth)] * 2]
        return [
            random.normal(size=(*self.batch, *each)).astype(DTYPES[self.element]).astype(float)
            for each in [*sides, (self.queries, self.keys)]
        ]

    def compute(self, q, k, v, bias):
        i, j = np.ogrid[: self.queries, : self.keys]
        x = SCORES[self.score][1](q @ k.swapaxes(-1, -2) / 4, i, j, bias)
        with np.errstate(invalid="ignore"):
            powers = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
        return powers / powers.sum(-1, keepdims=True) @ v

    def run(self, chip, inputs):
        return tools.run(str(self), chip, inputs, results=1 + self.returns_weights)


def is_fused(source, chip="sm_90a"):
    flag = f"--lower-to-tensorcore=chip={chip} stop-after=tc explain=false"
    return "tc.attend" in tools.call("tc-opt", str(source), flag)


def check(model, chip, inputs=None):
    """The one launch, whose error is no larger than that of separate kernels."""
    inputs = inputs or model.make_inputs()
    exact = model.compute(*inputs)
    fused, apart = (
        each.run(chip, inputs) for each in (model, replace(model, returns_weights=True))
    )
    assert len(fused.launches) == 1 < len(apart.launches)
    for run in (fused, apart):
        np.testing.assert_array_equal(np.isnan(run.results[0]), np.isnan(exact))
    ours, theirs = (np.nansum((run.results[0] - exact) ** 2) for run in (fused, apart))
    # In f32, both have the roundings of the same steps in another order.
    assert ours**0.5 <= theirs**0.5 * (1.25 if model.element == "f32" else 1)
    return fused.launches[0]


@each_chip
@pytest.mark.parametrize("score", SCORES)
def test_masks_and_score_functions(score, chip):
    check(Model(score), chip)


@pytest.mark.parametrize(
    "model",
    [
        Model("causal", batch=(), element="bf16"),
        Model("causal", batch=(3,), element="f32"),
        Model("biased", batch=(2, 1, 3), depth=20),
        Model("biased", queries=1),
        Model("causal_by_least", dynamic=(2, 3)),
        Model("biased", dynamic=(2, 3)),
    ],
    ids=["rank 2", "rank 3", "rank 5", "one query", "dynamic lengths", "dynamic bias"],
)
def test_shapes_and_types(model):
    check(model, "sm_90a")


@pytest.mark.parametrize("single", [None, 0, 1, 2], ids=["none", "q", "k", "v"])
def test_a_dynamic_batch_of_1_still_broadcasts(single):
    model = Model("causal", dynamic=(0,))
    inputs = model.make_inputs()
    if single is not None:
        inputs[single] = inputs[single][:1]
    run = model.run("sm_90a", inputs)
    np.testing.assert_allclose(run.results[0], model.compute(*inputs), atol=3e-3)
    assert len(run.launches) == 1


def test_one_key_gives_its_value():
    model = Model("causal", queries=3, keys=1)
    inputs = model.make_inputs()
    run = model.run("sm_90a", inputs)
    np.testing.assert_array_equal(run.results[0], inputs[2].repeat(3, -2))
    assert len(run.launches) == 1


def test_the_report_counts_both_products_at_the_sizes_of_a_call():
    model = Model(dynamic=(2, 3))
    inputs = [each.astype("f2") for each in model.make_inputs()]
    [launch] = tc.explain(tc.compile(str(model)), *inputs).launches
    assert launch.useful_flops == 4 * (2 * 2) * 40 * 72 * 32
    assert "linalg.softmax" in launch.ops


def test_no_keys_give_an_empty_sum():
    model = Model(keys=0, dynamic=(3,))
    assert is_fused(model)
    assert not model.run("sm_80", model.make_inputs()).results[0].any()


@each_chip
def test_the_least_float_absorbs_the_scores_of_a_padded_row(chip):
    model = Model("padded_and_causal")
    q, k, v, bias = model.make_inputs()
    bias[...] = 0
    bias[0, ..., :3] = -65504
    [result] = model.run(chip, [q, k, v, bias]).results
    # Rows 0 to 2 see only padding, and then take the keys after them too.
    np.testing.assert_allclose(result[0, :, 1], v[0].mean(-2), atol=1e-3)
    np.testing.assert_allclose(
        result[..., 3:, :], model.compute(q, k, v, bias)[..., 3:, :], atol=4e-3
    )


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_a_bias_that_is_not_finite_spoils_its_row_alone(poison):
    model = Model("biased")
    inputs = model.make_inputs()
    inputs[3][1, 0, 7] = poison
    check(model, "sm_90a", inputs)


@pytest.mark.parametrize("score", ["causal", "causal_by_least", "strictly_causal"])
def test_a_causal_mask_skips_tiles(score):
    def count(name):
        model = Model(name, batch=(1,), queries=1024, keys=1024, depth=16)
        return tools.run(str(model), "sm_80", [], "--random=integers").total("mma_flops")

    assert count(score) < 0.7 * count("none")


@pytest.mark.parametrize("chip", ["sm_70", "sm_75", "sm_86", "sm_90a"])
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_the_largest_heads_compile_wherever_their_matmuls_do(chip, element):
    model = Model("biased", queries=300, keys=300, depth=256, element=element)
    if element == "f32" and chip < "sm_80":
        with pytest.raises(tools.ToolError, match="has no Tensor Cores for"):
            is_fused(model, chip)
    else:
        assert is_fused(model, chip)


@pytest.mark.parametrize(
    "source",
    [
        Model(returns_weights=True),
        Model(depth=264),
        str(Model()).replace("x32x", "x?x"),
        Model(attributes=", schedule = #tc.schedule<stages = 2>"),
        str(Model()).replace("softmax dimension(3)", "softmax dimension(2)"),
        str(Model(queries=72)).replace("softmax dimension(3)", "softmax dimension(2)"),
        str(Model(queries=72)).replace("%p, %v :", "%p, %v {transpose_a} :"),
    ],
    ids=["other user", "wide", "dynamic head", "schedule", "columns", "square", "transposed"],
)
def test_what_stays_as_it_is(source):
    assert not is_fused(source)


def packed(tokens, heads, kv_heads, attention):
    """Q, K and V as PyTorch code takes them from one projection, and the joined heads."""
    total = heads + 2 * kv_heads

    def part(name, first, count):
        return f"""%{name} = tensor.extract_slice %t[0, {first}, 0, 0] [2, {count}, {tokens}, 16]
            [1, 1, 1, 1] : !t to tensor<2x{count}x{tokens}x16xf16>"""

    return f"""!x = tensor<2x{tokens}x{total * 16}xf16>
    !split = tensor<2x{tokens}x{total}x16xf16>
    !t = tensor<2x{total}x{tokens}x16xf16>
    !q = tensor<2x{heads}x{tokens}x16xf16>
    !k = tensor<2x{kv_heads}x{tokens}x16xf16>
    !joined = tensor<2x{tokens}x{heads}x16xf16>
    !y = tensor<2x{tokens}x{heads * 16}xf16>
    func.func @f(%x: !x) -> !y {{
      %split = tensor.expand_shape %x [[0], [1], [2, 3]] output_shape [2, {tokens}, {total}, 16]
          : !x into !split
      %empty = tensor.empty() : !t
      %t = linalg.transpose ins(%split : !split) outs(%empty : !t) permutation = [0, 2, 1, 3]
      {part("q", 0, heads)}
      {part("k", heads, kv_heads)}
      {part("v", heads + kv_heads, kv_heads)}
      {attention}
      %into = tensor.empty() : !joined
      %joined = linalg.transpose ins(%o : !q) outs(%into : !joined) permutation = [0, 2, 1, 3]
      %y = tensor.collapse_shape %joined [[0], [1], [2, 3]] : !joined into !y
      return %y : !y
    }}"""


@each_chip
@pytest.mark.parametrize(
    ("tokens", "heads", "kv_heads"), [(70, 3, 3), (70, 4, 2), (8, 4, 2), (1, 4, 2)]
)
def test_the_heads_of_a_packed_projection_are_read_in_place(tokens, heads, kv_heads, chip):
    attention = "%o = tc.attention %q, %k, %v {scale = 0.25} : (!q, !k, !k) -> !q"
    x = np.random.default_rng(0).normal(size=(2, tokens, heads + 2 * kv_heads, 16)).astype("f2")
    run = tools.run(packed(tokens, heads, kv_heads, attention), chip, [x.reshape(2, tokens, -1)])
    q, k, v = np.split(x.astype(float).swapaxes(1, 2), [heads, heads + kv_heads], 1)
    k, v = (each.repeat(heads // kv_heads, 1) for each in (k, v))
    exact = Model(queries=tokens, keys=tokens).compute(q, k, v, None)
    np.testing.assert_allclose(
        run.results[0], exact.swapaxes(1, 2).reshape(2, tokens, -1), atol=2e-3
    )
    assert len(run.launches) == 1
