"""PyTorch's own samples of its operators, against eager mode."""

from support.torch_compile import start_python

# One for each rule that is more than an op of arith or math. TC must take some of its samples.
RULES = """
    view permute expand narrow select split unbind slice_scatter select_scatter cat constant_pad_nd
    repeat flip view_as_complex sum prod amax max.reduction_with_dim argmin var_mean softmax cumsum
    index_select gather nn.functional.embedding nn.functional.max_pool2d nn.functional.avg_pool3d
    baddbmm fft.irfft arange nn.functional.cross_entropy nn.functional.conv_transpose1d
    index_put index_copy
""".split()  # noqa: SIM905


def run_samples(*arguments):
    """The operators of which TC took a sample."""
    process = start_python("-m", "support.operator_samples", *arguments)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return set(output.partition("Taken: ")[2].partition("\n")[0].split())


def test_each_rule():
    names = {*RULES, "max_pool2d_with_indices_backward"}
    assert run_samples(*sorted(names), "--samples=4", "--dtypes", "float32") == names


def test_each_rule_with_dynamic_sizes():
    flags = "--samples=2", "--dynamic", "--seed=1"
    assert run_samples(*RULES, *flags, "--dtypes", "float32") == set(RULES)


def test_all_samples_of_the_scatters():
    """Most of them are of forms that are left, so a share might test nothing."""
    names = {"index_add", "scatter", "scatter_add"}
    assert run_samples(*sorted(names), "--dtypes", "float32") == names


def test_a_share_of_all_operators():
    assert len(run_samples("--pairs=160", "--samples=1")) >= 64
