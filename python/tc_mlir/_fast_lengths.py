"""Lengths that have only small prime factors, and so need no Bluestein's algorithm."""

import operator


def _list_odd_parts(limit: int, real: bool) -> list[int]:
    """The products of SciPy's odd primes, up to `limit`."""
    parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        # The loop also visits what it appends.
        for part in parts:
            if part * prime <= limit:
                parts.append(part * prime)
    return parts


def _check(target: int) -> int:
    target = operator.index(target)
    if not 0 <= target < 2**63:
        raise ValueError(f"target is {target}, but must be from 0 to 2**63 - 1")
    return target


def next_fast_len(target: int, real: bool = False) -> int:
    """The least fast length of `target` or more. It is the one that SciPy gives."""
    target = _check(target)
    parts = _list_odd_parts(2 * target, real)
    return target and min(part << ((target - 1) // part).bit_length() for part in parts)


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest fast length of `target` or less. It is the one that SciPy gives."""
    target = _check(target)
    parts = _list_odd_parts(target, real)
    return target and max(part << (target // part).bit_length() - 1 for part in parts)
