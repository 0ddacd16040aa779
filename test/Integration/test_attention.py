"""tc.attention: the faults that users met elsewhere, and the work that its kernels do."""

import re

import numpy as np
import pytest

from support import tools
from support.attention import PREFIX, Attention, ScoreFunction, masking, peak
from support.programs import rounded, tensor_type

both_chips = pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
LEAST_F32 = float(np.finfo(np.float32).min)


def scheduled(fields):
    return [f"schedule = #tc.schedule<{fields}>"]


SMALL = scheduled("tile = [64, 32], warps = [4, 1], split = 1")


# Faults


@both_chips
@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("kind", [bool, float])
def test_fully_masked_rows_give_zeros(chip, kind, backward):
    keeps = np.ones((70, 100), bool)
    keeps[3] = keeps[64:] = False
    problem = Attention(queries=70, keys=100, attributes=SMALL)
    problem.mask = keeps if kind is bool else np.where(keeps, 0, -np.inf)
    first, second, *_ = problem.check(chip, backward=backward).results
    assert not first[0, 0, 3].any() and not first[0, 0, 64:].any()
    assert backward or second[0, 0, 3] == -np.inf


@both_chips
def test_empty_parts_of_split_keys(chip):
    problem = Attention(3, 4, 1, 1, 256, lengths=[0, 1, 70], attributes=scheduled("split = 8"))
    run = problem.check(chip)
    assert len(run.launches) == 2
    assert not run.results[0][0].any()


@both_chips
@pytest.mark.parametrize("page_size", [0, 16, 96])
def test_nan_in_unused_rows_of_a_cache(chip, page_size):
    lengths = [5, 130, 191]
    problem = Attention(3, 2, 1, 2, 192, causal="lower_right", lengths=lengths, page_size=page_size)
    for name in "kv":
        used = np.zeros(problem.get(name).shape, bool)
        for batch, length in enumerate(lengths):
            j = np.arange(length)
            page = problem.get("pages")[batch, j // page_size] if page_size else batch
            used[page, :, j % (page_size or 192)] = True
        problem.get(name)[~used] = np.nan
    assert np.isfinite(problem.check(chip).results[0]).all()


@both_chips
@pytest.mark.parametrize("dynamic", ["", "bk"])
def test_bad_lengths_and_pages_stay_in_bounds(chip, dynamic):
    """The emulator reports any access outside a tensor."""
    lengths = [-7, 2**31 - 1, -(2**31), 64]
    problem = Attention(4, 2, 1, 1, 64, lengths=lengths, page_size=16, dynamic=dynamic)
    problem.get("pages")[1] = [-1, 2**31 - 1, problem.count_pages(), -(2**31)]
    problem.get("pages")[3, 1] = 10**6
    problem.check(chip)


def test_pool_of_one_page():
    problem = Attention(queries=1, keys=32, page_size=16)
    problem.count_pages = lambda: 1
    problem.arrays["pages"] = np.array([[0, 1]])
    problem.check("sm_90a")


@both_chips
@pytest.mark.parametrize("backward", [False, True])
def test_least_float_in_a_mask(chip, backward):
    """It fills the first tiles of every row, and all of one row."""
    problem = Attention(queries=64, keys=128, element="bf16", attributes=SMALL)
    problem.mask = np.zeros((64, 128))
    problem.mask[:, :70] = problem.mask[9] = LEAST_F32
    # Such a row is an average, in f64 too. Unfused, bf16 would round the bias to -inf.
    exact = problem.compute(backward)
    for got, wanted in zip(problem.run(chip, backward=backward).results, exact, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=2**-7, atol=2**-7 * np.abs(exact[0]).max())


@pytest.mark.parametrize("split", [1, 2])
def test_one_key_gives_queries_no_gradient_in_f32(split):
    """dP cancels its row sum exactly, as in the unfused ops."""
    problem = Attention(queries=40, keys=200, element="f32", window=(0, 0))
    problem.attributes = [f"schedule = #tc.schedule<split = {split}>"]
    for_queries, _, for_values = problem.run("sm_80", backward=True).results
    assert for_values.any() and not for_queries.any()


def with_offsets(problem, **offsets):
    for name, offset in offsets.items():
        problem.arrays[name] = rounded(problem.get(name) + offset, problem.element)
    return problem


@pytest.mark.parametrize("in_keys", [0, 8])
@pytest.mark.parametrize(
    ("chip", "options"),
    [
        ("sm_90a", {"element": "bf16"}),
        ("sm_80", {"element": "f16", "causal": "lower_right", "heads": 2}),
        ("sm_90a", {"element": "f16", "softcap": 20.0, "attributes": scheduled("split = 2")}),
        ("sm_80", {"element": "bf16", "depth": 144}),
        ("sm_80", {"element": "f32"}),
    ],
    ids=["bf16", "causal", "split", "wide", "f32"],
)
def test_an_offset_in_the_values_costs_the_gradients_nothing(chip, options, in_keys):
    """It makes the rounding of O large, which shifts a whole row of dS the same way."""
    problem = Attention(queries=32, keys=512, **options)
    with_offsets(problem, k=in_keys, v=8).check(chip, backward=True)


@pytest.mark.parametrize("wanted", [["dq", "dk"], ["dk"]], ids=["both", "alone"])
def test_the_keys_gradient_takes_the_corrected_row_sums(wanted):
    """After a layer norm dO adds up to 0, so the unfused dP never sees the offset."""
    problem = with_offsets(Attention(queries=32, keys=32, element="bf16"), v=16)
    half = problem.get("do")[..., :32]
    problem.arrays["do"] = np.concatenate([half, -half], -1)
    types = ", ".join(["tensor<1x1x32x64xbf16>"] * len(wanted))
    source = re.sub(r"-> \(.*\) \{\n", f"-> ({types}) {{\n", problem.backward_source(), count=1)
    source = re.sub("return .*", f"return %{', %'.join(wanted)} : {types}", source)
    inputs = [problem.get(name) for name in ("q", "k", "v", "do")]
    got = tools.run(source, "sm_80", inputs, results=len(wanted)).results[-1]
    exact, unfused = (problem.compute(True, each)[1] for each in (False, True))
    assert peak(got - exact) <= 2 * peak(unfused - exact)


def run_backward(problem, output, lse, element, *flags):
    """The backward op alone, on an output in `element`."""
    q, k = (tensor_type(problem.get(name).shape, problem.element) for name in "qk")
    o, rows = tensor_type(output.shape, element), tensor_type(lse.shape, "f32")
    source = f"""!q = {q}
    !k = {k}
    func.func @f(%q: !q, %k: !k, %v: !k, %o: {o}, %lse: {rows}, %do: !q) -> (!q, !k, !k) {{
      %d:3 = tc.attention_backward %q, %k, %v, %o, %lse, %do
          : (!q, !k, !k, {o}, {rows}, !q) -> (!q, !k, !k)
      return %d#0, %d#1, %d#2 : !q, !k, !k
    }}"""
    inputs = [*map(problem.get, "qkv"), rounded(output, element), lse, problem.get("do")]
    return tools.run(source, "sm_80", inputs, *flags, results=3)


def test_an_output_in_f32_spares_the_eighth_product():
    problem = with_offsets(Attention(queries=64, keys=128, element="bf16"), k=8, v=8)
    exact, unfused = (problem.compute(True, each)[0] for each in (False, True))
    for element, products in [("bf16", 8), ("f32", 7)]:
        run = run_backward(problem, *problem.compute(), element)
        assert run.total("mma_flops") == products * 2 * 64 * 128 * 64
        assert peak(run.results[0] - exact) <= 2 * peak(unfused - exact)


def test_backward_on_a_part_of_the_keys():
    """As in ring attention, O and the log-sum-exp are those of all keys."""
    whole = Attention(queries=32, keys=64)
    arrays = {x: whole.get(x)[:, :, :32] for x in ("q", "k", "v", "do")}
    half = Attention(queries=32, keys=32, arrays=arrays)
    results = run_backward(half, *whole.compute(), "f16", "--check").results
    for got, wanted in zip(results[1:], whole.compute(backward=True)[1:], strict=True):
        np.testing.assert_allclose(got, wanted[:, :, :32], atol=2**-9 * peak(wanted))


def test_a_row_sum_that_is_no_rounding_stays_in_f32():
    """The gradient of the log-sum-exp is that of V = 0 and dO · O = -1."""
    problem = Attention(queries=16, keys=32, depth=16, width=16, element="f32")
    q, k, (_, lse) = problem.get("q"), problem.get("k"), problem.compute()
    problem.arrays |= {"v": 0 * k, "do": np.ones_like(q)}
    got = run_backward(problem, np.full(q.shape, -1 / 16), lse, "f32", "--check").results[0]
    np.testing.assert_allclose(got, np.exp(q @ k.mT / 4 - lse[..., None]) @ k / 4, atol=1e-6)


def test_huge_scores_in_f32():
    """The kernel of dV must find the very scores whose maxima an earlier one found."""
    problem = Attention(queries=256, keys=32, element="f32", scale=1e9)
    got = problem.run("sm_80", "--exact", backward=True).results[2]
    np.testing.assert_allclose(got, problem.compute(backward=True)[2], atol=1e-5)


@both_chips
@pytest.mark.parametrize("name", "qkv")
def test_the_largest_f32_stays_finite(chip, name):
    """In bf16 it would round to an infinity."""
    problem = Attention(queries=16, keys=1 if name == "v" else 16, element="f32")
    # Powers of two leave the other operand of Q·Kᵀ all of its bits.
    other = {"q": "k", "k": "q"}.get(name)
    problem.get(name)[..., 0] = np.finfo(np.float32).max * np.sign(problem.get(name)[..., 0])
    if other:
        problem.get(other)[..., 0] = 2.0**-124 * np.sign(problem.get(other)[..., 0])
    output, _ = problem.run(chip).results
    np.testing.assert_allclose(output, problem.compute()[0], rtol=2**-23, atol=1e-5)


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
def test_a_value_that_is_not_finite_reaches_its_column_in_f32(special):
    problem = Attention(queries=16, keys=32, element="f32")
    problem.get("v")[..., 5, 3] = special
    output, _ = problem.run("sm_80").results
    np.testing.assert_allclose(output, problem.compute()[0], atol=1e-6)


def test_least_f64_in_a_mask_stays_finite():
    mask = np.zeros((16, 32))
    mask[:, :8] = mask[3] = np.finfo(np.float64).min
    mask[5] = -np.inf
    problem = Attention(queries=16, keys=32, mask=mask, mask_element="f64")
    output, _ = problem.run("sm_80", "--check").results
    np.testing.assert_allclose(output, problem.compute()[0], atol=1e-3)


@both_chips
def test_least_float_over_uneven_parts(chip):
    """Each part then weighs as much as it has keys, which its log-sum-exp would lose."""
    schedule = scheduled("tile = [64, 32], warps = [4, 1], split = 2")
    problem = Attention(queries=1, keys=65, mask=np.full((1, 65), LEAST_F32), attributes=schedule)
    output, _ = problem.run(chip).results
    np.testing.assert_allclose(output, problem.get("v").mean(2, keepdims=True), atol=2**-11)


@both_chips
def test_infinite_slope_of_a_hidden_score(chip):
    def distance(i, j):
        return np.where(j <= i, i - j + 1, 1)

    decay = ScoreFunction(
        """%one = arith.constant 1 : index
        %back = arith.subi %i, %j : index
        %count = arith.addi %back, %one : index
        %narrow = arith.index_cast %count : index to i32
        %far = arith.sitofp %narrow : i32 to f32
        %y = arith.divf %s, %far : f32""",
        lambda s, b, h, i, j: s / distance(i, j),
        lambda s, b, h, i, j: 1 / distance(i, j),
    )
    Attention(queries=40, keys=40, causal="upper_left", score=decay).check(chip, backward=True)


@both_chips
@pytest.mark.parametrize("size", [1e4, 1e9, 1e15])
def test_huge_scores(chip, size):
    problem = Attention(queries=64, keys=96, element="bf16", scale=0.3, attributes=SMALL)
    for name in "qk":
        problem.arrays[name] = rounded(problem.get(name) * size, "bf16")
    # Each row takes the one value with the largest score.
    output, lse = problem.run(chip).results
    wanted = problem.compute()
    np.testing.assert_array_equal(output, wanted[0])
    np.testing.assert_allclose(lse, wanted[1], rtol=1e-5)
    np.testing.assert_allclose(
        problem.run(chip, backward=True).results[2],
        problem.compute(backward=True)[2],
        rtol=2**-7,
        atol=1e-5,
    )


def test_log_sum_exp_merges_two_halves():
    whole = Attention(queries=16, keys=128, element="f32")
    halves = []
    for part in (slice(0, 64), slice(64, 128)):
        arrays = {"q": whole.get("q"), **{x: whole.get(x)[:, :, part] for x in "kv"}}
        half = Attention(queries=16, keys=64, element="f32", arrays=arrays)
        halves.append(half.run("sm_80").results)
    total = np.logaddexp(halves[0][1], halves[1][1])
    merged = sum(output * np.exp(lse - total)[..., None] for output, lse in halves)
    np.testing.assert_allclose(merged, whole.compute()[0], atol=1e-5)


@both_chips
def test_backward_honours_all_strides(chip):
    """The log-sum-exp is a slice, the output is transposed, and dO is one number."""
    problem = Attention(heads=2, kv_heads=2, queries=40, keys=40, depth=32, width=32)
    problem.arrays["do"] = np.ones((1, 2, 40, 32))
    source = """!x = tensor<1x2x40x32xf16>
    func.func @f(%q: !x, %k: !x, %v: !x, %ot: tensor<1x32x2x40xf16>, %wide: tensor<1x2x120xf32>,
                 %one: tensor<f16>) -> (!x, !x, !x) {
      %e = tensor.empty() : !x
      %o = linalg.transpose ins(%ot : tensor<1x32x2x40xf16>) outs(%e : !x)
          permutation = [0, 2, 3, 1]
      %lse = tensor.extract_slice %wide[0, 0, 1] [1, 2, 40] [1, 1, 3]
          : tensor<1x2x120xf32> to tensor<1x2x40xf32>
      %do = linalg.broadcast ins(%one : tensor<f16>) outs(%e : !x) dimensions = [0, 1, 2, 3]
      %d:3 = tc.attention_backward %q, %k, %v, %o, %lse, %do
          : (!x, !x, !x, !x, tensor<1x2x40xf32>, !x) -> (!x, !x, !x)
      return %d#0, %d#1, %d#2 : !x, !x, !x
    }"""
    output, lse = problem.compute()
    wide = np.full((1, 2, 120), np.nan)
    wide[..., 1::3] = lse
    inputs = [*map(problem.get, "qkv"), output.transpose(0, 3, 1, 2), wide, np.array(1.0)]
    results = tools.run(source, chip, inputs, results=3).results
    for got, wanted in zip(results, problem.compute(backward=True), strict=True):
        np.testing.assert_allclose(got, wanted, atol=2**-9 * np.abs(wanted).max())


@both_chips
def test_packed_projection_and_transposed_output_take_no_copy(chip):
    problem = Attention(2, 4, 2, 100, 100, causal="upper_left")
    packed = "tensor<2x100x8x64xf16>"
    lines = []
    for name, first, heads in [("q", 0, 4), ("k", 4, 2), ("v", 6, 2)]:
        cut, own = f"tensor<2x100x{heads}x64xf16>", f"tensor<2x{heads}x100x64xf16>"
        lines.append(f"""
      %{name}0 = tensor.extract_slice %x[0, 0, {first}, 0] [2, 100, {heads}, 64] [1, 1, 1, 1]
          : {packed} to {cut}
      %{name}1 = tensor.empty() : {own}
      %{name} = linalg.transpose ins(%{name}0 : {cut}) outs(%{name}1 : {own})
          permutation = [0, 2, 1, 3]""")
    source = f"""!q = tensor<2x4x100x64xf16>
    !k = tensor<2x2x100x64xf16>
    !y = tensor<2x100x4x64xf16>
    func.func @f(%x: {packed}) -> !y {{ {"".join(lines)}
      %o = tc.attention %q, %k, %v {{causal = "upper_left"}} : (!q, !k, !k) -> !q
      %e = tensor.empty() : !y
      %y = linalg.transpose ins(%o : !q) outs(%e : !y) permutation = [0, 2, 1, 3]
      return %y : !y
    }}"""
    x = np.concatenate([problem.get(name) for name in "qkv"], 1).swapaxes(1, 2)
    run = tools.run(source, chip, [x])
    assert len(run.launches) == 1
    np.testing.assert_allclose(run.results[0].swapaxes(1, 2), problem.compute()[0], atol=2e-3)


@pytest.mark.parametrize("kv_heads", [4, 2])
def test_training_on_heads_that_follow_the_length_takes_no_copy(kv_heads):
    problem = Attention(2, 4, kv_heads, 70, 70, causal="upper_left")

    def swap(name, heads, back=False):
        old, new = f"tensor<2x70x{heads}x64xf16>", f"tensor<2x{heads}x70x64xf16>"
        old, new = (new, old) if back else (old, new)
        return f"""%{name}e = tensor.empty() : {new}
      %{name}t = linalg.transpose ins(%{name} : {old}) outs(%{name}e : {new})
          permutation = [0, 2, 1, 3]"""

    heads = {"q": 4, "k": kv_heads, "v": kv_heads, "do": 4}
    results = {"o": 4, "dq": 4, "dk": kv_heads, "dv": kv_heads}
    source = f"""!q = tensor<2x4x70x64xf16>
    !k = tensor<2x{kv_heads}x70x64xf16>
    !l = tensor<2x4x70xf32>
    !x = tensor<2x70x4x64xf16>
    !y = tensor<2x70x{kv_heads}x64xf16>
    func.func @f(%q: !x, %k: !y, %v: !y, %do: !x) -> (!x, !x, !y, !y) {{
      {" ".join(swap(*each) for each in heads.items())}
      %o, %lse = tc.attention %qt, %kt, %vt {{causal = "upper_left"}} : (!q, !k, !k) -> (!q, !l)
      {swap("o", 4, back=True)}
      {swap("ot", 4)}
      %dq, %dk, %dv = tc.attention_backward %qt, %kt, %vt, %ott, %lse, %dot
          {{causal = "upper_left"}} : (!q, !k, !k, !q, !l, !q) -> (!q, !k, !k)
      {" ".join(swap(name, results[name], back=True) for name in ("dq", "dk", "dv"))}
      return %ot, %dqt, %dkt, %dvt : !x, !x, !y, !y
    }}"""
    run = tools.run(source, "sm_90a", [problem.get(x).swapaxes(1, 2) for x in heads], results=4)
    assert len(run.launches) == 4
    exact = [problem.compute()[0], *problem.compute(backward=True)]
    for got, wanted in zip(run.results, exact, strict=True):
        np.testing.assert_allclose(got.swapaxes(1, 2), wanted, atol=2**-9 * np.abs(wanted).max())


def test_fp8_is_refused():
    """Its sums would lose the recall of a long context."""
    with pytest.raises(tools.ToolError, match="needs Q in f16, bf16 or f32"):
        tools.compile_ptx(Attention(element="f8E4M3FN").source(), "sm_90a")


# Shapes and chips


@both_chips
@pytest.mark.parametrize("dynamic", ["", "bqk"])
@pytest.mark.parametrize("sizes", [{"keys": 0}, {"queries": 0}, {"batch": 0}], ids=str)
def test_empty(chip, sizes, dynamic):
    sizes = {"heads": 2, "queries": 3, "keys": 3, "depth": 16, "width": 16} | sizes
    Attention(**sizes, dynamic=dynamic, attributes=SMALL).check(chip, backward=True)


@both_chips
def test_one_key(chip):
    """The output is its value, whatever Q and K are."""
    problem = Attention(heads=2, queries=3, keys=1, depth=1, width=1)
    problem.check(chip)
    dq, dk, dv = problem.run(chip, backward=True).results
    assert not dq.any() and not dk.any()
    np.testing.assert_allclose(dv.item(), problem.get("do").sum(), rtol=2**-11)


@pytest.mark.parametrize("chip", ["sm_70", "sm_75", "sm_89"])
def test_other_chips(chip):
    problem = Attention(1, 2, 1, 70, 90, causal="lower_right")
    problem.check(chip)
    problem.check(chip, backward=True)


@pytest.mark.parametrize(
    "fields",
    [
        "tile = [128, 128], warps = [8, 1], pingpong = true",
        "tile = [192, 64], warps = [12, 1], pingpong = true",
        "tile = [128, 48], warps = [4, 1], stages = 3",
        "tile = [128, 64], warps = [8, 1], stages = 1",
        "tile = [128, 32], warps = [8, 1], pingpong = true, split = 3, band = 2",
    ],
)
def test_hopper_schedules(fields):
    """With two multiprocessors, each block takes several tiles, of which some are empty."""
    problem = Attention(1, 4, 2, 450, 300, causal="lower_right", attributes=scheduled(fields))
    problem.check("sm_90a", sms=2)


@pytest.mark.parametrize("blocks", [2, 3, 4, 5, 7, 11, 20])
def test_paired_tiles_cover_the_work(blocks):
    problem = Attention(1, 3, 3, 320, 320, 16, 16, causal="upper_left", attributes=SMALL)
    problem.check("sm_90a", sms=blocks)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("tile = [128, 24]", "has 24 keys, but takes a multiple of 16"),
        ("tile = [128, 128, 64]", "tile has two values"),
        ("swap = true", "attention has only a tile of queries and keys"),
        ("warps = [4, 2]", "holds whole rows"),
        ("tile = [128, 128], stages = 8", "bytes of shared memory"),
        ("warps = [4, 1], pingpong = true", "two warpgroups"),
        ("band = 3", "does not divide the 4 heads"),
    ],
)
def test_impossible_schedules(fields, message):
    with pytest.raises(tools.ToolError, match=f"impossible schedule: .*{message}"):
        tools.compile_ptx(Attention(heads=4, attributes=scheduled(fields)).source(), "sm_90a")


def test_misaligned_rows_cannot_take_turns():
    problem = Attention(depth=100, attributes=scheduled("pingpong = true"))
    with pytest.raises(tools.ToolError, match="rows that start at multiples of 16 bytes"):
        tools.compile_ptx(problem.source(), "sm_90a")


def test_sizes_that_differ_at_run_time():
    problem = Attention(batch=2, queries=8, keys=8, dynamic="bqk", attributes=SMALL)
    q, k, v = map(problem.get, "qkv")
    for inputs, message in [([q, k[:1], v], "size 0 of K"), ([q, k, v[:, :, :7]], "size 2 of V")]:
        with pytest.raises(tools.ToolError, match=message):
            tools.run(problem.source(), "sm_80", inputs)


def test_backward_repeats_its_bits():
    """The seed changes the order in which the emulator runs blocks and warps."""
    problem = Attention(1, 4, 2, 200, 200, causal="upper_left")
    runs = [problem.run("sm_90a", backward=True, seed=seed) for seed in (1, 2)]
    for first, second in zip(*(run.results for run in runs), strict=True):
        np.testing.assert_array_equal(first, second)


# Masks on positions


def count_tiles(problem, chip="sm_80"):
    """The 64 x 32 tiles that the kernel computes."""
    problem.attributes = SMALL
    return problem.check(chip).total("mma_flops") // (4 * 64 * 32 * 64)


def tiles_with_a_score(keeps):
    rows, columns = keeps.shape
    return int(keeps.reshape(rows // 64, 64, columns // 32, 32).any((1, 3)).sum())


EVERY_THIRD = masking(
    """%three = arith.constant 3 : index
    %last = arith.muli %j, %three : index
    %keep = arith.cmpi slt, %last, %i : index""",
    lambda b, h, i, j: 3 * j < i,
)


@pytest.mark.parametrize(
    ("options", "keeps"),
    [
        ({"causal": "upper_left"}, lambda i, j: j <= i),
        ({"causal": "lower_right"}, lambda i, j: j <= i + 128),
        ({"window": (40, 7)}, lambda i, j: (i - 40 <= j) & (j <= i + 7)),
        ({"lengths": [65]}, lambda i, j: (j < 65) & (i >= 0)),
        ({"score": PREFIX}, lambda i, j: (j < 40) | (j <= i)),
        ({"score": EVERY_THIRD}, lambda i, j: 3 * j < i),
    ],
    ids=["upper-left", "lower-right", "window", "lengths", "prefix", "slope"],
)
def test_exactly_the_empty_tiles_are_skipped(options, keeps):
    wanted = tiles_with_a_score(keeps(*np.ix_(range(256), range(384))))
    assert count_tiles(Attention(queries=256, keys=384, **options)) == wanted < 4 * 12


def test_a_mask_that_wraps_around_is_not_taken_for_affine():
    wrapping = masking(
        """%row = arith.index_cast %i : index to i32
        %column = arith.index_cast %j : index to i32
        %far = arith.constant 2147483600 : i32
        %sum = arith.addi %column, %far : i32
        %keep = arith.cmpi slt, %sum, %row : i32""",
        lambda b, h, i, j: (j + 2147483600 >= 2**31) & (i >= 0),
    )
    assert count_tiles(Attention(queries=64, keys=128, score=wrapping)) == 4


def test_full_tiles_run_no_mask_code():
    """A window that hides nothing costs a branch in each step, and not an op for each score."""
    counts = [
        Attention(queries=64, keys=512, window=window, dynamic="k", attributes=SMALL)
        .check("sm_80")
        .total("warp_instructions")
        for window in (None, (1000, 1000))
    ]
    # A thread has 16 scores in each of 16 steps.
    assert (counts[1] - counts[0]) / 4 < 16 * 16


def test_longest_tiles_start_first():
    source = Attention(queries=640, causal="upper_left", keys=640, attributes=SMALL).source()
    text = tools.call("tc-opt", source, "--lower-to-tensorcore=stop-after=tile")
    assert "arith.subi %c9_i32" in text
