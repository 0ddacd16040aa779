"""docs/reference/conformance.md lists exactly what the tests claim."""

import inspect
import re
from collections import defaultdict

import test_cutlass
import test_triton
from features import FEATURES

from support.paths import ROOT


def marks_of(test):
    for mark in test.pytestmark:
        yield mark
        if mark.name == "parametrize":
            for parameters in mark.args[1]:
                yield from getattr(parameters, "marks", ())


def claims():
    """For each feature, the names of its Triton tests and of its CUTLASS tests."""
    table = defaultdict(lambda: (set(), set()))
    for column, module in enumerate((test_triton, test_cutlass)):
        for name, test in vars(module).items():
            if name.startswith("test_"):
                assert "check_claims(" in inspect.getsource(test), name
                for mark in marks_of(test):
                    for feature in mark.args if mark.name == "covers" else ():
                        table[feature][column].add(name.removeprefix("test_"))
    return dict(table)


def rows(heading):
    page = (ROOT / "docs/reference/conformance.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_table_matches_the_claims():
    documented = {
        feature: tuple(set(re.findall(r"`(\w+)`", cell)) for cell in cells)
        for feature, *cells in rows("Features with a conformance kernel")
    }
    assert documented == claims()


def test_every_feature_with_a_pattern_is_claimed():
    assert set(claims()) == FEATURES


def test_no_feature_is_in_both_tables():
    assert not FEATURES & {row[0] for row in rows("Features without a conformance kernel")}
