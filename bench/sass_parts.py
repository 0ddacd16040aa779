"""Cuts the machine code of a warp-specialised GEMM into parts, by its control flow alone.

consumer loop   The shortest loop with an HGMMA: one K step.
producer loop   The shortest loop with a TMA load: one K step.
prologue        Whatever leads to one of those two by forward edges: barriers, registers, the
                first tile's coordinates, and a first K step that is peeled off.
epilogue        From the end of the consumer loop to the last store, wait or barrier in the loop
                over tiles.
rest            The next tile's coordinates, and draining the circular buffer.

A wait is taken to succeed at once. So its retries are left out, and with them all that follows
the last EXIT, where ptxas puts slow paths. Both sides of any other branch count.
"""

import re
from collections.abc import Iterable, Sequence

from support.machine_code import Instruction, backward_branches

KINDS = {
    "instructions": r".",
    "waits": r"SYNCS\.PHASECHK|(WARPGROUP\.)?DEPBAR|UCGABAR_WAIT|ACQBULK",
    "barriers": r"BAR\.|SYNCS\.ARRIVE|UCGABAR_ARV|WARPSYNC",
    "fences": r"MEMBAR|FENCE|WARPGROUP\.ARRIVE",
}
"""The opcodes behind each count. An arrival at an mbarrier is a barrier."""

MMA, LOAD, STORE = "HGMMA", "UTMALDG", "UTMASTG"


def cut(code: Sequence[Instruction]) -> dict[str, list[Instruction]]:
    def matching(pattern: str, places: Iterable[int]) -> list[int]:
        return [place for place in places if re.match(pattern, code[place].opcode)]

    def shortest_loop(*patterns: str) -> range:
        return min(
            (loop for loop in loops if all(matching(pattern, loop) for pattern in patterns)),
            key=len,
        )

    hot = range(matching("EXIT", range(len(code)))[-1] + 1)
    if matching(f"{MMA}|{LOAD}|{STORE}", range(hot.stop, len(code))):
        raise ValueError("there is work after the last EXIT, which would not be counted")
    loops = list(backward_branches(code[: hot.stop]))
    consumer, producer, tiles = shortest_loop(MMA), shortest_loop(LOAD), shortest_loop(MMA, STORE)
    ends = matching("|".join([STORE, KINDS["waits"], KINDS["barriers"]]), tiles)
    parts: dict[str, Iterable[int]] = {
        "prologue": leading_to(code, {consumer.start, producer.start}),
        "producer loop": producer,
        "consumer loop": consumer,
        "epilogue": range(consumer.stop, ends[-1] + 1),
        "rest": hot,
    }
    left = set(hot) - retries(code)
    result = {}
    for name, places in parts.items():
        result[name] = [code[place] for place in sorted(left.intersection(places))]
        left.difference_update(places)
    return result


def leading_to(code: Sequence[Instruction], goals: set[int]) -> set[int]:
    reaching = set(goals)
    for place in reversed(range(max(goals))):
        step = code[place]
        jumps = step.target is not None and step.target > place and step.target in reaching
        if jumps or (step.falls_through and place + 1 in reaching):
            reaching.add(place)
    return reaching - goals


def retries(code: Sequence[Instruction]) -> set[int]:
    """A second try that a successful first one jumps over."""
    found: set[int] = set()
    for place, step in enumerate(code[:-1]):
        if step.target == place + 3 and "TRYWAIT" in code[place + 1].opcode:
            found |= {place + 1, place + 2}
    return found


def counts(part: Sequence[Instruction]) -> dict[str, int]:
    return {
        kind: sum(bool(re.match(pattern, step.opcode)) for step in part)
        for kind, pattern in KINDS.items()
    }
