"""Fails if a test was skipped that is not expected to be.

    python .ci/check_skips.py REPORT.xml...

The reports are the JUnit files of lit, GoogleTest and pytest. A disabled test and an expected
failure of pytest count as skips.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

# A regular expression for the start of "class.test: message", and why that skip is expected.
EXPECTED = {
    r"test\.Emulator\.test_exact\.\S+: TC_MMA_VECTORS does not name": (
        "the recorded dot products are not ours to redistribute, so a checkout may lack them"
    ),
    r"test\.Integration\.test_front_ends\.\S+: TC_FRONT_ENDS does not name": (
        "the exports are outside test data, so a checkout may lack them"
    ),
    r"test\.Upstream\.\S+: (it compiles 2044 programs|it wants pocketfft's own rounding"
    r"|it calls nothing that a backend serves|a GPU has no long double)": (
        "test/Upstream/exclusions.py leaves out these tests of NumPy and SciPy"
    ),
}


def skips(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}"
        if (skipped := case.find("skipped")) is not None:
            yield f"{name}: {skipped.get('message')}"
        elif case.get("status") == "notrun":
            yield f"{name}: disabled"


def main(reports: Sequence[Path]) -> int:
    status = 0
    for report in reports:
        for skip in skips(report):
            if reasons := [why for pattern, why in EXPECTED.items() if re.match(pattern, skip)]:
                print(f"expected skip: {skip} ({reasons[0]})")
            else:
                print(f"error: unexpected skip: {skip}", file=sys.stderr)
                status = 1
    if status:
        print(f"Make these tests run, or list them with a reason in {__file__}.", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
