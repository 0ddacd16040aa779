"""The symbolic sizes of a graph, as the static and dynamic sizes of a program."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from ..._attention import MAX_DRAFT_TOKENS
from ..._builder import Dim, Symbol
from ..._dtypes import FLOAT64, DType
from ..._program import Generality, Program
from ..._scalar import Scalar
from ..traced import Size, symbols


class Role(IntEnum):
    """What the ops need of a symbol. The greatest role wins, and the default is LENGTH."""

    ROWS = 0
    """It is dynamic from the first call."""
    LENGTH = 1
    """It is static until it keeps changing."""
    QUERIES = 2
    """The same, but a few queries on a KV cache stay static."""
    FIXED = 3


Roles = dict[Any, Role]


def add_roles(roles: Roles, more: Mapping[Any, Role]) -> None:
    for symbol, role in more.items():
        roles[symbol] = max(role, roles.get(symbol, role))


@dataclass(frozen=True)
class Bits:
    """Of a formula's value as an f64, since the constants of a call plan are integers."""

    formula: Size


class Values:
    """Of the symbols in one call."""

    def __init__(self, known: Mapping[Any, int]) -> None:
        self.known = known
        self._formulas: dict[Any, Any] = dict(known)

    def __getitem__(self, size: Size) -> Any:
        if isinstance(size, int | float):
            return size
        if isinstance(size, Bits):
            return int(np.float64(self[size.formula]).view(np.int64))
        if size not in self._formulas:
            value = size.subs(self.known)
            self._formulas[size] = int(value) if value.is_Integer else float(value)
        return self._formulas[size]


class Sizes:
    """A size is dynamic if one of its symbols is, and the program then gets it as an argument.

    The text of the program must not depend on a dynamic size. So rules calculate with formulas,
    never with values.
    """

    def __init__(self, program: Program, values: Values, roles: Mapping[Any, Role]) -> None:
        self.program, self.values = program, values
        self._dims: dict[Size, Dim] = {}
        self.formulas: dict[str, Size] = {}
        """Of the arguments that this has added, by their names."""
        self.dynamic: set[Any] = set()
        for symbol, value in values.known.items():
            if isinstance(self._keep(symbol, self._choose(value, roles.get(symbol))), Symbol):
                self.dynamic.add(symbol)

    def _choose(self, value: int, role: Role | None) -> Dim:
        if role == Role.FIXED:
            return value
        if role == Role.ROWS:
            return self.program.size(value, Generality.ROWS)
        return self.program.length(value, MAX_DRAFT_TOKENS if role == Role.QUERIES else -1)

    def _keep(self, size: Size, dim: Dim) -> Dim:
        self._dims[size] = dim
        if isinstance(dim, Symbol):
            self.formulas[dim.name] = size
        return dim

    def get_dim(self, size: Size) -> Dim:
        if not symbols(size):
            return int(size)
        if size not in self._dims:
            value, is_dynamic = self.values[size], symbols(size) & self.dynamic
            self._keep(size, self.program.size(value, Generality.NONE) if is_dynamic else value)
        return self._dims[size]

    def get_size(self, dim: Dim) -> Size:
        return self.formulas[dim.name] if isinstance(dim, Symbol) else dim

    def get_scalar(self, number: Any, dtype: DType) -> Scalar:
        """Of a Python number, or of a formula, which need not be an integer."""
        if not symbols(number) & self.dynamic:
            is_formula = hasattr(number, "free_symbols")
            return self.program.constant(self.values[number] if is_formula else number, dtype)
        formula = number if number.is_integer else Bits(number)
        given = self.program.integer(self.values[formula])
        self.formulas[given.name] = formula
        return (given if number.is_integer else given.apply_cast("bitcast", FLOAT64)).to(dtype)

    def mark(self, dim: Dim, role: Role) -> None:
        """Only a trial takes note."""

    @property
    def assumptions(self) -> dict[Size, int | None]:
        """The value of each formula that is static, and None for those that must be 2 or more."""
        return {size: dim if isinstance(dim, int) else None for size, dim in self._dims.items()}


class TrialSizes(Sizes):
    """For a program that is thrown away. It shows whether a rule applies, and what that needs."""

    def __init__(self, hints: Mapping[Any, int]) -> None:
        super().__init__(Program(Generality.ALL), Values({}), {})
        self.values, self.dynamic = Values(hints), set(hints)
        self.roles: Roles = {}

    def get_dim(self, size: Size) -> Dim:
        if symbols(size) and size not in self._dims:
            self._keep(size, self.program.size(max(self.values[size], 2), Generality.NONE))
        return super().get_dim(size)

    def mark(self, dim: Dim, role: Role) -> None:
        add_roles(self.roles, dict.fromkeys(symbols(self.get_size(dim)), role))
