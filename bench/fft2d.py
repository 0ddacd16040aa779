"""Runs whole 2D transforms of 2048 x n on the emulator, and prints their errors and counters.

python3 -m bench.fft2d [--part=f16] [--chip=sm_80] [--strip=8] [N...]
"""

import argparse
import sys

from support import tools
from support.fft import ACCURACY, FftProgram, relative_errors
from support.library import Function, describe
from support.machine_code import assemble
from support.paths import BUILD

ROWS = 2048


def workspace_bytes(source: str, chip: str, shape: tuple[int, ...]) -> int:
    return Function(BUILD, source, "emulator", chip).query(describe([(0, shape)] * 2))


def measure(width: int, part: str, chip: str, strip: int | None) -> bool:
    """Whether every figure is within its target."""
    p, shape = FftProgram(), (1, ROWS, width)
    schedule = f"strip = {strip}" if strip else ""
    x = p.normal(shape, f"complex<{part}>")
    y = p.fft(x, [1, 2], schedule=schedule)
    p.output(y)
    run = tools.run(
        str(p),
        chip,
        [x.array.astype("c16" if part == "f64" else "c8")],
        "--exact",
        "--profile",
        "--in-place=false",
        seconds=3600,
    )

    points = ROWS * width
    floor = 4 * points * {"f64": 16, "f32": 8}.get(part, 4)
    traffic = run.total("distinct_bytes_read") + run.total("global_bytes_written")
    figures = {
        "relative L2 error": (relative_errors(run.results[0], y.array, [1, 2])[0], ACCURACY[part]),
        "launches": (len(run.launches), 2),
        "traffic over two reads and two writes": (traffic / floor, 1.1),
        "bytes spilled": (assemble(str(p), chip).spilled_bytes, 0),
        "bytes of workspace": (workspace_bytes(str(p), chip, shape), 0),
    }
    print(f"{x.type} on the emulator as {chip}")
    for name, (value, most) in figures.items():
        print(f"  {name:<40}{value:>10.4g}  at most {most:<6}{'' if value <= most else ' MISSED'}")
    print(f"  {'warp instructions a point':<40}{run.total('warp_instructions') / points:>10.4g}")
    return all(value <= most for value, most in figures.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("widths", type=int, nargs="*", default=[6000, 14000], metavar="N")
    parser.add_argument("--part", choices=ACCURACY, default="f32")
    parser.add_argument("--chip", choices=tools.CHIPS, default="sm_90a")
    parser.add_argument("--strip", type=int)
    flags = parser.parse_args()
    met = [measure(width, flags.part, flags.chip, flags.strip) for width in flags.widths]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
