"""A copy between arrays of any strides, for those that are no slice of a dense tensor.

Tensors cannot express reversed or overlapping rows, so this program starts one level lower, with
a `tc.group` on memrefs.
"""

from dataclasses import replace

from ._embedding import ALIGNMENT
from ._memory import Memory
from ._program import Binding


def write_copy(source: Memory, target: Memory) -> tuple[str, list[Binding]]:
    """The program and its arguments. The two have one shape, with elements in it."""
    element = f"i{source.dtype.bits}"
    parameters: list[str] = []
    arguments: list[Binding] = []

    def parameter(binding: Binding, spelling: str = "index") -> str:
        parameters.append(f"%arg{len(arguments)}: {spelling}")
        arguments.append(binding)
        return f"%arg{len(arguments) - 1}"

    sizes = ", ".join(map(parameter, source.shape))

    def view(memory: Memory) -> tuple[str, str]:
        """The op that makes it of a flat buffer, and its type."""
        itemsize = memory.dtype.itemsize
        reaches = [(n - 1) * stride for n, stride in zip(memory.shape, memory.strides, strict=True)]
        lowest = memory.address + itemsize * sum(reach for reach in reaches if reach < 0)
        base = lowest - lowest % ALIGNMENT
        offset = (memory.address - base) // itemsize
        flat = f"memref<?x{element}>"
        buffer = parameter(replace(memory, address=base, shape=(1,), strides=(1,)), flat)
        # The compiler coalesces along a stride that it knows to be 1.
        strides = ", ".join("1" if stride == 1 else parameter(stride) for stride in memory.strides)
        layout = ", ".join("1" if stride == 1 else "?" for stride in memory.strides)
        spelling = f"memref<{'?x' * memory.rank}{element}, strided<[{layout}], offset: ?>>"
        place = f"offset: [{parameter(offset)}], sizes: [{sizes}], strides: [{strides}]"
        return f"memref.reinterpret_cast {buffer} to {place} : {flat} to {spelling}", spelling

    (read, read_type), (write, write_type) = view(source), view(target)
    dims = ", ".join(f"d{dim}" for dim in range(source.rank))
    text = f"""func.func @copy({", ".join(parameters)}) {{
  %from = {read}
  %to = {write}
  tc.group [{sizes}] ins(%from : {read_type}) into(%to : {write_type})
      maps [affine_map<({dims}) -> ({dims})>, affine_map<({dims}) -> ({dims})>] {{
  ^bb0(%element: {element}):
    tc.yield %element : {element}
  }}
  return
}}"""
    return text, arguments
