"""Groups the positions of a vector by its keys, so that a scatter can gather instead."""

from collections.abc import Callable
from dataclasses import dataclass

from ._builder import Builder, Dim, Value
from ._dtypes import INDEX, INT32, INT64
from ._scalar import Scalar

_SIZE_BITS = 31
"""A size of a kernel has at most these."""
_POSITION_BITS = 32
_PAST_ALL = (1 << 63) - 1
_ONE_FOR_EACH_THREAD = "tile = [1, 64], warps = [2, 1]"
"""A binary search is long, and waits for each of its loads."""


@dataclass(frozen=True)
class Buckets:
    """All positions with the key r are among those numbered from `starts[r]` to `ends[r]`."""

    program: Builder
    starts: Value
    ends: Value
    entries: Value
    """The keys as they were given, or sorted and with their positions in the low bits."""
    is_sorted: bool

    def get_range(self, key: Scalar) -> tuple[Scalar, Scalar]:
        """Within a formula: the first number, and how many there are."""
        start, end = (self.program.extract(x, [key]) for x in (self.starts, self.ends))
        return start, end - start

    def get_entry(self, number: Scalar) -> tuple[Scalar, Scalar]:
        """Within a formula: a key, and its position."""
        entry = self.program.extract(self.entries, [number])
        if not self.is_sorted:
            return entry, number.to(INT64)
        return entry.shift(_POSITION_BITS, is_left=False), entry & (1 << _POSITION_BITS) - 1


def find_spans(program: Builder, keys: Value, count: Dim) -> Buckets:
    """From each key's first position to its last. Each of `count` keys is compared with all."""

    def combine(key: Scalar, start: Scalar, end: Scalar) -> list[Scalar]:
        is_own, here = key.compare("eq", program.position(0)), program.position(1).to(INT32)
        return [start.minimum(is_own.select(here, size)), end.maximum(is_own.select(here + 1, 0))]

    size = program.index(keys.shape[0]).to(INT32)
    loops = [count, *keys.shape]
    starts, ends = program.reduce(combine, [(keys, [1])], [size, size.zero()], loops, [1])
    return Buckets(program, starts, ends, keys, is_sorted=False)


def _count_bits(size: Dim) -> int:
    return size.bit_length() if isinstance(size, int) else _SIZE_BITS


def _search(start: Scalar, span: Dim, holds: Callable[[Scalar], Scalar]) -> Scalar:
    """The last number up to `span` after `start` that `holds`, which no later one does."""
    for bit in reversed(range(_count_bits(span))):
        guess = start + (1 << bit)
        start = holds(guess).select(guess, start)
    return start


def _read(program: Builder, entries: Value, number: Scalar, is_wanted: Scalar) -> Scalar:
    """An entry that is not wanted, or lies past the end, is greater than all, and is not loaded."""
    exists = is_wanted & number.is_below(program.index(entries.shape[0]))
    return exists.select(program.extract(entries, [exists.select(number, -1)]), _PAST_ALL)


def _merge(program: Builder, entries: Value, width: Scalar) -> Value:
    """Merges pairs of sorted runs. Each element searches its diagonal of the merge path."""

    def formula() -> Scalar:
        here, run = program.position(0).to(INT32), width.to(INT32)
        rank = here & (run * 2 - 1)
        first, most = here - rank, rank.minimum(run)

        def read_pair(own: Scalar, other: Scalar, *wanted: Scalar) -> list[Scalar]:
            numbers = first + own, first + run + other
            return [_read(program, entries, *each) for each in zip(numbers, wanted, strict=True)]

        def has_before(count: Scalar) -> Scalar:
            """Whether that many of the first run come before this element."""
            fits = count.is_below(most + 1)
            own, other = read_pair(count - 1, rank - count, fits, fits)
            return own.compare("lt", other)

        count = _search(rank - most, entries.shape[0], has_before)
        rest = rank - count
        return Scalar.minimum(*read_pair(count, rest, count.is_below(run), rest.is_below(run)))

    return program.generic(formula, [], INT64, entries.shape, _ONE_FOR_EACH_THREAD)


def sort_into_buckets(program: Builder, keys: Value, count: Dim, with_end: Dim) -> Buckets:
    """A stable merge sort, with a launch for each doubling of the runs. `with_end` is count + 1."""
    [size] = keys.shape

    def pack(key: Scalar) -> Scalar:
        # A key that is out of range has failed the call, but must not upset the order.
        key = key.is_below(program.index(count)).select(key, program.index(count))
        return key.shift(_POSITION_BITS, is_left=True) | program.position(0)

    # The host has no logarithm.
    is_longer = (program.index(size).compare("gt", 1 << bit) for bit in range(_count_bits(size)))
    passes = sum((each.to(INDEX) for each in is_longer), program.index(0))
    entries = program.repeat(
        lambda step, runs: _merge(program, runs, program.constant(1, INDEX).shift(step, True)),
        passes,
        program.map(pack, [keys], INT64),
    )

    def count_before() -> Scalar:
        least = program.position(0).to(INT64).shift(_POSITION_BITS, is_left=True)

        def holds(number: Scalar) -> Scalar:
            return _read(program, entries, number - 1, number.is_nonzero()).compare("lt", least)

        return _search(program.constant(0, INT32), size, holds)

    bounds = program.generic(count_before, [], INT32, [with_end], _ONE_FOR_EACH_THREAD)
    starts, ends = (program.slice(bounds, [first], [count]) for first in (0, 1))
    return Buckets(program, starts, ends, entries, is_sorted=True)
