"""A strided array as a slice of the dense, aligned tensor that a compiled function takes.

The tensor is a fiction. It may reach beyond the array's allocation, since kernels touch only
the slice. For `x[1:, ::2]`, where x has 7 columns of float32 and starts at an aligned address:

    shape (4, 4), strides (7, 2), 28 bytes in  ->  tensor<5x7xf32>[1, 0] [4, 4] [1, 2]
"""

import math
from dataclasses import dataclass
from itertools import accumulate

from ._memory import Memory, Shape, dense_strides

ALIGNMENT = 16


@dataclass(frozen=True)
class Embedding:
    order: Shape
    """For each dimension of the tensor, that of the array."""
    parent: Shape
    offsets: Shape
    steps: Shape
    lead: int = 0
    """Elements before the tensor, where no choice of offsets aligns it."""

    @property
    def start(self) -> int:
        """How many elements the aligned address lies before the array's."""
        pitches = dense_strides(self.parent)
        return self.lead + sum(map(math.prod, zip(self.offsets, pitches, strict=True)))


def embed(memory: Memory) -> Embedding | None:
    """None for an array that is reversed or overlaps itself. No dimension may be broadcast."""
    order, rank = memory.order, memory.rank
    if memory.size == 0:
        return Embedding(tuple(range(rank)), memory.shape, (0,) * rank, (1,) * rank)
    ordered = memory.permute(order)
    moving = [dim for dim in range(rank) if ordered.shape[dim] > 1]
    sizes, strides = ([each[dim] for dim in moving] for each in (ordered.shape, ordered.strides))

    # The largest pitches that divide all strides from their own dimension outwards.
    pitches = [*accumulate(strides[:-1], math.gcd), 1][: len(moving)]
    steps = [stride // pitch for stride, pitch in zip(strides, pitches, strict=True)]
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, steps, strict=True)]
    parent = spans[:1] + [pitches[dim - 1] // pitches[dim] for dim in range(1, len(moving))]
    slack = [size - span for size, span in zip(parent, spans, strict=True)]
    if min(strides + slack, default=0) < 0:
        return None

    period = ALIGNMENT // memory.dtype.itemsize
    lead = memory.address % ALIGNMENT // memory.dtype.itemsize
    # The outermost dimension can grow to make room.
    offsets = _find_offsets(lead, period, pitches, [period, *slack[1:]][: len(moving)])
    if offsets:
        parent[0] += offsets[0]
        lead = 0

    def spread(values: list[int], unit: int) -> Shape:
        known = dict(zip(moving, values, strict=False))
        return tuple(known.get(dim, unit) for dim in range(rank))

    return Embedding(order, spread(parent, 1), spread(offsets, 0), spread(steps, 1), lead)


def can_load(memory: Memory) -> bool:
    return embed(memory.without_repeats()) is not None


def can_store(memory: Memory) -> bool:
    """After a lead, the whole tensor is written, so that must have no gaps."""
    embedding = embed(memory)
    return embedding is not None and not (
        embedding.lead and math.prod(embedding.parent) > memory.size
    )


def _find_offsets(lead: int, period: int, pitches: list[int], slack: list[int]) -> list[int]:
    """Offsets within `slack` that come to `lead` elements modulo `period`; none if none do."""
    reached: dict[int, list[int]] = {0: []}
    for pitch, room in zip(pitches, slack, strict=True):
        previous, reached = reached, {}
        for residue, offsets in previous.items():
            for offset in range(min(room + 1, period)):
                reached.setdefault((residue + offset * pitch) % period, [*offsets, offset])
    return reached.get(lead, [])
