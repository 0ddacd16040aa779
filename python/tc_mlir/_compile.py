"""tc.compile."""

import operator
import os
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from . import _dtypes as dtypes
from ._capi import Function, Parameter, Source, get_device
from ._dispatch import call
from ._errors import CompileError
from ._kernels import get_function
from ._memory import Memory
from ._plan import Plan, refuse_overlap
from ._program import Binding, CallScalar


class Compiled:
    """A function of an MLIR program. `tc.compile` makes it."""

    def __init__(self, source: Source, name: str) -> None:
        function = get_function(get_device(), source, name)
        self.signature = function.signature
        """The function's type, as MLIR spells it."""
        self._source, self._name = source, name
        self._results = len(function.results)
        # "tensor", or a scalar's type.
        self._kinds = [p.type.decode().partition("<")[0] for p in function.arguments]
        self._has_dynamic_results = any(-1 in result.sizes for result in function.results)
        if "tensor" not in self._kinds:
            raise ValueError("the function takes no tensor, to tell what kind of array to return")

    def __repr__(self) -> str:
        return f"<tc_mlir.Compiled {self.signature}>"

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        """Takes an array or a number for each argument. Several results come as a tuple.

        `out` has an array for each result. Arrays that are not dense and aligned are copied.
        """
        outputs = () if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
        if len(arguments) != len(self._kinds):
            raise TypeError(
                f"{self.signature} takes {len(self._kinds)} arguments, not {len(arguments)}"
            )
        if out is not None and len(outputs) != self._results:
            raise TypeError(f"out needs {self._results} arrays, not {len(outputs)}")

        # A scalar that may decide the size of a result is part of the plan.
        arrays, floats, scalars = [], [], list[float]()
        for kind, argument in zip(self._kinds, arguments, strict=True):
            if kind == "tensor":
                arrays.append(argument)
            elif kind.startswith("f"):
                floats.append(argument)
                scalars.append(float(argument) if self._has_dynamic_results else 0)
            else:
                scalars.append(operator.index(argument))
        options = (self._source, self._name, *scalars)
        return call(_plan, options, tuple(arrays), outputs, tuple(floats))


def compile(source: Source | PathLike[str], *, function: str = "") -> Compiled:
    """Compiles a program in MLIR: source, or the output of `tc-opt --lower-to-tensorcore`.

    `source` is the text itself, or the path or the contents of a file of text or bytecode.
    `function` chooses among several public functions.

    Raises:
        CompileError: With the compiler's diagnostic.
    """
    # Every program has a brace.
    is_name = isinstance(source, str) and "{" not in source
    if is_name and (str(source).endswith((".mlir", ".mlirbc")) or os.path.isfile(source)):
        raise CompileError(f"a str is a program's text; to compile a file, pass Path({source!r})")
    return Compiled(Path(source).read_bytes() if isinstance(source, PathLike) else source, function)


def _get_dtype(parameter: Parameter) -> dtypes.DType:
    element = parameter.element.decode()
    if element not in dtypes.BY_MLIR:
        raise TypeError(f"arrays have no dtype for {element}")
    return dtypes.BY_MLIR[element]


def _bind(plan: Plan, function: Function, scalars: tuple[Any, ...]) -> list[Binding]:
    arrays, constants = iter(plan.inputs), iter(scalars)
    bindings: list[Binding] = []
    for index, parameter in enumerate(function.arguments):
        if parameter.rank >= 0:
            memory, dtype = next(arrays), _get_dtype(parameter)
            # MLIR's integers have no sign, and front ends export uint8 as i8.
            if memory.dtype.name == f"u{dtype.name}":
                memory = replace(memory, dtype=dtype)
            dtypes.require(f"argument {index}", memory.dtype, (dtype,), dtype)
            if memory.rank != parameter.rank:
                spelling = parameter.type.decode()
                raise ValueError(f"argument {index} is a {spelling}, not of shape {memory.shape}")
            bindings.append(memory)
        elif parameter.type.startswith(b"f"):
            position = sum(isinstance(each, CallScalar) for each in bindings)
            bindings.append(CallScalar(position, next(constants)))
        else:
            value, limit = next(constants), 2**31 if parameter.type == b"i32" else 2**63
            if not -limit <= value < limit:
                raise ValueError(
                    f"argument {index} is {value}, too large for {parameter.type.decode()}"
                )
            bindings.append(value)
    return bindings


def _plan(plan: Plan, source: Source, name: str, *scalars: float) -> None:
    function = get_function(plan.device, source, name)
    given = _bind(plan, function, scalars)
    tensors, _ = plan.query(function, given)
    results = [
        plan.result(tuple(tensor.sizes[: parameter.rank]), _get_dtype(parameter))
        for tensor, parameter in zip(tensors[len(given) :], function.results, strict=True)
    ]
    for index, result in enumerate(plan.outputs):
        refuse_overlap(result, **{f"out[{other}]": plan.outputs[other] for other in range(index)})

    def pack(binding: Binding) -> Binding:
        if not isinstance(binding, Memory) or binding.is_dense_and_aligned:
            return binding
        packed = plan.scratch(binding.shape, binding.dtype)
        plan.copy((binding, packed))
        return packed

    arguments = list(map(pack, given))

    def get_place(result: Memory, parameter: Parameter) -> Memory:
        is_safe = all(
            not result.overlaps(argument)
            or (index == parameter.in_place_argument and result.is_same_as(argument))
            for index, argument in enumerate(arguments)
            if isinstance(argument, Memory)
        )
        return (
            result
            if result.is_dense_and_aligned and is_safe
            else plan.scratch(result.shape, result.dtype)
        )

    places = list(map(get_place, results, function.results))
    plan.call(function, arguments, places)
    for place, result in zip(places, results, strict=True):
        if place is not result:
            plan.copy((place, result))
