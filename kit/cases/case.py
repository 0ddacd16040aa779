"""A program whose results the kit checks."""

from dataclasses import dataclass, replace

from support.device import CAPABILITIES


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    flags: tuple[str, ...] = ()
    """For tc-run, such as the arguments' sizes."""
    results: int = 1
    small: bool = True
    """Whether the emulator runs it in seconds."""
    exact: bool = True
    """Whether the emulator knows how a device rounds it."""
    sanitize: bool = False
    whole: bool = True
    """Whether small integers give exact results."""
    tolerance: tuple[str, ...] = ()
    """How far a device may be from the emulator, in a deep program with `.approx` instructions."""
    equivalent: str = ""
    """For tile IR, which `tc-run --check` cannot interpret: the same function on tensors."""
    chips: tuple[str, ...] = tuple(CAPABILITIES)
    family: str = ""
    """The cases of a family have one kind of kernel, so a fault of one may be in all."""


def family(name: str, *cases: Case) -> list[Case]:
    """The first case leads: it is checked at the start of a run."""
    return [replace(case, family=name) for case in cases]
