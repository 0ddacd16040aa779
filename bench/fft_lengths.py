"""Runs every length of a range on the emulator, and prints the worst errors against NumPy.

python3 -m bench.fft_lengths [--part=f16] [--chip=sm_80] [--real] FIRST LAST
"""

import argparse
import sys

from support import tools
from support.fft import ACCURACY, FftProgram, accuracy, needs_bluestein, relative_errors


def worst_error(length: int, element: str, chip: str) -> float:
    """Among a few rows of normal values."""
    p = FftProgram(length)
    x = p.normal((5 if length < 2**16 else 1, length), element)
    y = p.fft(x)
    p.output(y)
    [result] = tools.run(str(p), chip, [x.array], "--exact", seconds=3600).results
    return float(relative_errors(result, y.array, [1]).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--part", choices=ACCURACY, default="f32")
    parser.add_argument("--chip", choices=tools.CHIPS, default="sm_90a")
    parser.add_argument("--real", action="store_true", help="transform real input")
    flags = parser.parse_args()
    element = flags.part if flags.real else f"complex<{flags.part}>"

    passed: dict[str, list[tuple[float, int]]] = {}
    failures = 0
    for length in range(flags.first, flags.last + 1):
        try:
            error = worst_error(length, element, flags.chip)
            problem = "" if error <= accuracy(element, length) else f"an error of {error:.3g}"
        except (tools.ToolError, AssertionError) as refusal:
            problem = str(refusal).strip()
        if problem:
            print(f"length {length}: {problem}", flush=True)
            failures += 1
        else:
            kind = "through Bluestein" if needs_bluestein(length) else "in mixed radices"
            passed.setdefault(kind, []).append((error, length))

    for kind, errors in passed.items():
        error, length = max(errors)
        print(f"{len(errors)} lengths {kind}: relative L2 error at most {error:.3g}, at {length}")
    print(f"{failures} failed, for {element} on the emulator as {flags.chip}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
