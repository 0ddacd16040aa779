"""tc.explain."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._dispatch import Inspector, inspecting
from ._memory import Memory
from ._plan import Plan


@dataclass(frozen=True)
class Launch:
    """One kernel launch, with the figures of `tc-opt --tc-report` for the call's sizes.

    A figure that depends on the data is None.
    """

    name: str
    ops: tuple[str, ...]
    """The source ops that it computes."""
    schedule: str
    useful_flops: int | None
    padded_flops: int | None
    bytes_read: int | None
    bytes_written: int | None
    estimated_bound: str | None
    estimated_seconds: float | None
    repeats: int | None
    """How often a loop of the program launches it. The other figures are for once."""
    conditional: bool
    """Whether the data decides if it is launched."""

    @staticmethod
    def _of(kernel: dict[str, Any]) -> "Launch":
        entries: dict[str, Any] = kernel | {
            "ops": tuple(kernel["ops"]),
            "repeats": kernel["launches"],
        }
        return Launch(**{name: entries[name] for name in Launch.__dataclass_fields__})


@dataclass(frozen=True)
class Explanation:
    """What `tc.explain` gives. It prints as a table."""

    launches: list[Launch]
    """In their order."""
    mlir: str = field(repr=False)
    """The source of each program, without its large constants."""
    ptx: str = field(repr=False)
    """Of each program, with the kernels for other sizes."""
    estimate: str = field(repr=False)
    """What the estimated times assume."""

    def __str__(self) -> str:
        if not self.launches:
            return "no launches"
        # The layers of a model repeat their launches, which then share a row.
        counts = Counter(self.launches)
        rows = [_HEADINGS, *(_get_cells(launch, count) for launch, count in counts.items())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [_align(_HEADINGS, widths)]
        indent = " " * (widths[0] + 2)
        for launch, row in zip(counts, rows[1:], strict=True):
            ops = (f"{n} x {op}" if n > 1 else op for op, n in Counter(launch.ops).items())
            notes = [", ".join(ops), launch.schedule]
            notes += ["only some data launches it"] * launch.conditional
            lines += [_align(row, widths), *(indent + note for note in notes if note)]
        return "\n".join([*lines, "", self.estimate])


_HEADINGS = (
    "launches",
    "kernel",
    "useful FLOPs",
    "padded FLOPs",
    "bytes moved",
    "est. bound by",
    "est. time",
)


def _align(cells: Sequence[str], widths: Sequence[int]) -> str:
    sides = (">", "<", *">" * (len(cells) - 2))
    return "  ".join(f"{c:{side}{w}}" for c, side, w in zip(cells, sides, widths, strict=True))


def _abbreviate(value: float | None, unit: str = "") -> str:
    """With three digits and a decimal prefix, as in "129 G"."""
    if value is None:
        return "?"
    prefixes = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
    exponent = int(f"{value:.2e}".partition("e")[2])
    power = min(max(exponent // 3, -3), 6)
    return f"{value / 1000**power:.3g} {prefixes[power + 3]}{unit}".rstrip()


def _get_cells(launch: Launch, count: int) -> tuple[str, ...]:
    read, written = launch.bytes_read, launch.bytes_written
    return (
        "?" if launch.repeats is None else str(count * launch.repeats),
        launch.name,
        _abbreviate(launch.useful_flops),
        _abbreviate(launch.padded_flops),
        _abbreviate(None if read is None or written is None else read + written, "B"),
        launch.estimated_bound or "?",
        _abbreviate(launch.estimated_seconds, "s"),
    )


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Explanation:
    """Calls `function` once, and describes the kernels that TC launches for it on this thread.

    Several programs follow each other in `mlir` and in `ptx`, with a line `// -----` between.

    Raises:
        ValueError: If it calls a program that was lowered before `tc.compile` got it.
    """
    launches: list[Launch] = []
    reports: dict[object, Any] = {}
    texts: dict[object, tuple[str, str]] = {}

    def record(plan: Plan, scalars: Sequence[float], stream: int) -> bool:
        for program, bindings, results in plan.calls:
            tensors, values = plan.describe(program, bindings, scalars)
            program.query(tensors)
            # Only whether two addresses are equal counts. New memory has none yet.
            places: dict[object, int] = {}
            for tensor, x in zip(tensors, (*bindings, *results), strict=True):
                if isinstance(x, Memory):
                    tensor.data = places.setdefault(x.address or (x.slot,), len(places) + 1)
            sizes = tuple(bytes(tensor.sizes) for tensor in tensors)
            key = program.origin, sizes, tuple(map(bytes, values)), len(places)
            if key not in reports:
                reports[key] = program.explain(tensors)
            launches.extend(map(Launch._of, reports[key]["kernels"]))
            texts[program.origin] = reports[key]["mlir"], program.ptx
        return False

    with inspecting(Inspector(record)):
        function(*arguments, **keywords)
    mlir, ptx = ("\n// -----\n".join(pair[side] for pair in texts.values()) for side in (0, 1))
    estimate = next((report["estimate"] for report in reports.values()), "")
    return Explanation(launches, mlir, ptx, estimate)
