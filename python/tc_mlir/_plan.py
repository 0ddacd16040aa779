"""Turns a call into a plan: what to allocate, and which functions to run on what.

An op is a *recipe*, which sees the shapes and strides of its arrays once. The native module
replays the plan for every later call with arrays like them.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from . import _kernels
from ._capi import MAX_RANK, Device, Function, Tensor
from ._dtypes import INT8, DType
from ._embedding import can_load, can_store
from ._memory import CUDA, Memory, Shape, dense_strides
from ._program import Binding, CallScalar, Program
from ._strided_copy import write_copy

Recipe = Callable[..., None]
"""Takes a Plan and then the call's options."""


class Updating:
    """The base of a recipe that takes any of its inputs as an output too."""


Allocator = Callable[[Memory], Callable[[], Any]]
"""Gives a function that makes arrays like the one described."""

# Binding::Source in lib/Python/Plan.h.
_SLOT, _SCALAR, _CONSTANT = range(3)

_SCALAR_TYPES: dict[bytes, Any] = {
    b"f32": ctypes.c_float,
    b"f64": ctypes.c_double,
    b"i32": ctypes.c_int32,
    b"i64": ctypes.c_int64,
    b"index": ctypes.c_int64,
}


class Plan:
    def __init__(
        self,
        device: Device,
        inputs: Sequence[Memory],
        outputs: Sequence[Memory],
        is_static: bool = False,
    ) -> None:
        """`is_static` asks for programs with no dynamic size."""
        self.device, self.outputs, self._is_static = device, outputs, is_static
        self.scratch_bytes = 0
        self.slots = [*inputs, *outputs]
        """Those arrays, and then the ones that each call allocates."""
        self.results: list[Memory] = []
        self._steps: list[tuple[Any, ...]] = []
        self.calls: list[tuple[Function, Sequence[Binding], Sequence[Binding]]] = []
        """The function, the arguments and the results of each step."""
        self._stand_ins: list[tuple[Memory, Memory]] = []
        self.inputs = list(map(self._make_loadable, inputs))

    def _make_loadable(self, memory: Memory) -> Memory:
        if can_load(memory):
            return memory
        packed = self.scratch(memory.shape, memory.dtype)
        self._copy_any(memory, packed)
        return packed

    def _copy_any(self, source: Memory, target: Memory) -> None:
        text, arguments = write_copy(source, target)
        self.call(_kernels.get_function(self.device, text), arguments, [])

    def _allocate(self, shape: Shape, dtype: DType, strides: Shape) -> Memory:
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array has at most {MAX_RANK} dimensions, not {len(shape)}")
        device = (CUDA, self.device.ordinal)
        self.slots.append(Memory(0, device, dtype, shape, strides, slot=len(self.slots)))
        return self.slots[-1]

    def scratch(self, shape: Shape, dtype: DType) -> Memory:
        """Dense memory that lasts for the call."""
        memory = self._allocate(shape, dtype, dense_strides(shape))
        self.scratch_bytes += memory.nbytes
        return memory

    def result(self, shape: Shape, dtype: DType, strides: Shape | None = None) -> Memory:
        """Memory for the next result: the caller's next `out`, or else new and with `strides`."""
        if len(self.results) < len(self.outputs):
            memory = self.outputs[len(self.results)]
            if memory.shape != shape:
                raise ValueError(f"out has the shape {memory.shape}, but the result {shape}")
            if memory.dtype != dtype:
                raise TypeError(f"out is {memory.dtype}, but the result is {dtype}")
            memory.check_writable()
        else:
            memory = self._allocate(shape, dtype, strides or dense_strides(shape))
        self.results.append(memory)
        if can_store(memory):
            return memory
        self._stand_ins.append((self.scratch(shape, dtype), memory))
        return self._stand_ins[-1][0]

    def run(self, build: Callable[[Program], None]) -> None:
        """Adds a step for the program that `build` writes."""
        program = self.specialize(build)
        self.call(self.compile(program), program.arguments, program.results)

    def specialize(self, build: Callable[[Program], None]) -> Program:
        return _kernels.specialize(build, self.device, self._is_static)

    def run_over(
        self, build: Callable[[Program, Memory, Memory], None], x: Memory, out: Memory
    ) -> None:
        """The same for a program from `x` to `out`, which may overlap."""
        program = self.specialize(lambda program: build(program, x, out))
        if out.overlaps(x) and not (out.is_same_as(x) and self._works_in_place(program)):
            temporary = self.scratch(out.shape, out.dtype)
            self.run(lambda program: build(program, x, temporary))
            self.copy((temporary, out))
        else:
            self.call(self.compile(program), program.arguments, program.results)

    def _works_in_place(self, program: Program) -> bool:
        return is_in_place(self.compile(program), program.arguments, 0, program.results[0])

    def compile(self, program: Program) -> Function:
        return _kernels.get_function(self.device, program.text)

    def copy(self, *pairs: tuple[Memory, Memory]) -> None:
        """Each pair is a source and its target."""

        def build(program: Program) -> None:
            for source, target in filled:
                shape = [program.length(size) for size in source.shape]
                program.store(program.load(source, shape), target)

        if filled := [pair for pair in pairs if pair[0].size]:
            self.run(build)

    @staticmethod
    def describe(
        function: Function, arguments: Sequence[Binding], given: Sequence[float] = ()
    ) -> tuple["ctypes.Array[Tensor]", list[Any]]:
        """The arguments' sizes and scalars, and the objects that hold those scalars.

        `given` has the scalars of a call, if there is one.
        """
        tensors = (Tensor * (len(arguments) + len(function.results)))()
        scalars = []
        for tensor, argument, parameter in zip(
            tensors, arguments, function.arguments, strict=False
        ):
            if isinstance(argument, Memory):
                tensor.sizes[: argument.rank] = argument.shape
                continue
            value: float
            if isinstance(argument, CallScalar):
                value = given[argument.position] if given else argument.value
            else:
                value = argument
            convert = float if parameter.type.startswith(b"f") else int
            scalars.append(_SCALAR_TYPES[parameter.type](convert(value)))
            tensor.data = ctypes.addressof(scalars[-1])
        return tensors, scalars

    def query(
        self, function: Function, arguments: Sequence[Binding]
    ) -> tuple["ctypes.Array[Tensor]", int]:
        """The sizes of all tensors, the results' too, and the bytes of workspace."""
        tensors, _scalars = self.describe(function, arguments)
        return tensors, function.query(tensors)

    def is_given(self, memory: Memory) -> bool:
        """Whether `memory` is all of one of the caller's dense inputs."""
        given = self.slots[: len(self.inputs)]
        return memory.slot < len(given) and any(
            each.is_dense_and_aligned
            and (each.address, each.nbytes) == (memory.address, memory.nbytes)
            for each in given
        )

    def call(
        self, function: Function, arguments: Sequence[Binding], results: Sequence[Binding]
    ) -> None:
        tensors, size = self.query(function, arguments)
        workspace = self.scratch((size,), INT8).slot if size else 0
        bindings = tuple(map(self._encode_binding, (*arguments, *results)))
        self._steps.append((function.handle.value, bytes(tensors), bindings, workspace, size))
        self.calls.append((function, arguments, results))

    def _encode_binding(self, binding: Binding) -> tuple[int, int, int]:
        if isinstance(binding, Memory):
            return _SLOT, binding.slot, binding.address - self.slots[binding.slot].address
        if isinstance(binding, CallScalar):
            return _SCALAR, binding.position, 0
        return _CONSTANT, 0, binding

    def finish(self, allocator: Allocator) -> tuple[Any, ...]:
        """Encodes the plan for `Plan::decode` in lib/Python/Plan.cpp, but for its replayer."""
        for stand_in, out in self._stand_ins:
            self._copy_any(stand_in, out)
        allocators = tuple(map(allocator, self.slots[len(self.inputs) + len(self.outputs) :]))
        steps, results = tuple(self._steps), tuple(result.slot for result in self.results)
        functions = [function for function, *_ in self.calls]
        device = self.device.handle.value, self.device.is_emulator
        return *device, allocators, steps, results, functions


def is_in_place(function: Function, arguments: Sequence[Binding], place: int, out: Memory) -> bool:
    """Whether `out` is the one argument that the result at `place` may overwrite."""
    index = function.results[place].in_place_argument
    argument = arguments[index] if index >= 0 else None
    return isinstance(argument, Memory) and argument.address == out.address


def refuse_overlap(out: Memory, **inputs: Memory | None) -> None:
    for name, memory in inputs.items():
        if memory and out.overlaps(memory):
            raise ValueError(f"out overlaps {name}, which is still read while out is written")
