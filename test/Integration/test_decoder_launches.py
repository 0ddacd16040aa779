"""A layer of the example decoder is at most seven launches, with no `tc.fewest_launches`."""

import pytest

from examples.decoder import Decoder
from support import tools

CHIPS = ["sm_70", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90a"]


def count_launches(model, chip):
    assert "fewest_launches" not in str(model)
    ir = tools.call("tc-opt", str(model), f"--lower-to-tensorcore=chip={chip} stop-after=tile")
    return ir.count("tile.launch ")


@pytest.mark.parametrize("chip", CHIPS)
def test_the_layer_of_the_example(chip):
    assert count_launches(Decoder(vocabulary=0), chip) <= 7


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("tokens", "hidden"), [(1, 4096), (16, 2048), (64, 768)])
def test_a_norm_takes_in_the_split_k_sum_before_it(chip, tokens, hidden):
    """No norm follows the last GEMM, so its sum may be a launch of its own."""
    one, two = (count_launches(Decoder(n, hidden, 0, tokens=tokens), chip) for n in (1, 2))
    assert two - one <= 7 and one <= 7 + 1
