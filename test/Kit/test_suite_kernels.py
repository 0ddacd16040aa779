"""The machine code of each form of kernel that the matmul and conv suites get."""

from math import prod

import pytest

from bench.shapes import SUITES, shapes_of


def hardest_of_each_form(suite):
    """The one with the largest tile, which has the fewest registers to spare."""
    shapes = sorted(shapes_of(suite), key=lambda shape: prod(shape.schedule.get("tile")[:2]))
    return {shape.form: shape for shape in shapes}.values()


@pytest.mark.parametrize("suite", SUITES)
def test_no_conflicts_spills_or_serialisation(suite, subtests):
    for shape in hardest_of_each_form(suite):
        with subtests.test(f"{shape.problem.name}: {shape.schedule}"):
            assert not shape.code_misses()
            assert shape.shrunken.form == shape.form
            # The padding in the table is worked out, so this holds it to what a kernel does.
            flops = 0 if shape.path == "depthwise" else shape.shrunken.padded_flops
            assert shape.emulated.total("mma_flops") == flops
